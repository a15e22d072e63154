package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// LandingNamedBy gives the landing that a commit says it is the tip of, or "".
func LandingNamedBy(tip workspace.Tip) string {
	_, rest, _ := strings.Cut(tip.Message, "\n"+landingTrailer)
	id, _, _ := strings.Cut(rest, "\n")
	return id
}

// LandingAt gives the landing that left this very branch at this very commit, or nil. Only such a branch is land's own.
func LandingAt(s *store.Store, branch string, tip workspace.Tip) *store.Run {
	id := LandingNamedBy(tip)
	if id == "" {
		return nil
	}
	run, err := s.Find(id)
	if err != nil {
		return nil
	}
	if record := branchRecord(run, branch); record == nil || record.Commit != tip.Commit {
		return nil
	}
	return run
}

func branchRecord(run *store.Run, branch string) *store.Branch {
	all, _ := run.Branches() // A record that cannot be read makes no branch ours.
	if i := slices.IndexFunc(all, func(p store.Branch) bool { return p.Name == branch }); i >= 0 {
		return &all[i]
	}
	return nil
}

// commitLanding gives each run of a landing its commit, and puts the last on the branch.
func (a *accepted) commitLanding(ctx context.Context, applied *Applied) error {
	r := a.result
	tip, err := a.repo.Branches().Tip(ctx, applied.Branch)
	if err != nil {
		return err
	}
	if over := r.Landing.Over; over != "" {
		if run, err := a.machine.Store.Find(over); err == nil {
			a.follow(branchRecord(run, applied.Branch))
		}
	}
	addsNothing := len(r.Changed) == 0
	isThisLanding := LandingNamedBy(tip) == r.ID || addsNothing && tip.Commit == r.Revision
	applied.Existed = tip.Tree == r.Tree && isThisLanding
	switch {
	case applied.Existed:
		applied.Commit = tip.Commit
	case tip.Commit != "" && tip.Commit != a.over():
		return workspace.BranchInUse(applied.Branch)
	default:
		if applied.Commit, err = a.commitEach(ctx); err != nil {
			return err
		}
		if err := a.repo.Branches().Advance(ctx, applied.Branch, tip.Commit, applied.Commit); err != nil {
			return err
		}
	}
	if addsNothing {
		return nil
	}
	for _, landed := range r.Landing.Landed {
		for _, id := range slices.Compact([]string{landed.ID, cmp.Or(landed.MendedBy, landed.ID)}) {
			// A run that has been removed since has no inbox to leave.
			if run, findErr := a.machine.Store.Find(id); findErr == nil {
				err = cmp.Or(err, run.RecordBranch(store.Branch{Name: applied.Branch, Commit: applied.Commit, Landing: r.ID}))
			}
		}
	}
	return cmp.Or(err, a.run.RecordBranch(store.Branch{Name: applied.Branch, Commit: applied.Commit, Landing: r.ID, Earlier: a.earlier}))
}

// commitEach merges the runs again, and holds each tree to the one that was signed.
func (a *accepted) commitEach(ctx context.Context) (commit string, err error) {
	r := a.result
	combiner, err := workspace.NewCombiner(ctx, a.repo, a.machine.Store.Cache, r.Revision)
	if err != nil {
		return "", err
	}
	defer combiner.Close()
	commit = r.Revision
	tree, err := combiner.TreeOf(commit)
	if err != nil {
		return "", err
	}
	steps := slices.DeleteFunc(slices.Clone(r.Landing.Landed), func(landed event.LandedRun) bool { return landed.Tree == "" })
	for i, landed := range steps {
		one, err := a.openLanded(landed)
		if err != nil {
			return "", err
		}
		change, err := combiner.Load(ctx, workspace.Work{Pack: one.run.Path(store.PackFile), Revision: one.result.Revision, Tree: one.result.Tree})
		if err != nil {
			return "", err
		}
		merged, err := combiner.Merge(ctx, tree, change)
		if err != nil {
			return "", err
		}
		tree = merged.Tree
		if tree != landed.Tree {
			return "", fmt.Errorf("run %s no longer merges to the tree that was verified; land the runs again", landed.ID)
		}
		message := one.words() + one.trailers()
		if i == len(steps)-1 {
			message = one.words() + checksPassed(r) + one.trailers() + a.landingTrailers()
		}
		if commit, err = combiner.Commit(ctx, workspace.NewCommit{Tree: tree, Parents: []string{commit}, Message: message, Date: r.Ended}); err != nil {
			return "", err
		}
	}
	if tree != r.Tree {
		return "", fmt.Errorf("the runs of landing %s do not add up to its tree; land them again", r.ID)
	}
	return commit, nil
}

// openLanded opens the run whose change a landing took, with the words of the run that was named if it mended that.
func (a *accepted) openLanded(landed event.LandedRun) (*accepted, error) {
	run, err := a.machine.Store.Find(cmp.Or(landed.MendedBy, landed.ID))
	if err != nil {
		return nil, err
	}
	one, err := open(a.machine, run)
	if err != nil {
		return nil, err
	}
	if one.evidence != landed.Evidence {
		return nil, fmt.Errorf("run %s is not as it was when it was landed; land the runs again", run.ID)
	}
	if named, err := a.machine.Store.Find(landed.ID); err == nil && landed.MendedBy != "" {
		if first, err := open(a.machine, named); err == nil {
			one.result.Handoff, one.mends = first.result.Handoff, landed.ID
		}
	}
	return one, nil
}
