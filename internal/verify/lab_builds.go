package verify

import (
	"os"
	"path/filepath"
	"sync"
)

// buildSet spares the runs of one attempt from compiling the same tree twice. It keeps only the caches that
// their tools judge by content. A check gets those of its own first run on a tree, and those of the checks that
// only lint or build. So code under test can spoil nothing but the check whose report it could forge anyway.
type buildSet struct {
	dir    string
	checks []*Check

	mu sync.Mutex
	// kept holds a layer for the home folder. It is empty where the first run built nothing.
	kept map[buildKey]string
}

type buildKey struct {
	check *Check
	tree  *Tree
}

// sharesBuilds is false where a build could hold a secret or a held-out file, or change what the check prints or times.
func (c *Check) sharesBuilds() bool { return !c.RunsOnce() && !c.heldOut() && !c.comparesOutput() }

// share gives a launch what is built for its cell. If it is the first there, it builds in dir, and done keeps that.
func (s *buildSet) share(check *Check, cell Cell, launch *Launch, dir string) (done func()) {
	// The revision has a cache of its own, and no set.
	if s == nil || !check.sharesBuilds() || len(launch.Layers) == 0 {
		return func() {}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := buildKey{check, cell.Tree}
	own, hasRun := s.kept[key]
	if own != "" {
		launch.Built = []string{own}
	}
	for _, other := range s.checks {
		if layer := s.kept[buildKey{other, cell.Tree}]; layer != "" && other != check && other.onlyLintsOrBuilds() {
			launch.Built = append(launch.Built, layer)
		}
	}
	if hasRun {
		return func() {}
	}
	s.kept[key], launch.KeepBuilt = "", filepath.Join(dir, "built")
	return func() { s.keep(key, launch.KeepBuilt) }
}

func (s *buildSet) keep(key buildKey, built string) {
	layer := filepath.Join(s.dir, "built-"+filepath.Base(filepath.Dir(built)))
	if os.Rename(built, layer) != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept[key] = layer
}
