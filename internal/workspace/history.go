package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runwarrant/runwarrant/internal/git"
	"github.com/runwarrant/runwarrant/internal/overlay"
)

const (
	// maxSegments bounds the packs of one entry, each of which slows every look-up.
	maxSegments = 12
	// anchorDepth is how far back a first history is split in two, so that an
	// older commit or a sibling branch can share the bulk of it.
	anchorDepth = 64
)

// segment is a pack of what Tip reaches and the segments before it do not.
// Any prefix of an entry's segments is thus exactly the history of its last tip.
type segment struct{ Tip, Pack string }

// makeHistory packs what the commit reaches and nothing else, and tells the job's git of it.
func (b *builder) makeHistory(ctx context.Context, inside *jobGit) (err error) {
	id, dir := b.manifest.Commit, b.path(partHistory)
	if err := os.MkdirAll(filepath.Join(dir, "pack"), 0o777); err != nil {
		return err
	}
	if b.Shown != b.Tree {
		if inside.head, err = b.db.packAlone(ctx, id, b.Shown, b.path(partShown)); err != nil {
			return err
		}
	} else if inside.tags, err = b.tags(ctx); err != nil {
		return err
	}
	tips := []string{id}
	for _, tag := range inside.tags {
		tips = append(tips, tag.id)
	}
	if b.repo.isPartial() {
		inside.partial = b.Shown == b.Tree
		err = b.db.packPresent(ctx, tips, dir, inside.partial)
	} else {
		err = b.packSegments(ctx, tips, dir)
	}
	if err == nil && b.Shown == b.Tree && len(b.repo.shallow()) > 0 {
		inside.shallow, err = b.reachedCuts(ctx)
	}
	return err
}

// tags gives the tags on the commit's history, from which many builds take their version.
func (b *builder) tags(ctx context.Context) (tags []ref, err error) {
	reader := b.repo.git().With(git.Alternates(b.db.Borrowed...))
	out, err := reader.Output(ctx, "", "for-each-ref", "--format=%(objectname) %(refname)", "--merged="+b.manifest.Commit, "refs/tags")
	if git.ExitedWith(err, 128) { // A broken tag is no reason to refuse a sound commit.
		return nil, nil
	}
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		tags = append(tags, ref{name, id})
	}
	return tags, err
}

// reachedCuts gives those ends of a shallow clone that are on the commit's history.
func (b *builder) reachedCuts(ctx context.Context) ([]string, error) {
	roots, err := b.db.Git.Output(ctx, "", "rev-list", "--max-parents=0", b.manifest.Commit)
	cuts := string(b.repo.shallow())
	return slices.DeleteFunc(strings.Fields(roots), func(id string) bool { return !strings.Contains(cuts, id) }), err
}

func (b *builder) packSegments(ctx context.Context, tips []string, dir string) error {
	if err := b.shareSegments(ctx, dir); err != nil {
		return err
	}
	add := func(tips ...string) error {
		revisions := slices.Clone(tips)
		if len(b.History) > 0 {
			revisions = append(revisions, "^"+b.History[len(b.History)-1].Tip)
		}
		name, err := b.db.pack(ctx, git.Terminated(revisions, "\n"), dir, "--revs")
		if name != "" && !slices.ContainsFunc(b.History, func(s segment) bool { return s.Pack == name }) {
			b.History = append(b.History, segment{tips[0], name})
		}
		return err
	}
	if len(b.History) == 0 {
		out, err := b.db.Git.Output(ctx, "", "rev-list", "--first-parent", "--max-count="+strconv.Itoa(anchorDepth), tips[0])
		if err != nil {
			return err
		}
		if line := strings.Fields(out); len(line) > 1 {
			if err := add(line[len(line)-1]); err != nil {
				return err
			}
		}
	}
	return add(tips...)
}

// shareSegments links in the longest run of another entry's packs that lies on the commit's history.
func (b *builder) shareSegments(ctx context.Context, dir string) error {
	donors := slices.DeleteFunc(slices.Clone(b.others), func(e *entry) bool { return e.Cut != b.Cut || len(e.Commit) != len(b.manifest.Commit) })
	var tips []string
	for _, donor := range donors {
		for _, s := range donor.History {
			tips = append(tips, s.Tip)
		}
	}
	reached, err := b.db.reached(ctx, b.manifest.Commit, tips)
	if err != nil {
		return err
	}
	usable := func(e *entry) (n int) {
		for n < min(len(e.History), maxSegments-1) && reached[e.History[n].Tip] {
			n++
		}
		return n
	}
	slices.SortStableFunc(donors, func(x, y *entry) int { return usable(y) - usable(x) })
	for _, donor := range donors {
		if usable(donor) == 0 {
			break
		}
		if held := b.revisions().hold(ctx, filepath.Base(donor.dir)); held != nil {
			defer held.release()
			b.History = slices.Clone(donor.History[:usable(donor)])
			for _, s := range b.History {
				err := eachPackFile(donor.path(partHistory), s.Pack, func(path string) error {
					return overlay.LinkFile(path, filepath.Join(dir, "pack", filepath.Base(path)))
				})
				if err != nil {
					return err
				}
			}
			break
		}
	}
	return nil
}

// reached gives those of commits that are on the history of tip.
func (db *database) reached(ctx context.Context, tip string, commits []string) (map[string]bool, error) {
	present, err := db.Sizes(ctx, commits)
	if err != nil || len(present) == 0 {
		return nil, err
	}
	reached, revisions := map[string]bool{}, []string{"^" + tip}
	for id := range present {
		reached[id], revisions = true, append(revisions, id)
	}
	beyond, err := db.Git.With("GIT_FLUSH=0").Output(ctx, git.Terminated(revisions, "\n"), "rev-list", "--stdin")
	if git.ExitedWith(err, 128) { // The user's repository has lost the history of one of them.
		return nil, nil
	}
	for id := range strings.FieldsSeq(beyond) {
		delete(reached, id)
	}
	return reached, err
}

// pack writes a pack into an object folder and gives its name, or none if it would be empty.
func (db *database) pack(ctx context.Context, input, dir string, options ...string) (string, error) {
	if err := os.MkdirAll(filepath.Join(dir, "pack"), 0o777); err != nil {
		return "", err
	}
	// Git writes a pack among its own objects and then moves it, so dir has to be those.
	target := db.Git.With("GIT_OBJECT_DIRECTORY="+dir, git.Alternates(append([]string{db.ObjectsDir()}, db.Borrowed...)...))
	// With no window, the deltas that exist are kept and no time goes into finding more.
	args := slices.Concat([]string{"pack-objects", "--quiet", "--non-empty", "--delta-base-offset", "--window=0"}, options, []string{filepath.Join(dir, "pack", "pack")})
	out, err := target.Output(ctx, input, args...)
	name := strings.TrimSpace(out)
	if err != nil || name == "" {
		return "", err
	}
	return name, eachPackFile(dir, name, func(path string) error { return os.Chtimes(path, time.Time{}, packTime()) })
}

func eachPackFile(dir, name string, visit func(path string) error) error {
	for _, suffix := range []string{".pack", ".idx"} {
		if err := visit(filepath.Join(dir, "pack", "pack-"+name+suffix)); err != nil {
			return err
		}
	}
	return nil
}

// packAlone packs a tree under a new commit with no parent, dated like the commit that it stands for.
func (db *database) packAlone(ctx context.Context, standsFor, tree, dir string) (string, error) {
	original, err := db.Commit(standsFor)
	if err != nil {
		return "", err
	}
	id, err := db.WriteCommit(git.Commit{Tree: tree, Date: original.Date, Message: "The pinned revision, without its history\n"})
	if err == nil {
		_, err = db.pack(ctx, id+"\n", dir, "--revs")
	}
	return id, err
}

// without gives a tree, which lies at prefix, less what hide picks.
func (db *database) without(root, prefix string, hide func(string) bool) (string, error) {
	if hide == nil {
		return root, nil
	}
	var edits []git.Edit
	err := db.Walk("", git.Node{Mode: git.ModeTree, ID: root}, func(path string, n git.Node) error {
		if path == "" || !hide(git.Join(prefix, path)) {
			return nil
		}
		gone, err := db.Removals(path, n)
		edits = append(edits, gone...)
		if err != nil {
			return err
		}
		return fs.SkipDir
	})
	if err != nil {
		return "", err
	}
	return db.Edit(root, edits)
}
