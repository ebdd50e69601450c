package workload

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/loadline/loadline/loadcore"
)

// Stored plans are resumed and compared by the digests of their bodies, so these
// must never change. A new way to make bodies needs a new field in the workload.
func TestBodiesAreThoseOfEarlierReleases(t *testing.T) {
	fit := Fit{Lexicon: Lexicon{Words: []string{"cat", "dog", "sun", "water", "mountain"}, Overhead: 2}, VocabSize: 32000, ContextLimit: 1000}
	byBytes := Fit{Lexicon: Lexicon{Words: fit.Lexicon.Words, BytesPerToken: 2.7}}
	random := loadcore.Workload{
		Dataset: Random, InputLen: 300, OutputLen: 20, InputRangeRatio: 0.3, OutputRangeRatio: 0.1, PrefixLen: 5, LoRAModules: []string{"a", "b"},
	}
	for _, c := range []struct {
		name string
		spec loadcore.Workload
		fit  Fit
		want string
	}{
		{"random", random, fit, "3a1231be6e213bd4"},
		{"by bytes", random, byBytes, "aa5519e9412b15fd"},
		{"ids", loadcore.Workload{Dataset: Random, InputLen: 50, OutputLen: 2, TokenIDs: true}, fit, "98149b5a1d5dba12"},
		{"prefixes", loadcore.Workload{Dataset: PrefixRepetition, InputLen: 9, OutputLen: 2, PrefixLen: 9, NumPrefixes: 3, Chat: true}, fit, "bd4a6f8fe0128881"},
		{"sharegpt", loadcore.Workload{Path: write(t, conversations)}, fit, "1771050ab7bbecc0"},
		{"batch", loadcore.Workload{Path: write(t, batchRows), Chat: true, Fields: `{"top_k":4}`}, fit, "bb69b5ef8504f6c0"},
		{"custom", loadcore.Workload{Path: write(t, `{"prompt":[5,6]} {"prompt":"\u00e9 <\u2028\ud800>\t\/","output_tokens":3}`)}, fit, "75df7f20699a8a5b"},
		{"trace", loadcore.Workload{Path: write(t, blockRows), ContextLimit: 36}, fit, "798bce9d9f8c6053"},
	} {
		c.spec.Seed = -7
		batch, bodies := draw(t, c.spec, c.fit, Draw{Salt: "golden", Count: 20})
		digest := sha256.New()
		for _, body := range bodies {
			fmt.Fprintf(digest, "%s %d %d\n", body.Body, body.AskedPrompt, body.AskedOutput)
		}
		fmt.Fprint(digest, batch.Times())
		if got := fmt.Sprintf("%x", digest.Sum(nil)[:8]); got != c.want {
			t.Errorf("%s: digest is %s, want %s", c.name, got, c.want)
		}
	}
}
