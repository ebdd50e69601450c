package dataset

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// pyarrow 27 wrote these: with Snappy in two row groups, with zstd and the older form of lists, and with gzip.
func TestParquetAsPyarrowWritesIt(t *testing.T) {
	for name, want := range map[string]string{
		"turns":         `custom "^Café?"+0 "^Tides?"+0`,
		"conversations": `sharegpt "^Why?"+2`,
		"trace":         twoRequests,
	} {
		if got, _, err := spell(Open(options{Path: "testdata/" + name + ".parquet"}, 0)); got != want {
			t.Errorf("%s: got %q and error %v, want %q", name, got, err, want)
		}
	}
}

func TestDamagedParquetIsRefusedOrRead(t *testing.T) {
	whole, err := os.ReadFile("testdata/turns.parquet")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "data")
	open := func(content []byte) error {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		_, _, err := spell(Open(options{Path: path}, 0))
		return err
	}
	if err := open(whole[:len(whole)-20]); !strings.Contains(fmt.Sprint(err), "cut short") {
		t.Errorf("a cut file gave %v", err)
	}
	for at := 8; at < len(whole); at += 23 {
		damaged := append([]byte(nil), whole...)
		damaged[at] ^= 0x15
		if err := open(damaged); err != nil && !strings.HasPrefix(err.Error(), path) {
			t.Errorf("byte %d: %v does not name the file", at, err)
		}
	}
}

func TestShardsAreReadAsOneFile(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"part-0.csv": "prompt,max_tokens\na,1", "part-1.csv": "max_tokens,prompt\n2,b\n3,"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got, notes, err := spell(Open(options{Path: filepath.Join(dir, "part-*.csv")}, 0))
	if got != `custom "^a"+1 "^b"+2` || !strings.Contains(fmt.Sprint(notes), "line 3 of part-1.csv") {
		t.Errorf("got %q, %q and error %v", got, notes, err)
	}
	if _, err := Open(options{Path: dir}, 0); !strings.Contains(fmt.Sprint(err), "this is a folder") {
		t.Errorf("a folder gave %v", err)
	}
}
