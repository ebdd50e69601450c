package interop

import (
	"bufio"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

var record = flag.Bool("record", false, "rewrite testdata from the live engines")

// A recording is a folder of numbered exchanges. NAME.req holds the method and
// route, a newline and the body; NAME.http holds the reply's bytes.

// answerer is given a request with its body read, and returns the raw reply.
type answerer func(request *http.Request, body []byte) ([]byte, error)

// listen answers one request on each connection, one at a time, and returns its base URL.
func listen(t *testing.T, answer answerer) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var served sync.WaitGroup
	served.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			if err := answerOne(conn, answer); err != nil {
				t.Error(err)
			}
			_ = conn.Close()
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		served.Wait()
	})
	return "http://" + listener.Addr().String()
}

func answerOne(conn net.Conn, answer answerer) error {
	request, err := http.ReadRequest(bufio.NewReader(conn))
	if errors.Is(err, io.EOF) {
		return nil // dialled ahead, and never used
	} else if err != nil {
		return err
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return err
	}
	raw, err := answer(request, body)
	_, _ = conn.Write(raw) // a client may leave once it has what it needs
	return err
}

func asStored(request *http.Request, body []byte) string {
	return request.Method + " " + request.RequestURI + "\n" + string(body)
}

// replay answers each request as the engine did. One that was recorded more
// than once gets its replies in order, and then the last again.
func replay(t *testing.T, folder string) string {
	t.Helper()
	names, _ := filepath.Glob(filepath.Join(folder, "*.req"))
	replies := map[string][][]byte{}
	for _, name := range names {
		request, requestErr := os.ReadFile(name)
		raw, replyErr := os.ReadFile(strings.TrimSuffix(name, ".req") + ".http")
		if err := errors.Join(requestErr, replyErr); err != nil {
			t.Fatal(err)
		}
		replies[string(request)] = append(replies[string(request)], raw)
	}
	return listen(t, func(request *http.Request, body []byte) ([]byte, error) {
		key := asStored(request, body)
		queue := replies[key]
		if len(queue) == 0 {
			return nil, fmt.Errorf("%s has no recording of %.200q; make one with -record", folder, key)
		}
		if len(queue) > 1 {
			replies[key] = queue[1:]
		}
		return queue[0], nil
	})
}

// recorder passes requests on to a plain HTTP server, and keeps each exchange in folder.
func recorder(t *testing.T, base, folder string) string {
	t.Helper()
	host, isPlain := strings.CutPrefix(base, "http://")
	if !isPlain || strings.Contains(host, "/") {
		t.Fatal("-record needs a URL of the form http://HOST:PORT")
	}
	if err := errors.Join(os.RemoveAll(folder), os.MkdirAll(folder, 0o755)); err != nil {
		t.Fatal(err)
	}
	count, notInName := 0, regexp.MustCompile(`\W+`)
	return listen(t, func(request *http.Request, body []byte) ([]byte, error) {
		raw, err := forward(host, request, body)
		if err != nil {
			return nil, err
		}
		if key := engineKey(); key != "" && bytes.Contains(raw, []byte(key)) {
			return nil, fmt.Errorf("the reply to %s holds the API key; record a server that has none", request.URL.Path)
		}
		count++
		name := filepath.Join(folder, fmt.Sprintf("%02d%s", count, notInName.ReplaceAllString(request.URL.Path, "-")))
		return raw, errors.Join(os.WriteFile(name+".req", []byte(asStored(request, body)), 0o644), os.WriteFile(name+".http", raw, 0o644))
	})
}

// forward returns the reply's own bytes, unless abridge shortens its body.
func forward(host string, request *http.Request, body []byte) ([]byte, error) {
	conn, err := net.Dial("tcp", host)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	request.Body = io.NopCloser(bytes.NewReader(body))
	if len(body) == 0 {
		request.Body = nil
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	var raw bytes.Buffer
	response, err := http.ReadResponse(bufio.NewReader(io.TeeReader(conn, &raw)), request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	if short := abridge(request.URL.Path, page); response.StatusCode == http.StatusOK && len(short) < len(page) {
		raw.Reset()
		response.Body, response.ContentLength, response.TransferEncoding = io.NopCloser(bytes.NewReader(short)), int64(len(short)), nil
		err = response.Write(&raw)
	}
	return raw.Bytes(), err
}
