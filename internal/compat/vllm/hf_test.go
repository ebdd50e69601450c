package vllm

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestHFNamesALocalCopy(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HF_HUB_CACHE", home)
	for _, name := range []string{
		"datasets--org--set/refs/main", "datasets--org--set/snapshots/c0ffee/question.jsonl", "datasets--org--set/snapshots/c0ffee/dataset_infos.json",
		"many/main/train-00000-of-00002-a1.parquet", "many/main/train-00001-of-00002-b2.parquet", "many/main/test-00000-of-00001.parquet",
		"many/hard/train_sft-00000-of-00001.parquet", "many/.cache/train.json", "two/data.json", "two/valid.json", "none/data.arrow",
	} {
		path := filepath.Join(home, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("c0ffee"), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(home)
	for line, want := range map[string]string{
		"org/set --hf-split train --hf-output-len 7": "snapshots/c0ffee/question.jsonl 7 <nil>",
		"many --hf-subset main --hf-split train":     "many/main/train-[0-9]*.parquet 0 <nil>",
		"many --hf-split train_sft":                  "many/hard/train_sft-[0-9]*.parquet 0 <nil>",
		"two --hf-split train":                       "two/data.json 0 <nil>",
		"two/valid.json":                             "two/valid.json 0 <nil>",
		"two":                                        "two holds data.json, valid.json; choose one",
		"two --hf-split test":                        "only data.json, valid.json",
		"none":                                       "holds no JSON",
		"org/other":                                  "hf download org/other --repo-type dataset",
	} {
		w, _, err := parseWorkloadFlags(t, "--dataset-name hf --dataset-path "+line).Workload(nil, false)
		if got := fmt.Sprint(filepath.ToSlash(w.Path), " ", w.OutputLen, " ", err); !strings.Contains(got, want) {
			t.Errorf("%s:\n got %s\nwant %s", line, got, want)
		}
	}
}
