package server

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAFullDiskRefusesNewRunsAndLosesNone(t *testing.T) {
	t.Parallel()
	data, e := t.TempDir(), newEngine(t, "")
	if err := syscall.Mount("tmpfs", data, "tmpfs", 0, "size=8m"); err != nil {
		t.Skipf("cannot mount a small file system: %v", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(data, syscall.MNT_DETACH) })
	s := start(t, Config{Data: data, AllowTargets: []string{e.URL}})
	running, queued := s.midway(e, sweep(e.URL)), s.queue(bench(e.URL, 3))

	filler := filepath.Join(data, "filler")
	if err := os.WriteFile(filler, make([]byte, 9<<20), 0o666); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	close(e.open)
	s.await(running, "QUEUED: waits for space")
	if _, err := s.client.Submit(t.Context(), bench(e.URL, 3)); err == nil || statusOf(err) != http.StatusInsufficientStorage {
		t.Errorf("a run that cannot be stored: %v", err)
	}
	if s = s.restart(); len(s.list("")) != 2 {
		t.Errorf("after a start on the full disk: %+v", s.list(""))
	}
	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	s.await(queued, "MEASURED")
	if s.await(running, "MEASURED"); !s.pulled(running).Finished {
		t.Error("the sweep did not go on to its end")
	}
}
