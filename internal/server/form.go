package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/spec"
)

// form is a new run as the page gives it: a command's flags, by name.
type form struct {
	Kind   spec.Kind         `json:"kind"`
	Values map[string]string `json:"values"`
}

type fieldError struct {
	Field   string `json:"field"`
	Message string `json:"message"`
}

func (s *Server) getForm(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, http.StatusOK, map[string]any{"kinds": formKinds, "fields": formFields, "presets": slices.Concat(s.config.Demo, presets)})
}

func readForm(r *http.Request) (f form, err error) {
	if err := readJSON(r.Body, &f); err != nil {
		return f, err
	}
	if !slices.Contains(kinds, f.Kind) {
		return f, errors.New("kind must be capacity, sweep or bench")
	}
	for name := range f.Values {
		if !slices.ContainsFunc(formFields, func(known formField) bool { return known.Name == name }) {
			return f, fmt.Errorf("the form has no field %.40q", name)
		}
	}
	return f, nil
}

// flags visits each value that the form gives its kind.
func (f form) flags(visit func(field formField, value string)) {
	for _, field := range formFields {
		values := []string{f.Values[field.Name]}
		if field.Lines {
			values = strings.Split(values[0], "\n")
		}
		for _, value := range values {
			if value = strings.TrimSpace(value); value != "" && slices.Contains(field.Kinds, f.Kind) {
				visit(field, value)
			}
		}
	}
}

// parse reads the form as the command would. A value is joined to its flag, so it cannot become another.
func (s *Server) parse(f form) (*Submission, error) {
	args := []string{string(f.Kind)}
	f.flags(func(field formField, value string) { args = append(args, "--"+field.Name+"="+value) })
	return s.config.Parse(args)
}

// command is the same run for a shell, without its key.
func (f form) command(server string) string {
	words := []string{"loadline", string(f.Kind), "--server", plain.Quote(server)}
	f.flags(func(field formField, value string) {
		switch {
		case field.Secret:
		case strings.HasPrefix(value, "-"):
			words = append(words, "--"+field.Name+"="+plain.Quote(value))
		default:
			words = append(words, "--"+field.Name, plain.Quote(value))
		}
	})
	return strings.Join(words, " ")
}

// check finds all that is wrong with a form. The submission is nil if anything is.
func (s *Server) check(f form) (*Submission, []fieldError) {
	sub, err := s.parse(f)
	if err == nil && strings.TrimSpace(f.Values["arm"]) == "" {
		err = errors.New("name an engine, as --arm NAME=URL") // bench would take its own host for it
	}
	if err == nil {
		err = errors.Join(s.guard(sub), sub.eachFile(func(string, use) (string, error) { return "", errors.New("the form takes no file") }))
	}
	if err == nil {
		_, _, err = s.preview(sub, "")
	}
	if err == nil {
		return sub, nil
	}
	// A command stops at its first bad flag, so each field is also tried alone, in a run that is otherwise sound.
	var found []fieldError
	for _, name := range slices.Sorted(maps.Keys(f.Values)) {
		if strings.TrimSpace(f.Values[name]) == "" || strings.HasPrefix(name, "arm-") || name == "model" || strings.HasSuffix(name, "-url") {
			continue // these speak of the arms
		}
		alone := form{f.Kind, map[string]string{"arm": "a=http://engine.invalid", "goodput": "ttft:500"}}
		alone.Values[name] = f.Values[name]
		one, err := s.parse(alone)
		if err == nil && name == "arm" {
			err = one.eachTarget(s.checkTarget)
		}
		if err == nil {
			_, _, err = s.preview(one, "")
		}
		if err != nil {
			found = append(found, fieldError{name, strings.TrimPrefix(err.Error(), "--"+name+": ")})
		}
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		name := f.fieldIn(line)
		line = strings.TrimPrefix(line, "--"+name+": ")
		if !slices.ContainsFunc(found, func(e fieldError) bool { return e.Field == name && name != "" || strings.Contains(e.Message, line) }) {
			found = append(found, fieldError{name, line})
		}
	}
	return nil, found
}

var flagInText = regexp.MustCompile(`--([a-z-]+)`)

// fieldIn is the first field whose flag a message names, or "".
func (f form) fieldIn(message string) string {
	for _, found := range flagInText.FindAllStringSubmatch(message, -1) {
		if slices.ContainsFunc(formFields, func(field formField) bool { return field.Name == found[1] && slices.Contains(field.Kinds, f.Kind) }) {
			return found[1]
		}
	}
	return ""
}

func (s *Server) postCheck(w http.ResponseWriter, r *http.Request) error {
	f, err := readForm(r)
	if err != nil {
		return err
	}
	server := "http://" + r.Host
	if s.secured() {
		server = "https://" + r.Host
	}
	sub, problems := s.check(f)
	var took forecast
	command := f.command(server)
	if sub != nil {
		took, command = s.forecast(r.Context(), sub), sub.secrets().Mask(command)
	}
	return reply(w, http.StatusOK, map[string]any{"errors": problems, "time": took, "command": command})
}

func (s *Server) postForm(w http.ResponseWriter, r *http.Request) error {
	f, err := readForm(r)
	if err != nil {
		return err
	}
	sub, problems := s.check(f)
	if sub == nil {
		return reply(w, http.StatusBadRequest, map[string]any{"error": problems[0].Message, "errors": problems})
	}
	kept, secrets := form{f.Kind, map[string]string{}}, sub.secrets()
	f.flags(func(field formField, _ string) {
		if !field.Secret {
			kept.Values[field.Name] = secrets.Mask(f.Values[field.Name])
		}
	})
	run, err := s.submit(sub, nil, &kept)
	if err != nil {
		return err
	}
	return reply(w, http.StatusCreated, run)
}

type forecast struct {
	Likely float64 `json:"likely_s,omitzero"`
	Most   float64 `json:"most_s,omitzero"`
	Text   string  `json:"text"`
}

// forecast takes the engine to be as fast as the user guesses, or else as it was last measured.
func (s *Server) forecast(ctx context.Context, sub *Submission) forecast {
	guess, basis := &sub.Request.Guess, "if the engine keeps up with every rate"
	if guess.Throughput > 0 {
		basis = fmt.Sprintf("if the engine serves %.3g requests a second", guess.Throughput)
	} else if plan, _, err := s.preview(sub, ""); err == nil {
		var like Run
		like.describe(plan)
		earlier, _ := s.index.find(ctx, measuredAt(sub.endpoints()[0], 50))
		for _, run := range earlier {
			if c := run.armsAt(sub.endpoints()[0])[0].Capacity; c != nil && run.Workload == like.Workload {
				guess.Throughput, basis = c.Rate, fmt.Sprintf("if the engine still carries %.3g requests a second, as in %s", c.Rate, run.title())
				break
			}
		}
	}
	_, took, _ := s.preview(sub, "") // it has passed the check
	if took.Likely == 0 {
		return forecast{Text: "It depends on how fast the engine is, which nothing here has measured for this workload. " + unknownSpeed(sub)}
	}
	return forecast{took.Likely.Seconds(), took.Most.Seconds(), "About " + span(took) + ", " + basis + "."}
}

func unknownSpeed(sub *Submission) string {
	switch {
	case sub.Options.TimeBudget > 0:
		return "The time budget ends it after " + plain.Roughly(sub.Options.TimeBudget.Seconds()) + "."
	case sub.Request.Kind.Steady():
		return "Give a guess at its speed, or a time budget."
	}
	return "A rate would settle it."
}

func span(took capacity.Forecast) string {
	if likely, most := plain.Roughly(took.Likely.Seconds()), plain.Roughly(cmp.Or(took.Most, took.Likely).Seconds()); likely != most {
		return likely + ", and at most " + most
	}
	return plain.Roughly(took.Likely.Seconds())
}
