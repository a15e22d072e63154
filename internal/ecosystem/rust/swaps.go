package rust

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

// swappedTestLibraries gives the changed files that put other code in the place of one of the revision's dev-dependencies.
func swappedTestLibraries(c ecosystem.Sides) []string {
	manifests := c.Where(func(file string) bool { return path.Base(file) == "Cargo.toml" && !ecosystem.LiesIn(file, "vendor") })
	vendored := c.Where(func(file string) bool { return strings.HasPrefix(file, "vendor/") })
	if len(manifests)+len(vendored) == 0 {
		return nil
	}
	tools := testCrates(c)
	for _, file := range manifests {
		before := ecosystem.ReadFile(c.Old, file)
		if before == nil {
			continue // A new crate's manifest binds only that crate.
		}
		old := readCrateEntries(before)
		for _, entry := range readCrateEntries(ecosystem.ReadFile(c.New, file)) {
			isNew := !slices.ContainsFunc(old, func(o crateEntry) bool { return o.name == entry.name && o.source == entry.source })
			if tools[entry.name] && entry.source != "" && isNew {
				// These must agree with each other, so they are undone together.
				return c.Where(func(file string) bool { return ecosystem.OneOf(path.Base(file), "Cargo.toml Cargo.lock") })
			}
		}
	}
	// A new release in vendor cannot be undone apart from the lock file.
	isEdited := slices.ContainsFunc(vendored, func(file string) bool { return tools[strings.Split(file, "/")[1]] })
	if !isEdited {
		return nil
	}
	return slices.Concat(manifests, vendored, c.Where(func(file string) bool { return file == "Cargo.lock" }))
}

// testCrates holds the crates that the root's manifest, and those one or two folders down, want for tests alone.
func testCrates(c ecosystem.Sides) map[string]bool {
	crates := map[string]bool{}
	for _, pattern := range []string{"Cargo.toml", "*/Cargo.toml", "*/*/Cargo.toml"} {
		manifests, _ := fs.Glob(c.Old, pattern)
		for _, file := range slices.DeleteFunc(manifests, func(file string) bool { return ecosystem.LiesIn(file, "vendor") }) {
			for _, entry := range readCrateEntries(ecosystem.ReadFile(c.Old, file)) {
				if isForTests, isKnown := crates[entry.name]; entry.table != "" {
					crates[entry.name] = entry.table == "dev-dependencies" && (isForTests || !isKnown)
				}
			}
		}
	}
	return crates
}

// crateEntry is one mention of a crate in a manifest. Its source is empty for a registry's release under
// its own name, and its table is empty where it says only how the crate is found, as in a patch.
type crateEntry struct{ name, table, source string }

func readCrateEntries(manifest []byte) (entries []crateEntry) {
	var visit func(keys []string, value any)
	visit = func(keys []string, value any) {
		fields, _ := value.(map[string]any)
		if table, isEntry := tableOf(keys); isEntry {
			entry := crateEntry{table: table}
			entry.name, _, _ = strings.Cut(keys[len(keys)-1], ":")
			if patched, isRenamed := fields["package"].(string); isRenamed && keys[0] == "patch" {
				entry.name = patched
			}
			for _, key := range []string{"path", "git", "rev", "branch", "tag", "package", "registry"} {
				if fields[key] != nil {
					entry.source += fmt.Sprint(key, "=", fields[key], " ")
				}
			}
			entries = append(entries, entry)
			return
		}
		for key, inner := range fields {
			visit(append(slices.Clone(keys), key), inner)
		}
	}
	var top map[string]any
	_ = toml.Unmarshal(ecosystem.Clean(manifest), &top) // Cargo will refuse what does not parse.
	visit(nil, top)
	return entries
}

// tableOf reports whether some keys lead to a crate's entry.
func tableOf(keys []string) (table string, isEntry bool) {
	if len(keys) < 2 {
		return "", false
	}
	switch table = keys[len(keys)-2]; {
	case keys[0] == "replace", keys[0] == "patch" && len(keys) == 3, keys[0] == "workspace" && table == "dependencies":
		return "", true
	}
	return table, strings.HasSuffix(table, "dependencies")
}
