package report

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/loadline/loadline/internal/store"
)

// Save writes a rendered report to a file. It refuses a place where that would spoil evidence or replace an input.
func Save(path string, rendered []byte, inputs []string) error {
	place, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if linked, err := filepath.EvalSymlinks(place); err == nil {
		place = linked
	} else if linked, err := filepath.EvalSymlinks(filepath.Dir(place)); err == nil {
		place = filepath.Join(linked, filepath.Base(place))
	}
	for below, dir := place, filepath.Dir(place); dir != below; below, dir = dir, filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, store.PlanFile(1))); err == nil {
			return store.CheckOutside(dir, place)
		}
	}
	if existing, err := os.Stat(path); err == nil {
		for _, input := range inputs {
			files, _ := resultFiles(input)
			for _, file := range files {
				if info, err := os.Stat(file); err == nil && os.SameFile(existing, info) {
					return fmt.Errorf("%s is one of the inputs; write the report elsewhere", path)
				}
			}
		}
	}
	return os.WriteFile(path, rendered, 0o666)
}
