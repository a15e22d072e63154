package verify

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// earlyProbes are made beside the checks, for a change that edits no test. Its checks are expected to end as their
// baselines did, so those stand in for them. If they end otherwise, the probes are thrown away.
type earlyProbes struct {
	cancel  context.CancelFunc
	running sync.WaitGroup
	stopped atomic.Bool
	// expected is nil if no probes were made.
	expected []judgedCheck
	shown    shownByRunning
}

// startEarlyProbes takes an inquiry that has no checks yet. Call stop afterwards.
func startEarlyProbes(ctx context.Context, q inquiry, baselines []*baseline) *earlyProbes {
	early := &earlyProbes{}
	ctx, early.cancel = context.WithCancel(ctx)
	early.running.Go(func() {
		if q.checks = expectedChecks(q.change, baselines); q.checks != nil {
			early.expected, early.shown = q.checks, probeTheChange(ctx, &q)
		}
	})
	return early
}

// expectedChecks gives the checks as they will be judged if they end as on the revision, or nil if more may be known by then.
func expectedChecks(changed *change, baselines []*baseline) (checks []judgedCheck) {
	for _, base := range baselines {
		check := base.check
		f := facts{check: check, change: changed, cell: Cell{Tree: changed.whole}}
		isPlain := check.survey().RunsTools && check.sharesBuilds() && !check.wantsRedGreen()
		if !isPlain || f.wantsWatching() || len(check.survey().Classify(changed.trees)) > 0 {
			return nil
		}
		checks = append(checks, judgedCheck{facts: f})
	}
	for i := range checks {
		f := &checks[i].facts
		f.baseline = baselines[i].first()
		f.first, f.final = f.baseline, f.baseline
		canStandIn := f.baseline.clean() && f.mayGoSideBySide()
		if checks[i].runsCode() && !canStandIn {
			return nil
		}
	}
	return checks
}

// resultFor gives what the probes showed, if the checks have ended as expected.
func (e *earlyProbes) resultFor(checks []judgedCheck) (_ shownByRunning, holds bool) {
	e.running.Wait()
	return e.shown, !e.stopped.Load() && slices.EqualFunc(e.expected, checks, func(expected, judged judgedCheck) bool {
		runsNoCode := !expected.runsCode() && !judged.runsCode()
		return runsNoCode || sameEnding(expected.facts.final, judged.facts.final)
	})
}

// stop ends the probes, and throws away what they showed.
func (e *earlyProbes) stop() {
	e.cancel()
	e.running.Wait()
	e.stopped.Store(true)
}

// yieldingLab is the Lab of checks that have probes beside them. A failure stops the probes before it is tried again,
// so that a test which goes by the clock is never rejected for their load.
type yieldingLab struct {
	Lab
	early *earlyProbes
}

func (l yieldingLab) Observe(ctx context.Context, check *Check, cell Cell) *Observation {
	o := l.Lab.Observe(ctx, check, cell)
	if !o.clean() {
		l.early.stop()
	}
	return o
}
