package deps

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/runwarrant/runwarrant/internal/cache"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/overlay"
)

const (
	// maxBuilds is how many entries are stacked before they are made one.
	maxBuilds = 6
	// maxBuildAge is when a stack is begun afresh, since nothing else trims it.
	maxBuildAge = 14 * 24 * time.Hour
)

// The layers of a build. The first two are judged by content, or hold only other
// people's code, and so are right for any tree. Make and its kin go by file
// times and by rules that are often incomplete, so what they built serves only
// the tree that it came from, and never a check.
const homeLayer, anyTreeLayer, sameTreeLayer = "home", "any-tree", "same-tree"

// build is what one check on the untouched revision left.
type build struct {
	name string
	Tree string
	// Needs are the manifests without which its layer for any tree has no place.
	Needs []string
	// Parts are what a shared build holds.
	Parts []string
	// Whole says that the entry holds all those before it, the first of which dates from Since.
	Whole bool
	Since time.Time
}

// buildCache is a stack of builds, newest first. Adding one costs what it holds, and no more.
type buildCache struct {
	entries *cache.Folder
	tree    string

	mu    sync.Mutex
	stack []build
	// replaced are entries to remove once this job no longer mounts them.
	replaced []string
}

func (c *buildCache) load() {
	entries, _ := os.ReadDir(c.entries.Dir)
	var stack []build
	for _, entry := range slices.Backward(entries) {
		b := build{name: entry.Name()}
		switch {
		case strings.HasPrefix(b.name, "."):
		case len(stack) > 0 && stack[len(stack)-1].Whole || len(stack) >= 4*maxBuilds:
			c.replaced = append(c.replaced, b.name)
		case !c.entries.Take(b.name, &b):
		case time.Since(b.Since) > maxBuildAge:
			c.replaced = append(c.replaced, b.name)
		default:
			stack = append(stack, b)
		}
	}
	c.stack = stack
}

// reload takes in what other jobs have added, and lists the parts of all the builds.
func (c *buildCache) reload() (parts []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.load()
	for _, b := range c.stack {
		parts = append(parts, b.Parts...)
	}
	return parts
}

func (c *buildCache) isEmpty() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.stack) == 0
}

func (c *buildCache) close() {
	for _, name := range c.replaced {
		c.entries.Discard(name)
	}
	c.entries.Close()
}

// layers gives the stack for the home folder and the workspace, top first.
func (c *buildCache) layers(isCheck bool, manifests map[string]string) (home, work []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var sameTree []string
	current := !isCheck
	for _, b := range c.stack {
		dir := c.entries.Path(b.name)
		// A later build of another tree has replaced the files that an earlier one's records vouch for.
		current = current && b.Tree == c.tree
		if current {
			sameTree = append(sameTree, filepath.Join(dir, sameTreeLayer))
		}
		home = append(home, filepath.Join(dir, homeLayer))
		if !slices.ContainsFunc(b.Needs, func(file string) bool { return manifests[file] == "" }) {
			work = append(work, filepath.Join(dir, anyTreeLayer))
		}
	}
	return overlay.Existing(home...), overlay.Existing(append(sameTree, work...)...)
}

// add publishes a draft as the newest build.
func (c *buildCache) add(draft string, b build) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	b.Tree, b.Since = c.tree, time.Now()
	if err := c.entries.Publish(draft, fmt.Sprintf("%020d", b.Since.UnixNano()), &b); err != nil {
		return err
	}
	c.load()
	if len(c.stack) <= maxBuilds {
		return nil
	}
	return c.merge()
}

func (c *buildCache) merge() error {
	draft, err := c.entries.Draft()
	if err != nil {
		return err
	}
	defer c.entries.Discard(draft)
	top := c.stack[0]
	whole := build{Tree: top.Tree, Whole: true, Since: c.stack[len(c.stack)-1].Since}
	for i, b := range slices.Backward(c.stack) {
		layers := []string{homeLayer, anyTreeLayer}
		if !slices.ContainsFunc(c.stack[:i+1], func(later build) bool { return later.Tree != top.Tree }) {
			layers = append(layers, sameTreeLayer)
		}
		for _, layer := range layers {
			if err := overlay.Flatten(filepath.Join(c.entries.Path(b.name), layer), filepath.Join(c.entries.Path(draft), layer)); err != nil {
				return err
			}
		}
		whole.Parts = append(whole.Parts, b.Parts...)
		whole.Needs = slices.Compact(slices.Sorted(slices.Values(append(whole.Needs, b.Needs...))))
	}
	err = c.entries.Publish(draft, top.name+"+", &whole)
	c.load()
	return err
}

// Keep takes the build outputs from what a check wrote. Call it only for a check
// that ran to its end on the untouched revision. All else that it wrote is dropped.
func (p *Project) Keep(w Writes) error {
	if !hostpath.Exists(w.Home) && !hostpath.Exists(w.Work) {
		return nil
	}
	kept := w.Work + ".kept"
	b, err := p.sortOutputs(w.Work, kept)
	if err != nil {
		return err
	}
	return p.keep(p.built, w.Home, kept, b)
}

// TakeBuilds moves the caches that go by content from what a check wrote in its home folder to a new layer, if there are any.
func (p *Project) TakeBuilds(home, layer string) (err error) {
	for _, dir := range p.gather(func(b *ecosystem.Builds) []string { return b.Caches }) {
		if overlay.IsPlainDir(home, dir) {
			if err := overlay.Move(home, layer, dir); err != nil {
				return err
			}
		}
	}
	for _, dir := range p.gather(func(b *ecosystem.Builds) []string { return b.Touched }) {
		if overlay.IsPlainDir(layer, dir) {
			err = errors.Join(err, postdate(filepath.Join(layer, dir)))
		}
	}
	return err
}

// keep adds the caches of a home folder to the layers of a build, and publishes it.
func (p *Project) keep(c *buildCache, home, kept string, b build) error {
	if err := p.TakeBuilds(home, filepath.Join(kept, homeLayer)); err != nil || !hostpath.Exists(kept) {
		return err
	}
	draft, err := c.entries.Draft()
	if err != nil {
		return err
	}
	defer c.entries.Discard(draft)
	for _, layer := range []string{homeLayer, anyTreeLayer, sameTreeLayer} {
		if err := overlay.Move(kept, c.entries.Path(draft), layer); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return c.add(draft, b)
}

// postdate keeps a tool from renewing the time of each file that it uses, for which an overlay would copy the file.
func postdate(dir string) error {
	never := time.Now().Add(2 * maxBuildAge)
	return overlay.Walk(dir, func(name string, entry fs.DirEntry) error {
		if entry.Type().IsRegular() {
			return os.Chtimes(filepath.Join(dir, name), never, never)
		}
		return nil
	})
}

// sortOutputs moves the build outputs of an upper layer into the layers of a build.
func (r *repository) sortOutputs(upper, kept string) (b build, err error) {
	outputs := ecosystem.Outputs{
		Checkout: r.checkout, Dir: upper,
		ForSameTree: func(name string) error { return overlay.Move(upper, filepath.Join(kept, sameTreeLayer), name) },
		ForAnyTree: func(name, manifest string) error {
			b.Needs = append(b.Needs, manifest)
			return overlay.Move(upper, filepath.Join(kept, anyTreeLayer), name)
		},
	}
	err = overlay.Walk(upper, func(name string, entry fs.DirEntry) error {
		switch {
		case name == ".git" || r.Ecosystems.IsDependencyFolder(filepath.Join(upper, name)):
			return hostpath.Skip(entry, nil)
		case r.tracked(name):
			return nil
		case entry.Type().IsRegular() && r.isCompiled(filepath.Join(upper, name)):
			return outputs.ForSameTree(name)
		}
		for _, e := range r.Ecosystems {
			if e.Packages.Builds.Keep == nil {
				continue
			}
			if isKept, err := e.Packages.Builds.Keep(outputs, name, entry.IsDir()); isKept {
				return hostpath.Skip(entry, err)
			}
		}
		return nil
	})
	return b, err
}

func (l languages) isCompiled(file string) bool {
	types := l.gather(func(b *ecosystem.Builds) []string { return b.CompiledTypes })
	return slices.Contains(types, filepath.Ext(file)) || string(hostpath.Head(file, 4)) == "\x7fELF"
}
