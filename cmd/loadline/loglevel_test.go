package main

import (
	"io"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
)

func TestAnAgentSaysWhatItDoesUnlessToldNotTo(t *testing.T) {
	for args, want := range map[string]hclog.Level{
		"agent --join 127.0.0.1:1": hclog.Info, "agent --join 127.0.0.1:1 --log-level error": hclog.Error, "version": hclog.Warn,
	} {
		var line commandLine
		parsed, err := parse(&line, strings.Fields(args), &console{stdout: io.Discard, stderr: io.Discard, getenv: func(string) string { return "" }})
		if err != nil {
			t.Fatal(err)
		}
		if got := line.logLevel(parsed.Command()); got != want {
			t.Errorf("%s logs at %v, want %v", args, got, want)
		}
	}
}
