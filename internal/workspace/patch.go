package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/runwarrant/runwarrant/internal/git"
)

// Patch writes a change in the form that git apply takes.
func (s *Snapshot) Patch(ctx context.Context, w io.Writer, change *Change) error {
	db, err := s.database()
	if err != nil {
		return err
	}
	return db.diffFiles(ctx, w, change.Files, "--patch", "--binary", "--full-index")
}

// FromCommit gives the change from the revision to a commit of the user's repository.
func (s *Snapshot) FromCommit(ctx context.Context, id string) (*Change, error) {
	db, err := s.database()
	if err != nil {
		return nil, err
	}
	work, err := db.TempDir()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	source, err := newDatabase(work, db.Format, append(s.objectDirs(), s.repo.objectsDir())...)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	head, err := source.Commit(id)
	if errors.Is(err, git.ErrNoObject) {
		return nil, s.repo.lacks(id)
	} else if err = cmp.Or(err, s.repo.complete(ctx, source, id)); err != nil {
		return nil, err
	}
	s.message = head.Message
	files, err := diffTrees(ctx, source.Git, s.Tree, head.Tree, MaxChangeFiles)
	if err == nil {
		// They are copied, so that the user's git gc cannot take them from under the run.
		if err = source.checkSize(ctx, files); err == nil {
			_, err = source.pack(ctx, git.Terminated(newBlobs(files), "\n"), db.ObjectsDir())
		}
	}
	return s.fromDiff(ctx, db, files, err)
}

// FromTree gives the change to a tree that this snapshot froze, or that came in one of its packs.
func (s *Snapshot) FromTree(ctx context.Context, tree string) (*Change, error) {
	db, err := s.database()
	if err != nil {
		return nil, err
	}
	if _, err := db.Tree(tree); err != nil || tree == "" {
		return nil, fmt.Errorf("the change is not in the run's pack: %w", cmp.Or(err, git.ErrNoObject))
	}
	files, err := diffTrees(ctx, db.Git, s.Tree, tree, MaxChangeFiles)
	change, err := s.fromDiff(ctx, db, files, err)
	if err == nil && change.Tree != tree {
		return nil, fmt.Errorf("tree %s was not frozen on commit %s", tree, s.Commit)
	}
	return change, err
}

// fromDiff makes a change of what a diff gave.
func (s *Snapshot) fromDiff(ctx context.Context, db *database, files []File, err error) (*Change, error) {
	if errors.Is(err, errTooManyFiles) {
		return nil, tooManyFiles()
	} else if err != nil {
		return nil, err
	}
	if files, err = db.compare(s.Tree, editsOf(files)); err != nil {
		return nil, err
	}
	if err := db.checkSize(ctx, files); err != nil {
		return nil, err
	}
	return s.change(ctx, db, files)
}

func newBlobs(files []File) (ids []string) {
	for _, f := range files {
		if f.now().IsBlob() {
			ids = append(ids, f.NewID)
		}
	}
	return ids
}

func (db *database) checkSize(ctx context.Context, files []File) error {
	sizes, err := db.Sizes(ctx, newBlobs(files))
	var total int64
	for _, f := range files {
		total += sizes[f.NewID]
		if total > MaxChangeBytes {
			return tooManyBytes(f.Path)
		}
	}
	return err
}
