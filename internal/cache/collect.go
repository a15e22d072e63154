package cache

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/runwarrant/runwarrant/internal/diskuse"
	"github.com/runwarrant/runwarrant/internal/hostpath"
)

// independent gives the sections whose entries can each go by themselves.
func independent() []Section {
	return []Section{Projects, Toolchains, Agents, Baselines, Lists, Offered}
}

// Entry is something that a Collector may remove.
type Entry struct {
	Path string
	// Name and Detail are what a person is told of it.
	Name, Detail string
	// Used is its last use. It is zero for debris, which always goes.
	Used time.Time
	// Remove removes it unless it is in use. With dryRun it only finds out.
	Remove func(dryRun bool) (removed bool, err error)
}

// Removed is an entry that was collected, and the room that this freed.
type Removed struct {
	Name, Detail string
	Bytes        int64
}

// Collector removes entries from the cache at Root, but never one that is in use.
type Collector struct {
	Root string
	// Revisions lists that section's entries, in the order in which they may go.
	Revisions func(root string, dryRun bool) ([]Entry, error)
	// DryRun only says what would be removed.
	DryRun bool
}

// Collect removes the entries last used before a time, and then the oldest until the rest fit. It
// gives the size of the rest. An error lists what it had to leave; all else was still done.
func (c Collector) Collect(before time.Time, maxBytes int64) (removed []Removed, kept int64, err error) {
	pass := &collection{dryRun: c.DryRun, before: before}
	others := newGroup(c.independentEntries())
	pass.evict(others, math.MaxInt64)
	revisions := newGroup(nil)
	if c.Revisions != nil {
		entries, err := c.Revisions(c.Root, c.DryRun)
		revisions, pass.err = newGroup(entries), errors.Join(pass.err, err)
	}
	// A revision is quicker to make again than a warm build, but half of the room is always theirs.
	pass.evict(revisions, max(maxBytes-others.room.Bytes, maxBytes/2))
	pass.evict(others, max(maxBytes-revisions.room.Bytes, 0))
	return pass.removed, revisions.room.Bytes + others.room.Bytes, pass.err
}

// independentEntries lists the least recently used first.
func (c Collector) independentEntries() (entries []Entry) {
	for _, section := range independent() {
		for _, name := range c.glob(section, section.depth) {
			path := filepath.Join(c.Root, name)
			if info, err := os.Lstat(path); err == nil && (info.IsDir() || info.Mode().IsRegular()) {
				remove := func(dryRun bool) (bool, error) { return removeUnused(path, dryRun) }
				entries = append(entries, Entry{Path: path, Name: name, Used: info.ModTime(), Remove: remove})
			}
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return a.Used.Compare(b.Used) })
	return entries
}

// glob names, from the root, all that lies at a depth in any version of a section.
func (c Collector) glob(section Section, depth int) []string {
	names, _ := fs.Glob(os.DirFS(c.Root), section.prefix+"*"+strings.Repeat("/*", depth)) // Only a bad pattern fails.
	return names
}

// group is entries that share a bound, and the room that they take together.
type group struct {
	entries []Entry
	room    diskuse.Tally
}

func newGroup(entries []Entry) *group {
	g := &group{entries: entries}
	for _, entry := range entries {
		g.room.Add(entry.Path)
	}
	return g
}

// collection is one run of Collect.
type collection struct {
	dryRun  bool
	before  time.Time
	removed []Removed
	err     error
}

func (c *collection) evict(g *group, maxBytes int64) {
	g.entries = slices.DeleteFunc(g.entries, func(entry Entry) bool {
		isStale := entry.Used.IsZero() || entry.Used.Before(c.before)
		fits := maxBytes > 0 && g.room.Bytes <= maxBytes // An empty file takes no room, and must still go from an empty cache.
		if !isStale && fits {
			return false
		}
		freed := g.room.Remove(entry.Path)
		removed, err := entry.Remove(c.dryRun)
		if !errors.Is(err, fs.ErrNotExist) { // Another process may have been first.
			c.err = errors.Join(c.err, err)
		}
		if !removed || err != nil {
			g.room.Add(entry.Path)
			return err != nil // It is not tried again.
		}
		c.removed = append(c.removed, Removed{entry.Name, entry.Detail, freed})
		return true
	})
}

// account is what the cache held, at most, when it was last looked at.
type account struct {
	Bytes int64
	At    time.Time
}

// Trim keeps the cache within a size. It measures only what is new, and the
// whole only once that might be too much, so a warm job pays next to nothing.
func (c Collector) Trim(maxBytes int64) {
	file := filepath.Join(c.Root, "size-v1.json")
	var known account
	Load(file, &known)
	now := time.Now().Add(-10 * time.Millisecond) // File times come from a clock that lags by a tick.
	fresh := c.entriesSince(known.At)
	if len(fresh) == 0 && known.Bytes <= maxBytes {
		return
	}
	turn, err := TryTurn(file + ".lock")
	if err != nil {
		return // Another job is at it.
	}
	defer turn.Release()
	for _, entry := range fresh {
		known.Bytes += diskuse.Of(entry)
	}
	if known.Bytes > maxBytes {
		// Some room is left, or the next job would measure it all again. What cannot be removed is for gc to report.
		_, known.Bytes, _ = c.Collect(time.Time{}, maxBytes/10*9)
	}
	known.At = now
	Save(file, known)
}

// entriesSince lists the entries that were made after a time. A folder's own time tells whether it has gained any.
func (c Collector) entriesSince(since time.Time) (entries []string) {
	isNew := func(path string) bool { return hostpath.StampOf(path).Changed().After(since) }
	for _, section := range append(independent(), Revisions) {
		for _, name := range c.glob(section, section.depth-1) {
			folder := filepath.Join(c.Root, name)
			if !isNew(folder) {
				continue
			}
			inside, _ := os.ReadDir(folder)
			for _, entry := range inside {
				if path := filepath.Join(folder, entry.Name()); isNew(path) {
					entries = append(entries, path)
				}
			}
		}
	}
	return entries
}
