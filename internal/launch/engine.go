package launch

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/redact"
)

// Engine is a command that was started.
type Engine struct {
	URL string
	// Ended is closed once it has ended, and its children too.
	Ended <-chan struct{}
	// Stop ends it and waits. It returns how it had ended by itself, if it had, and the end of its log, without keys.
	Stop func() (exit string, log []string)
}

func start(c command, url string, keys *redact.Filter) (*Engine, error) {
	supervisor, err := supervisorCommand()
	if err != nil {
		return nil, err
	}
	var exit strings.Builder
	var log tail
	supervisor.Args, supervisor.Stdout, supervisor.Stderr, supervisor.WaitDelay = []string{supervisorName}, &exit, &log, time.Second
	lifeline, err := supervisor.StdinPipe()
	if err == nil {
		err = supervisor.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the engine's supervisor: %w", err)
	}
	ended := make(chan struct{})
	go func() {
		_ = supervisor.Wait() // how the engine ended is in exit
		killGroup(supervisor.Process.Pid)
		close(ended)
	}()
	_ = gob.NewEncoder(lifeline).Encode(c) // it fails only if the supervisor has ended, which Ended shows
	return &Engine{URL: url, Ended: ended, Stop: func() (string, []string) {
		unexplained := ""
		select {
		case <-ended:
			unexplained = "stopped from outside"
		default:
		}
		lifeline.Close()
		<-ended
		return keys.Text(cmp.Or(exit.String(), unexplained)), log.lines(keys.Secrets())
	}}, nil
}

const (
	keptBytes, keptLines, longestLine = 64 << 10, 30, 400
	// longestKey is dropped from the head of a log that was cut, where the end of a key may lie without its name.
	longestKey = 4 << 10
)

// tail keeps the end of a log, in memory only.
type tail struct {
	data []byte
	cut  bool
}

func (t *tail) Write(data []byte) (int, error) {
	if t.data = append(t.data, data...); len(t.data) > 2*keptBytes {
		t.data, t.cut = bytes.Clone(t.data[len(t.data)-keptBytes:]), true
	}
	return len(data), nil
}

var colours = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

func (t *tail) lines(secrets redact.Secrets) []string {
	text := secrets.Parts(colours.ReplaceAllString(string(t.data), ""))
	if text = secrets.With(text).Text(text); t.cut {
		text = text[min(longestKey, len(text)):]
	}
	lines := strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) bool { return r == '\n' || r == '\r' })
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	lines = lines[max(len(lines)-keptLines, 0):]
	for i, line := range lines {
		if runes := []rune(line); len(runes) > longestLine {
			line = string(runes[:longestLine]) + " ..."
		}
		lines[i] = plain.Line(line)
	}
	return lines
}
