package server

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
)

const (
	mostJSON    = 1 << 20
	mostUploads = 9999
	mostQueued  = 1000
)

func readJSON(body io.Reader, v any) error {
	data, err := io.ReadAll(io.LimitReader(body, mostJSON+1))
	if err != nil {
		return err
	}
	if len(data) > mostJSON {
		return failf(http.StatusRequestEntityTooLarge, "the JSON is past the limit of %d MiB", mostJSON>>20)
	}
	return decode(data, v)
}

func (s *Server) postRun(w http.ResponseWriter, r *http.Request) (err error) {
	var parts *multipart.Reader
	var first io.Reader = r.Body
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind == "multipart/form-data" {
		if parts, err = r.MultipartReader(); err == nil {
			first, err = parts.NextPart()
		}
		if err != nil {
			return err
		}
	}
	sub := new(Submission)
	if err := readJSON(first, sub); err != nil {
		return err
	}
	run, err := s.submit(sub, parts, nil)
	if err != nil {
		return err
	}
	return reply(w, http.StatusCreated, run)
}

// Submit queues a run that has no files.
func (s *Server) Submit(sub *Submission) (Run, error) { return s.submit(sub, nil, nil) }

func (s *Server) submit(sub *Submission, parts *multipart.Reader, from *form) (_ Run, err error) {
	secrets := sub.secrets()
	defer func() {
		if err != nil {
			err = hidden{err, secrets.Text(err.Error())}
		}
	}()
	if err := s.guard(sub); err != nil {
		return Run{}, err
	}
	if len(s.active()) >= mostQueued {
		return Run{}, failf(http.StatusTooManyRequests, "the queue already holds %d runs; wait, or cancel some", mostQueued)
	}
	dir, err := s.scratch()
	if err != nil {
		return Run{}, err
	}
	defer os.RemoveAll(dir)
	if err := receive(dir, sub, parts); err != nil {
		return Run{}, err
	}
	plan, _, err := s.preview(sub, dir)
	if err != nil {
		// A file is spoken of by its own name.
		place := regexp.MustCompile(regexp.QuoteMeta(filepath.Join(dir, uploadsDir)) + `.\d+.\d+-`)
		return Run{}, hidden{err, place.ReplaceAllString(err.Error(), "")}
	}
	// What is shown and stored has no key. The plan adds the defaults.
	stored, err1 := sub.rewritten(secrets.Mask)
	shown, err2 := (&Submission{Request: study.Request{Given: spec.Given{Spec: *plan}}}).rewritten(secrets.Mask)
	if err := errors.Join(err1, err2); err != nil {
		return Run{}, err
	}
	now := time.Now().UTC()
	j := s.newJob(Run{ID: newID(now), Name: stored.Name, By: stored.By, State: Queued, Submitted: now, Form: from},
		ticket{Submission: stored, Headers: sub.Keys.names()})
	j.run.describe(&shown.Request.Spec)
	j.submission = sub
	if err := s.adopt(dir, j.entry()); err != nil {
		return Run{}, failf(http.StatusInsufficientStorage, "the service could not store the run: %v", err)
	}
	s.enqueue(j)
	return s.view(j), nil
}

var unsafeInName = regexp.MustCompile(`[^\w.-]+`)

// receive stores the uploads below dir, and points each path of the request at its own. No client's name decides a folder.
func receive(dir string, sub *Submission, parts *multipart.Reader) error {
	folders, placed := map[string]string{}, map[string]string{}
	for i, name := range sub.Files() {
		folders[name] = path.Join(uploadsDir, strconv.Itoa(i+1))
	}
	for n := 1; parts != nil; n++ {
		part, err := parts.NextPart()
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		name := part.FormName()
		if folders[name] == "" {
			return fmt.Errorf("the upload %.80q is no path of the request", name)
		}
		if n > mostUploads {
			return failf(http.StatusRequestEntityTooLarge, "a run may have at most %d files", mostUploads)
		}
		// The number keeps a pattern's files in order, and the end of the name says what the file is.
		ending := unsafeInName.ReplaceAllString(part.FileName(), "_")
		own := path.Join(folders[name], fmt.Sprintf("%04d-%s", n, ending[max(len(ending)-100, 0):]))
		if err := writeUpload(filepath.Join(dir, own), part); err != nil {
			return err
		}
		if placed[name] != "" {
			own = path.Join(folders[name], "*")
		}
		placed[name] = own
	}
	return sub.eachFile(func(name string, as use) (string, error) {
		if placed[name] == "" {
			return "", fmt.Errorf("%.200q was not uploaded, and a submitted run cannot name a file of the service; send it as a part of that name", name)
		}
		if as == folder {
			return folders[name], nil
		}
		return placed[name], nil
	})
}

func writeUpload(path string, from io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, from)
	return errors.Join(err, f.Close())
}

// prepare makes the study's own request and options, with its keys, and with its uploads below dir.
func (s *Server) prepare(sub *Submission, dir string) (r study.Request, o study.Options, err error) {
	own, err := sub.rewritten(func(same string) string { return same })
	if err != nil {
		return r, o, err
	}
	// A key that is given again is put back wherever its mark stands, which may be in an upload's name.
	if err := own.eachFile(func(name string, _ use) (string, error) {
		if !filepath.IsLocal(name) || !strings.HasPrefix(filepath.ToSlash(filepath.Clean(name)), uploadsDir+"/") {
			return "", errors.New("a submitted run cannot name a file of the service; submit it again, with its files")
		}
		return filepath.Join(dir, name), nil
	}); err != nil {
		return r, o, err
	}
	r, o = own.Request, own.Options
	all := sub.Keys.byName()
	named, err := s.namedKeys(sub)
	for arm, key := range named {
		all[KeyName{Arm: arm, Header: "Authorization"}] = []string{"Bearer " + key}
	}
	keys := keysOf(all)
	o.Header, r.Headers, r.ClassHeaders = keys.Header, keys.Arms, keys.Classes
	return r, o, err
}

// preview makes the checks that the run will make before it sends anything.
func (s *Server) preview(sub *Submission, dir string) (*spec.Spec, capacity.Forecast, error) {
	r, o, err := s.prepare(sub, dir)
	if err != nil {
		return nil, capacity.Forecast{}, err
	}
	return study.Preview(r, o)
}
