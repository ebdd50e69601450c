package transport

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
)

// body removes a reply's framing. net/http's reader is not used, because it
// holds back what it has until the rest of an HTTP chunk comes: an event would
// get the stamp of a later read.
type body struct {
	in      *bufio.Reader
	chunked bool
	begun   bool  // a chunk has been opened, so a line end precedes the next
	left    int64 // of the chunk or the body; negative when it ends with the connection
	err     error
}

func newBody(in *bufio.Reader, chunked bool, length int64) body {
	if chunked {
		length = 0
	}
	return body{in: in, chunked: chunked, left: length}
}

func (b *body) next() ([]byte, error) {
	if b.err == nil && b.left == 0 {
		if b.err = io.EOF; b.chunked {
			b.err = b.openChunk()
		}
	}
	if b.err != nil {
		return nil, b.err
	}
	if _, b.err = b.in.Peek(1); b.err != nil {
		if b.left > 0 {
			b.err = cut(b.err)
		}
		return nil, b.err
	}
	n := b.in.Buffered()
	if b.left > 0 {
		n = int(min(int64(n), b.left))
		b.left -= int64(n)
	}
	data, _ := b.in.Peek(n) // both stay within the buffer
	_, _ = b.in.Discard(n)
	return data, nil
}

// buffered reports whether the body's end has been read, or is all that the buffer holds.
func (b *body) buffered() bool {
	rest, _ := b.in.Peek(b.in.Buffered()) // it stays within the buffer
	return b.err != nil || b.left == 0 && (!b.chunked || b.begun && string(rest) == "\r\n0\r\n\r\n")
}

func (b *body) openChunk() error {
	if b.begun {
		if line, err := b.line(); err != nil {
			return err
		} else if len(line) > 0 {
			return ProtocolError("an HTTP chunk is longer than it says")
		}
	}
	line, err := b.line()
	if err != nil {
		return err
	}
	digits, _, _ := bytes.Cut(line, []byte(";"))
	size, err := strconv.ParseUint(string(bytes.TrimRight(digits, " \t")), 16, 63)
	if err != nil {
		return ProtocolError("an HTTP chunk does not begin with its size")
	}
	if b.begun, b.left = true, int64(size); size > 0 {
		return nil
	}
	for { // trailers
		if line, err := b.line(); err != nil {
			return err
		} else if len(line) == 0 {
			return io.EOF
		}
	}
}

func (b *body) line() ([]byte, error) {
	line, err := b.in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return nil, ProtocolError("a line of the HTTP chunk framing is too long")
	} else if err != nil {
		return nil, cut(err)
	}
	return bytes.TrimSuffix(line[:len(line)-1], []byte("\r")), nil
}

func cut(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
