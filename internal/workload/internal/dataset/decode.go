package dataset

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// headSize is how much of a file's text is seen when its layout is detected.
const headSize = 1 << 16

const byteOrderMark = "\ufeff"

// decode undoes compression and wide encodings, and ends every line with a line feed.
func decode(raw *bufio.Reader) (text *bufio.Reader, release func(), err error) {
	release = func() {}
	var in io.Reader = raw
	switch magic, _ := raw.Peek(10); {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		if in, err = gzip.NewReader(raw); err != nil {
			return nil, nil, fmt.Errorf("the gzip header is damaged: %w", err)
		}
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		unpacker, err := zstd.NewReader(raw, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, nil, err
		}
		in, release = unpacker, unpacker.Close
	case bytes.HasPrefix(magic, []byte("BZh")) && bytes.HasSuffix(magic, []byte("1AY&SY")):
		in = bzip2.NewReader(raw)
	}
	plain := bufio.NewReader(&stickyErrors{Reader: in})
	head, _ := plain.Peek(64)
	return bufio.NewReaderSize(transform.NewReader(widened(plain, head), &lineFeeds{}), headSize), release, nil
}

// widened picks the encoding by the byte order mark or, without one, by where the zero bytes are.
func widened(in io.Reader, head []byte) io.Reader {
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(head, []byte("\x00\x00\xfe\xff")):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewDecoder().Reader(in)
	case bytes.HasPrefix(head, []byte("\xff\xfe")), zeros[0] == 0 && zeros[1] > len(head)/4:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(in)
	case bytes.HasPrefix(head, []byte("\xfe\xff")), zeros[1] == 0 && zeros[0] > len(head)/4:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Reader(in)
	}
	return in
}

// stickyErrors repeats an error, since Peek swallows one, and keeps a cut archive from passing as a short file.
type stickyErrors struct {
	io.Reader
	err error
}

func (s *stickyErrors) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.Reader.Read(p)
	}
	if errors.Is(s.err, io.ErrUnexpectedEOF) {
		s.err = errors.New("the compressed file is cut short; fetch it again")
	}
	return n, s.err
}

// lineFeeds turns CRLF and a lone CR into LF.
type lineFeeds struct{ afterCR bool }

func (t *lineFeeds) Reset() { t.afterCR = false }

func (t *lineFeeds) Transform(dst, src []byte, _ bool) (nDst, nSrc int, err error) {
	for _, b := range src {
		if nDst == len(dst) {
			return nDst, nSrc, transform.ErrShortDst
		}
		nSrc++
		wasCR := t.afterCR
		if t.afterCR = b == '\r'; t.afterCR {
			b = '\n'
		} else if wasCR && b == '\n' {
			continue
		}
		dst[nDst] = b
		nDst++
	}
	return nDst, nSrc, nil
}

// refuseBinary names the formats that people mistake for text.
func refuseBinary(head []byte) error {
	for _, format := range []struct{ magic, advice string }{
		{"PAR1\x15", "this is a Parquet file; export it as JSONL or CSV"},
		{"PK\x03\x04", "this is a zip archive or a spreadsheet; unpack it, or save it as CSV"},
		{"\xfd7zXZ", "this is an xz archive; unpack it first"},
		{"version https://git-lfs", "this is a Git LFS pointer, not the data; run git lfs pull"},
		{"<!DOCTYPE html", "this is a web page, not the data; download the raw file"},
	} {
		if bytes.HasPrefix(bytes.TrimSpace(head), []byte(format.magic)) {
			return errors.New(format.advice)
		}
	}
	if before, _, found := bytes.Cut(head, []byte{0}); found {
		return atLine(1+bytes.Count(before, []byte{'\n'}), errors.New("this is binary data; a dataset is JSON, JSONL, CSV or text"))
	}
	return nil
}
