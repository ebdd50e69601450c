package workload

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// pieceSize is copied whole for every token: a fixed copy is much faster than an exact one.
const pieceSize = 16

// piece is one token with the separator that comes before it.
type piece struct {
	text [pieceSize]byte
	size int
}

func newPiece(text string) piece {
	var p piece
	p.size = copy(p.text[:], text)
	return p
}

// filler makes up prompts of a known token count, as words or as token ids.
type filler struct {
	pieces        []piece
	ids           bool
	overhead      int
	bytesPerToken float64
}

func newFiller(fit Fit, ids bool) (*filler, error) {
	if ids {
		f := &filler{ids: true}
		for id, end := ordinaryIDs(fit.VocabSize); id < end; id++ {
			f.pieces = append(f.pieces, newPiece(","+strconv.Itoa(id)))
		}
		return f, nil
	}
	lexicon := fit.Lexicon
	if len(lexicon.Words) == 0 {
		return nil, errors.New("the plan holds no words to make prompts from")
	}
	if !(lexicon.BytesPerToken >= 0 && lexicon.BytesPerToken <= pieceSize) || max(lexicon.Overhead, -lexicon.Overhead) > maxTokens {
		return nil, errors.New("the plan's token costs are out of range")
	}
	f := &filler{overhead: lexicon.Overhead, bytesPerToken: lexicon.BytesPerToken}
	for _, word := range lexicon.Words {
		if word == "" || len(word) >= pieceSize || strings.ContainsFunc(word, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' }) {
			return nil, fmt.Errorf("the plan's word %q cannot be part of a prompt", word)
		}
		f.pieces = append(f.pieces, newPiece(" "+word))
	}
	return f, nil
}

// ordinaryIDs keeps clear of both ends of a vocabulary, where special tokens
// lie. One of unknown size is taken to be no smaller than the usual 32,000.
func ordinaryIDs(vocabulary int) (first, end int) {
	if vocabulary <= 0 {
		return 1000, 30000
	}
	first = min(1000, vocabulary/2)
	return first, max(first+1, min(30000, vocabulary/10*9))
}

// run is a stretch of a prompt. Runs with the same dice begin alike, whatever their lengths.
type run struct {
	dice   dice
	tokens int
}

// appendPrompt appends the runs as one JSON string or array.
func (f *filler) appendPrompt(buf []byte, runs ...run) []byte {
	start := len(buf)
	if !f.ids {
		buf = append(buf, '"')
	}
	for _, r := range runs {
		if f.bytesPerToken == 0 {
			buf = f.appendPieces(buf, r)
			continue
		}
		end := len(buf) + int(math.Round(float64(r.tokens)*f.bytesPerToken))
		for len(buf) < end {
			buf = f.appendPieces(buf, run{dice(r.dice.next()), 3})
		}
		buf = buf[:end]
	}
	if !f.ids {
		return append(buf, '"')
	}
	buf[start] = '[' // in place of the first comma
	return append(buf, ']')
}

func (f *filler) appendPieces(buf []byte, r run) []byte {
	const bitsEach, perDraw, perGrowth = 21, 3, 96
	choices := uint64(len(f.pieces))
	for left := r.tokens; left > 0; left -= perGrowth {
		at := len(buf)
		buf = slices.Grow(buf, perGrowth*pieceSize)
		buf = buf[:cap(buf)]
		var draw uint64
		for i := range min(left, perGrowth) {
			if i%perDraw == 0 {
				draw = r.dice.next()
			}
			p := &f.pieces[draw&(1<<bitsEach-1)*choices>>bitsEach]
			draw >>= bitsEach
			*(*[pieceSize]byte)(buf[at:]) = p.text
			at += p.size
		}
		buf = buf[:at]
	}
	return buf
}
