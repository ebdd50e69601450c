package fleet_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/agent"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

func TestOneAgentAndThreeSendTheSameBodiesAtTheSameOffsets(t *testing.T) {
	t.Parallel()
	for _, agents := range []int{1, 3} {
		server := newEngine(t, 0)
		f := localFleet(t, slices.Repeat([]agent.Config{{Name: "a"}}, agents)...)
		a := run(t.Context(), t, f, evenTrial(60, 2*ms, server.URL), nil)
		a.mustBeWhole(t)
		var want []string
		senders := map[string]int{}
		for i, record := range a.records {
			want = append(want, string(body(i)))
			senders[record.Agent]++
			if record.Scheduled != time.Duration(i)*2*ms || record.Sent < record.Scheduled {
				t.Errorf("request %d was due at %v and sent at %v", i, record.Scheduled, record.Sent)
			}
		}
		if slices.Sort(want); !slices.Equal(server.received(), want) {
			t.Errorf("%d agents: the server got %v", agents, server.received())
		}
		for _, sender := range a.Agents {
			if senders[sender.Name] != 60/agents || sender.Requests != 60/agents || sender.Clock.Offset.Abs() > sender.Clock.Bound+ms/10 && runtime.GOOS == "linux" {
				t.Errorf("%+v sent %d", sender, senders[sender.Name])
			}
		}
		if got := a.Histograms.Count(stats.TTFT); got != 60 || len(a.Agents) != agents {
			t.Errorf("%d TTFTs from %d agents", got, len(a.Agents))
		}
	}
}

func TestACapHoldsAcrossTheFleetEvenBelowTheNumberOfAgents(t *testing.T) {
	t.Parallel()
	f := localFleet(t, agent.Config{}, agent.Config{}, agent.Config{})
	for limit, want := range map[int]string{1: "[1:24]", 2: "[1:12 1:12]", 4: "[2:12 1:6 1:6]"} {
		server := newEngine(t, 5*ms)
		trial := evenTrial(24, 0, server.URL)
		trial.MaxConcurrency, trial.Unpaced = limit, true
		a := run(t.Context(), t, f, trial, nil)
		a.mustBeWhole(t)
		var shares []string
		for _, sender := range a.Agents {
			shares = append(shares, fmt.Sprintf("%d:%d", sender.MaxConcurrency, sender.Requests))
		}
		if server.Close(); server.peak > limit || fmt.Sprint(shares) != want {
			t.Errorf("cap %d: the server saw %d at once; slots:requests are %v, want %s", limit, server.peak, shares, want)
		}
	}
}

func TestClaimsAndWeightsDecideWhoSendsAndEachEndpointIsSampledOnce(t *testing.T) {
	t.Parallel()
	claimed, shared := newEngine(t, 0), newEngine(t, 0)
	public := newEngine(t, 0).URL // the claimed engine's name, which only the agent beside it can translate
	f := localFleet(t,
		agent.Config{Name: "beside", Near: []string{public + "=" + claimed.URL}},
		agent.Config{Name: "big", Weight: 3}, agent.Config{Name: "small"},
		agent.Config{Name: "barred", AllowTargets: []string{"elsewhere.invalid"}})
	trial := evenTrial(80, ms, public, shared.URL)
	trial.Sample, trial.Endpoints[0].Engine, trial.Endpoints[1].Engine = true, "vllm", "vllm"
	a := run(t.Context(), t, f, trial, nil)
	a.mustBeWhole(t)
	sent := map[string]int{}
	for _, record := range a.records {
		sent[fmt.Sprint(record.Agent, ">", record.Endpoint)]++
	}
	if want := map[string]int{"beside>0": 40, "big>1": 30, "small>1": 10}; !maps.Equal(sent, want) || len(claimed.received()) != 40 {
		t.Errorf("got %v, want %v", sent, want)
	}
	for endpoint, sampler := range []string{"beside", "big"} {
		samples := slices.DeleteFunc(slices.Clone(a.samples), func(s result.Sample) bool { return s.Source != "engine" || s.Index != endpoint })
		if len(samples) < 2 || slices.ContainsFunc(samples, func(s result.Sample) bool { return s.Agent != sampler }) {
			t.Fatalf("endpoint %d: samples %v", endpoint, samples)
		}
		first, last := samples[0], samples[len(samples)-1]
		if first.Offset >= 0 || first.Values["output_tokens"] != 0 || last.Values["output_tokens"] != 80 {
			t.Errorf("endpoint %d: the readings %v and %v do not enclose the load", endpoint, first, last)
		}
	}

	trial.MaxConcurrency = 1
	run(t.Context(), t, f, trial, nil).mustHaveFault(t, result.Blocked, "raise --max-concurrency to 2")
}

func TestAClaimThatFitsNoEndpointIsPointedOut(t *testing.T) {
	t.Parallel()
	var log logbook
	f, server := open(t, fleet.Config{Logger: log.logger()}), newEngine(t, 0)
	start(t, agent.Config{Dial: f.DialLocal, Near: []string{server.URL + "/typo"}})
	wait(t, f, 1)
	for range 2 {
		run(t.Context(), t, f, evenTrial(1, 0, server.URL), nil).mustBeWhole(t)
	}
	if warnings := strings.Count(log.String(), "--near names no endpoint"); warnings != 1 {
		t.Errorf("%d warnings in %s", warnings, &log)
	}
}

func TestProbesGoToAgentsThatHaveLoad(t *testing.T) {
	t.Parallel()
	trial := evenTrial(40, ms, newEngine(t, 0).URL)
	slots := trial.Slots.All()
	trial.Slots = new(loadcore.Schedule)
	for i, slot := range slots {
		if i%2 == 1 { // dealt with the rest, they would all fall to one agent
			slot.Phase = loadcore.Probe
		}
		trial.Slots.Append(slot)
	}
	a := run(t.Context(), t, localFleet(t, agent.Config{Name: "a"}, agent.Config{Name: "b"}), trial, nil)
	dealt := map[string]int{}
	for _, record := range a.records {
		dealt[record.Agent+" "+string(record.Phase)]++
	}
	if want := map[string]int{"a window": 10, "a probe": 10, "b window": 10, "b probe": 10}; !maps.Equal(dealt, want) || len(a.Faults) > 0 {
		t.Errorf("got %v, faults %v", dealt, a.Faults)
	}
}

func TestDroppedGapsStayInTheHistogram(t *testing.T) {
	t.Parallel()
	// Chunks that arrive together have no gap.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"text":"a"}]}`+"\n\n")
		w.(http.Flusher).Flush()
		time.Sleep(time.Second)
		fmt.Fprint(w, `data: {"choices":[{"text":"b","finish_reason":"length"}],"usage":{"prompt_tokens":1,"completion_tokens":2}}`+"\n\ndata: [DONE]\n\n")
	}))
	defer server.Close()
	trial := evenTrial(10, ms, server.URL)
	trial.DropGaps, trial.KeepText = true, true
	a := run(t.Context(), t, localFleet(t, agent.Config{}), trial, nil)
	a.mustBeWhole(t)
	if first := a.records[0]; len(first.Gaps) != 0 || first.Text != "ab" || a.Histograms.Count(stats.ITL) != 10 {
		t.Errorf("record %+v, %d gaps counted", first, a.Histograms.Count(stats.ITL))
	}
}

func TestEveryWayOfEndingEarlyAccountsForEachRequestAndLeavesTheFleetUsable(t *testing.T) {
	t.Parallel()
	server := newEngine(t, 0)
	long := evenTrial(3000, 20*ms, server.URL)
	f := localFleet(t, agent.Config{Name: "stays"})
	leave := start(t, agent.Config{Name: "leaves", Dial: f.DialLocal})
	wait(t, f, 2)

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	stopped := run(ctx, t, f, long, func(live fleet.Live) {
		if live.WindowGood > 0 {
			interrupt()
		}
	})
	stopped.mustHaveFault(t, result.Invalid, "interrupted")
	if stopped.count(loadcore.NotSent) == 0 || stopped.count(loadcore.Lost) > 0 {
		t.Errorf("stopped: %+v", stopped.Outcome)
	}
	if last := stopped.records[2999]; last.BodySHA256 != sha256.Sum256(body(2999)) || last.AskedPrompt != 1 || last.AskedOutput != 2 {
		t.Errorf("a request that was not sent no longer says what it was: %+v", last)
	}

	full := errors.New("disk full")
	if _, err := f.Run(t.Context(), long, fleet.Sink{Records: func([]loadcore.Record) error { return full }}); !errors.Is(err, full) {
		t.Errorf("a failing sink gave %v", err)
	}
	unmakeable := long
	unmakeable.Request = func(int, []byte) (fleet.Request, error) { return fleet.Request{}, full }
	if _, err := f.Run(t.Context(), unmakeable, fleet.Sink{}); !errors.Is(err, full) {
		t.Errorf("a failing workload gave %v", err)
	}

	run(t.Context(), t, f, long, func(live fleet.Live) {
		if live.Ended > 0 {
			leave()
		}
	}).mustHaveFault(t, result.Invalid, "agent leaves")

	start(t, agent.Config{Name: "leaves", Dial: f.DialLocal})
	wait(t, f, 2)
	run(t.Context(), t, f, evenTrial(10, ms, server.URL), nil).mustBeWhole(t)
}

func TestConnectionsComeFromEachSourceAddress(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux gives loopback more than one address by default")
	}
	server := newEngine(t, 50*ms)
	f := localFleet(t, agent.Config{SourceIPs: []netip.Addr{netip.MustParseAddr("127.0.0.2"), netip.MustParseAddr("127.0.0.3")}})
	run(t.Context(), t, f, evenTrial(40, 0, server.URL), nil).mustBeWhole(t)
	if server.Close(); !maps.Equal(server.sources, map[string]bool{"127.0.0.2": true, "127.0.0.3": true}) {
		t.Errorf("got %v", server.sources)
	}
}
