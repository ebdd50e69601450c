package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"testing"
	"time"
)

func TestAnArchiveKeepsNamesContentsAndTheRightToRun(t *testing.T) {
	committed := time.Unix(1e9, 0)
	archive, err := pack("top", committed, []file{{"loadline", []byte("code"), true}, {"docs/a.md", []byte("text"), false}})
	if err != nil {
		t.Fatal(err)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		t.Fatal(err)
	}
	members := tar.NewReader(unzipped)
	for _, want := range []struct {
		name, data string
		mode       int64
	}{{"top/loadline", "code", 0o755}, {"top/docs/a.md", "text", 0o644}} {
		header, err := members.Next()
		if err != nil {
			t.Fatal(err)
		}
		data, err := io.ReadAll(members)
		if err != nil || header.Name != want.name || string(data) != want.data || header.Mode != want.mode || !header.ModTime.Equal(committed) {
			t.Errorf("got %+v with %q, %v; want %+v", header, data, err, want)
		}
	}
}
