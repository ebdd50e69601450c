// Package e2e tests the measuring commands from outside: the real binary
// against servers that note all that they are sent. It holds only tests.
package e2e
