package sim

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"image"
	_ "image/gif" // these register their formats
	_ "image/jpeg"
	_ "image/png"
	"math"
	"net/http"
	"strings"
)

// What media cost, as in Qwen's models.
const (
	patchPixels          = 28
	audioTokensPerSecond = 25
	maxMediaTokens       = 1 << 20
)

// appendMedia appends the tokens of the images and audio among a message's parts, in any API's shape.
func appendMedia(tokens []token, content any) ([]token, *refusal) {
	parts, _ := content.([]any)
	for _, part := range parts {
		part, _ := part.(object)
		var encoded string
		measure := imageTokens
		switch part["type"] {
		case "image_url", "input_image":
			encoded = member(part["image_url"], "url")
		case "image":
			encoded = member(part["source"], "data")
		case "input_audio":
			encoded, measure = member(part["input_audio"], "data"), audioTokens
		default:
			continue
		}
		data, err := base64.StdEncoding.DecodeString(encoded[strings.LastIndexByte(encoded, ',')+1:])
		count := measure(data)
		if err != nil || count == 0 || len(tokens)+count > maxMediaTokens {
			return nil, refusef(http.StatusBadRequest, "a part of type %s must hold, in base64, a JPEG, PNG or GIF image or WAV audio that fits the context", part["type"])
		}
		tokens = appendStandIns(tokens, data, count)
	}
	return tokens, nil
}

// member is a string, or the string in one member of an object.
func member(value any, name string) string {
	if within, ok := value.(object); ok {
		value = within[name]
	}
	text, _ := value.(string)
	return text
}

// appendStandIns appends tokens that follow from the data, so that only the same data hits the cache.
func appendStandIns(tokens []token, data []byte, count int) []token {
	sum := token(crc32.ChecksumIEEE(data) >> 1)
	for range count {
		tokens = append(tokens, sum)
	}
	return tokens
}

func imageTokens(data []byte) int {
	size, _, _ := image.DecodeConfig(bytes.NewReader(data)) // it is 0 by 0 after an error
	return (size.Width + patchPixels - 1) / patchPixels * ((size.Height + patchPixels - 1) / patchPixels)
}

func audioTokens(data []byte) int { return int(math.Ceil(wavSeconds(data) * audioTokensPerSecond)) }

// wavSeconds is 0 for anything but a WAV file that begins with its format.
func wavSeconds(data []byte) float64 {
	const formatEnd = 36
	if len(data) < formatEnd || string(data[8:16]) != "WAVEfmt " {
		return 0
	}
	_, samples, _ := bytes.Cut(data[formatEnd:], []byte("data"))
	return float64(max(len(samples)-4, 0)) / float64(max(binary.LittleEndian.Uint32(data[28:]), 1000))
}
