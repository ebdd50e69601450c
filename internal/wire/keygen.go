package wire

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Keygen writes a bundle for each role into dir, from a new CA whose key is
// then forgotten. It overwrites nothing.
func Keygen(dir string, validFor time.Duration) (coordinatorFile, agentFile string, err error) {
	if validFor <= 0 {
		return "", "", errors.New("credentials must be valid for some time; pass --days 1 or more")
	}
	ca, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "loadline fleet " + rand.Text()[:8]},
		IsCA:    true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil, validFor)
	if err != nil {
		return "", "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", "", err
	}
	coordinatorFile, agentFile = filepath.Join(dir, Coordinator.file()), filepath.Join(dir, Agent.file())
	if err := writeBundle(coordinatorFile, Coordinator, ca, validFor); err != nil {
		return "", "", err
	}
	if err := writeBundle(agentFile, Agent, ca, validFor); err != nil {
		return "", "", errors.Join(err, os.Remove(coordinatorFile))
	}
	return coordinatorFile, agentFile, nil
}

type identity struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// issue signs template with issuer, or with its own new key if there is none.
func issue(template *x509.Certificate, issuer *identity, validFor time.Duration) (*identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.BasicConstraintsValid = true
	template.NotBefore = time.Now().Add(-24 * time.Hour) // another host's wall clock may be behind
	template.NotAfter = time.Now().Add(validFor)
	if issuer == nil {
		issuer = &identity{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.certificate, key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return &identity{certificate, key}, err
}

func writeBundle(path string, role Role, ca *identity, validFor time.Duration) error {
	own, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: string(role)}, DNSNames: []string{string(role)},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{role.usage()},
	}, ca, validFor)
	if err != nil {
		return err
	}
	key, err := x509.MarshalPKCS8PrivateKey(own.key)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and replacing it would lock out its fleet; name another folder, or delete it first", path)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.certificate.Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.certificate.Raw}),
	))
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
