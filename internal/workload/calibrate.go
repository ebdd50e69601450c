package workload

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

const (
	// headWords open every prompt that is weighed.
	headWords = 8
	// minGroup is large enough that a server which rounds a count of bytes still shows an excess.
	minGroup = 4
	// maxGroups bounds the calls of a search, each of which may be a real request.
	maxGroups = 16
	// minWords is the smallest lexicon whose prompts part ways within a few tokens.
	minWords = 16
)

// Counter returns the tokens that a server counts for a whole prompt, with all that it adds.
type Counter = func(ctx context.Context, text string) (int, error)

// Calibrate finds words that cost exactly one token each. No word costs less,
// so n words that add n tokens to a prompt are all good. That takes three calls
// of count on a usual tokenizer, and at most 20 on any.
//
// If there are no such words, the lexicon measures text by its bytes. If the
// counts do not grow with the text, the result is DefaultLexicon.
func Calibrate(ctx context.Context, count Counter) (Lexicon, error) {
	// The first word opens every prompt here and is in no lexicon, so no prompt of the load begins as these do.
	all := DefaultLexicon().Words
	head, short := all[:headWords], all[1:]
	s := scales{count: count, head: head}
	if err := s.zero(ctx); err != nil {
		return Lexicon{}, err
	}
	excess, err := s.excess(ctx, all)
	if err != nil {
		return Lexicon{}, err
	}
	if excess == 0 {
		long := strings.Fields(longWords)
		// The long words are a luxury: a context too small for them is no reason to stop.
		if excess, err := s.excess(ctx, long); err == nil && excess == 0 {
			short = append(short, long...)
		}
		return Lexicon{Words: short, Overhead: s.tare - headWords}, ctx.Err()
	}
	weight := len(all) + excess
	if weight < len(all)/4 || weight > len(all)*8 {
		return DefaultLexicon(), nil
	}
	byBytes := Lexicon{
		Words: short, BytesPerToken: float64(4*len(all)) / float64(weight), Overhead: s.tare - weight*headWords/len(all),
	}
	if excess < 0 {
		return byBytes, nil
	}
	good, err := s.search(ctx, strings.Fields(syllableWords)[1:], strings.Fields(shortWords))
	if err != nil || len(good) <= minWords {
		return byBytes, err
	}
	// The head may hold dear words, so the overhead is weighed again, and the result checked.
	s.head, good = good[:headWords], good[1:]
	if err := s.zero(ctx); err != nil {
		return Lexicon{}, err
	}
	if excess, err := s.excess(ctx, good); err != nil || excess != 0 {
		return byBytes, err
	}
	return Lexicon{Words: good, Overhead: s.tare - headWords}, nil
}

// scales weigh words by what they add to a fixed head.
type scales struct {
	count Counter
	head  []string
	tare  int
}

func (s *scales) weigh(ctx context.Context, words []string) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.count(ctx, " "+strings.Join(slices.Concat(s.head, words), " "))
	if err != nil {
		return 0, fmt.Errorf("counting tokens to calibrate prompts: %w", err)
	}
	return n, nil
}

func (s *scales) zero(ctx context.Context) (err error) {
	s.tare, err = s.weigh(ctx, nil)
	return err
}

// excess returns how many tokens the words cost beyond one each.
func (s *scales) excess(ctx context.Context, words []string) (int, error) {
	weight, err := s.weigh(ctx, words)
	return weight - s.tare - len(words), err
}

// search halves the groups that hold a few dear words, and gives up on those that hold many.
func (s *scales) search(ctx context.Context, groups ...[]string) ([]string, error) {
	var good []string
	for calls := 0; calls < maxGroups && len(groups) > 0; calls++ {
		group := groups[0]
		groups = groups[1:]
		switch excess, err := s.excess(ctx, group); {
		case err != nil:
			return nil, err
		case excess == 0:
			good = append(good, group...)
		case excess <= len(group)/4 && len(group) >= 2*minGroup && len(good) < 4*minWords:
			groups = append(groups, group[:len(group)/2], group[len(group)/2:])
		}
	}
	return good, nil
}
