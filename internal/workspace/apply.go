package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/runwarrant/runwarrant/internal/git"
	"github.com/runwarrant/runwarrant/internal/hostpath"
)

// ApplyOptions say what to commit, and where.
type ApplyOptions struct {
	// Pack is the file that Snapshot.Pack wrote for Tree, on Revision.
	Pack, Revision, Tree string
	// Cache is the folder of all caches. It has the revision if the repository has lost it.
	Cache           string
	Branch, Message string
	// Date dates the commit, so that making it again gives the same one.
	Date time.Time
	// Source is the branch that Revision was taken from, if it was.
	Source string
	// Over is the commit at which Branch must be, if the tree is to follow an earlier one there.
	Over string
}

// Applied is a tree on a branch.
type Applied struct {
	Commit string
	// Existed is set if an earlier call made the branch.
	Existed bool
	// Drift is nil unless the source branch has moved.
	Drift *Drift
}

// Drift is how a branch has moved since a revision was taken from it.
type Drift struct {
	Tip string `json:"tip"`
	// Gained and Lost count commits. A branch loses some when it is rebased or reset.
	Gained int `json:"gained"`
	Lost   int `json:"lost"`
	// Overlap lists the paths that both the branch and the change have touched.
	Overlap []string `json:"overlap,omitempty"`
}

// Apply commits a tree on its revision, on a new branch of the user's repository
// or over an earlier commit. It leaves the checkout, the index and every other ref alone.
func (r *Repo) Apply(ctx context.Context, opts ApplyOptions) (applied Applied, err error) {
	dir, err := hostpath.TempDir("runwarrant-apply")
	if err != nil {
		return applied, err
	}
	defer os.RemoveAll(dir)
	histories, release := r.revisions(opts.Cache).historiesOf(ctx, opts.Revision)
	defer release()
	db, err := newDatabase(dir, git.FormatOf(opts.Revision), append([]string{r.objectsDir()}, histories...)...)
	if err != nil {
		return applied, err
	}
	defer db.Close()
	a := application{ApplyOptions: opts, repo: r, db: db}
	base, files, err := a.loadPack(ctx)
	if err != nil {
		return applied, err
	}
	if applied.Commit, err = a.alreadyApplied(ctx); err != nil {
		return applied, err
	}
	applied.Existed = applied.Commit != ""
	if !applied.Existed {
		if err := r.restore(ctx, db, base); err != nil {
			return applied, err
		}
		if err := db.giveTo(ctx, r, opts.Pack, opts.Tree, files); err != nil {
			return applied, err
		}
		commit := NewCommit{Tree: opts.Tree, Parents: a.parents(ctx), Message: opts.Message, Date: opts.Date}
		if applied.Commit, err = commit.makeIn(ctx, r); err != nil {
			return applied, err
		}
		if err := r.Branches().Advance(ctx, opts.Branch, opts.Over, applied.Commit); err != nil {
			applied.Commit, _ = a.alreadyApplied(ctx)
			if applied.Commit == "" {
				return applied, err
			}
		}
	}
	applied.Drift, err = a.drift(ctx, base, files)
	return applied, err
}

// application is one call of Apply. Its database has the run's objects until the repository does.
type application struct {
	ApplyOptions
	repo *Repo
	db   *database
}

// loadPack gives the user's own commit beneath a pack, and all that the pack's commits touch.
func (a application) loadPack(ctx context.Context) (base string, files []File, err error) {
	loadErr := a.db.load(ctx, a.Pack)
	base = a.Revision
	revision, err := a.db.Commit(base)
	if err == nil && isOnlyInPack(revision) {
		base = revision.Parent
		if _, err = a.db.Commit(base); err == nil {
			files, err = diffTrees(ctx, a.db.Git, base, a.Revision, MaxChangeFiles)
		}
	}
	if errors.Is(err, git.ErrNoObject) {
		return "", nil, a.repo.lacks(base)
	} else if err = cmp.Or(loadErr, err); err != nil {
		return "", nil, err
	}
	changed, err := diffTrees(ctx, a.db.Git, a.Revision, a.Tree, MaxChangeFiles)
	return base, append(files, changed...), err
}

// parents makes the commit a merge if the change was carried to a newer base since the earlier one.
func (a application) parents(ctx context.Context) []string {
	switch {
	case a.Over == "":
		return []string{a.Revision}
	case a.repo.Branches().Holds(ctx, a.Over, a.Revision):
		return []string{a.Over}
	}
	return []string{a.Over, a.Revision}
}

// alreadyApplied gives the branch's commit if it is the one that was asked for, and nothing if that is still to be made.
func (a application) alreadyApplied(ctx context.Context) (string, error) {
	tip, err := a.repo.Branches().Tip(ctx, a.Branch)
	if err != nil {
		return "", err
	}
	if tip.Commit == a.Over {
		return "", a.repo.Branches().CheckMovable(ctx, a.Branch, a.Over)
	}
	if tip.Tree == a.Tree && tip.Message == a.Message {
		if c, err := a.db.Commit(tip.Commit); err != nil || c.Parent == cmp.Or(a.Over, a.Revision) {
			return tip.Commit, err
		}
	}
	return "", BranchInUse(a.Branch)
}

// giveTo adds a pack's objects to the user's repository, and the LFS content that files bring to a tree to their store.
func (db *database) giveTo(ctx context.Context, r *Repo, pack, tree string, files []File) error {
	contents, err := db.lfsContents(ctx, tree, files)
	if err != nil {
		return err
	}
	stored := r.lfsStore(ctx)
	for p, id := range contents {
		if err := db.Stream(id, func(_ int64, content io.Reader) error { return storeOnce(stored(p), content) }); err != nil {
			return err
		}
	}
	return git.IndexPack(ctx, r.git(), pack)
}

func storeOnce(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil || exists(path) {
		return err
	}
	return hostpath.CopyWhole(path, 0o666, content)
}

func (a application) drift(ctx context.Context, base string, files []File) (*Drift, error) {
	if a.Source == "" {
		return nil, nil
	}
	tip, err := a.repo.refs().BranchTip(ctx, a.Source)
	if err != nil || tip == "" || tip == base {
		return nil, err
	}
	drift := &Drift{Tip: tip}
	counts, err := a.repo.git().Line(ctx, "rev-list", "--left-right", "--count", base+"..."+tip)
	if err == nil {
		_, err = fmt.Sscan(counts, &drift.Lost, &drift.Gained)
	}
	if err != nil {
		return nil, err
	}
	then, thenErr := a.db.Commit(base)
	now, err := a.db.Commit(tip)
	for _, f := range files {
		was, wasErr := a.db.Find(then.Tree, f.Path)
		is, isErr := a.db.Find(now.Tree, f.Path)
		if err = cmp.Or(thenErr, err, wasErr, isErr); was != is {
			drift.Overlap = append(drift.Overlap, f.Path)
		}
	}
	slices.Sort(drift.Overlap)
	drift.Overlap = slices.Compact(drift.Overlap)
	return drift, err
}
