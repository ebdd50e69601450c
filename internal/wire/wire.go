// Package wire holds what an agent and its coordinator must agree on: the
// protocol's limits, the checked conversion of its messages, clocks, mutual TLS,
// and which agent may reach which endpoint. It knows nothing of what either does with them.
package wire

import (
	"errors"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// The protocol versions that this build speaks.
const (
	MinVersion = 1
	MaxVersion = 1
)

const (
	// Lease is how long an agent goes on sending without word from the coordinator.
	Lease = 5 * time.Second
	// Heartbeat is how often an agent reports its status and exchanges clock readings.
	Heartbeat = 250 * time.Millisecond
)

// Size limits, in bytes.
const (
	MaxBody      = 32 << 20
	MaxToAgent   = MaxBody + 4<<20
	MaxFromAgent = 16 << 20
	MaxName      = 253
	// maxWords holds an error message or a finish reason, and maxText a generated text.
	maxWords = 8 << 10
	maxText  = 4 << 20
)

// clip makes text fit a protobuf string, which must be UTF-8, of about limit bytes.
func clip(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "\uFFFD")
}

// EncodeFault keeps err's words and the state that it leads to.
func EncodeFault(err error) *pb.Fault {
	fault := &pb.Fault{Kind: pb.FaultKind_FAULT_KIND_INVALID, Reason: clip(err.Error(), maxWords)}
	switch state := result.StateOf(err); {
	case errors.Is(err, engine.ErrUnsupported):
		fault.Kind = pb.FaultKind_FAULT_KIND_UNSUPPORTED
	case state == result.Failed:
		fault.Kind = pb.FaultKind_FAULT_KIND_FAILED
	case state == result.Blocked:
		fault.Kind = pb.FaultKind_FAULT_KIND_BLOCKED
	}
	return fault
}

// DecodeFault is the error that fault stands for.
func DecodeFault(fault *pb.Fault) error {
	state := result.Invalid
	switch fault.GetKind() {
	case pb.FaultKind_FAULT_KIND_UNSUPPORTED:
		return engine.ErrUnsupported
	case pb.FaultKind_FAULT_KIND_FAILED:
		state = result.Failed
	case pb.FaultKind_FAULT_KIND_BLOCKED:
		state = result.Blocked
	}
	return result.Errorf(state, "%s", clip(fault.GetReason(), maxWords))
}

// EncodeBuild converts a build.
func EncodeBuild(b spec.Build) *pb.Build {
	return &pb.Build{Version: b.Version, Commit: b.Commit, Modified: b.Modified, Go: b.Go, Platform: b.Platform}
}

// DecodeBuild converts a build.
func DecodeBuild(b *pb.Build) spec.Build {
	return spec.Build{
		Version: clip(b.GetVersion(), MaxName), Commit: clip(b.GetCommit(), MaxName), Modified: b.GetModified(),
		Go: clip(b.GetGo(), MaxName), Platform: clip(b.GetPlatform(), MaxName),
	}
}
