package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/loadline/loadline/agent"
	dialect "github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

func keygen(t *testing.T) (coordinatorFile, agentFile string) {
	t.Helper()
	coordinatorFile, agentFile, err := wire.Keygen(t.TempDir(), time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	return coordinatorFile, agentFile
}

func TestARefusalIsExplainedOnBothSides(t *testing.T) {
	t.Parallel()
	coordinatorFile, agentFile := keygen(t)
	_, foreignFile := keygen(t)
	for _, c := range []struct{ coordinator, agent, agentSays, coordinatorSays string }{
		{coordinatorFile, "", "no credentials; start it with --credentials", "no credentials"},
		{coordinatorFile, foreignFile, "comes from another CA", "did not accept the coordinator's credentials"},
		{"", agentFile, "does not speak TLS", "the coordinator has none"},
	} {
		var log logbook
		f := open(t, fleet.Config{Listen: "127.0.0.1:0", CredentialsFile: c.coordinator, Logger: log.logger()})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		err := agent.Run(ctx, agent.Config{Join: f.Addr(), CredentialsFile: c.agent})
		if cancel(); result.StateOf(err) != result.Blocked || !strings.Contains(err.Error(), c.agentSays) {
			t.Errorf("the agent said %v, want %q", err, c.agentSays)
		}
		eventually(t, "the coordinator said "+c.coordinatorSays, func() bool { return strings.Contains(log.String(), c.coordinatorSays) })
	}
}

func TestACoordinatorOffLoopbackNeedsCredentials(t *testing.T) {
	t.Parallel()
	for _, listen := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := fleet.Open(fleet.Config{Listen: listen}); result.StateOf(err) != result.Blocked || !strings.Contains(err.Error(), "keygen") {
			t.Errorf("--listen %s: %v", listen, err)
		}
	}
}

func TestWithoutCredentialsOnlyTheHealthCheckAnswers(t *testing.T) {
	t.Parallel()
	coordinatorFile, _ := keygen(t)
	f := open(t, fleet.Config{Listen: "127.0.0.1:0", CredentialsFile: coordinatorFile})
	conn, err := grpc.NewClient(f.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	health, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	if health.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		t.Errorf("health: %v, %v", health, err)
	}
	service := pb.File_loadline_v1_fleet_proto.Services().Get(0)
	for i := range service.Methods().Len() {
		method := fmt.Sprintf("/%s/%s", service.FullName(), service.Methods().Get(i).Name())
		if err := conn.Invoke(t.Context(), method, &pb.JoinRequest{}, &pb.JoinResponse{}); status.Code(err) != codes.Unauthenticated {
			t.Errorf("%s: %v", method, err)
		}
	}
	huge := &grpc_health_v1.HealthCheckRequest{Service: strings.Repeat("a", 1<<20)}
	if _, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), huge); status.Code(err) != codes.Unavailable {
		t.Errorf("a stranger's megabyte was read: %v", err)
	}
}

func TestJoinNegotiatesTheVersionAndChecksWhatItIsTold(t *testing.T) {
	t.Parallel()
	var log logbook
	client := pb.NewFleetServiceClient(localClient(t, open(t, fleet.Config{Logger: log.logger()})))
	if joined, err := client.Join(t.Context(), &pb.JoinRequest{MinVersion: 1, MaxVersion: 99, Name: "a", Weight: 1}); joined.GetVersion() != wire.MaxVersion {
		t.Errorf("a newer agent got %v, %v", joined, err)
	}
	for words, hello := range map[string]*pb.JoinRequest{
		"protocol versions 98 to 99": {MinVersion: 98, MaxVersion: 99, Name: "a", Weight: 1},
		"protocol versions 0 to 0":   {Name: "a", Weight: 1},
		"another --weight":           {MaxVersion: 1, Name: "a", Weight: -1},
		"another --name":             {MaxVersion: 1, Name: strings.Repeat("a", 300), Weight: 1},
		"--near, value 1":            {MaxVersion: 1, Name: "a", Weight: 1, Near: []string{"ftp://a"}},
	} {
		if _, err := client.Join(t.Context(), hello); err == nil || !strings.Contains(err.Error(), words) || !strings.Contains(log.String(), words) {
			t.Errorf("want %q on both sides; got %v and\n%s", words, err, &log)
		}
	}
	if _, err := client.Join(t.Context(), &pb.JoinRequest{Name: strings.Repeat("a", wire.MaxFromAgent)}); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("a message past the limit: %v", err)
	}
}

// wayward is a coordinator that checks nothing: it orders one call, and passes on the answer.
type wayward struct {
	pb.UnimplementedFleetServiceServer
	version uint32
	call    *pb.Call
	answer  chan *pb.Answer
}

func (w *wayward) Join(context.Context, *pb.JoinRequest) (*pb.JoinResponse, error) {
	return &pb.JoinResponse{Version: w.version}, nil
}

func (w *wayward) Control(stream pb.FleetService_ControlServer) error {
	err := stream.Send(&pb.ControlResponse{Kind: &pb.ControlResponse_Orders{Orders: &pb.Orders{Calls: []uint64{1}}}})
	<-stream.Context().Done()
	return err
}

func (w *wayward) FetchCall(context.Context, *pb.FetchCallRequest) (*pb.FetchCallResponse, error) {
	return &pb.FetchCallResponse{Call: w.call}, nil
}

func (w *wayward) AnswerCall(_ context.Context, request *pb.AnswerCallRequest) (*pb.AnswerCallResponse, error) {
	w.answer <- request.GetAnswer()
	return &pb.AnswerCallResponse{}, nil
}

func (w *wayward) serve(t *testing.T) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	w.answer = make(chan *pb.Answer, 2)
	server := grpc.NewServer()
	pb.RegisterFleetServiceServer(server, w)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func TestAnAgentChecksForItselfWhatACoordinatorAsks(t *testing.T) {
	t.Parallel()
	err := agent.Run(t.Context(), agent.Config{Join: (&wayward{version: 99}).serve(t)})
	if result.StateOf(err) != result.Blocked || !strings.Contains(err.Error(), "protocol version 99") {
		t.Errorf("a coordinator of another version: %v", err)
	}
	allowed, barred := newEngine(t, 0), newEngine(t, 0)
	for words, endpoint := range map[string]*pb.Endpoint{
		"--allow-target":         {BaseUrl: barred.URL, Path: "/v1/completions"},
		barred.URL + "/metrics;": {BaseUrl: allowed.URL, MetricsUrls: []string{barred.URL + "/metrics"}},
		barred.URL + "/flush;":   {BaseUrl: allowed.URL, FlushUrls: []string{allowed.URL, barred.URL + "/flush?x=1"}},
		`begins with "/`:         {BaseUrl: allowed.URL, Path: "@" + barred.Listener.Addr().String() + "/v1/completions"},
		"plain path":             {BaseUrl: allowed.URL, Path: "/%2e%2e/v1/completions"},
		"HTTP forbids":           {BaseUrl: allowed.URL, Path: "/v1/completions", Headers: []*pb.Header{{Name: "A", Value: []byte("b\r\nC: d")}}},
	} {
		w := &wayward{version: 1, call: &pb.Call{Endpoint: endpoint, Kind: &pb.Call_Send{Send: &pb.Send{Body: body(0)}}}}
		start(t, agent.Config{Join: w.serve(t), AllowTargets: []string{allowed.URL}})
		if answer := <-w.answer; !strings.Contains(answer.GetFault().GetReason(), words) {
			t.Errorf("got %v, want a fault that says %q", answer, words)
		}
	}
	if got := len(allowed.received()) + len(barred.received()); got > 0 {
		t.Errorf("%d requests were sent", got)
	}
}

func TestAnEndpointThatNoAgentMayReachIsBlocked(t *testing.T) {
	t.Parallel()
	server := newEngine(t, 0)
	f := localFleet(t, agent.Config{AllowTargets: []string{"elsewhere.invalid"}})
	if err := f.Ready(t.Context(), fleet.Endpoint{Base: server.URL}); result.StateOf(err) != result.Blocked {
		t.Errorf("got %v", err)
	}
	run(t.Context(), t, f, evenTrial(1, 0, server.URL), nil).mustHaveFault(t, result.Blocked, "--allow-target")
}

func TestTheKeyReachesEveryRequestOverTLSAndComesBackInNothing(t *testing.T) {
	t.Parallel()
	const key = "sk-test-0123456789"
	var requests, bare atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.Header.Get("Authorization") != "Bearer "+key {
			bare.Add(1)
		}
		http.Error(w, `{"error":{"message":"incorrect key `+key+`"}}`, http.StatusUnauthorized)
	}))
	defer server.Close()
	var log logbook
	coordinatorFile, agentFile := keygen(t)
	f := open(t, fleet.Config{Listen: "127.0.0.1:0", CredentialsFile: coordinatorFile, Logger: log.logger()})
	start(t, agent.Config{Join: f.Addr(), CredentialsFile: agentFile, Logger: log.logger()})
	wait(t, f, 1)

	trial := evenTrial(4, ms, server.URL)
	trial.Sample, trial.Endpoints[0].Engine, trial.Endpoints[0].Header = true, "vllm", http.Header{"Authorization": {"Bearer " + key}}
	e := trial.Endpoints[0]
	a := run(t.Context(), t, f, trial, nil)
	_, inspectErr := f.Inspect(t.Context(), e)
	_, countErr := f.CountTokens(t.Context(), e, "m", "text")
	flush, flushErr := f.Flush(t.Context(), e)
	record, sendErr := f.Send(t.Context(), e, body(0), time.Minute)
	if result.StateOf(inspectErr) != result.Failed || !errors.Is(countErr, dialect.ErrUnsupported) || sendErr != nil || record.Status != http.StatusUnauthorized {
		t.Errorf("inspect: %v\ncount: %v\nsend: %+v, %v", inspectErr, countErr, record, sendErr)
	}
	if a.count(loadcore.HTTPError) != 4 || !strings.Contains(a.records[0].Error, "incorrect key") || requests.Load() < 9 || bare.Load() > 0 {
		t.Errorf("%d of %d requests lacked the key; %+v", bare.Load(), requests.Load(), a.records[0])
	}
	if all := fmt.Sprint(a, inspectErr, flush, flushErr, record, f.Ready(t.Context(), e), &log); strings.Contains(all, key) {
		t.Errorf("the key is in %s", all)
	}
}
