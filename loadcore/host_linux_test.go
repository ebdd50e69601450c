package loadcore

import (
	"bytes"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// inChild runs the calling test again in a process of its own, which finds url in its environment.
func inChild(t *testing.T, url string, meanwhile func(*os.Process)) {
	var output bytes.Buffer
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
	child.Env, child.Stdout, child.Stderr = append(os.Environ(), "CHILD_TARGET="+url), &output, &output
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	meanwhile(child.Process)
	if err := child.Wait(); err != nil {
		t.Errorf("%v\n%s", err, &output)
	}
}

func TestAPauseIsClientDelayOnBothSides(t *testing.T) {
	bothPaths(t, func(t *testing.T, options Options) {
		if url := os.Getenv("CHILD_TARGET"); url != "" {
			options.RequestIDPrefix = "#"
			records := run(t, options, Target{URL: url}, evenly(2, time.Second))
			expectAll(t, records, Completed)
			if read, sent := records[0].ReadLag, records[1].SendLag; read < 900*ms || sent < 400*ms {
				t.Errorf("read lag %v and send lag %v", read, sent)
			}
			return
		}
		client := make(chan *os.Process, 1)
		target := serveHTTP(t, streamer(func(r *http.Request, write func(string)) {
			if r.Header.Get("X-Request-Id") == "#0" {
				process := <-client
				_ = process.Signal(syscall.SIGSTOP)
				defer process.Signal(syscall.SIGCONT) //nolint:errcheck // the child's verdict is what counts
				time.Sleep(500 * ms)
				write(tokenEvent)
				time.Sleep(time.Second)
			}
			write(tokenEvent + lastEvents)
		}))
		inChild(t, target.URL, func(process *os.Process) { client <- process })
	})
}

func TestTooFewDescriptorsAreTheClientsFault(t *testing.T) {
	t.Parallel()
	url := os.Getenv("CHILD_TARGET")
	if url == "" {
		inChild(t, serveHTTP(t, after(time.Second)).URL, func(*os.Process) {})
		return
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: 64}); err != nil {
		t.Fatal(err)
	}
	burst := Options{Targets: []Target{{URL: url}}, Slots: evenly(100, 0)}
	if _, err := Prepare(t.Context(), burst, numbered(burst.Slots)); err == nil || !strings.Contains(err.Error(), "ulimit -n") {
		t.Errorf("a burst past the limit was not foreseen: %v", err)
	}
	outcomes := map[Outcome]int{}
	for _, r := range run(t, Options{}, Target{URL: url}, evenly(100, ms)) {
		outcomes[r.Outcome]++
	}
	if outcomes[ClientError] == 0 || outcomes[ClientError]+outcomes[Completed] != 100 {
		t.Errorf("got %v", outcomes)
	}
}

func TestTheProcessIsAlteredOnlyOnRequest(t *testing.T) {
	t.Parallel()
	url := os.Getenv("CHILD_TARGET")
	if url == "" {
		inChild(t, serveHTTP(t, after(0)).URL, func(*os.Process) {})
		return
	}
	procs := runtime.GOMAXPROCS(0)
	for _, asked := range []bool{false, true} {
		if asked {
			TuneProcess()
		}
		r := prepare(t, Options{}, Target{URL: url}, evenly(300, time.Second))
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		if runtime.GOMAXPROCS(0) > procs != asked || memory.NumForcedGC > 0 != asked {
			t.Errorf("asked %v: GOMAXPROCS went from %d to %d, with %d collections forced", asked, procs, runtime.GOMAXPROCS(0), memory.NumForcedGC)
		}
		if r.Close(); runtime.GOMAXPROCS(0) != procs {
			t.Errorf("GOMAXPROCS ended at %d, from %d", runtime.GOMAXPROCS(0), procs)
		}
	}
}

func TestAFullBacklogIsTheServersDelay(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	raw, _ := listener.(*net.TCPListener).SyscallConn()
	_ = raw.Control(func(fd uintptr) { err = syscall.Listen(int(fd), 1) })
	if err != nil {
		t.Fatal(err)
	}
	// One worker, held by the first request while the other four come.
	stall := sync.OnceFunc(func() { time.Sleep(900 * ms) })
	target := serveListener(t, listener, 1, func(p peer) {
		if _, ok := p.request(); ok {
			stall()
			p.write(streamHead + tokenEvent + lastEvents)
		}
	})
	records := run(t, Options{}, target, evenly(5, 100*ms))
	expectAll(t, records, Completed)
	if r := records[4]; r.TTFT-r.ClientDelay() < 300*ms {
		t.Errorf("got %+v", r)
	}
}

func TestSourceAddressesAreUsedInTurn(t *testing.T) {
	bothPaths(t, func(t *testing.T, options Options) {
		var sources tally
		target := serveTCP(t, func(p peer) {
			host, _, _ := net.SplitHostPort(p.RemoteAddr().String())
			sources.add(host)
			if _, ok := p.request(); ok {
				p.write(streamHead + tokenEvent + lastEvents)
			}
		})
		options.SourceIPs = []netip.Addr{netip.MustParseAddr("127.0.0.2"), netip.MustParseAddr("127.0.0.3")}
		expectAll(t, run(t, options, target, evenly(10, 0)), Completed)
		sources.mu.Lock()
		defer sources.mu.Unlock()
		if seen := sources.seen; len(seen) != 2 || seen["127.0.0.2"] < 3 || seen["127.0.0.3"] < 3 {
			t.Errorf("connections came from %v", seen)
		}
	})
}
