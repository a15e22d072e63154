package ecosystem

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/overlay"
)

// Seeder fills a layer for the sandbox's home folder from the caller's caches.
// Where a lock file gives a hash, the download is taken only if it matches: to
// name another project's private package is not enough to be shown it.
type Seeder struct {
	Caller
	// Watched are the places where something was missing, or may be added.
	Watched map[string]hostpath.Stamp
	// Withheld names the downloads that the project asks for, but cannot be shown to have a right to.
	Withheld []string
	// Err is the first failure. Nothing is taken after it.
	Err error

	layer   string
	origins []string
	// have holds what need not be taken again.
	have  map[Package]bool
	made  map[string]bool
	known map[string]any
}

// Seeder makes one that fills the layer.
func (c Caller) Seeder(layer string) *Seeder {
	return &Seeder{
		Caller: c, layer: layer, origins: Gather(c.set, func(e *Ecosystem) []string { return e.Packages.Downloads.Origins }),
		Watched: map[string]hostpath.Stamp{}, have: map[Package]bool{}, made: map[string]bool{}, known: map[string]any{},
	}
}

// Once remembers an answer under a name for the rest of the seeding, since finding it reads files.
func Once[T any](s *Seeder, name string, find func(Caller) T) T {
	answer, isKnown := s.known[name].(T)
	if !isKnown {
		answer = find(s.Caller)
		s.known[name] = answer
	}
	return answer
}

// TakeAll takes each package that has not been met yet.
func (s *Seeder) TakeAll(packages []Package, take func(*Seeder, Package)) {
	for _, pkg := range packages {
		pkg.Path = ""
		if !s.have[pkg] && s.Err == nil {
			s.have[pkg] = true
			take(s, pkg)
		}
	}
}

// Watch has the seeding done again when a path changes.
func (s *Seeder) Watch(path string) { s.Watched[path] = hostpath.StampOf(path) }

// Link puts a file or folder of a cache at its usual place under the home folder, by hard links where it can.
func (s *Seeder) Link(root, usual, name string) { s.take(root, usual, name, overlay.LinkFile) }

// LinkTarget is Link for a file that may itself be a link.
func (s *Seeder) LinkTarget(root, usual, name string) {
	s.take(root, usual, name, func(from, to string) error { return overlay.LinkFile(hostpath.Resolved(from), to) })
}

// Copy is Link for what the caller's tool may rewrite in place.
func (s *Seeder) Copy(root, usual, name string) { s.take(root, usual, name, copyOnce) }

// Write puts a file of our own making under the home folder.
func (s *Seeder) Write(name string, content []byte) {
	to := filepath.Join(s.layer, name)
	if s.mkdir(filepath.Dir(to)); s.Err == nil {
		s.Err = os.WriteFile(to, content, 0o644)
	}
}

// Withhold adds to Withheld.
func (s *Seeder) Withhold(name string) { s.Withheld = append(s.Withheld, name) }

// Finds reports whether a path exists, and has the seeds made again when it appears.
func (s *Seeder) Finds(path string) bool {
	if hostpath.Exists(path) {
		return true
	}
	for !hostpath.Exists(filepath.Dir(path)) {
		path = filepath.Dir(path) // one missing folder stands for all that it would hold
	}
	s.Watched[path] = hostpath.Stamp{}
	return false
}

func (s *Seeder) take(root, usual, name string, put func(from, to string) error) {
	from, to := filepath.Join(root, name), filepath.Join(s.layer, usual, name)
	info, err := os.Lstat(from)
	if err != nil || !filepath.IsLocal(name) || s.Err != nil {
		return
	}
	if !info.IsDir() {
		if s.mkdir(filepath.Dir(to)); s.Err == nil {
			s.Err = put(from, to)
		}
		return
	}
	s.mkdir(to)
	s.Err = overlay.Walk(from, func(name string, entry fs.DirEntry) error {
		switch {
		case entry.IsDir():
			s.mkdir(filepath.Join(to, name))
			return s.Err
		case slices.ContainsFunc(s.origins, func(end string) bool { return strings.HasSuffix(name, end) }):
			return nil
		}
		return put(filepath.Join(from, name), filepath.Join(to, name))
	})
}

func (s *Seeder) mkdir(dir string) {
	if !s.made[dir] && s.Err == nil {
		s.made[dir], s.Err = true, os.MkdirAll(dir, 0o755)
	}
}

func copyOnce(from, to string) error {
	if err := overlay.CopyFile(from, to); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
