package main

import (
	"context"
	"fmt"
	"time"

	"github.com/loadline/loadline/internal/wire"
)

type keygenCmd struct {
	Dir  string `arg:"" help:"The folder to write coordinator.pem and agent.pem into."`
	Days uint16 `default:"365" help:"How long they are valid."`
}

func (*keygenCmd) Help() string {
	return `Each file holds a private key. All agents share agent.pem, which cannot pass for the
coordinator. Whoever holds it can join a run and is handed the engine's API key.

Example:
    loadline keygen keys`
}

func (k *keygenCmd) Run(_ context.Context, c *console) error {
	coordinator, agent, err := wire.Keygen(k.Dir, time.Duration(k.Days)*24*time.Hour)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(c.stdout, "%s\tfor --credentials of serve, or of the command that measures\n%s\tfor --credentials of every agent\n", coordinator, agent)
	return err
}
