package results_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"pgregory.net/rapid"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/store/storetest"
	"github.com/loadline/loadline/results"
)

// flipFails changes one byte, checks, and puts the byte back.
func flipFails(t *testing.T, dir, name string, at int, mask byte) bool {
	flip := func(b []byte) []byte { b[at] ^= mask; return b }
	storetest.Edit(t, dir, name, flip)
	defer storetest.Edit(t, dir, name, flip)
	_, err := results.Verify(t.Context(), dir, results.Trust{})
	return err != nil && (strings.Contains(err.Error(), name) || errors.Is(err, store.ErrNewerFormat))
}

func size(t *testing.T, dir, name string) int {
	info, err := os.Stat(filepath.Join(dir, name))
	must(t, err)
	return int(info.Size())
}

func TestFlippingAnyByteOfAnyFileFailsAndNamesTheFile(t *testing.T) {
	must(t, errors.Join(flag.Set("rapid.seed", "4"), flag.Set("rapid.checks", "400")))
	dir, _ := recipe{}.make(t)
	names := storetest.Files(t, dir)
	rapid.Check(t, func(r *rapid.T) {
		name := rapid.SampledFrom(names).Draw(r, "file")
		at, mask := rapid.IntRange(0, size(t, dir, name)-1).Draw(r, "byte"), rapid.ByteMin(1).Draw(r, "mask")
		if !flipFails(t, dir, name, at, mask) {
			r.Fatal("verify passed, or named another file")
		}
	})
	holds(t, dir, results.Trust{})
}

// No digest covers the chain's own file, so every byte of it is tried.
func TestFlippingEachByteOfTheChainFails(t *testing.T) {
	dir, _ := recipe{}.make(t)
	step := 7
	if os.Getenv("LOADLINE_SLOW") != "" {
		step = 1
	}
	for at := size(t, dir, store.ReceiptsFile) - 1; at >= 0; at -= step {
		if !flipFails(t, dir, store.ReceiptsFile, at, 1<<(at%8)) {
			t.Fatalf("byte %d: verify passed, or named another file", at)
		}
	}
}

func TestAMissingTruncatedOrExtraFileIsNamed(t *testing.T) {
	whole, _ := recipe{}.make(t)
	for _, name := range storetest.Files(t, whole) {
		dir := storetest.Copy(t, whole)
		storetest.Edit(t, dir, name, func(b []byte) []byte { return b[:len(b)-1] })
		fails(t, dir, results.Trust{}, name)
		fails(t, dir, results.Trust{}, "is truncated")
		must(t, os.Remove(filepath.Join(dir, name)))
		fails(t, dir, results.Trust{}, name+" is missing")
	}
	for _, name := range []string{"notes.txt", "plan-2.json", ".lock", "attempts/0001/more.jsonl.gz", "attempts/0003/records.jsonl.gz", "a/b/c"} {
		dir := storetest.Copy(t, whole)
		storetest.Edit(t, dir, name, func([]byte) []byte { return []byte("x") })
		fails(t, dir, results.Trust{}, name)
		fails(t, dir, results.Trust{}, "is extra")
	}
}

func TestReceiptsOutOfPlaceAreNamed(t *testing.T) {
	whole, _ := recipe{}.make(t)
	for want, order := range map[string][]int{
		"line 2: a receipt before it is missing":          {0, 2, 1, 3},
		"line 3: a receipt before it is missing":          {0, 1, 3},
		"line 5: a receipt before it is missing":          {0, 1, 2, 3, 3},
		"after 3 receipts: the chain ends without a seal": {0, 1, 2},
		"0002/attempt.json has no receipt":                {0},
	} {
		dir := storetest.Copy(t, whole)
		storetest.Edit(t, dir, store.ReceiptsFile, func(b []byte) (kept []byte) {
			for _, i := range order {
				kept = append(kept, bytes.SplitAfter(b, []byte("\n"))[i]...)
			}
			return kept
		})
		fails(t, dir, results.Trust{}, want)
	}
}

// rechain makes every digest and receipt anew over the files as they now are.
func rechain(t *testing.T, dir string, change func(files map[string]any)) {
	storetest.Edit(t, dir, store.ReceiptsFile, func(data []byte) (forged []byte) {
		chain, _, err := store.ReadChain(data)
		must(t, err)
		prev := store.Genesis
		for _, link := range chain {
			run, _ := canon.Parse(link.Run)
			files := run.(map[string]any)["files"].(map[string]any)
			change(files)
			for name := range files {
				content, _ := os.ReadFile(filepath.Join(dir, name))
				files[name] = map[string]any{"sha256": canon.SHA256(content), "bytes": len(content)}
			}
			link, err = store.NewReceipt(prev, time.Now(), run, nil)
			must(t, err)
			prev, forged = link.SelfHash, append(forged, link.Line()...)
		}
		return forged
	})
}

func TestEachRequestNeedsOneOutcomeEvenUnderAChainMadeAnew(t *testing.T) {
	whole, _ := recipe{}.make(t)
	for _, c := range []struct {
		file   string
		change func(lines []string) []string
		want   string
	}{
		{store.RecordsFile, func(l []string) []string { return slices.Delete(l, 3, 4) }, "request 3 has no outcome"},
		{store.RecordsFile, func(l []string) []string { return append(l, l[2]) }, "request 2 has two outcomes"},
		{store.RecordsFile, func(l []string) []string { return append(l, `{"seq":1,"index":8}`) }, "request 8 is not in the schedule"},
		{store.RecordsFile, func(l []string) []string { return append(l, `{"seq":2}`) }, "line 9 belongs to attempt 2"},
		{store.ScheduleFile, func(l []string) []string { return l[:7] }, "its length or its workload_sha256"},
		{store.ScheduleFile, func(l []string) []string { return l[1:] }, "line 1 is request 1"},
	} {
		dir := storetest.Copy(t, whole)
		storetest.Edit(t, dir, store.AttemptPath(1, c.file), func(packed []byte) []byte {
			in, err := gzip.NewReader(bytes.NewReader(packed))
			must(t, err)
			var text, repacked bytes.Buffer
			_, err = text.ReadFrom(in)
			must(t, err)
			out := gzip.NewWriter(&repacked)
			_, err = out.Write([]byte(strings.Join(c.change(slices.Collect(strings.Lines(text.String()))), "")))
			must(t, errors.Join(err, out.Close()))
			return repacked.Bytes()
		})
		rechain(t, dir, func(map[string]any) {})
		fails(t, dir, results.Trust{}, c.want)
	}
}

func TestAReceiptAnchorsNothingOutsideItsFolder(t *testing.T) {
	dir, _ := recipe{}.make(t)
	rechain(t, dir, func(files map[string]any) { files["../outside"] = nil })
	fails(t, dir, results.Trust{}, `may not anchor "../outside"`)
}

func TestSzlEngineBenchAcceptsTheChainOfAFolder(t *testing.T) {
	const script = `import json, sys
from szl_engine_bench.engine_bench import ReceiptChain
chain = ReceiptChain()
chain.chain = [json.loads(line) for line in sys.stdin]
whole = chain.verify()
del chain.chain[1]
print(whole, chain.verify())`
	python := os.Getenv("LOADLINE_SZL_PYTHON")
	if python == "" {
		t.Skip("set LOADLINE_SZL_PYTHON to a Python that has szl-engine-bench 0.3.3")
	}
	for _, key := range [][]byte{nil, ed25519.NewKeyFromSeed(make([]byte, 32))} {
		dir, _ := recipe{key: key}.make(t)
		chain, err := os.ReadFile(filepath.Join(dir, store.ReceiptsFile))
		must(t, err)
		check := exec.CommandContext(t.Context(), python, "-c", script)
		check.Stdin = bytes.NewReader(chain)
		if said, err := check.Output(); err != nil || strings.TrimSpace(string(said)) != "True False" {
			t.Errorf("whole, and without a receipt: %s, %v", said, err)
		}
	}
}
