package server

import (
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/study"
)

// eachField visits every field that a submission can reach and that is more than numbers, with the way to set it.
func eachField(t reflect.Type, reach func(*Submission) reflect.Value, visit func(name string, t reflect.Type, reach func(*Submission) reflect.Value)) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array:
		eachField(t.Elem(), func(s *Submission) reflect.Value { return element(reach(s)) }, visit)
	case reflect.Struct:
		for member := range t.Fields() {
			name, inner := t.String()+"."+member.Name, func(s *Submission) reflect.Value { return reach(s).FieldByIndex(member.Index) }
			if uses[name] != unknown || !harmless(member.Type) {
				visit(name, member.Type, inner)
			} else {
				eachField(member.Type, inner, visit)
			}
		}
	}
}

// element is what a pointer or a list holds first, which it makes if need be.
func element(v reflect.Value) reflect.Value {
	switch {
	case v.Kind() == reflect.Pointer && v.IsNil():
		v.Set(reflect.New(v.Type().Elem()))
	case v.Kind() == reflect.Slice && v.Len() == 0:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
	}
	if v.Kind() == reflect.Pointer {
		return v.Elem()
	}
	return v.Index(0)
}

func eachSubmittedField(visit func(name string, t reflect.Type, reach func(*Submission) reflect.Value)) {
	eachField(reflect.TypeFor[study.Request](), func(s *Submission) reflect.Value { return reflect.ValueOf(&s.Request).Elem() }, visit)
	eachField(reflect.TypeFor[study.Options](), func(s *Submission) reflect.Value { return reflect.ValueOf(&s.Options).Elem() }, visit)
}

func TestEveryFieldThatCanHoldTextHasAUse(t *testing.T) {
	seen := map[string]bool{}
	eachSubmittedField(func(name string, _ reflect.Type, _ func(*Submission) reflect.Value) {
		if seen[name] = true; uses[name] == unknown {
			t.Errorf("%s is new, and the service refuses a run that sets it; say in uses whether it is text, a file, a target, local or never", name)
		}
		for _, suspect := range []string{"URL", "File", "Dir", "Command", "Launch"} {
			if uses[name] == text && strings.Contains(name[strings.LastIndex(name, "."):], suspect) && !strings.HasSuffix(name, "SHA256") {
				t.Errorf("%s is listed as mere text", name)
			}
		}
	})
	for name := range uses {
		if !seen[name] {
			t.Errorf("%s is listed in uses, but no submission has it", name)
		}
	}
}

func TestNoFieldCanNameAFileOfTheServiceOrAnotherTarget(t *testing.T) {
	allowed, other := newEngine(t, ""), newEngine(t, "")
	s, own := start(t, Config{AllowTargets: []string{allowed.URL}}), promptFile(t)
	tried := 0
	eachSubmittedField(func(name string, kind reflect.Type, reach func(*Submission) reflect.Value) {
		if kind.Kind() == reflect.Slice {
			kind = kind.Elem()
		}
		if uses[name] == text || kind.Kind() != reflect.String {
			return
		}
		sub := bench(allowed.URL, 2)
		value := reach(sub)
		if value.Kind() == reflect.Slice {
			value = element(value)
		}
		want := map[use]string{target: "may not reach", file: "cannot name a file", folder: "cannot name a file", local: "cannot set", never: "cannot set", unknown: "cannot set"}[uses[name]]
		if value.SetString(own); uses[name] == target {
			value.SetString(other.URL)
		}
		data, _ := encode(sub)
		if status, body := s.do("POST", "/api/v1/runs", string(data)); status != 400 || !strings.Contains(body, want) {
			t.Errorf("%s: %d %s", name, status, body)
		}
		tried++
	})
	if runs := s.list(""); tried < 10 || len(runs) > 0 || allowed.requests.Load()+other.requests.Load() > 0 {
		t.Errorf("tried %d fields; %d runs were queued", tried, len(runs))
	}
}

func TestAFieldWithoutAUseIsRefusedWhereverItLies(t *testing.T) {
	type inner struct {
		Count  int
		Script string
	}
	var found []string
	value := struct{ List []*inner }{[]*inner{{Count: 1}, {Script: "x"}}}
	_ = walk(reflect.ValueOf(&value).Elem(), func(f field) error {
		if f.use == unknown {
			found = append(found, f.name)
		}
		return nil
	})
	if len(found) != 1 || found[0] != "server.inner.Script" {
		t.Errorf("found %v", found)
	}
}

func TestTargetsAndKindsAreHeldToWhatIsAllowed(t *testing.T) {
	e := newEngine(t, "")
	s := start(t, Config{AllowTargets: []string{e.URL + "/team"}, Keys: map[string]string{"ENGINE_KEY": "sk-engine-1234"}})
	for want, change := range map[string]func(*Submission){
		"--arm: this service may not":         func(s *Submission) { s.Request.Arms[0].Endpoints[0] = e.URL + "/teammate" },
		"--endpoint: this service may not":    func(s *Submission) { s.Request.Load.Path = "/%2e%2e/admin" },
		"--metrics-url: this service may not": func(s *Submission) { s.Request.Arms[0].MetricsURL = e.URL + "/team," + e.URL + "/metrics" },
		"not \\\"tune\\\"":                    func(s *Submission) { s.Request.Kind = "tune" },
		"--allow-key":                         func(s *Submission) { s.KeyNames = map[string]string{"e": "LOADLINE_TOKEN"} },
		"the header Host":                     func(s *Submission) { s.Keys.Header = http.Header{"host": {"other.example"}} },
		"--allow-proxy":                       func(s *Submission) { s.Options.Proxy = true },
		"--attainment":                        func(s *Submission) { s.Request.Attainment = 2 },
	} {
		sub := bench(e.URL+"/team", 2)
		change(sub)
		data, _ := encode(sub)
		if status, body := s.do("POST", "/api/v1/runs", string(data)); status != 400 || !strings.Contains(body, want) {
			t.Errorf("want %s, got %d %s", want, status, body)
		}
	}
	if status, body := s.do("POST", "/api/v1/runs", `{"request": {"kind": "bench", "launch": "x"}}`); status != 400 || !strings.Contains(body, "launch") {
		t.Errorf("an unknown setting: %d %s", status, body)
	}
	proxied := bench(e.URL, 2)
	proxied.Options.Proxy = true
	if err := start(t, Config{AllowTargets: []string{e.URL}, AllowProxy: true}).guard(proxied); err != nil {
		t.Errorf("with --allow-proxy: %v", err)
	}
	if _, err := start(t, Config{}).client.Submit(t.Context(), bench(e.URL, 2)); err == nil || !strings.Contains(err.Error(), "may reach no engine") {
		t.Errorf("with no --allow-target: %v", err)
	}
}
