package workload

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/loadcore"
)

// InferenceX is the loadcore.Workload.RangeStyle in which a ratio is the shortest length's share of the longest.
const InferenceX = "inferencex"

// lengths is an inclusive range of token counts.
type lengths struct{ low, high int }

// around follows vLLM, from floor(L(1-r)) to ceil(L(1+r)), or InferenceX, from floor(rL) to L. No length is below 1.
func around(length int, ratio float64, style string) lengths {
	low, high := 1-ratio, 1+ratio
	if style == InferenceX {
		low, high = ratio, 1
	}
	return lengths{max(1, int(math.Floor(float64(length)*low))), max(1, int(math.Ceil(float64(length)*high)))}
}

func (l lengths) draw(d dice) int { return l.low + d.below(l.high-l.low+1) }

func (l lengths) String() string {
	if l.low == l.high {
		return fmt.Sprint(l.low)
	}
	return fmt.Sprintf("%d to %d", l.low, l.high)
}

func checkRanges(spec loadcore.Workload) error {
	if spec.RangeStyle != "" && spec.RangeStyle != "vllm" && spec.RangeStyle != InferenceX {
		return fmt.Errorf("--range-style is %q; it must be vllm or inferencex", spec.RangeStyle)
	}
	for _, ratio := range []float64{spec.InputRangeRatio, spec.OutputRangeRatio} {
		switch {
		case spec.RangeStyle == InferenceX && !(ratio > 0 && ratio <= 1):
			return fmt.Errorf("the range ratio is %v; in InferenceX's style it must be above 0 and at most 1, which fixes the length", ratio)
		case spec.RangeStyle != InferenceX && !(ratio >= 0 && ratio < 1):
			return fmt.Errorf("the range ratio is %v; it must be at least 0, which fixes the length, and below 1; "+
				"for InferenceX's meaning, in which 1 fixes it, pass --range-style inferencex", ratio)
		}
	}
	return nil
}

// Lengths says which lengths were drawn, as in "prompts of 819 to 1024 tokens (mean 921) and outputs of 128 tokens".
func (b *Batch) Lengths() string {
	if len(b.sessions) > 0 {
		return b.sessionLengths()
	}
	parts := []string{b.textLengths(), Shape(b.source.spec)}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

func (b *Batch) textLengths() string {
	ranges, sums := [2]lengths{{low: math.MaxInt}, {low: math.MaxInt}}, [2]float64{}
	for i := range b.draw.Count {
		input, output := b.lengths(i)
		for side, n := range [2]int{input, output} {
			ranges[side] = lengths{min(ranges[side].low, n), max(ranges[side].high, n)}
			sums[side] += float64(n)
		}
	}
	text := func(side int) string {
		if l := ranges[side]; l.low != l.high {
			return fmt.Sprintf("%v tokens (mean %.0f)", l, sums[side]/float64(b.draw.Count))
		}
		return fmt.Sprintf("%v tokens", ranges[side])
	}
	switch spec := b.source.spec; {
	case b.draw.Count == 0:
		return "no requests"
	case API(spec) == api.Transcription:
		return ""
	case !API(spec).Streams() && b.source.madeUp():
		return "prompts of " + text(0)
	case !API(spec).Streams():
		return "prompts of an estimated " + text(0)
	case spec.RangeStyle == "" && spec.InputRangeRatio+spec.OutputRangeRatio > 0:
		return fmt.Sprintf("prompts of %s and outputs of %s, by vLLM's meaning of the range ratio; see --range-style", text(0), text(1))
	case b.source.madeUp():
		return fmt.Sprintf("prompts of %s and outputs of %s", text(0), text(1))
	}
	return fmt.Sprintf("prompts of an estimated %s and outputs of %s", text(0), text(1))
}
