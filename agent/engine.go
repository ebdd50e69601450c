package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// target is an endpoint that this agent may talk to.
type target struct {
	Client engine.Client
	Target loadcore.Target
}

// localURL checks an address against the agent's own limits, and returns the one by which the agent reaches it.
func localURL(address string, policy *wire.Policy) (string, error) {
	given, query, _ := strings.Cut(address, "?")
	base, err := spec.ParseBaseURL(given)
	if err != nil {
		return "", err
	}
	if given == base+"/v1" { // what is left of a URL that ended in /v1/v1
		base = given
	}
	if !policy.Allows(base) {
		return "", result.Errorf(result.Blocked, "this agent may not send to %s; add it to --allow-target", base)
	}
	return spec.WithQuery(policy.Local(base), query), nil
}

// openTarget checks an endpoint, whatever the coordinator may have checked.
func openTarget(e *pb.Endpoint, policy *wire.Policy) (*target, error) {
	if strings.Contains(e.GetBaseUrl(), "?") {
		return nil, errors.New("a query belongs to the route, and not to the base URL")
	}
	urls := slices.Concat([]string{e.GetBaseUrl()}, e.GetMetricsUrls(), e.GetFlushUrls())
	for i := range urls {
		var err error
		if urls[i], err = localURL(urls[i], policy); err != nil {
			return nil, err
		}
	}
	route, query, _ := strings.Cut(e.GetPath(), "?")
	if path, err := url.PathUnescape(route); err != nil || path != "" && path[0] != '/' || strings.Contains(path, "..") {
		return nil, errors.New(`the route must be a plain path that begins with "/", such as /v1/completions`)
	}
	header := http.Header{}
	for _, h := range e.GetHeaders() {
		if !httpguts.ValidHeaderFieldName(h.GetName()) || !httpguts.ValidHeaderFieldValue(string(h.GetValue())) {
			return nil, errors.New("a header or the API key holds a character that HTTP forbids, such as a line break; remove it")
		}
		header.Add(h.GetName(), string(h.GetValue()))
	}
	if _, known := engine.Lookup(e.GetEngine()); !known && e.GetEngine() != "" {
		return nil, fmt.Errorf("this agent does not know the engine %.40q; run the same release of loadline on every host", e.GetEngine())
	}
	firstFlush := 1 + len(e.GetMetricsUrls())
	return &target{
		Client: engine.Client{
			Base: urls[0], Query: query, MetricsURLs: urls[1:firstFlush], FlushURLs: urls[firstFlush:], Engine: e.GetEngine(),
			Header: header, RootCAs: e.GetRootCas(), Insecure: e.GetInsecure(), Proxy: e.GetProxy(),
		},
		Target: loadcore.Target{
			URL: urls[0] + e.GetPath(), API: e.GetApi(), Header: header, RootCAs: e.GetRootCas(), Insecure: e.GetInsecure(), Proxy: e.GetProxy(),
		},
	}, nil
}

// answerCall makes a call. A failure is an answer too.
func answerCall(ctx context.Context, call *pb.Call, policy *wire.Policy) *pb.Answer {
	e, err := openTarget(call.GetEndpoint(), policy)
	answer := &pb.Answer{}
	if err == nil {
		err = e.ask(ctx, call, answer)
	}
	if err != nil {
		answer.Kind = &pb.Answer_Fault{Fault: wire.EncodeFault(err)}
	}
	return answer
}

func (e *target) ask(ctx context.Context, call *pb.Call, answer *pb.Answer) error {
	switch kind := call.GetKind().(type) {
	case *pb.Call_Inspect:
		server, err := e.Client.Inspect(ctx)
		answer.Kind = &pb.Answer_Server{Server: wire.EncodeServer(server)}
		return err
	case *pb.Call_CheckReady:
		return e.Client.Ready(ctx)
	case *pb.Call_Flush:
		flush, err := e.Client.Flush(ctx)
		answer.Kind = &pb.Answer_Flushed{Flushed: wire.EncodeFlush(flush)}
		return err
	case *pb.Call_CountTokens:
		tokens, err := e.Client.CountTokens(ctx, kind.CountTokens.GetModel(), string(kind.CountTokens.GetText()))
		answer.Kind = &pb.Answer_Tokens{Tokens: uint32(tokens)}
		return err
	case *pb.Call_Send:
		record := loadcore.Send(ctx, e.Target, kind.Send.GetBody(), time.Duration(kind.Send.GetTimeoutNs()))
		answer.Kind = &pb.Answer_Record{Record: wire.EncodeRecord(&record)}
		return nil
	}
	return errors.New("this agent does not know the call; run the same release of loadline on every host")
}
