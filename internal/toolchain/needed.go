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

// search runs the finder until all that the shown scripts need is shown too.
func search(u ecosystem.Caller, o Options, needed []string) *finder {
	for {
		f := newFinder(u, o)
		f.need(needed...)
		f.run(o.Programs)
		if !slices.ContainsFunc(f.unneededNames(), func(name string) bool { return f.needed[name] }) {
			return f
		}
		needed = slices.Collect(maps.Keys(f.needed))
	}
}

func (f *finder) need(names ...string) {
	for _, name := range names {
		f.needed[name] = true
	}
}

func (f *finder) unneededNames() (names []string) {
	for path := range f.unneeded {
		names = append(names, filepath.Base(path))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// needWhatItNames has a personal script that is shown bring the ones that it may start.
func (f *finder) needWhatItNames(script string) {
	if !f.isPersonalScript(script) {
		return
	}
	text, _ := secretfile.SmallText(script)
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			f.need(programName().FindAllString(line, -1)...)
		}
	}
}

// leavesOut reports whether a folder's entry is, or leads to, a personal script that nothing needs so far.
func (f *finder) leavesOut(path string) bool {
	isDistributions := sandbox.IsSystem(path) && !hostpath.Under(path, "/usr/local")
	if isDistributions || f.needed[filepath.Base(path)] {
		return false
	}
	if !hostpath.IsExecutable(path) || !f.isPersonalScript(hostpath.Resolved(path)) {
		return false
	}
	f.watch(path)
	f.unneeded[path] = true
	return true
}

func (f *finder) isPersonalScript(real string) bool {
	if !hostpath.Under(real, f.realHome) || f.isInstalled(real) || f.isManaged(real) {
		return false
	}
	_, isTyped := secretfile.SmallText(real)
	return isTyped
}

// isManaged reports whether a program lies in the folder of a manager of tools, or a package manager says that it wrote it.
func (f *finder) isManaged(program string) bool {
	for dir := filepath.Dir(program); !f.isCrowded(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if f.isManagersFolder(dir) {
			return true
		}
	}
	return slices.ContainsFunc(f.ecosystems, func(e *ecosystem.Ecosystem) bool {
		return e.Tools.Installed != nil && e.Tools.Installed(program)
	})
}

func (f *finder) isManagersFolder(dir string) bool {
	is, isKnown := f.managers[dir]
	if !isKnown {
		// Those that no ecosystem describes are known by their shims.
		is = hostpath.IsDir(filepath.Join(dir, "shims")) || slices.ContainsFunc(f.ecosystems, func(e *ecosystem.Ecosystem) bool {
			return slices.ContainsFunc(e.Tools.Folders(f.Caller), func(own string) bool { return hostpath.Resolved(own) == dir })
		})
		f.managers[dir] = is
	}
	return is
}

// hasOnlyUnneeded reports whether a folder has programs, and all of them are left out.
func (f *finder) hasOnlyUnneeded(dir string, entries []os.DirEntry) (has bool) {
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); f.unneeded[path] {
			has = true
		} else if hostpath.IsExecutable(path) && !f.private[path] {
			return false
		}
	}
	return has
}
