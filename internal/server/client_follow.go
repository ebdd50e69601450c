package server

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/jsonio"
)

// Follower is told of a run as it goes.
type Follower interface {
	Line(string)
	Progress(Progress)
}

// patience is how long a service may be away, as in a restart, before Follow gives up.
const patience = 10 * time.Minute

// Follow returns a run once it is done.
func (c *Client) Follow(ctx context.Context, id string, f Follower) (Run, error) {
	s := stream{follower: f, heard: time.Now()}
	for {
		before := s.heard
		err := s.read(ctx, c, id)
		refused, _ := errors.AsType[failure](err)
		switch {
		case s.run.Done:
			return s.run, nil
		case ctx.Err() != nil || refused.status/100 == 4 || time.Since(s.heard) > patience:
			return s.run, errors.Join(ctx.Err(), err)
		case s.heard != before:
			f.Line("the service has gone away; the run is kept, and this command waits for it")
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

// stream is a run's events, over as many connections as it takes.
type stream struct {
	follower Follower
	run      Run
	lastID   string
	heard    time.Time
}

func (s *stream) read(ctx context.Context, c *Client, id string) error {
	// A laptop that has slept wakes to a connection that is dead without saying so.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(3*keepAlive, cancel)
	defer silence.Stop()
	body, err := c.send(ctx, http.MethodGet, runPath(id)+"/events", http.Header{"Last-Event-Id": {s.lastID}}, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	for lines, event := bufio.NewReader(body), ""; ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return fmt.Errorf("the service stopped answering: %w", err)
		}
		s.heard = time.Now()
		silence.Reset(3 * keepAlive)
		switch name, value, _ := strings.Cut(strings.TrimSpace(line), ": "); name {
		case "event":
			event = value
		case "id":
			s.lastID = value
		case "data":
			if err := s.take(event, []byte(value)); err != nil || s.run.Done {
				return err
			}
		}
	}
}

func (s *stream) take(event string, data []byte) (err error) {
	switch event {
	case "line":
		var line map[string]string
		err = jsonio.Unmarshal(data, &line)
		s.follower.Line(line["text"])
	case "progress":
		var p Progress
		err = jsonio.Unmarshal(data, &p)
		s.follower.Progress(p)
	case "run":
		var run Run
		if err = jsonio.Unmarshal(data, &run); !run.Done && run.Reason != "" && run.Reason != s.run.Reason {
			s.follower.Line(fmt.Sprintf("%s: %s", run.State, run.Reason))
		}
		s.run = run
	}
	return err
}
