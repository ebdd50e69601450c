package szl

import (
	"slices"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/result"
)

const (
	notEvaluated = "NOT_EVALUATED"
	uncontrolled = "UNCONTROLLED"
)

// outcome is one engine's result.
type outcome struct {
	State    result.State `json:"state"`
	Engine   string       `json:"engine"`
	Reason   string       `json:"reason,omitzero"`
	RunIndex *int         `json:"run_index,omitzero"`
	Figures  *figures     `json:",embed"` //nolint:staticcheck // it knows only the options of encoding/json
	Binding  *binding     `json:"binding,omitzero"`
}

type figures struct {
	Endpoint  string      `json:"endpoint"`
	Model     string      `json:"model"`
	Runs      int         `json:"runs"`
	TTFT      percentiles `json:"ttft_ms"`
	ITL       percentiles `json:"itl_ms"`
	Total     percentiles `json:"total_ms"`
	TokenRate struct {
		State string   `json:"state"`
		P50   *float64 `json:"p50"`
	} `json:"tok_per_s"`
	ChunkRate struct {
		P50 *float64 `json:"p50"`
	} `json:"chunks_per_s"`
	TTFTs      []float64 `json:"ttft_samples_ms"`
	Tokens     []*int    `json:"completion_tokens_per_run"`
	Chunks     []int     `json:"chunks_per_run"`
	Samples    []sample  `json:"run_samples"`
	GapsSHA256 string    `json:"itl_gaps_sha256"`
}

type sample struct {
	State result.State `json:"state"`
	Sample
	Total         float64 `json:"total_ms"`
	RequestSHA256 string  `json:"request_sha256"`
}

// summarize works from the samples as they are rounded. Each must have a gap.
func summarize(endpoint, model string, samples []sample) *figures {
	f := &figures{Endpoint: endpoint, Model: model, Runs: len(samples), Samples: samples}
	var totals, gaps, tokenRates, chunkRates []float64
	var nested [][]float64
	for _, s := range samples {
		f.TTFTs, f.Tokens, f.Chunks = append(f.TTFTs, s.TTFT), append(f.Tokens, s.Tokens), append(f.Chunks, s.Chunks)
		totals, gaps, nested = append(totals, s.Total), append(gaps, s.Gaps...), append(nested, s.Gaps)
		if s.TokensPerSecond != nil {
			tokenRates = append(tokenRates, *s.TokensPerSecond)
		}
		if s.ChunksPerSecond != nil {
			chunkRates = append(chunkRates, *s.ChunksPerSecond)
		}
	}
	f.TTFT, f.ITL, f.Total = percentilesOf(f.TTFTs, 2), percentilesOf(gaps, 3), percentilesOf(totals, 2)
	f.GapsSHA256 = canon.Digest(nested)
	f.TokenRate.State = "UNAVAILABLE"
	if len(tokenRates) == len(samples) {
		f.TokenRate.State, f.TokenRate.P50 = string(result.Measured), new(percentilesOf(tokenRates, 2).P50)
	}
	if len(chunkRates) > 0 {
		f.ChunkRate.P50 = new(percentilesOf(chunkRates, 2).P50)
	}
	return f
}

// verdict is the comparison. Only a MEASURED one has figures, and only a declared one the last six fields.
type verdict struct {
	State     result.State           `json:"state"`
	Reason    string                 `json:"reason,omitzero"`
	Model     string                 `json:"model,omitzero"`
	Runs      int                    `json:"runs,omitzero"`
	SLO       *float64               `json:"slo_ttft_ms,omitzero"`
	Engines   jsonio.Object[Figures] `json:"engines,omitzero"`
	Label     string                 `json:"label,omitzero"`
	Scope     string                 `json:"comparison_scope,omitzero"`
	Admission string                 `json:"production_admission"`

	ManifestSHA256 string `json:"manifest_sha256,omitzero"`
	SubjectSHA256  string `json:"subject_sha256,omitzero"`
	Boundary       string `json:"claim_boundary,omitzero"`
	Identity       string `json:"runtime_identity,omitzero"`
	CacheState     string `json:"cache_state,omitzero"`
	Quality        string `json:"quality_evaluation,omitzero"`
}

func refusal(state result.State, reason string) verdict {
	return verdict{State: state, Reason: reason, Admission: notEvaluated}
}

// judge compares the engines. A declared cohort, whose results carry bindings, counts whole or not at all.
func judge(outcomes []outcome, slo float64) verdict {
	measured := slices.DeleteFunc(slices.Clone(outcomes), func(o outcome) bool { return o.State != result.Measured })
	declared := slices.ContainsFunc(outcomes, func(o outcome) bool { return o.Binding != nil })
	if declared && len(measured) < len(outcomes) {
		v := refusal(result.Blocked, "not every declared engine was measured, and none may be dropped; see each result's reason")
		v.ManifestSHA256 = outcomes[0].Binding.ManifestSHA256
		return v
	}
	if len(measured) < 2 {
		return refusal(result.Blocked, "fewer than two engines were measured; see each result's reason")
	}
	v := verdict{
		State: result.Measured, Model: measured[0].Figures.Model, Runs: measured[0].Figures.Runs, SLO: new(round(slo, 3)),
		Label: "TTFT, ITL, and goodput; never a single-number winner", Scope: Unbound, Admission: notEvaluated,
	}
	for _, o := range measured {
		var samples []Sample
		for _, s := range o.Figures.Samples {
			samples = append(samples, s.Sample)
		}
		scored, err := Score(samples, slo)
		if err != nil {
			return refusal(result.Invalid, err.Error())
		}
		v.Engines.Set(o.Engine, scored)
	}
	if declared {
		v.Scope, v.Boundary, v.Identity = "DECLARED_SAME_WORKLOAD_AND_HARDWARE", boundary, "NOT_ATTESTED"
		v.CacheState, v.Quality = uncontrolled, "NOT_PERFORMED"
		v.ManifestSHA256, v.SubjectSHA256 = outcomes[0].Binding.ManifestSHA256, outcomes[0].Binding.SubjectSHA256
	}
	return v
}
