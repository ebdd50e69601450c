package engine

import (
	"slices"
	"testing"
)

func TestFlushVerdicts(t *testing.T) {
	const (
		reset   = "POST /reset_prefix_cache"
		radix   = "POST /flush_cache"
		flushed = "Cache flushed.\nPlease check backend logs for more details."
	)
	props := captured(t, "llamacpp/props")
	for _, c := range []struct {
		name, engine string
		routes       routes
		want         Verdict
	}{
		{"without dev mode", "vllm", routes{}, Unsupported},
		{"before 0.26", "vllm", routes{reset: says(200, "")}, Unconfirmed},
		{"success", "vllm", routes{reset: says(200, `{"success":true}`)}, Confirmed},
		{"blocks still held", "vllm", routes{reset: says(200, `{"success":false}`)}, Refused},
		{"an error", "vllm", routes{reset: says(500, `{"success":true}`)}, Refused},

		{"success", "sglang", routes{radix: says(200, flushed)}, Confirmed},
		{"a refusal that claims success", "sglang", routes{radix: says(400, flushed)}, Refused},
		{"a refusal with a reason", "sglang", routes{radix: says(400, "2 requests are running")}, Refused},
		{"GET only", "sglang", routes{radix: says(405, ""), "GET /flush_cache": says(200, flushed)}, Unconfirmed},
		{"needs the admin key", "sglang", routes{radix: says(401, "")}, Unsupported},

		{"success", "llamacpp", routes{"GET /props": props, "*": captured(t, "llamacpp/slot_erase_idle")}, Confirmed},
		{"without --slot-save-path", "llamacpp", routes{"GET /props": props, "*": captured(t, "llamacpp/slot_erase_disabled")}, Unsupported},
		{"one slot refuses", "llamacpp", routes{"GET /props": props, "POST /slots/3": says(500, ""), "*": captured(t, "llamacpp/slot_erase_idle")}, Refused},
		{"a 200 from something else", "llamacpp", routes{"GET /props": props, "*": says(200, "{}")}, Unconfirmed},
		{"no count of slots", "llamacpp", routes{"POST /slots/0": captured(t, "llamacpp/slot_erase_idle")}, Unsupported},
		{"a count beyond reason", "llamacpp", routes{"GET /props": says(200, `{"total_slots":1000000000}`)}, Unsupported},
		{"loading", "llamacpp", routes{"*": says(503, "Loading model")}, Refused},

		{"neither route", Generic, routes{"*": captured(t, "llamacpp/flush_cache")}, Unsupported},
		{"vLLM behind it", Generic, routes{reset: says(200, `{"success":true}`)}, Confirmed},
		{"a busy vLLM behind it", Generic, routes{reset: says(200, `{"success":false}`)}, Refused},
		{"an old vLLM behind it", Generic, routes{reset: says(200, "")}, Unconfirmed},
		{"SGLang behind it", Generic, routes{radix: says(200, flushed)}, Confirmed},
		{"a busy SGLang behind it", Generic, routes{radix: says(400, "2 requests are running")}, Refused},
		{"one route exists and fails", Generic, routes{reset: says(503, "busy")}, Refused},
		{"400 for everything", Generic, routes{"*": says(400, "bad JSON")}, Unsupported},
		{"a web page for everything", Generic, routes{"*": says(200, "<!doctype html>")}, Unsupported},
		{"a stream for everything", Generic, routes{"*": says(200, "data: [DONE]\n\n", "Content-Type", "text/event-stream")}, Unsupported},
		{"hangs up", Generic, routes{"*": hangsUp}, Unsupported},
	} {
		t.Run(c.engine+"/"+c.name, func(t *testing.T) {
			got, err := serve(t, c.engine, c.routes).Flush(t.Context())
			if err != nil || got.Verdict != c.want {
				t.Fatalf("got %+v, %v; want %s", got, err, c.want)
			}
			if c.want == Refused && got.Replies[len(got.Replies)-1].Status == 404 {
				t.Errorf("the last reply is not the refusal: %+v", got.Replies)
			}
		})
	}
}

func TestFlushErasesEverySlotOnce(t *testing.T) {
	erased := captured(t, "llamacpp/slot_erase_idle")
	for name, handlers := range map[string]routes{
		"counted by /props": {"GET /props": captured(t, "llamacpp/props"), "*": erased},
		"counted by /slots": {"GET /props": says(404, ""), "GET /slots": captured(t, "llamacpp/slots"), "*": erased},
	} {
		flush, err := serve(t, "llamacpp", handlers).Flush(t.Context())
		var got []string
		for _, r := range flush.Replies {
			got = append(got, r.Request)
		}
		want := []string{"POST /slots/0?action=erase", "POST /slots/1?action=erase", "POST /slots/2?action=erase", "POST /slots/3?action=erase"}
		if err != nil || !slices.Equal(got, want) || flush.Replies[0].Body != `{"id_slot":0,"n_erased":2}` {
			t.Errorf("%s: got %+v, %v", name, flush, err)
		}
	}
}

// Above all, nothing may reach Transformers' /reset, whether or not it is recognised.
func TestFlushTouchesOnlyFlushRoutes(t *testing.T) {
	for engine, want := range map[string][]string{
		"transformers": nil, "mlx": nil, "tgi": nil,
		Generic: {"POST /reset_prefix_cache", "POST /flush_cache"},
	} {
		f := serve(t, engine, routes{})
		flush, err := f.Flush(t.Context())
		if asked, _ := f.requests(); err != nil || flush.Verdict != Unsupported || !slices.Equal(asked, want) {
			t.Errorf("%s: asked %v, got %+v, %v", engine, asked, flush, err)
		}
	}
}
