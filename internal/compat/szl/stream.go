package szl

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"time"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/transport"
)

// stream makes one run. Its error is FAILED if the endpoint failed, and INVALID if the stream cannot give the figures.
func stream(parent context.Context, endpoint string, body []byte, timeoutSeconds float64) (sample, error) {
	base, err := spec.ParseBaseURL(endpoint)
	if err != nil {
		return sample{}, err
	}
	target, err := transport.NewEndpoint(transport.Config{URL: base + "/v1/completions"})
	if err != nil {
		return sample{}, err
	}
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	const year = 365 * 24 * 3600 // longer would overflow a Duration
	timeout := time.Duration(min(timeoutSeconds, year) * float64(time.Second))
	silence := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("nothing came for %v; see --timeout-seconds", timeout)) })
	defer silence.Stop()

	r := reading{decoder: transport.EventDecoder{Strict: true}, heard: func() { silence.Reset(timeout) }}
	err = target.Post(ctx, body, r.read)
	switch {
	case err != nil && parent.Err() != nil:
		return sample{}, errors.New("interrupted")
	case err != nil:
		return sample{}, &result.Error{State: result.Failed, Err: cmp.Or(context.Cause(ctx), err)}
	}
	var tokens *int
	if r.tokens != nil {
		digits, _ := r.tokens.(canon.Int)
		count, err := strconv.Atoi(string(digits))
		if err != nil {
			return sample{}, fmt.Errorf("usage.completion_tokens is %s, not an integer", canon.Show(r.tokens))
		}
		tokens = &count
	}
	measured, err := Measure(r.arrivals, tokens)
	return sample{State: result.Measured, Sample: measured, Total: round(r.now*1000, 3), RequestSHA256: canon.SHA256(body)}, err
}

// reading is one reply so far. Its times are seconds since the request left.
type reading struct {
	decoder  transport.EventDecoder
	heard    func()
	now      float64
	arrivals []float64
	tokens   any
	done     bool
}

func (r *reading) read(reply *transport.Reply) error {
	r.heard()
	if reply.Status/100 == 3 {
		return fmt.Errorf("HTTP %d: redirects are refused; name the final address", reply.Status)
	}
	if reply.Status != http.StatusOK {
		opening, _ := reply.Next()
		return fmt.Errorf("HTTP %d: %.300s", reply.Status, bytes.TrimSpace(opening))
	}
	if kind, _, _ := mime.ParseMediaType(reply.Header.Get("Content-Type")); kind != "text/event-stream" {
		return fmt.Errorf("the reply is %.80q, not text/event-stream", kind)
	}
	for !r.done {
		data, err := reply.Next()
		ended := errors.Is(err, io.EOF)
		if ended {
			data = []byte("\n\n") // a last [DONE] counts without its blank line
		} else if err != nil {
			return fmt.Errorf("the stream broke: %w", err)
		}
		r.heard()
		r.now = max(r.now, reply.Arrived().Sub(reply.Sent).Seconds())
		if err := r.decode(data); err != nil {
			return err
		}
		if ended && !r.done {
			return errors.New("the stream ended without [DONE]")
		}
	}
	return nil
}

func (r *reading) decode(data []byte) error {
	r.decoder.Feed(data)
	for !r.done {
		event, ok, err := r.decoder.Next()
		if !ok {
			return err
		}
		if r.done = string(bytes.TrimSpace(event.Data)) == "[DONE]"; !r.done {
			if err := r.chunk(event.Data); err != nil {
				return err
			}
		}
	}
	return nil
}

// chunk times an event if its first choice has text. A member may be absent, but never of another type.
func (r *reading) chunk(data []byte) error {
	tree, err := canon.Parse(data)
	if err != nil {
		return fmt.Errorf("an event is not strict JSON: %w", err)
	}
	event, ok := tree.(map[string]any)
	if !ok {
		return errors.New("an event is not a JSON object")
	}
	if said, ok := event["error"]; ok {
		return fmt.Errorf("the stream holds an error: %.300s", canon.Encode(said))
	}
	usage, ok := event["usage"].(map[string]any)
	if !ok && event["usage"] != nil {
		return errors.New("an event's usage is not an object")
	}
	if count, ok := usage["completion_tokens"]; ok {
		r.tokens = count
	}
	choices, err := optional[[]any](event, "choices")
	if err != nil || len(choices) == 0 {
		return err
	}
	first, ok := choices[0].(map[string]any)
	if !ok {
		return errors.New("an event's first choice is not an object")
	}
	text, err := optional[string](first, "text")
	if text != "" {
		r.arrivals = append(r.arrivals, r.now)
	}
	return err
}

func optional[T any](object map[string]any, key string) (T, error) {
	member, present := object[key]
	value, ok := member.(T)
	if present && !ok {
		return value, fmt.Errorf("an event's %s cannot be %s", key, canon.Show(member))
	}
	return value, nil
}
