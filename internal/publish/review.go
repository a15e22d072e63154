package publish

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/runwarrant/runwarrant/internal/machine"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// maxReview bounds the comments that become a task.
const maxReview = 48 << 10

// Review gives, as text, the open review comments on the pull request of a run or of one that it revises.
func Review(ctx context.Context, m *machine.Machine, run *store.Run) (string, error) {
	result, err := run.Result()
	if err != nil {
		return "", err
	}
	record := lastApplied(append([]*store.Run{run}, m.Store.Ancestors(result)...), "")
	if record == nil {
		return "", fmt.Errorf("run %s has no branch of its own, and so no review; first: runwarrant apply %[1]s --pr", run.ID)
	}
	if workspace.FindGH() != nil {
		return "", fmt.Errorf("--review needs GitHub's gh on PATH; install it and run gh auth login")
	}
	repo, err := m.RepoOf(ctx, result)
	if err != nil {
		return "", err
	}
	address, comments, err := workspace.Review(ctx, repo, record.Name, append(record.Earlier, record.Commit))
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for _, c := range comments {
		place := cmp.Or(c.Path, "the whole change")
		if c.Line > 0 {
			place += fmt.Sprint(":", c.Line)
		}
		fmt.Fprintf(&text, "%s, on %s:\n%s\n\n", cmp.Or(c.Author, "Someone"), place, strings.TrimSpace(c.Body))
	}
	switch {
	case len(comments) == 0:
		return "", fmt.Errorf("%s has no open review comment", safetext.Line(address))
	case text.Len() > maxReview:
		return "", fmt.Errorf("the review comments of %s are over %d KiB; resolve some, or say what to do with --task", safetext.Line(address), maxReview>>10)
	}
	return text.String(), nil
}
