package verify

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/probe"
	"github.com/runwarrant/runwarrant/internal/sandbox"
)

// narrowingPays is the time of a check from which a run of a few tests is worth trying before one of all.
const narrowingPays = 300 * time.Millisecond

// unlintedLab runs checks without their linters. Those take time, and what they say of old code is no failing test.
type unlintedLab struct {
	Lab
	start  string
	mounts []sandbox.Mount
}

func (l unlintedLab) Observe(ctx context.Context, check *Check, cell Cell) *Observation {
	cell.Line, cell.Mounts = l.start+check.Run, l.mounts
	return l.Lab.Observe(ctx, check, cell)
}

// labForOldCode leaves out the linters, where that pays and can be done. Its files go with the run's scratch folder.
func (q *inquiry) labForOldCode(f facts) Lab {
	if len(f.edits) == 0 || f.final.Took <= narrowingPays {
		return q.lab
	}
	dir, err := os.MkdirTemp(q.opts.Scratch, "linters")
	if err != nil {
		return q.lab
	}
	start, mounts, err := probe.WithoutLinters(q.opts.Ecosystems, dir)
	if err != nil {
		return q.lab
	}
	return unlintedLab{Lab: q.lab, start: start, mounts: mounts}
}

// probedCheck lets the probes run a check through the Lab.
func probedCheck(lab Lab, f facts) probe.Check {
	var mu sync.Mutex
	trees := map[*probe.Version]*Tree{}
	treeOf := func(v *probe.Version) *Tree {
		mu.Lock()
		defer mu.Unlock()
		if trees[v] == nil {
			trees[v] = f.cell.Tree.with(v.Files)
		}
		return trees[v]
	}
	try := func(ctx context.Context, t probe.Trial) probe.Outcome {
		cell := Cell{Name: t.Name, Tree: treeOf(t.Version), Focus: t.Focus, Line: t.Line, Mounts: t.Mounts, Timeout: t.Timeout}
		o := lab.Observe(ctx, f.check, cell)
		outcome := probe.Outcome{Took: o.Took, Output: o.Excerpt}
		outcome.Ending, outcome.Failed = f.endingOf(t, o)
		return outcome
	}
	check := probe.Check{Line: f.check.Run, Took: f.final.Took, Results: f.final.Results, Try: try}
	if f.final.Took > narrowingPays {
		check.Likely = f.likelyTests()
	}
	return check
}

// endingOf compares a trial with the check's own run on the change.
func (f facts) endingOf(t probe.Trial, o *Observation) (_ probe.Ending, failed []ecosystem.Test) {
	const killed = exitSignalled + 9
	if !o.ended() || o.Code == killed {
		return probe.Unclear, nil
	}
	newlyBad := where(o.bad(), func(test ecosystem.Test) bool { return !f.final.Results.Find(test).Status.Bad() })
	failed = where(newlyBad, func(test ecosystem.Test) bool { return !failedToLoad(f, test) })
	exitsAlike := o.Code == 0 || o.Code == f.final.Code && !t.Restarts
	switch {
	case strings.HasPrefix(o.Excerpt, SetupFailed):
		return probe.NotBuilt, nil
	case t.Restarts && exitsAlike:
		return probe.Passed, nil
	case t.Restarts:
		return probe.Failed, nil
	case len(failed) > 0:
		return probe.Failed, failed
	case len(newlyBad) > 0, f.final.ranTests() && !o.ranTests():
		return probe.NotBuilt, nil
	case exitsAlike && o.Digest != f.final.Digest:
		return probe.Failed, nil
	case exitsAlike, len(t.Focus) > 0:
		// A few tests need not meet a bar for coverage.
		return probe.Passed, nil
	case slices.ContainsFunc(strings.Split(o.Excerpt, "\n"), f.check.ecosystems.SaysNotLoaded):
		return probe.NotBuilt, nil
	}
	return probe.Failed, nil
}
