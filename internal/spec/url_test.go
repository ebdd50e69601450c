package spec

import (
	"strings"
	"testing"
)

func TestParseBaseURLGivesOneSpelling(t *testing.T) {
	for raw, want := range map[string]string{
		"http://gpu:8000":          "http://gpu:8000",
		"http://gpu:8000/":         "http://gpu:8000",
		"http://gpu:8000/v1":       "http://gpu:8000",
		"http://gpu:8000//v1//":    "http://gpu:8000",
		"HTTPS://gpu/team/a/v1/":   "https://gpu/team/a",
		"http://gpu/apiv1":         "http://gpu/apiv1",
		"http://v1":                "http://v1",
		"http://gpu/m@2/a%2Fb/v1":  "http://gpu/m@2/a%2Fb",
		"http://[::1]:65535/v1":    "http://[::1]:65535",
		"http://[fe80::1%25lo]:80": "http://[fe80::1%25lo]:80",
	} {
		if got, err := ParseBaseURL(raw); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", raw, got, err, want)
		}
	}
}

func TestParseBaseURLNamesTheFaultWithoutQuotingAKey(t *testing.T) {
	for raw, want := range map[string]string{
		"":                               "http://",
		"gpu:8000":                       "http://",
		"ftp://gpu":                      "http://",
		"http://":                        "no host",
		"http://:8000":                   "no host",
		"http://me:hunter2@gpu":          "credentials",
		"http://me:hunter2/x@gpu":        "credentials",
		"me:hunter2@gpu:8000":            "credentials",
		"http://gpu?key=hunter2":         "query",
		"http://gpu/?":                   "query",
		"http://gpu#hunter2":             "fragment",
		"http://gpu:0":                   "port",
		"http://gpu:":                    "port",
		"http://gpu:65536":               "port",
		"http://gpu:hunter2":             "port",
		"http://gpu/a b":                 "space",
		"http://gpu\n":                   "control",
		"http://gpu/v1/chat/completions": "--endpoint",
	} {
		_, err := ParseBaseURL(raw)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v; want an error about %q", raw, err, want)
		}
	}
}
