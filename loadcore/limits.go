package loadcore

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/loadline/loadline/internal/pace"
	"github.com/loadline/loadline/internal/transport"
)

// spareDescriptors are kept from connections, for the files and links that carry the records away.
const spareDescriptors = 24

// plan checks the options, and lays out the routes and the concurrency slots.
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
	r.routes = make([]*route, len(o.Targets))
	for i, target := range o.Targets {
		if target.URL == "" {
			continue
		}
		var err error
		if r.routes[i], err = newRoute(r, target); err != nil {
			return err
		}
	}
	if err := r.planSessions(); err != nil {
		return err
	}
	for i, slot := range o.Slots {
		route, err := r.routeOf(slot)
		if err != nil {
			return err
		}
		if i > 0 && slot.Offset < o.Slots[i-1].Offset {
			return fmt.Errorf("request %d is due before the one ahead of it; sort the slots by offset", slot.Index)
		}
		route.offsets = append(route.offsets, slot.Offset)
		if slot.Phase != Probe {
			r.loadLeft.Add(1)
		}
	}
	if o.MaxConcurrency > 0 && o.MaxConcurrency < len(o.Slots) {
		r.freeSlots = make(chan time.Time, o.MaxConcurrency)
		for range o.MaxConcurrency {
			r.freeSlots <- time.Time{}
		}
	}
	return nil
}

func (r *Runner) routeOf(slot Slot) (*route, error) {
	if slot.Endpoint < 0 || slot.Endpoint >= len(r.routes) || r.routes[slot.Endpoint] == nil {
		return nil, fmt.Errorf("request %d goes to endpoint %d, which has no target", slot.Index, slot.Endpoint)
	}
	return r.routes[slot.Endpoint], nil
}

// checkLimits refuses a shard that is sure to run out of descriptors or ports.
// How many streams overlap depends on the server; only those due at one instant are certain.
func (r *Runner) checkLimits(loops int) error {
	ports := transport.Ports() * max(len(r.options.SourceIPs), 1)
	needed := 0
	for _, route := range r.routes {
		if route == nil {
			continue
		}
		burst := r.capped(largestBurst(route.offsets))
		if burst > ports {
			return fmt.Errorf("%d requests are due at once, and this host has %d ports for one endpoint; "+
				"add source addresses with --source-ip, add agents, or set --max-concurrency", burst, ports)
		}
		needed = max(needed, burst)
	}
	free := transport.Descriptors(r.capped(len(r.options.Slots))+spareDescriptors) - spareDescriptors - 2*loops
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

func largestBurst(offsets []time.Duration) (largest int) {
	first := 0
	for i, offset := range offsets {
		if offset != offsets[first] {
			first = i
		}
		largest = max(largest, i-first+1)
	}
	return largest
}

// ballast is memory that is never touched, and that makes the collector run
// seldom: on a busy core, one collection holds readers up for tens of milliseconds.
func ballast(slots []Slot) []byte {
	const (
		garbage     = 12 << 10 // what a request leaves, roughly
		scheduled   = 160      // what a slot keeps alive
		least, most = 32 << 20, 160 << 20
	)
	if len(slots) < 256 || !pace.Allowed() {
		return nil
	}
	rate := float64(len(slots)) / max(slots[len(slots)-1].Offset.Seconds(), 1)
	// A long schedule is a large heap, and so its own ballast.
	room := make([]byte, max(int(min(max(10*rate*garbage, least), most))-len(slots)*scheduled, 0))
	runtime.GC() // only a collection moves the collector's goal
	return room
}
