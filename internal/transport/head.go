package transport

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strconv"
)

// Header holds a reply's fields, in buffers that serve one reply after another.
// net/http's parser is not used, because its garbage was most of a short request's.
type Header struct {
	text   []byte
	fields []field
}

// field is where a name and its value lie in the text.
type field struct{ from, colon, to int }

// Get returns the first value of a field, whatever the case of its name, or "".
func (h *Header) Get(name string) string {
	for value := range h.values(name) {
		return string(value)
	}
	return ""
}

func (h *Header) values(name string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, f := range h.fields {
			if is(h.text[f.from:f.colon], name) && !yield(trim(h.text[f.colon+1:f.to])) {
				return
			}
		}
	}
}

// lists reports whether token is in the comma-separated list that a field holds.
func (h *Header) lists(name, token string) bool {
	for value := range h.values(name) {
		for item := range bytes.SplitSeq(value, []byte(",")) {
			if is(trim(item), token) {
				return true
			}
		}
	}
	return false
}

func is(text []byte, word string) bool {
	return len(text) == len(word) && bytes.EqualFold(text, []byte(word))
}

func isControl(b byte) bool { return b < ' ' && b != '\t' || b == 0x7f }

func trim(text []byte) []byte { return bytes.Trim(text, " \t") }

func notHTTP(what string, text []byte) error {
	return ProtocolError(fmt.Sprintf("the reply is not HTTP: %s %.2000q", what, text))
}

// line appends the next line to the text, without its end, and returns it.
func (h *Header) line(in *bufio.Reader) ([]byte, error) {
	for from := len(h.text); ; {
		part, err := in.ReadSlice('\n')
		if h.text = append(h.text, part...); err == nil {
			line := bytes.TrimSuffix(h.text[from:len(h.text)-1], []byte("\r"))
			h.text = h.text[:from+len(line)]
			return line, nil
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
}

// readFields reads up to the blank line that ends a head.
func (h *Header) readFields(in *bufio.Reader) error {
	for {
		from := len(h.text)
		line, err := h.line(in)
		if len(line) == 0 {
			return err
		}
		colon, folded := bytes.IndexByte(line, ':'), line[0] == ' ' || line[0] == '\t'
		switch {
		case slices.ContainsFunc(line, isControl), folded && len(h.fields) == 0, !folded && colon < 1:
			return notHTTP("malformed header line", line)
		case folded:
			h.fields[len(h.fields)-1].to = len(h.text)
		default:
			h.fields = append(h.fields, field{from, from + colon, len(h.text)})
		}
	}
}

// readHead reads a status line and its fields, and readies the body that they announce.
func (r *Reply) readHead(in *bufio.Reader) error {
	h := &r.Header
	if h.text, h.fields = recycle(h.text), h.fields[:0]; h.text == nil {
		h.fields = nil
	}
	line, err := h.line(in)
	if err != nil {
		return err
	}
	version, rest, _ := bytes.Cut(line, []byte(" "))
	code, _, _ := bytes.Cut(bytes.TrimLeft(rest, " "), []byte(" "))
	status, err := strconv.ParseUint(string(code), 10, 16)
	major, minor, ok := http.ParseHTTPVersion(string(version))
	if err != nil || len(code) != 3 || !ok {
		return notHTTP("malformed status line", line)
	}
	if err := h.readFields(in); err != nil {
		return err
	}
	modern := major > 1 || major == 1 && minor > 0
	chunked, length, err := h.framing(modern)
	if r.Status = int(status); r.Status/100 == 1 || r.Status == http.StatusNoContent || r.Status == http.StatusNotModified {
		chunked, length = false, 0
	}
	r.body = newBody(in, chunked, length)
	r.keepAlive = r.Status >= http.StatusOK && (chunked || length >= 0) &&
		!h.lists("Connection", "close") && (modern || h.lists("Connection", "keep-alive"))
	return err
}

// framing says how the body ends. Its length is negative if none is given. Only HTTP/1.1 has chunks.
func (h *Header) framing(modern bool) (chunked bool, length int64, err error) {
	for coding := range h.values("Transfer-Encoding") {
		if modern && (chunked || !is(coding, "chunked")) {
			return false, 0, notHTTP("unsupported transfer encoding", coding)
		}
		chunked = modern
	}
	length = -1
	for digits := range h.values("Content-Length") {
		n, err := strconv.ParseUint(string(digits), 10, 63)
		if err != nil || length >= 0 && length != int64(n) {
			return false, 0, notHTTP("bad Content-Length", digits)
		}
		length = int64(n)
	}
	return chunked, length, nil
}
