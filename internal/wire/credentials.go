package wire

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"slices"
)

// Role is one side of a connection. Its value is the DNS name that marks a certificate for it.
type Role string

// An agent's certificate cannot pass for a coordinator's, nor the reverse.
const (
	Coordinator Role = "loadline-coordinator"
	Agent       Role = "loadline-agent"
)

func (r Role) usage() x509.ExtKeyUsage {
	if r == Coordinator {
		return x509.ExtKeyUsageServerAuth
	}
	return x509.ExtKeyUsageClientAuth
}

func (r Role) file() string {
	if r == Coordinator {
		return "coordinator.pem"
	}
	return "agent.pem"
}

// Bundle is one side's certificate and key, and the authorities that it trusts.
type Bundle struct {
	own   tls.Certificate
	roots *x509.CertPool
}

// LoadBundle reads a PEM file that holds, in any order, a certificate for role, its
// key, and the certificates of the authorities to trust. Without a path it returns nil.
func LoadBundle(path string, role Role) (*Bundle, error) {
	if path == "" {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the credentials: %w; `loadline keygen DIR` makes them", err)
	}
	bundle, err := parseBundle(data, role)
	if err != nil {
		return nil, fmt.Errorf("credentials %s: %w; pass the %s that `loadline keygen DIR` writes, or one like it from your own CA", path, err, role.file())
	}
	return bundle, nil
}

func parseBundle(data []byte, role Role) (*Bundle, error) {
	var own, authorities []byte
	roots := x509.NewCertPool()
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		if certificate.IsCA {
			roots.AddCert(certificate)
			authorities = append(authorities, pem.EncodeToMemory(block)...)
		} else {
			own = append(own, pem.EncodeToMemory(block)...)
		}
	}
	switch {
	case own == nil:
		return nil, errors.New("it holds no certificate of its own")
	case authorities == nil:
		return nil, errors.New("it holds no CA certificate")
	}
	pair, err := tls.X509KeyPair(slices.Concat(own, authorities), data)
	if err != nil {
		return nil, fmt.Errorf("it holds no unencrypted key for its certificate (%w)", err)
	}
	// The two sides may have different issuers, so the certificate vouches for itself here: only its dates and role count.
	self := &Bundle{roots: x509.NewCertPool()}
	self.roots.AddCert(pair.Leaf)
	if err := self.check([]*x509.Certificate{pair.Leaf}, role); err != nil {
		return nil, err
	}
	return &Bundle{own: pair, roots: roots}, nil
}

// check says why chain does not prove role. A coordinator's name is checked by the agent that dials it.
func (b *Bundle) check(chain []*x509.Certificate, role Role) error {
	if len(chain) == 0 {
		return errors.New("it showed no certificate")
	}
	options := x509.VerifyOptions{Roots: b.roots, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{role.usage()}}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(options)
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return errors.New("its certificate comes from another CA")
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.IncompatibleUsage {
		return fmt.Errorf("its certificate is not for the role %s", role)
	}
	if err != nil {
		return fmt.Errorf("its certificate is not valid (%w)", err)
	}
	// A company's CA vouches for many clients, and an agent is handed the engine's API key.
	if role == Agent && !slices.Contains(chain[0].DNSNames, string(Agent)) {
		return fmt.Errorf("its certificate lacks the DNS name %s", Agent)
	}
	return nil
}
