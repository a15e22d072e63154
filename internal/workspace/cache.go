package workspace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/encoding/json" // Its first use costs far less than the standard library's.

	"github.com/runwarrant/runwarrant/internal/cache"
	"github.com/runwarrant/runwarrant/internal/overlay"
	"github.com/runwarrant/runwarrant/internal/safetext"
)

// cacheVersion is that of the format of cache.Revisions.
const cacheVersion = 1

// revisions is the folder of one repository's cached revisions:
//
//	build.lock    held while an entry is made
//	keys/KEY      a link to the entry that answers KEY
//	rNNN/         an entry
//	kept/         the histories of removed entries that stored runs need
//
// An entry is made in place under a name of its own and counts only once it
// has a manifest. So a kill leaves debris and nothing worse, and a damaged
// entry can be replaced while a job still stands on it.
type revisions string

// The contents of an entry.
const (
	lockFile     = "lock"     // shared by its users; its time is the last use
	manifestFile = "manifest" // a checksum, then JSON
	checkedFile  = "checked"  // the boot in which it was last found whole; its time is when
	foundPrefix  = "found-"   // with a digest of a question to PathsWith, its answer

	partGit     = "git"     // a layer with only .git
	partFiles   = "files"   // a layer with the checkout, or with how it differs from the base's
	partHistory = "history" // the objects that the commit reaches
	partShown   = "shown"   // with hidden paths, the objects that the job gets instead
)

// manifest describes an entry.
type manifest struct {
	Repo         string
	Commit, Tree string
	// Shown is the tree without the hidden paths.
	Shown   string
	HideKey string
	// Parent is set if Commit holds uncommitted work.
	Parent string
	// Head is the commit that the job's git is on: Commit or, with hidden paths, one that stands for it. Date is its date.
	Head, Date string
	// Branch is the job's, and Default the default branch. View is a digest of all that its git shows.
	Branch, Default, View string
	// Base names the entry whose files lie beneath this one's.
	Base    string
	Files   int
	Modules []module
	// History can be shared by entries with the same Cut, which stands for where a shallow clone ends.
	History []segment
	Cut     string
	// Parts has the sizes, and Sealed the time after which nothing may have changed.
	Parts  map[string]measure
	Sealed int64
}

// rawPath is a path that survives JSON whatever its bytes.
type rawPath string

func (p rawPath) MarshalText() ([]byte, error) { return []byte(safetext.Path(string(p))), nil }

func (p *rawPath) UnmarshalText(text []byte) error {
	raw, err := safetext.ParsePath(string(text))
	*p = rawPath(raw)
	return err
}

// entry is one cached revision.
type entry struct {
	manifest
	dir  string
	lock *cache.Lock
	base *entry
}

func (e *entry) path(names ...string) string {
	return filepath.Join(append([]string{e.dir}, names...)...)
}

func (e *entry) index() string { return e.path(partGit, ".git", "index") }

// stack gives the entry and, if it has one, its base.
func (e *entry) stack() []*entry {
	if e.base == nil {
		return []*entry{e}
	}
	return []*entry{e, e.base}
}

func (e *entry) release() {
	for _, e := range e.stack() {
		e.lock.Release()
	}
}

// shownObjects is the object folder that the job's git borrows.
func (e *entry) shownObjects() string {
	if e.Shown != e.Tree {
		return e.path(partShown)
	}
	return e.path(partHistory)
}

// objectDirs gives the folders with the objects of the entry's trees.
func (e *entry) objectDirs() []string {
	return slices.Compact([]string{e.path(partHistory), e.shownObjects()})
}

// discard takes an entry out of service. Those who hold it keep their files.
func (e *entry) discard() { _ = os.Remove(e.path(manifestFile)) }

func (s revisions) path(names ...string) string {
	return filepath.Join(append([]string{string(s)}, names...)...)
}

// peek reads an entry without holding it. One with no sound manifest has no Commit.
func (s revisions) peek(name string) *entry {
	e := &entry{dir: s.path(name)}
	text, _ := os.ReadFile(e.path(manifestFile))
	if sum, raw, _ := strings.Cut(string(text), "\n"); sum != digest(raw) || json.Unmarshal([]byte(raw), &e.manifest) != nil {
		e.manifest = manifest{}
	}
	return e
}

// hold opens an entry and its base, safe from Collect, or gives nil if either is not sound.
func (s revisions) hold(ctx context.Context, name string) *entry {
	e := s.holdOne(name)
	if e == nil {
		return nil
	}
	if e.Base != "" {
		e.base = s.holdOne(e.Base)
	}
	if e.Base != "" && e.base == nil || !e.sound(ctx) {
		e.release()
		return nil
	}
	return e
}

func (s revisions) holdOne(name string) *entry {
	e := s.peek(name)
	lock, err := cache.Hold(e.path(lockFile))
	if err != nil {
		return nil
	}
	e.lock = lock
	// Removal starts with the manifest, so one that is still there is safe now.
	if e.Commit == "" || !exists(e.path(manifestFile)) {
		e.release()
		return nil
	}
	return e
}

// find holds the entry that answers key, or gives nil.
func (s revisions) find(ctx context.Context, key string) *entry {
	target, err := os.Readlink(s.path("keys", key))
	if err != nil {
		return nil
	}
	return s.hold(ctx, filepath.Base(target))
}

// markUsed tells Collect that the entry is wanted.
func (e *entry) markUsed() {
	for _, e := range e.stack() { // The base last, so that it outlasts what stands on it.
		cache.MarkUsed(e.path(lockFile))
	}
}

func (e *entry) used() time.Time { return cache.LastUse(e.path(lockFile)) }

// list peeks at every entry, debris too, the last used first.
func (s revisions) list() []*entry {
	names, _ := os.ReadDir(string(s))
	var entries []*entry
	used := map[*entry]time.Time{}
	for _, name := range names {
		if name.Name()[0] == 'r' {
			e := s.peek(name.Name())
			entries, used[e] = append(entries, e), e.used()
		}
	}
	slices.SortFunc(entries, func(a, b *entry) int { return used[b].Compare(used[a]) })
	return entries
}

func (s revisions) tryBuildLock() (*cache.Lock, error) { return cache.TryTurn(s.path("build.lock")) }

// create makes and holds an empty entry. The caller has the build lock.
func (s revisions) create() (*entry, error) {
	dir, err := os.MkdirTemp(string(s), "r")
	if err != nil {
		return nil, err
	}
	e := s.peek(filepath.Base(dir))
	if err := os.WriteFile(e.path(lockFile), nil, 0o600); err != nil {
		return nil, err
	}
	e.lock, err = cache.Hold(e.path(lockFile))
	return e, err
}

// publish seals a finished entry and makes it the answer to key.
func (s revisions) publish(ctx context.Context, e *entry, key string) error {
	if err := e.seal(ctx); err != nil {
		return err
	}
	raw, err := json.Marshal(e.manifest)
	if err != nil {
		return err
	}
	link := s.path("keys", key)
	return errors.Join(os.WriteFile(e.path(manifestFile), []byte(digest(string(raw))+"\n"+string(raw)), 0o600),
		os.MkdirAll(s.path("keys"), 0o700), os.RemoveAll(link), os.Symlink(filepath.Join("..", filepath.Base(e.dir)), link))
}

// remove deletes an entry unless it is in use. With dryRun it only finds out.
func (e *entry) remove(dryRun bool) (removed bool, err error) {
	claim, err := cache.Claim(e.path(lockFile)) // What cannot even be locked is debris that no one holds.
	defer claim.Release()
	if errors.Is(err, cache.ErrInUse) || !exists(e.dir) {
		return false, nil
	}
	if dryRun {
		return true, nil
	}
	keepErr := e.keepHistory()
	e.discard()
	if keepErr != nil { // The disk may be full, and the files make room.
		if err := cmp.Or(overlay.RemoveAll(e.path(partFiles)), e.keepHistory()); err != nil {
			return false, err
		}
	}
	return true, overlay.RemoveAll(e.dir)
}
