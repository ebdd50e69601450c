package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/compat/vllm"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

const mostMixBytes = 1 << 20

// classFlags are the keys of one class in a mix file. The command line's parser reads them, so a new workload flag is a new key.
type classFlags struct {
	Name      string
	Share     weight
	Goodput   []string `type:"list"`
	Model     string   `aliases:"served-model-name"`
	Priority  *int64
	Header    []string `type:"pairs" aliases:"headers"`
	APIKey    string   `name:"api-key"`
	APIKeyEnv string   `name:"api-key-env"`
	Backend   string
	Workload  vllm.WorkloadFlags `embed:""`

	header http.Header
}

// weight is written 0.9, 90% or 9.
type weight float64

func (w *weight) Decode(ctx *kong.DecodeContext) error {
	text := ctx.Scan.Pop().String()
	value, _, err := spec.ParseShare(text)
	if err != nil || !(value > 0) {
		return fmt.Errorf("must be above 0, such as 0.9 or 90%%, not %q", text)
	}
	*w = weight(value)
	return nil
}

// applyMix gives the request its classes' headers now, and their workloads once it is known what is planned.
func (f *loadFlags) applyMix(c *console, r *study.Request) error {
	var entries []classFlags
	if f.Mix != "" {
		var err error
		if entries, err = readMix(f.Mix, c.getenv); err != nil {
			return fmt.Errorf("--mix %s: %w", f.Mix, err)
		}
		r.ClassHeaders = map[string]http.Header{}
	}
	for _, entry := range entries {
		r.ClassHeaders[entry.Name] = entry.header
	}
	r.ClassesOver = func(planned []spec.Class) (classes []spec.Class, err error) {
		if entries == nil {
			classes = slices.Clone(planned)
		}
		for _, entry := range entries {
			classes = append(classes, spec.Class{Name: entry.Name})
		}
		for i := range classes {
			class := &classes[i]
			var stored *loadcore.Workload
			if at := slices.IndexFunc(planned, func(p spec.Class) bool { return p.Name == class.Name }); at >= 0 {
				stored = &planned[at].Workload
			}
			shared, notes, err := layWorkload(&f.Workload, &f.Engine, stored)
			if err != nil {
				return nil, err
			}
			if class.Workload = *shared; i == 0 {
				c.note("", notes)
			}
			if entries != nil {
				if err := entries[i].apply(c, f, class); err != nil {
					return nil, fmt.Errorf("--mix %s: class %.80q: %w", f.Mix, class.Name, err)
				}
			}
		}
		return classes, nil
	}
	return nil
}

// apply lays a class's own keys over what the command line gave it.
func (e *classFlags) apply(c *console, line *loadFlags, class *spec.Class) (err error) {
	class.Share, class.Headers = float64(e.Share), study.HeaderNames(e.header)
	if class.Objectives, err = stats.ParseObjectives(e.Goodput); err != nil {
		return err
	}
	own := map[string]any{}
	if e.Model != "" && len(e.Workload.Sampling.LoraModules) == 0 { // beside adapters it is their base, as on the command line
		own["model"], class.Workload.LoRAModules = e.Model, nil
	}
	if e.Priority != nil {
		own["priority"] = *e.Priority
	}
	w, notes, err := layWorkload(&e.Workload, &engineFlags{Backend: e.Backend}, &class.Workload)
	if err != nil {
		return err
	}
	if route, _ := line.Engine.route(); route != nil && route != workload.API(*w) {
		return fmt.Errorf("its backend is not that of the command line, %s, and a mix takes one route", route.Names[0])
	}
	c.note("class "+e.Name+": ", notes)
	fields, _ := canon.Marshal(own) // a string and a number
	class.Workload = *w
	return (&workload.Flags{Sampling: workload.SamplingFlags{ExtraBody: string(fields)}}).Apply(&class.Workload)
}

func readMix(path string, getenv func(string) string) ([]classFlags, error) {
	data, err := canon.ReadFile(path, mostMixBytes)
	if err != nil {
		return nil, err
	}
	tree, err := canon.ParseJSONOrYAML(data, mostMixBytes)
	if err != nil {
		return nil, err
	}
	if wrapper, _ := tree.(map[string]any); len(wrapper) == 1 {
		tree = wrapper["classes"]
	}
	list, _ := tree.([]any)
	if len(list) == 0 || len(list) > spec.MostClasses {
		return nil, fmt.Errorf(`it must be a list of 1 to %d classes, each like {name: chat, share: 0.9, goodput: ["ttft:500"], random-input-len: 512}`, spec.MostClasses)
	}
	entries := make([]classFlags, len(list))
	for i, item := range list {
		entry := &entries[i]
		keys, _ := item.(map[string]any)
		if err := entry.parse(keys, getenv); err != nil {
			return nil, fmt.Errorf("class number %d: %w", i+1, err)
		}
		for _, file := range []*string{&entry.Workload.DatasetPath, &entry.Workload.Media.MediaPath} {
			if *file != "" && !filepath.IsAbs(*file) {
				*file = filepath.Join(filepath.Dir(path), *file)
			}
		}
	}
	return entries, nil
}

// parse turns a class's keys into flags. No error quotes a header, which may be a key.
func (e *classFlags) parse(keys map[string]any, getenv func(string) string) error {
	parser, err := kong.New(e, append(valueMappers(), kong.NoDefaultHelp())...)
	if err != nil {
		return err
	}
	var args []string
	seen := map[*kong.Flag]bool{}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		name := strings.ReplaceAll(strings.ToLower(strings.Trim(key, "- ")), "_", "-")
		at := slices.IndexFunc(parser.Model.Flags, func(f *kong.Flag) bool { return f.Name == name || slices.Contains(f.Aliases, name) })
		if at < 0 {
			return fmt.Errorf("%.60q is no key of a class; a class takes name, share, goodput, model, priority, header, "+
				"and the flags that --help lists under Workload and Request", key)
		}
		flag := parser.Model.Flags[at]
		if _, isList := keys[key].([]any); seen[flag] || keys[key] == nil || isList && !flag.IsSlice() {
			return fmt.Errorf("%s needs exactly one value", flag.Name)
		}
		seen[flag] = true
		for _, value := range flagValues(flag, keys[key]) {
			args = append(args, "--"+flag.Name+"="+value)
		}
	}
	if _, err := parser.Parse(args); err != nil {
		return err
	}
	if e.Name = strings.TrimSpace(e.Name); e.Name == "" || e.Share == 0 {
		return errors.New("it needs a name and a share, as in {name: chat, share: 0.9}")
	}
	if e.APIKeyEnv != "" && strings.TrimSpace(getenv(e.APIKeyEnv)) == "" {
		return errors.New("the variable that api-key-env names is not set; give the variable's name, not the key, and export it")
	}
	own := keyFlags{APIKey: cmp.Or(getenv(e.APIKeyEnv), e.APIKey), Header: e.Header}
	e.header, _, err = own.headers(func(string) string { return "" })
	return err
}

// flagValues spells a value as a command line would. An object is JSON, or for a flag that repeats, its pairs.
func flagValues(flag *kong.Flag, value any) (values []string) {
	switch v := value.(type) {
	case string:
		return []string{v}
	case float64: // a spreadsheet's 512.0 is a whole number
		return []string{strconv.FormatFloat(v, 'f', -1, 64)}
	case []any:
		for _, item := range v {
			values = append(values, flagValues(flag, item)...)
		}
		return values
	case map[string]any:
		if !flag.IsSlice() {
			break
		}
		sign := map[bool]string{true: ":", false: "="}[flag.Name == "goodput"]
		for _, key := range slices.Sorted(maps.Keys(v)) {
			values = append(values, key+sign+strings.Join(flagValues(flag, v[key]), ","))
		}
		return values
	}
	return []string{string(canon.Encode(value))}
}
