package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/git"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/overlay"
	"github.com/runwarrant/runwarrant/internal/safetext"
)

// FreezeOptions say where a job's writes are.
type FreezeOptions struct {
	// Upper is the overlay's upper layer. Every process that could write it must be dead.
	Upper string
	// Over is the change whose Layer lay beneath Upper, if one did.
	Over *Change
	// Skip names dependency folders, in which only tracked files count.
	Skip []string
}

// Freeze gives the whole change from the revision to what the job left.
// A change that cannot be a commit is refused with an event.Reason. With that
// may come the rest of it, to be kept for a person and never to be judged.
func (s *Snapshot) Freeze(ctx context.Context, opts FreezeOptions) (*Change, error) {
	db, err := s.database()
	if err != nil {
		return nil, err
	}
	var edits []git.Edit
	below := s.entry.Shown
	if opts.Over != nil {
		edits = editsOf(opts.Over.Files)
		shown, err := s.shownOf(db, opts.Over.Files)
		if err != nil {
			return nil, err
		}
		if below, err = db.Edit(below, editsOf(shown)); err != nil {
			return nil, err
		}
	}
	u, err := readUpper(ctx, s, db, opts, below)
	if err != nil {
		return nil, err
	}
	u.salvage()
	changed, err := u.store(ctx)
	if err != nil {
		return nil, err
	}
	edits = append(edits, u.removed...)
	for _, e := range changed {
		if hidden, err := s.isHidden(db, e.Path); err != nil {
			return nil, err
		} else if hidden {
			u.refuse(hiddenPath(e.Path))
		} else {
			edits = append(edits, e)
		}
	}
	files, err := db.compare(s.Tree, edits)
	if err != nil {
		return nil, err
	}
	return u.finish(ctx, files)
}

// finish makes the change, less the paths that keep it from being one.
func (u *upperReader) finish(ctx context.Context, files []File) (*Change, error) {
	const tries = 20
	for range tries {
		change, err := u.snapshot.change(ctx, u.db, files)
		if err == nil {
			change.LeftOut = u.leftOut
			return change, u.refusal
		}
		if clash, ok := errors.AsType[git.ClashError](err); ok { // What the job saw had no clash, so the other half is hidden.
			err = hiddenPath(clash.Path)
		}
		reason, ok := errors.AsType[event.Reason](err)
		if !ok || len(reason.Paths) == 0 {
			return nil, err
		}
		u.refuse(reason)
		path, _ := safetext.ParsePath(reason.Paths[0])
		files = slices.DeleteFunc(files, func(f File) bool { return f.now().Exists() && hostpath.Within(f.Path, path) })
	}
	return nil, u.refusal
}

func readUpper(ctx context.Context, s *Snapshot, db *database, opts FreezeOptions, below string) (*upperReader, error) {
	// The path may lead through a link of the user's; nothing beneath it is followed.
	upper, err := realPath(opts.Upper)
	if err != nil {
		return nil, err
	}
	u := &upperReader{snapshot: s, db: db, upper: upper, skip: map[string]bool{}, oldRules: newIgnorer(db), newRules: newIgnorer(db)}
	defer func() { _, _ = u.oldRules.close(), u.newRules.close() }()
	for _, path := range opts.Skip {
		u.skip[filepath.Clean(path)] = true
	}
	if info, err := os.Lstat(upper); err != nil {
		return nil, err
	} else if err := makeReadable(upper, info); err != nil {
		return nil, err
	}
	return u, u.enter(ctx, enteredFolder{}, "", git.Node{Mode: git.ModeTree, ID: below}, git.Node{Mode: git.ModeTree, ID: s.Tree})
}

func hiddenPath(path string) error {
	return refusal(event.CodeHiddenPath, event.Rejected, []string{path}, "would replace something that sandbox.hide keeps from the job", "use another name")
}

// isHidden reports whether the revision has a file at path that the job cannot see.
func (s *Snapshot) isHidden(db *database, path string) (bool, error) {
	if s.entry.Shown == s.Tree {
		return false, nil
	}
	pinned, err := db.Find(s.Tree, path)
	if err != nil || !pinned.Exists() || pinned.IsTree() {
		return false, err
	}
	shown, err := db.Find(s.entry.Shown, path)
	return !shown.Exists(), err
}

// shownOf leaves out the hidden files, which a change that was made elsewhere may touch.
func (s *Snapshot) shownOf(db *database, files []File) (shown []File, err error) {
	for _, f := range files {
		if hidden, err := s.isHidden(db, f.Path); err != nil {
			return nil, err
		} else if !hidden {
			shown = append(shown, f)
		}
	}
	return shown, nil
}

// store makes blobs of the written files, and gives those that differ from what was there.
func (u *upperReader) store(ctx context.Context) ([]git.Edit, error) {
	if len(u.written) == 0 {
		return nil, nil
	}
	stage, err := u.db.TempDir()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(stage)
	made := map[string]bool{}
	h := hasher{db: u.db, git: u.db.Git, source: u.upper, workTree: stage, attributes: u.attributes}
	// Git gets a folder with nothing but the files to hash, so no other that the job left can steer it.
	h.stage = func(file written) error {
		if dir, _ := git.SplitPath(file.path); !made[dir] {
			if err := os.MkdirAll(filepath.Join(stage, dir), 0o700); err != nil {
				return err
			}
			made[dir] = true
		}
		if file.info.Mode()&fs.ModeSymlink == 0 {
			return overlay.LinkFile(u.host(file.path), filepath.Join(stage, file.path))
		}
		target, err := os.Readlink(u.host(file.path))
		return errors.Join(err, os.Symlink(target, filepath.Join(stage, file.path)))
	}
	nodes, err := h.hash(ctx, u.written)
	if err != nil {
		return nil, err
	}
	var changed []git.Edit
	var size int64
	for _, file := range u.written {
		if nodes[file.path] == file.old {
			continue
		}
		if file.module != "" {
			u.refuse(moduleChanged(file.path, file.module))
			continue
		}
		size += file.info.Size()
		if size > MaxChangeBytes {
			u.refuse(tooManyBytes(file.path))
		} else {
			changed = append(changed, git.Edit{Path: file.path, Node: nodes[file.path]})
		}
	}
	return changed, nil
}
