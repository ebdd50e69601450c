package wire

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/loadline/loadline/internal/spec"
)

// Policy is one agent's --near and --allow-target.
type Policy struct {
	near  []claim
	allow []pattern
}

type claim struct {
	base, local string
	address     address
}

// address is a URL in the form that is compared.
type address struct{ scheme, host, port, path string }

// pattern matches addresses. An empty field matches anything.
type pattern struct {
	address
	network netip.Prefix
}

// ParsePolicy reads claims of the form URL[=LOCAL_URL], and allowed targets of the
// form URL, HOST, HOST:PORT or CIDR. Errors quote neither, since a URL may hold a key.
func ParsePolicy(near, allow []string) (*Policy, error) {
	p := &Policy{}
	for i, text := range near {
		base, local, renamed := strings.Cut(text, "=")
		if !renamed {
			local = base
		}
		base, baseErr := spec.ParseBaseURL(base)
		local, localErr := spec.ParseBaseURL(local)
		if err := cmp.Or(baseErr, localErr); err != nil {
			return nil, fmt.Errorf("--near, value %d: %w", i+1, err)
		}
		if p.Claims(base) {
			return nil, fmt.Errorf("--near names %s twice; keep one", base)
		}
		p.near = append(p.near, claim{base: base, local: local, address: addressOf(base)})
	}
	for i, text := range allow {
		allowed, err := parsePattern(text)
		if err != nil {
			return nil, fmt.Errorf("--allow-target, value %d: %w", i+1, err)
		}
		p.allow = append(p.allow, allowed)
	}
	return p, nil
}

func parsePattern(text string) (pattern, error) {
	if strings.Contains(text, "://") {
		base, err := spec.ParseBaseURL(text)
		return pattern{address: addressOf(base)}, err
	}
	if network, err := netip.ParsePrefix(text); err == nil {
		return pattern{network: network}, nil
	}
	if _, err := netip.ParseAddr(text); err == nil {
		return pattern{address: address{host: canonicalHost(text)}}, nil
	}
	u, err := url.Parse("//" + text)
	if err != nil || u.Host != text || u.Hostname() == "" || strings.Contains(text, "*") {
		return pattern{}, errors.New("expected a URL, HOST, HOST:PORT or a range such as 10.0.0.0/24")
	}
	return pattern{address: address{host: canonicalHost(u.Hostname()), port: u.Port()}}, nil
}

func addressOf(base string) address {
	u, err := url.Parse(base)
	if err != nil {
		return address{}
	}
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return address{scheme: u.Scheme, host: canonicalHost(u.Hostname()), port: cmp.Or(u.Port(), port), path: u.Path}
}

func canonicalHost(host string) string {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap().String()
	}
	return strings.ToLower(host)
}

func (p pattern) matches(a address) bool {
	if p.network.IsValid() {
		ip, err := netip.ParseAddr(a.host)
		return err == nil && p.network.Contains(ip)
	}
	return p.host == a.host && cmp.Or(p.port, a.port) == a.port && cmp.Or(p.scheme, a.scheme) == a.scheme &&
		(p.path == "" || strings.HasPrefix(a.path+"/", p.path+"/") && !strings.Contains(a.path, ".."))
}

// Near lists the claimed endpoints, under the names that the coordinator knows.
func (p *Policy) Near() []string {
	var bases []string
	for _, c := range p.near {
		bases = append(bases, c.base)
	}
	return bases
}

// Claims reports whether the agent stands beside base.
func (p *Policy) Claims(base string) bool { return p.claimOf(base) != nil }

// Allows reports whether the agent may send to base. It always may to one that it claims.
func (p *Policy) Allows(base string) bool {
	target := addressOf(base)
	for _, allowed := range p.allow {
		if allowed.matches(target) {
			return true
		}
	}
	return len(p.allow) == 0 || p.Claims(base)
}

// Local is the URL by which the agent reaches base.
func (p *Policy) Local(base string) string {
	if c := p.claimOf(base); c != nil {
		return c.local
	}
	return base
}

func (p *Policy) claimOf(base string) *claim {
	target := addressOf(base)
	for i := range p.near {
		if p.near[i].address == target {
			return &p.near[i]
		}
	}
	return nil
}
