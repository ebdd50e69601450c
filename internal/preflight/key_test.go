package preflight

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestAServerThatWantsAKeyIsNotWaitedFor(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	asked := func(patience time.Duration) int32 {
		c := study(server.URL)
		c.ReadyTimeout = patience
		if _, err := run(t, c); err == nil || !strings.Contains(err.Error(), "set OPENAI_API_KEY") {
			t.Errorf("it gives %v", err)
		}
		return calls.Swap(0)
	}
	if once, patient := asked(0), asked(30*time.Second); patient != once {
		t.Errorf("one try makes %d calls, and it made %d", once, patient)
	}
}
