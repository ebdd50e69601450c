package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

func TestImportsRunOneWay(t *testing.T) {
	// A package may not reach one in a later row, even through others.
	layers := [][]string{
		{"loadcore"},
		{"stats"},
		{"internal/workload", "internal/capacity"},
		{"internal/spec"},
		{"internal/result"},
		{"internal/store", "internal/analysis", "internal/engine"},
		{"internal/report", "results"},
		{"internal/fleet"},
		{"internal/preflight"},
		{"internal/study"},
		{"agent", "coordinator"},
		{"internal/compat/vllm"},
		{"cmd"},
	}
	const grpc = "google.golang.org/grpc"
	forbidden := map[string][]string{
		"loadcore": {grpc, "proto"}, "stats": {grpc, "proto"}, "manifest": {grpc, "proto"},
		"agent": {"coordinator", "internal/study", "internal/fleet"}, "coordinator": {"agent"},
		// The client is checked against the simulator, so the two share nothing.
		"internal/sim": {"loadcore", "stats", "internal"},
	}
	for i, layer := range layers {
		for _, name := range layer {
			forbidden[name] = append(forbidden[name], slices.Concat(layers[i+1:]...)...)
		}
	}

	imports := importGraph(t)
	for root, targets := range forbidden {
		if imports[root] == nil && root != "cmd" {
			t.Errorf("there is no package %s", root)
		}
		for from := range imports {
			if !isWithin(from, root) || from == "stats/serial" { // a front for internal/compat/szl
				continue
			}
			if chain := importChain(imports, from, targets, map[string]bool{}); chain != nil {
				t.Errorf("forbidden: %s", strings.Join(chain, " -> "))
			}
		}
	}
	for _, name := range imports["stats"] {
		if isWithin(name, "os") || isWithin(name, "net") {
			t.Errorf("stats imports %s, but must do no I/O", name)
		}
	}
}

func isWithin(name, folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") }

// importChain is a path of imports from one package into any of the targets, or nil.
func importChain(imports map[string][]string, from string, targets []string, seen map[string]bool) []string {
	for _, next := range imports[from] {
		if slices.ContainsFunc(targets, func(target string) bool { return isWithin(next, target) }) {
			return []string{from, next}
		}
		if !seen[next] {
			seen[next] = true
			if chain := importChain(imports, next, targets, seen); chain != nil {
				return append([]string{from}, chain...)
			}
		}
	}
	return nil
}

// importGraph maps each folder to its imports on every platform, with ours named by folder. Tests are left out.
func importGraph(t *testing.T) map[string][]string {
	const module = "github.com/loadline/loadline/"
	imports := map[string][]string{}
	err := fs.WalkDir(os.DirFS(repositoryRoot), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, readRepositoryFile(t, name), parser.ImportsOnly)
		if err != nil {
			return err
		}
		folder := path.Dir(name)
		for _, spec := range file.Imports {
			imports[folder] = append(imports[folder], strings.TrimPrefix(strings.Trim(spec.Path.Value, `"`), module))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return imports
}
