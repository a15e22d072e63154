package deps

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/runwarrant/runwarrant/internal/cache"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/overlay"
)

const (
	// maxTwins is how many recent entries a new one is compared with.
	maxTwins = 4
	// keptOfAKind bounds a repository's results of setup. Each has folders of its own, even when it shares every file.
	keptOfAKind = 8
)

// newEntries gives a folder of the cache whose new entries share their files with older ones of their kind.
func newEntries(o Options, name string) *cache.Folder {
	entries := &cache.Folder{Dir: cache.Projects.Path(o.Cache, cacheVersion, name)}
	entries.BeforePublish = func(draft, name string) {
		kind, _, _ := strings.Cut(name, "-")
		older := entries.Recent(kind + "-")
		var twins []string
		for _, twin := range older[:min(len(older), maxTwins)] {
			twins = append(twins, entries.Path(twin))
		}
		if len(twins) > 0 {
			shareFiles(draft, twins, o.Ecosystems)
		}
		if kind == "setup" {
			for _, old := range older[min(len(older), keptOfAKind-1):] {
				entries.DiscardUnused(old)
			}
		}
	}
	return entries
}

// awaitTurn has jobs that start together do a piece of work one at a time.
func awaitTurn(ctx context.Context, entries *cache.Folder, name string) (*cache.Lock, error) {
	if err := os.MkdirAll(entries.Dir, 0o700); err != nil {
		return nil, err
	}
	return cache.AwaitTurn(ctx, entries.Path(name))
}

// shareFiles makes each file of a new entry that an older one has too, at the same path, a hard link to that.
//
// A link has the older file's time, and make goes by which of two files is newer.
// So outside dependency folders, a file is linked only if that keeps their order.
func shareFiles(dir string, twins []string, ecosystems ecosystem.Set) {
	type stored struct {
		name string
		info fs.FileInfo
	}
	var outputs []stored
	folders := map[string]fs.FileInfo{}
	installed := map[string]bool{}
	_ = overlay.Walk(dir, func(name string, entry fs.DirEntry) error { // What is not shared only takes more room.
		info, err := entry.Info()
		switch {
		case err != nil:
		case entry.IsDir():
			folders[name] = info
			installed[name] = installed[filepath.Dir(name)] || ecosystems.IsDependencyFolder(filepath.Join(dir, name)) || name == homeLayer
		case !info.Mode().IsRegular() || info.Size() == 0 || filepath.Dir(name) == ".":
		case installed[filepath.Dir(name)]:
			linkTwin(dir, name, info, twins, time.Time{})
		default:
			outputs = append(outputs, stored{name, info})
		}
		return nil //nolint:nilerr // A file that cannot be read is left as it is.
	})
	slices.SortFunc(outputs, func(a, b stored) int { return a.info.ModTime().Compare(b.info.ModTime()) })
	var last time.Time
	for _, output := range outputs {
		last = linkTwin(dir, output.name, output.info, twins, last)
	}
	for name, info := range folders {
		_ = os.Chtimes(filepath.Join(dir, name), time.Time{}, info.ModTime())
	}
}

// linkTwin replaces a file with an equal one that is no older than notBefore, if there is one. It gives the file's time afterwards.
func linkTwin(dir, name string, info fs.FileInfo, twins []string, notBefore time.Time) time.Time {
	own, spare := filepath.Join(dir, name), filepath.Join(dir, ".link")
	for _, twin := range twins {
		theirs := filepath.Join(twin, name)
		other, err := os.Lstat(theirs)
		if err != nil || other.Mode() != info.Mode() || other.Size() != info.Size() {
			continue
		}
		if os.SameFile(info, other) {
			break
		}
		inOrder := !other.ModTime().Before(notBefore) && !other.ModTime().After(info.ModTime())
		// A layer is a job's work, so a link on the way could lead anywhere.
		canStandIn := inOrder && overlay.IsPlainDir(twin, filepath.Dir(name)) && sameBytes(own, theirs)
		if !canStandIn || os.Link(theirs, spare) != nil {
			continue
		}
		if os.Rename(spare, own) == nil {
			return other.ModTime()
		}
		_ = os.Remove(spare)
	}
	return info.ModTime()
}

func sameBytes(a, b string) bool {
	first, err := os.Open(a)
	if err != nil {
		return false
	}
	defer first.Close()
	second, err := os.Open(b)
	if err != nil {
		return false
	}
	defer second.Close()
	var left, right [16 << 10]byte
	for {
		n, endOfFirst := io.ReadFull(first, left[:])
		m, _ := io.ReadFull(second, right[:])
		if !bytes.Equal(left[:n], right[:m]) {
			return false
		}
		if endOfFirst != nil {
			return endOfFirst == io.EOF || endOfFirst == io.ErrUnexpectedEOF
		}
	}
}
