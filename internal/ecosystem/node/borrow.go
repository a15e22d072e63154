package node

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
)

// npmRecord is where npm lists what it has put in a node_modules.
const npmRecord = ".package-lock.json"

var (
	nodeLocks = []string{"pnpm-lock.yaml", "yarn.lock", "npm-shrinkwrap.json", "package-lock.json"}
	// installerFiles are what the package managers themselves keep in a node_modules.
	installerFiles = []string{npmRecord, ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", ".bin", ".pnpm", ".store", ".bun", ".deno"}
)

// lockIn gives the lock file in a folder, or nothing.
func lockIn(t *ecosystem.Tree, dir string) string {
	if at := slices.IndexFunc(nodeLocks, func(name string) bool { return t.Has(dir, name) }); at >= 0 {
		return path.Join(dir, nodeLocks[at])
	}
	return ""
}

// installRoot is the folder from which a package's dependencies are likely installed.
func installRoot(t *ecosystem.Tree, dir string) string {
	for _, at := range hostpath.Upward(dir) {
		hasWorkspaces := func() bool {
			return at != dir && bytes.Contains(t.Read(path.Join(at, "package.json")), []byte(`"workspaces"`))
		}
		if lockIn(t, at) != "" || t.Has(at, "pnpm-workspace.yaml") || hasWorkspaces() {
			return at
		}
	}
	return dir
}

// installCommand is the command that installs a folder's packages from the caches, or nothing.
func installCommand(in ecosystem.Install, dir string) string {
	t := in.Tree
	const npm = " --offline --include=dev --no-audit --no-fund"
	installedBy := func(record string) bool { return hostpath.Exists(filepath.Join(in.Repo, dir, "node_modules", record)) }
	lock := path.Base(lockIn(t, dir))
	switch {
	case !t.Has(dir, "package.json") || t.Has(dir, "bun.lock") || t.Has(dir, "bun.lockb"):
		return ""
	case t.Has(dir, "package-lock.json") && installedBy(npmRecord), lock == "package-lock.json", lock == "npm-shrinkwrap.json":
		return "npm ci" + npm
	case lock == "pnpm-lock.yaml":
		return "pnpm install --offline --frozen-lockfile --prod=false"
	case lock == "yarn.lock" && t.Has(dir, ".yarnrc.yml"):
		return "YARN_ENABLE_NETWORK=0 yarn install --immutable"
	case lock == "yarn.lock":
		return "yarn install --offline --frozen-lockfile --production=false"
	case installedBy(".modules.yaml"):
		return "pnpm install --offline --no-lockfile --prod=false"
	}
	if pkg := packageAt(t, dir); installedBy(npmRecord) || len(pkg.Wants()) > 0 || pkg.InstallScripts() != "" {
		return "npm install --no-package-lock" + npm
	}
	return ""
}

// borrowModules takes the node_modules folders one install at a time, the outermost first.
func borrowModules(in ecosystem.Install, folders []ecosystem.Folder) error {
	t := in.Tree
	slices.SortStableFunc(folders, func(a, b ecosystem.Folder) int { return strings.Count(a.Name, "/") - strings.Count(b.Name, "/") })
	tried := map[string]bool{}
	for len(folders) > 0 {
		first := path.Dir(folders[0].Name)
		root := installRoot(t, first)
		if tried[root] {
			root = first // It is no workspace of that install.
		}
		tried[root] = true
		ofRoot := func(f ecosystem.Folder) bool {
			return path.Dir(f.Name) == first || installRoot(t, path.Dir(f.Name)) == root
		}
		var run ecosystem.Run
		var err error
		if command := installCommand(in, root); command != "" {
			s := ecosystem.Step{Command: ecosystem.InFolder(root, command), Restores: path.Join(root, "node_modules"), Lacks: lackedModule(in, root)}
			if run, err = in.Restore(s); err != nil {
				return err
			}
		}
		if run != nil {
			folders = slices.DeleteFunc(folders, func(f ecosystem.Folder) bool {
				return path.Dir(f.Name) == root || ofRoot(f) && isReplacedBy(run, f.Name)
			})
			continue
		}
		if err := copyModules(in, root, slices.DeleteFunc(slices.Clone(folders), func(f ecosystem.Folder) bool { return !ofRoot(f) })); err != nil {
			return err
		}
		folders = slices.DeleteFunc(folders, ofRoot)
	}
	return nil
}

// lackedModule finds an optional package that the checkout has, and that npm passed over because it is in no cache.
func lackedModule(in ecosystem.Install, root string) func(ecosystem.Run) string {
	t := in.Tree
	return func(run ecosystem.Run) string {
		var lock struct {
			Packages map[string]struct {
				Version  string
				Optional bool
			}
		}
		_ = json.Unmarshal(t.Read(lockIn(t, root)), &lock)
		for place, pkg := range lock.Packages {
			name := path.Join(root, place)
			isPassedOver := pkg.Optional && filepath.IsLocal(name) && !run.Made(name)
			if isPassedOver && pkg.Version != "" && readPackage(filepath.Join(in.Repo, name)).Version == pkg.Version {
				return name
			}
		}
		return ""
	}
}

func readPackage(dir string) PackageJSON {
	return ReadPackageJSON(hostpath.Head(filepath.Join(dir, "package.json"), 1<<20))
}

// copyModules is the way left when the packages are in no cache.
func copyModules(in ecosystem.Install, root string, folders []ecosystem.Folder) error {
	copied, err := in.Copy(folders, func(c *ecosystem.Copy) error { return modules{in.Checkout, in.Tree, c, root}.mend() })
	if err != nil {
		return err
	}
	name := path.Join(root, "node_modules")
	var scripts, before ecosystem.Run
	if packageAt(in.Revision, root).InstallScripts() != "" || packageAt(in.Tree, root).InstallScripts() != "" {
		const command = "for s in preinstall install postinstall prepare; do npm run --if-present $s || exit; done"
		if scripts, before, err = in.Try(ecosystem.Step{Command: ecosystem.InFolder(root, command), Restores: name, Over: copied}); err != nil {
			return err
		}
	}
	suspectEdits(in, root, copied, scripts)
	if altered := altersModules(in, copied, scripts, before, name); altered != "" {
		in.Suspect(path.Join(name, npmRecord), fmt.Sprintf(
			"the change edits %s, which went into your checkout's %s, and its packages are in no cache to be installed afresh", altered, name))
	}
	return nil
}

// altersModules gives a path of the change that has left its mark in the copy, where running the install scripts again cannot undo that.
func altersModules(in ecosystem.Install, copied *ecosystem.Copy, scripts, before ecosystem.Run, folder string) string {
	for _, name := range in.Tree.Changed {
		isPatch := path.Ext(name) == ".patch" && path.Base(path.Dir(name)) == "patches"
		if isPatch || slices.Contains(copied.Archives, name) {
			return name
		}
	}
	if before == nil {
		return ""
	}
	if brokeThem := before.Succeeded() && !scripts.Succeeded(); brokeThem || wrotePackages(before, folder) || wrotePackages(scripts, folder) {
		return in.Noticed(before)
	}
	return ""
}

// wrotePackages reports whether a run wrote among the packages of a node_modules. Its dot folders are made from nothing.
func wrotePackages(run ecosystem.Run, folder string) bool {
	entries, _ := os.ReadDir(run.InWorkspace(folder))
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name()[0] != '.' || entry.Name() == ".pnpm" })
}
