package redact

import (
	"io"
	"sync"
)

// Filter takes keys out of all that a process prints, as it learns of them. It also finds
// the keys in URLs that it was never told of. It is safe for concurrent use.
type Filter struct {
	mu      sync.Mutex
	secrets Secrets
}

// Add makes more keys known.
func (f *Filter) Add(more Secrets) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, key := range more.sent {
		f.secrets = f.secrets.add(key)
	}
}

// Secrets are the keys that are known so far.
func (f *Filter) Secrets() Secrets {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.secrets
}

// Text is text without its keys.
func (f *Filter) Text(text string) string { return f.Secrets().withURLs(text).Text(text) }

// Writer passes each write through the filter on its way to out.
func (f *Filter) Writer(out io.Writer) io.Writer { return filtered{f, out} }

type filtered struct {
	filter *Filter
	out    io.Writer
}

func (w filtered) Write(data []byte) (int, error) {
	if _, err := io.WriteString(w.out, w.filter.Text(string(data))); err != nil {
		return 0, err
	}
	return len(data), nil
}

// Fd lets a caller ask whether the output is a terminal. It is invalid for anything but a file.
func (w filtered) Fd() uintptr {
	if file, ok := w.out.(interface{ Fd() uintptr }); ok {
		return file.Fd()
	}
	return ^uintptr(0)
}
