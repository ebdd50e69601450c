package api

import (
	"bytes"
	"image/color"
	"image/jpeg"
	"testing"
)

func TestImagesDecodeAndDiffer(t *testing.T) {
	for _, size := range [][2]int{{1, 1}, {17, 33}, {300, 256}} {
		item := Image(size[0], size[1], 1)
		picture, err := jpeg.Decode(bytes.NewReader(item.Data))
		if err != nil || picture.Bounds().Dx() != size[0] || picture.Bounds().Dy() != size[1] || Recognise(item.Data).Type != item.Type {
			t.Fatalf("%v: %v", size, err)
		}
		other, _ := jpeg.Decode(bytes.NewReader(Image(size[0], size[1], 2).Data))
		alike := 0
		for x := range size[0] {
			if color.RGBAModel.Convert(picture.At(x, 0)) == color.RGBAModel.Convert(other.At(x, 0)) {
				alike++
			}
		}
		if alike > size[0]/20 {
			t.Errorf("%v: two seeds share %d pixels of the first row", size, alike)
		}
	}
}

func TestSeconds(t *testing.T) {
	clip := Audio(1.5, 1).Data
	// 44,100 samples a second, two channels of 16 bits, and 88,200 samples.
	flac := []byte("fLaC\x00\x00\x00\x22" + "\x10\x00\x10\x00\x00\x00\x00\x00\x00\x00" + "\x0a\xc4\x42\xf0\x00\x01\x58\x88")
	for name, c := range map[string]struct {
		data []byte
		want float64
	}{
		"made up":            {clip, 1.5},
		"with an odd chunk":  {bytes.Replace(clip, []byte("data"), []byte("LIST\x01\x00\x00\x00x\x00data"), 1), 1.5},
		"written to a pipe":  {append(append(clip[:40:40], 0xff, 0xff, 0xff, 0xff), clip[44:]...), 1.5},
		"cut in its header":  {clip[:30], 0},
		"FLAC":               {flac, 2},
		"MP3, which is mute": {[]byte("ID3\x04"), 0},
	} {
		if item := Recognise(c.data); !item.IsAudio() || item.Seconds() != c.want {
			t.Errorf("%s: %s of %v s", name, item.Type, item.Seconds())
		}
	}
	if len(clip) != 44+48000 || Recognise([]byte("\xff\xfea\x00")).Type != "" {
		t.Errorf("%d bytes, or UTF-16 text passes for audio", len(clip))
	}
}

func FuzzRecognise(f *testing.F) {
	f.Add(Audio(0.01, 1).Data)
	f.Fuzz(func(t *testing.T, data []byte) {
		if seconds := Recognise(data).Seconds(); !(seconds >= 0 && seconds < 1<<40) {
			t.Fatal(seconds)
		}
	})
}
