package node

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

// swappedTestLibraries gives the changed files that put other code in the place of one of the revision's devDependencies.
func swappedTestLibraries(c ecosystem.Sides) []string {
	isRedirected := slices.ContainsFunc(c.Paths, func(file string) bool { return redirectsTool(c, file) })
	isPatched := slices.ContainsFunc(c.Paths, func(file string) bool { return patchesTool(c, file) })
	if !isRedirected && !isPatched {
		return c.Where(func(file string) bool {
			dir, name, isInstalled := strings.Cut(file, "node_modules/")
			return isInstalled && slices.ContainsFunc(toolsIn(c, dir), func(tool string) bool { return strings.HasPrefix(name, tool+"/") })
		})
	}
	// These must agree with each other, so they are undone together.
	return c.Where(func(file string) bool {
		name := path.Base(file)
		return ecosystem.OneOf(name, "package.json pnpm-workspace.yaml") || slices.Contains(nodeLocks, name) || patchesTool(c, file)
	})
}

// toolsIn lists what the revision's manifest in a folder wants for development alone.
func toolsIn(c ecosystem.Sides, dir string) (names []string) {
	manifest := ReadPackageJSON(ecosystem.ReadFile(c.Old, path.Join(dir, "package.json")))
	for name := range manifest.DevDependencies {
		if manifest.Dependencies[name] == "" {
			names = append(names, name)
		}
	}
	return names
}

// redirectsTool reports whether a manifest or lock file now takes a tool from elsewhere than its registry's releases.
func redirectsTool(c ecosystem.Sides, file string) bool {
	switch name := path.Base(file); {
	case name == "package.json":
		before, after := ecosystem.ReadFile(c.Old, file), ecosystem.ReadFile(c.New, file)
		return slices.ContainsFunc(toolsIn(c, path.Dir(file)), func(tool string) bool {
			old := sourcesOf(tool, before)
			return slices.ContainsFunc(sourcesOf(tool, after), func(source string) bool { return !slices.Contains(old, source) })
		})
	case slices.Contains(nodeLocks, name):
		tools, old := toolsIn(c, path.Dir(file)), readLock(file, ecosystem.ReadFile(c.Old, file))
		return slices.ContainsFunc(readLock(file, ecosystem.ReadFile(c.New, file)), func(pkg ecosystem.Package) bool {
			isFromRegistry := pkg.Source == "" || strings.HasPrefix(pkg.Source, "http") && strings.Contains(pkg.Source, "/"+pkg.Name+"/-/")
			return slices.Contains(tools, pkg.Name) && !isFromRegistry && !slices.Contains(old, pkg)
		})
	}
	return false
}

// sourcesOf lists the paths, addresses and aliases that a manifest gives for a package, under any key: overrides and patches too.
func sourcesOf(tool string, manifest []byte) (sources []string) {
	var visit func(key string, value any)
	visit = func(key string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for inner, next := range value {
				if inner == "." {
					inner = key
				}
				if inner != "scripts" {
					visit(inner, next)
				}
			}
		case string:
			const noRange ecosystem.Pattern = `[:/]|^\.|\.(tgz|tar|gz)$`
			isUnderParent := strings.HasSuffix(key, "/"+tool) || strings.HasSuffix(key, ">"+tool)
			namesTool := key == tool || strings.HasPrefix(key, tool+"@") || isUnderParent
			if namesTool && noRange.In(value) {
				sources = append(sources, value)
			}
		}
	}
	var top any
	_ = json.Unmarshal(ecosystem.Clean(manifest), &top) // The package manager will refuse what does not parse.
	visit("", top)
	return sources
}

// patchesTool knows the names that patch-package, pnpm and Yarn give to a package's patch.
func patchesTool(c ecosystem.Sides, file string) bool {
	if path.Ext(file) != ".patch" || path.Base(path.Dir(file)) != "patches" {
		return false
	}
	plain := strings.NewReplacer("__", "-", "+", "-", "/", "-", "@", "-", ".", "-")
	dir := strings.TrimSuffix(path.Dir(path.Dir(file)), ".yarn")
	return slices.ContainsFunc(toolsIn(c, dir), func(tool string) bool {
		return strings.HasPrefix(plain.Replace(path.Base(file)), plain.Replace(tool)+"-")
	})
}
