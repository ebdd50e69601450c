package workload

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/loadcore"
)

const (
	// maxMediaBytes, once in base64, leaves room for a prompt in the largest body that an agent takes.
	maxMediaBytes = 22 << 20
	maxMediaFiles = 1_000_000
	maxItems      = 255
	maxSide       = 16384
)

func hasMedia(w loadcore.Workload) bool {
	m := w.Media
	return m.MaxItems != 0 || m.MinItems != 0 || len(m.Sizes) > 0 || m.Path != "" || m.AudioSeconds != 0
}

func checkMedia(w loadcore.Workload) error {
	m, route := w.Media, API(w)
	switch {
	case route == api.Transcription && (len(m.Sizes) > 0 || m.MaxItems > 1 || m.MinItems != m.MaxItems || (m.Path == "") == (m.AudioSeconds == 0)):
		return errors.New("a transcription takes one clip; pass either --audio-seconds or --media-path, and no images")
	case !hasMedia(w):
		return nil
	case route != api.Transcription && !route.TakesImages():
		return fmt.Errorf("%s takes no images or audio; pass --backend openai-chat", route.Path)
	case route != api.Transcription && m.AudioSeconds != 0 && !route.TakesAudio():
		return fmt.Errorf("%s takes no audio; pass --backend openai-chat", route.Path)
	case !(m.AudioSeconds == 0 || m.AudioSeconds >= 0.01 && m.AudioSeconds <= 600):
		return fmt.Errorf("--audio-seconds is %v; it must be from 0.01 to 600", m.AudioSeconds)
	case m.MinItems < 0 || m.MinItems > m.MaxItems || m.MaxItems > maxItems:
		return fmt.Errorf("a request would hold from %d to %d media items; both must be from 0 to %d, the least first", m.MinItems, m.MaxItems, maxItems)
	case m.Path != "" && len(m.Sizes) > 0:
		return errors.New("images are either made up or from files; drop --random-mm-bucket-config or --media-path")
	case (m.MaxItems > 0) != (m.Path != "" || len(m.Sizes) > 0):
		return errors.New("a number of media items needs image sizes or a path to draw them from, and those need a number above 0")
	}
	largest := 0
	for _, size := range m.Sizes {
		if min(size.Height, size.Width) < 1 || max(size.Height, size.Width) > maxSide || !(size.Weight > 0 && size.Weight <= 1e9) {
			return fmt.Errorf("an image of %d by %d has the weight %v; each side must be from 1 to %d pixels, and the weight above 0", size.Height, size.Width, size.Weight, maxSide)
		}
		largest = max(largest, api.ImageBytes(size.Width, size.Height))
	}
	return checkMediaBytes(m, largest)
}

func checkMediaBytes(m loadcore.Media, largest int) error {
	if most := m.MaxItems*largest + api.AudioBytes(m.AudioSeconds); most > maxMediaBytes {
		return fmt.Errorf("a request could hold %.1f MiB of media, and the limit is %d; send fewer or smaller items", float64(most)/(1<<20), maxMediaBytes>>20)
	}
	return nil
}

// mediaFile is read again for each use, so that no more than a request's are in memory.
type mediaFile struct {
	path   string
	digest [sha256.Size]byte
}

// openMedia lists, checks and digests the user's images and audio. A folder may hold other files, such as transcripts.
func (s *Source) openMedia() error {
	m := &s.spec.Media
	if m.Path == "" {
		return nil
	}
	root, err := filepath.EvalSymlinks(m.Path)
	if err != nil {
		return fmt.Errorf("--media-path: %w", err)
	}
	all, largest := sha256.New(), 0
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if hidden := err == nil && path != root && strings.HasPrefix(entry.Name(), "."); hidden && entry.IsDir() {
			return fs.SkipDir
		} else if err != nil || hidden || entry.IsDir() || path != root && !slices.Contains(mediaEndings, strings.ToLower(filepath.Ext(path))) {
			return err
		}
		item, err := readMedia(path)
		if err == nil {
			err = checkItem(API(s.spec), path, item)
		}
		if len(s.media) == maxMediaFiles {
			return fmt.Errorf("%s holds more than %d files; name a folder within it", m.Path, maxMediaFiles)
		}
		file := mediaFile{path, sha256.Sum256(item.Data)}
		s.media, largest = append(s.media, file), max(largest, len(item.Data))
		all.Write(file.digest[:])
		return err
	})
	switch digest := hex.EncodeToString(all.Sum(nil)); {
	case err != nil:
		return fmt.Errorf("--media-path: %w", err)
	case len(s.media) == 0:
		return fmt.Errorf("%s holds no file that ends in %s", m.Path, strings.Join(mediaEndings, ", "))
	case m.SHA256 != "" && m.SHA256 != digest:
		return fmt.Errorf("%s has changed: its digest is %s, not %s; restore it, or start a new run", m.Path, digest, m.SHA256)
	default:
		m.SHA256 = digest
	}
	return checkMediaBytes(*m, largest)
}

var mediaEndings = []string{".jpg", ".jpeg", ".png", ".webp", ".gif", ".wav", ".flac", ".mp3"}

func readMedia(path string) (api.Media, error) {
	if info, err := os.Stat(path); err != nil {
		return api.Media{}, err
	} else if !info.Mode().IsRegular() || info.Size() > maxMediaBytes {
		return api.Media{}, fmt.Errorf("%s is not a plain file of at most %d MiB", path, maxMediaBytes>>20)
	}
	data, err := os.ReadFile(path)
	return api.Recognise(data), err
}

func checkItem(route *api.API, path string, item api.Media) error {
	switch {
	case item.Type == "":
		return fmt.Errorf("%s is not a JPEG, PNG, WebP or GIF image, nor WAV, FLAC or MP3 audio; convert or remove it", path)
	case route == api.Transcription && !item.IsAudio():
		return fmt.Errorf("%s is an image, and a transcription takes only audio", path)
	case route == api.Transcription && bytes.Contains(item.Data, []byte(api.Boundary)):
		return fmt.Errorf("%s holds the text %s, which would end its upload", path, api.Boundary)
	case route != api.Transcription && item.IsAudio() && !route.TakesAudio():
		return fmt.Errorf("%s is audio, which %s does not take; pass --backend openai-chat", path, route.Path)
	case route != api.Transcription && item.Format() == "flac":
		return fmt.Errorf("%s is FLAC, and chat takes audio only as WAV or MP3; convert it", path)
	}
	return nil
}

// mediaOf makes or reads the items of request i.
func (b *Batch) mediaOf(i int) (items []api.Media, _ error) {
	m, files, d := &b.source.spec.Media, b.source.media, b.dice.fork(forMedia, uint64(i))
	for n := range (lengths{m.MinItems, m.MaxItems}).draw(dice(d.next())) {
		if len(files) == 0 {
			size := drawSize(m.Sizes, dice(d.next()))
			items = append(items, api.Image(size.Width, size.Height, d.next()))
			continue
		}
		// The salt plays no part in the order, so that every rate of a sweep meets the same files.
		at := ((b.draw.Skip+i)*m.MaxItems + n) % len(files)
		file := files[newDice(b.source.spec.Seed, "").fork(forMedia, 0).shuffled(at, len(files))]
		item, err := readMedia(file.path)
		if err != nil {
			return nil, err
		} else if sha256.Sum256(item.Data) != file.digest {
			return nil, fmt.Errorf("%s changed during the run; restore it", file.path)
		}
		items = append(items, item)
	}
	if m.AudioSeconds > 0 {
		items = append(items, api.Audio(m.AudioSeconds, d.next()))
	}
	return items, nil
}

// drawSize works in whole numbers, which are the same on every CPU.
func drawSize(sizes []loadcore.ImageSize, d dice) loadcore.ImageSize {
	weight := func(size loadcore.ImageSize) int { return int(math.Ceil(size.Weight * 1e6)) }
	total := 0
	for _, size := range sizes {
		total += weight(size)
	}
	left := d.below(total)
	return sizes[slices.IndexFunc(sizes, func(size loadcore.ImageSize) bool {
		left -= weight(size)
		return left < 0
	})]
}

// Shape says in words what a request holds beside one prompt, or "" if nothing.
func Shape(w loadcore.Workload) string {
	var parts, sizes []string
	m, route := w.Media, API(w)
	if route == api.Embeddings || route == api.Rerank {
		parts = append(parts, fmt.Sprintf("%s in batches of %d", route.Unit, max(w.BatchSize, 1)))
	}
	for _, size := range m.Sizes {
		sizes = append(sizes, fmt.Sprintf("%d×%d", size.Width, size.Height))
	}
	if count := (lengths{m.MinItems, m.MaxItems}); m.Path != "" {
		parts = append(parts, fmt.Sprintf("files from %s, %v in a request", m.Path, count))
	} else if m.MaxItems > 0 {
		parts = append(parts, fmt.Sprintf("made-up images of %s, %v in a request", strings.Join(sizes, " or "), count))
	}
	if m.AudioSeconds > 0 {
		parts = append(parts, fmt.Sprintf("%g s of made-up audio", m.AudioSeconds))
	}
	return strings.Join(parts, " and ")
}
