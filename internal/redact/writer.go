package redact

import (
	"io"
	"os"
	"sync"
)

// Writer takes keys out of all that is printed. It looks at each write alone,
// and also finds the keys in URLs that it was never told of. It is safe for concurrent use.
type Writer struct {
	out     io.Writer
	mu      sync.Mutex
	secrets Secrets
}

// NewWriter prints to out.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// Hide adds secrets.
func (w *Writer) Hide(more Secrets) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.secrets = w.secrets.Join(more)
}

func (w *Writer) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	text := string(data)
	if _, err := io.WriteString(w.out, w.secrets.withURLs(text).Text(text)); err != nil {
		return 0, err
	}
	return len(data), nil
}

// Fd lets a caller ask whether the output is a terminal. It is not valid for anything but a file.
func (w *Writer) Fd() uintptr {
	file, _ := w.out.(*os.File)
	return file.Fd()
}
