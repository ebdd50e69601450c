package transport

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http/httputil"
	"strings"
	"testing"
	"testing/iotest"
)

func readAll(b body) (string, error) {
	var all []byte
	for {
		data, err := b.next()
		if all = append(all, data...); err != nil {
			return string(all), err
		}
	}
}

func TestFraming(t *testing.T) {
	for _, c := range []struct {
		wire    string
		chunked bool
		length  int64
		want    string
		end     error
	}{
		{"3\r\nabc\r\nA;x=y\r\n0123456789\r\n0\r\nTrailer: 1\r\n\r\n", true, -1, "abc0123456789", io.EOF},
		{"3\r\nabc\r\n", true, -1, "abc", io.ErrUnexpectedEOF},
		{"9\r\nabc", true, -1, "abc", io.ErrUnexpectedEOF},
		{"2\r\nabc\r\n", true, -1, "ab", ProtocolError("an HTTP chunk is longer than it says")},
		{"-1\r\n", true, -1, "", ProtocolError("an HTTP chunk does not begin with its size")},
		{"ffffffffffffffff\r\n", true, -1, "", ProtocolError("an HTTP chunk does not begin with its size")},
		{strings.Repeat("0", 5000), true, -1, "", ProtocolError("a line of the HTTP chunk framing is too long")},
		{"abcdef", false, 4, "abcd", io.EOF},
		{"ab", false, 4, "ab", io.ErrUnexpectedEOF},
		{"until the close", false, -1, "until the close", io.EOF},
	} {
		for _, wire := range []io.Reader{strings.NewReader(c.wire), iotest.OneByteReader(strings.NewReader(c.wire))} {
			if got, end := readAll(newBody(bufio.NewReader(wire), c.chunked, c.length)); got != c.want || !errors.Is(end, c.end) {
				t.Errorf("%.40q: got %q, %v; want %q, %v", c.wire, got, end, c.want, c.end)
			}
		}
	}
}

func TestPartOfAChunkIsDeliveredAtOnce(t *testing.T) {
	wire := io.MultiReader(strings.NewReader("9\r\nabc"), iotest.ErrReader(errors.New("read on")))
	b := newBody(bufio.NewReader(wire), true, -1)
	if data, err := b.next(); string(data) != "abc" || err != nil {
		t.Errorf("got %q, %v", data, err)
	}
}

// FuzzChunks checks that whatever the standard library decodes, this decodes alike.
func FuzzChunks(f *testing.F) {
	f.Add([]byte("3\r\nabc\r\n1;a\r\nd\r\n0\r\n"))
	f.Fuzz(func(t *testing.T, wire []byte) {
		got, _ := readAll(newBody(bufio.NewReader(bytes.NewReader(wire)), true, -1))
		if want, err := io.ReadAll(httputil.NewChunkedReader(bytes.NewReader(wire))); err == nil && got != string(want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
