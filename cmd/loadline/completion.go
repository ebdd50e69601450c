package main

import (
	"errors"
	"fmt"

	"github.com/alecthomas/kong"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
	// The scripts call back with the line typed so far.
	Line *string `hidden:""`
}

func (*completionCmd) Help() string {
	return `Completes commands, flags and their choices. To turn it on, add a line to your shell's start-up file:

  source <(loadline completion bash)   # ~/.bashrc
  source <(loadline completion zsh)    # ~/.zshrc, after compinit
  loadline completion fish | source    # ~/.config/fish/config.fish

Example:

  loadline completion bash`
}

func (s *completionCmd) Run(parsed *kong.Context, c *console) error {
	if s.Line == nil {
		script, err := scripts.ReadFile("loadline." + s.Shell)
		_, written := c.stdout.Write(script)
		return errors.Join(err, written)
	}
	for _, candidate := range candidates(parsed.Model.Node, *s.Line) {
		fmt.Fprintf(c.stdout, "%s\t%s\n", candidate.Word, candidate.Help)
	}
	return nil
}
