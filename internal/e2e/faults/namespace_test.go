//go:build linux

package faults

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/e2e"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/loadcore"
)

// The test's hosts exist only in its own namespaces, which have no way out.
const (
	headAddress = "10.77.0.1:7447"
	// Each replica listens on its own host's loopback, so the coordinator has no route to either.
	replicas     = "http://gpu-1.invalid:8000,http://gpu-2.invalid:8000"
	localReplica = "127.0.0.1:8000"
)

// host is a network namespace.
type host struct {
	t   *testing.T
	pid int
}

func newHost(t *testing.T) host { return host{t, hold(t, "--net", "ip link set lo up")} }

func (h host) command(args ...string) *exec.Cmd {
	return exec.Command("nsenter", append([]string{"--target", strconv.Itoa(h.pid), "--net"}, args...)...)
}

func (h host) sh(format string, args ...any) {
	h.t.Helper()
	if output, err := h.command("sh", "-ec", fmt.Sprintf(format, args...)).CombinedOutput(); err != nil {
		h.t.Fatalf("%s: %v\n%s", format, err, output)
	}
}

func (h host) start(args ...string) *e2e.Process {
	h.t.Helper()
	return e2e.StartCommand(h.t, h.command(args...))
}

// cluster is a head node and two GPU hosts on one bridge.
type cluster struct {
	t         *testing.T
	network   host
	head      host
	gpus      [2]host
	dir, keys string
}

func newCluster(t *testing.T) *cluster {
	slow(t)
	need(t, "unshare", "--net", "sh", "-ec", "ip link add one type veth peer name two; ip link add three type bridge; nsenter --version")
	c := &cluster{t: t, network: newHost(t), head: newHost(t), gpus: [2]host{newHost(t), newHost(t)}, dir: t.TempDir(), keys: t.TempDir()}
	c.network.sh("ip link add lan up type bridge")
	for i, h := range []host{c.head, c.gpus[0], c.gpus[1]} {
		c.network.sh("ip link add port%d up master lan type veth peer name eth0 netns %d", i, h.pid)
		h.sh("ip address add 10.77.0.%d/24 dev eth0; ip link set eth0 up", i+1)
	}
	e2e.Run(t, 0, "keygen", c.keys)
	return c
}

// delay puts a wire with the given delay each way between a GPU host and the bridge.
func (c *cluster) delay(gpu int, each time.Duration) {
	need(c.t, "sh", "-ec", "command -v vde_switch; command -v wirefilter; unshare --net ip tuntap add one mode tap")
	c.network.sh(`ip link add side up type bridge; ip link set port%d master side
		ip tuntap add near mode tap; ip link set near up master side
		ip tuntap add far mode tap; ip link set far up master lan`, gpu+1)
	socket := filepath.Join(c.t.TempDir(), "hub")
	c.keep("vde_switch", "--hub", "--tap", "near", "--sock", socket)
	eventually(c.t, "the hub was up", func() bool { found, _ := filepath.Glob(socket + "/ctl"); return found != nil })
	c.keep("wirefilter", "-v", socket+":tap://far", "-d", strconv.FormatInt(each.Milliseconds(), 10))
}

// keep runs a program that would end with its standard input.
func (c *cluster) keep(args ...string) {
	command := c.network.command(args...)
	_, err := command.StdinPipe()
	check(c.t, err)
	e2e.StartCommand(c.t, command)
}

// partition drops every packet to and from a GPU host for a while.
func (c *cluster) partition(gpu int, length time.Duration) {
	c.gpus[gpu].sh(`nft add table inet cut
		nft add chain inet cut in '{ type filter hook prerouting priority 0; }'; nft add rule inet cut in iifname eth0 drop
		nft add chain inet cut out '{ type filter hook postrouting priority 0; }'; nft add rule inet cut out oifname eth0 drop`)
	time.Sleep(length)
	c.gpus[gpu].sh("nft delete table inet cut")
}

// sweep starts a replica and an agent on each GPU host, whose monotonic clock is ahead by the given time, and then the coordinator.
func (c *cluster) sweep(seconds int, ahead [2]time.Duration) *e2e.Process {
	for i, h := range c.gpus {
		h.start(e2e.Binary(), "sim", "--listen", localReplica).Await("http://")
		var clock []string
		if ahead[i] != 0 {
			clock = []string{"unshare", "--time", "--monotonic", fmt.Sprint(int(ahead[i].Seconds())), "--fork", "--kill-child"}
		}
		h.start(append(clock, e2e.Binary(), "agent", "--join", headAddress, "--once", "--credentials", filepath.Join(c.keys, "agent.pem"),
			"--name", fmt.Sprint("gpu-", i+1), "--near", fmt.Sprintf("http://gpu-%d.invalid:8000=http://%s", i+1, localReplica))...)
	}
	return c.head.start(append([]string{e2e.Binary()}, sweepArgs(replicas, seconds, c.dir, "--runs", "1", "--flush", "require",
		"--listen", headAddress, "--agents", "2", "--credentials", filepath.Join(c.keys, "coordinator.pem"))...)...)
}

func TestHostsWhoseClocksAreHoursApartKeepOneScheduleAcrossASlowLink(t *testing.T) {
	c := newCluster(t)
	need(t, "unshare", "--time", "--monotonic", "1", "--fork", "true")
	const wire = 20 * time.Millisecond
	ahead := [2]time.Duration{7 * time.Hour, 5 * time.Second}
	c.delay(1, wire)
	c.sweep(4, ahead).Expect(0)

	e := inspect(t, c.dir, result.Measured)
	e.mustShowTheTrueFigure(1)
	a := e.Attempts[0]
	for i, agent := range a.Agents {
		t.Logf("%s: %+v", agent.Name, agent.Clock)
		if miss := (agent.Clock.Offset - ahead[i]).Abs(); miss > agent.Clock.Bound {
			t.Errorf("%s: the offset is off by %v, outside its bound: %+v", agent.Name, miss, agent.Clock)
		}
	}
	if far := a.Agents[1].Clock; far.RoundTrip < 2*wire-2*time.Millisecond || far.Bound < wire-time.Millisecond || far.Bound > 5*wire {
		t.Errorf("across 20 ms each way: %+v", far)
	}
	// Neither the link nor the offset may enter a latency. The fastest request is the least disturbed by a busy machine.
	fastest := []time.Duration{time.Hour, time.Hour}
	for _, record := range e.records(1) {
		fastest[record.Endpoint] = min(fastest[record.Endpoint], record.TTFT)
		if record.Agent != a.Agents[record.Endpoint].Name {
			t.Fatalf("%s sent to replica %d", record.Agent, record.Endpoint)
		}
	}
	if slices.Min(fastest) < 5*time.Millisecond || (fastest[0]-fastest[1]).Abs() > wire/2 {
		t.Errorf("like replicas, with a step of 5 ms, gave least TTFTs of %v", fastest)
	}
	for endpoint := range c.gpus {
		if !slices.ContainsFunc(a.Cache.Replies, func(r result.Reply) bool { return r.Endpoint == endpoint }) {
			t.Errorf("replica %d was not flushed: %+v", endpoint, a.Cache)
		}
	}
}

// TCP's own retransmissions come about 3.1 s and 6.3 s into a partition, so this one needs the agent to dial again.
func TestAPartitionShorterThanTheLeaseLeavesTheResultWhole(t *testing.T) {
	c := newCluster(t)
	need(t, "unshare", "--net", "nft", "add", "table", "inet", "probe")
	coordinator := c.sweep(8, [2]time.Duration{})
	awaitLoad(t, c.dir, 1)
	c.partition(1, 3500*time.Millisecond)
	coordinator.Expect(0)
	e := inspect(t, c.dir, result.Measured)
	e.mustShowTheTrueFigure(1)
	if outcomes := e.outcomes(1); outcomes[loadcore.Completed] != e.Attempts[0].Requests {
		t.Errorf("outcomes %v", outcomes)
	}
}

func TestAPartitionLongerThanTheLeaseSpoilsOneAttempt(t *testing.T) {
	c := newCluster(t)
	need(t, "unshare", "--net", "nft", "add", "table", "inet", "probe")
	coordinator := c.sweep(4, [2]time.Duration{})
	awaitLoad(t, c.dir, 1)
	c.partition(1, 8*time.Second)
	coordinator.Expect(0)
	e := inspect(t, c.dir, result.Invalid, result.Measured)
	e.mustBlame(1, "agent gpu-2 was lost")
	e.mustShowTheTrueFigure(1)
}

func TestAnAgentOnAnotherHostNeedsCredentials(t *testing.T) {
	c := newCluster(t)
	stranger := []string{e2e.Binary(), "agent", "--join", headAddress}
	c.gpus[0].start(stranger...).Expect(2).Await("not on loopback, which needs mutual TLS")

	coordinator := c.head.start(append([]string{e2e.Binary()}, sweepArgs(replicas, 1, c.dir,
		"--listen", headAddress, "--agents", "1", "--credentials", filepath.Join(c.keys, "coordinator.pem"))...)...)
	coordinator.JoinAddress()
	c.gpus[0].start(stranger...).Expect(2).Await("refused this agent: it has no credentials")
	coordinator.Await(`refused an agent: from=10.77.0.2 reason="it has no credentials`)
}
