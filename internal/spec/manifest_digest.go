package spec

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/canon"
)

// DigestPath is the SHA-256 of a file's bytes, or of a folder's listing: a line
// "DIGEST  PATH" for each file, in byte order of the paths. Names that start with
// a dot are left out, since download tools keep their own state in them.
func DigestPath(ctx context.Context, path string) (string, error) {
	if info, err := os.Stat(path); err != nil {
		return "", err
	} else if !info.IsDir() {
		return digestFile(ctx, path)
	}
	var names []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		hidden := strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if strings.Contains(name, "\n") {
			return fmt.Errorf("the name %q has a line break, so a listing would be ambiguous", name)
		}
		if !hidden && !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	if len(names) == 0 {
		return "", fmt.Errorf("%s holds no files", path)
	}
	slices.Sort(names)
	var listing []byte
	for _, name := range names {
		digest, err := digestFile(ctx, filepath.Join(path, name))
		if err != nil {
			return "", err
		}
		listing = fmt.Appendf(listing, "%s  %s\n", digest, name)
	}
	return canon.SHA256(listing), nil
}

// digestFile follows a link, as a model cache is made of them.
func digestFile(ctx context.Context, path string) (string, error) {
	if info, err := os.Stat(path); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is neither a regular file nor a link to one", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	// Weights run to hundreds of gigabytes, so an interrupt must not wait for the end.
	for ctx.Err() == nil {
		if _, err := io.CopyN(sum, file, 16<<20); errors.Is(err, io.EOF) {
			return fmt.Sprintf("%x", sum.Sum(nil)), nil
		} else if err != nil {
			return "", err
		}
	}
	return "", ctx.Err()
}
