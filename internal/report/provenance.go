package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/buildinfo"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/spec"
)

// facts builds the provenance block of one folder.
type facts struct {
	*analysis.Report
	// used holds the keys of metadata and of the manifest that some fact has shown.
	used map[string]bool
}

func provenance(s Source) page.Facts {
	if s.Report.Plan == nil {
		return nil
	}
	f := facts{s.Report, map[string]bool{}}
	groups := page.Facts{
		{Title: "Identity", Facts: f.identity(s.Head)},
		{Title: "Hardware", Facts: f.hardware()},
		{Title: "Server", Facts: f.server()},
		{Title: "Workload", Facts: f.workload()},
		{Title: "Load", Facts: f.load()},
		{Title: "Protocol", Facts: f.protocol()},
		{Title: "Results", Facts: f.results()},
	}
	groups[0].Facts = append(groups[0].Facts, f.unused()...)
	return groups
}

// known leaves out the facts that have no value. Use it for those that a reader would not miss.
func known(list ...page.Fact) []page.Fact {
	return slices.DeleteFunc(list, func(fact page.Fact) bool { return fact.Value == "" })
}

// quiet facts are left out of a short report, unless they are missing.
func quiet(list []page.Fact) []page.Fact {
	for i := range list {
		list[i].Minor = true
	}
	return list
}

func minor(list ...page.Fact) []page.Fact { return known(quiet(list)...) }

func fact(name, value string) page.Fact { return page.Fact{Name: name, Value: brief(value, 2000)} }

// byArm states a fact once for all the arms that agree on it.
func (f facts) byArm(name string, of func(spec.Arm) string) (list []page.Fact) {
	var values []string
	arms := map[string][]string{}
	for _, arm := range f.Plan.Arms {
		value := of(arm)
		if arms[value] == nil {
			values = append(values, value)
		}
		arms[value] = append(arms[value], page.Shorten(arm.Name, 32))
	}
	for _, value := range values {
		list = append(list, fact(name+when(len(values) > 1, " of "+strings.Join(arms[value], " and ")), value))
	}
	return list
}

// declared is what the manifest or the operator says of an arm under any of the keys.
func (f facts) declared(arm spec.Arm, keys ...string) string {
	var manifest map[string]string
	if f.Plan.Binding != nil {
		manifest = f.Plan.Binding.Declared
	}
	var values []string
	for _, key := range keys {
		for _, path := range []string{"subject." + key, "arms." + arm.Name + "." + key} {
			f.used[path], values = true, distinct(values, manifest[path])
		}
		own, ok := f.Plan.Metadata[arm.Name+"."+key]
		f.used[arm.Name+"."+key] = true
		if !ok {
			f.used[key], own = true, f.Plan.Metadata[key]
		}
		values = distinct(values, own)
	}
	return strings.Join(values, ", ")
}

func (f facts) stated(name string, keys ...string) []page.Fact {
	return f.byArm(name, func(arm spec.Arm) string { return f.declared(arm, keys...) })
}

// unused lists the rest of what was declared, so that nothing is lost.
func (f facts) unused() (list []page.Fact) {
	add := func(declared map[string]string, isMinor bool) {
		for _, key := range slices.Sorted(maps.Keys(declared)) {
			if !f.used[key] && declared[key] != "" {
				list = append(list, page.Fact{Name: brief(key, 80), Value: brief(declared[key], 2000), Minor: isMinor})
			}
		}
	}
	add(f.Plan.Metadata, false)
	if f.Plan.Binding != nil {
		add(f.Plan.Binding.Declared, true)
	}
	return list
}

func (f facts) identity(head string) []page.Fact {
	manifest := ""
	if f.Plan.Binding != nil {
		manifest = f.Plan.Binding.ManifestSHA256
	}
	return slices.Concat(
		known(fact("started", f.Plan.Created.UTC().Format("2006-01-02 15:04 UTC")), fact("loadline", buildText(f.Plan.Build))),
		f.byArm("model", func(arm spec.Arm) string {
			return join(", ", distinct(distinct(nil, arm.Model), f.declared(arm, "model"))...)
		}),
		f.stated("revision", "model_revision", "revision"), f.stated("tokenizer", "tokenizer_revision", "tokenizer"),
		f.stated("quantization", "quantization", "precision"),
		known(fact("manifest", manifest)), minor(fact("receipt head", head)),
	)
}

func buildText(b buildinfo.Build) string {
	commit := b.Commit[:min(len(b.Commit), 12)]
	if strings.Contains(b.Version, commit) {
		return b.Version
	}
	if b.Modified {
		commit += "+modified"
	}
	return join(" ", b.Version, commit)
}

// readings gathers the extremes of one sampled metric over an arm's trials, and the names of its sources.
func (f facts) readings(arm spec.Arm, key string) (values []float64, names []string) {
	for _, t := range trials(f.Report) {
		for _, s := range t.Timeline.Series {
			if t.Arm == arm.Name && s.Key == key {
				values, names = append(values, s.Min, s.Max), distinct(names, s.Name+"\n"+sourceName(s))
			}
		}
	}
	return values, names
}

func suffixed(text, suffix string) string {
	if text == "" {
		return ""
	}
	return text + suffix
}

func (f facts) hardware() []page.Fact {
	gpus := f.byArm("GPUs", func(arm spec.Arm) string {
		_, names := f.readings(arm, "temperature_c")
		seen := tally{}
		for _, name := range names {
			model, _, _ := strings.Cut(name, "\n")
			seen[model]++
		}
		return join("; ", f.declared(arm, "gpu", "hardware"), suffixed(seen.String(), " on the agents' hosts"))
	})
	state := f.byArm("GPU readings", func(arm spec.Arm) string {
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
	client := ""
	if len(names) > 0 {
		client = plain.Count(len(names), "agent") + " on " + plain.Some(hosts, 3)
	}
	return slices.Concat(gpus, f.stated("driver", "driver"), quiet(state),
		known(fact("client", client), fact("stamps", strings.Join(stamps, " and "))),
		minor(fact("agent build", plain.Some(builds, 3)), fact("round trip", suffixed(extent(trips, figure), " ms to the engines"))))
}

// tally counts how often each text was seen.
type tally map[string]int

func (t tally) String() string {
	var parts []string
	for _, text := range slices.Sorted(maps.Keys(t)) {
		parts = append(parts, fmt.Sprintf("%d × %s", t[text], text))
	}
	return plain.Some(parts, 12)
}

func (f facts) server() []page.Fact {
	ofServers := func(of func(spec.Server) string) func(spec.Arm) string {
		return func(arm spec.Arm) string {
			var values []string
			for _, server := range arm.Servers {
				values = distinct(values, of(server))
			}
			return strings.Join(values, " | ")
		}
	}
	settings := func(server spec.Server) string {
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(server.Settings)) {
			pairs = append(pairs, key+"="+brief(server.Settings[key], 120))
		}
		return strings.Join(pairs, ", ")
	}
	context := func(server spec.Server) string {
		if server.ContextLimit == 0 {
			return ""
		}
		return strconv.Itoa(server.ContextLimit) + " tokens"
	}
	busiest := func(arm spec.Arm) string {
		most := func(key string, write func(float64) string, words string) string {
			values, _ := f.readings(arm, key)
			if len(values) == 0 {
				return ""
			}
			return write(slices.Max(values)) + words
		}
		peaks := join(", ", most("running", whole, " running"), most("waiting", whole, " waiting"),
			most("kv_usage", func(v float64) string { return percent("%.0f", &v) }, " of the KV cache"),
			most("preemptions", whole, " preemptions in a trial"))
		return when(peaks != "", "sampled at up to "+peaks)
	}
	return slices.Concat(
		f.byArm("engine", func(arm spec.Arm) string { return join("; ", engines(f.Plan, arm.Name), f.declared(arm, "engine")) }),
		f.stated("build", "build", "sha", "commit"), f.stated("launch flags", "configuration", "flags"),
		minor(f.byArm("endpoints", func(arm spec.Arm) string { return plain.Some(arm.Endpoints, 8) })...),
		quiet(f.byArm("context", ofServers(context))), quiet(f.byArm("settings", ofServers(settings))),
		quiet(f.byArm("metrics", busiest)),
	)
}
