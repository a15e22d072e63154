package toolchain

import (
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/runwarrant/runwarrant/internal/hostpath"
)

// search goes through the upper folders of what is shown whole. It masks
// credentials and follows the links that lead out.
func (f *finder) search(dir string, depth int) {
	if depth > maxDepth || !f.first("search", dir) {
		return
	}
	base := filepath.Base(dir)
	isBin, isLibrary := slices.Contains(f.layout.ProgramFolders, base), slices.Contains(libraryFolders, base)
	holdsReleases := slices.Contains(f.layout.ReleaseFolders, base) || slices.Contains(f.layout.ReleaseFolders, filepath.Base(filepath.Dir(dir))) && !hostpath.IsDir(filepath.Join(dir, "bin"))
	ownScripts := isBin && !f.selfContained(filepath.Dir(dir))
	entries := f.readDir(dir)
	for _, entry := range entries {
		path, name := filepath.Join(dir, entry.Name()), entry.Name()
		info, err := entry.Info()
		switch {
		case err != nil:
		case entry.Type()&fs.ModeSymlink != 0 && isBin:
			if f.isInstalled(path) || !f.scripts.leavesOut(path) {
				f.showProgram(path)
			}
		case entry.Type()&fs.ModeSymlink != 0 && holdsReleases:
			f.showFolder(path)
		case f.layout.IsCredential(path, info) && (!isLibrary || !entry.IsDir()):
			f.maskCredential(path)
		case f.isMetByEcosystem(path):
		case ownScripts && hostpath.IsExecutable(path):
			f.inspect(path, f.newMentions(), false)
		case entry.IsDir() && (holdsReleases || f.searched(name)):
			f.search(path, depth+1)
		}
	}
}

// searched names the folders of an installation where people and installers put things.
func (f *finder) searched(name string) bool {
	return slices.Contains(f.layout.ProgramFolders, name) || slices.Contains(f.layout.ReleaseFolders, name) ||
		slices.Contains(f.layout.SettingsFolders, name)
}

func (f *finder) maskCredential(path string) {
	if content, has := f.layout.StandIns[filepath.Base(path)]; has {
		f.contents[path] = []byte(content)
		return
	}
	f.masks[path] = true
}
