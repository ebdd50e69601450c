package server

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
)

//go:embed web
var web embed.FS

const (
	pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
		"base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
	// A report has its style within it, and holds servers' words, so it may run and fetch nothing.
	reportPolicy = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; sandbox allow-same-origin"
)

// servePage serves the page's files, and the page itself at every other path, so that its views have links.
func servePage(w http.ResponseWriter, r *http.Request, signedIn bool) {
	w.Header().Set("Content-Security-Policy", pagePolicy)
	name := path.Join("web", path.Clean(r.URL.Path))
	if info, err := fs.Stat(web, name); err == nil && !info.IsDir() && info.Name() != "index.html" {
		http.ServeFileFS(w, r, web, name)
		return
	}
	index, _ := web.ReadFile("web/index.html") // it is embedded
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if !signedIn {
		w.WriteHeader(http.StatusUnauthorized)
	}
	_, _ = w.Write(index)
}
