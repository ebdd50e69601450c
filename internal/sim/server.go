package sim

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
)

// Defaults for the zero fields of a [Config].
const (
	DefaultDialect       = "vllm"
	DefaultName          = "simulated"
	DefaultContextTokens = 32768
)

// Config describes one simulated engine. Its fields are the flags of loadline sim.
type Config struct {
	Dialect         string   `default:"vllm" enum:"vllm,sglang,llamacpp,mlx,tgi,transformers" help:"Engine to imitate on the wire: ${enum}."`
	Names           []string `name:"served-model-name" type:"list" default:"simulated" placeholder:"NAME" help:"The model's name, then any aliases and adapters (default: ${default})."`
	APIKey          string   `name:"api-key" placeholder:"KEY" help:"Demand this bearer token on every route but /health."`
	ReasoningTokens int      `placeholder:"N" help:"Begin each reply to messages with N tokens of reasoning."`
	ToolCalls       bool     `help:"Answer a request that offers tools with a call of the first."`

	Replicas      int    `group:"Replicas" default:"1" help:"Engines behind this one address, each with a batch and a cache of its own."`
	SessionHeader string `group:"Replicas" default:"X-Session-ID" placeholder:"NAME" help:"Header that keeps a session on one replica (default: ${default}), as does sending X-Session-Token back. Other requests go at random."`

	Model         `embed:""`
	ContextTokens int `group:"Limits" default:"32768" help:"Prompt and output tokens of one request."`

	StopAfter       int  `group:"Faults" placeholder:"N" help:"End each reply after N tokens, unless ignore_eos or min_tokens forces more."`
	FailEvery       int  `group:"Faults" placeholder:"N" help:"Fail every N-th request after its first token."`
	FlushKeepsCache bool `group:"Faults" help:"Report a flush as done, and leave the cache warm."`
}

// Server is a simulated engine behind HTTP. Every response carries the header X-Loadline-Simulated: 1.
type Server struct {
	config  Config
	dialect dialect
	// engines are the replicas behind one router, each with a batch and a cache of its own.
	engines  []*engine
	routes   *http.ServeMux
	requests atomic.Int64
	started  time.Time

	// life ends at Close.
	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

// New starts an engine, which runs until Close.
func New(c Config) (*Server, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	if min(c.ContextTokens, c.ReasoningTokens, c.StopAfter, c.FailEvery) < 0 {
		return nil, errors.New("the context length, the reasoning tokens and the counts to stop after and to fail at must be 0 or more")
	}
	if c.Replicas < 0 || c.Replicas > mostReplicas {
		return nil, fmt.Errorf("the replicas must number from 1 to %d", mostReplicas)
	}
	c.Dialect = cmp.Or(c.Dialect, DefaultDialect)
	c.ContextTokens = cmp.Or(c.ContextTokens, DefaultContextTokens)
	c.SessionHeader = cmp.Or(c.SessionHeader, DefaultSessionHeader)
	if len(c.Names) == 0 {
		c.Names = []string{DefaultName}
	}
	i := slices.Index(Dialects(), c.Dialect)
	if i < 0 {
		return nil, fmt.Errorf("unknown dialect %q; choose one of %s", c.Dialect, strings.Join(Dialects(), ", "))
	}
	d := dialects()[i]
	if d.noCache {
		c.CacheTokens = 0
	}

	d.routes["POST /v1/completions"], d.routes["POST /v1/chat/completions"] = completing(false, nil), completing(true, nil)
	if d.otherAPIs {
		maps.Copy(d.routes, otherRoutes())
	}

	s := &Server{config: c, dialect: d, routes: http.NewServeMux(), started: time.Now()}
	s.life, s.stop = context.WithCancel(context.Background())
	for pattern, handle := range d.routes {
		s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { handle(s, w, r) })
	}
	s.routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		s.refuse(w, &refusal{http.StatusNotFound, "Not Found"})
	})
	for range max(c.Replicas, 1) {
		e := newEngine(c.Model)
		s.engines = append(s.engines, e)
		s.running.Go(func() { e.run(s.life) })
	}
	return s, nil
}

// Close stops the engine. Replies in progress end as its dialect's do when the engine dies.
func (s *Server) Close() {
	s.stop()
	s.running.Wait()
}

// Serve answers on l until ctx ends, and then closes l and the server.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	web := &http.Server{Handler: s, IdleTimeout: s.dialect.idleTimeout}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(l) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
		defer func() { <-failed }()
	}
	s.Close()
	// Long enough for open streams to carry their last event.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 100*time.Millisecond)
	defer cancel()
	_ = errors.Join(web.Shutdown(grace), web.Close()) // what is still open is cut
	return err
}

const maxBodyBytes = 64 << 20

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Loadline-Simulated", "1")
	for name, value := range s.dialect.headers {
		w.Header().Set(name, value)
	}
	if s.dialect.http10 && r.ProtoMajor == 1 {
		// net/http answers in the request's version, and has no other way to choose.
		r.ProtoMinor = 0
		w.Header().Set("Connection", "close")
	}
	if !s.authorised(r) {
		s.refuse(w, &refusal{http.StatusUnauthorized, "Unauthorized"})
		return
	}
	s.routes.ServeHTTP(w, r)
}

func (s *Server) authorised(r *http.Request) bool {
	return s.config.APIKey == "" || r.URL.Path == "/health" ||
		subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.config.APIKey)) == 1
}

// object is a JSON object on its way out.
type object = map[string]any

// refusal is an error that the client is told of, in the shape of the dialect.
type refusal struct {
	status  int
	message string
}

func refusef(status int, format string, args ...any) *refusal {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func (s *Server) refuse(w http.ResponseWriter, r *refusal) {
	writeJSON(w, r.status, s.dialect.errorBody(r))
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(encode(body)) // a client that has gone needs no answer
}

// encode cannot fail: it is only given strings, finite numbers and containers of them.
func encode(v any) []byte {
	data, _ := json.Marshal(v, lenient())
	return data
}
