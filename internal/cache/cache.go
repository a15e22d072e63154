// Package cache keeps on disk what could be worked out again, for many processes at once.
//
// The cache is one folder, cut into Sections. An entry is a file or a folder in a section, and
// three rules let it be collected without knowing what it is:
//
//   - Its modification time is its last use.
//   - Whoever uses a folder holds a shared lock on it, which the kernel drops if the process dies.
//   - It is removed only under an exclusive lock, and is first renamed, so that no one finds half of it.
//
// A small value is one JSON file: see Load and Save. Anything larger is a folder in a Folder: it is
// built as a draft, takes its name by one rename, and never changes afterwards. Nothing is synced,
// so what is torn or missing reads as absent, and a failure costs only time.
//
// A Collector removes the entries that are old, and keeps the whole within a size.
package cache

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/segmentio/encoding/json" // Its first use costs far less than the standard library's.
)

// Section is a part of the cache. Its folder's name ends in a version, which its owner
// raises when the format changes. The folders of all versions are collected.
type Section struct {
	prefix string
	// depth is how far beneath the folder the entries lie.
	depth int
}

// The sections.
var (
	// Projects has a Folder or two for each repository, with its dependencies and builds.
	Projects = Section{"projects-v", 2}
	// Toolchains has what was found on each PATH.
	Toolchains = Section{"toolchains-v", 1}
	// Agents has the version and digest of each agent's program.
	Agents = Section{"agents-v", 1}
	// Baselines has the results of checks on unchanged revisions.
	Baselines = Section{"baselines-", 1}
	// Lists has, for each folder of runs, what a list shows of them.
	Lists = Section{"lists-v", 1}
	// Offered has, for each commit that check has looked at, its files that may be meant for an agent.
	Offered = Section{"offered-v", 1}
	// Revisions has each repository's checkouts. They stand on one another, so their owner lists them for the Collector.
	Revisions = Section{"workspace-", 2}
)

// Path names something in one version of the section, in the cache at root.
func (s Section) Path(root string, version int, names ...string) string {
	return filepath.Join(append([]string{root, s.prefix + strconv.Itoa(version)}, names...)...)
}

// Load reads a JSON file, and reports whether it was there and whole.
func Load(path string, into any) bool {
	data, err := os.ReadFile(path)
	return err == nil && json.Unmarshal(data, into) == nil
}

// Save replaces a JSON file at once, if it can, and makes the folders above it.
func Save(path string, value any) {
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	draft, err := os.CreateTemp(filepath.Dir(path), draftPrefix)
	if err != nil {
		return
	}
	if errors.Join(json.NewEncoder(draft).Encode(value), draft.Close()) != nil || os.Rename(draft.Name(), path) != nil {
		_ = os.Remove(draft.Name())
	}
}

// Paths gives the list of paths in a file, or else has find make it and saves it there.
func Paths(file string, find func() ([]string, error)) (paths []string, err error) {
	var saved [][]byte // Not strings, since a path need not be UTF-8.
	if Load(file, &saved) {
		for _, path := range saved {
			paths = append(paths, string(path))
		}
		return paths, nil
	}
	if paths, err = find(); err != nil {
		return nil, err
	}
	saved = make([][]byte, len(paths))
	for i, path := range paths {
		saved[i] = []byte(path)
	}
	Save(file, saved)
	return paths, nil
}

// MarkUsed tells the Collector that an entry is wanted. It is only advice, so it cannot fail.
func MarkUsed(path string) {
	now := time.Now()
	_ = os.Chtimes(path, now, now)
}

// LastUse is when an entry was made or last marked. It is zero for a missing one.
func LastUse(path string) time.Time {
	info, err := os.Lstat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
