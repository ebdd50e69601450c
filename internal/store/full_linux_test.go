package store_test

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/store/storetest"
)

// fill writes as much of a sweep as fits, and returns the records that were acknowledged.
func fill(dir string) (acknowledged int, err error) {
	w, err := store.Create(dir, store.Options{})
	if err != nil {
		return 0, err
	}
	defer func() {
		_, sealErr := w.Seal(store.Seal{Derived: map[string][]byte{store.ReportHTML: make([]byte, 5000)}})
		err = errors.Join(err, sealErr, w.Close())
	}()
	if err := w.AddPlan(storetest.Plan(150, "a")); err != nil {
		return 0, err
	}
	l := storetest.NewLoad("a", 150)
	r, err := w.Begin(&l.Attempt, l.Schedule)
	if err != nil {
		return 0, err
	}
	for batch := range slices.Chunk(l.Records, 25) {
		if err := r.AddRecords(batch); err != nil {
			return acknowledged, err
		}
		acknowledged += len(batch)
	}
	return acknowledged, r.Finish(&l.Attempt, l.Histograms())
}

func TestADiskThatFillsAtAnyStepLosesNothingAcknowledged(t *testing.T) {
	dir := t.TempDir()
	for pages := 1; ; pages++ {
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size="+strconv.Itoa(pages*os.Getpagesize())); err != nil {
			t.Skipf("cannot mount a small file system: %v", err)
		}
		var full error
		func() {
			defer func() { must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) }()
			var acknowledged int
			if acknowledged, full = fill(dir); full != nil && !errors.Is(full, syscall.ENOSPC) {
				t.Fatalf("%d pages: %v", pages, full)
			}
			must(t, syscall.Mount("tmpfs", dir, "tmpfs", syscall.MS_REMOUNT, "size=10m"))
			if completed := append(resume(t, dir), 0)[0]; completed != acknowledged {
				t.Errorf("%d pages: %d records were acknowledged, and %d are kept", pages, acknowledged, completed)
			}
		}()
		if full == nil {
			return
		}
	}
}
