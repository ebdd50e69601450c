package dataset

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/loadline/loadline/loadcore"
)

type options = loadcore.Workload

const (
	azure    = "TIMESTAMP,ContextTokens,GeneratedTokens\n2024-03-21 09:30:03.2500000,4700,10\n2024-03-21 09:30:04.7500000,120,27\n"
	burstGPT = "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n5,GPT-4,4700,10,4710,API log\n6.5,ChatGPT,120,27,147,API log\n"
	mooncake = `{"timestamp": 0, "input_length": 4700, "output_length": 10, "hash_ids": [0,1,2,3,4,5,6,7,8,9]}
{"timestamp": 1500, "input_length": 120, "output_length": 27, "hash_ids": [0]}
`
	twoRequests = "trace 0s:4700+10 1.5s:120+27"

	shareGPT = `[
  {"id": "1", "conversations": [
    {"from": "human", "value": "Café {\"x\": ["},
    {"from": "gpt", "value": "12345678"}]}
]
`
	custom = `{"prompt": "Café", "output_tokens": 2}` + "\n" + `{"messages": [{"role": "user", "content": "Hi"}]}` + "\n"
	batch  = `{"custom_id": "1", "method": "POST", "url": "/v1/completions", "body": {"prompt": "Café", "max_tokens": 2}}` + "\n"
	text   = "Café, or tea?\nprompt\n"
)

func readFrom(in io.Reader, o options) (*File, error) {
	return read(o, func(r *reader) error { return r.readStream(in) })
}

// summary spells out all that a file holds.
func summary(in io.Reader, o options) (rows string, notes []string, err error) {
	return spell(readFrom(in, o))
}

func spell(f *File, openErr error) (rows string, notes []string, err error) {
	if err = openErr; err != nil {
		return "", nil, err
	}
	defer f.Close()
	rows = f.Layout
	for row, err := range f.All() {
		if err != nil {
			return "", nil, err
		}
		if row.Kind == NoPrompt {
			rows += fmt.Sprintf(" %v:%d+%d", row.At, row.Input, row.Output)
			continue
		}
		p, err := f.Prompt(row)
		if err != nil {
			return "", nil, err
		}
		rows += fmt.Sprintf(" %s^%s+%d", p.Before, p.After, row.Output)
	}
	return rows, f.Notes, nil
}

func expect(t *testing.T, name, content string, o options, want string) {
	t.Helper()
	if got, _, err := summary(strings.NewReader(content), o); got != want {
		t.Errorf("%s: got %q and error %v, want %q", name, got, err, want)
	}
}

func encoded(e encoding.Encoding) func(string) string {
	return func(s string) string {
		out, _ := e.NewEncoder().String(s)
		return out
	}
}

func zipped(s string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	io.WriteString(w, s) //nolint:errcheck // a buffer cannot fail
	w.Close()
	return out.String()
}

func TestEveryLayoutHoweverItWasSaved(t *testing.T) {
	utf16 := encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	packer, _ := zstd.NewWriter(nil)
	saves := map[string]func(string) string{
		"clean":            func(s string) string { return s },
		"BOM":              func(s string) string { return "\ufeff" + s },
		"CRLF":             crlf,
		"CR":               strings.NewReplacer("\n", "\r").Replace,
		"no final newline": strings.TrimSpace,
		"blank lines": func(s string) string {
			return strings.Repeat("\n ", 99) + "\n" + strings.ReplaceAll(s, "\n", "\n\n \n")
		},
		"DOS end mark":       func(s string) string { return s + "\x1a" },
		"UTF-16":             utf16,
		"UTF-16BE, no BOM":   encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		"UTF-32":             encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)),
		"Windows-1252":       encoded(charmap.Windows1252),
		"gzip of UTF-16 DOS": func(s string) string { return zipped(utf16(crlf(s))) },
		"zstd":               func(s string) string { return string(packer.EncodeAll([]byte(s), nil)) },
	}
	for content, want := range map[string]string{
		azure: twoRequests, burstGPT: twoRequests, mooncake: twoRequests,
		shareGPT: `sharegpt "^Café {\"x\": ["+2`,
		custom:   `custom "^Café"+2 [{"content":"^Hi","role":"user"}]+0`,
		batch:    `batch "^Café"+2`,
		text:     `text "^Café, or tea?"+0 "^prompt"+0`,
	} {
		for name, save := range saves {
			expect(t, name, save(content), options{}, want)
		}
		if got, _, err := summary(iotest.OneByteReader(strings.NewReader(crlf(content))), options{}); got != want {
			t.Errorf("a byte at a time: got %q and error %v, want %q", got, err, want)
		}
		if content != text {
			expect(t, "title", "Exported on Monday, by ops\n# v2\n\n"+content, options{}, want)
			expect(t, "Markdown", "```\n"+content+"```\n", options{}, want)
		}
	}
}

func TestTracesAsPeopleSpellThem(t *testing.T) {
	dates := func(first, second string) string {
		return fmt.Sprintf("TIMESTAMP,ContextTokens,GeneratedTokens\n%q,4700,10\n%q,120,27", first, second)
	}
	numbers := func(first, second string) string {
		return fmt.Sprintf(`{"timestamp":%s,"input_length":4700,"output_length":10}{"timestamp":%s,"input_length":120,"output_length":27}`, first, second)
	}
	for _, content := range []string{
		"sep=;\nTimestamp;Request tokens;Response tokens\n5,25;4700,0;10\n;;\n6,75;120;27;",
		"GENERATED_TOKENS\t\tcontext tokens\ttimestamp\n10\t\t4,700\t2024-03-21T09:30:03Z\n27\t\t120\t2024-03-21T09:30:04.5Z",
		",Time (ms), Input Tokens, Output Tokens\n0, 10, \"4 700\", 10\n,Time (ms), Input Tokens, Output Tokens\n1, 1510, 1.2E+02, 27",
		`[{"Timestamp":"0","Input_Length":"4700","Output_Length":10.0},{"output_length":27,"input_length":120,"timestamp":1500.0}]`,
		dates("2024-05-10 00:00:00+00:00", "2024-05-10 00:00:01.500000+00:00"),
		dates("2024-05-10T05:30:00+0530", "2024-05-09 20:30:01,5 -03:30"),
		dates("2024/5/10 0:00", "2024/5/10 0:00:01.5"),
		dates("11/16/2023 11:59:59 AM", "11/16/2023 12:00:00.5 PM"),
		dates("12/11/2023 23:59:59", "13/11/2023 00:00:00.5"),
		dates("11/12/23 23:59:59", "11/13/23 00:00:00.5"),
		dates("01.02.2024 23:59:59", "02.02.2024 00:00:00,5"),
		dates("01/02/2024 10:00:00", "01/02/2024 10:00:01.5"),
		dates("16 Nov 2023 09:30:03 UTC", "Nov 16, 2023 09:30:04.5 GMT"),
		numbers("0.25", "1.75"),
		numbers("-0.5", "1"),
		numbers("1700000000.123456789", "1700000001.623456789"),
		numbers("1700000000000", "1700000001500"),
		numbers("1700000000000000001", "1700000001500000001"),
	} {
		expect(t, content, content, options{}, twoRequests)
	}
	expect(t, "unsorted", numbers("9000", "7500"), options{}, "trace 1.5s:4700+10 0s:120+27")
	expect(t, "a unit", numbers("1", "4"), options{TimeUnit: "500ms"}, twoRequests)
	expect(t, "days", dates("45246.5", "45246.75"), options{TimeUnit: "d"}, "trace 0s:4700+10 6h0m0s:120+27")
	expect(t, "one model", burstGPT, options{TraceModel: "chatgpt"}, "trace 0s:120+27")
	expect(t, "own names", "at,in,out\n0,4700,10\n1.5,120,27", options{Columns: map[string]string{"time": "at", "input": "in", "output": "out"}}, twoRequests)
}

func TestPromptsAsPeopleSpellThem(t *testing.T) {
	for content, want := range map[string]string{
		`["a", "b"]`:                           `custom "^a"+0 "^b"+0`,
		`{"Prompt": ["a"], "max_tokens": "4"}`: `custom "^a"+4`,
		`{"prompt": [1, 2]}`:                   `custom [^1,2]+0`,
		"id,prompt\n1,\"a,\nb\"":               `custom "^a,\nb"+0`,
		`{"messages": [{"role": "User ", "content": "a"}, {"role": "assistant", "content": "12345"}]}`: `custom [{"content":"^a","role":"user"}]+2`,
		"[INST] a [/INST]\n{name} is b": `text "^[INST] a [/INST]"+0 "^{name} is b"+0`,
	} {
		expect(t, content, content, options{}, want)
	}
	expect(t, "forced", `{"a": 1}`, options{Dataset: Text}, `text "^{\"a\": 1}"+0`)
}

func TestANamedEncoding(t *testing.T) {
	const gbk = "\xba\xbd\xb5\xc0"
	for content, want := range map[string]string{
		gbk: `text "^航道"+0`, "prompt\r\n" + gbk: `custom "^航道"+0`, zipped(`{"prompt":"` + gbk + `"}`): `custom "^航道"+0`,
	} {
		expect(t, content, content, options{Encoding: "GBK"}, want)
	}
	expect(t, "a backslash as a second byte", "[\"\x95\x5c\"]", options{Encoding: "shift_jis"}, `custom "^表"+0`)
	for name, want := range map[string]string{"": "--encoding gbk", "utf-8": "garbled: not valid utf-8", "klingon": "is not known"} {
		if _, notes, err := summary(strings.NewReader(gbk), options{Encoding: name}); !strings.Contains(fmt.Sprint(notes, err), want) {
			t.Errorf("%q gave %q and error %v, want %q", name, notes, err, want)
		}
	}
}

func TestBlockSizeIsDetected(t *testing.T) {
	for want, rows := range map[int][][2]int{512: {{513, 2}, {100, 1}}, 16: {{33, 3}}, 64: {{640, 10}}, 128: {{1000, 7}, {300, 2}}} {
		var content strings.Builder
		for _, row := range rows {
			fmt.Fprintf(&content, `{"timestamp":0,"input_length":%d,"output_length":1,"hash_ids":[1%s]}`, row[0], strings.Repeat(",1", row[1]-1))
		}
		f, err := readFrom(strings.NewReader(content.String()), options{})
		if err != nil {
			t.Fatal(err)
		}
		if f.Close(); f.BlockSize != want {
			t.Errorf("%v gave blocks of %d, want %d", rows, f.BlockSize, want)
		}
	}
}

func TestWhatIsLeftOutOrAssumedIsCounted(t *testing.T) {
	for content, want := range map[string]string{
		burstGPT + "7,GPT-4,9,0,9,API log\n\n8,GPT-4,9,0,9,API log": "2 rows skipped: no output tokens, which marks a failed request (first at line 4)",
		mooncake + strings.Replace(mooncake, "[0]", "[0,1,2]", 1): "no one block size fits the hash ids, so a block size of 512 tokens is assumed, " +
			"which does not fit 1 row of 4; their lengths stand, but their sharing may not; see --trace-block-size",
		`{"turns": ["a", "b"]}`:                                    "1 row shortened: only one question of a conversation is sent, without its later turns, which --turns all sends (first at line 1)",
		"Our traffic\n" + azure:                                    "1 row passed over: above the data, taken for a title (first at line 1)",
		custom + `{"prompt": " "}`:                                 "1 row skipped: the prompt is empty (first at line 3)",
		custom + `{"prompt": "What is this?", "image": "cat.png"}`: "1 row skipped: it refers to an image, video or audio file (first at line 3)",
		"timestamp,input_length,output_length\n0,1,1\n90000,1,1":   "times are taken to be in ms, so the trace lasts 1m30s; if not, pass --trace-time-unit",
		batch + `{"body": {"prompt": "a", "n": 2}}`:                "1 row skipped: it asks for several choices, whose tokens cannot be timed as one stream (first at line 2)",
	} {
		if _, notes, err := summary(strings.NewReader(content), options{}); len(notes) == 0 || notes[0] != want {
			t.Errorf("got %q and error %v, want %q", notes, err, want)
		}
	}
}

func TestAWrongFileIsRefusedWithItsLineAndCause(t *testing.T) {
	const head = "TIMESTAMP,ContextTokens,GeneratedTokens\n"
	for content, want := range map[string]string{
		"":                                    "the file is empty",
		head:                                  "no usable row",
		"PAR1\x15\x04":                        "Parquet",
		"when,model,in,out\n5,gpt-4,472,18\n": "neither JSON nor a known header",
		"0,100,20\n1,200,30\n":                "neither JSON nor a known header",
		"\ntimestamp,input_length\n":          "line 2: a trace needs the output's length",
		"ts,ts,input_length,output_length\n":  `line 1: "ts" is named twice`,
		"title\n" + azure + "\n2024-03-21 09:30:06,many,1":        `line 6: ContextTokens is "many", which is not a whole number`,
		azure + "2024-03-21 09:30:06,-5,1":                        "line 4: ContextTokens is \"-5\", which is not from 0 to",
		azure + "2024-03-21 09:30:06,4.000,1":                     "line 4: ContextTokens is \"4.000\", which may be thousands",
		azure + "2024-03-21 09:30:06,4,700,1":                     "line 4: the row has 4 cells",
		azure + "2024-03-21 09:30:06,48":                          "line 4: GeneratedTokens is empty",
		azure + "\"2024-03-21 09:30:06,4,1\n\n":                   "line 4: extraneous or missing \"",
		azure + "2024-03-21 09:30:06Z,4,1":                        "line 4: TIMESTAMP is \"2024-03-21 09:30:06Z\", which is a date with a time zone",
		azure + "2023-02-30 09:30:06,4,1":                         "line 4: TIMESTAMP",
		azure + "0001-01-01 00:00:00,4,1":                         "more than a century",
		head + "17:03.9,1,1":                                      "line 2: TIMESTAMP is \"17:03.9\", which is neither",
		head + "45246.76,1,1":                                     "--trace-time-unit",
		head + "01/02/2024 10:00,1,1\n02/02/2024 10:00,1,1":       "line 3: no date shows whether the day or the month comes first",
		head + "13/02/2024 10:00,1,1\n02/14/2024 10:00,1,1":       "line 2 has the day first and line 3 the month",
		mooncake + "\n" + `{"timestamp": 9, "input_le`:            "line 4: the row is not valid JSON",
		mooncake + `{"prompt": "a"}`:                              "line 3: this row has the custom layout",
		"```\nprompt\na\n```\nHope this helps!":                   "line 5: text follows the Markdown fence",
		`{"turns": [{"role": "user"}]}`:                           "line 1: turns must be a list of the user's questions",
		strings.Replace(mooncake, "[0]", "[1.8446744073e+19]", 1): "has lost digits",
		strings.TrimSuffix(shareGPT, "]\n"):                       "the array opened on line 1 never closes",
		custom + "oops\n":                                         `line 3: expected a JSON object but found "oops"`,
		custom + `{"prompt": "a", "prompt": "b"}`:                 "line 3: the row is not valid JSON: duplicate",
		custom + `{"prompt": ["a", "b"]}`:                         "line 3: the prompt is",
		custom + `{"prompt": "a", "output_tokens": 0}`:            "line 3: output_tokens is 0",
		`{"subject": "a"}`:                                        `line 1: the row has none of prompt`,
		zipped(strings.Repeat(text, 9000))[:200]:                  "cut short",
		zipped(text)[:25]:                                         "cut short",
	} {
		if _, _, err := summary(strings.NewReader(content), options{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.80q:\n got %v\nwant %s", content, err, want)
		}
	}
	if _, _, err := summary(strings.NewReader(azure), options{Dataset: ShareGPT}); !strings.Contains(fmt.Sprint(err), "pass --dataset-name trace") {
		t.Errorf("a trace read as ShareGPT gave %v", err)
	}
}

func TestAnUnknownTableIsNotSentAsLinesOfText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "faq.CSV")
	if err := os.WriteFile(path, []byte("topic,reply\nWhy?,Because.\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(options{Path: path}, 0); !strings.Contains(fmt.Sprint(err), "--dataset-name text") {
		t.Errorf("got %v", err)
	}
}

// endless is a line that never ends.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return copy(p, bytes.Repeat([]byte{'a'}, len(p))), nil
}

func TestAnEndlessRowIsRefusedAtTheLimit(t *testing.T) {
	for opening, line := range map[string]string{"hello\n": "line 2:", azure: "line 4:", custom + `{"prompt":"`: "line 3:"} {
		var rest endless
		_, _, err := summary(io.MultiReader(strings.NewReader(opening), &rest), options{})
		if !errors.Is(err, errRowTooLong) || !strings.HasPrefix(err.Error(), line) || rest.read > MaxRowBytes+1<<20 {
			t.Errorf("%q: %v after %d bytes", opening, err, rest.read)
		}
	}
}
