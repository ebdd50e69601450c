package launch

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/redact"
)

func TestMain(m *testing.M) {
	if IsSupervisor() {
		Supervise()
		return
	}
	m.Run()
}

// launcher calls the program "engine", which is found because the test binary stands in for it.
func launcher(command string, vary ...string) (*Launcher, error) {
	return New(Config{Command: strings.Replace(command, "engine", plain.Quote(os.Args[0]), 1), Vary: vary, Host: "127.0.0.1", Keys: new(redact.Filter)})
}

func mustLaunch(t *testing.T, command string, vary ...string) *Launcher {
	t.Helper()
	l, err := launcher(command, vary...)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestValuesAreFilledInAfterTheSplit(t *testing.T) {
	for _, c := range []struct {
		command, value string
		want           []string
	}{
		{`e --a {x}`, `1 --b; $(rm) 'q'`, []string{"e", "--a", `1 --b; $(rm) 'q'`}},
		{"e \\\n  --a={x}\t'b c' \"d \\\" e\" f\\ g ''", "1", []string{"e", "--a=1", "b c", `d " e`, "f g", ""}},
		{`e '{"a":{"b":{x}}}' {{x}} ${HOME} $HOME *`, "{x}", []string{"e", `{"a":{"b":{x}}}`, "{x}", "${HOME}", "$HOME", "*"}},
		{`e {x} C:\models\m.gguf ';'`, "", []string{"e", `C:\models\m.gguf`, ";"}},
		{`A={x} e B=2`, "a b", []string{"A=a b", "e", "B=2"}},
	} {
		template, err := split(c.command)
		if got := template.fill(map[string]string{"x": c.value}, nil).words(); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s gives %q, %v", c.command, got, err)
		}
	}
}

func TestEveryCombinationIsASetting(t *testing.T) {
	got := mustLaunch(t, "engine {port} {a} {b}", "a=1,", "2", `b={"c":1,"d":2},`).Settings()
	if want := []string{`a=1,b={"c":1,"d":2}`, "a=1,b=", `a=2,b={"c":1,"d":2}`, "a=2,b="}; !slices.Equal(got, want) {
		t.Errorf("the settings are %q", got)
	}
}

func TestAbsurdInputIsRefusedByName(t *testing.T) {
	for want, c := range map[string][]string{
		"nothing fills {b}":             {"engine {port} {a} {b}", "a=1,2"},
		"--vary b would change nothing": {"engine {port} {a}", "a=1,2", "b=1,2"},
		"has no {port}":                 {"engine {a}", "a=1,2"},
		"nothing to tune":               {"engine {port}"},
		"--vary a has no values":        {"engine {port} {a}", "a="},
		"--vary takes NAME=A,B":         {"engine {port} {a}", "1,2"},
		"--vary a is given twice":       {"engine {port} {a}", "a=1", "a=2"},
		`--vary a lists "1" twice`:      {"engine {port} {a}", "a=1,2,1"},
		"--vary port":                   {"engine {port}", "port=1,2"},
		"makes 125 settings":            {"engine {port} {a} {b} {c}", "a=1,2,3,4,5", "b=1,2,3,4,5", "c=1,2,3,4,5"},
		"more than 100 characters":      {"engine {port} {a}", "a=" + strings.Repeat("x", 99)},
		"never closed":                  {"engine {port} '{a}", "a=1"},
		`cannot take "2>&1"`:            {"engine {port} {a} 2>&1", "a=1"},
		"names no program":              {"A={a}", "a=1"},
		"no-such-program":               {"no-such-program {port} {a}", "a=1"},
		"is a key":                      {"engine {port} --api-key {a}", "a=sk-1234567890"},
	} {
		if _, err := launcher(c[0], c[1:]...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, and not %q", c, err, want)
		}
	}
}

func TestAShellTakesTheShownCommandAsItIs(t *testing.T) {
	shell, err := exec.LookPath("bash")
	if err != nil {
		t.Skip(err)
	}
	words := []string{"", "a b", "it's", `"$HOME" \ $(id) ; * ~ # ! {a,b}`, "=a", "two\nlines\t'\\7", "größe", "\xff"}
	out, err := exec.Command(shell, "-c", command{Env: []string{"A=b c"}, Args: append([]string{"printf", `%s\000`}, words...)}.String()).Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(out) != want {
		t.Errorf("the shell saw %q, %v", out, err)
	}
}

func TestKeysLeaveTheCommandAndTheLog(t *testing.T) {
	t.Setenv("VLLM_API_KEY", "from-the-environment")
	l := mustLaunch(t, "HF_TOKEN=hf_abcdefgh engine --api-key sk-first-key hunter --admin-key=adm-12345 --max-tokens 12345678 --token 8 -m https://u:pass-word@host/m {port} {a}", "a=1")
	want := "HF_TOKEN='[redacted]' " + plain.Quote(os.Args[0]) + " --api-key '[redacted]' '[redacted]' '--admin-key=[redacted]' --max-tokens 12345678 --token 8 -m 'https://u:[redacted]@host/m' 80 1"
	if got := l.Command("a=1", "http://h:80"); got != want {
		t.Errorf("the command is %s", got)
	}
	var log tail
	for i := range 20_000 {
		fmt.Fprintln(&log, "line", i)
	}
	fmt.Fprint(&log, "\x1b[31m['sk-first-key', 'hunter']\x1b[0m hf_abcdefgh\rfrom-the-environment api_key=never-seen-before api_key=None\n\n")
	lines := log.lines(l.config.Keys.Secrets())
	if want := []string{"line 19999", "['[redacted]', '[redacted]'] [redacted]", "[redacted] api_key=[redacted] api_key=None"}; len(lines) != keptLines || !slices.Equal(lines[keptLines-3:], want) {
		t.Errorf("the log ends %q", lines)
	}
}

func TestAServerThatIsAlreadyOnThePortIsNoticed(t *testing.T) {
	stale, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer stale.Close()
	l := mustLaunch(t, "engine {port} {a}", "a=1")
	l.config.Port = stale.Addr().(*net.TCPAddr).Port
	if _, err := l.Start(t.Context(), "a=1"); err == nil || !strings.Contains(err.Error(), "already answers at "+stale.Addr().String()) {
		t.Errorf("it gives %v", err)
	}
}

func TestAnEngineThatEndsSaysHow(t *testing.T) {
	engine, err := mustLaunch(t, "PORT={port} engine -no-such-flag={a}", "a=1").Start(t.Context(), "a=1")
	if err != nil {
		t.Fatal(err)
	}
	<-engine.Ended
	if exit, log := engine.Stop(); exit != "exit status 2" || len(log) != keptLines {
		t.Errorf("it ended with %q, and the log %q", exit, log)
	}
}
