package store_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/store"
)

func link(t *testing.T, prev string, n int, key ed25519.PrivateKey) store.Receipt {
	t.Helper()
	r, err := store.NewReceipt(prev, time.Unix(86400, 5).In(time.FixedZone("", 3600)), map[string]any{"n": n, "f": 50.0}, key)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestTheHashCoversTheOtherFourFields(t *testing.T) {
	content := `{"prev_hash":"` + strings.Repeat("0", 64) + `","run":{"f":50.0,"n":1},"signature":"UNSIGNED_HONEST","ts":"1970-01-02T00:00:00Z"}`
	if got, want := link(t, store.Genesis, 1, nil).SelfHash, fmt.Sprintf("%x", sha256.Sum256([]byte(content))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAChainEndsAtItsFirstFault(t *testing.T) {
	key := ed25519.NewKeyFromSeed(make([]byte, 32))
	first := link(t, store.Genesis, 1, key)
	second := link(t, first.SelfHash, 2, key)
	third, unsigned := link(t, second.SelfHash, 3, key), link(t, second.SelfHash, 3, nil)
	a, b, c := first.Line(), second.Line(), third.Line()

	// The hash is made anew over changed content, so only the signature can tell.
	forged := third
	forged.Run = []byte(`{"n":4}`)
	forged.SelfHash = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, `{"prev_hash":%q,"run":{"n":4},"signature":%q,"ts":%q}`, forged.PrevHash, forged.Signature, forged.Time)))

	for name, test := range map[string]struct {
		data        []byte
		whole, torn int
		fault       string
	}{
		"whole":      {slices.Concat(a, b, c), 3, 0, ""},
		"torn":       {slices.Concat(a, b, c[:40]), 2, 40, ""},
		"missing":    {slices.Concat(a, c), 1, 0, "line 2: a receipt before it is missing"},
		"reordered":  {slices.Concat(b, a, c), 0, 0, "line 1: a receipt before it"},
		"changed":    {slices.Concat(a, bytes.Replace(b, []byte("50.0"), []byte("50"), 1)), 1, 0, "line 2: changed"},
		"CRLF":       {bytes.Replace(a, []byte("\n"), []byte("\r\n"), 1), 0, 0, "line endings"},
		"overwrite":  {slices.Concat(a, b[:len(b)-1], []byte("x")), 1, 0, "line 2"},
		"unsigned":   {slices.Concat(a, b, unsigned.Line()), 2, 0, "line 3: its signer"},
		"forged":     {slices.Concat(a, b, forged.Line()), 2, 0, "line 3: its signature does not fit"},
		"no receipt": {[]byte("{}\n"), 0, 0, "not a receipt"},
	} {
		chain, torn, err := store.ReadChain(test.data)
		if len(chain) != test.whole || len(torn) != test.torn || (err == nil) != (test.fault == "") || !strings.Contains(fmt.Sprint(err), test.fault) {
			t.Errorf("%s: %d receipts, %d torn bytes, %v", name, len(chain), len(torn), err)
		}
	}
}

func TestKeysLoadAsOpenSSLWritesThem(t *testing.T) {
	private, public := filepath.Join(t.TempDir(), "sign.pem"), filepath.Join(t.TempDir(), "sign.pub")
	if err := exec.Command("openssl", "genpkey", "-algorithm", "ed25519", "-out", private).Run(); err != nil {
		t.Skipf("no openssl that makes Ed25519 keys: %v", err)
	}
	if err := exec.Command("openssl", "pkey", "-in", private, "-pubout", "-out", public).Run(); err != nil {
		t.Fatal(err)
	}
	key, keyErr := store.LoadPrivateKey(private)
	half, halfErr := store.LoadPublicKey(public)
	if keyErr != nil || halfErr != nil || !half.Equal(key.Public()) {
		t.Errorf("%v, %v", keyErr, halfErr)
	}
}

func TestAKeyLoadsAsWindowsSavesIt(t *testing.T) {
	want := ed25519.NewKeyFromSeed(make([]byte, 32)).Public()
	der, _ := x509.MarshalPKIXPublicKey(want)
	text := bytes.ReplaceAll(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}), []byte("\n"), []byte("\r\n"))
	wide := []byte{0xff, 0xfe}
	for _, b := range text {
		wide = append(wide, b, 0)
	}
	for _, content := range [][]byte{append([]byte("\ufeff"), text...), wide} {
		path := filepath.Join(t.TempDir(), "sign.pub")
		must(t, os.WriteFile(path, content, 0o600))
		if key, err := store.LoadPublicKey(path); err != nil || !key.Equal(want) {
			t.Errorf("%.8q: %v", content, err)
		}
	}
}

func TestAWrongKeyFileSaysHowToMakeOne(t *testing.T) {
	der, _ := x509.MarshalPKIXPublicKey(ed25519.NewKeyFromSeed(make([]byte, 32)).Public())
	for _, content := range [][]byte{nil, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})} {
		path := filepath.Join(t.TempDir(), "key")
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := store.LoadPrivateKey(path); err == nil || !strings.Contains(err.Error(), "openssl genpkey") {
			t.Errorf("%q: %v", content, err)
		}
	}
}
