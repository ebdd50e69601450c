package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
	"google.golang.org/protobuf/proto"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/wire"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

const (
	maxMembers        = 10_000
	maxJoinSize       = 64 << 10
	maxLoggedRefusals = 1000
)

// service answers agents. Its other methods stand beside what they serve.
type service struct {
	pb.UnimplementedFleetServiceServer
	*Fleet
}

// admit runs before any message of a call is read. Only the health check is open to all.
func (f *Fleet) admit(ctx context.Context, info *tap.Info) (context.Context, error) {
	if strings.HasPrefix(info.FullMethodName, "/grpc.health.v1.Health/") {
		return ctx, nil
	}
	if err := wire.Admit(ctx); err != nil {
		return ctx, f.refuse(ctx, codes.Unauthenticated, err)
	}
	return ctx, nil
}

// refuse tells both sides why an agent may not join.
func (f *Fleet) refuse(ctx context.Context, code codes.Code, why error) error {
	if from, ok := peer.FromContext(ctx); ok {
		f.logRefusal(from.Addr, why)
	}
	return status.Error(code, why.Error())
}

// logRefusal logs each reason once for each host, however often it dials.
func (f *Fleet) logRefusal(from net.Addr, why error) {
	host, _, _ := net.SplitHostPort(from.String())
	reason := plain.Line(why.Error())
	f.mu.Lock()
	news := !f.refused[host+reason] && len(f.refused) < maxLoggedRefusals
	if news {
		f.refused[host+reason] = true
	}
	f.mu.Unlock()
	if news {
		f.log.Warn("refused an agent", "from", host, "reason", reason)
	}
}

func (s *service) Join(ctx context.Context, request *pb.JoinRequest) (*pb.JoinResponse, error) {
	version := min(request.GetMaxVersion(), wire.MaxVersion)
	if version < max(request.GetMinVersion(), wire.MinVersion) {
		return nil, s.refuse(ctx, codes.FailedPrecondition, fmt.Errorf(
			"it speaks protocol versions %d to %d and the coordinator %d to %d; run the same release of loadline on both",
			request.GetMinVersion(), request.GetMaxVersion(), wire.MinVersion, wire.MaxVersion))
	}
	m, err := newMember(request)
	if err != nil {
		return nil, s.refuse(ctx, codes.InvalidArgument, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || len(s.members) >= maxMembers {
		return nil, status.Error(codes.Unavailable, "the coordinator takes no more agents")
	}
	s.serial++
	m.serial = s.serial
	session := rand.Text()
	s.members[session] = m
	s.log.Info("agent joined", "agent", m.profile.Name, "host", m.profile.Host, "version", m.profile.Build.Version)
	if m.profile.LaxStreams = !m.has(wire.StrictStreams); m.profile.LaxStreams {
		s.log.Warn("an agent judges streams by release 1's rules, which count some failed replies as completed; install the coordinator's release on its host",
			"agent", m.profile.Name, "host", m.profile.Host)
	}
	if !m.has(wire.Identity) {
		s.log.Warn("an agent cannot "+wire.Identity.Task()+", and asks /health of a gateway, which LiteLLM bills for; install the coordinator's release on its host",
			"agent", m.profile.Name, "host", m.profile.Host)
	}
	return &pb.JoinResponse{Version: version, Session: session, Features: wire.Features()}, nil
}

func newMember(request *pb.JoinRequest) (*member, error) {
	switch {
	case proto.Size(request) > maxJoinSize:
		return nil, fmt.Errorf("its introduction is over %d bytes; give it fewer --near and --allow-target values", maxJoinSize)
	case request.GetName() == "" || max(len(request.GetName()), len(request.GetHost())) > wire.MaxName:
		return nil, fmt.Errorf("its name must have 1 to %d bytes; give it another --name", wire.MaxName)
	case !wire.Finite(request.GetWeight()) || request.GetWeight() <= 0:
		return nil, errors.New("its weight is not a number above 0; give it another --weight")
	}
	if err := wire.CheckLabels(request.GetLabels()); err != nil {
		return nil, err
	}
	near := request.GetNearLocal()
	if len(near) == 0 { // release 1 sends only its claims
		near = request.GetNear()
	}
	policy, err := wire.ParsePolicy(near, request.GetAllowTargets())
	return &member{
		policy: policy, features: request.GetFeatures(), labels: request.GetLabels(), heard: time.Now(), calls: map[uint64]*call{},
		profile: result.Agent{
			Name: plain.Line(request.GetName()), Host: plain.Line(request.GetHost()), Build: wire.DecodeBuild(request.GetBuild()),
			Cores: int(request.GetCores()), Weight: request.GetWeight(),
		},
	}, err
}

// member finds a session. The caller holds the lock.
func (f *Fleet) member(session string) (*member, error) {
	if m := f.members[session]; m != nil {
		return m, nil
	}
	return nil, status.Error(codes.NotFound, "this coordinator has no such session")
}
