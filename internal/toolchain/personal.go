package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/secretfile"
)

const (
	// maxPersonal is how many entries of a personal folder are read and watched. A larger one was installed, and is judged by names alone.
	maxPersonal = 400
	// shortestName is how many letters it takes to tie a folder to a program, as lib/erlang to erl.
	shortestName = 3
)

// isPersonalLibrary reports whether a folder is the lib of the home folder itself, or of ~/.local.
func (f *finder) isPersonalLibrary(dir string) bool {
	name, parent := filepath.Base(dir), filepath.Dir(dir)
	return slices.Contains(libraryFolders, name) && hostpath.Under(parent, f.realHome) && f.isCrowded(parent)
}

// showPersonalLibraries shows their entries that belong to a tool. It comes last, when all programs are known.
func (f *finder) showPersonalLibraries() {
	if len(f.libraryQueue) == 0 {
		return
	}
	runtimeFolder := regexp.MustCompile("^(?:" + strings.Join(f.layout.RuntimeFolders, "|") + ")$")
	for i := 0; i < len(f.libraryQueue); i++ { // An entry can lead to another such folder.
		dir := f.libraryQueue[i]
		f.pick(dir, func(path string, info fs.FileInfo) bool {
			if !hostpath.IsDir(path) {
				isBuilt := f.layout.IsCode(path) && !f.layout.IsScript(path)
				if isBuilt || f.belongsToTool(path) {
					return true
				}
				return hostpath.IsExecutable(path) && !f.scripts.leavesOut(path)
			}
			return filepath.Base(dir) == "include" || runtimeFolder.MatchString(info.Name()) || f.belongsToTool(path)
		})
	}
}

// belongsToTool reports whether a program lies there, a script names it, or a program beside its folder is named like it.
func (f *finder) belongsToTool(path string) bool {
	name := filepath.Base(path)
	if name[0] == '.' {
		return false
	}
	for done := range f.done {
		holdsProgram := done[0] == "program" && hostpath.Under(done[1], path)
		isNamedByScript := done[0] == "script" && strings.Contains(done[1], "/"+name)
		if holdsProgram || isNamedByScript {
			return true
		}
	}
	bin := filepath.Join(path, "../../bin")
	programs, _ := os.ReadDir(bin)
	return hostpath.IsDir(path) && slices.ContainsFunc(programs, func(program os.DirEntry) bool {
		return !f.scripts.unneeded[filepath.Join(bin, program.Name())] && areNamedAlike(strings.TrimPrefix(name, "lib"), program.Name())
	})
}

// areNamedAlike reports whether one name starts with the other, versions aside.
func areNamedAlike(a, b string) bool {
	a, b = strings.TrimRight(a, "0123456789.-_"), strings.TrimRight(b, "0123456789.-_")
	shared := min(len(a), len(b))
	return a == b || shared >= shortestName && a[:shared] == b[:shared]
}

// isPersonal reports whether a folder lies in a personal library, or beside hand-written programs.
func (f *finder) isPersonal(dir string) bool {
	for parent := filepath.Dir(dir); hostpath.Under(parent, f.realHome) && parent != "/"; parent = filepath.Dir(parent) {
		if f.isPersonalLibrary(parent) || f.done[[2]string{"commands", parent}] && f.isCrowded(filepath.Dir(parent)) {
			return true
		}
	}
	return false
}

// searchPersonal masks the dotfiles and credentials at any depth of a personal folder that is shown whole.
func (f *finder) searchPersonal(root string) {
	budget := maxPersonal
	// Breadth first, so that what is read closely is near the top, where people put things.
	for queue := []string{root}; len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		closely := budget > 0 && !f.isInPackages(dir)
		entries, _ := os.ReadDir(dir)
		if closely || f.holdsPackages(dir) || f.holdsPackages(filepath.Dir(dir)) {
			entries = f.readDir(dir)
			budget -= len(entries)
		}
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if f.isPrivate(path, entry, closely) {
				f.withhold(path)
			} else if entry.IsDir() {
				queue = append(queue, path)
			}
		}
	}
}

// isPrivate judges an entry of a personal folder: closely by its text too, or else only as a dotfile.
func (f *finder) isPrivate(path string, entry fs.DirEntry, closely bool) bool {
	name := entry.Name()
	if entry.Type()&fs.ModeSymlink != 0 || !closely && name[0] != '.' {
		return false
	}
	info, err := entry.Info()
	switch {
	case err != nil || info.Mode().IsRegular() && info.Size() == 0:
		return false
	case !closely:
		return secretfile.Is(os.DirFS(filepath.Dir(path)), name) || secretfile.Named(name+"/x")
	case name[0] == '.':
		return !slices.Contains(f.layout.Harmless, name) && !f.choosesVersion(path)
	case entry.IsDir():
		return false // A package may well have one called auth.
	}
	return f.layout.IsCredential(path, info) || f.holdsPersonalSecret(path)
}

func (v *view) holdsPackages(dir string) bool {
	return slices.Contains(v.layout.PackageFolders, filepath.Base(dir))
}

// isInPackages reports whether a folder was downloaded, and not written by its owner.
func (f *finder) isInPackages(dir string) bool {
	return slices.ContainsFunc(strings.Split(dir, "/"), f.holdsPackages)
}

// isInstalled reports whether a program came with a release or a package, whose scripts hold nothing of their user's.
func (v *view) isInstalled(program string) bool {
	for dir := filepath.Dir(program); !v.isCrowded(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if v.holdsPackages(dir) || v.isInstallation(dir) {
			return true
		}
	}
	return false
}

// isScriptWithSecret is holdsPersonalSecret for a file that may as well be part of an installation.
func (f *finder) isScriptWithSecret(path string) bool {
	return f.private[path] || !f.isInstalled(path) && f.holdsPersonalSecret(path)
}

// holdsPersonalSecret reports whether a small text file has a credential written into it. It watches the file, since one may be added.
func (f *finder) holdsPersonalSecret(path string) bool {
	text, isText := secretfile.SmallText(path)
	if isText && f.first("watch", string(text)) { // Shims are many and alike.
		f.watch(path)
	}
	return isText && secretfile.InScript(text)
}

// withhold keeps a personal file out, and remembers it for check to name.
func (f *finder) withhold(path string) {
	f.masks[path], f.private[path] = true, true
}
