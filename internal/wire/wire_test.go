package wire_test

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// fill gives each field of a struct its own value, so that a field that is added and not converted fails a test.
func fill(target any) {
	value := reflect.ValueOf(target).Elem()
	for i := range value.NumField() {
		switch field := value.Field(i); field.Kind() {
		case reflect.Int, reflect.Int64:
			field.SetInt(int64(100 + i))
		case reflect.String:
			field.SetString(fmt.Sprint("text ", i))
		case reflect.Bool:
			field.SetBool(true)
		}
	}
}

func fullRecord() loadcore.Record {
	var r loadcore.Record
	fill(&r)
	r.HiddenTokens = r.OutputTokens - 1
	r.Agent, r.Phase, r.Outcome, r.BodySHA256, r.Gaps = "", loadcore.Tail, loadcore.Timeout, loadcore.Digest{1, 31: 2}, []uint32{0, math.MaxUint32}
	r.Turn, r.Class, r.Adapter = 0, 0, 0 // the coordinator takes them from the schedule
	return r
}

func TestEveryFieldOfARecordAndAServerSurvives(t *testing.T) {
	record := fullRecord()
	if got, err := wire.DecodeRecord(wire.EncodeRecord(&record)); err != nil || !reflect.DeepEqual(got, record) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, record)
	}
	var server spec.Server
	fill(&server)
	server.Engine, server.Models, server.Settings = "vllm", []string{"m"}, map[string]string{"k": "v"}
	if got, err := wire.DecodeServer(wire.EncodeServer(server)); err != nil || !reflect.DeepEqual(got, server) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, server)
	}
}

func TestEachOutcomeAndPhaseHasTheNumberThatTheContractNamesForIt(t *testing.T) {
	for number, name := range pb.Outcome_name {
		record := loadcore.Record{Outcome: loadcore.Outcome(strings.ToLower(strings.TrimPrefix(name, "OUTCOME_")))}
		if got := wire.EncodeRecord(&record).GetOutcome(); number != 0 && int32(got) != number {
			t.Errorf("%s became %v", record.Outcome, got)
		}
	}
	for number, name := range pb.Phase_name {
		record := loadcore.Record{Phase: loadcore.Phase(strings.ToLower(strings.TrimPrefix(name, "PHASE_")))}
		if got := wire.EncodeRecord(&record).GetPhase(); number != 0 && int32(got) != number {
			t.Errorf("%s became %v", record.Phase, got)
		}
	}
}

func TestAServersBytesNeverMakeARecordUnsendable(t *testing.T) {
	record := fullRecord()
	record.Error, record.FinishReason, record.Text = "\xff"+strings.Repeat("é", 1<<20), "\xc3", strings.Repeat("é", 16<<20)
	if data, err := proto.Marshal(wire.EncodeRecord(&record)); err != nil || len(data) > wire.MaxFromAgent/2 {
		t.Errorf("%d bytes, %v", len(data), err)
	}
}

func TestImpossibleResultsAreRefused(t *testing.T) {
	for name, damage := range map[string]func(*pb.Record){
		"unknown outcome":  func(m *pb.Record) { m.Outcome = 99 },
		"negative outcome": func(m *pb.Record) { m.Outcome = -1 },
		"short digest":     func(m *pb.Record) { m.BodySha256 = []byte{1} },
		"negative TTFT":    func(m *pb.Record) { m.TtftNs = -1 },
		"end before start": func(m *pb.Record) { m.E2ElNs = m.GetTtftNs() - 1 },
		"negative tokens":  func(m *pb.Record) { m.OutputTokens = -2 },
	} {
		record := fullRecord()
		message := wire.EncodeRecord(&record)
		damage(message)
		if _, err := wire.DecodeRecord(message); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
	if _, err := wire.DecodeSample(&pb.Sample{Values: map[string]float64{"running": math.NaN()}}); err == nil {
		t.Error("a sample of NaN was accepted")
	}
	if _, err := wire.DecodeFlush(&pb.Flushed{}); err == nil {
		t.Error("a flush without a verdict was accepted")
	}
}

func TestAFaultKeepsItsStateAndItsWords(t *testing.T) {
	for _, state := range []result.State{result.Failed, result.Blocked, result.Invalid} {
		if got := wire.DecodeFault(wire.EncodeFault(result.Errorf(state, "100%% down"))); result.StateOf(got) != state || got.Error() != "100% down" {
			t.Errorf("%s became %s: %v", state, result.StateOf(got), got)
		}
	}
	if got := wire.DecodeFault(wire.EncodeFault(fmt.Errorf("x: %w", engine.ErrUnsupported))); !errors.Is(got, engine.ErrUnsupported) {
		t.Errorf("got %v", got)
	}
}
