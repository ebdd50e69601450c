package interop

import (
	"bytes"
	"os"
	"regexp"

	"github.com/loadline/loadline/internal/jsonio"
)

// bulkMetrics matches comments, histograms and the host's own series.
var bulkMetrics = regexp.MustCompile(`^(# HELP|python_|process_|http_)|_(bucket|created|count|info)\b|seconds`)

// abridge keeps recordings small, and free of the recording host's environment.
// Only the routes named here are touched: a stream is always kept byte for byte.
func abridge(route string, page []byte) []byte {
	var object map[string]any
	switch {
	case route == "/metrics":
		var kept []byte
		for line := range bytes.Lines(page) {
			if !bulkMetrics.Match(line) {
				kept = append(kept, line...)
			}
		}
		return withoutHome(kept)
	case jsonio.Unmarshal(page, &object) != nil:
		return page
	case route == "/openapi.json":
		routes, _ := object["paths"].(map[string]any)
		for name := range routes {
			routes[name] = map[string]any{}
		}
		delete(object, "components")
	case route == "/v1/models", route == "/props":
		return withoutHome(page)
	case route == "/server_info":
		for _, key := range []string{"system_env", "vllm_env", "internal_states"} {
			delete(object, key)
		}
		dropNulls(object)
	default:
		return page
	}
	short, _ := jsonio.Marshal(object) // it was JSON a moment ago
	return withoutHome(short)
}

func withoutHome(page []byte) []byte {
	home, err := os.UserHomeDir()
	if err != nil {
		return page
	}
	return bytes.ReplaceAll(page, []byte(`"`+home+"/"), []byte(`"~/`))
}

func dropNulls(object map[string]any) {
	for key, value := range object {
		if inner, isObject := value.(map[string]any); isObject {
			dropNulls(inner)
		} else if value == nil {
			delete(object, key)
		}
	}
}
