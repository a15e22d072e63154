package rust

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/runwarrant/runwarrant/internal/digest"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/overlay"
)

// vendorChecksums is the one file that stands for all of a vendored crate, which cargo takes for unchanging.
const vendorChecksums = ".cargo-checksum.json"

func packages() ecosystem.Packages {
	return ecosystem.Packages{
		Downloads: ecosystem.Downloads{
			Caches:  []string{".cargo/registry", ".cargo/git"},
			Origins: []string{"FETCH_HEAD"},
			Locks: map[string]ecosystem.LockReader{"Cargo.lock": {
				Read: func(data []byte) ([]ecosystem.Package, func(*ecosystem.Seeder, ecosystem.Package)) {
					return readCrates(data), seedCrate
				},
			}},
		},
		Folders: ecosystem.Folders{Beside: ecosystem.Besides(map[string][]string{"Cargo.toml": {"vendor", "Cargo.lock"}})},
		Builds: ecosystem.Builds{
			Keep:      keepTarget,
			Unnoticed: func(file string) bool { return path.Base(file) == vendorChecksums },
			Escapes: func(c *ecosystem.Checkout, file string) bool {
				return slices.ContainsFunc(hostpath.Upward(file), func(dir string) bool { return c.Tracked(path.Join(dir, vendorChecksums)) })
			},
			IsOwnCache:    isTargetFolder,
			OutputFolders: []string{"target"},
			SourceTypes:   []string{".rs"},
			ArchiveTypes:  []string{".crate"},
		},
		Offline:   []string{"CARGO_NET_OFFLINE=true"},
		LackSigns: []string{"--offline", "offline mode", "failed to download", "failed to get `"},
	}
}

// readCrates reads Cargo.lock. One that does not parse names nothing, since cargo will say what is wrong.
func readCrates(data []byte) (crates []ecosystem.Package) {
	var lock struct {
		Entries []struct{ Name, Version, Source, Checksum string } `toml:"package"`
	}
	_ = toml.Unmarshal(ecosystem.Clean(data), &lock)
	for _, crate := range lock.Entries {
		crates = append(crates, ecosystem.Package{Name: crate.Name, Version: crate.Version, Source: crate.Source, Hash: crate.Checksum})
	}
	return crates
}

func seedCrate(s *ecosystem.Seeder, pkg ecosystem.Package) {
	for _, root := range ecosystem.Once(s, ".cargo", cargoHomes) {
		seedCrateFrom(s, root, pkg)
	}
}

func seedCrateFrom(s *ecosystem.Seeder, root string, pkg ecosystem.Package) {
	const usual = ".cargo"
	if _, commit, ok := strings.Cut(pkg.Source, "#"); ok && strings.HasPrefix(pkg.Source, "git+") {
		if _, err := hex.DecodeString(commit); err != nil || len(commit) < 40 {
			return
		}
		s.Watch(filepath.Join(root, "git/checkouts"))
		for _, checkout := range hostpath.Glob(root, "git/checkouts/*/"+commit[:7]+"*") {
			// The folder's name has only the start of the commit's id, which anyone may have seen.
			if checkedOutCommit(checkout) == commit {
				s.Copy(root, usual, checkout[len(root)+1:])
				s.Copy(root, usual, "git/db/"+filepath.Base(filepath.Dir(checkout)))
			}
		}
		return
	}
	if pkg.Hash == "" || pkg.Name == "" || strings.Contains(pkg.Name+pkg.Version, "/") {
		return
	}
	cache := filepath.Join(root, "registry/cache")
	s.Watch(cache)
	registries, _ := os.ReadDir(cache)
	for _, registry := range registries {
		release := filepath.Join(registry.Name(), pkg.Name+"-"+pkg.Version)
		if file := filepath.Join(cache, release+".crate"); !s.Finds(file) || digest.Hex(hostpath.Head(file, 1<<30)) != pkg.Hash {
			continue
		}
		index := filepath.Join("registry/index", registry.Name())
		s.Link(root, usual, "registry/cache/"+release+".crate")
		s.Link(root, usual, "registry/src/"+release)
		s.Copy(root, usual, index+"/config.json")
		s.Copy(root, usual, index+"/.cache/"+crateIndexPath(strings.ToLower(pkg.Name)))
	}
}

// checkedOutCommit reads the head of a clone that cargo made, which it never packs.
func checkedOutCommit(checkout string) string {
	read := func(name string) string {
		return strings.TrimSpace(string(hostpath.Head(filepath.Join(checkout, ".git", name), 256)))
	}
	if branch, isBranch := strings.CutPrefix(read("HEAD"), "ref: "); isBranch {
		return read(branch)
	}
	return read("HEAD")
}

// crateIndexPath is where a registry's index lists a crate.
func crateIndexPath(name string) string {
	switch len(name) {
	case 1, 2:
		return fmt.Sprintf("%d/%s", len(name), name)
	case 3:
		return "3/" + name[:1] + "/" + name
	}
	return name[:2] + "/" + name[2:4] + "/" + name
}

func isTargetFolder(t *ecosystem.Tree, name string) bool {
	return path.Base(name) == "target" && t.Has(path.Dir(name), "Cargo.toml")
}

// keepTarget keeps other people's crates for any tree.
func keepTarget(o ecosystem.Outputs, name string, isFolder bool) (bool, error) {
	if !isFolder || !isTargetFolder(o.Revision, name) {
		return false, nil
	}
	return true, errors.Join(splitTarget(o, name), o.ForAnyTree(name, path.Join(path.Dir(name), "Cargo.toml")))
}

// splitTarget takes from cargo's folder the project's own programs, and its records of the project's own crates.
// Without them it builds those again whatever the files' times, and keeps the rest.
func splitTarget(o ecosystem.Outputs, target string) error {
	lock := path.Join(path.Dir(target), "Cargo.lock")
	written, borrowed := hostpath.Head(filepath.Join(o.Dir, lock), ecosystem.MaxLock), hostpath.Head(filepath.Join(o.Borrowed, lock), ecosystem.MaxLock)
	foreign := map[string]bool{}
	for _, crate := range slices.Concat(readCrates(o.Revision.Read(lock)), readCrates(written), readCrates(borrowed)) {
		was, seen := foreign[crate.Name]
		foreign[crate.Name] = crate.Source != "" && (was || !seen)
	}
	return overlay.Walk(filepath.Join(o.Dir, target), func(name string, entry fs.DirEntry) error {
		base, parent := path.Base(name), path.Base(path.Dir(name))
		crate := base[:max(strings.LastIndexByte(base, '-'), 0)]
		isRecord := parent == ".fingerprint" || parent == "build"
		isLeftByTestsOrDocs := slices.Contains([]string{"tmp", "doc", "criterion", "nextest"}, name)
		switch {
		case isLeftByTestsOrDocs, isRecord && !foreign[crate] && !foreign[base]:
			return hostpath.Skip(entry, o.ForSameTree(path.Join(target, name)))
		case isRecord || base == "deps" || base == "incremental":
			return hostpath.Skip(entry, nil)
		// A check that runs a program without building it must not find the old one.
		case !entry.IsDir() && base != "CACHEDIR.TAG" && base != ".rustc_info.json":
			return o.ForSameTree(path.Join(target, name))
		}
		return nil
	})
}
