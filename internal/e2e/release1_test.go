package e2e

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/store/storetest"
)

// release1 holds folders that release 1 wrote, beside the files of their workloads.
const release1 = "../../results/testdata/release1"

// continued runs a sweep on a copy of one of them, and returns the folder before and after. Their endpoints
// are names under .test, so a simulator like theirs can stand in as the proxy, on any port.
func continued(t *testing.T, name string, flags ...string) (before, after *store.Folder) {
	t.Helper()
	home := t.TempDir()
	dir := filepath.Join(home, name)
	storetest.Must(t, os.CopyFS(dir, os.DirFS(filepath.Join(release1, name))))
	for _, file := range []string{"trace.jsonl", "prompts.jsonl"} {
		storetest.Must(t, os.WriteFile(filepath.Join(home, file), read(t, filepath.Join(release1, file)), 0o600))
	}
	before, receipts := open(t, filepath.Join(release1, name)), read(t, filepath.Join(dir, store.ReceiptsFile))
	if before.Chain[0].Signer() != "" {
		key, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
		storetest.Must(t, err)
		flags = append(flags, "--sign-key", saved(t, "sign.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))))
	}
	proxy := Start(t, strings.Fields("sim --listen 127.0.0.1:0 --step-cost 2ms --max-batch 2")...).Await(`http://[0-9.]+:\d+`)
	sweep := exec.Command(Binary(), append([]string{"sweep", "--proxy", "--out", name}, flags...)...)
	sweep.Dir, sweep.Env = home, append(os.Environ(), "HTTP_PROXY="+proxy, "NO_PROXY=", "no_proxy=")
	StartCommand(t, sweep).Expect(0)

	says(t, loadline(t, 0, "verify %s", dir).Out(), "sealed by method 1", "every figure of report.json")
	if after = open(t, dir); !after.Finished || !bytes.HasPrefix(read(t, filepath.Join(dir, store.ReceiptsFile)), receipts) {
		t.Error("the folder is unfinished, or its chain was rewritten")
	}
	return before, after
}

func standing(f *store.Folder, arm string) []result.Attempt {
	return slices.DeleteFunc(slices.Clone(f.Attempts), func(a result.Attempt) bool {
		return a.Arm != arm || a.Purpose != result.Measure || a.Verdict.State != result.Measured
	})
}

func TestASweepOfRelease1Resumes(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"interrupted": nil, "killed": nil, "signed": {"--runs", "2"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			before, after := continued(t, name, flags...)
			if had, has := len(standing(before, "first")), len(standing(after, "first")); had != 1 || has != 2 {
				t.Errorf("%d runs stood, and now %d; want 1 and 2", had, has)
			}
		})
	}
}

func TestASweepOfRelease1TakesANewArmWithTheSameBodiesAtTheSameInstants(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"listed", "searched", "arms", "trace", "signed"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			before, after := continued(t, name, "--arm", "later=http://later.test")
			old, added := standing(before, "first"), standing(after, "later")
			if len(old) == 0 || len(added) != len(old) {
				t.Fatalf("the new arm has %d trials, and the old one %d", len(added), len(old))
			}
			for _, a := range old {
				i := slices.IndexFunc(added, func(b result.Attempt) bool { return b.Rate == a.Rate && b.Run == a.Run })
				var want []result.Entry
				for entry, err := range before.Schedule(&a) {
					storetest.Must(t, err)
					want = append(want, entry)
				}
				for r, err := range after.Records(&added[i]) {
					storetest.Must(t, err)
					if due := want[r.Index]; added[i].Requests != len(want) || r.Scheduled != due.Offset || r.BodySHA256 != due.BodySHA256 {
						t.Fatalf("request %d of run %d at %v/s differs from release 1's", r.Index, a.Run, a.Rate)
					}
				}
			}
		})
	}
}

func TestASweepOfRelease1ThatRanFromAManifestStaysBoundToIt(t *testing.T) {
	t.Parallel()
	dir := storetest.Copy(t, filepath.Join(release1, "manifest"))
	says(t, loadline(t, 2, "sweep --runs 2 --out %s", dir).Err(), "manifest")
	says(t, loadline(t, 0, "verify %s", dir).Out(), "the plan against its manifest")
}
