package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/loadline/loadline/coordinator"
	"github.com/loadline/loadline/internal/store"
)

// folderFlags say where results go.
type folderFlags struct {
	Out     string `placeholder:"DIR" help:"Result folder; by default a new one under loadline-results."`
	SignKey string `placeholder:"FILE" help:"Ed25519 private key, in PEM, that signs the receipts."`
}

func (f *folderFlags) apply(o *coordinator.Options, command string) (err error) {
	if o.Dir = f.Out; o.Dir == "" {
		o.Dir = filepath.Join("loadline-results", fmt.Sprintf("%s-%s-%d", command, time.Now().Format("20060102-150405"), os.Getpid()))
	}
	o.SignKey, err = store.LoadPrivateKey(f.SignKey)
	return err
}
