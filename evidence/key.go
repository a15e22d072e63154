package evidence

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"

	"github.com/runwarrant/runwarrant/internal/safetext"
)

// keyHeading is the first line of a private key's file. Other readers of PEM pass over it.
const keyHeading = "runwarrant signing key, version 1"

// Signer holds a private Ed25519 key.
type Signer struct {
	key ed25519.PrivateKey
}

// NewSigner makes a new key.
func NewSigner() (*Signer, error) {
	_, key, err := ed25519.GenerateKey(nil)
	return &Signer{key}, err
}

// ParseSigner reads what [Signer.PEM] wrote, or an Ed25519 key from `openssl genpkey`.
func ParseSigner(data []byte) (*Signer, error) {
	first, _, _ := bytes.Cut(data, []byte("\n"))
	first = bytes.TrimSpace(first)
	if bytes.HasPrefix(first, []byte("runwarrant")) && string(first) != keyHeading {
		return nil, fmt.Errorf("the key is a %q, and this version reads a %q", first, keyHeading)
	}
	block, _ := pem.Decode(data)
	if block == nil {
		return nil, errors.New("it holds no private key in PEM form")
	}
	parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("it is not a PKCS #8 private key: %w", err)
	}
	key, ok := parsed.(ed25519.PrivateKey)
	if !ok {
		return nil, errors.New("the key is not an Ed25519 key")
	}
	return &Signer{key}, nil
}

// PEM gives the private key as PKCS #8, under a line that names the file's version.
func (s *Signer) PEM() []byte {
	der, _ := x509.MarshalPKCS8PrivateKey(s.key) // It fails only for an unknown type of key.
	return append([]byte(keyHeading+"\n"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})...)
}

// Public gives the key that checks this signer's envelopes.
func (s *Signer) Public() PublicKey { return PublicKey(s.key[ed25519.SeedSize:]) }

// PublicKey is an Ed25519 public key.
type PublicKey ed25519.PublicKey

// ParsePublicKeys reads one or more "PUBLIC KEY" blocks of PEM.
func ParsePublicKeys(data []byte) ([]PublicKey, error) {
	data, err := safetext.Decode(data)
	if err != nil {
		return nil, err
	}
	var keys []PublicKey
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "PUBLIC KEY" {
			return nil, fmt.Errorf("it holds a %q, not a public key", block.Type)
		}
		parsed, err := x509.ParsePKIXPublicKey(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("the public key is damaged: %w", err)
		}
		key, ok := parsed.(ed25519.PublicKey)
		if !ok {
			return nil, errors.New("the public key is not an Ed25519 key")
		}
		keys = append(keys, PublicKey(key))
	}
	if keys == nil {
		return nil, errors.New("it holds no public key in PEM form")
	}
	return keys, nil
}

// PEM gives the key as openssl reads it.
func (k PublicKey) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: k.der()})
}

// ID names the key: the digest of its DER form.
func (k PublicKey) ID() string { return Digest(k.der()) }

func (k PublicKey) der() []byte {
	der, _ := x509.MarshalPKIXPublicKey(ed25519.PublicKey(k)) // It fails only for an unknown type of key.
	return der
}
