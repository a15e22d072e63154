package toolchain

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/runwarrant/runwarrant/internal/manifest"
)

const codeDependencies = "dependencies_unavailable"

// Change is a frozen tree, as it differs from the revision.
type Change struct {
	Tree string
	// Paths lists what is added, modified or deleted.
	Paths []string
	// Untrusted keeps setup's secrets from it.
	Untrusted bool
	// Read gives a file of the tree, or nil.
	Read func(path string) []byte
	// Layer writes the change as a layer into an empty folder.
	Layer func(dir string) error
	// Output runs a line for sh on the untouched revision.
	Output func(command string) (string, error)
}

// Dependencies are those of one change. They belong to this job, and reach no cache.
type Dependencies struct {
	installed *installed
	// downloads is one more layer for the home folder; removed holds whiteouts for packages that the change drops.
	downloads, removed string
	// unmet lists the changed manifests that may ask for a package which is not here.
	unmet []string
}

// changed is worked out once, for all the checks of a tree.
type changed struct {
	mu     sync.Mutex
	result *Dependencies
	err    error
}

// DependenciesOf gives a change's dependencies. If it alters them, setup runs again
// on its tree. With no setup, what is installed must be what the change asks for,
// or the error is a Reason: an upgrade is never verified against the old versions.
func (p *Project) DependenciesOf(ctx context.Context, c Change) (*Dependencies, error) {
	p.mu.Lock()
	entry := p.changes[c.Tree]
	if entry == nil {
		entry = &changed{}
		p.changes[c.Tree] = entry
	}
	p.mu.Unlock()
	entry.mu.Lock()
	defer entry.mu.Unlock()
	if entry.result == nil && entry.err == nil {
		result, err := p.dependenciesOf(ctx, c)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		entry.result, entry.err = result, err
	}
	return entry.result, entry.err
}

func (p *Project) dependenciesOf(ctx context.Context, c Change) (*Dependencies, error) {
	d := &Dependencies{installed: p.installed}
	manifests := slices.DeleteFunc(slices.Clone(c.Paths), func(name string) bool { return manifest.Of(name) == "" })
	var before recipe
	again := false
	if p.setup != nil {
		before = p.recipe(p.read)
		again = slices.ContainsFunc(c.Paths, func(name string) bool {
			return p.installed.Derived || before.reads(name) && !p.onlyScriptsDiffer(c, name, before)
		})
	}
	if len(manifests) == 0 && !again {
		return d, nil
	}
	dir, err := os.MkdirTemp(p.Scratch, "dependencies")
	if err != nil {
		return nil, err
	}
	if d.downloads, err = p.seedChange(c, manifests, filepath.Join(dir, "downloads")); err != nil {
		return nil, err
	}
	if again {
		if d.installed, err = p.installAgain(ctx, c, before, d, dir); err != nil {
			return nil, err
		}
	}
	// Setup may well leave some of the checkout's own folders as they were.
	d.removed = filepath.Join(dir, "removed")
	return d, upgrade{p, c, d}.check(manifests)
}

// onlyScriptsDiffer recognises an edit of a package.json that an install takes no notice of.
func (p *Project) onlyScriptsDiffer(c Change, name string, r recipe) bool {
	return path.Base(name) == "package.json" && r.files[name] == "" && manifest.SameButForScripts(p.read(name), c.Read(name)) &&
		slices.Equal(r.code, p.recipe(c.readOr(p.read)).code)
}

// readOr reads the change's own files from it, and the rest more cheaply.
func (c Change) readOr(revision func(string) []byte) func(string) []byte {
	return func(name string) []byte {
		if slices.Contains(c.Paths, name) {
			return c.Read(name)
		}
		return revision(name)
	}
}

// seedChange borrows what the change's lock files name beyond the revision's.
func (p *Project) seedChange(c Change, manifests []string, layer string) (string, error) {
	s := p.newSeeder(layer)
	for _, file := range manifests {
		if slices.Contains(lockNames, path.Base(file)) {
			old, _ := p.lockedBy(file, p.read(file))
			s.takeAll(old, func(*seeder, manifest.Package) {})
			s.takeAll(p.lockedBy(file, c.Read(file)))
		}
	}
	return layer, s.err
}

func (p *Project) installAgain(ctx context.Context, c Change, before recipe, d *Dependencies, dir string) (*installed, error) {
	layer, result := filepath.Join(dir, "change"), filepath.Join(dir, "setup")
	for _, dir := range []string{layer, result} {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return nil, err
		}
	}
	if err := c.Layer(layer); err != nil {
		return nil, err
	}
	after := p.recipe(c.readOr(p.read))
	// What the first run downloaded is reused, and nothing that it installed.
	for _, cache := range downloadCaches {
		if isPlainDir(p.installed.layer("home"), cache) {
			if err := flatten(p.installed.layer("home", cache), filepath.Join(d.downloads, cache)); err != nil {
				return nil, err
			}
		}
	}
	redirects := slices.ContainsFunc(c.Paths, func(name string) bool {
		return slices.Contains([]string{".npmrc", ".yarnrc.yml", ".pnpmfile.cjs", "setup.py"}, path.Base(name))
	})
	run := SetupRun{
		Stage:   Stage{Over: []string{layer}, Dependencies: &Dependencies{downloads: d.downloads}},
		Changed: true, Untrusted: c.Untrusted || redirects || !slices.Equal(before.code, after.code),
	}
	return p.runSetup(ctx, result, after, run, func(name string) bool {
		return p.tracked(name) || isPlainDir(layer, path.Dir(name)) && exists(filepath.Join(layer, name))
	})
}

// downloadCaches are where package tools keep what they fetched.
var downloadCaches = []string{"go/pkg/mod", npmCache, pnpmStore, ".cache/yarn", berryFolder, ".cache/pip", ".cache/uv", ".cargo/registry", ".cargo/git", mavenRepository, gradleModules}
