package workload

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/loadcore"
)

// composedBody is a body of embeddings, a rerank or a chat with media.
type composedBody struct {
	Item      `json:"-"`
	Input     []string `json:"input"`
	Query     string   `json:"query"`
	Documents []string `json:"documents"`
	Messages  []struct {
		Content []struct {
			Text  string            `json:"text"`
			Image map[string]string `json:"image_url"`
			Audio struct {
				Data []byte `json:"data"`
			} `json:"input_audio"`
		} `json:"content"`
	} `json:"messages"`
}

func composedBodies(t *testing.T, w loadcore.Workload, salt string, count int) (bodies []composedBody) {
	t.Helper()
	fit := Fit{Lexicon: DefaultLexicon(), ContextLimit: 512}
	fit.Lexicon.Overhead = 2
	batch := must(open(t, w).Draw(fit, Draw{Salt: salt, Count: count, Verbatim: true}))
	for i := range count {
		body := composedBody{Item: must(batch.Item(i, []byte("before")))}
		if w.API != "openai-audio" {
			if err := json.Unmarshal(body.Body, &body); err != nil {
				t.Fatalf("%v: %.300s", err, body.Body)
			}
		}
		bodies = append(bodies, body)
	}
	return bodies
}

func TestBatchesHaveExactAndDistinctPrompts(t *testing.T) {
	for _, c := range []struct {
		api                   string
		queryLen, query, each int
	}{{"openai-embeddings", 0, 0, 510}, {"vllm-rerank", 0, 256, 254}, {"vllm-rerank", 10, 10, 500}} {
		seen := map[string]bool{}
		for _, body := range composedBodies(t, loadcore.Workload{Dataset: Random, API: c.api, InputLen: 512, OutputLen: 9, BatchSize: 3, QueryLen: c.queryLen}, "", 4) {
			for _, prompt := range slices.Concat(body.Input, body.Documents) {
				if seen[prompt] = true; len(strings.Fields(prompt)) != c.each {
					t.Errorf("%+v: a prompt of %d words", c, len(strings.Fields(prompt)))
				}
			}
			if len(strings.Fields(body.Query)) != c.query || body.AskedPrompt != 3*512 || body.AskedOutput != 0 || bytes.Contains(body.Body, []byte("_")) {
				t.Errorf("%+v: asked for %d and %d tokens, in a body that ends %s", c, body.AskedPrompt, body.AskedOutput, body.Body[len(body.Body)-60:])
			}
		}
		if len(seen) != 12 {
			t.Errorf("%+v: %d different prompts", c, len(seen))
		}
	}
}

func TestAFileGivesARerankItsQueryAndDocuments(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.txt")
	must(0, os.WriteFile(path, []byte("a\nb\nc\nd\ne\nf\ng\n"), 0o600))
	w := loadcore.Workload{Dataset: Text, Path: path, API: "vllm-rerank", BatchSize: 2, InOrder: true}
	second := composedBodies(t, w, "", 2)[1]
	if string(second.Body) != `{"query":"d","documents":["e","f"]}` || second.AskedPrompt != loadcore.NoCount || must(open(t, w).RowsWithin(Fit{})) != 2 {
		t.Errorf("got %s, asking for %d", second.Body, second.AskedPrompt)
	}
}

func TestMadeUpMediaAreNewInEachRequestAndFixedByTheSalt(t *testing.T) {
	w := loadcore.Workload{Dataset: Random, Chat: true, InputLen: 10, OutputLen: 1, Media: loadcore.Media{
		MinItems: 1, MaxItems: 3, AudioSeconds: 0.01, Sizes: []loadcore.ImageSize{{Height: 16, Width: 16, Weight: 3}, {Height: 64, Width: 64, Weight: 1}},
	}}
	bodies := append(composedBodies(t, w, "a", 200), composedBodies(t, w, "b", 200)...)
	seen, images, large := map[string]bool{}, 0, 0
	for _, body := range bodies {
		parts := body.Messages[0].Content
		for _, part := range parts[1 : len(parts)-1] {
			if seen[part.Image["url"]], images = true, images+1; len(part.Image["url"]) > 2000 {
				large++
			}
		}
		clip := api.Recognise(parts[len(parts)-1].Audio.Data)
		if seen[string(clip.Data)] = true; len(strings.Fields(parts[0].Text)) != 8 || clip.Seconds() != 0.01 {
			t.Fatalf("got %.200s", body.Body)
		}
	}
	// 800 images are expected, a quarter of them large.
	if len(seen) != images+400 || images < 740 || images > 860 || large < 155 || large > 245 {
		t.Errorf("%d different items, with %d images of which %d are large", len(seen), images, large)
	}
	if !bytes.Equal(bodies[7].Body, composedBodies(t, w, "a", 200)[7].Body) {
		t.Error("one salt gave two bodies")
	}
}

func TestMediaFilesAreUsedInTurnAndHeldToTheirDigest(t *testing.T) {
	dir := t.TempDir()
	files := map[string][]byte{"a.WAV": api.Audio(0.01, 1).Data, "b.wav": api.Audio(0.02, 2).Data, "._a.wav": {0}, "words.txt": {'a'}}
	for name, data := range files {
		must(0, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	w := open(t, loadcore.Workload{Dataset: Random, API: "openai-audio", Media: loadcore.Media{Path: dir, MinItems: 1, MaxItems: 1}}).Spec()
	bodies := composedBodies(t, w, "", 2)
	if both := slices.Concat(bodies[0].Body, bodies[1].Body); !bytes.Contains(both, files["a.WAV"]) || !bytes.Contains(both, files["b.wav"]) {
		t.Error("two requests did not send the two files")
	}
	batch := must(open(t, w).Draw(Fit{}, Draw{Count: 2}))
	for _, name := range []string{"a.WAV", "b.wav"} {
		must(0, os.WriteFile(filepath.Join(dir, name), api.Audio(0.01, 3).Data, 0o600))
	}
	_, during := batch.Item(0, nil)
	if _, after := Open(w); during == nil || after == nil || !strings.Contains(after.Error(), "has changed") {
		t.Errorf("during a run: %v; after it: %v", during, after)
	}
}

func TestWhatAnAPICannotTakeIsRefused(t *testing.T) {
	image := func(side, count int) loadcore.Media {
		return loadcore.Media{MinItems: count, MaxItems: count, Sizes: []loadcore.ImageSize{{Height: side, Width: side, Weight: 1}}}
	}
	clip := loadcore.Media{AudioSeconds: 1}
	for want, w := range map[string]loadcore.Workload{
		"holds one prompt":         {BatchSize: 2},
		"from 1 to 2048":           {API: "openai-embeddings", BatchSize: 2049},
		"leave some of the input":  {API: "vllm-rerank", QueryLen: 10},
		"takes no images or audio": {Media: image(16, 1)},
		"takes no audio":           {API: "anthropic-messages", Media: clip},
		"takes one clip":           {API: "openai-audio"},
		"the limit is 22":          {Chat: true, Media: image(4096, 3)},
		"each side":                {Chat: true, Media: image(0, 1)},
		"every prompt the same":    {API: "openai-responses", Fields: `{"input":"a"}`},
		"without a stream":         {API: "openai-audio", Media: clip, Fields: `{"stream":true}`},
		"its reply JSON":           {API: "openai-audio", Media: clip, Fields: `{"response_format":"srt"}`},
	} {
		w.Dataset, w.InputLen, w.OutputLen = Random, 10, 1
		if _, err := Open(w); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", want, err)
		}
	}
}
