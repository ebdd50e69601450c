package interop

import "testing"

func TestLaterTurnsHitLlamaCppsCache(t *testing.T) {
	base := startTinyLlama(t, "--cache-ram 0")
	folder := measure(t, "bench --base-url %s --backend openai-chat --turns 3 --think-time 10ms --random-input-len 100 --random-output-len 16 "+
		"--num-prompts 4 --max-concurrency 1 --goodput ttft:60000", base)
	sessions := analyze(t, folder).Points[0].Sessions
	if sessions.Good != 4 || len(sessions.ByTurn) != 3 {
		t.Fatalf("got %+v", sessions)
	}
	// The second and third prompts hold at least 100 of 216 and 216 of 332 tokens that were sent before.
	for i, turn := range sessions.ByTurn {
		t.Logf("turn %d: %.3f cached, of %.3f allowed", i+1, *turn.Reported, *turn.Allowed)
		if least := []float64{0, 0.4, 0.6}[i]; *turn.Reported < least || *turn.Reported > least+0.2 {
			t.Errorf("turn %d found %.2f of its prompt in the cache", i+1, *turn.Reported)
		}
	}
}
