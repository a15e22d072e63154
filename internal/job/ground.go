package job

import (
	"context"
	"fmt"
	"slices"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/report"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// ground gathers the accepted work that a job's after names, with all that that builds on in turn.
type ground struct {
	job *job
	// runs has each after those that it builds on.
	runs []*Ended
}

// layGround gives the commit that a job with after starts from, and the packs that hold it.
func layGround(ctx context.Context, j *job) (commit string, packs []string, err error) {
	base := j.result.Revision
	if _, err := j.policy.Repo.Resolve(ctx, base); err != nil && packsOf(j.run) != nil {
		return base, nil, nil // A kill came just after it was laid.
	}
	g := ground{job: j}
	if err := g.gather(j.result.After); err != nil {
		return "", nil, err
	}
	combiner, err := workspace.NewCombiner(ctx, j.policy.Repo, j.host.Store.Cache, base)
	if err != nil {
		return "", nil, err
	}
	j.onClose(combiner.Close)
	made, err := g.combine(ctx, combiner, base)
	if err != nil {
		return "", nil, err
	}
	j.result.After = made.Runs
	if len(made.Runs) == 0 {
		return base, nil, nil
	}
	commit, pack, err := combiner.PackGround(ctx, made)
	return commit, []string{pack}, err
}

func (g *ground) gather(ids []string) error {
	for _, id := range ids {
		accepted, err := g.accepted(id)
		if err != nil {
			return event.Reason{Code: event.CodeAfterNotAccepted, Verdict: event.NotStarted,
				Message: "it builds on a job that is not accepted: " + err.Error(), Fix: "once that is: runwarrant resume " + g.job.run.ID}
		}
		if slices.ContainsFunc(g.runs, func(known *Ended) bool { return known.Run.ID == accepted.Run.ID }) {
			continue
		}
		if err := g.gather(accepted.Result.After); err != nil {
			return err
		}
		g.runs = append(g.runs, accepted)
	}
	return nil
}

// accepted gives the run, as it was signed, or else the newest accepted revision of it.
func (g *ground) accepted(id string) (*Ended, error) {
	s := g.job.host.Store
	run, err := s.Find(id)
	if err != nil {
		return nil, err
	}
	result, err := run.Result()
	if err != nil {
		return nil, err
	}
	if result.Verdict != event.Accepted {
		entries, _ := s.Entries(store.Filter{}, false) // Without them, it has no revision.
		if standIn := store.AcceptedRevisions(entries)[id]; standIn != "" && standIn != id {
			return g.accepted(standIn)
		}
		return nil, fmt.Errorf("run %s is %s", id, result.Verdict)
	}
	_, err = s.Audit(run)
	return &Ended{Run: run, Result: result}, err
}

func (g *ground) combine(ctx context.Context, combiner *workspace.Combiner, base string) (made workspace.Ground, err error) {
	made.Parent = base
	if made.Tree, err = combiner.TreeOf(base); err != nil {
		return made, err
	}
	for _, earlier := range g.runs {
		r := earlier.Result
		if len(r.Changed)+len(r.Uncommitted) == 0 {
			continue
		}
		change, err := combiner.Load(ctx, workspace.Work{Pack: earlier.Run.Path(store.PackFile), Revision: r.Revision, Tree: r.Tree})
		if err != nil {
			return made, fmt.Errorf("the work of run %s: %w", r.ID, err)
		}
		if len(made.Runs) == 0 && len(r.Uncommitted) > 0 { // --dirty took the same work for each job of the batch.
			made.Uncommitted, g.job.result.Uncommitted = true, r.Uncommitted
			if made.Tree, err = combiner.TreeOf(r.Revision); err != nil {
				return made, err
			}
		}
		merged, err := combiner.Merge(ctx, made.Tree, change)
		if err != nil {
			return made, err
		}
		if len(merged.Conflicts) > 0 {
			return made, conflictInGround(r.ID, merged.Conflicts)
		}
		made.Tree, made.Runs = merged.Tree, append(made.Runs, r.ID)
	}
	return made, nil
}

func conflictInGround(id string, conflicts []workspace.Conflict) event.Reason {
	var paths []string
	for _, conflict := range conflicts {
		paths = append(paths, conflict.Path)
	}
	return event.Reason{Code: event.CodeAfterConflict, Verdict: event.NotStarted,
		Message: fmt.Sprintf("the work of run %s conflicts with the rest that this job builds on, in %s", id, report.SomePaths(paths)),
		Fix:     "land those runs, which lets their agents mend it, and run this job on that branch without after"}
}
