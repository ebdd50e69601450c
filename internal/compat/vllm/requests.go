package vllm

import (
	"fmt"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/store"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

// request is what the file keeps of a record. It is small, since a run may have a million.
type request struct {
	index                        int
	completed, sent              bool
	scheduled, start, wait, e2el time.Duration
	*detail
}

// detail is kept only for --save-detailed.
type detail struct {
	input, output int
	ttft          time.Duration
	gaps          []uint32
	gapsDropped   bool
	text, failure string
}

// requests lists the scored requests in the order of the schedule.
func (b *bench) requests() (all []request, err error) {
	if b.Seq == 0 {
		return nil, nil
	}
	folder, err := store.Open(b.run.Path)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(folder.Attempts, func(a result.Attempt) bool { return a.Seq == b.Seq })
	if at < 0 {
		return nil, fmt.Errorf("%s has lost the run", folder.Dir)
	}
	attempt := &folder.Attempts[at]
	for r, err := range folder.Records(attempt) {
		if err != nil {
			return nil, err
		}
		if r.Phase != loadcore.Window {
			continue
		}
		one := request{r.Index, r.Outcome == loadcore.Completed, r.WasSent(), r.Scheduled, r.Start, r.SlotWait, r.E2EL, nil}
		if b.output.SaveDetailed {
			one.detail = &detail{r.PromptTokens, r.OutputTokens, r.TTFT, slices.Collect(r.ITL()), attempt.GapsDropped, r.Text, failureText(&r)}
		}
		all = append(all, one)
	}
	slices.SortFunc(all, func(a, b request) int { return a.index - b.index })
	return all, nil
}

// failureText is empty only for a success, which is how scripts tell the two apart.
func failureText(r *loadcore.Record) string {
	switch {
	case r.Outcome == loadcore.Completed:
		return ""
	case r.Error == "":
		return r.FailureKind()
	}
	return r.FailureKind() + ": " + r.Error
}

func column[T any](requests []request, of func(request) T) []T {
	values := make([]T, len(requests))
	for i, r := range requests {
		values[i] = of(r)
	}
	return values
}

func setRequests(file *jsonio.Object[any], requests []request, detailed bool) {
	file.Set("latencies", column(requests, func(r request) *float64 { return known(r.e2el.Seconds(), r.completed) }))
	file.Set("queue_times", column(requests, func(r request) *float64 { return known(r.wait.Seconds(), r.sent) }))
	if !detailed {
		return
	}
	file.Set("input_lens", column(requests, func(r request) *int { return known(r.input, r.input != loadcore.NoCount) }))
	file.Set("output_lens", column(requests, func(r request) *int { return known(r.output, r.output != loadcore.NoCount) }))
	file.Set("ttfts", column(requests, func(r request) *float64 { return known(r.ttft.Seconds(), r.completed) }))
	file.Set("itls", column(requests, func(r request) *[]float64 {
		gaps := make([]float64, len(r.gaps))
		for i, micros := range r.gaps {
			gaps[i] = float64(micros) / 1e6
		}
		return known(gaps, !r.gapsDropped)
	}))
	file.Set("start_times", column(requests, func(r request) *float64 { return known(r.start.Seconds(), r.sent) }))
	file.Set("generated_texts", column(requests, func(r request) string { return r.text }))
	file.Set("errors", column(requests, func(r request) string { return r.failure }))
}

type rateChange struct {
	RPS       int    `json:"rps"`
	Timestamp string `json:"timestamp"`
}

// rateChanges says when a ramp first reached each whole rate.
func rateChanges(ramp *spec.Ramp, started time.Time, requests []request) (changes []rateChange) {
	next := int(ramp.StartRPS)
	for i, r := range requests {
		if !r.sent {
			break
		}
		rate, at := ramp.Rate(i, len(requests)), started.Add(r.scheduled)
		if i == 0 {
			at = started
		}
		for ; float64(next) <= rate+1e-9 && len(changes) < mostRateChanges; next++ {
			changes = append(changes, rateChange{next, at.Local().Format("2006-01-02T15:04:05.000000")})
		}
	}
	return changes
}

// mostRateChanges bounds the list for a ramp to an absurd rate.
const mostRateChanges = 1_000_000
