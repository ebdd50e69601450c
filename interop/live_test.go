package interop

import (
	"path/filepath"
	"testing"
)

func TestLiveEngines(t *testing.T) {
	for _, e := range engines {
		t.Run(e.name, func(t *testing.T) {
			base := e.open(t)
			t.Run("wire", func(t *testing.T) {
				through := base
				if *record {
					through = recorder(t, base, filepath.Join("testdata", e.name))
				}
				converse(t, e, through, keyHeader(engineKey()))
			})
		})
	}
}
