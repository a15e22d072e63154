package probe

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

// round probes, one at a time, all that a setting reaches and that has not been tried. It takes the shortest way
// to the tests that works: their programs, their runners, or the check's whole line.
func (s *search) round(ctx context.Context, in *setting) {
	hunks := where(open(s, s.hunks), func(h *hunk) bool { return s.reaches(in, h) })
	reached := where(open(s, s.sites), in.reach.ran)
	switches := slices.Concat(where(reached, (*site).hasSwitch), s.branchesOf(hunks))
	if in.restart == nil {
		in = cmp.Or(s.withRestarts(ctx, in, switches, nil), in)
	}
	if alone := in.withRunnersAlone(s.sites); alone != nil && !s.needsAllSteps {
		if s.probeEach(ctx, alone, hunks) {
			return
		}
		s.needsAllSteps = true
		forget(s, reached)
		forget(s, hunks)
	}
	s.probeEach(ctx, in, hunks)
}

func forget[T target](s *search, targets []T) {
	for _, t := range targets {
		s.note(t.state(), notAsked, false)
	}
}

// probeEach undoes the hunks and switches the open sites. If the tests then fail with nothing altered, it takes
// back what seemed held, and reports false.
func (s *search) probeEach(ctx context.Context, in *setting, hunks []*hunk) (isSound bool) {
	const fewHunks = 3
	undo := func(some []*hunk) []*shown {
		return eachAlone(ctx, s, in, some, func(h *hunk) Outcome { return s.withUndone(ctx, in, one(h)) })
	}
	// An undone hunk may spare its site's run. But each may need a build, so many would use up the budget.
	early := min(len(hunks), fewHunks)
	failing := undo(hunks[:early])
	sites := s.sitesToSwitch(in)
	switched := eachAlone(ctx, s, in, sites, func(site *site) Outcome { return s.switched(ctx, in, one(site)) })
	failing = slices.Concat(failing, switched, undo(hunks[early:]))

	// Runners by themselves have had no control yet, so they may be why a probe showed nothing.
	isInDoubt := len(in.runners) > 0 && (anyUntried(s, sites) || anyUntried(s, hunks))
	if len(failing) == 0 && !isInDoubt {
		return true
	}
	if s.stillPasses(ctx, in, slices.Concat(sites, s.branchesOf(hunks))) {
		return true
	}
	for _, t := range failing {
		s.note(t, untried, false)
	}
	return false
}

func anyUntried[T target](s *search, targets []T) bool {
	return slices.ContainsFunc(targets, func(t T) bool { return s.resultOf(t.state()) == untried })
}

// sitesToSwitch gives the sites that get a run in a setting, and notes that the others there have run.
func (s *search) sitesToSwitch(in *setting) (sites []*site) {
	for _, site := range open(s, s.sites) {
		isDear := in.took > quickRun && in.reach.programsOf(one(site), in.out) == nil
		last := len(sites) - 1
		switch {
		case !in.reach.ran(site):
		case s.isSettledByItsHunk(site), site.isIdle(in.reach), site.isAside() && isDear:
			s.note(site.state(), onlyRan, false)
		case last >= 0 && sites[last].file == site.file && sites[last].lines[0] == site.lines[0]:
			// One mutant a line: the last, which is what a condition before it leads to.
			s.note(sites[last].state(), onlyRan, false)
			sites[last] = site
		default:
			sites = append(sites, site)
		}
	}
	return sites
}

func one[T any](item T) []T { return []T{item} }

// eachAlone makes a run for each target, and gives those that are held.
func eachAlone[T target](ctx context.Context, s *search, in *setting, targets []T, run func(T) Outcome) (failing []*shown) {
	next := make(chan T, len(targets))
	for _, t := range targets {
		next <- t
	}
	close(next)
	var workers sync.WaitGroup
	for range cap(s.turns) {
		workers.Go(func() {
			for t := range next {
				if ctx.Err() != nil || time.Now().After(s.deadline) {
					s.note(t.state(), untried, false)
					continue
				}
				result := s.judge(func() Outcome { return run(t) })
				s.note(t.state(), result, result == survived && !in.isWhole())
			}
		})
	}
	workers.Wait()
	for _, t := range targets {
		if s.resultOf(t.state()) == held {
			failing = append(failing, t.state())
		}
	}
	return failing
}

// judge makes a run, and repeats one that fails if that costs little, since it may have been chance.
func (s *search) judge(run func() Outcome) result {
	o := run()
	isCheap := o.Took <= min(quickRun, s.check.Took/10) || s.check.Took <= quickRun
	switch {
	case o.Ending == Passed:
		return survived
	case o.Ending == Failed && (!isCheap || run().Ending == Failed):
		return held
	}
	return untried
}

// confirm tries on all tests what has survived some. whole is nil if the whole check has not been run with marks.
func (s *search) confirm(ctx context.Context, whole *setting) {
	hunks := where(s.hunks, func(h *hunk) bool { return s.unconfirmed[h.state()] })
	sites := where(s.sites, func(site *site) bool { return s.unconfirmed[site.state()] })
	if whole == nil {
		// It has passed without marks. A failure is believed only once a control has passed too.
		whole = &setting{took: s.check.Took}
	}
	undo := func(in *setting, some []*hunk) Outcome { return s.withUndone(ctx, in, some) }
	inText := where(hunks, func(h *hunk) bool { return !s.hasBranch(h) })
	var beside sync.WaitGroup
	beside.Go(func() { together(ctx, s, whole, inText, undo) })
	forSwitches := cmp.Or(s.withRestarts(ctx, whole, slices.Concat(sites, s.branchesOf(hunks)), nil), whole)
	beside.Go(func() { together(ctx, s, forSwitches, where(hunks, s.hasBranch), undo) })
	together(ctx, s, forSwitches, sites, func(in *setting, some []*site) Outcome { return s.switched(ctx, in, some) })
	beside.Wait()
}

// together tries targets in one run of all tests. If that fails, it finds out which of them are to blame.
func together[T target](ctx context.Context, s *search, whole *setting, targets []T, run func(*setting, []T) Outcome) {
	// The first such run has a turn of its own, or all that was found within the budget would be lost.
	if len(targets) == 0 || ctx.Err() != nil || time.Now().After(s.deadline.Add(limit(s.check.Took))) {
		return
	}
	o := run(whole, targets)
	if o.Ending == Passed {
		for _, t := range targets {
			t.state().others = max(t.state().others, len(targets)-1)
			s.note(t.state(), survived, false)
		}
		return
	}
	if left := blame(ctx, s, o.Failed, targets, run); len(left) < len(targets) {
		together(ctx, s, whole, left, run)
	} else if len(targets) > 1 {
		together(ctx, s, whole, targets[:len(targets)/2], run)
		together(ctx, s, whole, targets[len(targets)/2:], run)
	} else if o.Ending == Failed && s.stillPasses(ctx, whole, s.switchOf(targets[0].state())) && run(whole, targets).Ending == Failed {
		s.note(targets[0].state(), held, false)
	}
}

// switchOf gives the site or the branch that alters a target, or none for a hunk that is undone in the text.
func (s *search) switchOf(t *shown) []*site {
	return append(where(s.sites, func(site *site) bool { return site.state() == t }), where(s.branches, func(b *site) bool { return b.hunk != nil && b.hunk.state() == t })...)
}

// blame tries each target alone on the tests that failed, and gives those that are not held by them.
func blame[T target](ctx context.Context, s *search, failed []ecosystem.Test, targets []T, run func(*setting, []T) Outcome) []T {
	if len(failed) == 0 || slices.ContainsFunc(failed, func(test ecosystem.Test) bool { return test.Name == "" }) {
		return targets
	}
	in, _ := s.control(ctx, failed)
	if in == nil {
		return targets
	}
	eachAlone(ctx, s, in, targets, func(t T) Outcome { return run(in, one(t)) })
	left := where(targets, func(t T) bool { return s.resultOf(t.state()) != held })
	for _, t := range left {
		s.note(t.state(), survived, true)
	}
	return left
}
