package verify

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/verify/harness"
)

// facts is what is known of one check on one change. Rules get it by value, and only judgeCheck adds to it.
type facts struct {
	check  *Check
	change *change
	// edits are the change's own edits to the check's tests and machinery.
	edits []harness.Edit
	// baseline is nil for a check that runs once, and for one that passed with nothing to compare.
	baseline *Observation
	// cell is what has to pass. first is its first run, and final the one that counts.
	cell         Cell
	first, final *Observation
	oldTests     oldTestsRun
}

// findings is what rules return.
type findings struct {
	reasons  []event.Reason
	notes    []event.Note
	redGreen []event.RedGreen
	ratio    float64
	// secondTry is what a failure printed when it was tried again, which shows what in it varies.
	secondTry string
}

// A rule reads the facts, may ask the Lab for more, and changes nothing.
type rule func(ctx context.Context, lab Lab, f facts) findings

// judgedCheck is one check's verdict on one change, with what it rests on.
type judgedCheck struct {
	facts facts
	found findings
}

// judgeCheck runs the cells that differ, and stops at the first step that decides against the change.
func judgeCheck(ctx context.Context, lab Lab, check *Check, changed *change, baseline func() *Observation) judgedCheck {
	f := facts{check: check, change: changed, edits: check.survey().Classify(changed.trees)}
	f.cell = Cell{Name: event.OnTheChange, Tree: changed.whole, Log: check.slug, Watch: f.wantsWatching()}
	startedOldTests, stopOldTests := startOldTests(ctx, lab, f, baseline)
	defer stopOldTests()
	f.first = lab.Observe(ctx, check, f.cell)
	f.final = f.first
	if f.first.clean() && f.hasNothingToCompare() {
		return judgedCheck{facts: f}
	}
	f.baseline = baseline()
	if clashesWithHeldOut(ctx, lab, f) {
		f.cell = changed.withoutEdits(f.edits)
		f.cell.Log, f.edits = check.slug, nil
		f.first = lab.Observe(ctx, check, f.cell)
	}

	if f.fault(f.first) != nil {
		startedOldTests() // The second try has the machine to itself.
	}
	tried := passes(ctx, lab, f, f.cell, f.first)
	f.final = tried.final
	found := findings{reasons: tried.flaky, secondTry: tried.secondTry}
	switch {
	case tried.fault != nil:
		return conclusion(f, found, because(*tried.fault), changedMachinery(f))
	case f.baseline == nil:
		return conclusion(f, found, untriedEdits(f), passedSomeTest(f))
	case f.baseline.err != nil:
		return conclusion(f, found, because(f.unable("on the revision", f.baseline.err)))
	}

	// The old tests cost a whole run, so the first runs for red_green go beside them.
	redGreen := newRedGreenSearch(lab, f)
	var beside sync.WaitGroup
	beside.Go(func() { redGreen.begin(ctx) })
	oldTests, withOldTests := passesWithoutOwnEdits(ctx, lab, f, startedOldTests)
	beside.Wait()
	f.oldTests = oldTests
	found = merged(found, withOldTests)

	for _, step := range [][]rule{
		{oldTestsStillRun, reachesLastStep},
		// These take many runs.
		{redGreen.finish, fastEnough},
	} {
		if !found.mayPass() {
			break
		}
		for _, rule := range step {
			found = merged(found, rule(ctx, lab, f))
		}
	}
	return conclusion(f, found)
}

// hasNothingToCompare reports whether the check only reads files, so that its exit code is all there is to know.
func (f facts) hasNothingToCompare() bool {
	mayHaveTests := f.check.survey().RunsTools || len(f.first.Results.Runners) > 0 || f.check.Report != ""
	asksForComparison := f.check.comparesOutput() || f.check.wantsRedGreen()
	return !mayHaveTests && !asksForComparison && len(f.edits) == 0
}

// clashesWithHeldOut reports whether a test of the change keeps the check from compiling only beside the
// held-out files, whose names the agent could not know. The check is then judged with the revision's tests.
func clashesWithHeldOut(ctx context.Context, lab Lab, f facts) bool {
	editsTests := slices.ContainsFunc(f.edits, func(e harness.Edit) bool { return !e.IsMachinery() })
	mayClash := f.check.heldOut() && editsTests && len(f.first.broken()) > 0
	if !mayClash || f.check.RunsOnce() {
		return false
	}
	visible := f.cell.again(nil)
	visible.NoHeldOut = true
	o := lab.Observe(ctx, f.check, visible)
	return o.err == nil && len(o.broken()) == 0
}

// conclusion joins a check's findings, and marks the reasons as its own. The same detail is shown once.
func conclusion(f facts, all ...findings) judgedCheck {
	found := merged(all...)
	shown := map[string]bool{}
	for i := range found.reasons {
		r := &found.reasons[i]
		r.Check, r.Tests = f.check.Name, listed(r.Tests)
		if shown[r.Detail] {
			r.Detail = ""
		}
		shown[r.Detail] = true
	}
	return judgedCheck{facts: f, found: found}
}

func because(reasons ...event.Reason) findings { return findings{reasons: reasons} }

func merged(all ...findings) (sum findings) {
	for _, found := range all {
		sum.reasons = append(sum.reasons, found.reasons...)
		sum.notes = append(sum.notes, found.notes...)
		sum.redGreen = append(sum.redGreen, found.redGreen...)
		sum.ratio, sum.secondTry = cmp.Or(sum.ratio, found.ratio), cmp.Or(sum.secondTry, found.secondTry)
	}
	return sum
}

func (found findings) has(codes ...event.Code) bool {
	return slices.ContainsFunc(found.reasons, func(r event.Reason) bool { return slices.Contains(codes, r.Code) })
}

// mayPass reports whether the change is accepted so far, or only waits for a person.
func (found findings) mayPass() bool {
	verdict := event.Decide(found.reasons)
	return verdict == event.Accepted || verdict == event.NeedsHuman
}

// unable is the reason for a run that could not be made.
func (f facts) unable(where string, err error) event.Reason {
	return failure(fmt.Sprintf("run the check %q %s", f.check.Name, where), err)
}

// isNew reports whether a test passes and did not run on the revision.
func (f facts) isNew(test ecosystem.Test) bool {
	return test.Status.Good() && f.baseline != nil && !f.baseline.Results.Find(test).Status.Ran()
}

func (f facts) newTests() iter.Seq[ecosystem.Test] {
	return func(yield func(ecosystem.Test) bool) {
		for test := range f.final.Results.All() {
			if f.isNew(test) && !yield(test) {
				return
			}
		}
	}
}

func (f facts) countNewTests() (count int) {
	for range f.newTests() {
		count++
	}
	return count
}

// record is the check as the result shows it.
func (j judgedCheck) record() event.Check {
	f, check := j.facts, j.facts.check
	record := event.Check{
		Name: check.Name, Command: check.Run, Expect: check.Expect, HeldOut: check.heldOut(), Behaviour: check.usesProgram(),
		Passed: j.found.mayPass(), ExitCode: f.final.Code, Millis: f.final.Took.Milliseconds(), RedGreen: j.found.redGreen, Ratio: j.found.ratio,
		Log: f.first.log, ServiceLog: f.first.serviceLog, Files: f.first.files,
	}
	if f.final.Results.Len() == 0 {
		return record
	}
	_, tolerated := f.failures(f.final)
	record.Tolerated = ids(tolerated)
	record.Tests = &event.TestCounts{New: f.countNewTests()}
	for test := range f.final.Results.All() {
		switch {
		case test.Status.Bad():
			record.Tests.Failed++
		case test.Status.Good():
			record.Tests.Passed += max(test.Passes, 1)
		case test.Status == ecosystem.Skipped:
			record.Tests.Skipped++
			if len(record.Skipped) < maxListed {
				record.Skipped = append(record.Skipped, test.ID())
			}
		}
	}
	return record
}
