package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/runwarrant/runwarrant/evidence"
	"github.com/runwarrant/runwarrant/internal/hostpath"
)

func (s *Store) keyFile(name string) string { return filepath.Join(s.Home, "keys", name) }

// Signer gives this store's key, and makes it on first use.
func (s *Store) Signer() (*evidence.Signer, error) {
	signer, err := s.readSigner()
	if errors.Is(err, fs.ErrNotExist) {
		if err := s.makeKey(); err != nil {
			return nil, fmt.Errorf("cannot make a signing key: %w", err)
		}
		return s.readSigner()
	}
	return signer, err
}

func (s *Store) readSigner() (*evidence.Signer, error) {
	path := s.keyFile("signing.key")
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	signer, err := evidence.ParseSigner(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; restore it, or move it away to have a new key made", path, err)
	}
	return signer, nil
}

// makeKey holds the folder's lock, so that many first runs agree on one key.
func (s *Store) makeKey() error {
	dir := s.keyFile("")
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return err
	}
	lock := folderLock(dir)
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(s.keyFile("signing.key")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	signer, err := evidence.NewSigner()
	if err != nil {
		return err
	}
	write := func(name string, data []byte) error {
		return renameio.WriteFile(s.keyFile(name), data, fileMode, renameio.WithTempDir(dir))
	}
	if err := write("signing.pub", signer.Public().PEM()); err != nil {
		return err
	}
	if err := write("signing.key", signer.PEM()); err != nil {
		return err
	}
	return hostpath.Sync(dir)
}

// TrustedDir is the folder of other signers' public keys that this store trusts.
func (s *Store) TrustedDir() string { return s.keyFile("trusted") }

// TrustedKeys gives this store's own public key, if it has one yet, and those in TrustedDir.
func (s *Store) TrustedKeys() ([]evidence.PublicKey, error) {
	var keys []evidence.PublicKey
	if signer, err := s.readSigner(); err == nil {
		keys = append(keys, signer.Public())
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	entries, err := os.ReadDir(s.TrustedDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		more, err := ReadPublicKeys(filepath.Join(s.TrustedDir(), entry.Name()))
		if err != nil {
			return nil, err
		}
		keys = append(keys, more...)
	}
	return keys, nil
}

// ReadPublicKeys reads a file of one or more public keys.
func ReadPublicKeys(path string) ([]evidence.PublicKey, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	keys, err := evidence.ParsePublicKeys(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; `runwarrant key` prints a public key", path, err)
	}
	return keys, nil
}
