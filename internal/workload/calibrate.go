package workload

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

const (
	// calibrationHead opens the prompts that weigh words. No lexicon holds it.
	calibrationHead = " Calibrating"
	// groupSize keeps a prompt within a small context even where a word costs several tokens.
	groupSize = 64
	// minGroup is large enough that a server which rounds a count of bytes still shows an excess.
	minGroup = 4
	// maxWeighings bounds the calls, each of which may be a real request.
	maxWeighings = 28
	// minWords is the smallest lexicon whose prompts part ways within a few tokens.
	minWords = 16
)

// Counter returns the tokens that a server counts for a whole prompt, with all that it adds.
type Counter = func(ctx context.Context, text string) (int, error)

// Calibrate finds words that cost exactly one token each, in 15 to 35 calls of
// count. No word costs less than a token, so n words that weigh n tokens
// together are all good, and only a group that weighs more is looked into.
//
// If no such words exist, the lexicon measures text by its bytes. If the counts
// do not grow with the text, the result is DefaultLexicon.
func Calibrate(ctx context.Context, count Counter) (Lexicon, error) {
	weigh := func(head string, words []string) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		n, err := count(ctx, strings.Join(append([]string{head}, words...), " "))
		if err != nil {
			return 0, fmt.Errorf("counting tokens to calibrate prompts: %w", err)
		}
		return n, nil
	}
	words, err := oneTokenWords(weigh)
	if err != nil {
		return Lexicon{}, err
	}
	if len(words) > minWords {
		lexicon, perWord, err := measure(weigh, words)
		if err != nil || perWord == 1 {
			return lexicon, err
		}
	}
	lexicon, perWord, err := measure(weigh, DefaultLexicon().Words)
	if err != nil {
		return Lexicon{}, err
	}
	if perWord < 0.25 || perWord > 8 {
		return DefaultLexicon(), nil
	}
	lexicon.BytesPerToken = 4 / perWord
	return lexicon, nil
}

type weigher func(head string, words []string) (int, error)

func oneTokenWords(weigh weigher) ([]string, error) {
	tare, err := weigh(calibrationHead, nil)
	if err != nil {
		return nil, err
	}
	var queue [][]string
	for _, tier := range candidates() {
		groups := (len(tier) + groupSize - 1) / groupSize
		queue = slices.AppendSeq(queue, slices.Chunk(tier, (len(tier)+groups-1)/groups))
	}
	var good []string
	for i := 0; i < min(len(queue), maxWeighings); i++ {
		group := queue[i]
		weight, err := weigh(calibrationHead, group)
		if err != nil {
			return nil, err
		}
		switch excess := weight - tare - len(group); {
		case excess == 0:
			good = append(good, group...)
		case excess > 0 && excess <= len(group)/8+1 && len(group) >= 2*minGroup:
			queue = append(queue, group[:len(group)/2], group[len(group)/2:])
		}
	}
	return good, nil
}

// measure weighs a short and a long text shaped like real prompts, and so finds
// the cost of a word and the server's overhead. The first word opens both and is
// left out of the lexicon, so that no prompt of the load begins as they do.
func measure(weigh weigher, words []string) (lexicon Lexicon, perWord float64, err error) {
	const short, long = 16, 196
	head, rest := " "+words[0], words[1:]
	text := make([]string, long-1)
	for i := range text {
		text[i] = rest[dice(0).fork(forText, uint64(i)).below(len(rest))]
	}
	light, err := weigh(head, text[:short-1])
	if err != nil {
		return Lexicon{}, 0, err
	}
	heavy, err := weigh(head, text)
	if err != nil {
		return Lexicon{}, 0, err
	}
	overhead := light - (heavy-light)*short/(long-short)
	return Lexicon{Words: rest, Overhead: overhead}, float64(heavy-light) / (long - short), nil
}
