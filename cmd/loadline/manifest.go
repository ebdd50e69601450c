package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/compat/szl"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/manifest"
)

type manifestCmd struct {
	Init   manifestInitCmd   `cmd:"" help:"Draft a sweep's manifest from flags and the live servers."`
	Check  manifestCheckCmd  `cmd:"" help:"List every problem of a manifest, or print its digest."`
	Digest manifestDigestCmd `cmd:"" help:"Print the SHA-256 of files, folders, endpoints or text."`
}

func (*manifestCmd) Help() string {
	return `A manifest declares an experiment before it runs. sweep and compare refuse to depart from theirs.

Example:

	loadline manifest check sweep.json`
}

type manifestInitCmd struct {
	Sweep sweepFlags `embed:""`
	Out   string     `group:"Sweep" placeholder:"FILE" help:"Write the draft to this new file instead of standard output."`
}

func (*manifestInitCmd) Help() string {
	return `It takes the flags of sweep and asks each server what it is. It sends no load. What only you know is left as TODO, unless --metadata gives it under the field's name, such as hardware=H100 or ARM.build=v1.2.

Example:

	loadline manifest init --arm vllm=http://127.0.0.1:8000 --rates 5 10 20 --goodput ttft:500 --out sweep.json`
}

func (m *manifestInitCmd) Run(ctx context.Context, c *console) error {
	r, o, err := m.Sweep.request(c)
	if err != nil {
		return err
	}
	draft, err := study.DraftManifest(ctx, r, o, filepath.Dir(m.Out))
	if err != nil {
		return err
	}
	if m.Out == "" {
		_, err = c.stdout.Write(draft)
	} else {
		err = saveNew(m.Out, draft)
	}
	if _, open := manifest.Load(draft); err == nil && open != nil {
		fmt.Fprintf(c.stderr, "Complete the draft, then run loadline manifest check:\n%s\n", plain.Lines(open.Error()))
	}
	return err
}

// saveNew refuses a file that exists, which may hold the operator's work.
func saveNew(path string, draft []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s exists; remove it, or name another file", path)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(draft)
	return errors.Join(err, file.Close())
}

type manifestCheckCmd struct {
	File string `arg:"" help:"A manifest for sweep or for compare, in JSON or YAML."`
}

func (*manifestCheckCmd) Help() string {
	return `Reads the manifest, and its dataset if it names one. It contacts no server. It exits 2 if there is any problem.

Example:

	loadline manifest check sweep.json`
}

func (m *manifestCheckCmd) Run(_ context.Context, c *console) error {
	data, err := canon.ReadFile(m.File, manifest.MaxBytes)
	if err != nil {
		return err
	}
	schema, digest, scope, problems := review(data, filepath.Dir(m.File))
	if problems != nil {
		fmt.Fprintf(c.stdout, "INVALID  %s\n\n%s\n", plain.Line(m.File), plain.Lines(problems.Error()))
		return exitCode(exitInvalid)
	}
	_, err = fmt.Fprintf(c.stdout, "VALID  %s\n\nSchema   %s\nSHA-256  %s\nScope    %s\n", plain.Line(m.File), schema, digest, scope)
	return err
}

// review reads a manifest of either schema.
func review(data []byte, dir string) (schema, digest, scope string, problems error) {
	tree, _ := canon.ParseJSONOrYAML(data, manifest.MaxBytes)
	if root, _ := tree.(map[string]any); root["schema"] == szl.Schema {
		_, err := szl.LoadManifest(data)
		return szl.Schema, canon.Digest(tree), "a serial comparison of engines on the same hardware", err
	}
	sweep, err := spec.ParseManifest(data, dir)
	if err != nil {
		return "", "", "", err
	}
	return manifest.Schema, sweep.SHA256, sweep.Scope(), sweep.CheckDataset()
}

type manifestDigestCmd struct {
	Things []string `arg:"" name:"path-or-url" help:"Files, folders, or endpoints that begin with http:// or https://."`
	Text   bool     `help:"Digest the arguments themselves, such as a prompt."`
}

func (*manifestDigestCmd) Help() string {
	return `A file's digest is that of its bytes. A folder's is that of its sorted listing in the form of sha256sum, without names that start with a dot. An endpoint's is that of its URL without trailing slashes; it is not contacted.

Example:

	loadline manifest digest model.safetensors tokenizer.json http://127.0.0.1:8000`
}

func (m *manifestDigestCmd) Run(ctx context.Context, c *console) error {
	for _, thing := range m.Things {
		digest, err := m.digest(ctx, thing)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(c.stdout, "%s  %s\n", digest, plain.Line(thing)); err != nil {
			return err
		}
	}
	return nil
}

func (m *manifestDigestCmd) digest(ctx context.Context, thing string) (string, error) {
	switch {
	case m.Text:
		return canon.SHA256([]byte(thing)), nil
	case strings.Contains(thing, "://"):
		_, err := spec.ParseBaseURL(thing)
		return szl.EndpointSHA256(thing), err
	}
	return spec.DigestPath(ctx, thing)
}
