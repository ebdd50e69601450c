package szl

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
)

// Verified describes an output that holds.
type Verified struct {
	Receipt        store.Receipt
	State          result.State
	ManifestSHA256 string
	Results, Runs  int
}

// Verify checks the output of compare or of szl-engine-bench: its receipt,
// every digest, and every figure that follows from the samples.
func Verify(document map[string]any) (v Verified, err error) {
	if v.Receipt, err = store.ReceiptFromTree(document["receipt"]); err == nil {
		err = v.Receipt.Follows(store.Genesis)
	}
	if err != nil {
		return v, fmt.Errorf("$.receipt: %w", err)
	}
	var stated struct {
		Type           string  `json:"type"`
		SchemaVersion  int     `json:"schema_version"`
		ManifestSHA256 *string `json:"manifest_sha256"`
		Version        string  `json:"benchmark_version"`
		Config         config  `json:"config"`
		Verdict        struct {
			State  result.State `json:"state"`
			Reason string       `json:"reason"`
		} `json:"verdict"`
		ResultSHA256 map[string]string `json:"result_sha256"`
	}
	if err := v.Receipt.Decode(&stated); err != nil {
		return v, fmt.Errorf("$.receipt.run: %w", err)
	}
	if stated.Type != runType || stated.SchemaVersion != schemaVersion {
		return v, fmt.Errorf("$.receipt.run: this loadline checks type %q at schema_version %d, not %.40q at %d", runType, schemaVersion, stated.Type, stated.SchemaVersion)
	}
	r := &run{Version: stated.Version, Config: stated.Config, ManifestSHA256: stated.ManifestSHA256}
	outcomes, err := readResults(document["results"], stated.ResultSHA256)
	if err != nil {
		return v, err
	}
	if r.Verdict, err = recompute(r, outcomes, stated.Verdict.State); err != nil {
		return v, err
	}
	if r.Verdict.State != result.Measured {
		r.Verdict.Reason = stated.Verdict.Reason // wording is each program's own
	}
	if err := sameOutput(document, r, outcomes, v.Receipt); err != nil {
		return v, err
	}
	v.State, v.Results = r.Verdict.State, len(outcomes)
	v.Runs = len(r.GapsSHA256) * r.Config.Runs
	if r.ManifestSHA256 != nil {
		v.ManifestSHA256 = *r.ManifestSHA256
	}
	return v, nil
}

func readResults(tree any, digests map[string]string) ([]outcome, error) {
	list, ok := tree.([]any)
	if !ok || len(list) != len(digests) {
		return nil, fmt.Errorf("$.results: holds %d results, and the receipt anchors %d", len(list), len(digests))
	}
	outcomes := make([]outcome, len(list))
	for i, item := range list {
		if err := canon.Decode(item, &outcomes[i]); err != nil {
			return nil, fmt.Errorf("$.results[%d]: %w", i, err)
		}
		if canon.Digest(item) != digests[outcomes[i].Engine] {
			return nil, fmt.Errorf("$.results[%d]: the result of %.40q was changed: its SHA-256 is not the receipt's", i, outcomes[i].Engine)
		}
	}
	return outcomes, nil
}

// recompute replaces every figure of outcomes by what its samples give, and returns the verdict that follows.
func recompute(r *run, outcomes []outcome, stated result.State) (verdict, error) {
	names := make([]string, len(outcomes))
	for i, o := range outcomes {
		names[i] = o.Engine
	}
	refused := len(outcomes) == 0 || slices.Equal(names, []string{selection}) && outcomes[0].State == result.Invalid
	if !refused && !slices.Equal(names, r.Config.Engines) {
		return verdict{}, fmt.Errorf("$.results: has %.200q, but %.200q were selected", names, r.Config.Engines)
	}
	request := ""
	for i := range outcomes {
		o := &outcomes[i]
		if err := checkBinding(r, o, outcomes[0].Binding); err != nil {
			return verdict{}, fmt.Errorf("$.results[%d].binding: %w", i, err)
		}
		if o.State != result.Measured {
			o.Figures = nil
			continue
		}
		if o.Figures == nil || len(o.Figures.Samples) != r.Config.Runs || r.Config.Runs < 1 {
			return verdict{}, fmt.Errorf("$.results[%d].run_samples: %d runs were asked for", i, r.Config.Runs)
		}
		if o.Binding != nil {
			request = o.Binding.RequestSHA256
		}
		for j := range o.Figures.Samples {
			s := &o.Figures.Samples[j]
			request = cmp.Or(request, s.RequestSHA256)
			if err := recomputeSample(s, request); err != nil {
				return verdict{}, fmt.Errorf("$.results[%d].run_samples[%d]: %w", i, j, err)
			}
		}
		o.Figures = summarize(o.Figures.Endpoint, r.Config.Model, o.Figures.Samples)
	}
	v := judge(outcomes, r.Config.SLO)
	// What refused a comparison as a whole is not in its results.
	if (refused || r.Config.SLO <= 0) && stated == result.Invalid {
		v.State = stated
	}
	return v, nil
}

func checkBinding(r *run, o *outcome, first *binding) error {
	b := o.Binding
	switch {
	case r.ManifestSHA256 == nil && b == nil:
		return nil
	case r.ManifestSHA256 == nil || b == nil || b.ManifestSHA256 != *r.ManifestSHA256:
		return errors.New("does not name the receipt's manifest")
	case b.Schema != bindingSchema || b.Boundary != boundary || b.Engine != o.Engine:
		return errors.New("has another schema, claim boundary or engine")
	case b.SubjectSHA256 != first.SubjectSHA256 || b.WorkloadSHA256 != first.WorkloadSHA256 || b.RequestSHA256 != first.RequestSHA256 || b.Hardware != first.Hardware:
		return errors.New("differs from the first engine's in subject, workload, request or hardware")
	case o.Figures != nil && EndpointSHA256(o.Figures.Endpoint) != b.Endpoint:
		return errors.New("declares another endpoint than the one that was measured")
	}
	return nil
}

// recomputeSample works from the gaps. Arrivals are not kept, so what came from them is held to their rounding.
func recomputeSample(s *sample, request string) error {
	if s.RequestSHA256 != request {
		return errors.New("its request differs from the others, or from its binding")
	}
	if len(s.Gaps) == 0 || slices.Min(s.Gaps) < 0 || s.TTFT < 0 || s.Tokens != nil && *s.Tokens < 0 {
		return errors.New("has no gaps, or a negative figure")
	}
	const halfDigit = 0.0005 + 1e-9 // of a time with three decimals
	last := s.TTFT
	for _, gap := range s.Gaps {
		last += gap
	}
	if math.IsInf(last, 0) || math.Abs(last-s.LastChunk) > 2*halfDigit+1e-6*float64(len(s.Gaps)) || s.Total < s.LastChunk {
		return fmt.Errorf("ttft_ms and the gaps add up to %.3f ms, which does not fit last_chunk_ms and total_ms", last)
	}
	fits := func(rate *float64, count *int) bool {
		if rate == nil || count == nil {
			return rate == nil && (count == nil || s.LastChunk == 0)
		}
		units := 1000 * float64(*count)
		return *rate >= units/(s.LastChunk+halfDigit)-0.0051 && (s.LastChunk <= halfDigit || *rate <= units/(s.LastChunk-halfDigit)+0.0051)
	}
	s.State, s.Chunks, s.GapsSHA256 = result.Measured, len(s.Gaps)+1, canon.Digest(s.Gaps)
	if !fits(s.TokensPerSecond, s.Tokens) || !fits(s.ChunksPerSecond, &s.Chunks) {
		return errors.New("tok_per_s or chunks_per_s is not its count over last_chunk_ms")
	}
	itl := percentilesOf(s.Gaps, 3)
	s.ITLP50, s.ITLP95, s.ITLP99 = itl.P50, itl.P95, itl.P99
	return nil
}

// sameOutput compares the document with the one that the recomputed figures would make, causes before effects.
func sameOutput(document map[string]any, r *run, outcomes []outcome, link store.Receipt) (err error) {
	if err := r.anchor(outcomes); err != nil {
		return err
	}
	if link.Run, err = canon.Marshal(r); err != nil {
		return err
	}
	tree, err := canon.Tree(output{Version: r.Version, Results: outcomes, Comparison: r.Verdict, Receipt: link, ChainValid: true})
	if err != nil {
		return err
	}
	want := tree.(map[string]any)
	found := slices.Concat(
		canon.Diff("$.results", document["results"], want["results"]),
		canon.Diff("$.comparison", document["comparison"], want["comparison"]),
		canon.Diff(canon.Root, document, want),
	)
	if len(found) > 0 {
		return fmt.Errorf("%s is %s, but the samples and the receipt give %s", found[0].Path, canon.Show(found[0].Got), canon.Show(found[0].Want))
	}
	return nil
}
