// Package deps gives a revision, and each change to it, what it needs beside its own files.
//
// Everything is a layer of an overlay that no stage can alter. There are four kinds:
//
//   - Downloads: what the lock files name, seeded from the caller's own caches.
//   - Runs: what a command that installs has written. The kernel tells which files it read, so it runs
//     again only for a tree that differs in those. Setup is the contract's command; a restore is one of ours.
//   - Copies: the checkout's ignored folders, borrowed where they cannot be installed afresh. Where a copy
//     may differ from a fresh install there is a suspicion, and nothing is verified against it.
//   - Builds: what checks on the untouched revision left, to make later ones quick.
//
// What each language keeps where, and how its folders are judged, is for its ecosystem to say.
package deps

import (
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"github.com/runwarrant/runwarrant/internal/cache"
	"github.com/runwarrant/runwarrant/internal/digest"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/toolchain"
)

// cacheVersion is that of the entries that are kept for each repository.
const cacheVersion = 3

// Options describe one revision of a repository.
type Options struct {
	toolchain.Options
	// ID names the repository's caches, and Scratch is a folder that outlives the Project.
	ID, Scratch string
	// Tree names the revision's content. Jobs that hide different files of it differ in Variant, and share nothing.
	Tree, Variant string
	// GitView changes when what git shows of the revision does.
	GitView string
	// View is the revision beneath some layers, with links that lead nowhere outside it. Paths lists the revision.
	View  func(over ...string) fs.FS
	Paths func() ([]string, error)
	// Ignored gives those of the paths that the checkout ignores.
	Ignored func(paths []string) ([]string, error)
	// Include lists more ignored paths to show.
	Include []string
}

// languages answers what depends on the ecosystems alone.
type languages struct{ set ecosystem.Set }

// repository answers what can be learned by reading the revision and the checkout. It runs nothing.
type repository struct {
	languages
	Options
	// checkout is all that the ecosystems are told, and used are those of which the revision has a manifest.
	checkout *ecosystem.Checkout
	used     ecosystem.Set
	entries  *cache.Folder
	listing
	files    fs.FS
	revision *tree
}

// Project is what one revision needs besides its own files. It is safe for concurrent use after Install.
type Project struct {
	repository
	// folders are the checkout's ignored folders that are shown.
	folders []folder

	downloads string
	withheld  []string
	built     *buildCache
	// standard holds the builds that all projects share.
	standard *buildCache
	sharing  sync.Once
	setup    Setup
	// provided are the revision's dependencies. Its setup was shown some of the folders, and stood on underSetup.
	provided     *Dependencies
	shownToSetup []folder
	underSetup   Dependencies
	dropped      []string

	copying sync.Mutex
	copies  map[string]*folderCopy

	damaged func() bool

	mu      sync.Mutex
	changes map[string]*changed
}

// Open finds the revision's dependency folders and makes its caches ready. The
// first time that it meets a lock file, it borrows what that names from the user's caches.
func Open(o Options) (_ *Project, err error) {
	p := &Project{changes: map[string]*changed{}}
	p.repository = repository{languages: languages{o.Ecosystems}, Options: o, entries: newEntries(o, o.ID)}
	p.files, p.provided, p.copies = o.View(), &Dependencies{}, map[string]*folderCopy{}
	p.Paths = sync.OnceValues(o.Paths)
	p.built, p.standard = &buildCache{entries: &cache.Folder{}, tree: o.Tree}, &buildCache{entries: newEntries(o, sharedBuilds)}
	p.damaged = sync.OnceValue(func() bool {
		return slices.Contains([]bool{p.entries.Damaged(), p.built.entries.Damaged(), p.standard.entries.Damaged()}, true)
	})
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	p.checkout = &ecosystem.Checkout{
		Caller: o.Ecosystems.Caller(o.Environ), Repo: o.Repo, Scratch: o.Scratch, Paths: p.Paths, Tracked: p.tracked,
		Claimed: map[string][]ecosystem.Folder{},
	}
	if err := p.list(); err != nil {
		return nil, err
	}
	p.revision = &tree{
		Tree: &ecosystem.Tree{Set: o.Ecosystems, Manifests: p.Manifests, Read: p.read},
		ran:  map[string]*installed{}, layers: func() ([]string, error) { return nil, nil },
	}
	p.checkout.Revision, p.used = p.revision.Tree, p.usedEcosystems()
	if err := p.findFolders(); err != nil {
		return nil, err
	}
	if err := p.seed(); err != nil {
		return nil, err
	}
	p.built.entries = newEntries(o, o.ID+"-built-"+digest.Key(o.Variant, p.Unnoticed)[:8])
	p.built.load()
	if slices.ContainsFunc(p.used, func(e *ecosystem.Ecosystem) bool { return e.Packages.Builds.Shared != nil }) {
		p.standard.load()
	}
	return p, nil
}

// Close lets the caches be collected. No sandbox may be using them.
func (p *Project) Close() {
	p.entries.Close()
	p.built.close()
	p.standard.close()
}

// Intact gives a Reason if a cache in use has lost files, as after a power cut.
// It reads all of them, so it is for after a failure that they might explain.
func (p *Project) Intact() error {
	if !p.damaged() {
		return nil
	}
	return event.Reason{
		Code: event.CodeCacheDamaged, Verdict: event.Unverified,
		Message: "a cache of this repository's dependencies was damaged, and has been dropped", Fix: "run the job again",
	}
}

// read gives a file of the revision, or nothing.
func (r *repository) read(name string) []byte {
	data, _ := fs.ReadFile(r.files, name)
	return data
}

func (r *repository) tracked(name string) bool { return isIn(r.files, name) }

// gather joins one list of each ecosystem's builds.
func (l languages) gather(list func(*ecosystem.Builds) []string) []string {
	return ecosystem.Gather(l.set, func(e *ecosystem.Ecosystem) []string { return list(&e.Packages.Builds) })
}

// Digest changes when a check on the revision might see other dependencies.
func (p *Project) Digest() string {
	return digest.Key(p.borrowedStamps(), p.downloads, p.provided.id(), p.provided.env)
}

func (r *repository) borrowedStamps() map[string]any {
	stamps := map[string]any{}
	for _, name := range r.checkout.BorrowedFiles {
		stamps[name] = hostpath.StampOf(filepath.Join(r.Repo, name))
	}
	return stamps
}
