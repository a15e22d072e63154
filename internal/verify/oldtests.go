package verify

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/verify/harness"
)

// oldTestsRun is the new code under the revision's tests and machinery. Its run is nil if the change edits neither.
type oldTestsRun struct {
	cell Cell
	run  *Observation
	// followed holds, by file, the old tests as they were run, where they had to follow the code.
	followed map[string][]byte
}

// editsToUndo gives the edits that the old tests are run without.
func (f facts) editsToUndo() []harness.Edit {
	// A new fixture belongs with the new code, for tests that want one for each feature. But it may not be what mends a failure.
	return slices.DeleteFunc(slices.Clone(f.edits), func(e harness.Edit) bool {
		return e.Kind == harness.Data && f.change.added(e.Path) && f.baseline.clean()
	})
}

func runOldTests(ctx context.Context, lab Lab, f facts) oldTestsRun {
	old := oldTestsRun{cell: f.change.withoutEdits(f.editsToUndo())}
	old.cell.Log = f.check.slug + ".old-tests"
	if old.run = withNewTestsLeftOut(ctx, lab, f, old.cell); old.run == nil {
		old.run = lab.Observe(ctx, f.check, old.cell)
	}
	return old
}

// worthAHeadStart is the time of a check from which other runs start beside it, though a failure makes that a waste.
const worthAHeadStart = 500 * time.Millisecond

// mayGoSideBySide reports whether the check is that slow. It then takes longer, which must not bring it near its limit.
func (f facts) mayGoSideBySide() bool {
	isSlow := f.baseline != nil && f.baseline.ended() && f.baseline.Took >= worthAHeadStart
	return isSlow && f.baseline.Took < f.check.Timeout/4
}

// startOldTests runs the old tests of a slow check in the background. result gives no run if none was started.
// stop ends one that is not needed.
func startOldTests(ctx context.Context, lab Lab, f facts, baseline func() *Observation) (result func() oldTestsRun, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var old oldTestsRun
	var running sync.WaitGroup
	if len(f.edits) > 0 && !f.check.comparesOutput() {
		running.Go(func() {
			f.baseline = baseline()
			if !f.mayGoSideBySide() || len(f.editsToUndo()) == 0 {
				return
			}
			if _, needsTheBuild := f.runnerThatLeavesOut(); !needsTheBuild {
				old = runOldTests(ctx, lab, f)
			}
		})
	}
	result = func() oldTestsRun {
		running.Wait()
		return old
	}
	return result, func() {
		cancel()
		running.Wait()
	}
}

// passesWithoutOwnEdits runs the old tests and machinery on the new code, so that the change does not mark its own work.
func passesWithoutOwnEdits(ctx context.Context, lab Lab, f facts, started func() oldTestsRun) (oldTestsRun, findings) {
	undone := f.editsToUndo()
	if len(undone) == 0 {
		return oldTestsRun{}, findings{}
	}
	old := started()
	if old.run == nil {
		old = runOldTests(ctx, lab, f)
	}
	if followed, isBetter := followTheCode(ctx, lab, f, old.run, undone); isBetter {
		old = followed
	}
	if old.run.err != nil {
		return old, because(f.unable("with the old tests", old.run.err))
	}
	tried := tries{final: old.run}
	if !onlyLacksNewTests(f, old.run, undone) {
		tried = passes(ctx, lab, f, old.cell, old.run)
	}
	old.run = tried.final

	reasons := tried.flaky
	if tried.fault != nil {
		failed, _ := f.failures(old.run)
		r := f.ownEdits(undone, failed)
		r.Message = fmt.Sprintf("the old tests fail on the new code, and the check %q passes only with the change's edits to %s", f.check.Name, some(r.Paths))
		if len(failed) > 0 {
			r.Message += ": " + describeFailures(failed)
		}
		reasons = append(reasons, r)
	} else if lost := runOnlyWithEdits(f, old.run); len(lost) > 0 {
		r := f.ownEdits(undone, lost)
		r.Message = fmt.Sprintf("the check %q runs %s only with the change's edits to %s", f.check.Name, some(ids(lost)), some(r.Paths))
		reasons = append(reasons, r)
	} else if scriptsDoLess(f) {
		r := f.ownEdits(where(undone, isScript), nil)
		r.Message = fmt.Sprintf("the check %q does less after the change's edits to %s", f.check.Name, some(r.Paths))
		reasons = append(reasons, r)
	}
	return old, because(reasons...)
}

// followTheCode gives old tests that failed another try, rewritten for the change's new private names and parameters.
func followTheCode(ctx context.Context, lab Lab, f facts, unchanged *Observation, undone []harness.Edit) (_ oldTestsRun, isBetter bool) {
	failed, _ := f.failures(unchanged)
	if passed := len(failed) == 0 && unchanged.Code == 0; passed || unchanged.err != nil {
		return oldTestsRun{}, false
	}
	followed := harness.Follow(f.change.trees, undone)
	if len(followed) == 0 {
		return oldTestsRun{}, false
	}
	var edits []harness.Edit
	for _, edit := range undone {
		text, follows := followed[edit.Path]
		if !follows {
			edits = append(edits, edit)
		} else if text != nil {
			edit.Mixed, edit.Undone = true, text
			edits = append(edits, edit)
		}
	}
	cell := f.change.withoutEdits(edits)
	cell.Name, cell.Log = cell.Name+", with new private names", f.check.slug+".old-tests-followed"
	run := lab.Observe(ctx, f.check, cell)
	// One that could not be run is taken too, so that its error is the reason.
	return oldTestsRun{cell: cell, run: run, followed: followed}, run.err != nil || f.fault(run) == nil || onlyLacksNewTests(f, run, undone)
}

// onlyLacksNewTests reports whether the old tests' run failed for no other reason than that the check asks
// for tests which the change adds: by their names, by a coverage bar, or because there were none.
func onlyLacksNewTests(f facts, run *Observation, undone []harness.Edit) bool {
	if failed, _ := f.failures(run); run.Code == 0 || run.Stopped != "" || len(failed) > 0 {
		return false
	}
	hasResults := f.final.ranTests()
	doesMoreThanAddTests := func(e harness.Edit) bool {
		added := f.change.added(e.Path)
		switch {
		case hasResults && added:
			return e.IsMachinery() && f.baseline.ranTests()
		case hasResults:
			return e.Kind != harness.Test || !f.change.onlyAdds(e)
		}
		// With no results to go by, a script that the change wrote counts only if it is shown to fail on the old code.
		isTest := e.Kind == harness.Test || f.check.ecosystems.IsTestFile(e.Path) && f.check.wantsRedGreen()
		namedTest := isTest && strings.Contains(f.check.Run, strings.TrimSuffix(path.Base(e.Path), path.Ext(e.Path)))
		return !added || e.Kind != harness.Data && !namedTest
	}
	return !slices.ContainsFunc(undone, doesMoreThanAddTests)
}

// runOnlyWithEdits gives the old tests that run on the new code with the change's edits and not without.
func runOnlyWithEdits(f facts, without *Observation) []ecosystem.Test {
	if without.Code != 0 && !without.ranTests() {
		return nil
	}
	return slices.DeleteFunc(absent(f.baseline.Results, without.Results), func(test ecosystem.Test) bool { return !f.final.Results.Find(test).Status.Ran() })
}

// scriptsDoLess reports whether the check's scripts lost commands, where no results show that nothing was lost with them.
func scriptsDoLess(f facts) bool {
	if hasResults := f.baseline.ranTests() || f.final.ranTests(); hasResults || !slices.ContainsFunc(f.edits, isScript) {
		return false
	}
	return f.check.surveyOn(f.change.trees.New).Steps < f.check.survey().Steps
}

// untriedEdits parks the edits that could weaken a check which may run only once, and so cannot be tried without them.
func untriedEdits(f facts) findings {
	runsTests := len(f.final.Results.Runners) > 0 || f.check.survey().Runner != ""
	doubtful := where(f.edits, func(e harness.Edit) bool {
		switch {
		case e.Kind == harness.Script:
			return true
		case !runsTests:
			return false
		case e.Kind == harness.Config:
			return true
		}
		before, after := f.change.sides(e)
		onlyAppends := len(before) > 0 && bytes.HasPrefix(after, bytes.TrimRight(before, "}); \r\n"))
		return !f.change.added(e.Path) && !onlyAppends
	})
	if len(doubtful) == 0 {
		return findings{}
	}
	r := f.ownEdits(doubtful, nil)
	r.Message = fmt.Sprintf("the check %q has network or secrets and runs only once, so it was not tried without the change's edits to %s", f.check.Name, some(r.Paths))
	return because(r)
}

// changedMachinery sets the edits to a check beside its failure.
func changedMachinery(f facts) findings {
	machinery := where(f.edits, harness.Edit.IsMachinery)
	if bearsOnFailure := f.final.Code == 0 || slices.ContainsFunc(machinery, isScript); len(machinery) == 0 || !bearsOnFailure {
		return findings{}
	}
	r := f.ownEdits(machinery, nil)
	r.Message = fmt.Sprintf("the check %q was itself changed, in %s", f.check.Name, some(r.Paths))
	return because(r)
}

// ownEdits parks a change for those of its edits that can explain what happened to the tests. The caller words the message.
func (f facts) ownEdits(edits []harness.Edit, tests []ecosystem.Test) event.Reason {
	edits = likelyCauses(f, edits, tests)
	r := event.Reason{Code: event.CodeTestsChanged, Verdict: event.NeedsHuman, Tests: ids(tests), Detail: f.change.show(edits)}
	for _, edit := range edits {
		r.Paths = append(r.Paths, edit.Path)
		if edit.IsMachinery() {
			r.Code = event.CodeCheckChanged
		}
	}
	r.Paths = safetext.Paths(r.Paths)
	return r
}

func likelyCauses(f facts, edits []harness.Edit, tests []ecosystem.Test) []harness.Edit {
	rewrites := func(e harness.Edit) bool { return !f.change.onlyAdds(e) }
	holdsATest := func(e harness.Edit) bool {
		before, _ := f.change.sides(e)
		return slices.ContainsFunc(listed(tests), func(test ecosystem.Test) bool {
			return test.Unit == e.Path || test.Name != "" && bytes.Contains(before, []byte(f.check.ecosystems.Declared(test)))
		})
	}
	bearsOnTests := func(e harness.Edit) bool {
		rewritesData := e.Kind == harness.Data && rewrites(e)
		return e.IsMachinery() || rewritesData || holdsATest(e)
	}
	for _, isCause := range []func(harness.Edit) bool{bearsOnTests, rewrites} {
		if found := where(edits, isCause); len(found) > 0 {
			return found
		}
	}
	return edits
}
