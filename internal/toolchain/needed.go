package toolchain

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/secretfile"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

// No reading can tell a password from any other word. So a personal script, which is one in the home folder
// that no installer put there, is shown only if something needs it. Scripts are needed by name, as PATH finds them.

var programName = textmatch.Pattern(`[\pL\pN_][\pL\pN_.+-]*`)

// personalScripts decides which of them are shown.
type personalScripts struct {
	*view
	ecosystems ecosystem.Set
	// needed holds the names of those that may be shown, and unneeded the paths of the others.
	needed, unneeded map[string]bool
	// managers says of each folder that was asked about whether it is a manager's.
	managers map[string]bool
}

func newPersonalScripts(v *view, ecosystems ecosystem.Set) *personalScripts {
	return &personalScripts{view: v, ecosystems: ecosystems, needed: map[string]bool{}, unneeded: map[string]bool{}, managers: map[string]bool{}}
}

// search runs the finder until all that the shown scripts need is shown too.
func search(u ecosystem.Caller, o Options, needed []string) *finder {
	for {
		f := newFinder(u, o)
		f.scripts.need(needed...)
		f.run(o.Programs)
		if !slices.ContainsFunc(f.scripts.unneededNames(), func(name string) bool { return f.scripts.needed[name] }) {
			return f
		}
		needed = slices.Collect(maps.Keys(f.scripts.needed))
	}
}

func (s *personalScripts) need(names ...string) {
	for _, name := range names {
		s.needed[name] = true
	}
}

func (s *personalScripts) unneededNames() (names []string) {
	for path := range s.unneeded {
		names = append(names, filepath.Base(path))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// needWhatItNames has a personal script that is shown bring the ones that it may start.
func (s *personalScripts) needWhatItNames(script string) {
	if !s.isPersonalScript(script) {
		return
	}
	text, _ := secretfile.SmallText(script)
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			s.need(programName().FindAllString(line, -1)...)
		}
	}
}

// leavesOut reports whether a folder's entry is, or leads to, a personal script that nothing needs so far.
func (s *personalScripts) leavesOut(path string) bool {
	isDistributions := sandbox.IsSystem(path) && !hostpath.Under(path, "/usr/local")
	if isDistributions || s.needed[filepath.Base(path)] {
		return false
	}
	if !hostpath.IsExecutable(path) || !s.isPersonalScript(hostpath.Resolved(path)) {
		return false
	}
	s.watch(path)
	s.unneeded[path] = true
	return true
}

func (s *personalScripts) isPersonalScript(real string) bool {
	if !hostpath.Under(real, s.realHome) || s.isInstalled(real) || s.isManaged(real) {
		return false
	}
	_, isTyped := secretfile.SmallText(real)
	return isTyped
}

// isManaged reports whether a program lies in the folder of a manager of tools, or a package manager says that it wrote it.
func (s *personalScripts) isManaged(program string) bool {
	for dir := filepath.Dir(program); !s.isCrowded(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if s.isManagersFolder(dir) {
			return true
		}
	}
	return slices.ContainsFunc(s.ecosystems, func(e *ecosystem.Ecosystem) bool {
		return e.Tools.Installed != nil && e.Tools.Installed(program)
	})
}

func (s *personalScripts) isManagersFolder(dir string) bool {
	is, isKnown := s.managers[dir]
	if !isKnown {
		// Those that no ecosystem describes are known by their shims.
		is = hostpath.IsDir(filepath.Join(dir, "shims")) || slices.ContainsFunc(s.ecosystems, func(e *ecosystem.Ecosystem) bool {
			return slices.ContainsFunc(e.Tools.Folders(s.Caller), func(own string) bool { return hostpath.Resolved(own) == dir })
		})
		s.managers[dir] = is
	}
	return is
}

// hasOnlyUnneeded reports whether a folder has programs, and all of them are left out.
func (f *finder) hasOnlyUnneeded(dir string, entries []os.DirEntry) (has bool) {
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); f.scripts.unneeded[path] {
			has = true
		} else if hostpath.IsExecutable(path) && !f.private[path] {
			return false
		}
	}
	return has
}
