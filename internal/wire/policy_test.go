package wire_test

import (
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/wire"
)

func TestAllowTarget(t *testing.T) {
	for _, c := range []struct {
		allow, base string
		want        bool
	}{
		{"gpu-1", "https://GPU-1:9/x", true},
		{"gpu-1", "http://gpu-1.example.test", false},
		{"gpu-1:8000", "http://gpu-1:8000", true},
		{"gpu-1:8000", "http://gpu-1:8001", false},
		{"gpu-1:443", "https://gpu-1", true},
		{"http://gpu-1/v1/", "http://gpu-1:80", true},
		{"https://gpu-1:8000", "http://gpu-1:8000", false},
		{"http://gpu-1", "http://gpu-1:8000", false},
		{"http://gpu-1/a", "http://gpu-1/a/b", true},
		{"http://gpu-1/a", "http://gpu-1/ab", false},
		{"http://gpu-1/a", "http://gpu-1/a/%2e%2e/b", false},
		{"192.0.2.0/24", "http://192.0.2.7:1", true},
		{"192.0.2.0/24", "http://[::ffff:192.0.2.7]:1", true},
		{"192.0.2.0/24", "http://192.0.3.7:1", false},
		{"127.0.0.0/8", "http://localhost:1", false},
		{"::1", "http://[0::1]:1", true},
		{"[::1]:2", "http://[::1]:1", false},
	} {
		policy, err := wire.ParsePolicy(nil, []string{c.allow})
		if err != nil || policy.Allows(c.base) != c.want {
			t.Errorf("--allow-target %s, %s: want %v (error %v)", c.allow, c.base, c.want, err)
		}
	}
}

func TestAClaimedEndpointIsAllowedAndReachedByItsLocalURL(t *testing.T) {
	policy, err := wire.ParsePolicy([]string{"http://gpu-1:8000/v1=http://127.0.0.1:9000/"}, []string{"other"})
	if err != nil {
		t.Fatal(err)
	}
	const base = "http://GPU-1:8000"
	if !policy.Claims(base) || !policy.Allows(base) || policy.Local(base) != "http://127.0.0.1:9000" {
		t.Errorf("claims %v, allows %v, local %s", policy.Claims(base), policy.Allows(base), policy.Local(base))
	}
	if policy.Allows("http://127.0.0.1:9000") || policy.Local("http://other") != "http://other" {
		t.Error("the claim leaked onto another endpoint")
	}
}

func TestBadValuesAreRefusedWithoutBeingQuoted(t *testing.T) {
	for _, c := range []struct{ near, allow []string }{
		{near: []string{"http://user:secret@gpu-1"}},
		{near: []string{"http://gpu-1="}},
		{near: []string{"http://gpu-1", "http://gpu-1:80/v1"}},
		{allow: []string{"user:secret@gpu-1"}},
		{allow: []string{"*.example.test"}},
		{allow: []string{"192.0.2.0/33"}},
		{allow: []string{"gpu-1:http"}},
		{allow: []string{""}},
	} {
		if _, err := wire.ParsePolicy(c.near, c.allow); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%v: got %v", c, err)
		}
	}
}
