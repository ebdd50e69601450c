package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// benched runs bench against a server that counts words. It returns the load in order, a request as its
// prompt or as its messages with their roles, and what was printed, with single spaces between the words.
func benched(t *testing.T, flags string) (load []string, printed, dir string) {
	t.Helper()
	var mu sync.Mutex
	byID := map[string]string{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct {
			Prompt   string
			Messages []struct{ Role, Content string }
			Output   int `json:"max_tokens"`
		}
		if !strings.HasSuffix(r.URL.Path, "completions") || json.NewDecoder(r.Body).Decode(&body) != nil ||
			strings.Contains(r.URL.Path, "chat") != (body.Messages != nil) {
			http.NotFound(w, r)
			return
		}
		for _, message := range body.Messages {
			body.Prompt += "<" + message.Role + "> " + message.Content
		}
		mu.Lock()
		byID[r.Header.Get("X-Request-Id")] = body.Prompt
		mu.Unlock()
		w.Header().Set("Content-Type", "text/event-stream")
		events(w, fmt.Sprintf(`{"choices":[{"text":"a","delta":{"content":"a"},"finish_reason":"length"}],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`,
			len(strings.Fields(body.Prompt)), body.Output), "[DONE]")
	}))
	defer server.Close()
	dir = folder(t)
	p := loadline(t, 0, "bench --base-url %s --model m --max-lag 20s --request-id-prefix load- --out %s %s", server.URL, dir, flags)
	for i := 0; byID[fmt.Sprint("load-", i)] != ""; i++ {
		load = append(load, byID[fmt.Sprint("load-", i)])
	}
	return load, strings.Join(strings.Fields(p.Out()+p.Err()), " "), dir
}

// sample gives the flags that send a file of internal/workload/testdata in order. More flags may follow its name.
func sample(t *testing.T, name string) string {
	t.Helper()
	name, flags, _ := strings.Cut(name, " ")
	file := filepath.Join(t.TempDir(), filepath.Base(name))
	if err := os.WriteFile(file, read(t, "../workload/testdata/"+name), 0o600); err != nil {
		t.Fatal(err)
	}
	return "--disable-shuffle --no-oversample --num-prompts 3 --output-len 8 --dataset-path " + file + " " + flags
}

func TestFilesOfPromptsAsUsersBringThem(t *testing.T) {
	t.Parallel()
	const deep, high, pilot = "How deep is the channel?", "When is high water?", "<system> Answer as a harbour pilot would.<user> "
	for file, want := range map[string]struct {
		load    []string
		warning string
	}{
		"questions-only.json":    {[]string{"How do tides form?", "Name three knots for mooring a boat.", "Why is the sea salty?"}, `not used: "id"`},
		"turns.jsonl":            {[]string{"Write two lines about a harbour.", "What is 12 times 12?", "Reverse a list in Go."}, "without its later turns"},
		"instructions.json":      {[]string{"Translate into French.\n\nThe ship is late.", "List two oceans.", "Give the opposite word.\n\nshallow"}, ""},
		"system-field.jsonl":     {[]string{pilot + deep, pilot + high, "<system> Answer in one word.<user> Is the lock open?"}, ""},
		"joined.csv":             {[]string{deep, high}, "the header again (first at line 3)"},
		"fenced.csv":             {[]string{deep, high}, "a Markdown fence (first at line 5)"},
		"gbk.txt --encoding gbk": {[]string{"航道有多深？", "什么时候涨潮？", "船闸开了吗？"}, ""},
		"gbk.txt":                {nil, "--encoding gbk"},
		"../internal/dataset/testdata/turns.parquet --dataset-name hf": {[]string{"Café?", "Tides?"}, "the prompt is empty (first at row 2)"},
	} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			load, printed, _ := benched(t, sample(t, file))
			if want.load != nil && !slices.Equal(load, want.load) {
				t.Errorf("the server saw %q, want %q", load, want.load)
			}
			says(t, printed, want.warning)
		})
	}
}

func TestHashIDsThatFitNoBlockSizeKeepTheirLengths(t *testing.T) {
	t.Parallel()
	load, printed, _ := benched(t, sample(t, "uneven-blocks.jsonl"))
	var lengths []int
	for _, prompt := range load {
		lengths = append(lengths, len(strings.Fields(prompt)))
	}
	if !slices.Equal(lengths, []int{900, 1300, 2500}) {
		t.Errorf("the server saw prompts of %v words", lengths)
	}
	says(t, printed, "a block size of 512 tokens is assumed")
}

func TestATraceOfCompactDatesLastsAsLongAsItSays(t *testing.T) {
	t.Parallel()
	_, _, dir := benched(t, sample(t, "compact-times.csv"))
	f := open(t, dir)
	var offsets []time.Duration
	for record, err := range f.Records(&f.Attempts[len(f.Attempts)-1]) {
		if err != nil {
			t.Fatal(err)
		}
		offsets = append(offsets, record.Scheduled)
	}
	if slices.Sort(offsets); !slices.Equal(offsets, []time.Duration{0, time.Second, 2 * time.Second}) {
		t.Errorf("the requests were due at %v", offsets)
	}
}

func TestACommandLineOfInferenceX(t *testing.T) {
	t.Parallel()
	load, printed, _ := benched(t, "--backend vllm --endpoint /v1/completions --dataset-name random --random-input-len 21 --random-output-len 10 "+
		"--random-range-ratio 0.8 --num-prompts 60 --max-concurrency 4 --request-rate inf --ignore-eos --num-warmups 8 "+
		"--percentile-metrics ttft,tpot,itl,e2el --use-chat-template --dsv4 --trust-remote-code --range-style inferencex")
	// The template is one word, and the other 20 are drawn from 16 up.
	for _, prompt := range load {
		if words := strings.Fields(prompt); words[0] != "<user>" || len(words) < 17 || len(words) > 21 {
			t.Errorf("the server saw %q", prompt)
		}
	}
	if says(t, printed, "prompts of 17 to 21 tokens", "outputs of 8 to 10 tokens"); len(load) != 60 {
		t.Errorf("the server saw %d requests", len(load))
	}
}
