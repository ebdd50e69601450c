package e2e

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/loadcore"
)

// Pieces of a chat reply to a request for 40 tokens.
const (
	sseWord  = `data: {"choices":[{"delta":{"content":" a"}}]}` + "\n\n"
	sseStop  = `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\n"
	sseUsage = `data: {"choices":[],"usage":{"prompt_tokens":40,"completion_tokens":40}}` + "\n\n"
	sseDone  = "data: [DONE]\n\n"
)

// benchStreams measures 10 requests. Each that odd picks gets the writes, and the rest a healthy reply.
// The writes are further apart than a host stalls, which would merge them.
func benchStreams(t *testing.T, odd func(id string) bool, flags string, writes ...string) (benchResult, []loadcore.Record) {
	server := serve(t, http.NotFoundHandler(), func(w http.ResponseWriter, r seen) bool {
		if !isGeneration(r) {
			return false
		}
		id := r.header.Get("X-Request-Id")
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("X-Request-Id", "server-"+id)
		if !measured(r) || !odd(id) {
			reply(w, r)
			return true
		}
		for i, write := range writes {
			time.Sleep(100*time.Millisecond + time.Duration(i)*3*time.Second)
			_, _ = io.WriteString(w, write)
			w.(http.Flusher).Flush()
		}
		return true
	})
	got := bench(t, 0, server.URL, "--backend openai-chat --random-output-len 40 --num-prompts 10 --request-id-prefix m- "+flags)
	reportOf(t, got.dir)
	stored := open(t, got.dir)
	var records []loadcore.Record
	for record, err := range stored.Records(&stored.Attempts[0]) {
		if err != nil || record.RequestID != fmt.Sprint("server-m-", record.Index) {
			t.Fatalf("%v, in %+v", err, record)
		}
		records = append(records, record)
	}
	return got, records
}

// printed ignores where the lines were wrapped.
func printed(got benchResult, words string) bool {
	return strings.Contains(strings.Join(strings.Fields(got.printed), " "), words)
}

func every(string) bool { return true }

func TestAFailedStreamIsNeverGood(t *testing.T) {
	t.Parallel()
	everySecond := func(id string) bool { return id[len(id)-1]%2 == 1 }
	for name, c := range map[string]struct{ wire, kind string }{
		"error-event":  {sseWord + "event: error\n: worker lost\n\n" + sseDone, "stream_error"},
		"cancelled":    {sseWord + strings.Replace(sseStop, "stop", "cancelled", 1) + sseUsage + sseDone, "unknown_finish:cancelled"},
		"bare-done":    {sseWord + sseDone, "truncated"},
		"zero-tokens":  {sseStop + `data: {"usage":{"completion_tokens":0}}` + "\n\n" + sseDone, "empty"},
		"far too long": {strings.Repeat(sseWord, 2000) + sseStop + sseDone, "runaway"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, _ := benchStreams(t, everySecond, "--goodput ttft:60000", c.wire)
			if got.Loadline.Good != 5 || !maps.Equal(got.Loadline.Failures, map[string]int{c.kind: 5}) || !strings.Contains(got.printed, c.kind) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestAnUnusualStreamThatSucceededIsGood(t *testing.T) {
	t.Parallel()
	thoughts := func(delta string) string {
		return strings.Repeat(`data: {"choices":[{"delta":{`+delta+`}}]}`+"\n\n", 30)
	}
	answer := strings.Repeat(sseWord, 10) + sseStop
	for name, wire := range map[string]string{
		"no-done":           strings.Repeat(sseWord, 40) + sseStop + sseUsage,
		"falsy-error":       strings.Repeat(`data: {"choices":[{"delta":{"content":" a"}}],"error":false}`+"\n\n", 40) + sseStop + sseUsage + sseDone,
		"reasoning-details": thoughts(`"reasoning_details":[{"type":"reasoning.text","text":" hm"}]`) + answer + sseUsage + sseDone,
		"reasoning-apart": thoughts(`"reasoning_content":" hm"`) + answer +
			`data: {"usage":{"prompt_tokens":40,"completion_tokens":10,"total_tokens":80,"completion_tokens_details":{"reasoning_tokens":30}}}` + "\n\n" + sseDone,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, records := benchStreams(t, every, "--goodput ttft:60000", wire)
			if got.Loadline.Good != 10 || *got.OutputTokens != 400 || slices.ContainsFunc(records, func(r loadcore.Record) bool { return r.Chunks != 40 }) {
				t.Errorf("got %+v, and the record %+v", got, records[0])
			}
		})
	}
}

func TestABufferedReplyMeetsNoTPOTObjective(t *testing.T) {
	t.Parallel()
	for name, content := range map[string]string{
		"lump":      strings.Replace(sseWord, " a", strings.Repeat(" a", 40), 1),
		"one write": strings.Repeat(sseWord, 40),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got, _ := benchStreams(t, every, "--goodput tpot:7", content+sseStop+sseUsage+sseDone); got.Completed != 10 || got.Loadline.Good != 0 ||
				!printed(got, "10 of 10 completed replies arrived all at once") {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestBigChunksAreNamedWithTheirBias(t *testing.T) {
	t.Parallel()
	half := strings.Replace(sseWord, " a", strings.Repeat(" a", 20), 1)
	// 19 of the 39 tokens that TPOT divides by had come already.
	if got, _ := benchStreams(t, every, "", half, half+sseStop+sseUsage+sseDone); !printed(got, "chunks of 20 tokens") || !printed(got, "48.7% too low") {
		t.Errorf("got %+v", got)
	}
}
