package node

import (
	"bytes"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
)

// suspectEdits suspects each edited package of a copy that the project's install scripts do not explain. One that
// other patches than the revision's went into, as after a pull with no install, is not mended by running them again.
func suspectEdits(in ecosystem.Install, root string, copied *ecosystem.Copy, scripts ecosystem.Run) {
	isPatched := strings.Contains(packageAt(in.Revision, root).InstallScripts(), "patch-package")
	for _, place := range slices.Sorted(maps.Keys(copied.Edited)) {
		switch {
		case isPatched && !hasCurrentPatches(in, root, place, copied.Edited[place]):
			in.Suspect(place, place+" was patched before its patches last changed, and its package is in no cache")
		case !isPatched && isRuledOutBy(scripts, place):
			in.Suspect(place, place+" was edited after it was installed, by no install script, and its package is in no cache")
		}
	}
}

// isRuledOutBy reports whether the install scripts ran to their end, and left a package alone.
func isRuledOutBy(scripts ecosystem.Run, place string) bool {
	return scripts != nil && scripts.Succeeded() && !scripts.Made(place)
}

// hasCurrentPatches reports whether a package has patches, and they were the revision's already when it was edited.
func hasCurrentPatches(in ecosystem.Install, root, place string, edited int64) bool {
	// patch-package names them NAME+VERSION.patch, with + for the slash of a scope and ++ after a parent.
	name := strings.TrimPrefix(place, path.Join(root, "node_modules")+"/")
	name = strings.NewReplacer("/node_modules/", "++", "/", "+").Replace(name)
	patches := hostpath.Glob(filepath.Join(in.Repo, root, "patches"), name+"+[0-9]*.patch")
	isOld := func(file string) bool {
		committed := in.Revision.Read(path.Join(root, "patches", filepath.Base(file)))
		return hostpath.SizeAndTime(file)[1] > edited || !bytes.Equal(committed, hostpath.Head(file, ecosystem.MaxLock))
	}
	return len(patches) > 0 && !slices.ContainsFunc(patches, isOld)
}
