// Package szltest runs the Python that has szl-engine-bench installed, for tests.
package szltest

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"testing"
)

// Python runs it with extra variables, and returns its standard output.
// It skips the test where LOADLINE_SZL_PYTHON names none.
func Python(t testing.TB, env []string, stdin []byte, args ...string) []byte {
	t.Helper()
	python := os.Getenv("LOADLINE_SZL_PYTHON")
	if python == "" {
		t.Skip("set LOADLINE_SZL_PYTHON to a Python that has szl-engine-bench 0.3.3")
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), python, args...)
	// Nothing is inherited, so that no endpoint or proxy of the user's is reached.
	cmd.Env = append([]string{"PYTHONUTF8=1", "PYTHONWARNINGS=ignore", "SYSTEMROOT=" + os.Getenv("SYSTEMROOT")}, env...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || stderr.Len() > 0 {
		t.Fatalf("%s: %v\n%s", python, err, &stderr)
	}
	return stdout
}
