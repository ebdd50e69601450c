package api

import (
	"bytes"
	"encoding/json"
	"io"
	"mime/multipart"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"
)

// readWhole gives a piece each millisecond, from 1 ms on.
func readWhole(api *API, work Work, pieces ...string) *Reply {
	var r Reply
	r.Reset(api, 0, true)
	r.Expect(work)
	for i, piece := range pieces {
		r.Feed([]byte(piece), time.Duration(i+1)*ms)
	}
	r.Close(time.Hour)
	return &r
}

var two = Work{Rows: 2, Units: 2}

var wholeReplies = []struct {
	api    *API
	work   Work
	body   string
	want   Outcome
	says   string
	prompt int
	units  float64
}{
	{Embeddings, two, `{"data":[{"index":1,"embedding":[1e-3,-2]},{"embedding":[ -1 , 2 ],"index":0}],"usage":{"prompt_tokens":6,"total_tokens":6}}`, Completed, "", 6, 2},
	{Embeddings, two, `{"data":[{"embedding":"` + strings.Repeat(`AA\/`, 900) + `"},{"embedding":"AAAA"}]}`, Completed, "", NoCount, 2},
	{Embeddings, two, `{"data":[{"index":0,"embedding":[1]}],"usage":{"prompt_tokens":6}}`, Truncated, "1 of the 2", 6, 0},
	{Embeddings, two, `{"data":[{"embedding":[1]},{"embedding":[]}]}`, Truncated, "1 of the 2", NoCount, 0},
	{Embeddings, two, `{"data":[{"embedding":[1]},{"embedding":[null,null]}]}`, Truncated, "1 of the 2", NoCount, 0},
	{Embeddings, two, `{"data":[{"index":0,"embedding":[1]},{"index":0,"embedding":[1]}]}`, Malformed, "index 0", NoCount, 0},
	{Embeddings, two, `{"data":[{"embedding":[1,2]},{"embedding":[1,2,3]}]}`, Malformed, "2 and 3", NoCount, 0},
	{Embeddings, two, `{"data":[{"embedding":[1,NaN]},{"embedding":[1,2]}]}`, Malformed, "NaN", NoCount, 0},
	{Embeddings, two, `{"data":[{"embedding":[1,2]},{"embedding":[1,2`, Malformed, "not the JSON", NoCount, 0},
	{Embeddings, two, `{"error":{"message":"no \"room\" in [1,2]"}}`, StreamError, `no "room" in [1,2]`, NoCount, 0},
	{Embeddings, two, `<html>`, Malformed, "<html>", NoCount, 0},
	{Embeddings, two, `{"data":[]}`, Empty, "no result", NoCount, 0},
	{Embeddings, two, ``, Empty, "no body", NoCount, 0},
	{Rerank, two, `{"results":[{"index":1,"relevance_score":0,"document":{"text":"a"}},{"index":0,"relevance_score":-4.1}],"usage":{"total_tokens":8}}`, Completed, "", 8, 2},
	{Rerank, two, `[{"score":1,"index":1,"meta_info":{"prompt_tokens":3}},{"score":0.5,"index":0,"meta_info":{"prompt_tokens":5}}]`, Completed, "", 8, 2},
	{Rerank, two, `[{"score":1,"index":1,"meta_info":{"prompt_tokens":3}},{"score":0.5,"index":0}]`, Completed, "", NoCount, 2},
	{Rerank, Work{Rows: 1, Units: 5}, `{"results":[{"index":4,"relevance_score":1}]}`, Completed, "", NoCount, 5},
	{Rerank, two, `{"results":[{"index":0,"relevance_score":1},{"index":1,"relevance_score":null}]}`, Truncated, "1 of the 2", NoCount, 0},
	{Transcription, Work{1, 1.5}, `{"text":"","usage":{"type":"duration","seconds":2}}`, Completed, "", NoCount, 1.5},
	{Transcription, Work{1, 0}, `{"text":"a","usage":{"type":"duration","seconds":2}}`, Completed, "", NoCount, 2},
	{Transcription, Work{1, 0}, `{"text":"a","usage":{"input_tokens":9,"output_tokens":1}}`, Completed, "", 9, 0},
	{Transcription, Work{1, 1}, `{"usage":{"seconds":2}}`, Empty, "no result", NoCount, 0},
}

func TestRepliesWithoutAStream(t *testing.T) {
	for _, c := range wholeReplies {
		r := readWhole(c.api, c.work, c.body[:len(c.body)/2], c.body[len(c.body)/2:])
		if r.Outcome != c.want || !strings.Contains(r.Error, c.says) || r.Tokens().Prompt != c.prompt || r.Units != c.units || r.End != 2*ms {
			t.Errorf("%.100s: got %+v with %+v", c.body, r.Summary, r.Tokens())
		}
	}
}

func TestAReplyCompletesOnlyWithEveryRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		api, asked := rapid.SampledFrom([]*API{Embeddings, Rerank}).Draw(t, "api"), rapid.IntRange(1, 3).Draw(t, "asked")
		indexes := rapid.SliceOfN(rapid.IntRange(0, 3), 0, 4).Draw(t, "indexes")
		rows := []any{}
		for _, index := range indexes {
			rows = append(rows, map[string]any{"index": index, "embedding": []float64{-1e-9, 2}, "document": "[1,\"\\" + strings.Repeat("\x01", 100*index)})
		}
		body, _ := json.MarshalIndent(map[string]any{"data": rows}, "", " ")
		cut := rapid.IntRange(0, len(body)).Draw(t, "cut")
		r := readWhole(api, Work{asked, float64(asked)}, string(body[:cut]), string(body[cut:]))
		if all := slices.Equal(slices.Sorted(slices.Values(indexes)), []int{0, 1, 2}[:asked]); all != (r.Outcome == Completed) {
			t.Fatalf("%+v", r.Summary)
		}
	})
}

// FuzzWhole checks that a body has one outcome however it is split, and that squeezing keeps JSON valid.
func FuzzWhole(f *testing.F) {
	for _, c := range wholeReplies {
		f.Add(c.body, uint(30))
	}
	f.Fuzz(func(t *testing.T, body string, cut uint) {
		cut %= uint(len(body) + 1)
		for _, api := range []*API{Embeddings, Rerank, Transcription} {
			whole, split := readWhole(api, two, body), readWhole(api, two, body[:cut], body[cut:])
			if whole.Outcome == "" || whole.Outcome != split.Outcome || whole.Tokens() != split.Tokens() || !bytes.Equal(whole.body.kept, split.body.kept) {
				t.Fatalf("%s: whole it gives %+v, and split %+v", api.Path, whole.Summary, split.Summary)
			}
			if whole.Outcome == Completed && (len(whole.decoder.rows) < 2 || !json.Valid(whole.body.kept)) {
				t.Fatalf("%s completed with %s", api.Path, whole.body.kept)
			}
		}
	})
}

func vectors(rows, width int) []byte {
	row := `{"object":"embedding","embedding":[` + strings.Repeat("-0.012345678901234567,", width-1) + `1]}`
	return []byte(`{"data":[` + strings.Repeat(row+",", rows-1) + row + `],"usage":{"prompt_tokens":9}}`)
}

func feedVectors(r *Reply, body []byte, rows int) {
	r.Reset(Embeddings, 0, false)
	r.Expect(Work{rows, float64(rows)})
	for piece := range slices.Chunk(body, 16<<10) {
		r.Feed(piece, ms)
	}
}

func TestVectorsAreNeitherKeptNorAllocatedFor(t *testing.T) {
	var r Reply
	body := vectors(32, 4096)
	allocations := testing.AllocsPerRun(5, func() { feedVectors(&r, body, 32) })
	if r.Close(ms); allocations > 0 || len(r.body.kept) > 32*50 || r.Outcome != Completed {
		t.Errorf("%v allocations, and %d of %d bytes kept: %+v", allocations, len(r.body.kept), len(body), r.Summary)
	}
}

func BenchmarkEmbeddings(b *testing.B) {
	var r Reply
	body := vectors(32, 4096)
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		feedVectors(&r, body, 32)
		r.Close(ms)
	}
}

func TestTheWorkOfABody(t *testing.T) {
	for body, want := range map[string]Work{
		`{"input":["a","b"]}`: two, `{"input":[[1,2,3],[4]]}`: two, `{"input":[1,2,3]}`: {1, 1}, `{"input":"a"}`: {1, 1},
		`{"query":"q","documents":["a","b","c"],"top_n":2}`: {2, 3}, `{"documents":["a","b"],"top_n":0}`: two,
	} {
		if got := Rerank.Work([]byte(body)); got != want {
			t.Errorf("%s: got %v", body, got)
		}
	}
}

func TestAnUploadIsAFormThatOthersCanRead(t *testing.T) {
	clip := Audio(0.25, 1)
	form := Transcription.Form(map[string]jsontext.Value{"language": jsontext.Value(`"\u00e9"`), "a\r\n\"": jsontext.Value(`[1,"x"]`)}, nil)
	for _, body := range [][]byte{WithModel(form.Upload(form.Open(nil, nil), clip), "m"), WithModel(form.Upload(form.Open(nil, []byte(`"m"`)), clip), "other")} {
		read, err := multipart.NewReader(bytes.NewReader(body), Boundary).ReadForm(1 << 20)
		if err != nil {
			t.Fatal(err)
		}
		file, _ := read.File["file"][0].Open()
		data, _ := io.ReadAll(file)
		fields, _ := json.Marshal(read.Value)
		if !bytes.Equal(data, clip.Data) || string(fields) != `{"a%0D%0A%22":["1","x"],"language":["é"],"model":["m"]}` || Transcription.Work(body) != (Work{1, 0.25}) {
			t.Errorf("%d bytes of audio, %v and the fields %s", len(data), Transcription.Work(body), fields)
		}
	}
}
