package main

import (
	"golang.org/x/term"

	"github.com/loadline/loadline/internal/report/page"
)

// terminal fits a report to standard output. Off a terminal it is plain and 100 columns wide.
func (c *console) terminal() page.Terminal {
	file, ok := c.stdout.(interface{ Fd() uintptr })
	if !ok {
		return page.Terminal{}
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return page.Terminal{}
	}
	return page.Terminal{Width: width, Color: c.getenv("NO_COLOR") == "" && c.getenv("TERM") != "dumb"}
}
