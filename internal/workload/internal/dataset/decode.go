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
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

func decompressed(in io.Reader) (io.Reader, error) {
	raw := bufio.NewReaderSize(in, 1<<16)
	switch magic, _ := raw.Peek(10); {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return gzip.NewReader(raw)
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		// With one decoder it starts no goroutine, and so needs no Close.
		return zstd.NewReader(raw, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	case bytes.HasPrefix(magic, []byte("BZh")) && bytes.HasSuffix(magic, []byte("1AY&SY")):
		return bzip2.NewReader(raw), nil
	}
	return raw, nil
}

// decoded gives UTF-8 whose lines end in line feeds, behind a buffer that holds the longest row.
func decoded(in io.Reader, name string) (*bufio.Reader, error) {
	raw := bufio.NewReader(in)
	head, _ := raw.Peek(64)
	var decoder transform.Transformer = wideEncoding(head).NewDecoder()
	if name != "" {
		named, err := htmlindex.Get(name)
		if err != nil {
			return nil, fmt.Errorf("--encoding %s is not known; use a name such as utf-8, gbk, big5, shift_jis, euc-kr or windows-1251", excerpt(name))
		}
		decoder = unicode.BOMOverride(named.NewDecoder())
	}
	return bufio.NewReaderSize(transform.NewReader(transform.NewReader(raw, decoder), &lineFeeds{}), MaxRowBytes+1), nil
}

// wideEncoding goes by the byte order mark or, without one, by where the zero bytes are.
func wideEncoding(head []byte) encoding.Encoding {
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(head, []byte("\x00\x00\xfe\xff")):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case bytes.HasPrefix(head, []byte("\xff\xfe")), zeros[0] == 0 && zeros[1] > len(head)/4:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(head, []byte("\xfe\xff")), zeros[1] == 0 && zeros[0] > len(head)/4:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return encoding.Nop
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
		{parquetMagic, "Parquet cannot be read from a pipe or an archive; name the file itself"},
		{"PK\x03\x04", "this is a zip archive or a spreadsheet; unpack it, or save it as CSV"},
		{"\xff\xff\xff\xff", "this is an Arrow file; export it as Parquet or JSONL"},
		{"\xfd7zXZ", "this is an xz archive; unpack it first"},
		{"version https://git-lfs", "this is a Git LFS pointer, not the data; run git lfs pull"},
		{"<!DOCTYPE html", "this is a web page, not the data; download the raw file"},
	} {
		if bytes.HasPrefix(bytes.TrimSpace(head), []byte(format.magic)) {
			return errors.New(format.advice)
		}
	}
	if before, _, found := bytes.Cut(head, []byte{0}); found {
		return atLine(1+bytes.Count(before, []byte{'\n'}), errors.New("this is binary data; a dataset is JSON, JSONL, CSV, Parquet or text"))
	}
	return nil
}
