package land

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/publish"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// target is what the runs are put on.
type target struct {
	commit string
	// source is the branch that the result is meant for, if there is one.
	source string
	// landing is the one whose tip the target is, if the runs are added to its branch.
	landing *job.Signed
	// beneath holds the runs that earlier landings put on the same branch. Their checks judge this one too.
	beneath []*member
}

func (q *queue) findTarget(ctx context.Context) (err error) {
	onto := q.request.Onto
	var earlier *job.Signed
	if branch := q.request.Branch; branch != "" {
		if q.tip, err = q.repo.Branches().Tip(ctx, branch); err != nil {
			return err
		}
		if run := publish.LandingAt(q.host.Store, branch, q.tip); run != nil {
			if earlier, err = q.host.OpenSigned(run); err != nil {
				return err
			}
			onto = cmp.Or(onto, q.tip.Commit)
		}
	}
	if onto == "" {
		if onto, err = q.commonSource(ctx); err != nil {
			return err
		}
	}
	if q.target.commit, err = q.repo.Resolve(ctx, onto); err != nil {
		return fmt.Errorf("--onto: %w", err)
	}
	q.target.source = q.repo.Branch(ctx, onto)
	if earlier == nil || !q.repo.Branches().Holds(ctx, q.target.commit, q.tip.Commit) {
		return nil
	}
	q.record.Over = earlier.Run.ID
	if q.target.commit == q.tip.Commit {
		q.target.landing = earlier
		q.target.source, q.target.beneath = earlier.State.Branch, q.landedBy(earlier)
	}
	return nil
}

// commonSource gives the branch that the runs started from, or HEAD if they name none that is still there.
func (q *queue) commonSource(ctx context.Context) (string, error) {
	var sources []string
	for _, m := range q.waiting {
		if branch := m.State.Branch; branch != "" && !slices.Contains(sources, branch) {
			sources = append(sources, branch)
		}
	}
	sources = slices.DeleteFunc(sources, func(branch string) bool { return q.repo.Branch(ctx, "refs/heads/"+branch) == "" })
	switch len(sources) {
	case 0:
		return "HEAD", nil
	case 1:
		return "refs/heads/" + sources[0], nil
	}
	return "", fmt.Errorf("these runs started from different branches (%s and %s); name the target with --onto", safetext.Line(sources[0]), safetext.Line(sources[1]))
}

// landedBy gives the runs of a landing and of those beneath it, as far as they are still stored.
func (q *queue) landedBy(landing *job.Signed) (members []*member) {
	open := func(id string) *job.Signed {
		run, err := q.host.Store.Find(id)
		if id == "" || err != nil {
			return nil
		}
		signed, _ := q.host.OpenSigned(run)
		return signed
	}
	for ; landing != nil && landing.Result.Landing != nil; landing = open(landing.Result.Landing.Over) {
		for _, landed := range landing.Result.Landing.Landed {
			if signed := open(cmp.Or(landed.MendedBy, landed.ID)); signed != nil {
				members = append(members, &member{id: landed.ID, Signed: signed})
			} else {
				q.gone = append(q.gone, landed.ID)
			}
		}
	}
	return members
}

// checkBranch refuses a branch that the landing could not be put on. Earlier is the landing that is repeated, if one is.
func (q *queue) checkBranch(ctx context.Context, earlier *store.Run) error {
	branch := q.request.Branch
	switch isAtEarlier := earlier != nil && publish.LandingNamedBy(q.tip) == earlier.ID; {
	case branch == "", isAtEarlier:
		return nil
	case q.tip.Commit == "", q.record.Over != "":
		return q.repo.Branches().CheckMovable(ctx, branch, q.tip.Commit)
	case publish.LandingAt(q.host.Store, branch, q.tip) != nil:
		return fmt.Errorf("the branch %s has commits that the target lacks, and land never forces; leave out --onto to add to it, or name a new one with --branch", safetext.Line(branch))
	}
	return workspace.BranchInUse(branch)
}

// earlierLanding finds the accepted landing of this very request, unless another try could land more.
func (q *queue) earlierLanding() *store.Run {
	if tip := q.target.landing; tip != nil && q.repeats(tip.Result.Landing) {
		return tip.Run
	}
	const lookAt = 20
	looked := 0
	for entry, err := range q.host.Store.Newest() {
		if err != nil || looked == lookAt {
			return nil
		}
		if isOlderThanItsRuns := entry.Err == nil && entry.Created.Before(q.waiting[0].Result.Created); isOlderThanItsRuns {
			return nil
		}
		if entry.Name != job.LandingName || entry.Verdict != event.Accepted {
			continue
		}
		looked++
		run, err := q.host.Store.Find(entry.ID)
		if err != nil {
			continue
		}
		result, err := run.Result()
		if err != nil || result.Landing == nil || result.Landing.Request != q.record.Request {
			continue
		}
		mayPassNow := func(left event.LeftRun) bool {
			return left.Code == event.CodeConflict || left.Code == event.CodeNotChecked
		}
		if isOnBranch := publish.LandingNamedBy(q.tip) == run.ID; isOnBranch || !slices.ContainsFunc(result.Landing.Left, mayPassNow) {
			return run
		}
	}
	return nil
}

// repeats reports whether the request names just the runs that a landing was given, and could land no more of them.
func (q *queue) repeats(earlier *event.Landing) bool {
	var given, named []string
	for _, landed := range earlier.Landed {
		given = append(given, landed.ID)
	}
	for _, left := range q.record.Left {
		named = append(named, left.ID)
	}
	for _, left := range earlier.Left {
		if left.Code != event.CodeClash && !slices.Contains(named, left.ID) {
			return false
		}
		given = append(given, left.ID)
	}
	named = append(named, ids(q.waiting)...)
	slices.Sort(given)
	slices.Sort(named)
	return slices.Equal(given, named)
}
