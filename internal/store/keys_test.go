package store_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/store/storetest"
)

// contents maps each file of a folder to its bytes, unpacked.
func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	for _, name := range storetest.Files(t, dir) {
		data, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		if zip, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
			data, err = io.ReadAll(zip)
			must(t, err)
		}
		files[name] = string(data)
	}
	return files
}

func TestNoKeyIsStoredAndAResumeGetsItBack(t *testing.T) {
	const key, manifest = "sk-HUSH/1", `{"configuration": "vllm serve --api-key HUSH-in-manifest"}`
	given := redact.Of(http.Header{"Authorization": {"Bearer " + key}})
	plan := storetest.Plan(2, "a")
	plan.Binding = &spec.Binding{}
	plan.Load.Path = "/v1/completions?one=sk-HUSH%2F1&sig=HUSH-in-query"
	plan.Workload.Fields = `{"user":"sk-HUSH\/1"}`
	plan.Metadata = map[string]string{"note": key, key: "as a name", "hf_token": "HUSH-in-metadata"}

	dir := t.TempDir()
	w, err := store.Create(dir, store.Options{Secrets: given, Manifest: []byte(manifest)})
	must(t, err)
	defer w.Close()
	must(t, w.AddPlan(plan))
	l := storetest.NewLoad("a", 2)
	l.Records[0].Error, l.Records[1].Text, l.Attempt.Cache.Replies = "no "+plan.Load.Path, key, []result.Reply{{Body: key}}
	record(t, w, l)
	ending := store.Seal{Verdict: result.Verdict{State: result.Failed, Reasons: []string{"refused " + key}}}
	ending.Derived = map[string][]byte{store.ReportHTML: []byte(w.Folder().Sealing(ending).Seal.Verdict.Reasons[0])}
	_, err = w.Seal(ending)
	must(t, err)
	for name, text := range contents(t, dir) {
		if strings.Contains(text, "HUSH") {
			t.Errorf("%s holds a key:\n%s", name, text)
		}
	}

	f := open(t, dir)
	for _, lacking := range []redact.Secrets{given.With(manifest), given.With(plan.Load.Path)} {
		_, _, err = f.Resume(lacking)
		wantError(t, err, "give the same key again")
	}
	resumed, declared, err := f.Resume(given.With(manifest, plan.Load.Path))
	must(t, err)
	if resumed.Load.Path != plan.Load.Path || resumed.Workload.Fields != plan.Workload.Fields || string(declared) != manifest {
		t.Errorf("got %+v and %s", resumed, declared)
	}
	if must(t, w.AddPlan(resumed)); w.Changed() {
		t.Error("the same plan was stored again")
	}
	wantError(t, w.AddPlan(storetest.Plan(2, key)), "an arm's name holds a key")
}
