package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/runwarrant/runwarrant/internal/git"
)

// earlierWorkSubject starts the message of a commit that holds the work of the runs that a job builds on.
const earlierWorkSubject = "Accepted work that the next commit builds on\n\n"

// isOnlyInPack reports whether a commit is of the kind that a job starts from and that the user's repository lacks.
func isOnlyInPack(c git.Commit) bool {
	return c.Message == uncommittedMessage || strings.HasPrefix(c.Message, earlierWorkSubject)
}

// EarlierWork is the accepted work that a job builds on, merged into the tree that it starts from.
type EarlierWork struct {
	// Parent is the user's commit.
	Parent, Tree string
	// Runs are those whose work it holds, and Uncommitted says that it holds the checkout's too.
	Runs        []string
	Uncommitted bool
}

// PackEarlierWork makes that work a commit, and gives a pack for Pin that lasts until Close. The same work gives the same commit.
func (c *Combiner) PackEarlierWork(ctx context.Context, w EarlierWork) (commit, pack string, err error) {
	parent, err := c.db.Commit(w.Parent)
	if err != nil {
		return "", "", err
	}
	message := earlierWorkSubject + RunTrailer + strings.Join(w.Runs, "\n"+RunTrailer) + "\n"
	if w.Uncommitted {
		message += uncommittedTrailer + "\n"
	}
	if commit, err = c.db.WriteCommit(git.Commit{Tree: w.Tree, Parent: w.Parent, Date: parent.Date, Message: message}); err != nil {
		return "", "", err
	}
	files, err := diffTrees(ctx, c.db.Git, parent.Tree, w.Tree, MaxChangeFiles)
	if err != nil {
		return "", "", err
	}
	p := packer{db: c.db, known: map[string]bool{}}
	p.add(git.PackObject{ID: commit, Kind: git.PackCommit})
	if err := p.addChange(ctx, parent.Tree, files, nil); err != nil {
		return "", "", err
	}
	file, err := os.Create(filepath.Join(c.db.Dir, "earlier.pack"))
	if err != nil {
		return "", "", err
	}
	return commit, file.Name(), errors.Join(c.db.WritePack(file, p.objects), file.Close())
}

// IsEarlierWork reports whether PackEarlierWork made a commit that the repository has been given.
func IsEarlierWork(ctx context.Context, r *Repo, commit string) bool {
	subject, err := r.git().Line(ctx, "log", "-1", "--no-show-signature", "--format=%s", "--end-of-options", commit)
	return err == nil && subject == strings.TrimSpace(earlierWorkSubject)
}
