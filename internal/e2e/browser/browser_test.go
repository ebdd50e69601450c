// Package browser drives the page of `loadline serve` in Chromium, against the real binary.
package browser

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/loadline/loadline/internal/e2e"
)

func TestMain(m *testing.M) { os.Exit(e2e.Main(m)) }

// hostile would add an element to any page, attribute, style sheet or chart that took it for markup.
const hostile = `"'></style></text><img/src=x>&amp;`

func TestThePagesMainPaths(t *testing.T) {
	e2e.Slow(t)
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("needs chromium on the path")
	}
	if os.Getenv("LOADLINE_NODE_MODULES") == "" {
		t.Skip("needs Node.js, and LOADLINE_NODE_MODULES set to a node_modules folder that has playwright-core")
	}
	t.Setenv("LOADLINE_TOKEN", "the+team's/token=0123")
	t.Setenv("LOADLINE_VIEW_TOKEN", "the-viewers-token-0123")
	const url = `(http://127\.0\.0\.1:\d+)\s`
	engine := e2e.Start(t, "sim", "--listen", "127.0.0.1:0", "--served-model-name", "model"+hostile, "--max-batch", "2").Await(url)
	serve := []string{"serve", "--http", "127.0.0.1:0", "--data", t.TempDir(), "--allow-target", engine}

	// The page finds a run that lost its key in a crash. It is too long to end by itself.
	crashed := e2e.Start(t, serve...)
	e2e.Run(t, 0, "sweep", "--server", crashed.Await(url), "--detach", "--run-name", "keyed", "--arm", "sim="+engine, "--api-key", "a-secret-key",
		"--rates", "30", "--runs", "500", "--num-prompts", "60", "--goodput", "ttft:60000", "--random-input-len", "16", "--random-output-len", "4", "--max-lag", "1m")
	if err := crashed.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	crashed.ExitCode()

	script, err := filepath.Abs("paths.cjs")
	if err != nil {
		t.Fatal(err)
	}
	node := exec.Command("node", script, chromium, e2e.Start(t, serve...).Await(url), engine, hostile)
	node.Env = append(os.Environ(), "NODE_PATH="+os.Getenv("LOADLINE_NODE_MODULES"))
	output, err := node.CombinedOutput() // the script bounds each of its waits
	t.Logf("%s", output)
	if err != nil {
		t.Error(err)
	}
}
