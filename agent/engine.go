package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// target is an endpoint that this agent may talk to.
type target struct {
	Client engine.Client
	Target loadcore.Target
}

// openTarget checks an endpoint, whatever the coordinator may have checked.
func openTarget(e *pb.Endpoint, policy *wire.Policy) (*target, error) {
	base, err := engine.ParseBaseURL(e.GetBaseUrl())
	if err != nil {
		return nil, err
	}
	if e.GetBaseUrl() == base+"/v1" { // what is left of a URL that ended in /v1/v1
		base += "/v1"
	}
	if !policy.Allows(base) {
		return nil, result.Errorf(result.Blocked, "this agent may not send to %s; add it to --allow-target", base)
	}
	if path, err := url.PathUnescape(e.GetPath()); err != nil || path != "" && path[0] != '/' || strings.Contains(path, "..") {
		return nil, errors.New(`the route must be a plain path that begins with "/", such as /v1/completions`)
	}
	header := http.Header{}
	for _, h := range e.GetHeaders() {
		if !httpguts.ValidHeaderFieldName(h.GetName()) || !httpguts.ValidHeaderFieldValue(string(h.GetValue())) {
			return nil, errors.New("a header or the API key holds a character that HTTP forbids, such as a line break; remove it")
		}
		header.Add(h.GetName(), string(h.GetValue()))
	}
	known, ok := engine.Lookup(e.GetEngine())
	if !ok && e.GetEngine() != "" {
		return nil, fmt.Errorf("this agent does not know the engine %.40q; run the same release of loadline on every host", e.GetEngine())
	}
	local := policy.Local(base)
	client := engine.Client{Base: local, Engine: e.GetEngine(), Header: header, RootCAs: e.GetRootCas(), Insecure: e.GetInsecure(), Proxy: e.GetProxy()}
	return &target{
		Client: client,
		Target: loadcore.Target{
			URL: local + e.GetPath(), Header: header, RootCAs: e.GetRootCas(), Insecure: e.GetInsecure(), Proxy: e.GetProxy(),
			DoneOptional: known.DoneOptional,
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
