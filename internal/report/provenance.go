package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/spec"
)

// facts builds the provenance of one source, a topic at a time.
type facts struct {
	Source
	plan   *spec.Spec
	topics page.Facts
	// missing names the facts of this topic that a reader would look for, and that nothing gave.
	missing []string
	// used holds the keys of metadata and of the manifest that some fact has shown.
	used map[string]bool
}

func provenanceSection(s Source) page.Section {
	f := &facts{Source: s, plan: s.Report.Plan, used: map[string]bool{}}
	help := "What was measured, on what, and how. A manifest fills in what is missing, as does --metadata with the keys revision, tokenizer, quantization, gpu, driver, build and flags."
	if s.Files != nil {
		help = "The files hold only the client's arguments and its --metadata."
		for i, arm := range s.Files.Arms {
			f.topic(s.Report.Arms[i].Name, func() { f.files(arm) })
		}
	} else if f.plan != nil {
		f.topic("Identity", f.identity)
		f.topic("Hardware", f.hardware)
		f.topic("Server", f.server)
		f.topic("Workload", f.workload)
		f.topic("Load", f.load)
		f.topic("Protocol", f.protocol)
		f.topic("Results", f.results)
		f.topic("Also declared", f.unused)
	}
	return page.Section{Title: "Provenance", Help: help, Blocks: []page.Block{f.topics}}
}

func (f *facts) topic(title string, fill func()) {
	f.topics, f.missing = append(f.topics, page.Topic{Title: title}), nil
	fill()
	if topic := &f.topics[len(f.topics)-1]; len(f.missing) > 0 {
		topic.Notes = append(topic.Notes, note(page.Warn, "MISSING", strings.Join(f.missing, ", ")))
	} else if len(topic.Notes) == 0 {
		f.topics = f.topics[:len(f.topics)-1]
	}
}

// add states a fact from those of its parts that are not empty, if there are any.
func (f *facts) add(name string, parts ...string) {
	if topic, value := &f.topics[len(f.topics)-1], join(", ", parts...); value != "" {
		topic.Notes = append(topic.Notes, note(page.Muted, brief(name, 120), brief(value, 2000)))
	}
}

// want is add for a fact that is worth naming where it is missing.
func (f *facts) want(name string, parts ...string) {
	if f.add(name, parts...); join("", parts...) == "" {
		f.missing = append(f.missing, name)
	}
}

func (f *facts) addAll(values map[string]string) {
	for _, key := range slices.SortedFunc(maps.Keys(values), plain.Compare) {
		if !f.used[key] {
			f.add(key, values[key])
		}
	}
}

// byArm states a fact once for all the arms that agree on it.
func (f *facts) byArm(state func(string, ...string), name string, of func(spec.Arm) string) {
	var values []string
	arms := map[string][]string{}
	for _, arm := range f.plan.Arms {
		value := of(arm)
		if arms[value] == nil {
			values = append(values, value)
		}
		arms[value] = append(arms[value], page.Shorten(arm.Name, 32))
	}
	for _, value := range values {
		state(name+when(len(values) > 1, " of "+strings.Join(arms[value], " and ")), value)
	}
}

func (f *facts) manifest() *spec.Binding { return cmp.Or(f.plan.Binding, &spec.Binding{}) }

// declared is what the manifest or the operator says of an arm under any of the keys.
func (f *facts) declared(arm spec.Arm, keys ...string) (values []string) {
	for _, key := range keys {
		for _, path := range []string{"subject." + key, "arms." + arm.Name + "." + key} {
			f.used[path], values = true, distinct(values, f.manifest().Declared[path])
		}
		if _, own := f.plan.Metadata[arm.Name+"."+key]; own {
			key = arm.Name + "." + key
		}
		f.used[key], values = true, distinct(values, f.plan.Metadata[key])
	}
	return values
}

func (f *facts) stated(name string, keys ...string) {
	f.byArm(f.want, name, func(arm spec.Arm) string { return join(", ", f.declared(arm, keys...)...) })
}

// unused lists the rest of what was declared, so that nothing is lost.
func (f *facts) unused() {
	f.addAll(f.plan.Metadata)
	f.addAll(f.manifest().Declared)
}

func (f *facts) files(arm FileArm) {
	f.addAll(arm.Setup)
	f.want("saved", join(" to ", distinct(nil, slices.Min(arm.Dates), slices.Max(arm.Dates))...))
	f.add("files", plain.Some(arm.Files, 12))
	if arm.Setup["objectives"] == "" {
		f.want("objectives", goodText(f.Report))
	}
	f.missing = append(f.missing, "asked lengths", "seed", "flush")
}

func (f *facts) identity() {
	f.add("started", f.plan.Created.UTC().Format("2006-01-02 15:04 UTC"))
	f.add("loadline", buildText(f.plan.Build))
	f.byArm(f.want, "model", func(arm spec.Arm) string { return join(", ", distinct(f.declared(arm, "model"), arm.Model)...) })
	f.stated("revision", "model_revision", "revision")
	f.stated("tokenizer", "tokenizer_revision", "tokenizer")
	f.stated("quantization", "quantization", "precision")
	f.add("manifest", cmp.Or(f.manifest().ManifestSHA256, "none, so the run is "+analysis.LabelUnbound))
	f.add("receipt head", f.Head)
}

func buildText(b spec.Build) string {
	commit := b.Commit[:min(len(b.Commit), 12)]
	return join(" ", b.Version, when(!strings.Contains(b.Version, commit), commit+when(b.Modified, "+modified")))
}

// readings gathers the extremes of one sampled metric over an arm's trials, and its sources with their names.
func (f *facts) readings(arm spec.Arm, key string) (values []float64, sources map[string]string) {
	sources = map[string]string{}
	for _, t := range trials(f.Report) {
		for _, s := range t.Timeline.Series {
			if t.Arm == arm.Name && s.Key == key {
				values, sources[sourceName(s)] = append(values, s.Min, s.Max), s.Name
			}
		}
	}
	return values, sources
}

// tally says how often each text occurs.
func tally(texts []string) string {
	counts := map[string]int{}
	for _, text := range texts {
		counts[text]++
	}
	var parts []string
	for _, text := range slices.SortedFunc(maps.Keys(counts), plain.Compare) {
		parts = append(parts, fmt.Sprintf("%d × %s", counts[text], text))
	}
	return plain.Some(parts, 12)
}

func (f *facts) hardware() {
	f.byArm(f.want, "GPUs", func(arm spec.Arm) string {
		_, gpus := f.readings(arm, "temperature_c")
		return join("; ", append(f.declared(arm, "gpu", "hardware"), suffixed(tally(slices.Collect(maps.Values(gpus))), " on the agents' hosts"))...)
	})
	f.stated("driver", "driver")
	f.byArm(f.want, "GPU readings", func(arm spec.Arm) string {
		reading := func(key, unit string) string {
			values, _ := f.readings(arm, key)
			return suffixed(extent(values, whole), unit)
		}
		return join(", ", reading("sm_clock_mhz", " MHz"), reading("temperature_c", " °C"), reading("power_w", " W"))
	})
	var names, hosts, builds, stamps []string
	var trips []float64
	for _, t := range attempts(f.Report) {
		for _, part := range t.Agents {
			a := part.Agent
			names, builds, stamps = distinct(names, a.Name), distinct(builds, buildText(a.Build)), distinct(stamps, a.StampSource)
			hosts = distinct(hosts, fmt.Sprintf("%s (%s, %s)", a.Host, plain.Count(a.Cores, "core"), a.Build.Platform))
			trips = append(trips, roundTrips(a)...)
		}
	}
	f.add("client", when(len(names) > 0, plain.Count(len(names), "agent")+" on "+plain.Some(hosts, 3)))
	f.add("stamps", stamps...)
	f.add("agent build", plain.Some(builds, 3))
	f.add("round trip", suffixed(extent(trips, Figure), " ms to the engines"))
}

func (f *facts) server() {
	byServer := func(name string, of func(spec.Server) string) {
		f.byArm(f.want, name, func(arm spec.Arm) string {
			return join(" | ", distinct(nil, collect(arm.Servers, of)...)...)
		})
	}
	f.byArm(f.want, "engine", func(arm spec.Arm) string { return join("; ", engines(arm), join(", ", f.declared(arm, "engine")...)) })
	f.stated("build", "build", "sha", "commit")
	f.stated("launch flags", "configuration", "flags")
	f.byArm(f.add, "endpoints", func(arm spec.Arm) string { return plain.Some(arm.Endpoints, 8) })
	byServer("context", func(s spec.Server) string { return when(s.ContextLimit > 0, strconv.Itoa(s.ContextLimit)+" tokens") })
	byServer("settings", func(s spec.Server) string {
		return join(", ", collect(slices.Sorted(maps.Keys(s.Settings)), func(key string) string { return key + "=" + brief(s.Settings[key], 120) })...)
	})
	f.byArm(f.want, "highest metrics", func(arm spec.Arm) string {
		most := func(key string, scale float64, words string) string {
			values, _ := f.readings(arm, key)
			return when(len(values) > 0, whole(scale*slices.Max(append(values, 0)))+words)
		}
		return join(", ", most("running", 1, " running"), most("waiting", 1, " waiting"),
			most("kv_usage", 100, "% of the KV cache"), most("preemptions", 1, " preemptions in a trial"))
	})
}

// engines names what serves an arm; "" if nothing answered.
func engines(arm spec.Arm) string {
	var names []string
	for _, server := range arm.Servers {
		name := server.Engine
		if d, ok := engine.Lookup(name); ok {
			name = d.Title
		}
		names = distinct(names, cmp.Or(when(server.Simulated, "simulator speaking as "+name), join(" ", name, server.Version)))
	}
	return join(", ", names...)
}
