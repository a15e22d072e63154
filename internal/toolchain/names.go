package toolchain

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

var (
	// libraryFolders are what even a personal prefix, such as ~/.local, gives its programs.
	libraryFolders = []string{"lib", "lib32", "lib64", "libexec", "include"}
	versionName    = textmatch.Pattern(`^v?\d+$|\d+\.\d+|-v?\d+(?:$|[-+])`)
	versionText    = textmatch.Pattern(`^(?:[a-z]{0,12}-?v?\d{1,4}(?:\.\d{1,4}){0,3}(?:-[a-z]+)?|stable|latest|system|nightly)\s*$`)
)

// isToolFolder reports whether a folder of this name, beside a tool's bin, belongs to the tool.
func (v *view) isToolFolder(name string) bool {
	l := v.layout
	known := slices.Concat(l.ProgramFolders, libraryFolders, l.ReleaseFolders, l.SupportFolders, l.PackageFolders)
	return slices.Contains(known, name) || strings.HasSuffix(name, "env.d")
}

// isInstallation reports whether a folder holds one release of a tool and nothing of its user's.
func (v *view) isInstallation(dir string) bool {
	if hostpath.Exists(filepath.Join(dir, ".git")) {
		return false
	}
	if v.selfContained(dir) || slices.Contains(v.layout.ReleaseFolders, filepath.Base(filepath.Dir(dir))) && filepath.Dir(dir) != "/opt" {
		return true
	}
	return versionName().MatchString(filepath.Base(dir)) && hostpath.IsDir(filepath.Join(dir, "bin"))
}

// selfContained reports whether a folder has the mark of a whole release.
func (v *view) selfContained(dir string) bool {
	return slices.ContainsFunc(v.layout.ReleaseMarks, func(mark string) bool {
		return hostpath.Exists(filepath.Join(dir, mark))
	})
}

// choosesVersion reports whether a file tells a version manager which release to run.
func (v *view) choosesVersion(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return slices.Contains(v.layout.VersionFiles, name) || strings.HasSuffix(name, "-version") || holdsDottedVersion(path)
}

func holdsDottedVersion(path string) bool {
	text := string(hostpath.Head(path, 64))
	return versionText().MatchString(text) && strings.Contains(text, ".")
}
