package vllm

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/workload"
)

// hfFlags choose among the files of a Hugging Face data set. Nothing is ever downloaded.
type hfFlags struct {
	Subset    string `name:"hf-subset" of:"hf" placeholder:"NAME" help:"Subset of a Hugging Face data set."`
	Split     string `name:"hf-split" of:"hf" placeholder:"NAME" help:"Split of a Hugging Face data set."`
	OutputLen string `name:"hf-output-len" of:"hf" placeholder:"N" help:"Output tokens, in place of the length of each answer."`
	// vLLM picks a reader by this name. Ours goes by the rows' keys.
	Name string `name:"hf-name" hidden:""`
}

var (
	hubID    = regexp.MustCompile(`^[\w-][\w.-]*(/[\w-][\w.-]*)?$`)
	dataFile = regexp.MustCompile(`\.(parquet|jsonl?|csv|tsv)(\.(gz|zst|bz2))?$`)
	// shardNumber is that of train-00000-of-00004.parquet, which may end in a hash, or of 0000.parquet.
	shardNumber = regexp.MustCompile(`\d{5}-of-\d{5}[^./]*|\b0\d{3,4}\b`)
	// globEscaper uses classes, since a backslash divides paths on Windows.
	globEscaper = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")
)

// apply points the flags at the local copy of the data set that they name.
func (f hfFlags) apply(own *workload.Flags) (err error) {
	if f.OutputLen != "" {
		n, err := strconv.Atoi(f.OutputLen)
		if err != nil {
			return fmt.Errorf("--hf-output-len must be a whole number, not %q", f.OutputLen)
		}
		own.OutputLen = cmp.Or(own.OutputLen, &n)
	}
	name := own.DatasetPath
	if name == "" {
		return errors.New("--dataset-name hf needs --dataset-path: a data set's name, such as philschmid/mt-bench, or a local copy")
	}
	switch info, statErr := os.Stat(name); {
	case statErr == nil && info.IsDir():
		own.DatasetPath, err = f.choose(name)
	case statErr != nil && hubID.MatchString(name) && !dataFile.MatchString(name):
		folder, found := cached(name)
		if !found {
			return fmt.Errorf("there is no local copy of the data set %s, and loadline downloads nothing; get one with "+
				"\"hf download %[1]s --repo-type dataset\", or give --dataset-path a JSON, JSONL or Parquet file, or a folder of them", name)
		}
		own.DatasetPath, err = f.choose(folder)
	}
	return err
}

// cached finds what hf download has fetched, where huggingface_hub keeps it.
func cached(id string) (folder string, found bool) {
	home, _ := os.UserHomeDir()
	home = cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache")), "huggingface"))
	hub := cmp.Or(os.Getenv("HF_HUB_CACHE"), os.Getenv("HUGGINGFACE_HUB_CACHE"), filepath.Join(home, "hub"))
	repository := filepath.Join(hub, "datasets--"+strings.ReplaceAll(id, "/", "--"))
	commit, err := os.ReadFile(filepath.Join(repository, "refs", "main"))
	return filepath.Join(repository, "snapshots", strings.TrimSpace(string(commit))), err == nil
}

// choose returns the one file of the subset and split, or a pattern for its shards.
func (f hfFlags) choose(folder string) (string, error) {
	var all []string
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && base[0] == '.':
			return fs.SkipDir
		case dataFile.MatchString(base) && base[0] != '.' && !strings.HasPrefix(base, "dataset_") && base != "state.json":
			if pattern := shardNumber.ReplaceAllString(globEscaper.Replace(name), "[0-9]*"); !slices.Contains(all, pattern) {
				all = append(all, pattern)
			}
		}
		return nil
	})
	if err != nil {
		return "", fmt.Errorf("cannot read the data set in %s: %w", folder, err)
	}
	if len(all) == 0 {
		return "", fmt.Errorf("%s holds no JSON, JSONL, CSV or Parquet file; get the data set's own files with \"hf download NAME --repo-type dataset\"", folder)
	}
	chosen := named(named(all, f.Subset, "default"), f.Split, "train")
	switch len(chosen) {
	case 0:
		return "", fmt.Errorf("%s has no file for that --hf-subset and --hf-split, only %s; name one in --dataset-path", folder, plain.Some(all, 12))
	case 1:
		if file := filepath.Join(folder, chosen[0]); !strings.Contains(chosen[0], "[") {
			return file, nil
		}
		return filepath.Join(globEscaper.Replace(folder), filepath.FromSlash(chosen[0])), nil
	}
	return "", fmt.Errorf("%s holds %s; choose one with --hf-subset and --hf-split, or name it in --dataset-path", folder, plain.Some(chosen, 12))
}

// named keeps the files whose path holds a name as a word. The Hub calls "default" and "train" the files that name no other.
func named(files []string, name, usual string) []string {
	if name == "" {
		return files
	}
	word := regexp.MustCompile(`(^|[/_.-])` + regexp.QuoteMeta(name) + `([/.-]|_[\d[])`)
	kept := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !word.MatchString(file) })
	if len(kept) > 0 || name != usual {
		return kept
	}
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return usual == "train" && otherSplit.MatchString(file) })
}

var otherSplit = regexp.MustCompile(`(^|[/_.-])(test|testing|eval|evaluation|validation|valid|val|dev)[/_.-]`)
