package stats

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// The binary form is this version byte and then, for each metric, a frame and its V2 text.
const encodingVersion = 1

type frame struct {
	Overflow, Max int64
	Length        uint32
}

// EncodeV2 returns the histogram of m in HdrHistogram's compressed V2 form, as
// the base64 text that ends a line of a .hlog file.
func (h *Histograms) EncodeV2(m Metric) ([]byte, error) {
	g := *h.of(m) // a copy, so that encoding an empty histogram changes nothing
	return g.packed().EncodeV2()
}

// MarshalBinary returns the form that UnmarshalBinary reads.
func (h *Histograms) MarshalBinary() ([]byte, error) {
	data := []byte{encodingVersion}
	for _, m := range metrics {
		text, err := h.EncodeV2(m)
		if err != nil {
			return nil, err
		}
		data, err = binary.Append(data, binary.BigEndian, frame{h.of(m).overflow, h.of(m).max, uint32(len(text))})
		if err != nil {
			return nil, err
		}
		data = append(data, text...)
	}
	return data, nil
}

// UnmarshalBinary replaces h with what data holds. Its memory is bounded
// whatever data claims, and on an error h is unchanged.
func (h *Histograms) UnmarshalBinary(data []byte) error {
	if len(data) == 0 || data[0] != encodingVersion {
		return errors.New("these are not histograms of a version that this build reads")
	}
	data = data[1:]
	var decoded Histograms
	for _, m := range metrics {
		var f frame
		size, err := binary.Decode(data, binary.BigEndian, &f)
		if err != nil || uint64(f.Length) > uint64(len(data)-size) {
			return fmt.Errorf("the %s histogram is cut short", m)
		}
		text := data[size:][:f.Length]
		if *decoded.of(m), err = decode(f, text); err != nil {
			return fmt.Errorf("the %s histogram is damaged: %w", m, err)
		}
		data = data[size+len(text):]
	}
	if len(data) > 0 {
		return fmt.Errorf("%d stray bytes follow the histograms", len(data))
	}
	*h = decoded
	return nil
}

func decode(f frame, text []byte) (histogram, error) {
	if err := checkGeometry(text); err != nil {
		return histogram{}, err
	}
	counts, err := hdr.DecodePacked(text)
	if err != nil {
		return histogram{}, err
	}
	switch {
	case counts.TotalCount() > mostSamples:
		return histogram{}, errors.New("its counts overflow")
	case f.Overflow < 0 || f.Overflow > counts.CountAtValue(highest) || (f.Overflow > 0) != (f.Max > highest):
		return histogram{}, errors.New("its count of samples past the range is impossible")
	case f.Max < 0 || f.Max > math.MaxInt64/int64(time.Microsecond) || !isTop(counts, min(f.Max, highest)):
		return histogram{}, errors.New("its maximum is not in its last bucket")
	}
	return histogram{counts: counts, overflow: f.Overflow, max: f.Max}, nil
}

// isTop reports whether value falls in the last bucket that holds a sample.
func isTop(counts *hdr.PackedHistogram, value int64) bool {
	if counts.TotalCount() == 0 {
		return value == 0
	}
	alone := hdr.NewPacked(lowest, highest, digits)
	return alone.RecordValue(value) == nil && alone.Max() == counts.Max()
}

// checkGeometry reads only the header, because the library inflates as much as the header asks for.
func checkGeometry(text []byte) error {
	raw := base64.NewDecoder(base64.StdEncoding, bytes.NewReader(text))
	if _, err := io.CopyN(io.Discard, raw, 8); err != nil { // cookie and length
		return err
	}
	inflated, err := zlib.NewReader(raw)
	if err != nil {
		return err
	}
	var header struct {
		_               [3]int32 // cookie, length and index offset
		Digits          int32
		Lowest, Highest int64
	}
	if err := binary.Read(inflated, binary.BigEndian, &header); err != nil {
		return err
	}
	if header.Digits != digits || header.Lowest != lowest || header.Highest != highest {
		return fmt.Errorf("it spans %d to %d at %d digits, not %d to %d at %d",
			header.Lowest, header.Highest, header.Digits, lowest, highest, digits)
	}
	return nil
}
