package szl

import (
	"crypto/ed25519"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
)

const (
	runType       = "engine_bench"
	schemaVersion = 3
)

type output struct {
	Version    string        `json:"benchmark_version"`
	Results    []outcome     `json:"results"`
	Comparison verdict       `json:"comparison"`
	Receipt    store.Receipt `json:"receipt"`
	ChainValid bool          `json:"chain_valid"`
}

// run is what a comparison's receipt anchors.
type run struct {
	Type           string                      `json:"type"`
	SchemaVersion  int                         `json:"schema_version"`
	ManifestSHA256 *string                     `json:"manifest_sha256"`
	Admission      string                      `json:"production_admission"`
	Version        string                      `json:"benchmark_version"`
	Config         config                      `json:"config"`
	Verdict        verdict                     `json:"verdict"`
	States         jsonio.Object[result.State] `json:"states"`
	ResultSHA256   jsonio.Object[string]       `json:"result_sha256"`
	GapsSHA256     jsonio.Object[string]       `json:"itl_gaps_sha256"`
	RunGapsSHA256  jsonio.Object[[]string]     `json:"itl_run_gaps_sha256"`
}

type config struct {
	Model          string   `json:"model"`
	Engines        []string `json:"engines"`
	Runs           int      `json:"runs"`
	MaxTokens      int      `json:"max_tokens"`
	SLO            float64  `json:"slo_ttft_ms"`
	TimeoutSeconds float64  `json:"timeout_seconds"`
	PromptSHA256   string   `json:"prompt_sha256"`
}

// anchor commits r to the results.
func (r *run) anchor(outcomes []outcome) error {
	r.Type, r.SchemaVersion, r.Admission = runType, schemaVersion, notEvaluated
	for _, o := range outcomes {
		data, err := canon.Marshal(o)
		if err != nil {
			return err
		}
		r.States.Set(o.Engine, o.State)
		r.ResultSHA256.Set(o.Engine, canon.SHA256(data))
		if o.State != result.Measured {
			continue
		}
		var digests []string
		for _, s := range o.Figures.Samples {
			digests = append(digests, s.GapsSHA256)
		}
		r.GapsSHA256.Set(o.Engine, o.Figures.GapsSHA256)
		r.RunGapsSHA256.Set(o.Engine, digests)
	}
	return nil
}

func render(r *run, outcomes []outcome, key ed25519.PrivateKey) ([]byte, error) {
	if err := r.anchor(outcomes); err != nil {
		return nil, err
	}
	link, err := store.NewReceipt(store.Genesis, time.Now(), r, key)
	if err != nil {
		return nil, err
	}
	_, broken := store.Chain{}.Next(link.Line())
	// The hash is of the canonical form; people read the keys in their own order.
	if link.Run, err = json.Marshal(r, canon.Options()); err != nil {
		return nil, err
	}
	printed := output{Version: r.Version, Results: outcomes, Comparison: r.Verdict, Receipt: link, ChainValid: broken == nil}
	data, err := json.Marshal(printed, canon.Options(), jsontext.WithIndent("  "))
	return append(data, '\n'), err
}
