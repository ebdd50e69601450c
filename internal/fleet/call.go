package fleet

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// callPatience is how long an agent may take over a call, beyond any timeout
// of the call's own. An agent gives up on a silent engine well before.
const callPatience = 5 * time.Minute

// Endpoint is one server, and how an agent is to talk to it.
type Endpoint struct {
	// Base comes from spec.ParseBaseURL. Engine is "" until Inspect has named it.
	Base, Engine string
	// Path is the route that requests are posted to, with any query. API is as in loadcore.Target.
	Path, API string
	// Header may hold an API key: never log or store it.
	Header          http.Header
	RootCAs         []byte
	Insecure, Proxy bool
	// MetricsURLs and FlushURLs come from spec.ParseURLs, and reach past a gateway.
	MetricsURLs, FlushURLs []string
	// Copy marks a server that a trial lists again with other headers, so that its metrics are read only once.
	Copy bool
}

// With lays headers over the endpoint's own.
func (e Endpoint) With(header http.Header) Endpoint {
	own := e.Header
	e.Header = http.Header{}
	maps.Copy(e.Header, own)
	maps.Copy(e.Header, header)
	return e
}

// needs lists what an agent must be able to do, or it would pass over some of the fields.
func (e Endpoint) needs() (features []wire.Feature) {
	if e.API != "" {
		features = append(features, wire.OtherAPIs)
	}
	if len(e.MetricsURLs)+len(e.FlushURLs) > 0 {
		features = append(features, wire.Gateways)
	}
	return features
}

func (e Endpoint) encode() *pb.Endpoint {
	m := &pb.Endpoint{
		BaseUrl: e.Base, Engine: e.Engine, Path: e.Path, Api: e.API, RootCas: e.RootCAs, Insecure: e.Insecure, Proxy: e.Proxy,
		MetricsUrls: e.MetricsURLs, FlushUrls: e.FlushURLs,
	}
	for name, values := range e.Header {
		for _, value := range values {
			m.Headers = append(m.Headers, &pb.Header{Name: name, Value: []byte(value)})
		}
	}
	return m
}

// Inspect identifies the server.
func (f *Fleet) Inspect(ctx context.Context, e Endpoint) (spec.Server, error) {
	answer, err := f.ask(ctx, e, &pb.Call{Kind: &pb.Call_Inspect{Inspect: &pb.Inspect{}}})
	if err != nil {
		return spec.Server{}, err
	}
	return wire.DecodeServer(answer.GetServer())
}

// Ready returns nil if the server can take requests now.
func (f *Fleet) Ready(ctx context.Context, e Endpoint) error {
	_, err := f.ask(ctx, e, &pb.Call{Kind: &pb.Call_CheckReady{CheckReady: &pb.CheckReady{}}})
	return err
}

// Flush tries once to empty the server's prefix cache.
func (f *Fleet) Flush(ctx context.Context, e Endpoint) (engine.Flush, error) {
	answer, err := f.ask(ctx, e, &pb.Call{Kind: &pb.Call_Flush{Flush: &pb.Flush{}}})
	if err != nil {
		return engine.Flush{}, err
	}
	return wire.DecodeFlush(answer.GetFlushed())
}

// CountTokens is the server's count of a whole prompt, or engine.ErrUnsupported.
func (f *Fleet) CountTokens(ctx context.Context, e Endpoint, model, text string) (int, error) {
	if err := checkSize(len(text)); err != nil {
		return 0, err
	}
	answer, err := f.ask(ctx, e, &pb.Call{Kind: &pb.Call_CountTokens{CountTokens: &pb.CountTokens{Model: model, Text: []byte(text)}}})
	return int(answer.GetTokens()), err
}

// Send posts one request now. What the engine does with it is in the record, never in the error.
func (f *Fleet) Send(ctx context.Context, e Endpoint, body []byte, timeout time.Duration) (loadcore.Record, error) {
	if err := checkSize(len(body)); err != nil {
		return loadcore.Record{}, err
	}
	answer, err := f.ask(ctx, e, &pb.Call{Kind: &pb.Call_Send{Send: &pb.Send{Body: body, TimeoutNs: int64(timeout)}}})
	if err != nil {
		return loadcore.Record{}, err
	}
	return wire.DecodeRecord(answer.GetRecord())
}

func checkSize(body int) error {
	if body > wire.MaxBody {
		return fmt.Errorf("a request of %d bytes is past the limit of %d MiB; shorten the prompt", body, wire.MaxBody>>20)
	}
	return nil
}

type call struct {
	request *pb.Call
	answer  *pb.Answer // nil until it is answered
}

func (f *Fleet) ask(ctx context.Context, e Endpoint, request *pb.Call) (*pb.Answer, error) {
	present, err := f.quorum(ctx)
	if err != nil {
		return nil, err
	}
	chosen, err := reaching(present, e.Base)
	if err != nil {
		return nil, err
	}
	if err := chosen[0].require(e.needs()...); err != nil {
		return nil, err
	}
	request.Endpoint = e.encode()
	m, c := chosen[0], &call{request: request}
	var id uint64
	f.update(func() {
		f.serial++
		id = f.serial
		m.calls[id] = c
		m.notify()
	})
	defer f.update(func() {
		delete(m.calls, id)
		m.notify()
	})
	deadline := time.Now().Add(callPatience).Add(time.Duration(request.GetSend().GetTimeoutNs()))
	var answer *pb.Answer
	lost := false
	err = f.await(ctx, func() bool {
		answer, lost = c.answer, m.lost()
		return answer != nil || lost || time.Now().After(deadline)
	})
	switch {
	case err != nil:
		return nil, err
	case answer.GetFault() != nil:
		return nil, wire.DecodeFault(answer.GetFault())
	case answer != nil:
		return answer, nil
	case lost:
		return nil, lostError(m.profile.Name)
	}
	return nil, fmt.Errorf("agent %s never said what %s answered; see its log", m.profile.Name, e.Base)
}

func (s *service) FetchCall(_ context.Context, request *pb.FetchCallRequest) (*pb.FetchCallResponse, error) {
	c, err := s.call(request.GetSession(), request.GetId())
	if err != nil {
		return nil, err
	}
	return &pb.FetchCallResponse{Call: c.request}, nil
}

func (s *service) AnswerCall(_ context.Context, request *pb.AnswerCallRequest) (*pb.AnswerCallResponse, error) {
	c, err := s.call(request.GetSession(), request.GetId())
	if err != nil {
		return nil, err
	}
	s.update(func() { c.answer = request.GetAnswer() })
	return &pb.AnswerCallResponse{}, nil
}

func (f *Fleet) call(session string, id uint64) (*call, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	m, err := f.member(session)
	if err != nil {
		return nil, err
	}
	if m.calls[id] == nil {
		return nil, status.Error(codes.Aborted, "the call is over")
	}
	return m.calls[id], nil
}
