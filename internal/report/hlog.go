package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/stats"
)

// writeHlog writes an HdrHistogram log with an interval for each trial and metric.
// A point's runs share a tag, so a reader that sums one tag pools them.
func writeHlog(w io.Writer, sources []Source) error {
	if len(sources) != 1 || sources[0].Files != nil {
		return errors.New("a histogram log comes from one result folder; name only that")
	}
	r := sources[0].Report
	folder, err := store.Open(sources[0].Path)
	if err != nil {
		return err
	}
	counted := slices.DeleteFunc(trials(r), func(t *analysis.Trial) bool { return t.State != result.Measured })
	if len(counted) == 0 {
		return fmt.Errorf("%s has no trial that stands, so it has no histogram to export", folder.Dir)
	}
	slices.SortFunc(counted, func(a, b *analysis.Trial) int { return a.Seq - b.Seq })

	var out bytes.Buffer
	log, base := hdrhistogram.NewHistogramLogWriter(&out), counted[0].Started.Truncate(time.Second)
	notes := append([]string{"Values are microseconds", "Interval_Max is milliseconds", "tags are ARM/RATE/METRIC"}, labelNames(r)...)
	err = errors.Join(log.OutputLogFormatVersion(), log.OutputComment(join("; ", notes...)),
		log.OutputStartTime(base.UnixMilli()), log.OutputBaseTime(base.UnixMilli()), log.OutputLegend())
	if err != nil {
		return err
	}
	tags := armTags(r)
	for _, t := range counted {
		at := slices.IndexFunc(folder.Attempts, func(a result.Attempt) bool { return a.Seq == t.Seq })
		histograms, err := folder.Histograms(&folder.Attempts[at])
		if err != nil {
			return err
		}
		point := cmp.Or(when(r.Kind.Staged(), string(t.Purpose)), levelText(t.Level()))
		for _, metric := range stats.Metrics() {
			if histograms == nil || histograms.Count(metric) == 0 {
				continue
			}
			payload, err := histograms.EncodeV2(metric)
			if err != nil {
				return err
			}
			fmt.Fprintf(&out, "Tag=%s/%s/%s,%.3f,%.3f,%.3f,%s\n", tags[armColor(r, t.Arm)], point, metric,
				t.Started.Sub(base).Seconds()+t.WindowStart, value(t.Seconds), histograms.Max(metric).Seconds()*1000, payload)
		}
	}
	_, err = out.WriteTo(w)
	return err
}

var notInTags = regexp.MustCompile(`[^A-Za-z0-9._-]`)

// armTags spells each arm's name in what a tag may hold, and keeps them distinct.
func armTags(r *analysis.Report) (tags []string) {
	for _, arm := range r.Arms {
		tag := notInTags.ReplaceAllString(arm.Name, "_")
		for slices.Contains(tags, tag) {
			tag += "_"
		}
		tags = append(tags, tag)
	}
	return tags
}
