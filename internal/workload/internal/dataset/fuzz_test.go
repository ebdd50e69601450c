package dataset

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func FuzzTraceTable(f *testing.F) {
	fuzz(f, Trace, azure, burstGPT, "time;input_length;output_length\n1/2/24 1:02 PM +01;1,0;1 000")
}
func FuzzTraceJSON(f *testing.F) { fuzz(f, Trace, mooncake) }
func FuzzShareGPT(f *testing.F)  { fuzz(f, ShareGPT, shareGPT) }
func FuzzCustom(f *testing.F) {
	fuzz(f, Custom, custom, "prompt\nhi", `{"prompt":[1]}`, `{"system":"s","instruction":"i","input":"x"}`, `{"system":"s","turns":["a"]}`, `{"messages":[{"role":"user","content":[{"text":"a"}]}],"tools":[]}`)
}
func FuzzBatch(f *testing.F)     { fuzz(f, Batch, batch) }
func FuzzText(f *testing.F)      { fuzz(f, Text, text, "\xff\xfea\x00") }
func FuzzDetection(f *testing.F) { fuzz(f, "", azure, shareGPT, text, zipped(custom)) }

// fuzz checks that whatever is accepted can be used: times lie within the span, and prompts are JSON even when salted.
func fuzz(f *testing.F, layout string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		file, err := readFrom(strings.NewReader(content), options{Dataset: layout})
		if err != nil {
			return
		}
		defer file.Close()
		for row, err := range file.All() {
			if err != nil || row.At < 0 || row.At > file.Span || row.Input < 1 || row.Output < 0 || row.Output > MaxTokens {
				t.Fatalf("row %+v, error %v", row, err)
			}
			if row.Kind == NoPrompt {
				continue
			}
			p, err := file.Prompt(row)
			if salted := jsontext.Value(slices.Concat(p.Before, []byte("1,"), p.After)); err != nil || !salted.IsValid() {
				t.Fatalf("prompt %s, error %v", salted, err)
			}
		}
	})
}

// BenchmarkRead shows how time grows with the rows of a file.
func BenchmarkRead(b *testing.B) {
	header, rows, _ := strings.Cut(azure, "\n")
	for _, c := range []struct{ name, header, twoRows string }{
		{"azure", header + "\n", rows}, {"mooncake", "", mooncake}, {"sharegpt", "", shareGPT + shareGPT},
	} {
		for _, n := range []int{20_000, 200_000} {
			body := strings.Repeat(c.twoRows, n/2)
			b.Run(fmt.Sprintf("%s/%d", c.name, n), func(b *testing.B) {
				for b.Loop() {
					file, err := readFrom(io.MultiReader(strings.NewReader(c.header), strings.NewReader(body)), options{})
					if err != nil {
						b.Fatal(err)
					}
					file.Close()
				}
			})
		}
	}
}
