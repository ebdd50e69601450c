package main

import (
	"crypto/sha256"
	"fmt"
	"testing"
)

func TestAnEndpointsDigestIsThatOfItsURLWithoutTrailingSlashes(t *testing.T) {
	var command manifestDigestCmd
	if got, err := command.digest(t.Context(), "http://gpu:8000/v1//"); err != nil || got != fmt.Sprintf("%x", sha256.Sum256([]byte("http://gpu:8000/v1"))) {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := command.digest(t.Context(), "http://me:secret@gpu"); err == nil {
		t.Error("an endpoint with credentials was digested")
	}
}
