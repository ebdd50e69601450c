package dataset

import (
	"fmt"
	"strings"
	"testing"
)

func TestCorrectedFilesKeepTheirFirstReadingWhereItWasStored(t *testing.T) {
	const chat = `custom [{"content":"^Be brief.","role":"system"},{"content":"a","role":"user"}]+0`
	times := func(first, second string) string {
		return fmt.Sprintf("timestamp,input_length,output_length\n%s,4700,10\n%s,120,27", first, second)
	}
	for _, c := range []struct{ content, right, first string }{
		{`{"system": "Be brief.", "prompt": "a"}`, chat, `custom "^a"+0`},
		{"System Prompt,prompt\nBe brief.,a", chat, `custom "^a"+0`},
		{`{"system": "Be brief.", "messages": [{"role": "user", "content": "a"}]}`, chat, `custom [{"content":"^a","role":"user"}]+0`},
		{`{"instruction": "a", "output": "12345", "text": "Do a: 12345"}`, `custom "^a"+2`, `custom "^Do a: 12345"+0`},
		{"prompt\na\n\ufeffPrompt\nb", `custom "^a"+0 "^b"+0`, `custom "^a"+0 "^Prompt"+0 "^b"+0`},
		{"tag,prompt\nx,a\nprompt,tag\nb,y", `custom "^a"+0 "^b"+0`, `custom "^a"+0 "^tag"+0 "^y"+0`},
		{"```csv\nprompt,max_tokens\na,1\n```", `custom "^a"+1`, "custom \"^a\"+1 \"^```\"+0"},
		{"```\nprompt\na\n```", `custom "^a"+0`, "text \"^```\"+0 \"^prompt\"+0 \"^a\"+0 \"^```\"+0"},
		{"~~~text\na\n~~~", `text "^a"+0`, `text "^~~~text"+0 "^a"+0 "^~~~"+0`},
		{times("20260301120059", "20260301120100.5"), twoRequests, "trace 0s:4700+10 41.5ms:120+27"},
		{times("20260301120059000", "20260301120100500"), twoRequests, "trace 0s:4700+10 41.5ms:120+27"},
		{times(`"20,260,301,120,059"`, "2.0260301120100E+13"), "trace 0s:4700+10 1s:120+27", "trace 0s:4700+10 41ms:120+27"},
		{times("202603011259", "202603011300"), "trace 0s:4700+10 1m0s:120+27", "trace 0s:4700+10 41ms:120+27"},
	} {
		expect(t, "new: "+c.content, c.content, options{}, c.right)
		expect(t, "stored now: "+c.content, c.content, options{FileSHA256: "x", Reading: Reading}, c.right)
		got, notes, err := summary(strings.NewReader(c.content), options{FileSHA256: "x"})
		if got != c.first || !strings.Contains(fmt.Sprint(notes), "read as release 1 did") {
			t.Errorf("stored by release 1: %s: got %q, %q and error %v, want %q", c.content, got, notes, err, c.first)
		}
	}
	expect(t, "basic ISO 8601", times("20260301T120059Z", "20260301T130100.5+0100"), options{}, twoRequests)
	expect(t, "a given unit", times("20260301120059", "20260301121559"), options{TimeUnit: "ms"}, twoRequests)
}

func TestRowsOfPublishedDataSets(t *testing.T) {
	for content, want := range map[string]string{
		`{"instruction": "a", "context": "b", "response": "12345"}`:                              `custom "^a\n\nb"+2`,
		`{"problem": "a", "solution": "123456789", "answer": "7"}`:                               `custom "^a"+3`,
		`{"question": "a", "answer": 2}`:                                                         `custom "^a"+0`,
		`{"system_prompt": "s", "turns": ["a", "b"]}`:                                            `custom [{"content":"^s","role":"system"},{"content":"a","role":"user"}]+0`,
		`{"system": "", "prompt": "a", "response": "12345"}`:                                     `custom "^a"+0`,
		"instruction,input,output\na,b,12345\nc,,":                                               `custom "^a\n\nb"+2 "^c"+0`,
		"Our prompts\ntext\na":                                                                   `custom "^a"+0`,
		"kind,text\ntext,Hello":                                                                  `custom "^Hello"+0`,
		`{"conversation": [{"role": "user", "content": "a"}, {"role": "user", "content": "b"}]}`: `sharegpt "^a"+0`,
	} {
		expect(t, content, content, options{Path: "data.csv"}, want)
	}
}

func TestEveryKeyThatIsNotUsedIsNamed(t *testing.T) {
	for content, want := range map[string]string{
		`{"prompt": "a", "temperature": 0} {"prompt": "b", "tools": [1], "stop": null}`:             `"temperature", "tools"`,
		`{"prompt": "a", "messages": [{"role": "system", "content": "s"}], "system": "t"}`:          `"prompt", "system"`,
		`{"question": "a", "choices": ["x"], "answer": 0}`:                                          `"choices", "answer"`,
		`{"system": "s", "conversations": [{"from": "human", "value": "a"}]}`:                       `"system"`,
		`{"session_id": 1, "timestamp": 0, "input_length": 1, "output_length": 1, "hash_ids": [1]}`: `"session_id"`,
		",prompt,note\n0,a,n": `"note"`,
	} {
		if _, notes, err := summary(strings.NewReader(content), options{}); err != nil || !strings.HasSuffix(fmt.Sprint(notes), "not used: "+want+"]") {
			t.Errorf("%s: got %q and error %v, want %s", content, notes, err, want)
		}
	}
}
