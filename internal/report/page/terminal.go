package page

import (
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/loadline/loadline/internal/plain"
)

// Terminal is the layout for a terminal or a log.
type Terminal struct {
	Color bool
	// Width is in columns, and 0 off a screen. Text is never set wider than 100, which is also the default.
	Width int
	// Full shows folds and minor facts.
	Full bool
}

const (
	widest    = 100
	narrowest = 40
	screenful = 50
)

// Columns is the width that text is set to.
func (t Terminal) Columns() int {
	if t.Width <= 0 {
		return widest
	}
	return min(max(t.Width, narrowest), widest)
}

// Paint makes a cell safe to print, in its tone.
func (t Terminal) Paint(c Cell) string {
	tones := map[Tone]text.Color{Muted: text.Faint, Strong: text.Bold, Good: text.FgGreen, Warn: text.FgYellow, Bad: text.FgRed}
	if color, ok := tones[c.Tone]; ok {
		return t.colored(c.Text, color)
	}
	return plain.Line(c.Text)
}

func (t Terminal) colored(s string, colors ...text.Color) string {
	if !t.Color || s == "" {
		return plain.Line(s)
	}
	return text.Colors(colors).EscapeSeq() + plain.Line(s) + text.EscapeReset
}

// Hang sets body, wrapped, to the right of lead, which is ready to print. Further lines start at indent.
func (t Terminal) Hang(lead string, indent int, body Cell) string {
	lines := wrap(plain.Line(body.Text), t.Columns()-width(lead), t.Columns()-indent)
	for i, line := range lines {
		lines[i] = strings.TrimRight(lead+t.Paint(Cell{line, body.Tone}), " ")
		lead = strings.Repeat(" ", indent)
	}
	return strings.Join(lines, "\n") + "\n"
}

// wrap breaks s at spaces, and inside a word only if no line could hold it.
// The library's wrapping has no shorter first line.
func wrap(s string, first, rest int) []string {
	lines, room := []string{""}, first
	for word := range strings.FieldsSeq(s) {
		for piece := range strings.SplitSeq(text.WrapHard(word, rest), "\n") {
			last := &lines[len(lines)-1]
			switch {
			case *last == "" && width(piece) <= room:
				*last = piece
			case width(*last)+1+width(piece) <= room:
				*last += " " + piece
			default:
				lines, room = append(lines, piece), rest
			}
		}
	}
	return lines
}

func width(s string) int { return text.StringWidthWithoutEscSequences(s) }

// Write prints the pages one after another.
func (t Terminal) Write(w io.Writer, pages []Page) error {
	keep := func(block Block) bool {
		charts, isCharts := block.(Charts)
		_, isFold := block.(Fold)
		return (t.Full || !isFold) && (!isCharts || t.sketch(charts) != "")
	}
	var parts []string
	for _, p := range pages {
		blocks := slices.Clone(p.Blocks)
		head := t.Hang(t.Paint(p.State)+"  ", 0, Cell{p.Title, Strong}) + t.Hang("", 0, Cell{p.Subtitle, Muted})
		if !t.Full {
			blocks = append(blocks, Paragraph{p.More, Muted})
		}
		blocks = prune(blocks, keep)
		body := t.blocks(blocks)
		if recap := prune([]Block{Section{Title: "In short", Blocks: p.Recap}}, keep); t.Width > 0 && strings.Count(body, "\n") > screenful {
			body = t.blocks(append(blocks, recap...))
		}
		parts = append(parts, head+"\n"+body)
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n"+strings.Repeat("═", t.Columns())+"\n\n"))
	return err
}

func (t Terminal) blocks(blocks []Block) string {
	parts := make([]string, len(blocks))
	for i, block := range blocks {
		parts[i] = t.Block(block)
	}
	return strings.Join(parts, "\n")
}

// Block sets one block.
func (t Terminal) Block(block Block) string {
	var out strings.Builder
	switch b := block.(type) {
	case Section:
		title := text.Snip(plain.Line(b.Title), t.Columns()-4, "…")
		rule := strings.Repeat("─", max(0, t.Columns()-width(title)-1))
		return t.Paint(Cell{title, Strong}) + " " + t.Paint(Cell{rule, Muted}) + "\n" + t.blocks(b.Blocks)
	case Fold:
		return t.Hang("", 0, Cell{b.Title, Strong}) + t.blocks(b.Blocks)
	case Paragraph:
		return t.Hang("", 0, Cell(b))
	case Notes:
		return t.Notes(b)
	case Cards:
		for _, card := range b {
			out.WriteString(t.card(card))
		}
	case Facts:
		for _, group := range b {
			out.WriteString(t.facts(group))
		}
	case Table:
		return t.table(b)
	case Charts:
		return t.sketch(b)
	}
	return out.String()
}

// Notes sets a list of remarks.
func (t Terminal) Notes(notes Notes) string {
	var out strings.Builder
	for _, note := range notes {
		switch {
		case note.About.Text == "":
			out.WriteString(t.Hang("- ", 2, Cell{Text: note.Text}))
		case width(note.About.Text) > t.Columns()/2:
			out.WriteString(t.Hang("- ", 2, Cell{note.About.Text + ":", note.About.Tone}) + t.Hang("  ", 2, Cell{Text: note.Text}))
		default:
			out.WriteString(t.Hang("- "+t.Paint(note.About)+": ", 2, Cell{Text: note.Text}))
		}
	}
	return out.String()
}

func (t Terminal) card(card Card) string {
	var out strings.Builder
	lead := t.arm(card.Title, card.Color) + "  "
	if card.State.Text != "" {
		lead += t.Paint(card.State) + "  "
	}
	out.WriteString(t.Hang(lead, 2, Cell{card.Subtitle, Muted}))
	names := 0
	for _, figure := range card.Figures {
		names = max(names, width(figure.Name))
	}
	for _, figure := range card.Figures {
		out.WriteString(t.Hang("  "+text.Pad(figure.Name, names+2, ' '), names+4, Cell{Text: figure.Sentence}))
	}
	return out.String()
}

// arm sets a name in the colour of its line.
func (t Terminal) arm(name string, color int) string {
	return t.colored(Shorten(name, t.Columns()-14), text.Bold, lineColor(color))
}

func lineColor(color int) text.Color {
	colors := []text.Color{text.FgBlue, text.FgYellow, text.FgGreen, text.FgMagenta, text.FgCyan, text.FgRed}
	return colors[color%len(colors)]
}

// facts runs a group together, since a line for each fact would push the table off the screen.
func (t Terminal) facts(group FactGroup) string {
	const indent = 10
	var known, missing []string
	for _, fact := range group.Facts {
		switch {
		case fact.Value == "":
			missing = append(missing, fact.Name)
		case t.Full || !fact.Minor:
			known = append(known, fact.Name+": "+fact.Value)
		}
	}
	if len(missing) > 0 {
		known = append(known, "MISSING: "+strings.Join(missing, ", "))
	}
	var lines []string
	for _, item := range known {
		if last := len(lines) - 1; last >= 0 && !t.Full && indent+width(lines[last])+3+width(plain.Line(item)) <= t.Columns() {
			lines[last] += " · " + plain.Line(item)
		} else {
			lines = append(lines, plain.Line(item))
		}
	}
	var out strings.Builder
	lead := text.Pad(plain.Line(group.Title), indent, ' ')
	if width(group.Title) >= indent {
		out.WriteString(t.Hang("", 0, Cell{Text: group.Title}))
		lead = strings.Repeat(" ", indent)
	}
	for _, line := range lines {
		out.WriteString(t.Hang(lead, indent+2, Cell{Text: line}))
		lead = strings.Repeat(" ", indent)
	}
	return out.String()
}
