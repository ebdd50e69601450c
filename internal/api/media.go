package api

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
)

// Media is an encoded image or audio clip. The encoders are spelt out here because stored plans
// depend on every byte that they give, which the standard library's may change between releases.
type Media struct {
	// Type is a MIME type: image/jpeg, image/png, image/webp, image/gif, audio/wav, audio/flac or audio/mp3.
	Type string
	Data []byte
}

// IsAudio reports whether it is a clip and not an image.
func (m Media) IsAudio() bool { return strings.HasPrefix(m.Type, "audio/") }

// Format is the name of its encoding, such as wav.
func (m Media) Format() string { return m.Type[strings.IndexByte(m.Type, '/')+1:] }

// Recognise goes by a file's first bytes. The Type is "" for any other kind of file.
func Recognise(data []byte) Media {
	has := func(at int, magic string) bool { return len(data) >= at && bytes.HasPrefix(data[at:], []byte(magic)) }
	item := Media{Data: data}
	switch {
	case has(0, "\xff\xd8\xff"):
		item.Type = "image/jpeg"
	case has(0, "\x89PNG"):
		item.Type = "image/png"
	case has(0, "GIF8"):
		item.Type = "image/gif"
	case has(0, "RIFF") && has(8, "WEBP"):
		item.Type = "image/webp"
	case has(0, "RIFF") && has(8, "WAVE"):
		item.Type = "audio/wav"
	case has(0, "fLaC"):
		item.Type = "audio/flac"
	case has(0, "ID3"), len(data) > 1 && data[0] == 0xff && data[1]&0xe6 == 0xe2: // a frame of layer III
		item.Type = "audio/mp3"
	}
	return item
}

// Seconds is the length of a WAV or FLAC clip by its header, and 0 for anything else.
func (m Media) Seconds() float64 {
	data := m.Data
	if m.Type == "audio/flac" && len(data) >= 26 {
		info := binary.BigEndian.Uint64(data[18:])
		if rate := info >> 44; rate > 0 {
			return float64(info&(1<<36-1)) / float64(rate)
		}
	}
	var bytesPerSecond uint32
	for at := 12; m.Type == "audio/wav" && at+8 <= len(data); {
		name, rest := string(data[at:at+4]), data[at+8:]
		// A file that was written to a pipe states a size that it does not have.
		size := int(min(int64(binary.LittleEndian.Uint32(data[at+4:])), int64(len(rest))))
		if name == "fmt " && size >= 12 {
			bytesPerSecond = binary.LittleEndian.Uint32(rest[8:])
		} else if name == "data" && bytesPerSecond > 0 {
			return float64(size) / float64(bytesPerSecond)
		}
		at += 8 + size + size%2
	}
	return 0
}

// noise fills data, keeping the bits of each eight bytes that are in mask.
func noise(data []byte, seed, mask uint64) {
	random := rand.NewPCG(seed, 0)
	var word [8]byte
	for part := range slices.Chunk(data, len(word)) {
		binary.LittleEndian.PutUint64(word[:], random.Uint64()&mask)
		copy(part, word[:])
	}
}

// sampleRate is the one that speech models take, so that a server need not resample.
const sampleRate = 16000

// AudioBytes is about the size of an Audio.
func AudioBytes(seconds float64) int { return 2 * int(seconds*sampleRate+0.5) }

// Audio is white noise, as a mono WAV of 16 bits.
func Audio(seconds float64, seed uint64) Media {
	size := AudioBytes(seconds)
	le := binary.LittleEndian
	data := append(make([]byte, 0, 44+size), "RIFF"...)
	data = append(le.AppendUint32(data, uint32(36+size)), "WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00"...)
	data = le.AppendUint32(le.AppendUint32(data, sampleRate), 2*sampleRate)
	data = le.AppendUint32(append(data, "\x02\x00\x10\x00data"...), uint32(size))
	data = data[:44+size]
	noise(data[44:], seed, 1<<64-1)
	return Media{"audio/wav", data}
}

// A block of an Image is a byte that leaves its mean unchanged, a byte for each of so many
// coefficients, and a byte that ends it. That gives 0.6 bytes a pixel, as noise does at the usual quality.
const (
	coefficients = 24
	blockBytes   = 1 + coefficients + 1
	endOfBlock   = 0x40
)

// ImageBytes is about the size of an Image. Each 16 by 16 pixels take four blocks of brightness and two of colour.
func ImageBytes(width, height int) int {
	return (width + 15) / 16 * ((height + 15) / 16) * 6 * blockBytes
}

// Image is noise, as a baseline JPEG. Its Huffman codes are chosen so that any
// six bits are a coefficient, so there are no pixels to transform.
func Image(width, height int, seed uint64) Media {
	data := append(make([]byte, 0, ImageBytes(width, height)+256), 0xff, 0xd8)
	segment := func(marker byte, parts ...[]byte) {
		content := slices.Concat(parts...)
		data = append(binary.BigEndian.AppendUint16(append(data, 0xff, marker), uint16(2+len(content))), content...)
	}
	codesOfLength := func(lengths ...int) []byte {
		counts := make([]byte, 16)
		for _, length := range lengths {
			counts[length-1]++
		}
		return counts
	}
	segment(0xe0, []byte("JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00"))
	segment(0xdb, []byte{0}, bytes.Repeat([]byte{2}, 64)) // quantisation
	segment(0xc0, []byte{8, byte(height >> 8), byte(height), byte(width >> 8), byte(width)}, []byte{3, 1, 0x22, 0, 2, 0x11, 0, 3, 0x11, 0})
	segment(0xc4, []byte{0x00}, codesOfLength(8), []byte{0})       // 00000000: the same mean
	segment(0xc4, []byte{0x10}, codesOfLength(2, 8), []byte{6, 0}) // 00: six bits follow; 01000000: the end
	segment(0xda, []byte{3, 1, 0, 2, 0, 3, 0, 0, 63, 0})
	scan := data[len(data):][:ImageBytes(width, height)]
	noise(scan, seed, 0x3f3f3f3f3f3f3f3f)
	for block := range slices.Chunk(scan, blockBytes) {
		block[0], block[blockBytes-1] = 0, endOfBlock
	}
	return Media{"image/jpeg", append(data[:len(data)+len(scan)], 0xff, 0xd9)}
}
