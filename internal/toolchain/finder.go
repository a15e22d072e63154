package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/sandbox"
)

const (
	// maxPicked is how many entries of a folder are mounted one by one, so that the
	// others do not exist. Past it, the folder is mounted and the others are masked.
	maxPicked = 48
	// maxDepth bounds the look for credentials and links inside an installation.
	maxDepth = 5
)

// finder works out a view from PATH. Whatever it does not know to be part of a tool stays out.
type finder struct {
	*view
	ecosystems ecosystem.Set
	done       map[[2]string]bool
	// added and morePath are variables and PATH folders that the sandbox gets besides the caller's.
	added    map[string]string
	morePath []string
	// withheld are the user's caches that lie inside an installation.
	withheld []string
	// libraryQueue holds the personal libraries that were met, and private the personal files that were kept out.
	libraryQueue []string
	private      map[string]bool
	scripts      *personalScripts
}

func newFinder(u ecosystem.Caller, o Options) *finder {
	v := newView(u, o.Repo, o.Forbidden)
	return &finder{
		view: v, ecosystems: o.Ecosystems, done: map[[2]string]bool{}, added: map[string]string{},
		private: map[string]bool{}, scripts: newPersonalScripts(v, o.Ecosystems),
	}
}

func (f *finder) run(programs []string) {
	for _, e := range f.ecosystems {
		if e.Tools.Prepare != nil {
			e.Tools.Prepare(f.forEcosystems())
		}
		for _, m := range e.Tools.Managers {
			f.scripts.need(m.Command) // Its shims start it.
		}
	}
	for _, program := range programs {
		f.scripts.need(filepath.Base(program))
	}
	for _, dir := range filepath.SplitList(f.Env["PATH"]) {
		if real, ok := f.reach(dir); ok && hostpath.IsDir(real) {
			f.showCommands(real)
		}
	}
	for _, program := range programs {
		// A bare name is on PATH, and so is there already.
		if real, ok := f.reach(program); ok && hostpath.IsDir(real) {
			f.showInstallation(real)
		} else if ok {
			f.showRunnable(real)
		}
	}
	for _, e := range f.ecosystems {
		f.showTools(&e.Tools)
	}
	f.showPersonalLibraries()
}

// first reports whether a step is new for a path.
func (f *finder) first(step, path string) bool {
	seen := f.done[[2]string{step, path}]
	f.done[[2]string{step, path}] = true
	return !seen
}

// reach resolves a path and reports whether there is more to do about it.
func (f *finder) reach(path string) (string, bool) {
	if !filepath.IsAbs(path) {
		return "", false
	}
	real, ok := f.resolve(path)
	if !ok || f.isClosed(real) {
		return "", false
	}
	for _, store := range f.layout.Stores {
		if hostpath.Under(real, store) {
			f.binds[store] = true
			return "", false
		}
	}
	return real, true
}

// showCommands shows a folder of programs, and what they need.
func (f *finder) showCommands(dir string) {
	if !f.first("commands", dir) {
		return
	}
	parent := filepath.Dir(dir)
	isBin := slices.Contains(f.layout.ProgramFolders, filepath.Base(dir))
	mayBeOfInstallation := isBin && !sandbox.IsSystem(dir)
	if f.showPackageFolder(dir) || mayBeOfInstallation && f.showInstallation(parent) {
		return
	}
	entries := f.readDir(dir)
	mentioned := f.newMentions()
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case f.scripts.leavesOut(path):
		case entry.Type()&fs.ModeSymlink != 0:
			f.showProgram(path)
		// The distribution's own programs need only the system folders.
		case sandbox.IsSystem(dir) && !hostpath.Under(dir, "/usr/local") || !hostpath.IsExecutable(path):
		case f.holdsPersonalSecret(path):
			f.withhold(path)
		default:
			f.inspect(path, mentioned, len(entries) <= maxPicked)
		}
	}
	if sandbox.IsSystem(dir) {
		// What a person installed there, they may have logged in with.
		if isBin && hostpath.Under(dir, "/usr/local") {
			f.search(parent, 0)
		}
		return
	}
	mentioned.follow(dir, entries)
	// What lies around personal scripts is theirs, and stays out with them.
	isUnused := f.hasOnlyUnneeded(dir, entries)
	isOwnBin := isBin && hostpath.Under(parent, f.realHome) && f.isCrowded(parent)
	f.pick(dir, func(path string, info fs.FileInfo) bool {
		name := info.Name()
		switch {
		case isUnused || f.scripts.unneeded[path]:
			return false
		case f.isCrowded(dir):
			return hostpath.IsExecutable(path)
		case mentioned.has(name):
			f.scripts.needWhatItNames(path)
			return true
		}
		mayBeNeeded := !isOwnBin || mentioned.names(name)
		isPartOfTool := info.IsDir() && f.isToolFolder(name) && mayBeNeeded
		isLibrary := info.Mode().IsRegular() && f.layout.IsCode(name) && !f.layout.IsScript(name)
		return isPartOfTool || isLibrary || hostpath.IsExecutable(path)
	})
	if isBin && (isOwnBin || !isUnused) {
		f.showPrefix(parent, mentioned)
	}
}

// showProgram shows one program, wherever its path leads.
func (f *finder) showProgram(path string) {
	if real, ok := f.reach(path); ok && hostpath.IsExecutable(real) {
		f.showRunnable(real)
	}
}

// showRunnable shows a file that is run, by itself or by an interpreter.
func (f *finder) showRunnable(real string) {
	if !f.first("program", real) {
		return
	}
	dir := filepath.Dir(real)
	if sandbox.IsSystem(real) && !hostpath.Under(real, "/usr/local") || f.showPackageFolder(dir) {
		return
	}
	if f.isScriptWithSecret(real) {
		f.withhold(real)
		return
	}
	if f.scripts.isPersonalScript(real) {
		f.scripts.need(filepath.Base(real)) // Something that is shown leads to it.
	}
	mentioned := f.newMentions()
	f.inspect(real, mentioned, true)
	switch {
	case sandbox.IsSystem(real):
	case slices.Contains(f.layout.ProgramFolders, filepath.Base(dir)):
		f.showCommands(dir)
	case f.showInstallation(dir):
	case f.isApplication(dir):
		f.showFolder(dir)
	default:
		f.showFile(real)
		f.showPrefix(dir, mentioned)
		if slices.Contains(libraryFolders, filepath.Base(dir)) {
			f.showFolder(dir)
			f.showPrefix(filepath.Dir(dir), mentioned)
		}
	}
}

// isApplication reports whether a folder holds one application with its data, as against many things or somebody's work.
func (f *finder) isApplication(dir string) bool {
	looksInstalled := hostpath.Under(dir, "/opt") || versionName().MatchString(filepath.Base(dir))
	return looksInstalled && !f.isCrowded(dir) && !hostpath.Exists(filepath.Join(dir, ".git"))
}

// showPackageFolder shows the whole folder of packages that dir lies in, if any: a package's dependencies lie beside it.
func (f *finder) showPackageFolder(dir string) bool {
	parts := strings.Split(dir, "/")
	at := slices.IndexFunc(parts, func(part string) bool { return slices.Contains(f.layout.WholeFolders, part) })
	if at < 0 {
		return false
	}
	if root := strings.Join(parts[:at+1], "/"); !f.isCrowded(root) {
		f.binds[root] = true
		f.watch(root)
		if f.isPersonal(root) && f.first("personal", root) {
			f.searchPersonal(root)
		}
	}
	return true
}

// showInstallation shows dir whole if it is one release of a tool.
func (f *finder) showInstallation(dir string) bool {
	if f.isCrowded(dir) || !f.isInstallation(dir) {
		return false
	}
	f.showFolder(dir)
	return true
}

// showPrefix shows the entries of dir that belong to the tools in it.
func (f *finder) showPrefix(dir string, mentioned mentions) {
	if sandbox.IsSystem(dir) || f.showInstallation(dir) {
		return
	}
	if f.isCrowded(dir) {
		for _, name := range libraryFolders {
			f.showFolder(filepath.Join(dir, name))
		}
		return
	}
	for _, entry := range f.readDir(dir) {
		path, name := filepath.Join(dir, entry.Name()), entry.Name()
		switch {
		case slices.Contains(f.layout.ProgramFolders, name):
			if real, ok := f.reach(path); ok && hostpath.IsDir(real) {
				f.showCommands(real)
			}
		case hostpath.IsDir(path) && (f.isToolFolder(name) || mentioned.has(name)):
			f.showFolder(path)
		case mentioned.has(name) || f.choosesVersion(path):
			f.showFile(path)
		}
	}
}

// showFile shows one file, unless it is a credential.
func (f *finder) showFile(path string) {
	real, ok := f.reach(path)
	if !ok || sandbox.IsSystem(real) {
		return
	}
	if info, err := os.Lstat(real); err != nil || !info.Mode().IsRegular() || f.layout.IsCredential(real, info) {
		return
	}
	if f.watch(real); f.isScriptWithSecret(real) {
		f.withhold(real)
		return
	}
	f.binds[real] = true
}

// showFolder shows a folder whole, but for its credentials.
func (f *finder) showFolder(path string) {
	dir, ok := f.reach(path)
	if !ok || sandbox.IsSystem(dir) || f.isCrowded(dir) {
		return
	}
	if slices.Contains(f.withheld, dir) || !f.first("tree", dir) {
		return
	}
	info, err := os.Lstat(dir)
	isFolder := err == nil && info.IsDir()
	if !isFolder || f.layout.IsCredential(dir, info) || f.showPackageFolder(dir) {
		return
	}
	if f.isPersonalLibrary(dir) {
		f.libraryQueue = append(f.libraryQueue, dir)
		return
	}
	for mark, others := range f.layout.OthersWork {
		if hostpath.Exists(filepath.Join(dir, mark)) {
			f.pick(dir, func(_ string, info fs.FileInfo) bool { return !slices.Contains(others, info.Name()) })
			return
		}
	}
	if f.holdsWithheld(dir) {
		f.pick(dir, func(string, fs.FileInfo) bool { return true })
		return
	}
	f.binds[dir] = true
	f.search(dir, 0)
	if f.isPersonal(dir) && !f.selfContained(dir) {
		f.searchPersonal(dir)
	}
}

// pick shows the entries of dir that are wanted and are no credentials.
func (f *finder) pick(dir string, wanted func(path string, info fs.FileInfo) bool) {
	var kept, hidden []string
	for _, entry := range f.readDir(dir) {
		path := filepath.Join(dir, entry.Name())
		info, err := entry.Info()
		isOpen := err == nil && !f.isClosed(path)
		shown := isOpen && wanted(path, info) && !f.layout.IsCredential(path, info)
		if shown && info.Mode().IsRegular() && f.isScriptWithSecret(path) {
			f.withhold(path)
			shown = false
		}
		if shown {
			kept = append(kept, path)
		} else if entry.Type()&fs.ModeSymlink == 0 { // a link gives nothing that is not shown anyway
			hidden = append(hidden, path)
		}
	}
	isEasierToMask := len(hidden) == 0 || len(kept) > maxPicked
	whole := !f.isCrowded(dir) && !f.holdsWithheld(dir) && isEasierToMask
	if whole {
		f.binds[dir] = true
		for _, path := range hidden {
			f.masks[path] = true
		}
	}
	for _, path := range kept {
		if hostpath.IsDir(path) {
			f.showFolder(path)
		} else if !whole {
			f.showFile(path)
		}
	}
}
