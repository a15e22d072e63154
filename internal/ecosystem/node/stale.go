package node

import (
	"maps"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

// upgrade compares what a change asks for with what is installed, since Node loads whichever release it finds.
type upgrade struct{ ecosystem.Install }

func staleModules(in ecosystem.Install, file string) (string, error) {
	u, name := upgrade{in}, path.Base(file)
	switch {
	case name == "package.json":
		return u.packageJSON(file, ReadPackageJSON(in.Revision.Read(file)), ReadPackageJSON(in.Tree.Read(file))), nil
	case slices.Contains(nodeLocks, name):
		return u.lock(file, in.Revision.Read(file), in.Tree.Read(file)), nil
	case strings.HasPrefix(name, "bun.lock") && in.IsStillBorrowed(path.Join(path.Dir(file), "node_modules")):
		return ecosystem.OtherVersions, nil
	}
	return "", nil
}

// nodePackage finds a package as Node would from a folder, and gives its node_modules and its version.
func (u upgrade) nodePackage(from, name string) (folder, version string) {
	for dir := from; filepath.IsLocal(dir); dir = path.Dir(dir) {
		place := path.Join(dir, "node_modules", name)
		if outer, inner, _ := strings.Cut(place, "node_modules/"); u.IsStillBorrowed(outer + "node_modules") {
			source := u.CopyOf(outer + "node_modules")
			if data := hostpath.Head(filepath.Join(source, inner, "package.json"), 1<<20); data != nil {
				return outer + "node_modules", ReadPackageJSON(data).Version
			}
		}
		if dir == "." {
			break
		}
	}
	return "", ""
}

// oldMap reports whether packages are found from dir by the checkout's own Plug'n'Play file, which lists the old ones.
func (u upgrade) oldMap(dir string) bool {
	return slices.ContainsFunc(u.BorrowedFiles, func(name string) bool {
		return path.Base(name) == ".pnp.cjs" && ecosystem.Beneath(dir, path.Dir(name)) && !u.IsRemade(name)
	})
}

func (u upgrade) packageJSON(file string, before, after PackageJSON) (stale string) {
	dir, old, now := path.Dir(file), before.Wants(), after.Wants()
	if u.IsStillBorrowed(path.Join(dir, "node_modules")) && !reflect.DeepEqual([]any{before.Overrides, before.Resolutions}, []any{after.Overrides, after.Resolutions}) {
		return "other overrides"
	}
	if u.oldMap(dir) && (!maps.Equal(old, now) || !reflect.DeepEqual(before.Resolutions, after.Resolutions)) {
		return "other packages than those installed"
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		_, versions := aliasTarget(name, now[name])
		// The project's own packages are links into the tree. A catalog's versions are in the lock file.
		if now[name] == old[name] || textmatch.HasAnyPrefix(versions, "workspace:", "catalog:") {
			continue
		}
		folder, version := u.nodePackage(dir, name)
		if folder != "" && !u.isOwn(folder, name) && !satisfies(version, versions) {
			return ecosystem.Mismatch(name, now[name], version)
		}
		if folder == "" && !u.installedAfresh(dir) {
			u.Unmet(file)
		}
	}
	return ""
}

func (u upgrade) installedAfresh(dir string) bool {
	return slices.ContainsFunc(u.Runs(), func(run ecosystem.Run) bool {
		return isReplacedBy(run, path.Join(dir, "node_modules"))
	})
}

// isOwn reports whether an installed package is a link to one of the repository's own.
func (u upgrade) isOwn(folder, name string) bool {
	at := filepath.Join(u.Repo, folder, name)
	inRepo, ok := strings.CutPrefix(hostpath.Resolved(at), u.Repo+"/")
	return ok && u.Revision.Manifests[path.Join(inRepo, "package.json")] != ""
}

func (u upgrade) lock(file string, before, after []byte) string {
	dir, old := path.Dir(file), map[ecosystem.Package]bool{}
	for _, pkg := range readLock(file, before) {
		pkg.Source, pkg.Hash = "", ""
		old[pkg] = true
	}
	for _, pkg := range readLock(file, after) {
		pkg.Source, pkg.Hash = "", ""
		if old[pkg] {
			continue
		}
		if u.oldMap(dir) {
			return ecosystem.Mismatch(pkg.Name, pkg.Version, "what it asked for before")
		}
		var versions []string
		if _, version := u.nodePackage(path.Join(dir, strings.TrimSuffix(pkg.Path, "node_modules/"+pkg.Name)), pkg.Name); version != "" {
			versions = append(versions, version)
		}
		if folder := path.Join(dir, "node_modules"); u.IsStillBorrowed(folder) {
			source := u.CopyOf(folder)
			start := strings.ReplaceAll(pkg.Name, "/", "+") + "@"
			for _, release := range hostpath.Glob(source, ".pnpm/"+start+"*") {
				version, _, _ := strings.Cut(filepath.Base(release)[len(start):], "_")
				versions = append(versions, version)
			}
		}
		if len(versions) > 0 && !slices.Contains(versions, pkg.Version) {
			return ecosystem.Mismatch(pkg.Name, pkg.Version, versions[0])
		}
	}
	return ""
}

// pnpRelease is a package that Yarn's Plug'n'Play file leads to.
var pnpRelease = textmatch.Pattern(`\["(@?[\w./-]+)", "npm:(\d[^"]*)"\]`)

// comparePlugAndPlay compares Yarn's own record with its lock file.
func comparePlugAndPlay(in ecosystem.Install) {
	for _, name := range in.BorrowedFiles {
		dir, isMap := strings.CutSuffix(name, ".pnp.cjs")
		if !isMap || in.IsRemade(name) {
			continue
		}
		var installed []ecosystem.Package
		for _, m := range pnpRelease().FindAllSubmatch(hostpath.Head(filepath.Join(in.Borrowed, name), ecosystem.MaxLock), -1) {
			installed = append(installed, ecosystem.Package{Name: string(m[1]), Version: string(m[2])})
		}
		in.CompareVersions(dir+"yarn.lock", readLock("yarn.lock", in.Tree.Read(dir+"yarn.lock")), installed)
	}
}
