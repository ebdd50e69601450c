package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/spec"
)

type role string

const (
	member   role = "member"
	onlooker role = "viewer"
)

// proof stands for a token in a cookie, and gives comparisons one length.
func proof(token string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("loadline session"))
	return hex.EncodeToString(mac.Sum(nil))
}

// roleOf is "" for a stranger.
func (s *Server) roleOf(given string) role {
	switch c := &s.config; {
	case hmac.Equal([]byte(given), []byte(proof(c.Token))):
		return member
	case c.ViewToken != "" && hmac.Equal([]byte(given), []byte(proof(c.ViewToken))):
		return onlooker
	}
	return ""
}

func (s *Server) role(r *http.Request) role {
	if scheme, token, ok := strings.Cut(r.Header.Get("Authorization"), " "); ok && strings.EqualFold(scheme, "Bearer") {
		return s.roleOf(proof(strings.TrimSpace(token)))
	}
	if cookie, err := r.Cookie(s.cookie(r).Name); err == nil {
		return s.roleOf(cookie.Value)
	}
	return ""
}

// cookie has the port in its name, since browsers share cookies between the ports of a host.
func (s *Server) cookie(r *http.Request) *http.Cookie {
	return &http.Cookie{
		Name: "loadline" + (&url.URL{Host: r.Host}).Port(), Path: "/", MaxAge: 30 * 24 * 3600,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: s.secured(),
	}
}

func (s *Server) secured() bool { return s.config.CertFile != "" || s.config.BehindProxy }

// knownHost is false of a name that somebody else may have pointed at this address. An IP address cannot be.
func (s *Server) knownHost(header string) bool {
	host := strings.ToLower((&url.URL{Host: header}).Hostname())
	_, notIP := netip.ParseAddr(host)
	return notIP == nil || slices.Contains(s.hosts, host) || s.certificate != nil && s.certificate.Leaf.VerifyHostname(host) == nil
}

// admit stands before every route, so a new one is guarded unasked.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) error {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch who := s.role(r); {
	case r.URL.Path == "/healthz":
	case !s.knownHost(r.Host):
		return failf(http.StatusMisdirectedRequest, "this service does not answer to the name %.100q; start it with --hostname NAME", r.Host)
	case s.crossOrigin.Check(r) != nil:
		return failf(http.StatusForbidden, "a request from another site is refused")
	case r.URL.Path == "/api/v1/session" && !reads, reads && isPage(r):
	case who == "":
		w.Header().Set("WWW-Authenticate", "Bearer")
		return failf(http.StatusUnauthorized, "the token is missing or wrong; set LOADLINE_TOKEN to the service's, or sign in")
	case who != member && !reads:
		return failf(http.StatusForbidden, "this token may only look; use the service's LOADLINE_TOKEN")
	case r.ContentLength > s.config.MaxUpload:
		return &http.MaxBytesError{Limit: s.config.MaxUpload}
	}
	return nil
}

func (s *Server) postSession(w http.ResponseWriter, r *http.Request) error {
	// Anybody may ask, so nobody may dawdle.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(10 * time.Second))
	var given struct {
		Token string `json:"token"`
	}
	if err := readJSON(r.Body, &given); err != nil {
		return err
	}
	cookie := s.cookie(r)
	cookie.Value = proof(strings.TrimSpace(given.Token))
	who := s.roleOf(cookie.Value)
	if who == "" {
		return failf(http.StatusUnauthorized, "that is not this service's token")
	}
	http.SetCookie(w, cookie)
	return s.session(w, who)
}

func (s *Server) getSession(w http.ResponseWriter, r *http.Request) error {
	return s.session(w, s.role(r))
}

func (s *Server) deleteSession(w http.ResponseWriter, r *http.Request) error {
	cookie := s.cookie(r)
	cookie.MaxAge = -1
	http.SetCookie(w, cookie)
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *Server) session(w http.ResponseWriter, who role) error {
	return reply(w, http.StatusOK, map[string]any{
		"role": who, "version": spec.CurrentBuild().Version, "allow_targets": s.config.AllowTargets,
		"keys": slices.Sorted(maps.Keys(s.config.Keys)), "demo": s.config.Demo != nil,
	})
}
