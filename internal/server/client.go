package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// Client talks to a service.
type Client struct {
	// URL has no trailing slash.
	URL   string
	token string
}

// NewClient sends nothing.
func NewClient(address, token string) (*Client, error) {
	base, err := spec.ParseBaseURL(address)
	if err != nil {
		return nil, fmt.Errorf("--server: %w", err)
	}
	if token = strings.TrimSpace(token); token == "" {
		return nil, result.Errorf(result.Blocked, "LOADLINE_TOKEN is not set; set it to the token of the service at %s", base)
	}
	return &Client{base, token}, nil
}

// send returns the body of a success. It follows no redirect, which would carry keys elsewhere.
func (c *Client) send(ctx context.Context, method, path string, header http.Header, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL+"/api/v1"+path, body)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.token}}
	maps.Copy(request.Header, header)
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, result.Errorf(result.Blocked, "cannot reach the service at %s: %w", c.URL, err)
	}
	if response.StatusCode < 300 {
		return response.Body, nil
	}
	defer response.Body.Close()
	var refused refusal
	if data, _ := io.ReadAll(io.LimitReader(response.Body, mostJSON)); jsonio.Unmarshal(data, &refused) != nil || refused.Error == "" {
		refused.Error = fmt.Sprintf("%s answered %s; is it a loadline service?", c.URL, response.Status)
	}
	return nil, failure{response.StatusCode, errors.New(refused.Error)}
}

func call[T any](ctx context.Context, c *Client, method, path string, header http.Header, body io.Reader) (answer T, err error) {
	reply, err := c.send(ctx, method, path, header, body)
	if err != nil {
		return answer, err
	}
	defer reply.Close()
	data, err := io.ReadAll(reply)
	if err == nil && jsonio.Unmarshal(data, &answer) != nil {
		err = fmt.Errorf("%s did not answer as a loadline service does", c.URL)
	}
	return answer, err
}

// upload posts what write gives, as it gives it. A refusal of the token or the size comes before any of it is sent.
func (c *Client) upload(ctx context.Context, path, mediaType string, write func(io.Writer) error) (Run, error) {
	from, to := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(to)
		written <- err
		to.CloseWithError(err)
	}()
	run, err := call[Run](ctx, c, http.MethodPost, path, http.Header{"Content-Type": {mediaType}, "Expect": {"100-continue"}}, from)
	from.Close()
	if unread := <-written; err != nil && unread != nil && !errors.Is(unread, io.ErrClosedPipe) {
		err = unread
	}
	return run, err
}

// Submit queues a run, with the files that it names.
func (c *Client) Submit(ctx context.Context, sub *Submission) (Run, error) {
	data, err := encode(sub)
	if err != nil {
		return Run{}, err
	}
	shape := multipart.NewWriter(nil)
	return c.upload(ctx, "/runs", shape.FormDataContentType(), func(w io.Writer) error {
		parts := multipart.NewWriter(w)
		if err := errors.Join(parts.SetBoundary(shape.Boundary()), parts.WriteField("submission", string(data))); err != nil {
			return err
		}
		for _, name := range sub.Files() {
			paths, err := filesAt(name)
			if err != nil {
				return fmt.Errorf("cannot upload the workload's files: %w", err)
			}
			for _, path := range paths {
				part, err := parts.CreateFormFile(name, filepath.Base(path))
				if err == nil {
					err = copyFile(part, path)
				}
				if err != nil {
					return err
				}
			}
		}
		return parts.Close()
	})
}

// filesAt lists a file, the matches of a pattern, or all in a folder that are not hidden.
func filesAt(name string) (paths []string, err error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		if paths, _ = filepath.Glob(name); len(paths) > 0 {
			err = nil
		}
		return paths, err
	case !info.IsDir():
		return []string{name}, nil
	}
	err = fs.WalkDir(os.DirFS(name), ".", func(path string, d fs.DirEntry, err error) error {
		hidden := err == nil && path != "." && strings.HasPrefix(d.Name(), ".")
		if hidden && d.IsDir() {
			return fs.SkipDir
		}
		if err == nil && !hidden && !d.IsDir() {
			paths = append(paths, filepath.Join(name, path))
		}
		return err
	})
	return paths, err
}

// Push adds a result folder.
func (c *Client) Push(ctx context.Context, dir, name, by string) (Run, error) {
	return c.upload(ctx, "/folders?"+url.Values{"name": {name}, "by": {by}}.Encode(), "application/zip", func(w io.Writer) error { return pack(w, dir) })
}

func runPath(id string) string { return "/runs/" + url.PathEscape(id) }

// Pull writes a run's result folder to dir, which must be new or empty.
func (c *Client) Pull(ctx context.Context, id, dir string) error {
	body, err := c.send(ctx, http.MethodGet, runPath(id)+"/folder", nil, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	if dir, err = filepath.Abs(dir); err == nil {
		err = os.MkdirAll(filepath.Dir(dir), 0o777)
	}
	if err != nil {
		return err
	}
	return unpack(dir, body, math.MaxInt64)
}

// List gives every run that matches, oldest first.
func (c *Client) List(ctx context.Context, query url.Values) (all []Run, err error) {
	query.Set("order", "oldest")
	query.Set("limit", "1000")
	for {
		query.Set("offset", strconv.Itoa(len(all)))
		page, err := call[List](ctx, c, http.MethodGet, "/runs?"+query.Encode(), nil, nil)
		if all = append(all, page.Runs...); err != nil || len(page.Runs) == 0 || len(all) >= page.Total {
			return all, err
		}
	}
}

// Run gives one run.
func (c *Client) Run(ctx context.Context, id string) (Run, error) {
	return call[Run](ctx, c, http.MethodGet, runPath(id), nil, nil)
}

// Report copies a run's report to w.
func (c *Client) Report(ctx context.Context, w io.Writer, id string, query url.Values) error {
	body, err := c.send(ctx, http.MethodGet, runPath(id)+"/report?"+query.Encode(), nil, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(w, body)
	return err
}

// Cancel ends a run.
func (c *Client) Cancel(ctx context.Context, id string) (Run, error) {
	return call[Run](ctx, c, http.MethodPost, runPath(id)+"/cancel", nil, nil)
}

// Resume gives a waiting run its keys again.
func (c *Client) Resume(ctx context.Context, id string, keys Keys) (Run, error) {
	data, err := encode(keys)
	if err != nil {
		return Run{}, err
	}
	return call[Run](ctx, c, http.MethodPost, runPath(id)+"/keys", nil, bytes.NewReader(data))
}
