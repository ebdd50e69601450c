package fleet_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

func TestALargeFleetsPongsWaitAndSaySo(t *testing.T) {
	for agents, pause := range map[int]time.Duration{99: 0, 200: 100 * ms, 1000: 450 * ms} {
		synctest.Test(t, func(t *testing.T) {
			client, session := pb.NewFleetServiceClient(localClient(t, open(t, fleet.Config{}))), ""
			for range agents {
				joined, _ := client.Join(t.Context(), &pb.JoinRequest{MaxVersion: 1, Name: "a", Weight: 1})
				session = joined.GetSession()
			}
			stream, err := client.Control(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			// Until it has a clock, an agent is answered at once.
			for _, next := range []struct {
				clock *pb.Clock
				want  time.Duration
			}{{nil, 0}, {&pb.Clock{}, pause}} {
				sent := time.Now()
				_ = stream.Send(&pb.ControlRequest{Session: session, Kind: &pb.ControlRequest_Status{Status: &pb.Status{Clock: next.clock}}})
				_ = stream.Send(&pb.ControlRequest{Kind: &pb.ControlRequest_Ping{Ping: &pb.Ping{}}})
				var answer *pb.ControlResponse
				for err == nil && answer.GetPong() == nil {
					answer, err = stream.Recv()
				}
				if stated := time.Duration(answer.GetPong().GetSentNs() - answer.GetPong().GetReceivedNs()); err != nil || stated != next.want || time.Since(sent) != next.want {
					t.Errorf("%d agents: the pong took %v and says %v, want %v; error %v", agents, time.Since(sent), stated, next.want, err)
				}
			}
		})
	}
}

// Each puppet uploads its three records one by one.
func TestALargeFleetSharesItsSyncs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var puppets []*puppet
		for i := range 100 {
			puppets = append(puppets, &puppet{name: fmt.Sprint(i), latency: ms})
		}
		syncs, records := 0, 0
		outcome, err := puppetFleet(t, puppets...).Run(t.Context(), evenTrial(300, ms, "http://a"), fleet.Sink{
			Records: func(batch []loadcore.Record) error { syncs, records = syncs+1, records+len(batch); return nil },
		})
		if err != nil || len(outcome.Faults) > 0 || records != 300 || syncs != 3 {
			t.Errorf("%d records in %d syncs, want 300 in 3; faults %v, error %v", records, syncs, outcome.Faults, err)
		}
	})
}
