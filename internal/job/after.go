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

// earlierRuns gathers the accepted work that a job's after names, with all that that builds on in turn.
type earlierRuns struct {
	job *job
	// runs has each after those that it builds on.
	runs []*Ended
}

// commitEarlierWork gives the commit that a job with after starts from, and the packs that hold it.
func commitEarlierWork(ctx context.Context, j *job) (commit string, packs []string, err error) {
	base := j.result.Revision
	if _, err := j.policy.Repo.Resolve(ctx, base); err != nil && packsOf(j.run) != nil {
		return base, nil, nil // A kill came just after it was made.
	}
	e := earlierRuns{job: j}
	if err := e.gather(j.result.After); err != nil {
		return "", nil, err
	}
	combiner, err := workspace.NewCombiner(ctx, j.policy.Repo, j.host.Store.Cache, base)
	if err != nil {
		return "", nil, err
	}
	j.onClose(combiner.Close)
	made, err := e.combine(ctx, combiner, base)
	if err != nil {
		return "", nil, err
	}
	j.result.After = made.Runs
	if len(made.Runs) == 0 {
		return base, nil, nil
	}
	commit, pack, err := combiner.PackEarlierWork(ctx, made)
	return commit, []string{pack}, err
}

func (e *earlierRuns) gather(ids []string) error {
	for _, id := range ids {
		accepted, err := e.accepted(id)
		if err != nil {
			return event.Reason{Code: event.CodeAfterNotAccepted, Verdict: event.NotStarted,
				Message: "it builds on a job that is not accepted: " + err.Error(), Fix: "once that is: runwarrant resume " + e.job.run.ID}
		}
		if slices.ContainsFunc(e.runs, func(known *Ended) bool { return known.Run.ID == accepted.Run.ID }) {
			continue
		}
		if err := e.gather(accepted.Result.After); err != nil {
			return err
		}
		e.runs = append(e.runs, accepted)
	}
	return nil
}

// accepted gives the run, as it was signed, or else the newest accepted revision of it.
func (e *earlierRuns) accepted(id string) (*Ended, error) {
	s := e.job.host.Store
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
			return e.accepted(standIn)
		}
		return nil, fmt.Errorf("run %s is %s", id, result.Verdict)
	}
	_, err = s.Audit(run)
	return &Ended{Run: run, Result: result}, err
}

func (e *earlierRuns) combine(ctx context.Context, combiner *workspace.Combiner, base string) (made workspace.EarlierWork, err error) {
	made.Parent = base
	if made.Tree, err = combiner.TreeOf(base); err != nil {
		return made, err
	}
	for _, earlier := range e.runs {
		r := earlier.Result
		if len(r.Changed)+len(r.Uncommitted) == 0 {
			continue
		}
		change, err := combiner.Load(ctx, workspace.Work{Pack: earlier.Run.Path(store.PackFile), Revision: r.Revision, Tree: r.Tree})
		if err != nil {
			return made, fmt.Errorf("the work of run %s: %w", r.ID, err)
		}
		if len(made.Runs) == 0 && len(r.Uncommitted) > 0 { // --dirty took the same work for each job of the batch.
			made.Uncommitted, e.job.result.Uncommitted = true, r.Uncommitted
			if made.Tree, err = combiner.TreeOf(r.Revision); err != nil {
				return made, err
			}
		}
		merged, err := combiner.Merge(ctx, made.Tree, change)
		if err != nil {
			return made, err
		}
		if len(merged.Conflicts) > 0 {
			return made, conflictInEarlierWork(r.ID, merged.Conflicts)
		}
		made.Tree, made.Runs = merged.Tree, append(made.Runs, r.ID)
	}
	return made, nil
}

func conflictInEarlierWork(id string, conflicts []workspace.Conflict) event.Reason {
	var paths []string
	for _, conflict := range conflicts {
		paths = append(paths, conflict.Path)
	}
	return event.Reason{Code: event.CodeAfterConflict, Verdict: event.NotStarted,
		Message: fmt.Sprintf("the work of run %s conflicts with the rest that this job builds on, in %s", id, report.SomePaths(paths)),
		Fix:     "land those runs, which lets their agents mend it, and run this job on that branch without after"}
}
