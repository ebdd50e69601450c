package results_test

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/store/storetest"
	"github.com/loadline/loadline/results"
)

// recipe makes a declared sweep of two arms. Its hooks forge parts before
// their receipts are written, so the chain and every digest always hold.
type recipe struct {
	key         ed25519.PrivateKey
	method      int // this build's, if 0
	secrets     redact.Secrets
	interrupted bool
	plan        func(*spec.Spec)
	load        func(*storetest.Load) // after the histograms are made
	laterPlan   func(*spec.Spec)
	report      func(json string) string
	page        string
}

func (r recipe) make(t testing.TB) (dir, head string) {
	t.Helper()
	declared, err := spec.ReadManifest("../examples/sweep.manifest.json")
	must(t, err)
	dir = t.TempDir()
	w, err := store.Create(dir, store.Options{SignKey: r.key, Manifest: declared.JSON, Secrets: r.secrets, Method: cmp.Or(r.method, analysis.Method)})
	must(t, err)
	defer w.Close()
	plan := declared.Spec()
	for i, arm := range declared.Arms {
		plan.Arms[i].Servers = []spec.Server{{Engine: arm.Engine, Simulated: true}}
	}
	if r.plan != nil {
		r.plan(plan)
	}
	must(t, w.AddPlan(plan))
	for _, arm := range plan.Arms {
		l := storetest.NewLoad(arm.Name, 8)
		merged := l.Histograms()
		if r.load != nil {
			r.load(l)
		}
		recording, err := w.Begin(&l.Attempt, l.Schedule)
		must(t, err)
		must(t, recording.AddRecords(l.Records))
		must(t, recording.AddSamples([]result.Sample{{Agent: "local", Source: "engine", Values: map[string]float64{"running": 1}}}))
		must(t, recording.Finish(&l.Attempt, merged))
	}
	if r.laterPlan != nil {
		r.laterPlan(plan)
		must(t, w.AddPlan(plan))
	}
	seal := store.Seal{Finished: !r.interrupted, Verdict: result.Verdict{State: result.Measured}}
	figures, err := report.Analyze(w.Folder().Sealing(seal), analysis.Options{})
	must(t, err)
	var json, page bytes.Buffer
	must(t, errors.Join(report.Write(&json, "json", figures, report.Options{}), report.Write(&page, "html", figures, report.Options{})))
	seal.Derived = map[string][]byte{store.ReportJSON: json.Bytes(), store.ReportHTML: append(page.Bytes(), r.page...)}
	if r.report != nil {
		if seal.Derived[store.ReportJSON] = []byte(r.report(json.String())); bytes.Equal(seal.Derived[store.ReportJSON], json.Bytes()) {
			t.Fatal("the forgery changed nothing")
		}
	}
	head, err = w.Seal(seal)
	must(t, err)
	return dir, head
}

func replacing(from, to string) func(string) string {
	return func(text string) string { return strings.Replace(text, from, to, 1) }
}

func holds(t *testing.T, path string, o results.Trust) *results.Verified {
	t.Helper()
	s, err := results.Verify(t.Context(), path, o)
	must(t, err)
	return s
}

func fails(t *testing.T, path string, o results.Trust, want string) {
	t.Helper()
	_, err := results.Verify(t.Context(), path, o)
	if _, ok := errors.AsType[*results.Mismatch](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a mismatch with %q", err, want)
	}
}

func TestAnHonestFolderHolds(t *testing.T) {
	dir, head := recipe{}.make(t)
	s := holds(t, dir, results.Trust{Head: strings.ToUpper(head)})
	if s.Head != head || s.Interrupted || len(s.Unchecked) > 0 || !strings.Contains(strings.Join(s.Checked, "\n"), "each of 16 requests") {
		t.Errorf("%+v", s)
	}
	dir, _ = recipe{interrupted: true}.make(t)
	if s := holds(t, filepath.Join(dir, store.ReceiptsFile), results.Trust{}); !s.Interrupted || !strings.Contains(s.Unchecked[0], "anyone can make a whole chain anew") {
		t.Errorf("%+v", s)
	}
}

func TestAForgeryFailsEvenUnderAChainMadeAnew(t *testing.T) {
	for want, forged := range map[string]recipe{
		// 8 good requests in 0.8 s.
		"report.json: $.arms[0].points[1].goodput is 10.000001, but the records give 10": {report: replacing(`"goodput": 10,`, `"goodput": 10.000001,`)},
		"$.arms[0].points[1].good is 9":        {report: replacing(`"good": 8`, `"good": 9`)},
		"$.arms[0].points[0].goodput is 5":     {report: replacing(`"goodput": null`, `"goodput": 5`)},
		"$.arms[0].peak_goodput is absent":     {report: replacing(`"peak_goodput"`, `"other"`)},
		`$.state is "FAILED"`:                  {report: replacing(`"MEASURED"`, `"FAILED"`)},
		`$.labels[0].name is "real"`:           {report: replacing(`"name": "simulated"`, `"name": "real"`)},
		"$.arms is absent":                     {report: func(string) string { return "{}" }},
		"0001/histograms.bin":                  {load: func(l *storetest.Load) { l.Records[3].TTFT /= 2 }},
		"request 3 has another phase":          {load: func(l *storetest.Load) { l.Records[3].Phase = "tail" }},
		"request 3 was sent with other bytes":  {load: func(l *storetest.Load) { l.Records[3].BodySHA256[0]++ }},
		"is MEASURED, but its records make it": {load: func(l *storetest.Load) { l.Records[3].ReadLag = 1e9 }},
		"is INVALID, but its records make it":  {load: func(l *storetest.Load) { l.Attempt.Verdict.State = result.Invalid }},
		"$.objectives.ttft_ms: declared as":    {plan: func(p *spec.Spec) { p.Objectives.TTFT = new(9000.0) }},
		"names another manifest":               {plan: func(p *spec.Spec) { p.Binding.ManifestSHA256 = "0" }},
		"plan-2.json: the run differs":         {laterPlan: func(p *spec.Spec) { p.Attainment = 0.1 }},
		"plan-2.json leaves out the trial":     {laterPlan: func(p *spec.Spec) { p.Binding, p.Arms = nil, p.Arms[:1] }},
	} {
		dir, _ := forged.make(t)
		fails(t, dir, results.Trust{}, want)
	}
}

func TestAnotherBuildsWordsKeysAndLastBitsHoldAndAreNamed(t *testing.T) {
	for want, other := range map[string]recipe{
		"":                       {report: replacing(`"goodput": 10,`, `"goodput": 10.000000001,`)},
		"$.arms[0].peak_text":    {report: replacing(`"peak_text": "`, `"peak_text": "in other words, `)},
		"$.denominator":          {report: replacing(`"denominator": "window",`, ``)},
		"$.added":                {report: replacing(`{`, `{"added": 1,`)},
		"what report.html shows": {page: "<p>"},
	} {
		dir, head := other.make(t)
		if got := strings.Join(holds(t, dir, results.Trust{Head: head}).Unchecked, "\n"); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("unchecked: %q, want %q", got, want)
		}
	}
}

func TestAnotherMethodsEstimatesStandAndItsFactsAreRecomputed(t *testing.T) {
	const later = analysis.Method + 1
	for _, other := range []recipe{
		{report: replacing(`"peak_goodput": 10`, `"peak_goodput": 9`)},
		{report: replacing(`"passes": true`, `"passes": false`)},
		{load: func(l *storetest.Load) { l.Attempt.Verdict.State = result.Invalid }},
	} {
		dir, _ := other.make(t)
		fails(t, dir, results.Trust{}, "but")
		other.method = later
		dir, _ = other.make(t)
		if open := strings.Join(holds(t, dir, results.Trust{}).Unchecked, "\n"); !strings.Contains(open, fmt.Sprintf("which method %d made", later)) {
			t.Error(open)
		}
	}
	dir, _ := recipe{method: later, report: replacing(`"MEASURED"`, `"FAILED"`)}.make(t)
	if state := holds(t, dir, results.Trust{}).State; state != "FAILED" {
		t.Errorf("the state is %s, not the sealed one", state)
	}
	for want, forge := range map[string]func(string) string{
		"points[1].goodput is 11":       replacing(`"goodput": 10,`, `"goodput": 11,`),
		"points[1].good is 9":           replacing(`"good": 8`, `"good": 9`),
		"points[0].goodput is absent":   replacing(`"goodput": null`, `"other": null`),
		"points[1].ttft_ms.p50 is 40":   replacing(`"p50": 50`, `"p50": 40`),
		"$.plan.load.num_prompts is 91": replacing(`"num_prompts": `, `"num_prompts": 91, "was": `),
		"lacks the label simulated":     replacing(`"name": "simulated"`, `"name": "real"`),
		"$ is []":                       func(string) string { return "[]" },
	} {
		dir, _ := recipe{method: later, report: forge}.make(t)
		fails(t, dir, results.Trust{}, want)
	}
}

func TestAManifestThatHeldAKeyHoldsAndItsDigestIsNotVouchedFor(t *testing.T) {
	// The key is a part of both arms' endpoints.
	dir, head := recipe{secrets: redact.Of(http.Header{"X-Api-Key": {"127.0.0"}})}.make(t)
	if v := holds(t, dir, results.Trust{Head: head}); v.ManifestSHA256 != "" || len(v.Unchecked) != 1 || !strings.Contains(v.Unchecked[0], "a key was taken out") {
		t.Errorf("%+v", v)
	}
}

func TestAHugeFileThatIsNoResultIsNotRead(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"weights.bin", "rows.jsonl", store.ReceiptsFile} {
		path := filepath.Join(dir, name)
		must(t, errors.Join(os.WriteFile(path, []byte(`{"prompt": "a"}`+"\n"), 0o600), os.Truncate(path, 200<<20)))
		fails(t, path, results.Trust{}, "does not start like one")
	}
	if _, err := results.Open(dir); err == nil || !strings.Contains(err.Error(), "does not start like one") {
		t.Error(err)
	}
}

func TestOnlyTheHeadOrTheKeyTellsAChainMadeAnew(t *testing.T) {
	key, other := ed25519.NewKeyFromSeed(make([]byte, 32)), ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, 32))
	public := results.Trust{PublicKey: key.Public().(ed25519.PublicKey)}
	signed, head := recipe{key: key}.make(t)
	holds(t, signed, public)
	resigned, _ := recipe{key: other}.make(t)
	fails(t, resigned, public, "not by the public key")
	fails(t, resigned, results.Trust{Head: head}, "not the expected")
	unsigned, _ := recipe{}.make(t)
	fails(t, unsigned, public, "UNSIGNED_HONEST")

	f, err := store.Open(signed)
	must(t, err)
	fails(t, signed, results.Trust{Head: f.Chain[1].SelfHash}, "receipt 2 of 4: the chain has grown")
	if _, err := results.Verify(t.Context(), signed, results.Trust{Head: head[:8]}); err == nil {
		t.Error("part of a hash passed for the head")
	}
}

func TestReceiptsHoldAloneAndSayWhatTheyLeaveOpen(t *testing.T) {
	dir, head := recipe{}.make(t)
	chain, err := os.ReadFile(filepath.Join(dir, store.ReceiptsFile))
	must(t, err)
	lines := bytes.SplitAfter(chain, []byte("\n"))
	for _, c := range []struct {
		name    string
		content []byte
		fault   string
	}{
		{"receipts.jsonl", chain, ""},
		{"seal.json", lines[3], ""},
		{"receipts.jsonl", lines[0], "without a seal"},
		{"receipts.jsonl", chain[:len(chain)-2], "line 4: $: the JSON ends too soon"},
		{"mailed.JSONL", bytes.TrimSpace(bytes.ReplaceAll(append([]byte("\ufeff"), chain...), []byte("}\n"), []byte(" }\r\n\r\n"))), ""},
		{"receipts.jsonl", slices.Concat(lines[0], lines[3]), "line 2: a receipt before it is missing"},
		{"receipts.jsonl", nil, "no receipt"},
		{"seal.json", bytes.Replace(lines[3], []byte("true"), []byte("false"), 1), "changed"},
		{"other.json", []byte("[]"), "neither a receipt"},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		must(t, os.WriteFile(path, c.content, 0o600))
		if c.fault != "" {
			fails(t, path, results.Trust{}, c.fault)
		} else if s := holds(t, path, results.Trust{Head: head}); len(s.Unchecked) != 1 {
			t.Errorf("%s: %+v", c.name, s)
		}
	}
}
