package store

import (
	"encoding/hex"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/loadline/loadline/loadcore"
)

// appendRecord appends the line that pack would write for a record, with its free text passed through change.
// Reflection takes five times as long, on a core that may be sending the load. A test holds the two to the same bytes.
func appendRecord(out []byte, seq int, r *loadcore.Record, change func(string) string) []byte {
	number := func(key string, n int64, shown bool) {
		if shown || n != 0 {
			out = strconv.AppendInt(append(out, key...), n, 10)
		}
	}
	text := func(key, s string, shown bool) {
		if shown || s != "" {
			out, _ = jsontext.AppendQuote(append(out, key...), s) // invalid UTF-8 becomes U+FFFD
		}
	}
	float := func(key string, x float64) {
		if x != 0 {
			out = jsontext.AppendFloat(append(out, key...), x, 64)
		}
	}
	flag := func(key string, is, shown bool) {
		if shown || is {
			out = strconv.AppendBool(append(out, key...), is)
		}
	}
	const always, unlessZero = true, false
	number(`{"seq":`, int64(seq), always)
	number(`,"index":`, int64(r.Index), always)
	text(`,"phase":`, string(r.Phase), always)
	text(`,"agent":`, change(r.Agent), always)
	number(`,"endpoint":`, int64(r.Endpoint), always)
	out = append(hex.AppendEncode(append(out, `,"body_sha256":"`...), r.BodySHA256[:]), '"')
	number(`,"class":`, int64(r.Class), unlessZero)
	number(`,"adapter":`, int64(r.Adapter), unlessZero)
	number(`,"turn":`, int64(r.Turn), unlessZero)
	float(`,"repeated_share":`, r.Repeated)
	text(`,"outcome":`, string(r.Outcome), always)
	number(`,"status":`, int64(r.Status), always)
	text(`,"error":`, change(r.Error), always)
	text(`,"finish_reason":`, change(r.FinishReason), always)
	text(`,"request_id":`, change(r.RequestID), unlessZero)
	number(`,"scheduled_ns":`, int64(r.Scheduled), always)
	number(`,"start_ns":`, int64(r.Start), always)
	number(`,"sent_ns":`, int64(r.Sent), always)
	number(`,"ended_ns":`, int64(r.Ended), always)
	number(`,"send_lag_ns":`, int64(r.SendLag), always)
	number(`,"read_lag_ns":`, int64(r.ReadLag), always)
	number(`,"slot_wait_ns":`, int64(r.SlotWait), always)
	number(`,"connect_ns":`, int64(r.Connect), always)
	number(`,"ttft_ns":`, int64(r.TTFT), always)
	number(`,"answer_ns":`, int64(r.Answer), always)
	number(`,"e2el_ns":`, int64(r.E2EL), always)
	number(`,"chunks":`, int64(r.Chunks), always)
	flag(`,"textless":`, r.Textless, always)
	number(`,"bursts":`, int64(r.Bursts), unlessZero)
	number(`,"first_burst_tokens":`, int64(r.FirstBurstTokens), unlessZero)
	flag(`,"buffered":`, r.Buffered, unlessZero)
	flag(`,"whole":`, r.Whole, unlessZero)
	float(`,"units":`, r.Units)
	number(`,"prompt_tokens":`, int64(r.PromptTokens), always)
	number(`,"output_tokens":`, int64(r.OutputTokens), always)
	number(`,"cached_tokens":`, int64(r.CachedTokens), always)
	number(`,"hidden_tokens":`, int64(r.HiddenTokens), unlessZero)
	number(`,"asked_prompt_tokens":`, int64(r.AskedPrompt), always)
	number(`,"asked_output_tokens":`, int64(r.AskedOutput), always)
	out = append(out, `,"gaps_us":[`...)
	for i, gap := range r.Gaps {
		number(","[:min(i, 1)], int64(gap), always)
	}
	out = append(out, ']')
	text(`,"text":`, change(r.Text), unlessZero)
	return append(out, "}\n"...)
}
