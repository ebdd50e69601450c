package report

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
)

// Request is what is asked of stored results. Its fields are the flags of loadline report.
type Request struct {
	Format  string `group:"Output" placeholder:"NAME" help:"text, markdown, summary (short Markdown, for a pull request), json, csv, html, svg (one chart) or hlog (HdrHistogram log). The default follows the extension of --output, else text."`
	Output  string `group:"Output" short:"o" placeholder:"FILE" help:"Write to a file, such as report.html, instead of standard output."`
	Options `embed:""`

	Goodput    []string `group:"Scoring" type:"pairs" placeholder:"NAME:MS" help:"Rescore under these objectives, such as ttft:500 tpot:50. CLASS=ttft:500 is for one class of a mix."`
	Attainment *float64 `group:"Scoring" placeholder:"SHARE" help:"Find the capacity at this share of good requests, such as 0.99."`
	GroupBy    []string `group:"Scoring" type:"list" placeholder:"KEY" help:"The metadata that tell the arms of result files apart. The default is all of it."`

	Fleet FleetRequest `embed:"" group:"Fleet"`

	Require  []string `group:"Gates" type:"pairs" placeholder:"GATE" help:"Exit 3 unless every arm meets goodput:RATE, capacity:RATE, attainment:SHARE or, against --baseline, capacity-drop, goodput-drop, no-drop or one such as ttft-p99-rise. Each of those takes :PERCENT% to allow."`
	Baseline string   `group:"Gates" placeholder:"DIR" help:"The result folder that gates compare with."`

	// ReadFiles makes sources of result files, whose format is another tool's.
	ReadFiles func(paths []string, scoring analysis.Options, groupBy []string) ([]Source, error) `kong:"-"`
}

// Run reads, scores, gates and shows the results at the paths, and returns the gravest of their states.
// A path that cannot be read costs only itself: the rest are shown before its error is returned.
func (q Request) Run(ctx context.Context, paths []string, stdout, stderr io.Writer) (state result.State, missedGate bool, err error) {
	scoring, badScoring := q.scoring()
	required, badGate := parseGates(q.Require, q.Baseline != "")
	format, badFormat := q.format()
	fleet, badFleet := q.Fleet.parse(format)
	if err := cmp.Or(badScoring, badGate, badFormat, badFleet); err != nil {
		return "", false, err
	}
	sources, inputs, unread := q.open(paths, scoring)
	if len(sources) == 0 {
		return "", false, cmp.Or(unread, errors.New("name a result folder or a result file, as in: loadline report results"))
	}
	if err := fleet.apply(sources); err != nil {
		return "", false, errors.Join(unread, err)
	}
	missed, undecided := require(sources, required, q.Baseline, scoring)
	if ctx.Err() != nil {
		return "", false, ctx.Err()
	}
	unwritten := q.write(stdout, format, sources, inputs)
	if format != "text" || q.Output != "" { // else they are on the screen already
		for _, line := range slices.Concat(faults(sources), missed) {
			if unread == nil || !strings.Contains(line, unread.Error()) {
				fmt.Fprintln(stderr, "loadline:", plain.Line(line))
			}
		}
	}
	return gravest(sources), len(missed) > 0, errors.Join(unwritten, unread, undecided)
}

func (q Request) scoring() (scoring analysis.Options, err error) {
	if q.Attainment != nil {
		if scoring.Attainment = *q.Attainment; !(scoring.Attainment > 0 && scoring.Attainment <= 1) {
			return scoring, fmt.Errorf("--attainment is a share above 0 and at most 1, such as 0.99, not %v", scoring.Attainment)
		}
	}
	err = parseScoring(q.Goodput, &scoring)
	return scoring, err
}

// format is the one that was asked for, or else that of the output file's name.
func (q Request) format() (string, error) {
	extension := strings.TrimPrefix(strings.ToLower(filepath.Ext(q.Output)), ".")
	extension = cmp.Or(map[string]string{"md": "markdown", "htm": "html"}[extension], extension)
	format := cmp.Or(q.Format, when(slices.Contains(formats, extension), extension), when(q.Chart != "", "svg"), "text")
	switch {
	case !slices.Contains(formats, format):
		return "", fmt.Errorf("unknown format %q; use one of %s", format, strings.Join(formats, ", "))
	case q.Chart != "" && format != "svg":
		return "", fmt.Errorf("--chart chooses the chart of --format svg, not of %s", format)
	}
	return format, nil
}

// open also lists the result files among the paths.
func (q Request) open(paths []string, scoring analysis.Options) (sources []Source, files []string, err error) {
	for _, path := range paths {
		named, problem := resultFiles(path)
		if problem == nil && named == nil {
			var source Source
			if source, problem = OpenFolder(path, scoring); problem == nil {
				sources = append(sources, source)
			}
		}
		files, err = append(files, named...), errors.Join(err, problem)
	}
	if len(files) > 0 {
		err = errors.Join(err, scoring.Check(nil))
	}
	read, problem := q.ReadFiles(files, scoring, q.GroupBy)
	return append(sources, read...), files, errors.Join(err, problem)
}

func (q Request) write(stdout io.Writer, format string, sources []Source, inputs []string) error {
	if q.Output == "" {
		return WriteAll(stdout, format, sources, q.Options)
	}
	q.Terminal = page.Terminal{}
	var rendered bytes.Buffer
	if err := errors.Join(checkOutput(q.Output, inputs), WriteAll(&rendered, format, sources, q.Options)); err != nil {
		return err
	}
	return os.WriteFile(q.Output, rendered.Bytes(), 0o666)
}

// checkOutput refuses a place where a report would spoil evidence or replace an input.
func checkOutput(path string, inputs []string) error {
	place, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if linked, err := filepath.EvalSymlinks(place); err == nil {
		place = linked
	} else if linked, err := filepath.EvalSymlinks(filepath.Dir(place)); err == nil {
		place = filepath.Join(linked, filepath.Base(place))
	}
	for below, dir := place, filepath.Dir(place); dir != below; below, dir = dir, filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, store.PlanFile(1))); err == nil {
			return store.CheckOutside(dir, place)
		}
	}
	existing, _ := os.Stat(path)
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(existing, info) {
			return fmt.Errorf("%s is one of the inputs; write the report elsewhere", path)
		}
	}
	return nil
}
