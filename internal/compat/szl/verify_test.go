package szl_test

import (
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/compat/szl"
)

// rechain makes the digests of results and the receipt's hash anew, as a forger would.
func rechain(output map[string]any) {
	run := at(output, "receipt.run").(map[string]any)
	digests := map[string]any{}
	for _, result := range output["results"].([]any) {
		digests[at(result, "engine").(string)] = canon.Digest(result)
	}
	run["result_sha256"], run["verdict"] = digests, output["comparison"]
	receipt := output["receipt"].(map[string]any)
	delete(receipt, "self_hash")
	receipt["self_hash"] = canon.Digest(receipt)
}

func TestAForgeryFailsEvenWithItsHashesMadeAnew(t *testing.T) {
	honest := canon.Encode(newCohort(t, streaming(goodStream)).run(t.Context(), t))
	other := strings.Repeat("0", 64)
	for _, test := range []struct {
		object, key string
		value       any
		named       string
	}{
		{"results.0.ttft_ms", "p99", 1e6, "$.results[0].ttft_ms.p99 is 1000000.0"},
		{"results.1.run_samples.1", "itl_p50_ms", 1e6, "$.results[1].run_samples[1].itl_p50_ms"},
		{"results.1.run_samples.1", "ttft_ms", 1e6, "does not fit last_chunk_ms"},
		{"results.1.run_samples.1", "tok_per_s", 0.01, "not its count over last_chunk_ms"},
		{"results.1.run_samples.1", "itl_gaps_ms", []any{}, "has no gaps"},
		{"results.1.run_samples.1", "request_sha256", other, "its request differs"},
		{"results.1", "run_samples", []any{}, "3 runs were asked for"},
		{"results.1", "model", "other", "$.results[1].model"},
		{"results.1", "endpoint", "http://other", "another endpoint"},
		{"results.1", "binding", nil, "does not name the receipt's manifest"},
		{"results.1.binding", "hardware_sha256", other, "hardware"},
		{"comparison.engines.vllm", "good_runs", canon.Int("2"), "$.comparison.engines.vllm.good_runs is 2"},
		{"comparison", "runtime_identity", "ATTESTED", "$.comparison.runtime_identity"},
		{"comparison", "winner", "vllm", "$.comparison.winner"},
		{"receipt.run.config", "engines", []any{"vllm", "sglang", "tgi"}, "were selected"},
		{"receipt.run", "schema_version", canon.Int("4"), "schema_version 3"},
		{"receipt", "prev_hash", strings.Repeat("1", 64), "a receipt before it is missing"},
	} {
		output := verified(t, honest)
		at(output, test.object).(map[string]any)[test.key] = test.value
		if _, err := szl.Verify(output); err == nil {
			t.Errorf("%s.%s: a plain change passed", test.object, test.key)
		}
		rechain(output)
		if _, err := szl.Verify(output); err == nil || !strings.Contains(err.Error(), test.named) {
			t.Errorf("%s.%s: got %v, want %q", test.object, test.key, err, test.named)
		}
	}
}

func TestFlippingABitOfTheOutputFailsOrChangesNoValue(t *testing.T) {
	honest := canon.Encode(newCohort(t, streaming(goodStream)).run(t.Context(), t))
	for i := 0; i < len(honest); i += 5 {
		flipped := []byte(string(honest))
		flipped[i] ^= 1 << (i % 8)
		tree, err := canon.Parse(flipped)
		document, _ := tree.(map[string]any)
		if err == nil {
			_, err = szl.Verify(document)
		}
		if err == nil && string(canon.Encode(tree)) != string(honest) {
			t.Fatalf("byte %d passed: %s", i, flipped[max(0, i-40):i+1])
		}
	}
}
