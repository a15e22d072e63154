package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/git"
	"github.com/runwarrant/runwarrant/internal/secretfile"
)

// These mark the commit that holds uncommitted work.
const (
	uncommittedTrailer = "Runwarrant-Uncommitted: true"
	uncommittedMessage = "Uncommitted work\n\nThe checkout held these edits when a job was started with --dirty.\n\n" + uncommittedTrailer + "\n"
)

// The look at a large checkout takes a core for longer than a short job lasts.
// So it lets such a job go first, and the jobs of a batch share one.
const (
	largeIndex = 1 << 20
	lookDelay  = 150 * time.Millisecond
	lookLasts  = 10 * time.Second
)

var looks sync.Map // a checkout's root to its *look

type look struct {
	done  chan struct{}
	paths []string
	err   error
}

// Dirty lists the paths at which the checkout differs from its commit: what
// Pin would take as uncommitted work, given the same ecosystems and private folders.
func (r *Repo) Dirty(ctx context.Context, set ecosystem.Set, private ...string) ([]string, error) {
	list := func(ctx context.Context) ([]string, error) {
		present, _, err := r.status(ctx, set, private)
		return slices.Sorted(maps.Keys(present)), err
	}
	if info, err := os.Stat(filepath.Join(r.gitDir, "index")); err != nil || info.Size() < largeIndex {
		return list(ctx)
	}
	shared, started := looks.LoadOrStore(r.Root, &look{done: make(chan struct{})})
	l := shared.(*look)
	if !started {
		time.AfterFunc(lookDelay, func() {
			l.paths, l.err = list(context.WithoutCancel(ctx))
			close(l.done)
			time.AfterFunc(lookLasts, func() { looks.Delete(r.Root) })
		})
	}
	select {
	case <-l.done:
		return slices.Clone(l.paths), l.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// status tells, of each uncommitted path, whether the checkout has a file there.
// Untracked files that look like credentials are listed apart: no one chose to show them.
func (r *Repo) status(ctx context.Context, set ecosystem.Set, private []string) (present map[string]bool, credentials []string, err error) {
	args := []string{"status", "--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=dirty", "--untracked-files=all"}
	// Those who keep their home folder in git say this, and the rest of it is no work of theirs.
	if shown, _ := r.git().Line(ctx, "config", "status.showUntrackedFiles"); shown == "no" || shown == "false" {
		args = append(args, "--untracked-files=no")
	}
	args = append(args, "--", ".")
	for _, dir := range private {
		if dir, err := realPath(dir); err == nil && strings.HasPrefix(dir, r.Root+"/") {
			args = append(args, ":(exclude,literal)"+dir[len(r.Root)+1:])
		}
	}
	out, err := r.git().WithoutLFS().Output(ctx, "", args...)
	if err != nil {
		return nil, nil, err
	}
	usesLFS := exists(filepath.Join(r.commonDir, "lfs"))
	present, litter := map[string]bool{}, map[string]bool{}
	for _, record := range git.Fields(out) {
		switch kind, path, _ := strings.Cut(record, " "); kind {
		case "?":
			switch {
			case strings.HasSuffix(path, "/"), r.inLitter(set, path, litter): // With a slash it is a repository of its own.
			case secretfile.Is(os.DirFS(r.Root), path):
				credentials = append(credentials, path)
			default:
				present[path] = true
			}
		case "u": // state, submodule, modes of three stages and the file, three ids, path
			if field := strings.SplitN(path, " ", 10); len(field) == 10 {
				present[field[9]] = field[5] != "000000"
			}
		case "1": // state, submodule, modes in HEAD, the index and the file, ids in HEAD and the index, path
			field := strings.SplitN(path, " ", 8)
			if len(field) != 8 {
				continue
			}
			onlyContentDiffers := field[0] == ".M" && field[2] == field[4]
			if isUnchangedLFS := usesLFS && onlyContentDiffers && r.isLFSContent(field[7], field[5]); !isUnchangedLFS {
				present[field[7]] = present[field[7]] || field[4] != "000000"
			}
		}
	}
	return present, credentials, nil
}

// isLFSContent reports whether a file of the checkout is what the pointer with that id names.
func (r *Repo) isLFSContent(path, id string) bool {
	p, err := pointerToFile(filepath.Join(r.Root, path))
	return err == nil && git.FormatOf(id).ID("blob", p.blob()) == id
}

// inLitter reports whether an untracked file is litter or lies in it. Known keeps the answers for folders.
func (r *Repo) inLitter(set ecosystem.Set, path string, known map[string]bool) bool {
	check := func(path string, isDir bool) bool {
		host := filepath.Join(r.Root, path)
		return isLitter(set, path, host, isDir, func(name string) bool { return exists(filepath.Join(host, "..", name)) })
	}
	for dir := range git.Ancestors(path) {
		if _, asked := known[dir]; !asked {
			known[dir] = dir != "" && check(dir, true)
		}
		if known[dir] {
			return true
		}
	}
	return check(path, false)
}

// Ignored gives those of paths that the checkout ignores.
func (r *Repo) Ignored(ctx context.Context, paths []string) ([]string, error) {
	asked := make([]string, len(paths))
	for i, path := range paths {
		asked[i] = "./" + path // so that a leading colon is not read as magic
	}
	out, err := r.git().Output(ctx, git.Terminated(asked, "\x00"), "check-ignore", "-z", "--stdin")
	if git.ExitedWith(err, 128) && len(paths) > 1 {
		// One path in a submodule or beyond a link spoils the whole question.
		first, firstErr := r.Ignored(ctx, paths[:len(paths)/2])
		second, err := r.Ignored(ctx, paths[len(paths)/2:])
		return append(first, second...), errors.Join(firstErr, err)
	} else if err != nil && !git.ExitedWith(err, 1) && !git.ExitedWith(err, 128) {
		return nil, err
	}
	ignored := git.Fields(out)
	for i := range ignored {
		ignored[i] = strings.TrimPrefix(ignored[i], "./")
	}
	return ignored, nil
}

// commitUncommitted stores the checkout's uncommitted work, among the run's own
// objects, as a child of the snapshot's commit. With none it gives that commit.
func (s *Snapshot) commitUncommitted(ctx context.Context, private []string) (string, error) {
	if head, err := s.repo.Resolve(ctx, "HEAD"); err != nil {
		return "", err
	} else if head != s.Commit {
		return "", event.Reason{
			Code: event.CodeDirtyRevision, Verdict: event.NotStarted,
			Message: fmt.Sprintf("--dirty takes the work on top of the checkout's commit %.12s, but the revision is %.12s", head, s.Commit),
			Fix:     "drop --dirty or the contract's revision",
		}
	}
	db, err := s.database()
	if err != nil {
		return "", err
	}
	files, err := s.hashCheckout(ctx, db, private)
	if err != nil || len(files) == 0 {
		return s.Commit, asRefusal(err, event.NotStarted)
	}
	parent, err := db.Commit(s.Commit)
	if err != nil {
		return "", err
	}
	tree, err := db.Edit(s.Tree, editsOf(files))
	if err != nil {
		return "", err
	}
	return db.WriteCommit(git.Commit{Tree: tree, Parent: s.Commit, Date: parent.Date, Message: uncommittedMessage})
}

func (s *Snapshot) hashCheckout(ctx context.Context, db *database, private []string) ([]File, error) {
	present, credentials, err := s.repo.status(ctx, s.ecosystems, private)
	s.Credentials = credentials
	if err != nil {
		return nil, err
	}
	return db.hashUncommitted(ctx, s.repo, s.Tree, present)
}

// hashUncommitted stores the files that status listed, and gives how they differ from the tree of the checkout's commit.
func (db *database) hashUncommitted(ctx context.Context, r *Repo, tree string, present map[string]bool) ([]File, error) {
	if len(present) > MaxChangeFiles {
		return nil, tooManyFiles()
	}
	var edits []git.Edit
	var files []written
	var governed []string
	var size int64
	for path, there := range present {
		if !there {
			edits = append(edits, git.Edit{Path: path})
			continue
		}
		old, findErr := db.Find(tree, path)
		info, err := os.Lstat(filepath.Join(r.Root, path))
		if err := errors.Join(findErr, err); err != nil {
			return nil, err
		}
		size += info.Size()
		if size > MaxChangeBytes {
			return nil, tooManyBytes(path)
		}
		if old.IsTree() {
			old = git.Node{}
		}
		files = append(files, written{path: path, old: old, info: info})
		if !isAttributes(path) {
			governed = append(governed, path)
		}
	}
	attributes, err := db.attributesOf(tree, governed)
	if err != nil {
		return nil, err
	}
	// The user's own settings, such as autocrlf and filters, decide what their files hold.
	theirs := r.git().WithoutLFS().With("GIT_OBJECT_DIRECTORY="+db.ObjectsDir(), git.Alternates(db.Borrowed...)).
		Config("core.splitIndex=false", "core.sparseCheckout=false", "index.sparse=false", "core.untrackedCache=false", "core.safecrlf=false")
	nodes, err := hasher{db: db, git: theirs, source: r.Root, workTree: r.Root, attributes: attributes}.hash(ctx, files)
	if err != nil {
		return nil, err
	}
	for path, n := range nodes {
		edits = append(edits, git.Edit{Path: path, Node: n})
	}
	return db.compare(tree, edits)
}

// listUncommitted fills in what the snapshot's commit holds, if it is one of uncommitted work.
func (s *Snapshot) listUncommitted(ctx context.Context) error {
	if s.entry.Parent == "" {
		return nil
	}
	db, err := s.database()
	if err != nil {
		return err
	}
	s.uncommitted, err = diffTrees(ctx, db.Git, s.entry.Parent, s.Commit, MaxChangeFiles)
	s.Uncommitted = pathsOf(editsOf(s.uncommitted))
	return err
}
