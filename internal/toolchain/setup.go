package toolchain

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/runwarrant/runwarrant/internal/digest"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/memo"
	"github.com/runwarrant/runwarrant/internal/redact"
	"github.com/runwarrant/runwarrant/internal/sandbox"
)

// Setup is a command that installs the project's dependencies.
type Setup struct {
	Command string
	// Key is plain data: all else that the result depends on.
	Key any
	// Redactor knows the command's secrets. A file that it wrote one into is not kept.
	Redactor *redact.Redactor
	// Run runs the command in a sandbox with that stage's parts, and fails if it does.
	Run func(context.Context, SetupRun) error
}

// SetupRun is one run of the command.
type SetupRun struct {
	Stage Stage
	// Changed is set when it runs on a change. Untrusted is, when that change has edited the code that it runs.
	Changed, Untrusted bool
}

// installed is what a run of setup left.
type installed struct {
	dir string
	// ID differs for each run.
	ID string
	// Made lists its paths in the workspace, down to where the revision has none.
	Made []string
	// Folders are the dependency folders among them. Replaced are the checkout's that it does without.
	Folders, Replaced []string
	// Derived says that it was built from the project's own code, and so is right for one tree only.
	Derived bool
	// Dropped lists the files that held a secret.
	Dropped []string
}

func (i *installed) layer(name ...string) string {
	if i == nil {
		return ""
	}
	return filepath.Join(i.dir, filepath.Join(name...))
}

// Installation says how Install came by its result.
type Installation struct {
	Cached  bool
	Dropped []string
}

// Install runs setup on the revision, unless its result is in the cache.
func (p *Project) Install(ctx context.Context, s Setup) (Installation, error) {
	p.setup = &s
	recipe := p.recipe(p.read)
	key := digest.Key(s.Command, s.Key, p.Repo, p.Variant, p.manifests, recipe.files, p.folderStampsWithout(recipe.replaces))
	names := []string{"setup-" + key, "setup-" + digest.Key(key, p.Tree)}
	if p.takeInstalled(names) {
		return Installation{Cached: true}, nil
	}
	// Jobs that start together wait for one install.
	if err := os.MkdirAll(p.shelf.dir, 0o700); err != nil {
		return Installation{}, err
	}
	turn := flock.New(p.shelf.path(".turn-" + key))
	if _, err := turn.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return Installation{}, err
	}
	defer func() { _ = turn.Close() }()
	if p.takeInstalled(names) {
		return Installation{Cached: true}, nil
	}
	draft, err := p.shelf.draft()
	if err != nil {
		return Installation{}, err
	}
	defer p.shelf.discard(draft)
	result, err := p.runSetup(ctx, p.shelf.path(draft), recipe, SetupRun{Stage: Stage{Dependencies: &Dependencies{}}}, p.tracked)
	if err != nil {
		return Installation{}, err
	}
	name := names[0]
	if result.Derived || exists(p.shelf.path(name)) {
		name = names[1]
	}
	if err := p.shelf.publish(draft, name, result); err != nil {
		return Installation{}, err
	}
	result.dir, p.installed = p.shelf.path(name), result
	return Installation{Dropped: result.Dropped}, nil
}

func (p *Project) takeInstalled(names []string) bool {
	for _, name := range names {
		result := &installed{dir: p.shelf.path(name)}
		// A later revision may track a path that setup made.
		if p.shelf.take(name, result) && !slices.ContainsFunc(result.Made, p.tracked) {
			p.installed = result
			return true
		}
	}
	return false
}

func (p *Project) folderStampsWithout(names []string) map[string]hostpath.Stamp {
	stamps := p.folderStamps()
	maps.DeleteFunc(stamps, func(mark string, _ hostpath.Stamp) bool { return withinAny(mark, names) })
	return stamps
}

// runSetup fills an empty folder with the layers of one run.
func (p *Project) runSetup(ctx context.Context, dir string, r recipe, run SetupRun, tracked func(string) bool) (*installed, error) {
	writes, err := NewWrites(dir)
	if err != nil {
		return nil, err
	}
	writes.folders = filepath.Join(dir, "folders")
	run.Stage.Writes = writes
	run.Stage.Dependencies.installed = &installed{dir: filepath.Join(dir, "none"), Replaced: r.replaces}
	if err := p.setup.Run(ctx, run); err != nil {
		return nil, err
	}
	result := &installed{dir: dir, ID: rand.Text(), Replaced: r.replaces}
	// What it put in the place of a folder that it removed lies in the workspace's layer.
	for _, f := range p.folders {
		if holdsAnything(writes.Work, f.name) && !slices.Contains(r.replaces, f.name) {
			result.Replaced = append(slices.Clip(result.Replaced), f.name)
		}
	}
	outputs, err := result.keepUntracked(writes.Work, tracked)
	if err != nil {
		return nil, err
	}
	result.Derived = outputs && r.builds || p.installsItself(dir)
	return result, result.dropSecrets(p.setup.Redactor)
}

// keepUntracked takes out of the layer all that the tree has a say in: a check
// sees the revision and the patch, whatever setup did to them. It reports
// whether there are files outside dependency folders.
func (i *installed) keepUntracked(work string, tracked func(string) bool) (outputs bool, err error) {
	err = walk(work, func(name string, entry fs.DirEntry) error {
		at := filepath.Join(work, name)
		if name == ".git" || tracked(name) && !entry.IsDir() || isWhiteout(entry) {
			return skip(entry, sandbox.RemoveAll(at))
		}
		if tracked(name) {
			return keepMerged(work, name)
		}
		if path.Dir(name) == "." || tracked(path.Dir(name)) {
			i.Made = append(i.Made, name)
		}
		if entry.IsDir() && isDependencyFolder(at) {
			i.Folders = append(i.Folders, name)
			return fs.SkipDir
		}
		if !entry.Type().IsRegular() {
			return nil
		}
		// Older than any source, so that make and cargo never take it for up to date.
		outputs = true
		return os.Chtimes(at, time.Time{}, time.Unix(1e9, 0))
	})
	return outputs, errors.Join(err, removeEmpty(work, tracked))
}

// holdsAnything reports whether a layer has more at name than an empty folder.
func holdsAnything(layer, name string) bool {
	path := filepath.Join(layer, name)
	info, err := os.Lstat(path)
	if err != nil || !isPlainDir(layer, filepath.Dir(name)) || sandbox.IsWhiteout(info) {
		return false
	} else if !info.IsDir() {
		return true
	}
	entries, _ := os.ReadDir(path)
	return len(entries) > 0
}

// keepMerged lets the tree show through a tracked folder that setup removed and made again.
func keepMerged(work, name string) error {
	dir := filepath.Join(work, name)
	opaque, err := sandbox.IsOpaque(dir)
	if !opaque {
		return err
	}
	old := dir + ".old" + rand.Text()
	if err := errors.Join(os.Rename(dir, old), os.Mkdir(dir, 0o755)); err != nil {
		return err
	}
	entries, err := os.ReadDir(old)
	for _, entry := range entries {
		err = errors.Join(err, move(old, dir, entry.Name()))
	}
	return errors.Join(err, os.Remove(old))
}

// removeEmpty takes away tracked folders that hold nothing, which would outlive their place in a later tree.
func removeEmpty(work string, tracked func(string) bool) error {
	var dirs []string
	err := walk(work, func(name string, entry fs.DirEntry) error {
		if !entry.IsDir() || !tracked(name) {
			return skip(entry, nil)
		}
		dirs = append(dirs, name)
		return nil
	})
	for _, name := range slices.Backward(dirs) {
		_ = os.Remove(filepath.Join(work, name)) // fails unless it is empty
	}
	return err
}

// installsItself reports whether pip installed a copy of the project, which tests would import in place of its code.
func (p *Project) installsItself(dir string) bool {
	for _, file := range glob(dir, "{work/*,work/*/*,work/*/*/*,folders/*,home/.local}/lib/*/site-packages/*.dist-info/direct_url.json") {
		var source struct {
			URL string
			Dir *struct{ Editable bool } `json:"dir_info"`
		}
		if memo.Load(file, &source) && source.Dir != nil && !source.Dir.Editable && strings.HasPrefix(source.URL, "file:") {
			return true
		}
	}
	return false
}

// dropSecrets removes the files that hold a secret, as an .npmrc that the command wrote would.
func (i *installed) dropSecrets(redactor *redact.Redactor) error {
	if redactor == nil {
		return nil
	}
	return walk(i.dir, func(name string, entry fs.DirEntry) error {
		at := filepath.Join(i.dir, name)
		link, _ := os.Readlink(at)
		leaks := redactor.String(entry.Name()+link) != entry.Name()+link
		if !leaks && entry.Type().IsRegular() {
			file, err := os.Open(at)
			if err != nil {
				return err
			}
			defer file.Close()
			names, err := redactor.Find(file)
			if leaks = len(names) > 0; err != nil {
				return err
			}
		}
		if !leaks {
			return nil
		}
		i.Dropped = append(i.Dropped, redactor.String(strings.Replace(strings.TrimPrefix(name, "work/"), "home/", "~/", 1)))
		return skip(entry, errors.Join(os.Chmod(filepath.Dir(at), 0o755), sandbox.RemoveAll(at)))
	})
}
