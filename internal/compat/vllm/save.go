package vllm

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/loadline/loadline/internal/store"

	"github.com/loadline/loadline/internal/jsonio"
)

// checkDestination finds out whether save could write its file. It makes the file's folder.
func (o Output) checkDestination(folder string) error {
	path := o.path("result.json")
	if folder != "" {
		if err := store.CheckOutside(folder, path); err != nil {
			return err
		}
	}
	file, err := open(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err == nil {
		return errors.Join(file.Close(), os.Remove(path))
	}
	if info, statErr := os.Stat(path); statErr == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil // opening a pipe would wake its reader
	}
	if errors.Is(err, os.ErrExist) {
		if file, err = open(path, os.O_WRONLY); err == nil {
			return file.Close()
		}
	}
	return fmt.Errorf("cannot write the result file: %w; change --result-dir or --result-filename", err)
}

// save writes the result file and returns its path. If the records cannot be
// read, it still writes the rest, and then says so.
func (b *bench) save() (path string, err error) {
	requests, unread := b.requests()
	data, err := jsonio.Marshal(b.keys(requests))
	if err != nil {
		return "", err
	}
	data = []byte(b.output.secrets.Text(string(data)))
	path = b.output.path(b.defaultName())
	mode := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	if b.output.AppendResult {
		mode = os.O_WRONLY | os.O_CREATE | os.O_APPEND
		if endsInsideLine(path) {
			data = append([]byte("\n"), data...)
		}
	}
	file, err := open(path, mode)
	if err == nil {
		_, err = file.Write(append(data, '\n'))
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return "", fmt.Errorf("cannot write the result file: %w", err)
	}
	if unread != nil {
		return path, fmt.Errorf("%s lacks its per-request lists: %w", path, unread)
	}
	return path, nil
}

func (o Output) path(defaultName string) string {
	if filepath.IsAbs(o.ResultFilename) {
		return o.ResultFilename
	}
	return filepath.Join(o.ResultDir, cmp.Or(o.ResultFilename, defaultName))
}

func open(path string, mode int) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	return os.OpenFile(path, mode, 0o666)
}

// endsInsideLine is true of the files that vLLM writes.
func endsInsideLine(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err != nil || last[0] != '\n'
}

func (b *bench) defaultName() string {
	load := b.plan.Load
	parts := []string{fileSafe(b.output.secrets.Text(cmp.Or(b.output.Label, b.output.backend)))}
	switch rate := b.rate(); {
	case load.Ramp != nil:
		parts = append(parts, fmt.Sprintf("ramp-up-%s-%vqps-%vqps", load.Ramp.Strategy, load.Ramp.StartRPS, load.Ramp.EndRPS))
	case rate.IsInf() || strings.Contains(rate.String(), "."):
		parts = append(parts, rate.String()+"qps")
	case rate > 0: // as Python prints a float
		parts = append(parts, rate.String()+".0qps")
	}
	if load.MaxConcurrency > 0 {
		parts = append(parts, fmt.Sprint("concurrency", load.MaxConcurrency))
	}
	if model := strings.TrimRight(b.output.secrets.Text(b.output.model), "/"); model != "" {
		parts = append(parts, fileSafe(model[strings.LastIndex(model, "/")+1:]))
	}
	return strings.Join(parts, "-") + "-" + b.ended.Format(dateLayout) + ".json"
}

// fileSafe keeps a server's name for its model from steering or breaking the path.
func fileSafe(name string) string {
	name = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || strings.ContainsRune(`/\:*?"<>|`, r) {
			return '_'
		}
		return r
	}, name)
	return strings.ToValidUTF8(name[:min(len(name), 80)], "")
}
