package toolchain

import (
	"bytes"
	"debug/elf"
	"io"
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

const (
	elfMagic = "\x7fELF"
	// maxScript is the size past which a script is a program in its own right, and no launcher.
	maxScript = secretfile.MaxTyped
)

var (
	// scriptPath matches a path from the root or the home folder, up to its first variable.
	scriptPath = textmatch.Pattern(`(?:(\$HOME|\$\{HOME(?::?[-?][^}]*)?\}|~)["'}]*|(?:^|[\s"'=:(-]))(/[\pL\pN_.+@/-]+)(["']*[$*])?`)
	// quotedPath matches one that has spaces in it.
	quotedPath = textmatch.Pattern(`["'](\$HOME|\$\{HOME\})?(/[^"'$\n]* [^"'$\n]*)(\$)?`)
)

// mentions holds the texts of scripts, which say what they use of the files around them.
type mentions struct {
	layout  *ecosystem.Layout
	scripts map[string]bool
}

func (f *finder) newMentions() mentions { return mentions{f.layout, map[string]bool{}} }

func (m mentions) add(script string) { m.scripts[script] = true }

// has reports whether a script loads a file, or names it and knows where it lies itself.
func (m mentions) has(name string) bool {
	for script := range m.scripts {
		named := textmatch.ContainsAny(script, "/"+name, `"`+name+`"`, "'"+name+"'")
		knowsItsPlace := textmatch.ContainsAny(script, m.layout.SelfReferences...)
		isLoaded := m.layout.IsScript(name) && loads(script, name)
		if named && knowsItsPlace || isLoaded {
			return true
		}
	}
	return false
}

// names reports whether any script has the name in a path.
func (m mentions) names(name string) bool {
	for script := range m.scripts {
		if strings.Contains(script, "/"+name) {
			return true
		}
	}
	return false
}

// loads reports whether a script has a line that imports or sources a file of code.
func loads(script, name string) bool {
	module := strings.TrimSuffix(name, filepath.Ext(name))
	for line := range strings.Lines(script) {
		isLoading := textmatch.ContainsAny(" "+strings.TrimSpace(line), " import ", " from ", "require", " use ", " source ", " . ")
		if isLoading && slices.Contains(strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n/.,;:()\"'", r) }), module) {
			return true
		}
	}
	return false
}

// follow adds the texts of the files of code in dir that the scripts load, and of those that these load.
func (m mentions) follow(dir string, entries []os.DirEntry) {
	for known := -1; known < len(m.scripts); {
		known = len(m.scripts)
		for _, entry := range entries {
			if m.layout.IsScript(entry.Name()) && m.has(entry.Name()) {
				m.add(string(hostpath.Head(filepath.Join(dir, entry.Name()), maxScript)))
			}
		}
	}
}

// inspect shows what a program needs in order to start. Watching it costs an lstat on every launch.
func (f *finder) inspect(path string, mentioned mentions, watch bool) {
	if watch {
		f.watch(path)
	}
	f.scripts.needWhatItNames(path)
	switch start := hostpath.Head(path, 4); {
	case bytes.HasPrefix(start, []byte(elfMagic)):
		f.showLibraries(path)
	case bytes.HasPrefix(start, []byte("#!")):
		text := string(hostpath.Head(path, maxScript+1))
		first, body, _ := strings.Cut(text[2:], "\n")
		for _, word := range strings.Fields(first) {
			f.scripts.need(word) // It may be for env to find.
			f.showProgram(word)
		}
		if len(text) > maxScript {
			return
		}
		mentioned.add(body)
		// Shims are many and alike.
		if f.first("script", body) {
			f.showReferences(body)
		}
	}
}

// showLibraries shows a compiled program's loader and the folders where it looks for libraries.
func (f *finder) showLibraries(path string) {
	file, err := elf.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			loader, _ := io.ReadAll(io.LimitReader(segment.Open(), 4096))
			f.showProgram(strings.TrimRight(string(loader), "\x00"))
		}
	}
	runPath, _ := file.DynString(elf.DT_RUNPATH)
	rPath, _ := file.DynString(elf.DT_RPATH)
	origin := strings.NewReplacer("${ORIGIN}", filepath.Dir(path), "$ORIGIN", filepath.Dir(path))
	for _, dir := range filepath.SplitList(origin.Replace(strings.Join(append(runPath, rPath...), ":"))) {
		real, ok := f.reach(dir)
		switch {
		case !ok || sandbox.IsSystem(real):
		case slices.Contains(libraryFolders, filepath.Base(real)):
			f.showFolder(real)
		default:
			for _, entry := range f.readDir(real) {
				if strings.Contains(entry.Name(), ".so") && f.layout.IsCode(entry.Name()) {
					f.showFile(filepath.Join(real, entry.Name()))
				}
			}
		}
	}
}

// showReferences shows the tools that a script names. Any script may name a program.
// Only a launcher, which hands its arguments on, is believed about folders: a
// backup script names those too.
func (f *finder) showReferences(script string) {
	launcher := isLauncher(script)
	script = strings.NewReplacer("$XDG_DATA_HOME", f.Dir("XDG_DATA_HOME", ".local/share"), "${XDG_DATA_HOME}", f.Dir("XDG_DATA_HOME", ".local/share")).Replace(script)
	for line := range strings.Lines(script) {
		if !strings.Contains(line, "/") || strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for _, match := range append(scriptPath().FindAllStringSubmatch(line, -1), quotedPath().FindAllStringSubmatch(line, -1)...) {
			path, open := match[2], match[3] != ""
			if match[1] != "" {
				path = f.Home + path
			}
			switch {
			case strings.HasPrefix(path, "//") || sandbox.IsSystem(path) && !hostpath.Under(path, "/usr/local"):
			case !open && hostpath.IsExecutable(path):
				f.showProgram(path)
			case launcher && open:
				dir, start := filepath.Split(path)
				f.showReleases(dir, start, isLauncher(line))
			case launcher:
				f.showNeeded(path, script)
			}
		}
	}
}

func isLauncher(script string) bool { return textmatch.ContainsAny(script, "$@", "${@", "$*", "exec") }

// showNeeded shows a path that a launcher names, as far as it is plainly part of a tool.
func (f *finder) showNeeded(path, script string) {
	info, err := os.Stat(path)
	if err != nil {
		if hostpath.Under(path, f.Home) {
			f.resolve(path) // it may be installed later
		}
		return
	}
	if !info.IsDir() {
		if f.layout.IsCode(path) && !f.isCrowded(hostpath.Resolved(filepath.Dir(path))) {
			f.showPackageFolder(hostpath.Resolved(filepath.Dir(path)))
			f.showFile(path)
		} else if f.choosesVersion(path) || versionText().Match(hostpath.Head(path, 64)) {
			f.showFile(path)
		}
		return
	}
	dir, ok := f.reach(path)
	if !ok || f.isCrowded(dir) || f.showInstallation(dir) {
		return
	}
	if f.isToolFolder(filepath.Base(dir)) && !slices.Contains(f.layout.ProgramFolders, filepath.Base(dir)) {
		f.showFolder(dir)
		return
	}
	if slices.Contains(f.layout.ProgramFolders, filepath.Base(dir)) {
		f.showCommands(dir)
		return
	}
	// The script goes on from here through a variable of its own.
	for _, entry := range f.readDir(dir) {
		next := filepath.Join(dir, entry.Name())
		switch {
		case !strings.Contains(script, "/"+entry.Name()):
		case hostpath.IsExecutable(next):
			f.showProgram(next)
		default:
			f.showNeeded(next, script)
		}
	}
	if strings.Contains(script, "/$") {
		f.showReleases(dir, "", true)
	}
}

// showReleases shows the installations in dir whose names start so: a variable gives the rest.
// If the script runs that path, they may be single programs.
func (f *finder) showReleases(path, start string, runs bool) {
	dir, ok := f.reach(path)
	if !ok || sandbox.IsSystem(dir) {
		return
	}
	if f.isCrowded(dir) && start == "" { // Anything there would match.
		return
	}
	if slices.Contains(f.layout.ProgramFolders, filepath.Base(dir)) {
		f.showCommands(dir)
		return
	}
	if f.isToolFolder(filepath.Base(dir)) {
		f.showFolder(dir)
		return
	}
	for _, entry := range f.readDir(dir) {
		next := filepath.Join(dir, entry.Name())
		switch {
		case !strings.HasPrefix(entry.Name(), start):
		case runs && hostpath.IsExecutable(next):
			f.showProgram(next)
		case hostpath.IsDir(next) && versionName().MatchString(entry.Name()) && holdsProgram(next):
			f.showFolder(next)
		}
	}
}

func holdsProgram(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return entry.Name() == "bin" || hostpath.IsExecutable(filepath.Join(dir, entry.Name()))
	})
}
