//go:build linux

package main

import "time"

const ms = time.Millisecond

// scenario is one kind of load, and the rates to try it at.
type scenario struct {
	name, title string
	load        Load
	seconds     []float64 // of arrivals
	rates       []float64 // requests a second
	least       float64   // the rate at which the search over cores begins; 0 for no search
	prompt      int       // tokens
	poisson     bool
	peers       bool // the peers run it too
	floor       bool
	// readBack has loadline report on its result folder and verify it.
	readBack bool
	columns  []string
}

// A gap of 10.1 ms keeps evenly spaced streams from sending their chunks in step.
var (
	hundredTokens = Load{Tokens: 100, TTFT: 50 * ms, Gap: 10100 * time.Microsecond}
	twoTokens     = Load{Tokens: 2, TTFT: 50 * ms, Gap: 10 * ms}
	overTLS       = Load{Tokens: 100, TTFT: 50 * ms, Gap: 10100 * time.Microsecond, TLS: true}
)

var scenarios = []scenario{
	{
		name: "chunks", title: "100-token replies, evenly spaced", load: hundredTokens, seconds: []float64{5}, prompt: 32, peers: true, floor: true,
		rates: []float64{25, 50, 100, 250, 375, 500, 625, 750, 1000}, least: 250,
		columns: []string{ttftError, itlError, arrivalError, cpuPerChunk, peakMemory, serverLate, serverBusy},
	},
	{
		name: "poisson", title: "100-token replies, Poisson arrivals", load: hundredTokens, seconds: []float64{5}, prompt: 32, poisson: true,
		rates: []float64{250}, columns: []string{ttftError, itlError, sendLag, peakMemory, serverLate},
	},
	{
		name: "tls", title: "100-token replies over TLS", load: overTLS, seconds: []float64{5}, prompt: 32,
		rates: []float64{250, 375, 500}, columns: []string{ttftError, itlError, sendLag, cpuPerChunk, serverLate},
	},
	{
		name: "requests", title: "Two-token replies, evenly spaced", load: twoTokens, seconds: []float64{5}, prompt: 32, peers: true, floor: true,
		rates: []float64{5000, 10_000, 15_000}, least: 5000, columns: []string{ttftError, sendLag, cpuPerRequest, clientBusy, serverLate, serverBusy},
	},
	{
		name: "streams", title: "Replies that last 10 s", load: Load{Tokens: 21, TTFT: 50 * ms, Gap: 500100 * time.Microsecond},
		seconds: []float64{12}, prompt: 32, rates: []float64{1500}, columns: []string{peakStreams, peakMemory, ttftError, sendLag},
	},
	{
		name: "prompts", title: "Prompts of 2,048 tokens", load: twoTokens, seconds: []float64{20}, prompt: 2048,
		rates: []float64{5000}, columns: []string{readyAfter, peakMemory, ttftError, sendLag},
	},
	{
		name: "scale", title: "Run, reported and verified", load: twoTokens, seconds: []float64{10, 100}, prompt: 32, poisson: true, readBack: true,
		rates: []float64{10_000}, columns: []string{runTime, reportTime, verifyTime, peakMemory, ttftError},
	},
}
