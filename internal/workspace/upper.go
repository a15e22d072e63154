package workspace

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/git"
	"github.com/runwarrant/runwarrant/internal/overlay"
)

const maxIgnoreFile = 8 << 20

// written is a file or link that may differ from what was there.
type written struct {
	path string
	old  git.Node
	info fs.FileInfo
	// module is the submodule that it lies in, if any.
	module string
}

// upperReader decodes an overlay's upper layer against the tree that lay beneath it.
type upperReader struct {
	snapshot *Snapshot
	db       *database
	upper    string
	skip     map[string]bool
	// A new path is ignored only if both the revision's rules and the change's own say
	// so: neither adding a rule nor dropping one can lose a file without a word.
	oldRules, newRules *ignorer

	written    []written
	removed    []git.Edit
	attributes []git.Edit
	leftOut    []string
	added      int
	// bytes counts all of written, less those among the first compared that kept their size.
	bytes    int64
	compared int
	// refusal is the first thing found that cannot be in a commit. The reader passes over it and goes on.
	refusal error
}

func (u *upperReader) refuse(reason error) {
	if u.refusal == nil {
		u.refusal = reason
	}
}

// enteredFolder is a folder that the reader has entered.
type enteredFolder struct {
	path string
	// below is the folder as the job first saw it, and pinned as the revision has it.
	below, pinned *git.Tree
	// covered is set if nothing shows through from below; skipped in a dependency
	// folder; reruled where the change has edited the ignore rules.
	covered, skipped, reruled bool
	module                    string
}

func (u *upperReader) host(path string) string { return filepath.Join(u.upper, path) }

func (u *upperReader) readFolder(ctx context.Context, at enteredFolder) error {
	opaque, err := overlay.IsOpaque(u.host(at.path))
	if err != nil {
		return err
	}
	at.covered = at.covered || opaque
	entries, err := os.ReadDir(u.host(at.path))
	if err != nil {
		return err
	}
	if err := u.readRules(&at); err != nil {
		return err
	}
	seen := make(map[string]bool, len(entries))
	for _, entry := range entries {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		seen[entry.Name()] = true
		if err := u.readEntry(ctx, at, entry.Name()); err != nil {
			return err
		}
	}
	if at.covered {
		for name, old := range at.below.All() {
			if !seen[name] {
				if err := u.remove(at, git.Join(at.path, name), old); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// readRules takes note of a folder's attributes and ignore rules.
func (u *upperReader) readRules(at *enteredFolder) (err error) {
	if n := at.pinned.Get(attributesFile); n.IsRegular() {
		u.attributes = append(u.attributes, git.Edit{Path: git.Join(at.path, attributesFile), Node: n})
	}
	var old, now []byte
	if n := at.pinned.Get(ignoreFile); n.IsRegular() {
		if old, err = u.db.Read(n.ID); err != nil {
			return err
		}
	}
	host := u.host(git.Join(at.path, ignoreFile))
	if info, statErr := os.Lstat(host); statErr == nil && info.Mode().IsRegular() {
		if err := makeReadable(host, info); err != nil {
			return err
		}
		file, err := openRegular(host)
		if err != nil {
			return err
		}
		defer file.Close()
		if now, err = io.ReadAll(io.LimitReader(file, maxIgnoreFile)); err != nil {
			return err
		}
	} else if n := at.below.Get(ignoreFile); statErr != nil && !at.covered && n.IsRegular() {
		if now, err = u.db.Read(n.ID); err != nil {
			return err
		}
	}
	u.oldRules.rules[at.path], u.newRules.rules[at.path] = old, now
	at.reruled = at.reruled || !bytes.Equal(old, now)
	return nil
}

func (u *upperReader) readEntry(ctx context.Context, at enteredFolder, name string) error {
	path, old := git.Join(at.path, name), at.below.Get(name)
	info, err := os.Lstat(u.host(path))
	if err != nil {
		return err
	}
	if overlay.IsWhiteout(info) {
		return u.remove(at, path, old)
	}
	if name == ".git" {
		if at.path != at.module {
			u.leaveOut(path, info)
		}
		return nil
	}
	if err := makeReadable(u.host(path), info); err != nil {
		return err
	}
	at.skipped = at.skipped || u.skip[path]
	isFile := info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0
	if !isFile && !info.IsDir() && old.Exists() {
		u.refuse(refusal(event.CodeSpecialFile, event.Rejected, []string{path}, "was replaced by a FIFO or a socket, which git cannot hold", "restore it or delete it"))
		return nil
	}
	if info.IsDir() && old.IsModule() && !u.replacesModule(at, path) {
		return u.readModule(ctx, at, path)
	}
	isTrackedFolder := info.IsDir() && old.IsTree()
	isTrackedFile := isFile && old.IsBlob()
	if !isTrackedFolder && !isTrackedFile {
		if err := u.remove(at, path, old); err != nil {
			return err
		}
		if wanted, err := u.wanted(at, path, info); err != nil || !wanted {
			return err
		}
		if reason := checkPath(path, info.Mode()&fs.ModeSymlink != 0); reason != nil {
			u.refuse(reason)
			return nil
		}
		old, at.covered = git.Node{}, false
	}
	if !info.IsDir() {
		u.add(written{path: path, old: old, info: info, module: at.module})
		return nil
	}
	return u.enter(ctx, at, path, old, at.pinned.Get(name))
}

func (u *upperReader) enter(ctx context.Context, at enteredFolder, path string, below, pinned git.Node) (err error) {
	at.path = path
	if at.below, err = u.db.Folder(below); err != nil {
		return err
	}
	if at.pinned, err = u.db.Folder(pinned); err != nil {
		return err
	}
	return u.readFolder(ctx, at)
}

// replacesModule reports whether the job removed a submodule and put ordinary files in its place.
func (u *upperReader) replacesModule(at enteredFolder, path string) bool {
	opaque, _ := overlay.IsOpaque(u.host(path))
	entries, _ := os.ReadDir(u.host(path))
	wasRemoved := opaque || at.covered
	return wasRemoved && len(entries) > 0 && !exists(u.host(path+"/.git"))
}

// readModule reads a submodule like any folder, to learn whether it was changed.
func (u *upperReader) readModule(ctx context.Context, at enteredFolder, path string) error {
	var content git.Node
	for _, m := range u.snapshot.entry.Modules {
		if string(m.Path) == path {
			content = git.Node{Mode: git.ModeTree, ID: m.Tree}
		}
	}
	at.module = path
	return u.enter(ctx, at, path, content, content)
}

// wanted reports whether a new path belongs to the change.
func (u *upperReader) wanted(at enteredFolder, path string, info fs.FileInfo) (bool, error) {
	if at.skipped || u.hasTooManyFiles() {
		return false, nil
	}
	beside := func(name string) bool { return at.below.Get(name).Exists() || exists(u.host(git.Join(at.path, name))) }
	unwanted := info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 || isLitter(u.snapshot.ecosystems, path, u.host(path), info.IsDir(), beside)
	if !unwanted {
		var err error
		if unwanted, err = u.oldRules.ignores(path, info.IsDir()); unwanted && at.reruled {
			unwanted, err = u.newRules.ignores(path, info.IsDir())
		}
		if err != nil {
			return false, err
		}
	}
	if unwanted {
		u.leaveOut(path, info)
	}
	return !unwanted, nil
}

func (u *upperReader) leaveOut(path string, info fs.FileInfo) {
	const listed = 1000
	if info.IsDir() {
		path += "/"
	}
	if len(u.leftOut) < listed {
		u.leftOut = append(u.leftOut, path)
	}
}

// add counts a file against the limits before any of it is read.
func (u *upperReader) add(file written) {
	u.bytes += min(file.info.Size(), MaxChangeBytes+1)
	if !file.old.Exists() {
		u.added++
	}
	// A file that kept its size may only have been touched; what it really adds is counted once it is hashed.
	for u.written = append(u.written, file); u.bytes > MaxChangeBytes && u.compared < len(u.written); u.compared++ {
		f := u.written[u.compared]
		if _, was, err := u.snapshot.fileLayers().Locate(f.path); f.old.Exists() && err == nil && was.Size() == f.info.Size() {
			u.bytes -= min(f.info.Size(), MaxChangeBytes+1)
		}
	}
	if u.bytes > MaxChangeBytes {
		u.refuse(tooManyBytes(file.path))
	} else if u.hasTooManyFiles() {
		u.refuse(tooManyFiles())
	}
}

func (u *upperReader) hasTooManyFiles() bool { return u.added > MaxChangeFiles }

// salvage cuts a change that is past the limits down to what is most likely the
// work, and quick to keep: edits before new files, and the small before the large.
func (u *upperReader) salvage() {
	const files, bytes = 5000, 16 << 20
	if u.bytes <= MaxChangeBytes && !u.hasTooManyFiles() {
		return
	}
	slices.SortStableFunc(u.written, func(a, b written) int {
		return cmp.Or(len(b.old.ID)-len(a.old.ID), cmp.Compare(a.info.Size(), b.info.Size()))
	})
	var kept []written
	room := int64(bytes)
	for _, file := range u.written {
		if file.info.Size() <= room && len(kept) < files {
			kept, room = append(kept, file), room-file.info.Size()
		}
	}
	u.written = kept
}

func (u *upperReader) remove(at enteredFolder, path string, old git.Node) error {
	if !old.Exists() {
		return nil
	}
	if at.module != "" {
		u.refuse(moduleChanged(path, at.module))
		return nil
	}
	edits, err := u.db.Removals(path, old)
	u.removed = append(u.removed, edits...)
	return err
}

func moduleChanged(path, module string) error {
	return refusal(event.CodeSubmoduleChanged, event.Rejected, []string{path}, fmt.Sprintf("is in the submodule %q, whose files a commit of this repository cannot change", module),
		"undo that edit, and run a job in the submodule's own repository")
}
