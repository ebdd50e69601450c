package api

import (
	"bytes"
	"hash/crc32"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Transcription is OpenAI's route for speech. Its body is a multipart form.
var Transcription = &API{
	Names: []string{"openai-audio"}, Path: "/v1/audio/transcriptions", Unit: "audio seconds", PromptFields: []string{"file"},
	decode: decodeTranscript, work: audioAsked,
	headers: func(http.Header) map[string]string {
		return map[string]string{"Content-Type": "multipart/form-data; boundary=" + Boundary}
	},
}

// Boundary parts the fields of a form, so none may hold it. It is fixed, so that every arm gets the same bytes.
const Boundary = "loadline-5c1f0e7a9b3d4862"

const (
	partHead  = "--" + Boundary + "\r\nContent-Disposition: form-data; name="
	modelPart = partHead + `"model"`
	formEnd   = "--" + Boundary + "--\r\n"
)

// nameEscapes are those of a browser.
var nameEscapes = strings.NewReplacer(`"`, "%22", "\r", "%0D", "\n", "%0A")

// appendPart appends a field whose value is JSON. A list repeats the field.
func appendPart(buf []byte, name string, value jsontext.Value) []byte {
	switch value.Kind() {
	case '[':
		var d decoder
		d.json.Reset(bytes.NewBuffer(value))
		for range d.elements {
			buf = appendPart(buf, name, d.value())
		}
		return buf
	case '"':
		value, _ = jsontext.AppendUnquote(nil, value) // invalid UTF-8 is replaced
	}
	buf = append(buf, partHead+`"`+nameEscapes.Replace(name)+"\"\r\n\r\n"...)
	return append(append(buf, value...), "\r\n"...)
}

// Upload follows Open in the body of a transcription, and ends it.
func (f Form) Upload(buf []byte, clip Media) []byte {
	buf = append(buf, partHead+`"file"; filename="audio.`+clip.Format()+"\"\r\nContent-Type: "+clip.Type+"\r\n\r\n"...)
	return append(append(append(append(buf, clip.Data...), "\r\n"...), f.tail...), formEnd...)
}

// spoken stands for a text in a small request: a second of noise that differs as the text does.
func spoken(text string) Media { return Audio(1, uint64(crc32.ChecksumIEEE([]byte(text)))) }

func audioAsked(body []byte) Work {
	_, file, _ := bytes.Cut(body, []byte(partHead+`"file"`))
	_, file, _ = bytes.Cut(file, []byte("\r\n\r\n"))
	file, _, _ = bytes.Cut(file, []byte("\r\n--"+Boundary))
	return Work{Rows: 1, Units: Recognise(file).Seconds()}
}

// decodeTranscript takes an empty text for a result: a clip may hold no speech.
func decodeTranscript(d *decoder) {
	for name := range d.members {
		switch string(name) {
		case "text":
			if value := d.value(); value.Kind() == '"' {
				d.rows = append(d.rows, row{holds: true})
				d.keep(value)
			}
		case "duration":
			d.event.seconds, _ = strconv.ParseFloat(strings.Trim(string(d.value()), `"`), 64) // 0 is unknown
		case "usage":
			decodeUsage(d)
		case "error":
			d.failure()
		}
	}
}
