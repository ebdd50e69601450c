package interop

import (
	"net/http/httptest"
	"testing"

	"github.com/loadline/loadline/internal/sim"
)

// The simulator must pass for each engine in the conversation that the real one passes.
func TestSimulatedEngines(t *testing.T) {
	const key = "sk-simulated"
	for _, e := range engines {
		if e.name != e.dialect {
			continue
		}
		t.Run(e.name, func(t *testing.T) {
			engine, err := sim.New(sim.Config{Model: sim.DefaultModel(), Dialect: e.name, APIKey: key})
			if err != nil {
				t.Fatal(err)
			}
			defer engine.Close()
			server := httptest.NewServer(engine)
			defer server.Close()
			if !converse(t, e, server.URL, keyHeader(key)).Simulated {
				t.Error("it is not marked as simulated")
			}
		})
	}
}
