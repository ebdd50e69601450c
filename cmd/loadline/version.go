package main

import (
	"fmt"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

type versionCmd struct {
	Format string `default:"text" enum:"text,json" help:"Output format: ${enum}."`
}

func (*versionCmd) Help() string {
	return `Shows the release, the commit that it was built from, and the newest result format that it reads.

Example:

  loadline version --format json`
}

func (v *versionCmd) Run(c *console) error {
	build := spec.CurrentBuild()
	if v.Format == "json" {
		return printJSON(c.stdout, struct {
			spec.Build
			ResultFormat int `json:"result_format"`
		}{build, result.Format})
	}
	source := ""
	if build.Commit != "" {
		source = fmt.Sprintf("commit %.12s, ", build.Commit)
	}
	if build.Modified {
		source += "modified, "
	}
	_, err := fmt.Fprintf(c.stdout, "loadline %s (%s%s, %s, result format %d)\n", build.Version, source, build.Go, build.Platform, result.Format)
	return err
}
