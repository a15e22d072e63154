package other

import (
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
)

func packages() ecosystem.Packages {
	return ecosystem.Packages{
		Folders: ecosystem.Folders{
			Names: []string{"vendor"},
			AtRoot: func(c *ecosystem.Checkout) []string {
				if readsToolVersions(c.Caller) {
					return []string{"vendor", ".tool-versions"}
				}
				return []string{"vendor"}
			},
			Beside:  ecosystem.Besides(map[string][]string{"mix.exs": {"deps"}, "composer.json": {"vendor"}}),
			Claims:  func(_ *ecosystem.Checkout, f ecosystem.Folder) bool { return path.Base(f.Name) == "vendor" },
			Records: []string{composerRecord},
		},
		Builds: ecosystem.Builds{
			Caches:  []string{".cache/ccache", ".ccache", ".cache/zig"},
			Command: "make", CommandNeeds: "Makefile",
			IsTarget:      isMakeTarget,
			Files:         []string{"Makefile"},
			Interpreters:  map[string]string{".sh": "bash"},
			OutputFolders: []string{"dist", "build", "_build", "out", "obj", "gen", "generated", "__generated__", ".task"},
			SourceTypes:   []string{".c", ".cc", ".cpp", ".css"},
			CompiledTypes: []string{".o", ".a", ".d"},
			ArchiveTypes:  []string{".tgz", ".gz", ".xz", ".bz2", ".zip"},
		},
		LackSigns: []string{"is not installed"},
		Review:    compareComposerInstalls,
		Stale: func(in ecosystem.Install, file string) (string, error) {
			in.Unmet(file)
			if path.Base(file) == "composer.lock" && in.IsStillBorrowed(path.Join(path.Dir(file), "vendor")) {
				return ecosystem.OtherVersions, nil
			}
			return "", nil
		},
	}
}

// isMakeTarget reports whether the Makefile has a rule that makes the path, or something in it, from a tracked file.
func isMakeTarget(c *ecosystem.Checkout, name string) bool {
	for line := range strings.Lines(string(c.Revision.Read("Makefile"))) {
		targets, inputs, isRule := strings.Cut(line, ":")
		if !isRule || strings.HasPrefix(line, "\t") || !slices.ContainsFunc(strings.Fields(targets), func(target string) bool { return hostpath.Under(target, name) }) {
			continue
		}
		if slices.ContainsFunc(strings.Fields(inputs), func(input string) bool { return c.Tracked(input) || strings.ContainsAny(input, "%$") }) {
			return true
		}
	}
	return false
}

// composerRecord is where Composer lists what a vendor folder holds.
const composerRecord = "composer/installed.json"

func compareComposerInstalls(in ecosystem.Install) {
	for _, lock := range in.Tree.Named("composer.lock") {
		vendor := path.Join(path.Dir(lock), "vendor")
		if copied := in.CopyOf(vendor); copied != "" && !in.IsRemade(path.Join(vendor, composerRecord)) {
			record := hostpath.Head(filepath.Join(copied, composerRecord), ecosystem.MaxLock)
			in.CompareVersions(lock, composerPackages(in.Tree.Read(lock)), composerPackages(record))
		}
	}
}

func composerPackages(data []byte) (packages []ecosystem.Package) {
	var list struct {
		Packages []struct{ Name, Version string }
		Dev      []struct{ Name, Version string } `json:"packages-dev"`
	}
	_ = json.Unmarshal(data, &list)
	for _, pkg := range append(list.Packages, list.Dev...) {
		packages = append(packages, ecosystem.Package{Name: pkg.Name, Version: pkg.Version})
	}
	return packages
}
