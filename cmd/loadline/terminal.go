package main

import (
	"os"

	"golang.org/x/term"

	"github.com/loadline/loadline/internal/report"
)

// reportOptions fits a report to standard output. Off a terminal it is plain and 100 columns wide.
func (c *console) reportOptions() report.Options {
	file, ok := c.stdout.(*os.File)
	if !ok {
		return report.Options{}
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return report.Options{}
	}
	return report.Options{Width: width, Color: c.getenv("NO_COLOR") == "" && c.getenv("TERM") != "dumb"}
}
