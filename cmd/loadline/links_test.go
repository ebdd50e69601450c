package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A page's links are relative to it. Code, messages and a page's own code spans name files from the root.
func TestEveryReferenceToAPageOrFileHolds(t *testing.T) {
	var (
		link    = regexp.MustCompile(`]\(([^):\s]+)\)`)
		file    = regexp.MustCompile("[`\\s](?:\\./)?((?:cmd|internal|agent|loadcore|benchmarks|deploy|examples|tools)/[\\w./-]*\\w)")
		page    = regexp.MustCompile(`\bdocs/[\w-]{2,}\.md(?:#[\w-]+)?`)
		tree    = os.DirFS(repositoryRoot)
		indexed = readRepositoryFile(t, "README.md")
	)
	holds := func(from, target string) {
		name, anchor, _ := strings.Cut(target, "#")
		if _, err := fs.Stat(tree, name); err != nil {
			t.Errorf("%s refers to %s, which does not exist", from, name)
		} else if anchor != "" && !slices.Contains(anchors(readRepositoryFile(t, name)), anchor) {
			t.Errorf("%s refers to %s, which has no such heading", from, target)
		}
	}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "testdata", "dist", "node_modules"}, entry.Name()):
			return fs.SkipDir
		case entry.IsDir():
		case name == "README.md" || path.Dir(name) == "docs" && path.Ext(name) == ".md":
			text := readRepositoryFile(t, name)
			for _, match := range link.FindAllStringSubmatch(text, -1) {
				if strings.HasPrefix(match[1], "#") {
					holds(name, name+match[1])
				} else {
					holds(name, path.Join(path.Dir(name), match[1]))
				}
			}
			for _, match := range file.FindAllStringSubmatch(text, -1) {
				holds(name, match[1])
			}
			if name != "README.md" && !strings.Contains(indexed, "("+name+")") {
				t.Errorf("the README's index lacks %s", name)
			}
		case slices.Contains([]string{".go", ".js", ".sh", ".yaml", ".yml", ".proto"}, path.Ext(name)) || name == ".ci/run":
			for _, target := range page.FindAllString(readRepositoryFile(t, name), -1) {
				holds(name, target)
			}
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

// anchors are those that GitHub gives a page's headings.
func anchors(text string) (all []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(text, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		all = append(all, strings.ReplaceAll(words, " ", "-"))
	}
	return all
}
