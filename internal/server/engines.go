package server

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/fleet"
)

// thisHost stands for every name and address of the service's own host.
const thisHost = "localhost"

// hostBook has all that each host is known as. It lets two spellings of one engine wait for each other.
type hostBook map[string][]string

// learn looks up the hosts that the book lacks. One that only agents can resolve stands for itself.
func (b hostBook) learn(hosts []string) {
	hosts = slices.DeleteFunc(hosts, func(host string) bool { return b[host] != nil })
	if len(hosts) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	var own []netip.Addr
	interfaces, _ := net.InterfaceAddrs() // without them, only loopback is known to be this host
	for _, address := range interfaces {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, prefix.Addr())
		}
	}
	name, _ := os.Hostname()
	for _, host := range hosts {
		addresses := []string{thisHost}
		if host != name {
			addresses, _ = net.DefaultResolver.LookupHost(ctx, host)
		}
		for _, address := range append(addresses, host) {
			b[host] = append(b[host], engineHost(address, own))
		}
	}
}

// engineHost gives all spellings of a name or an address as one.
func engineHost(host string, own []netip.Addr) string {
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return strings.TrimSuffix(strings.ToLower(host), ".")
	}
	if ip = ip.Unmap(); ip.IsLoopback() || ip.IsUnspecified() || slices.Contains(own, ip) {
		return thisHost
	}
	return ip.String()
}

// place is the host and port that a URL means on the host from.
func place(target, from string) (host, port string) {
	u, err := url.Parse(target)
	if err != nil {
		return "", "" // the guard, or the agent, has refused it
	}
	if host = u.Hostname(); engineHost(host, nil) == thisHost {
		host = from
	}
	return host, cmp.Or(strings.TrimLeft(u.Port(), "0"), map[string]string{"http": "80", "https": "443"}[u.Scheme])
}

// engines names the servers at a run's targets, both as the run spells them and as each of its agents reaches them.
func (b hostBook) engines(targets []string, agents []fleet.Agent) (names []string) {
	add := func(host, port string) {
		for _, known := range b[host] {
			names = append(names, net.JoinHostPort(known, port))
		}
	}
	for _, target := range targets {
		add(place(target, thisHost))
		for _, a := range agents {
			add(place(a.Policy.Local(target), a.Host))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// hostsOf lists every host that engines may ask for.
func hostsOf(jobs []*job, agents []fleet.Agent) (hosts []string) {
	add := func(host, _ string) { hosts = append(hosts, host) }
	for _, j := range jobs {
		for _, target := range j.targets {
			add(place(target, thisHost))
		}
	}
	for _, a := range agents {
		hosts = append(hosts, a.Host)
		for _, claimed := range a.Policy.Near() {
			add(place(a.Policy.Local(claimed), a.Host))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts)))
}
