package e2e

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"io"
	"io/fs"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/internal/sim"
)

// checkedElsewhere has the start of each command that the test cannot run, and where that is checked instead.
var checkedElsewhere = map[string]string{
	"go ":                      ".ci/run builds and tests every package, the benchmarks included",
	"loadline demo":            "capacity_test.go runs it; its time budget is fixed, so it needs a host of its own",
	"git tag ":                 "tools/release tests the archives",
	"benchmarks/":              "the page that gives its results",
	"curl ":                    "serve_test.go calls the service's API",
	"openssl ":                 "writeInputs makes keys in the same form",
	"hf download ":             "writeInputs makes the same cache",
	"kubectl ":                 "deploy/kubernetes/check.sh gives the recipes to an API server",
	"sbatch ":                  "cmd/loadline parses the script's commands; docs/deploy.md says how far it was run",
	"deploy/ssh/sweep.sh ":     "cmd/loadline parses the script's commands; docs/deploy.md says how far it was run",
	"mkdir -p slots":           "interop starts the engine",
	"llama-server ":            "interop starts the engine",
	"vllm serve ":              "interop starts the engine",
	"sglang serve ":            "interop starts the engine",
	"mlx_lm.server ":           "interop starts the engine",
	"transformers serve ":      "interop starts the engine",
	"text-generation-launcher": "nowhere; docs/engines.md says that TGI has not been run",
}

// quickFlags follow a command's own, so that it sends few requests and no host is too slow for it.
var quickFlags = map[string]string{
	"bench":         "--max-lag 1m --num-prompts 3",
	"carryover":     "--max-lag 1m --num-prompts 3",
	"capacity":      "--max-lag 1m --num-prompts 50 --max-rate 200",
	"tune":          "--max-lag 1m --num-prompts 50 --max-rate 200",
	"sweep":         "--max-lag 1m --num-prompts 3 --runs 1 --warmup-prompts 1 --refill-prompts 1 --tail-prompts 1",
	"manifest init": "--max-lag 1m --num-prompts 3 --runs 1 --warmup-prompts 1 --refill-prompts 1 --tail-prompts 1",
	"serve":         "--http 127.0.0.1:0",
	"sim":           "--step-cost 0 --prefill-cost 0",
}

// quicken makes the objectives and time budgets of a page easy and its requests, pauses and lists of settings short,
// and has its servers take free ports.
func quicken(text string) string {
	for pattern, with := range map[string]string{
		`\b(ttft|tpot|e2el):\d+`:       "$1:60000",
		`(output-len:?) \d+`:           "$1 4",
		`(input-len:?|prefix-len) \d+`: "$1 40",
		`(--vary \w+=\w+)\S*`:          "$1",
		`(--time-budget) \S+`:          "$1 1h",
		`(think-time) \S+`:             "$1 10ms",
		`--listen [\d.]*:\d+`:          "--listen 127.0.0.1:0",
	} {
		text = regexp.MustCompile(pattern).ReplaceAllString(text, with)
	}
	return text
}

// Each page runs its commands in order, in a folder of its own, and may use the results that the README makes.
func TestTheManualsCommandsRun(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the manual's commands are for a POSIX shell")
	}
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	readme := t.TempDir()
	results := sync.OnceValue(func() fs.FS {
		t.Run("README.md", func(t *testing.T) { runPage(t, "../../README.md", readme, nil) })
		return os.DirFS(filepath.Join(readme, "results"))
	})
	// The commands mostly wait for their schedules, so all pages run at once.
	var all sync.WaitGroup
	all.Go(func() { results() })
	for _, page := range pages {
		all.Go(func() {
			t.Run(filepath.Base(page), func(t *testing.T) { runPage(t, page, t.TempDir(), results) })
		})
	}
	all.Wait()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeInputs makes the files that a reader of the manual would bring.
func writeInputs(t *testing.T, dir string) {
	public, private, _ := ed25519.GenerateKey(nil)
	publicDER, _ := x509.MarshalPKIXPublicKey(public)
	privateDER, _ := x509.MarshalPKCS8PrivateKey(private)
	for name, text := range map[string]string{
		"prompts.jsonl":           `{"prompt": "Why is the sky blue?", "output_tokens": 4}`,
		"sharegpt.json":           `[{"conversations": [{"from": "human", "value": "Hello"}, {"from": "gpt", "value": "Hello to you"}, {"from": "human", "value": "Bye"}, {"from": "gpt", "value": "Bye to you"}]}]`,
		"trace.csv":               "Timestamp,Request tokens,Response tokens\n0,1024,4\n0.1,1024,4\n0.2,1024,4\n",
		"weka-traces/a.json":      `{"id": "a", "block_size": 4, "requests": [{"t": 0, "type": "s", "in": 9, "out": 3, "hash_ids": [1, 2]}, {"t": 9, "type": "s", "in": 13, "out": 3, "hash_ids": [1, 2, 3]}]}`,
		"clips/a.wav":             string(api.Audio(0.5, 1).Data),
		"models/my-model/weights": "1",
		"sign.pem":                string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: privateDER})),
		"sign.pub":                string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: publicDER})),

		"hub/datasets--openai--gsm8k/refs/main":                   "1",
		"hub/datasets--openai--gsm8k/snapshots/1/main/test.jsonl": `{"question": "What is 2 + 2?", "answer": "It is 4."}`,
	} {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
}

// reader follows one page.
type reader struct {
	t *testing.T
	// addresses has the server of this test that stands for each address in the manual.
	addresses map[string]string
	// results is the README's folder, until the page needs a copy.
	results func() fs.FS
	// later waits for the commands on which no other depends.
	later []func()
}

func runPage(t *testing.T, path, dir string, results func() fs.FS) {
	writeInputs(t, dir)
	first, second := simulated(t, sim.Config{}).URL, simulated(t, sim.Config{Dialect: "sglang"}).URL
	behind, _ := url.Parse(first)
	r := &reader{t: t, results: results, addresses: map[string]string{
		"http://127.0.0.1:8000": first, "http://gpu-1:8000": first, "http://gpu-2:8000": second,
		"http://gateway:4000": serve(t, httputil.NewSingleHostReverseProxy(behind)).URL,
	}}
	bin := t.TempDir()
	for _, name := range []string{"loadline", "vllm", "sglang", "llama-server"} { // a dry run of tune only looks for its program
		check(t, os.Symlink(Binary(), filepath.Join(bin, name)))
	}
	shell, err := interp.New(interp.Dir(dir), interp.Params("-e"), interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return r.exec }),
		interp.Env(expand.ListEnviron("PATH="+bin, "TMPDIR="+bin, "HF_HUB_CACHE="+filepath.Join(dir, "hub"), "GATEWAY_KEY=the-key-of-a-gateway")))
	check(t, err)
	for _, block := range regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```").FindAllStringSubmatch(string(read(t, path)), -1) {
		language, text := block[1], quicken(block[2])
		if name := regexp.MustCompile(`^# (\S+\.yaml)\n`).FindStringSubmatch(text); name != nil {
			check(t, os.WriteFile(filepath.Join(dir, name[1]), []byte(text), 0o644))
		}
		if language != "sh" {
			if language != "text" && regexp.MustCompile(`(?m)^\W*loadline `).MatchString(text) {
				t.Errorf("label this block sh, so that it runs, or text:\n%s", text)
			}
			continue
		}
		script, err := syntax.NewParser().Parse(strings.NewReader(text), path)
		check(t, err)
		for _, statement := range script.Stmts {
			statement.Background = false // exec leaves a server running, once it has its address
			check(t, shell.Run(t.Context(), statement))
		}
	}
	for _, wait := range r.later {
		wait()
	}
}

func (r *reader) exec(ctx context.Context, args []string) error {
	line, shell := strings.Join(args, " "), interp.HandlerCtx(ctx)
	for start := range checkedElsewhere {
		if strings.HasPrefix(line, start) {
			return nil
		}
	}
	if args[0] != "loadline" {
		r.t.Fatalf("cannot run %q; add it to checkedElsewhere", line)
	}
	if r.results != nil && slices.Contains(args, "results") {
		check(r.t, os.CopyFS(filepath.Join(shell.Dir, "results"), r.results()))
		r.results = nil
	}
	p := StartCommand(r.t, r.command(shell, args[1:]))
	switch command := args[1]; {
	case command == "agent":
	case command == "sim":
		r.addresses["http://127.0.0.1:8000"] = p.Await(`(http://\S+)\n`)
	case command == "serve":
		r.addresses["http://127.0.0.1:7448"] = p.Await(`serving on (\S+)\n`)
	case command == "capacity" && !slices.Contains(args, "--out"):
		if slices.Contains(args, "--listen") {
			r.addresses["head-node:7447"] = p.JoinAddress()
		}
		r.later = append(r.later, func() { p.Expect(0) })
	case slices.Contains(args, "--require"): // so few requests may not decide a gate
		p.Await(`(?i)\b(pass|met|missed|regressed|undecided)\b`)
	default:
		_, err := io.WriteString(shell.Stdout, p.Expect(0).Out())
		if draft := filepath.Join(shell.Dir, args[len(args)-1]); strings.HasPrefix(line, "loadline manifest init") {
			err = os.WriteFile(draft, []byte(strings.ReplaceAll(string(read(r.t, draft)), "TODO", strings.Repeat("a", 64))), 0o644)
		}
		return err
	}
	return nil
}

// command is a line of the manual, made quick and aimed at this test's servers.
func (r *reader) command(shell interp.HandlerContext, args []string) *exec.Cmd {
	line := strings.Join(args, " ")
	if (args[0] == "bench" || args[0] == "carryover") && !slices.Contains(args, "--base-url") {
		r.t.Fatalf("%q needs --base-url, or it would load whatever is on port 8000", line)
	}
	cmd := exec.Command(Binary())
	cmd.Dir = shell.Dir
	for _, arg := range args {
		cmd.Args = append(cmd.Args, r.aim(arg))
	}
	for start, flags := range quickFlags {
		if strings.HasPrefix(line+" ", start+" ") {
			cmd.Args = append(cmd.Args, strings.Fields(flags)...)
		}
	}
	// These engines answer at once, and only a short reply meets a TPOT objective when it comes so.
	if strings.Contains(line, "--goodput") && strings.Contains(line, "--arm") && !strings.Contains(line, "output-len") && !strings.Contains(line, "--dataset-path") {
		cmd.Args = append(cmd.Args, "--input-len", "40", "--output-len", "4")
	}
	for name, variable := range shell.Env.Each {
		if variable.Exported {
			cmd.Env = append(cmd.Env, name+"="+r.aim(variable.String()))
		}
	}
	return cmd
}

func (r *reader) aim(text string) string {
	return regexp.MustCompile(`https?://[^/,\s]+|^[\w.-]+:7447$`).ReplaceAllStringFunc(text, func(address string) string {
		if r.addresses[address] == "" {
			r.t.Fatalf("no server of this test stands for %s", address)
		}
		return r.addresses[address]
	})
}
