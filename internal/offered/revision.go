package offered

import (
	"slices"
	"strings"
	"sync"

	"github.com/runwarrant/runwarrant/internal/agent"
	agents "github.com/runwarrant/runwarrant/internal/agent/all"
	"github.com/runwarrant/runwarrant/internal/cache"
	"github.com/runwarrant/runwarrant/internal/digest"
)

// cacheVersion is that of cache.Offered, and of the rule by which notableOf picks.
const cacheVersion = 1

// Revision is the commit that a job would start from.
type Revision struct {
	Commit string
	// List gives all of its files, at a cost that follows the repository's size.
	List func() ([]string, error)
	// Cache, if set, is the folder of all caches.
	Cache string
}

// committed knows a revision's files. It lists them all only when the notable ones do not answer a question.
type committed struct {
	// notable are the instruction files, and the paths with a name that starts with a dot, as agents' folders do.
	notable []string
	all     func() ([]string, error)
}

func committedIn(r Revision) committed {
	all := sync.OnceValues(func() ([]string, error) {
		files, err := r.List()
		return slices.Sorted(slices.Values(files)), err
	})
	kinds := agents.Kinds()
	pick := func() ([]string, error) {
		files, err := all()
		return notableOf(files, kinds), err
	}
	if r.Cache != "" {
		var names []string
		for _, kind := range kinds {
			names = append(names, kind.Steering.Instructions...)
		}
		notable, _ := cache.Paths(cache.Offered.Path(r.Cache, cacheVersion, digest.Key(r.Commit, names)), pick)
		return committed{notable, all}
	}
	notable, _ := pick() // A repository with no commit has no files.
	return committed{notable, all}
}

func notableOf(files []string, kinds []agent.Kind) (notable []string) {
	for _, file := range files {
		hasDotName := strings.HasPrefix(file, ".") || strings.Contains(file, "/.")
		if hasDotName || slices.ContainsFunc(kinds, func(kind agent.Kind) bool { return kind.ReadsAsInstructions(file) }) {
			notable = append(notable, file)
		}
	}
	return notable
}

// has reports whether the path is a file or a folder of the revision.
func (c committed) has(path string) bool {
	if isAmong(c.notable, path) {
		return true
	}
	files, _ := c.all()
	return isAmong(files, path)
}

func isAmong(sorted []string, path string) bool {
	_, isFile := slices.BinarySearch(sorted, path)
	next, _ := slices.BinarySearch(sorted, path+"/")
	isFolder := next < len(sorted) && strings.HasPrefix(sorted[next], path+"/")
	return isFile || isFolder
}
