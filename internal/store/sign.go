package store

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// A signature reads ED25519:<public key>:<signature>, both in hexadecimal.
	scheme = "ED25519"
	// domain keeps a signature that the key made for another purpose from passing as a receipt's.
	domain = "loadline receipt\n"

	makePrivateKey = "make one with: openssl genpkey -algorithm ed25519 -out sign.pem"
	makePublicKey  = "make one from the private key with: openssl pkey -in sign.pem -pubout -out sign.pub"
)

func sign(key ed25519.PrivateKey, content []byte) string {
	return fmt.Sprintf("%s:%s:%x", scheme, SignerOf(key), ed25519.Sign(key, append([]byte(domain), content...)))
}

func checkSignature(signature string, content []byte) error {
	parts := strings.Split(signature, ":")
	if len(parts) != 3 || parts[0] != scheme {
		return fmt.Errorf("its signature %.40q is neither %s nor an Ed25519 signature", signature, Unsigned)
	}
	key, keyErr := hex.DecodeString(parts[1])
	proof, proofErr := hex.DecodeString(parts[2])
	if keyErr != nil || proofErr != nil || len(key) != ed25519.PublicKeySize ||
		!ed25519.Verify(key, append([]byte(domain), content...), proof) {
		return errors.New("its signature does not fit its content")
	}
	return nil
}

// Signer is the public key that signed r, in hexadecimal, or "" if r is unsigned.
func (r *Receipt) Signer() string {
	if parts := strings.Split(r.Signature, ":"); len(parts) == 3 {
		return parts[1]
	}
	return ""
}

// SignerOf is what Signer returns for the receipts that key signs.
func SignerOf(key ed25519.PrivateKey) string {
	if key == nil {
		return ""
	}
	return hex.EncodeToString(key[ed25519.SeedSize:])
}

// LoadPrivateKey reads the PEM file of --sign-key. An empty path gives a nil key, which signs nothing.
func LoadPrivateKey(path string) (ed25519.PrivateKey, error) {
	return loadKey[ed25519.PrivateKey](path, "PRIVATE KEY", x509.ParsePKCS8PrivateKey, makePrivateKey)
}

// LoadPublicKey reads the PEM file of --public-key. An empty path gives a nil key.
func LoadPublicKey(path string) (ed25519.PublicKey, error) {
	return loadKey[ed25519.PublicKey](path, "PUBLIC KEY", x509.ParsePKIXPublicKey, makePublicKey)
}

func loadKey[K ~[]byte](path, label string, parse func([]byte) (any, error), remedy string) (K, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, remedy)
	}
	defer file.Close()
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(file, 1<<16), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(data); block != nil && block.Type == label {
		parsed, _ := parse(block.Bytes)
		if key, ok := parsed.(K); ok {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%s is not an unencrypted Ed25519 %s in PEM; %s", path, strings.ToLower(label), remedy)
}
