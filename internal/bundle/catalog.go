package bundle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/runwarrant/runwarrant/evidence"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/store"
)

// Catalog is the bundles of one state folder:
//
//	bundles/NAME/N.json                   a revision, never rewritten
//	bundles/NAME/N.OS-ARCH.dsse.json      its latest matrix result on that platform
//	bundles/NAME/state.json               what is promoted, on trial or suspended
//	bundles/NAME/signers.pub              other machines whose results count
type Catalog struct {
	store *store.Store
	// by names the person whose decisions are recorded.
	by string
}

// Open creates nothing.
func Open(s *store.Store, by string) *Catalog { return &Catalog{s, by} }

func (c *Catalog) path(elem ...string) string {
	return filepath.Join(c.store.Home, "bundles", filepath.Join(elem...))
}

func (c *Catalog) revisionPath(ref Ref) string {
	return c.path(ref.Name, strconv.Itoa(ref.Number)+".json")
}

// Names lists the bundles.
func (c *Catalog) Names() ([]string, error) {
	entries, err := readDir(c.path())
	var names []string
	for _, entry := range entries {
		if numbers, _ := c.numbers(entry.Name()); len(numbers) > 0 {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// numbers lists a bundle's revisions, oldest first.
func (c *Catalog) numbers(name string) ([]int, error) {
	entries, err := readDir(c.path(name))
	var numbers []int
	for _, entry := range entries {
		if number, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".json")); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// existing is numbers for a bundle that must have some.
func (c *Catalog) existing(name string) ([]int, error) {
	numbers, err := c.numbers(name)
	if err == nil && len(numbers) == 0 {
		err = fmt.Errorf("there is no bundle named %s; `runwarrant bundle list` shows those there are, and `runwarrant bundle create %[1]s FILE` makes it", name)
	}
	return numbers, err
}

// Create stores the draft as its bundle's next revision, without the task. It
// targets the platform of its Runtime unless it names others.
func (c *Catalog) Create(draft Revision) (*Revision, error) {
	policy := draft.Policy.Clone()
	policy.Task, policy.Name, policy.Bundle = "", "", ""
	for _, key := range []string{"task", "name", "bundle"} {
		delete(policy.Source.Origins, key)
	}
	draft.Version, draft.Policy, draft.Created, draft.By = formatVersion, policy, time.Now().UTC(), c.by
	if len(draft.Platforms) == 0 {
		draft.Platforms = []string{draft.Runtime.Platform}
	}
	draft.Platforms = slices.Compact(slices.Sorted(slices.Values(draft.Platforms)))
	draft.Number = 1
	if err := draft.check(); err != nil {
		return nil, err
	}
	err := c.locked(draft.Name, func() error {
		numbers, err := c.numbers(draft.Name)
		if err != nil {
			return err
		}
		draft.Number = slices.Max(append(numbers, 0)) + 1
		return writeJSON(c.revisionPath(draft.Ref), draft)
	})
	if err != nil {
		return nil, err
	}
	return c.Revision(draft.Ref)
}

// Revision reads one revision. With no Number, it is the newest.
func (c *Catalog) Revision(ref Ref) (*Revision, error) {
	numbers, err := c.existing(ref.Name)
	if err != nil {
		return nil, err
	}
	newest := slices.Max(numbers)
	ref.Number = cmp.Or(ref.Number, newest)
	if !slices.Contains(numbers, ref.Number) {
		return nil, fmt.Errorf("there is no revision %s; the newest is %s", ref, Ref{ref.Name, newest})
	}
	path := c.revisionPath(ref)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	revision, err := decodeRevision(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if revision.Ref != ref {
		return nil, fmt.Errorf("%s holds %s", path, revision.Ref)
	}
	return revision, nil
}

func decodeRevision(data []byte) (*Revision, error) {
	revision := &Revision{Digest: evidence.Digest(data), stored: data}
	if err := decode(data, revision); err != nil {
		return nil, err
	}
	return revision, revision.check()
}

// decode refuses a field that it does not know, since that could be a restriction.
func decode(data []byte, into any) error {
	var head struct{ Version int }
	if err := json.Unmarshal(data, &head); err != nil {
		return fmt.Errorf("damaged, or not a bundle's file: %w", err)
	}
	if head.Version != formatVersion {
		return fmt.Errorf("its format version is %d, and this runwarrant reads version %d", head.Version, formatVersion)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// locked runs change while no other process changes the bundle. Readers need no
// lock, since each file is replaced in one step.
func (c *Catalog) locked(name string, change func() error) error {
	if err := os.MkdirAll(c.path(name), 0o700); err != nil {
		return err
	}
	lock := flock.New(c.path(name, ".lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return change()
}

func readDir(path string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// readIfThere gives nil for a file that does not exist.
func readIfThere(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func writeJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return write(path, append(data, '\n'))
}

func write(path string, data []byte) error {
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return err
	}
	return hostpath.Sync(filepath.Dir(path))
}
