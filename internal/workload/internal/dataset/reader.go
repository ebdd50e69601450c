package dataset

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/loadline/loadline/loadcore"
)

const (
	// headSize is how much of a file's text is seen when its layout is detected.
	headSize = 1 << 16
	// maxTitleLines is how far down a header, or the first JSON row, is looked for.
	maxTitleLines = 50
)

// structuredName keeps a table or JSON of an unknown layout from being taken for lines of text.
var structuredName = regexp.MustCompile(`(?i)\.(csv|tsv|jsonl?)(\.\w+)?$`)

// reader is the state of one pass over a file.
type reader struct {
	asked    loadcore.Workload
	mostRows int
	file     *File
	columns  vocabulary
	digest   hash.Hash
	// line is where the row in hand begins. In a note it stands between unit and shard.
	line        int
	unit, shard string
	tallies     []*tally
	unused      []string
	blocks      blockSizes
	// folder says that the files are a folder's, which must hold WEKA sessions.
	folder bool
	// answered says that some conversation holds an answer.
	answered bool
	// links tie a trace's rows into sessions, and lastTime stands in where one has no time.
	links    []link
	lastTime string
}

func newReader(w loadcore.Workload) (*reader, error) {
	f := &File{}
	columns, columnsErr := newVocabulary(w.Columns)
	if err := cmp.Or(columnsErr, f.clock.setUnit(w.TimeUnit), spoolError(f.index.create(), f.payloads.create())); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &reader{asked: w, file: f, columns: columns, digest: sha256.New()}, nil
}

func (r *reader) readStream(in io.Reader) (err error) {
	defer func() {
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the compressed file is cut short; fetch it again")
		}
	}()
	r.unit = "line"
	if in, err = decompressed(io.TeeReader(in, r.digest)); err != nil {
		return err
	}
	text, err := decoded(in, r.asked.Encoding)
	if err != nil {
		return err
	}
	head, err := text.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if err := refuseBinary(head); err != nil {
		return err
	}
	if r.asked.Dataset == Text {
		return r.readText(text)
	}
	return r.readDetected(text, string(head))
}

// readDetected looks in the head of the text for JSON or a header, and otherwise takes each line for a prompt.
func (r *reader) readDetected(text *bufio.Reader, head string) error {
	lines, structured := strings.Split(head, "\n"), structuredName.MatchString(r.asked.Path)
	filled, tabular := 0, 0
	for i, line := range lines {
		if line = trim(line); line == "" || filled == maxTitleLines {
			continue
		}
		if filled++; looksTabular(line) {
			tabular++
		}
		if opensJSON(line, lines[i+1:]) {
			err := r.readJSON(text, 1+r.passTitle(text, i))
			if err != nil && r.asked.Dataset == "" && filled > 1 {
				return fmt.Errorf("%w; if the file is one prompt a line, pass --dataset-name text", err)
			}
			return err
		}
		// In what may be lines of text, the lone word "prompt" is a header only at the very top.
		header := r.columns.findHeader(line, structured)
		if r.line = i + 1; header != nil && (len(header.names) > 1 || filled == 1 || structured ||
			filled == 2 && strings.HasPrefix(trim(head), "```") && r.corrects("a header is sent as a prompt")) {
			r.line = r.passTitle(text, i) + 1
			_, _ = text.ReadSlice('\n') // the header
			return r.readTable(text, header)
		}
	}
	if filled == 0 && len(head) < headSize {
		return errors.New("the file is empty")
	}
	if r.asked.Dataset != "" || structured || 2*tabular >= filled {
		return fmt.Errorf("found neither JSON nor a known header in the first %d lines; prompts need a column named prompt, a trace needs columns such as "+
			"TIMESTAMP,ContextTokens,GeneratedTokens, and for one prompt a line pass --dataset-name text", maxTitleLines)
	}
	return r.readText(text)
}

// passTitle drops lines that lie within the head, which is already buffered, and returns their number.
func (r *reader) passTitle(text *bufio.Reader, lines int) int {
	for i := range lines {
		line, _ := text.ReadString('\n')
		if strings.Trim(trim(line), ",;|") != "" {
			r.line = i + 1
			r.count("passed over", "above the data, taken for a title")
		}
	}
	return lines
}

// isRemark spots a comment, or the fence that comes along when data is copied from Markdown.
func isRemark(line string) bool {
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") || strings.HasPrefix(line, "```")
}

var fence = regexp.MustCompile("^(```|~~~)[`~]*\\w*$")

const fenceSent = "a Markdown fence is sent as a prompt"

func opensJSON(line string, following []string) bool {
	if !strings.HasPrefix(line, "{") && !strings.HasPrefix(line, "[") {
		return false
	}
	next := trim(line[1:] + strings.Join(following, ""))
	return next == "" || strings.ContainsAny(next[:1], `{}]"'`)
}

// looksTabular spots rows of numbers, which nobody means to send as prompts.
func looksTabular(line string) bool {
	cells := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(delimiters, r) })
	numbers := 0
	for _, cell := range cells {
		if cell = trim(cell); cell != "" && strings.Trim(cell, `0123456789.:-+/TZ" `) == "" {
			numbers++
		}
	}
	return numbers >= 2 && 2*numbers >= len(cells)
}

// trim also drops byte order marks, which joined files have midway, and the end mark of DOS.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\x1a' })
}

// asUTF8 reads text that is not UTF-8 as Windows-1252, which is what Excel and Notepad write.
func (r *reader) asUTF8(text string) string {
	if r.asked.Encoding != "" && strings.ContainsRune(text, utf8.RuneError) {
		r.count("garbled", "not valid "+r.asked.Encoding+"; check --encoding")
	}
	if utf8.ValidString(text) {
		return text
	}
	r.count("read as Windows-1252", "not valid UTF-8; if that is wrong, name the file's encoding, as in --encoding gbk")
	text, _ = charmap.Windows1252.NewDecoder().String(text) // every byte has a reading
	return text
}

var errRowTooLong = fmt.Errorf("the row that begins here does not end within the limit of %d MiB", MaxRowBytes>>20)

func (r *reader) readText(text *bufio.Reader) error {
	if r.folder {
		return errFolder
	}
	if err := r.setLayout(Text); err != nil {
		return err
	}
	for r.line = 1; ; r.line++ {
		line, err := text.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return atLine(r.line, errRowTooLong)
		}
		if prompt := trim(r.asUTF8(strings.TrimPrefix(string(line), "\ufeff"))); fence.MatchString(prompt) && r.corrects(fenceSent) {
			r.count("passed over", "a Markdown fence")
		} else if prompt != "" {
			err = cmp.Or(r.addText(prompt, 0, nil), err)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return atLine(r.line, err)
		}
	}
}

func (r *reader) finish() error {
	f := r.file
	f.Notes, f.SHA256 = r.notes(), hex.EncodeToString(r.digest.Sum(nil))
	if f.Rows == 0 {
		return errors.New(strings.Join(append([]string{"the file holds no usable row"}, f.Notes...), "; "))
	}
	if err := spoolError(f.index.Flush(), f.payloads.Flush()); err != nil || f.Layout != Trace || f.OwnBlocks {
		return err
	}
	if err := r.finishTrace(); err != nil || r.asked.Turns == "" {
		return err
	}
	return r.joinLinks()
}
