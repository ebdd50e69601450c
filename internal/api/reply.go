package api

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"github.com/loadline/loadline/internal/transport"
)

// NoCount stands for a token count that the server did not report.
const NoCount = -1

// Usage holds the server's token counts, or NoCount.
type Usage struct{ Prompt, Output, Cached int }

func noUsage() Usage { return Usage{NoCount, NoCount, NoCount} }

// EngineError is a failure that the engine reported inside a stream, in its own words.
type EngineError string

func (e EngineError) Error() string { return string(e) }

// Summary is what a stream has said so far. Its times are on the scale of those given to Add.
type Summary struct {
	Events int // all but [DONE]
	Chunks int // events with content
	Done   bool
	Finish string
	Usage  Usage
	// First is the first content, or without any the first event that is not role-only.
	First time.Duration
	// Answer is the first content that is not reasoning; 0 if there was none.
	Answer time.Duration
	// End is the finish reason, or else the last content.
	End  time.Duration
	Gaps []uint32 // microseconds
}

// Timeline follows one stream after another.
type Timeline struct {
	Summary
	api         *API
	decoder     decoder
	spoke       bool // an event was more than a role
	answered    bool
	lastContent time.Duration
}

// Reset starts a stream that is expected to have about so many chunks.
func (t *Timeline) Reset(api *API, chunks int, keepText bool) {
	t.Summary = Summary{Usage: noUsage(), Gaps: make([]uint32, 0, min(max(chunks, 0), 4096))}
	t.api, t.decoder.keepText, t.decoder.kept = api, keepText, nil
	t.spoke, t.answered = false, false
}

// Text is the generated text, if it was kept.
func (t *Timeline) Text() string { return string(t.decoder.kept) }

// Add takes the next event, and reports whether a figure rests on its time. An error ends the stream.
func (t *Timeline) Add(raw transport.Event, at time.Duration) (timed bool, err error) {
	data := bytes.TrimSpace(raw.Data)
	switch {
	case string(raw.Type) == "error":
		return false, EngineError(Message(data))
	case len(data) == 0 || string(raw.Type) == "ping":
		return false, nil
	case string(data) == "[DONE]":
		t.Done = true
		return false, nil
	}
	t.Events++
	e, err := t.decoder.decode(t.api, data)
	switch {
	// Transformers does not escape its message, so the JSON around it may be broken.
	case err == nil && e.failed, err != nil && bytes.HasPrefix(data, []byte(`{"error"`)):
		return false, EngineError(Message(data))
	case err != nil:
		return false, fmt.Errorf("a bad event (%w): %.2000s", err, data)
	}
	t.count(e.usage)
	timed = t.time(e, at)
	if aborted(t.Finish) {
		return timed, EngineError("the engine ended the stream with finish reason " + t.Finish)
	}
	return timed, nil
}

func (t *Timeline) count(usage Usage) {
	if usage.Prompt != NoCount {
		t.Usage.Prompt = usage.Prompt
	}
	if usage.Output != NoCount {
		t.Usage.Output = usage.Output
	}
	if usage.Cached != NoCount {
		t.Usage.Cached = usage.Cached
	}
}

func (t *Timeline) time(e *event, at time.Duration) (timed bool) {
	if e.finish != "" {
		t.Finish, t.End, timed = e.finish, at, true
	}
	if e.content == 0 {
		if t.Chunks > 0 || e.opening && e.finish == "" {
			return timed
		}
		// These times stand only if no content ever comes.
		if !t.spoke {
			t.First, t.spoke, timed = at, true, true
		}
		if t.Finish == "" {
			t.End, timed = at, true
		}
		return timed
	}
	if t.Chunks == 0 {
		t.First = at
	} else {
		// Rounding the times, not the gaps, keeps their sum true.
		gap := (at.Round(time.Microsecond) - t.lastContent.Round(time.Microsecond)).Microseconds()
		t.Gaps = append(t.Gaps, uint32(min(max(gap, 0), math.MaxUint32)))
	}
	if e.content&answer != 0 && !t.answered {
		t.Answer, t.answered = at, true
	}
	t.Chunks++
	t.lastContent, t.End = at, at
	return true
}
