// Command release builds loadline's release archives and their checksums.
// Run it from the root of the repository:
//
//	go run ./tools/release v0.1.0
//
// One commit built with one Go release always gives the same bytes.
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const versionSymbol = "github.com/loadline/loadline/internal/spec.version"

func main() {
	out := flag.String("out", "dist", "folder for the archives")
	platforms := flag.String("platforms", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64", "what to build for")
	flag.Parse()
	if flag.NArg() != 1 || !regexp.MustCompile(`^v\d+\.\d+\.\d+(-[\w.]+)?$`).MatchString(flag.Arg(0)) {
		fmt.Fprintln(os.Stderr, "usage: go run ./tools/release [-out DIR] [-platforms OS/ARCH,...] vX.Y.Z")
		os.Exit(2)
	}
	if err := release(flag.Arg(0), *out, strings.Split(*platforms, ",")); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func release(version, out string, platforms []string) error {
	committed, err := commitTime()
	if err != nil {
		return err
	}
	manual, err := trackedFiles("LICENSE", "README.md", "docs", "deploy", "examples")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var checksums []byte
	for _, platform := range platforms {
		system, arch, _ := strings.Cut(platform, "/")
		binary, err := build(version, system, arch)
		if err != nil {
			return fmt.Errorf("building for %s: %w", platform, err)
		}
		folder := strings.Join([]string{"loadline", version, system, arch}, "_")
		archive, err := pack(folder, committed, append([]file{binary}, manual...))
		if err != nil {
			return err
		}
		name := folder + ".tar.gz"
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o644); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), checksums, 0o644)
}

// file is one member of an archive.
type file struct {
	name       string
	data       []byte
	executable bool
}

func build(version, system, arch string) (file, error) {
	scratch, err := os.MkdirTemp("", "loadline-release")
	if err != nil {
		return file{}, err
	}
	defer os.RemoveAll(scratch)
	name := "loadline"
	if system == "windows" {
		name += ".exe"
	}
	built := filepath.Join(scratch, name)
	compiler := exec.Command("go", "build", "-trimpath", "-buildvcs=true", "-ldflags", "-s -w -X "+versionSymbol+"="+version, "-o", built, "./cmd/loadline")
	compiler.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
	compiler.Stderr = os.Stderr
	if err := compiler.Run(); err != nil {
		return file{}, err
	}
	data, err := os.ReadFile(built)
	return file{name, data, true}, err
}

func git(args ...string) (string, error) {
	out, err := exec.Command("git", args...).Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w; run this from the root of a clone", args[0], err)
	}
	return string(out), nil
}

func commitTime() (time.Time, error) {
	text, err := git("log", "-1", "--format=%ct")
	if err != nil {
		return time.Time{}, err
	}
	seconds, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return time.Unix(seconds, 0), err
}

// trackedFiles asks git, so that credentials or results left in these folders are never shipped.
func trackedFiles(paths ...string) ([]file, error) {
	list, err := git(append([]string{"ls-files", "-z", "--"}, paths...)...)
	if err != nil {
		return nil, err
	}
	var files []file
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == 0 }) {
		data, readErr := os.ReadFile(name)
		info, statErr := os.Stat(name)
		if err := errors.Join(readErr, statErr); err != nil {
			return nil, err
		}
		files = append(files, file{name, data, info.Mode()&0o100 != 0})
	}
	return files, nil
}

func pack(folder string, modified time.Time, files []file) ([]byte, error) {
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	w := tar.NewWriter(compressed)
	for _, f := range files {
		mode := fs.FileMode(0o644)
		if f.executable {
			mode = 0o755
		}
		header := tar.Header{Name: path.Join(folder, f.name), Size: int64(len(f.data)), Mode: int64(mode), ModTime: modified}
		if err := w.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), compressed.Close())
	return archive.Bytes(), err
}
