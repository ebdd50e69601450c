package loadcore

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/loadline/loadline/internal/pace"
	"github.com/loadline/loadline/internal/transport"
)

// spareDescriptors are kept from connections, for the files and links that carry the records away.
const spareDescriptors = 24

// plan checks the options, and lays out the lanes and the concurrency slots.
func (r *Runner) plan() error {
	o := &r.options
	switch {
	case o.Timeout < 0:
		return fmt.Errorf("the request timeout must be above 0, not %v", o.Timeout)
	case o.MaxConcurrency < 0:
		return fmt.Errorf("the concurrency cap must not be negative, as %d is", o.MaxConcurrency)
	case !httpguts.ValidHeaderFieldValue(o.RequestIDPrefix):
		return errors.New("the request id prefix holds a character that an HTTP header cannot")
	}
	for _, source := range o.SourceIPs {
		probe, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(source, 0)))
		if err != nil {
			return fmt.Errorf("cannot send from source address %v; give addresses of this host: %w", source, err)
		}
		probe.Close()
	}
	for i, slot := range o.Schedule.All() {
		if slot.Endpoint < 0 || slot.Endpoint >= len(o.Targets) || o.Targets[slot.Endpoint].URL == "" {
			return fmt.Errorf("request %d goes to endpoint %d, which has no target", slot.Index, slot.Endpoint)
		}
		if i > 0 && slot.Offset < o.Schedule.Offset(i-1) {
			return fmt.Errorf("request %d is due before the one ahead of it; sort the slots by offset", slot.Index)
		}
		if slot.Phase != Probe {
			r.loadLeft.Add(1)
		}
		if slot.Turn > 0 && r.taken == nil {
			r.taken = make([]bool, o.Schedule.Len())
		}
	}
	if err := r.planArrivals(); err != nil {
		return err
	}
	if o.MaxConcurrency > 0 && o.MaxConcurrency < r.arrivals.Len() {
		r.freeSlots = make(chan time.Time, o.MaxConcurrency)
		for range o.MaxConcurrency {
			r.freeSlots <- time.Time{}
		}
	}
	for range r.countLanes() {
		if err := r.addLane(); err != nil {
			return err
		}
	}
	for i, slot := range r.arrivals.All() {
		r.laneOf(i).routes[slot.Endpoint].offsets.Append(int64(slot.Offset))
		if slot.Phase == Probe {
			r.probes = i + 1
		}
	}
	return nil
}

// checkLimits refuses a shard that is sure to run out of descriptors or ports.
// How many streams overlap depends on the server; only those due at one instant are certain.
func (r *Runner) checkLimits(loops int) error {
	ports := transport.Ports() * max(len(r.options.SourceIPs), 1)
	needed := r.capped(r.largestBurst())
	if needed > ports {
		return fmt.Errorf("%d requests are due at once, and this host has %d ports for one endpoint; "+
			"add source addresses with --source-ip, add agents, or set --max-concurrency", needed, ports)
	}
	free := transport.Descriptors(r.capped(r.arrivals.Len())+spareDescriptors) - spareDescriptors - 2*loops
	if needed > free {
		return fmt.Errorf("%d requests are due at once, and this process has file descriptors for %d; "+
			"raise the limit (ulimit -n), add agents, or set --max-concurrency", needed, max(free, 0))
	}
	r.descriptors.Store(int64(free))
	return nil
}

func (r *Runner) capped(requests int) int {
	if r.freeSlots != nil {
		return min(requests, cap(r.freeSlots))
	}
	return requests
}

// largestBurst is the most requests that are due at one endpoint at one instant.
func (r *Runner) largestBurst() (largest int) {
	bursts := make([]struct {
		offset time.Duration
		size   int
	}, len(r.options.Targets))
	for _, slot := range r.arrivals.All() {
		burst := &bursts[slot.Endpoint]
		if burst.offset != slot.Offset {
			burst.offset, burst.size = slot.Offset, 0
		}
		burst.size++
		largest = max(largest, burst.size)
	}
	return largest
}

// makeHeadroom spaces collections about ten seconds apart, for all but a short shard.
func (r *Runner) makeHeadroom() {
	const (
		garbage     = 10 << 10 // what a request takes, roughly, if it opens a connection
		least, most = 32 << 20, pace.LargeHeap
	)
	if s := r.options.Schedule; s.Len() >= 256 {
		rate := float64(s.Len()) / max(s.Offset(s.Len()-1).Seconds(), 1)
		r.releases = append(r.releases, pace.Headroom(int(min(max(10*rate*garbage, least), most))))
	}
}
