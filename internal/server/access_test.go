package server

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestEveryRouteButHealthAndSignInNeedsTheToken(t *testing.T) {
	t.Parallel()
	s := start(t, Config{})
	open := []string{"GET /healthz", "POST /api/v1/session", "DELETE /api/v1/session"}
	for pattern := range s.routes() {
		method, path, _ := strings.Cut(strings.ReplaceAll(pattern, "{id}", "x"), " ")
		if slices.Contains(open, pattern) {
			continue
		}
		for _, given := range []string{"", "Bearer ", "Bearer " + token + "x", "Bearer " + proof(token)} {
			if status, _ := s.do(method, path, "{}", "Authorization", given); status != 401 {
				t.Errorf("%s with %q: %d", pattern, given, status)
			}
		}
		if status, body := s.do(method, path, "{}", "Authorization", "Bearer "+viewToken); (status == 403) != (method != "GET") || status == 401 {
			t.Errorf("%s by a viewer: %d %s", pattern, status, body)
		}
	}
	for path, want := range map[string]int{"/healthz": 200, "/": 401, "/runs/x": 401, "/api/v2/x": 401} {
		if status, _ := s.do("GET", path, "", "Authorization", ""); status != want {
			t.Errorf("%s: %d", path, status)
		}
	}
}

func TestABrowserSignsInAndOtherSitesCannotUseItsSession(t *testing.T) {
	t.Parallel()
	s := start(t, Config{Hostnames: []string{"Loadline.example"}})
	if status, _ := s.do("POST", "/api/v1/session", `{"token": "wrong"}`); status != 401 {
		t.Errorf("a wrong token: %d", status)
	}
	response := s.respond("POST", "/api/v1/session", `{"token": "`+token+`"}`, "Authorization", "")
	defer response.Body.Close()
	cookie := response.Cookies()[0]
	if !cookie.HttpOnly || strings.Contains(cookie.Value, token) {
		t.Errorf("cookie %v", cookie)
	}
	session := []string{"Authorization", "", "Cookie", cookie.Name + "=" + cookie.Value}
	for _, c := range []struct {
		method string
		more   []string
		want   int
	}{
		{"GET", nil, 200},
		{"POST", []string{"Origin", s.URL()}, 400},
		{"POST", []string{"Origin", "https://elsewhere.example"}, 403},
		{"POST", []string{"Sec-Fetch-Site", "same-site"}, 403},
		{"GET", []string{"Host", "rebound.example"}, 421},
		{"GET", []string{"Host", "loadline.example:" + strings.TrimPrefix(cookie.Name, "loadline")}, 200},
	} {
		if status, body := s.do(c.method, "/api/v1/runs", "{}", append(session, c.more...)...); status != c.want {
			t.Errorf("%s %v: %d %s", c.method, c.more, status, body)
		}
	}
	page := s.respond("GET", "/runs/x", "", session...)
	defer page.Body.Close()
	if policy := page.Header.Get("Content-Security-Policy"); page.StatusCode != 200 || !strings.Contains(policy, "script-src 'self';") || strings.Contains(policy, "unsafe") {
		t.Errorf("the page: %d, %s", page.StatusCode, policy)
	}
}

func TestAServiceRefusesToOpenUnsafely(t *testing.T) {
	t.Parallel()
	taken := start(t, Config{}).config.Data
	for want, config := range map[string]Config{
		"needs TLS":                   {HTTP: "0.0.0.0:0", Token: token},
		"at least 16 characters":      {HTTP: "127.0.0.1:0", Token: "short", BehindProxy: true},
		"differ from":                 {HTTP: "127.0.0.1:0", Token: token, ViewToken: token},
		"another loadline is serving": {HTTP: "127.0.0.1:0", Token: token, Data: taken},
	} {
		if _, err := Open(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestAPushedFolderStaysWithinItsPlaceAndItsLimit(t *testing.T) {
	t.Parallel()
	s := start(t, Config{MaxUpload: 1 << 20})
	zipped := func(name string, mode fs.FileMode, size int) string {
		var out strings.Builder
		archive, header := zip.NewWriter(&out), &zip.FileHeader{Name: name, Method: zip.Deflate}
		header.SetMode(mode)
		w, _ := archive.CreateHeader(header)
		_, _ = w.Write(make([]byte, size))
		_ = archive.Close()
		return out.String()
	}
	for _, c := range []struct {
		body   string
		status int
		want   string
	}{
		{zipped("../../../escaped", 0o644, 1), 400, "outside the folder"},
		{zipped(filepath.ToSlash(filepath.Join(s.config.Data, "escaped")), 0o644, 1), 400, "outside the folder"},
		{zipped("link", fs.ModeSymlink, 1), 400, "is a link"},
		{zipped("zeros", 0o644, 2<<20), 413, "limit of 1 MiB"},
		{zipped("receipts.jsonl", 0o644, 1), 400, "does not verify"},
		{"no zip", 400, "not a zip file"},
	} {
		if status, body := s.do("POST", "/api/v1/folders", c.body); status != c.status || !strings.Contains(body, c.want) {
			t.Errorf("want %q, got %d %s", c.want, status, body)
		}
	}
	e, large := newEngine(t, ""), filepath.Join(t.TempDir(), "large.txt")
	s = start(t, Config{Data: s.config.Data + "/second", MaxUpload: 1 << 20, AllowTargets: []string{e.URL}})
	sub := bench(e.URL, 2)
	sub.Request.Workload.Path = large
	_ = os.WriteFile(large, make([]byte, 1<<20+1), 0o666)
	if _, err := s.client.Submit(t.Context(), sub); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("a large data set: %v", err)
	}
	for _, pattern := range []string{"../escaped", "../*/escaped", "../runs/*", "../scratch/*", "runs/*", "scratch/*"} {
		if left, _ := filepath.Glob(filepath.Join(s.config.Data, pattern)); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	}
}
