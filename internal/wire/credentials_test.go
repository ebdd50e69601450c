package wire

import (
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/peer"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newCA(name string, issuer *identity) *identity {
	return must(issue(&x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, KeyUsage: x509.KeyUsageCertSign}, issuer, time.Hour))
}

func newLeaf(ca *identity, name string, usages ...x509.ExtKeyUsage) *identity {
	return must(issue(&x509.Certificate{DNSNames: []string{name}, ExtKeyUsage: usages}, ca, time.Hour))
}

// bundleOf lays out the parts in another order than Keygen does.
func bundleOf(own *identity, authorities ...*identity) []byte {
	data := pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(own.key))})
	for _, part := range append(authorities, own) {
		data = append(data, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: part.certificate.Raw})...)
	}
	return data
}

// meet runs both handshakes, and returns what each side holds against the other.
func meet(t *testing.T, coordinator, agent *Bundle) (againstAgent, againstCoordinator error) {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	dialled := must(net.Dial("tcp", listener.Addr().String()))
	defer dialled.Close()
	accepted := must(listener.Accept())
	defer accepted.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _, _ = ClientTLS(agent, "head.example.test", func(why error) { againstCoordinator = why }).ClientHandshake(t.Context(), "head.example.test", dialled)
	}()
	_, info, err := ServerTLS(coordinator, func(net.Addr, error) {}).ServerHandshake(accepted)
	<-done
	return cmp.Or(err, Admit(peer.NewContext(t.Context(), &peer.Peer{AuthInfo: info}))), againstCoordinator
}

func says(err error, words string) bool {
	return words == "" && err == nil || words != "" && err != nil && strings.Contains(err.Error(), words)
}

func TestTheOperatorsOwnCA(t *testing.T) {
	const server, client = x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth
	root, stranger := newCA("root", nil), newCA("stranger", nil)
	team := newCA("team", root)
	// forged gets past the check at loading, as a peer that is not loadline would.
	forged := func(own *identity, authorities ...*identity) *Bundle {
		bundle := must(parseBundle(bundleOf(newLeaf(root, "x"), authorities...), Coordinator))
		bundle.own.Certificate, bundle.own.PrivateKey, bundle.own.Leaf = [][]byte{own.certificate.Raw}, own.key, own.certificate
		return bundle
	}
	head := must(parseBundle(bundleOf(newLeaf(root, "head.example.test", server), root), Coordinator))
	agent := must(parseBundle(bundleOf(newLeaf(team, string(Agent), client), team, root), Agent))
	expired := must(issue(&x509.Certificate{DNSNames: []string{string(Agent)}}, root, -time.Minute))
	for name, c := range map[string]struct {
		coordinator, agent               *Bundle
		againstAgent, againstCoordinator string
	}{
		"by host name, through an intermediate": {head, agent, "", ""},
		"an agent of another CA":                {head, forged(newLeaf(stranger, string(Agent), client), root), "another CA", ""},
		"some other client of the CA":           {head, forged(newLeaf(root, "printer", client), root), "lacks the DNS name loadline-agent", ""},
		"an expired agent":                      {head, forged(expired, root), "expired", ""},
		"a coordinator posing as an agent":      {head, head, "not for the role loadline-agent", ""},
		"an agent posing as the coordinator":    {agent, agent, "bad certificate", "not for the role loadline-coordinator"},
		"some other server of the CA":           {forged(newLeaf(root, "wiki", server), root), agent, "bad certificate", "names neither head.example.test nor"},
	} {
		if againstAgent, againstCoordinator := meet(t, c.coordinator, c.agent); !says(againstAgent, c.againstAgent) || !says(againstCoordinator, c.againstCoordinator) {
			t.Errorf("%s: the coordinator says %v, and the agent %v", name, againstAgent, againstCoordinator)
		}
	}
}

func TestGeneratedFilesArePrivateKeepTheirRolesAndAreNeverOverwritten(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	coordinatorFile, agentFile, err := Keygen(dir, time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	if a, b := meet(t, must(LoadBundle(coordinatorFile, Coordinator)), must(LoadBundle(agentFile, Agent))); a != nil || b != nil {
		t.Errorf("%v; %v", a, b)
	}
	for file, wrongRole := range map[string]Role{coordinatorFile: Agent, agentFile: Coordinator} {
		if _, err := LoadBundle(file, wrongRole); !says(err, "pass the "+wrongRole.file()) {
			t.Errorf("%s as %s: %v", file, wrongRole, err)
		}
		if mode := must(os.Stat(file)).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", file, mode)
		}
	}
	before := must(os.ReadFile(agentFile))
	if err := os.Remove(coordinatorFile); err != nil {
		t.Fatal(err)
	}
	if _, _, err := Keygen(dir, time.Hour); !says(err, "exists") || string(must(os.ReadFile(agentFile))) != string(before) || len(must(os.ReadDir(dir))) != 1 {
		t.Errorf("a second run changed the folder, or said %v", err)
	}
}

func TestAnIncompleteFileSaysWhatItLacks(t *testing.T) {
	ca := newCA("root", nil)
	own := newLeaf(ca, string(Agent))
	for words, data := range map[string][]byte{
		"no certificate of its own": []byte("hello"),
		"no CA certificate":         bundleOf(own),
		"no unencrypted key":        bundleOf(&identity{own.certificate, ca.key}, ca),
	} {
		if _, err := parseBundle(data, Agent); !says(err, words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}
