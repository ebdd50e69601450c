package szl_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/compat/szl"
)

// runTheirs gives the real szl-engine-bench the same invocation.
func (c *cohort) runTheirs(t *testing.T) []byte {
	t.Helper()
	c.save(t)
	args := append([]string{
		"-m", "szl_engine_bench.engine_bench", "--model", c.Model, "--prompt", c.Prompt, "--runs", fmt.Sprint(c.Runs),
		"--max-tokens", fmt.Sprint(c.MaxTokens), "--slo-ttft-ms", fmt.Sprint(c.SLO), "--timeout-seconds", fmt.Sprint(c.TimeoutSeconds), "--engines",
	}, c.Engines...)
	if c.Manifest != "" {
		args = append(args, "--manifest", c.Manifest)
	}
	if c.Unbound {
		args = append(args, "--unbound-diagnostics")
	}
	var env []string
	for name, value := range c.env {
		env = append(env, name+"="+value)
	}
	printed := python(t, env, nil, args...)
	return printed
}

func TestBothProgramsSendTheSameBytesAndPrintTheSameForm(t *testing.T) {
	cases := refusals()
	cases["declared"] = refusal{change: func(*cohort) {}}
	cases["unbound"] = refusal{change: func(c *cohort) { c.Manifest, c.Unbound, c.Engines = "", true, szl.Engines() }}
	cases["a failed engine"] = refusal{change: func(c *cohort) {
		down := serve(t, streaming(word)).url
		c.manifest = strings.Replace(c.manifest, szl.EndpointSHA256(c.sglang.url), szl.EndpointSHA256(down), 1)
		c.env["SGLANG_ENDPOINT"] = down
	}}
	// Everything else must be equal, the manifest, binding and request digests included.
	varies := regexp.MustCompile(`reason|benchmark_version|\.ts$|self_hash|result_sha256|gaps_sha256|(ttft|itl|total|chunk)\w*_ms|_per_s`)
	key := regexp.MustCompile(`(?m)^ *"\w+":`)
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			c := newCohort(t, streaming(goodStream))
			test.change(c)
			theirs := c.runTheirs(t)
			theirBodies := c.vllm.taken()
			ours, _, err := szl.Run(t.Context(), c.Options)
			if bodies := c.vllm.taken(); err != nil || !slices.Equal(bodies, theirBodies) {
				t.Errorf("we sent %q, %v; they sent %q", bodies, err, theirBodies)
			}
			for _, d := range canon.Diff(canon.Root, verified(t, ours), verified(t, theirs)) {
				if !varies.MatchString(d.Path) {
					t.Errorf("%s: ours is %s, theirs %s", d.Path, canon.Show(d.Got), canon.Show(d.Want))
				}
			}
			if test.state == "" && name != "a failed engine" && !slices.Equal(key.FindAllString(string(ours), -1), key.FindAllString(string(theirs), -1)) {
				t.Errorf("the order or indentation of keys differs:\n%s\n%s", ours, theirs)
			}
		})
	}
}

func TestTheirLibraryAcceptsOurOutput(t *testing.T) {
	const script = `import json, sys
from szl_engine_bench import benchmark_manifest as bm, engine_bench as eb
ours = json.load(sys.stdin)
chain = eb.ReceiptChain()
chain.chain = [ours["receipt"]]
verdict = eb.compare_bound(ours["results"], bm.load_manifest(sys.argv[1]), 60000)
digests = {r["engine"]: bm.digest(r) for r in ours["results"]}
print(chain.verify(), verdict == ours["comparison"], digests == ours["receipt"]["run"]["result_sha256"])`
	c := newCohort(t, streaming(goodStream))
	c.save(t)
	ours, _, err := szl.Run(t.Context(), c.Options)
	if err != nil {
		t.Fatal(err)
	}
	if said := python(t, nil, ours, "-c", script, c.Manifest); strings.TrimSpace(string(said)) != "True True True" {
		t.Errorf("chain, verdict and digests: %s", said)
	}
}
