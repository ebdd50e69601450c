package main

import (
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/study"
)

// folderFlags say where results go.
type folderFlags struct {
	Out     string `placeholder:"DIR" help:"Result folder; by default a new one under loadline-results."`
	SignKey string `placeholder:"FILE" help:"Ed25519 private key, in PEM, that signs the receipts."`
}

func (f *folderFlags) apply(o *study.Options, command string) (err error) {
	if o.Dir = f.Out; o.Dir == "" {
		o.Dir = study.NewDir(command)
	}
	o.SignKey, err = store.LoadPrivateKey(f.SignKey)
	return err
}
