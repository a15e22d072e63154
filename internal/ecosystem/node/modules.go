package node

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/overlay"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

// modules compares a copy of one install's node_modules folders with a tree.
type modules struct {
	*ecosystem.Checkout
	tree   *ecosystem.Tree
	copied *ecosystem.Copy
	root   string
}

func (m modules) mend() error {
	lock := lockIn(m.tree, m.root)
	locked := readLock(lock, m.tree.Read(lock))
	m.compareLock(lock, locked)
	m.findUnlocked(lock, locked)
	wanted := map[string]bool{}
	var err error
	var manifests []string
	for _, file := range m.tree.Named("package.json") {
		if ecosystem.Beneath(file, m.root) {
			manifests = append(manifests, file)
			err = errors.Join(err, m.compareManifest(file, wanted))
		}
	}
	if len(manifests) == 0 {
		return err
	}
	m.addIndirect(wanted)
	for _, folder := range m.copied.Names {
		err = errors.Join(err, m.hideUnwanted(folder, wanted))
		m.findEdits(folder)
		for _, store := range m.pnpmFolders(folder) {
			m.findEdits(store)
		}
	}
	return err
}

func (m modules) mismatch(place, file, name, versions, installed string) {
	m.copied.Suspect(place, fmt.Sprintf("%s asks for %s, and the right one is in no cache", file, ecosystem.Mismatch(name, versions, installed)))
}

func (m modules) compareLock(lock string, locked []ecosystem.Package) {
	folder := path.Join(m.root, "node_modules")
	recorded, versions := map[string]string{}, map[string][]string{}
	for _, pkg := range readLock("package-lock.json", hostpath.Head(m.copied.Path(folder, npmRecord), ecosystem.MaxLock)) {
		recorded[pkg.Path] = pkg.Hash
	}
	for _, pkg := range locked {
		if pkg.Path == "" {
			versions[pkg.Name] = append(versions[pkg.Name], pkg.Version)
			continue
		}
		place := path.Join(m.root, pkg.Path)
		have, hash := readPackage(m.copied.Path(place)).Version, recorded[pkg.Path]
		sameAlgorithm := len(hash) == len(pkg.Hash)
		if have != "" && isRelease(pkg.Version) && have != pkg.Version {
			m.mismatch(place, lock, pkg.Name, pkg.Version, have)
		} else if have != "" && sameAlgorithm && hash != pkg.Hash {
			m.mismatch(place, lock, pkg.Name, pkg.Version, "another build of it")
		}
	}
	// The lock files of pnpm and Yarn do not say where a package lies.
	installed := readLock("pnpm-lock.yaml", hostpath.Head(m.copied.Path(folder, ".pnpm/lock.yaml"), ecosystem.MaxLock))
	for _, name := range m.packagesIn(folder) {
		installed = append(installed, ecosystem.Package{Name: name, Version: readPackage(m.copied.Path(folder, name)).Version})
	}
	for _, pkg := range installed {
		known := versions[pkg.Name]
		if isRelease(pkg.Version) && len(known) > 0 && !slices.ContainsFunc(known, func(v string) bool { return v == pkg.Version || !isRelease(v) }) {
			m.mismatch(path.Join(folder, pkg.Name), lock, pkg.Name, known[0], pkg.Version)
		}
	}
}

// findUnlocked suspects a package that is installed and asked for, but that npm's lock file lacks: npm ci refuses such a tree.
func (m modules) findUnlocked(lock string, locked []ecosystem.Package) {
	if len(locked) == 0 || locked[0].Path == "" {
		return
	}
	pkg := packageAt(m.tree, m.root)
	for _, name := range slices.Sorted(maps.Keys(pkg.Wants())) {
		place := path.Join(m.root, "node_modules", name)
		isLocked := slices.ContainsFunc(locked, func(one ecosystem.Package) bool { return one.Name == name })
		if isRange(pkg.Dependencies[name]+pkg.DevDependencies[name]) && !isLocked && overlay.IsPlainDir(m.copied.Root, place) {
			m.copied.Suspect(place, fmt.Sprintf("package.json asks for %s, which is not in %s", name, lock))
		}
	}
}

var releaseNumber = textmatch.Pattern(`^\d+\.\d+`)

func isRelease(version string) bool { return releaseNumber().MatchString(version) }

// isRange tells a range of versions from an address, a path or a tag.
func isRange(versions string) bool {
	return strings.ContainsAny(versions, "0123456789") && !strings.ContainsAny(versions, ":/") && strings.ContainsAny(versions[:1], "0123456789^~<>=")
}

// find gives the place of a package as Node would find it from a folder, or nothing.
func (m modules) find(dir, name string) string {
	for _, at := range hostpath.Upward(dir) {
		if place := path.Join(at, "node_modules", name); filepath.IsLocal(name) && hostpath.Exists(m.copied.Path(place)) {
			return place
		}
	}
	return ""
}

func (m modules) compareManifest(file string, wanted map[string]bool) (err error) {
	dir := path.Dir(file)
	pkg := packageAt(m.tree, dir)
	// Others may be fixtures or examples, which nobody installs.
	isInstalled := dir == m.root || slices.Contains(m.copied.Names, path.Join(dir, "node_modules"))
	root := packageAt(m.tree, m.root)
	overrides := strings.FieldsFunc(fmt.Sprint(root.Overrides, " ", root.Resolutions), func(r rune) bool { return strings.ContainsRune(" :[]@/", r) })
	wants := pkg.Wants()
	for _, name := range slices.Sorted(maps.Keys(wants)) {
		wanted[name] = true
		place := m.find(dir, name)
		target, versions := aliasTarget(name, wants[name])
		local, isLocal := strings.CutPrefix(versions, "file:")
		local = path.Join(dir, local)
		isRequired := pkg.Dependencies[name] != "" || pkg.DevDependencies[name] != ""
		// What an address or an override brings may have any name and version.
		overridden := slices.Contains(overrides, path.Base(name))
		asksForVersions := isRange(versions) || versions == "*"
		isComparable := isRequired && !overridden && asksForVersions
		switch have := readPackage(m.copied.Path(place)); {
		case !isInstalled:
		case place == "" && isRequired:
			m.copied.Lack(file)
		case place == "":
		case isLocal && m.tree.Has(local, "package.json"):
			for indirect := range packageAt(m.tree, local).Wants() {
				wanted[indirect] = true
			}
			err = errors.Join(err, m.copied.LinkToTree(place, filepath.Join(m.Repo, local)))
		case isLocal:
			m.copied.Archives = append(m.copied.Archives, local)
		case !isComparable:
		case have.Name != "" && !strings.EqualFold(have.Name, target):
			m.mismatch(place, file, name, wants[name], have.Name)
		case have.Version != "" && isRange(versions) && !satisfies(have.Version, versions):
			m.mismatch(place, file, name, wants[name], have.Version)
		}
	}
	return err
}

// packagesIn lists the names in a node_modules, scoped ones included.
func (m modules) packagesIn(folder string) (names []string) {
	root := m.copied.Path(folder)
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, "@") {
			names = append(names, name)
			continue
		}
		scoped, _ := os.ReadDir(filepath.Join(root, entry.Name()))
		for _, inner := range scoped {
			names = append(names, entry.Name()+"/"+inner.Name())
		}
	}
	return names
}

// pnpmFolders lists where pnpm really keeps the packages of a node_modules.
func (m modules) pnpmFolders(folder string) (folders []string) {
	for _, store := range hostpath.Glob(m.copied.Path(folder), ".pnpm/*/node_modules") {
		folders = append(folders, store[len(m.copied.Root)+1:])
	}
	return folders
}

// addIndirect adds what the wanted packages want.
func (m modules) addIndirect(wanted map[string]bool) {
	needs := map[string][]string{}
	folders := slices.Clone(m.copied.Names)
	for _, folder := range m.copied.Names {
		folders = append(folders, m.pnpmFolders(folder)...)
	}
	for ; len(folders) > 0; folders = folders[1:] {
		for _, name := range m.packagesIn(folders[0]) {
			place := path.Join(folders[0], name)
			pkg := readPackage(m.copied.Path(place))
			pkg.DevDependencies = nil
			needs[name] = slices.AppendSeq(needs[name], maps.Keys(pkg.Wants()))
			if nested := path.Join(place, "node_modules"); overlay.IsPlainDir(m.copied.Root, nested) {
				folders = append(folders, nested)
			}
		}
	}
	for queue := slices.Collect(maps.Keys(wanted)); len(queue) > 0; queue = queue[1:] {
		for _, name := range needs[queue[0]] {
			if !wanted[name] {
				wanted[name], queue = true, append(queue, name)
			}
		}
	}
}

// hideUnwanted hides what an install would not put there, so that code which loads it fails.
func (m modules) hideUnwanted(folder string, wanted map[string]bool) (err error) {
	for _, name := range m.packagesIn(folder) {
		place := path.Join(folder, name)
		link, _ := os.Readlink(m.copied.Path(place))
		switch isWorkspace := link != "" && m.tree.Has(path.Join(path.Dir(place), link), "package.json"); {
		case wanted[name] || isWorkspace || slices.Contains(installerFiles, name):
			continue
		case strings.HasPrefix(name, ".") && hostpath.IsDir(m.copied.Path(place)):
			m.copied.Generated = append(m.copied.Generated, place)
		case link != "" || hostpath.Exists(m.copied.Path(place, "package.json")):
			m.copied.LeftOut = append(m.copied.LeftOut, place)
		default:
			continue
		}
		err = errors.Join(err, m.copied.Hide(place))
	}
	return err
}

// findEdits suspects a package whose code was written after the install had ended. If an install script may have done that, it only notes it.
func (m modules) findEdits(folder string) {
	var installed int64
	// npm, pnpm and Yarn 1 write these last. Later releases of Yarn write theirs before packages are built.
	for _, record := range []string{npmRecord, ".modules.yaml", ".yarn-integrity"} {
		installed = max(installed, hostpath.SizeAndTime(m.copied.Path(m.root, "node_modules", record))[1])
	}
	if installed == 0 {
		return
	}
	hasScripts := packageAt(m.tree, m.root).InstallScripts() != ""
	for _, name := range m.packagesIn(folder) {
		place := path.Join(folder, name)
		unpacked := hostpath.SizeAndTime(m.copied.Path(place, "package.json"))[1]
		isFromInstall := unpacked != 0 && unpacked <= installed
		if !isFromInstall || m.copied.IsMended(place) || !overlay.IsPlainDir(m.copied.Root, place) {
			continue
		}
		_ = overlay.Walk(m.copied.Path(place), func(file string, entry fs.DirEntry) error {
			if entry.Name() == "node_modules" {
				return hostpath.Skip(entry, nil)
			}
			if !slices.Contains([]string{".js", ".cjs", ".mjs"}, path.Ext(file)) {
				return nil
			}
			switch written := hostpath.SizeAndTime(m.copied.Path(place, file))[1]; {
			case written <= installed:
				return nil
			case hasScripts:
				m.copied.NoteEdit(place, written)
			default:
				m.copied.Suspect(place, path.Join(place, file)+" was edited after it was installed, and its package is in no cache")
			}
			return fs.SkipAll
		})
	}
}
