package canon

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unicode/utf16"

	"github.com/loadline/loadline/internal/jsonio"
)

// ReadFile reads just enough of a file for ParseDocument to tell whether it exceeds limit.
func ReadFile(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(limit)+1))
}

// ParseDocument is Parse for a file that a person saved: at most limit bytes
// of UTF-8, or of the UTF-16 that PowerShell's redirection writes.
func ParseDocument(data []byte, limit int) (any, error) {
	text, err := toUTF8(data, limit)
	if err != nil {
		return nil, err
	}
	return Parse(text)
}

func toUTF8(data []byte, limit int) ([]byte, error) {
	if len(data) > limit {
		return nil, Problem{Root, fmt.Sprintf("larger than %d bytes", limit)}
	}
	var err error
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		data, err = fromUTF16(data, binary.LittleEndian)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		data, err = fromUTF16(data, binary.BigEndian)
	}
	if err != nil {
		return nil, Problem{Root, err.Error()}
	}
	return bytes.TrimPrefix(data, []byte("\ufeff")), nil
}

// fromUTF16 refuses what the usual decoders would quietly replace.
func fromUTF16(data []byte, order binary.ByteOrder) ([]byte, error) {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	runes := utf16.Decode(units)
	if len(data)%2 != 0 || !slices.Equal(utf16.Encode(runes), units) {
		return nil, errors.New("invalid UTF-16; save it as UTF-8")
	}
	return []byte(string(runes)), nil
}

// Decode reads a tree into a Go value.
func Decode(tree, v any) error { return jsonio.Unmarshal(Encode(tree), v) }
