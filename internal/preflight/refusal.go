package preflight

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

// ownFields are in every body, though the user did not ask for them.
var ownFields = []string{"max_tokens", "stream_options"}

var (
	// noSuchField can speak only of a field's name.
	noSuchField = regexp.MustCompile(`(?i)\b(unknown|unrecogni[sz]ed|unexpected|unsupported|extra|extraneous|additional)[ _-]?` +
		`(request |keyword |body )?(field|param|arg|key|name|propert|input|forbidden)`)
	// notTaken speaks of a name unless aboutValue is there too.
	notTaken   = regexp.MustCompile(`(?i)unsupported|unknown|unrecogni[sz]ed|(not|n't) (currently |yet )?(support|allow|permit|recogni[sz]|accept|implement|a valid (field|param))`)
	aboutValue = regexp.MustCompile(`(?i)\bvalues?\b|\b(must|should|only|when|together|both|range|between|greater|less|above|below|exceeds?)\b|\bat (most|least)\b|\btoo \w|[=<>]`)
)

// mentions returns where text names a field as a whole word.
func mentions(text, field string) [][]int {
	if field == "stream_options" {
		return regexp.MustCompile(`\b(stream_options|include_usage)\b`).FindAllStringIndex(text, -1)
	}
	return regexp.MustCompile(`\b`+regexp.QuoteMeta(field)+`\b`).FindAllStringIndex(text, -1)
}

// unknownField returns the one of fields that a failure calls unknown, or "". A wrong value, or words that
// could mean either, give "": to drop a field that the user set would measure something else.
// given is the JSON object of the fields that the user set.
func unknownField(r *loadcore.Record, fields []string, given string) (unknown string) {
	var values map[string]any
	_ = jsonio.Unmarshal([]byte(given), &values) // the workload has checked any that there is
	named := slices.DeleteFunc(slices.Clone(fields), func(field string) bool {
		// A name such as reasoning.effort speaks of a part of the field's value.
		return mentions(r.Error, field) == nil || values[field] != nil && regexp.MustCompile(regexp.QuoteMeta(field)+`\.[a-z]`).MatchString(r.Error)
	})
	quotesValue := slices.ContainsFunc(named, func(field string) bool {
		return values[field] != nil && mentions(r.Error, strings.TrimPrefix(fmt.Sprint(values[field]), "-")) != nil
	})
	phrase := noSuchField.FindStringIndex(r.Error)
	if phrase == nil && !quotesValue && !aboutValue.MatchString(r.Error) {
		phrase = notTaken.FindStringIndex(r.Error)
	}
	if r.Outcome == loadcore.Completed || len(named) == 0 {
		return ""
	}
	if phrase == nil {
		// loadline's own switches have no wrong value.
		if own := named[0]; (own == "ignore_eos" || own == "stream_options") && values[own] == nil && len(named) == 1 && refused(r) {
			return own
		}
		return ""
	}
	// A message may go on to list the fields that are known, or to quote the body.
	nearest := len(r.Error)
	for _, field := range named {
		for _, at := range mentions(r.Error, field) {
			if distance := max(at[0]-phrase[1], phrase[0]-at[1]); distance < nearest {
				unknown, nearest = field, distance
			}
		}
	}
	return unknown
}

// routeTimeout bounds each try at another route.
const routeTimeout = 10 * time.Second

// adviseRoute says what to change after a 404. It tries the usual routes with one token, and stops at the first that completes.
func (t *Target) adviseRoute(ctx context.Context, e fleet.Endpoint) string {
	c := t.config
	if models := t.Servers[0].Models; t.dialect.ListsServedModel && t.Model != "" && len(models) > 0 && !slices.Contains(models, t.Model) {
		return fmt.Sprintf("it does not list the model %q, so pass --model with one of %s", t.Model, list(models))
	}
	asked, query, _ := strings.Cut(e.Path, "?")
	origin, prefix := spec.SplitOrigin(e.Base)
	own, base := workload.API(c.Spec.Workload), e.Base
	tried := []string{base + asked}
	for _, shape := range []*api.API{own, api.Chat, api.Completions} {
		for _, root := range []string{prefix + "/v1", prefix, "/v1", prefix + "/openai/v1", prefix + "/api/v1"} {
			path := root + strings.TrimPrefix(shape.Path, "/v1")
			if slices.Contains(tried, origin+path) || c.Confined && !strings.HasPrefix(path, prefix+"/") {
				continue
			}
			tried = append(tried, origin+path)
			var flags []string
			if e.Base = base; strings.HasPrefix(path, prefix+"/") {
				path = strings.TrimPrefix(path, prefix)
			} else {
				e.Base, flags = origin, append(flags, "the base URL "+origin)
			}
			e.Path, e.API = spec.WithQuery(path, query), shape.Stored()
			body := api.WithModel(shape.Form(nil, c.Spec.Fit.Omit).Body("Hello", 1), t.Model)
			record, err := c.Agents.Send(ctx, e, body, routeTimeout)
			if err != nil || record.Outcome != loadcore.Completed && unknownField(&record, ownFields, "") == "" {
				continue
			}
			if shape != own {
				flags = append(flags, "--backend "+shape.Names[0])
			}
			if path != shape.Path || asked != own.Path {
				flags = append(flags, "--endpoint "+path)
			}
			return fmt.Sprintf("%s%s does answer, so use %s", e.Base, path, strings.Join(flags, " and "))
		}
	}
	return "no usual route answers either, so check the URL, --endpoint (with any query that the server needs) and --model"
}

func lacksRoute(r *loadcore.Record) bool {
	return r.Status == http.StatusNotFound || r.Status == http.StatusMethodNotAllowed || r.Status == http.StatusNotImplemented
}

// list names a few models.
func list(models []string) string { return plain.Some(models, 12) }
