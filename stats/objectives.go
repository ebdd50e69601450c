package stats

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/loadcore"
)

// Objectives are the latency limits, in milliseconds, that a good request
// meets. A nil limit is not an objective. Bounds are inclusive.
type Objectives struct {
	// Each limits the Metric of its name.
	TTFT *float64 `json:"ttft_ms,omitzero"`
	TPOT *float64 `json:"tpot_ms,omitzero"`
	E2EL *float64 `json:"e2el_ms,omitzero"`
}

// ParseObjectives reads pairs such as "ttft:500", in milliseconds.
func ParseObjectives(pairs []string) (Objectives, error) {
	var o Objectives
	limits := map[Metric]**float64{TTFT: &o.TTFT, TPOT: &o.TPOT, E2EL: &o.E2EL}
	for _, pair := range pairs {
		name, text, found := strings.Cut(pair, ":")
		if !found {
			return Objectives{}, fmt.Errorf("objective %q is not NAME:MILLISECONDS; write it as ttft:500", pair)
		}
		limit, known := limits[Metric(name)]
		if !known {
			return Objectives{}, fmt.Errorf("unknown objective %q; use ttft, tpot or e2el", name)
		}
		if *limit != nil {
			return Objectives{}, fmt.Errorf("objective %s is given twice; keep one", name)
		}
		value, err := strconv.ParseFloat(text, 64)
		if err != nil || !(value >= 0) || math.IsInf(value, 0) {
			return Objectives{}, fmt.Errorf("objective %s needs a number of milliseconds, 0 or more, not %q", name, text)
		}
		*limit = &value
	}
	return o, nil
}

// Empty reports whether there is no objective, so that every completed request is good.
func (o Objectives) Empty() bool { return o.TTFT == nil && o.TPOT == nil && o.E2EL == nil }

// String returns the pairs that ParseObjectives reads, separated by spaces.
func (o Objectives) String() string {
	var pairs []string
	add := func(name Metric, limit *float64) {
		if limit != nil {
			pairs = append(pairs, string(name)+":"+strconv.FormatFloat(*limit, 'f', -1, 64))
		}
	}
	add(TTFT, o.TTFT)
	add(TPOT, o.TPOT)
	add(E2EL, o.E2EL)
	return strings.Join(pairs, " ")
}

// Good reports whether the request completed within every objective. A
// one-token reply meets a TPOT objective; a reply without usage cannot, nor can
// a buffered one, unless it is so short that an engine may well send it at once.
func (o Objectives) Good(r *loadcore.Record) bool {
	if r.Outcome != loadcore.Completed || !within(r.TTFT, 1, o.TTFT) || !within(r.E2EL, 1, o.E2EL) {
		return false
	}
	if o.TPOT != nil && r.OutputTokens == loadcore.NoCount {
		return false
	}
	tokens := r.StreamedTokens()
	if r.Buffered {
		return o.TPOT == nil || tokens <= api.FewTokens
	}
	return tokens < 2 || within(r.E2EL-r.TTFT, tokens-1, o.TPOT)
}

// within divides only once, so that a time exactly at its limit is never rounded past it.
func within(total time.Duration, parts int, limit *float64) bool {
	return limit == nil || float64(total)/(float64(parts)*float64(time.Millisecond)) <= *limit
}
