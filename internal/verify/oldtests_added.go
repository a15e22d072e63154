package verify

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/verify/harness"
)

// Where a change only adds tests, the old tests can run on the change's own tree with the new ones left out. That
// spares a compiled language a second build.

// runnerThatLeavesOut gives the check's one runner, if the edits do nothing for it unless the new tests run.
func (f facts) runnerThatLeavesOut() (_ ecosystem.Runner, can bool) {
	if !f.baseline.clean() || len(f.baseline.Results.Runners) != 1 || !f.check.sharesBuilds() {
		return ecosystem.Runner{}, false
	}
	runner := f.check.ecosystems.Runner(f.baseline.Results.Runners[0])
	doesMore := func(e harness.Edit) bool {
		before, after := f.change.sides(e)
		if isUnread := before == nil && !f.change.added(e.Path); isUnread || e.Kind != harness.Test {
			return true
		}
		names, only := runner.AddsOnlyTests(e.Path, before, after)
		return !only || slices.ContainsFunc(names, f.isNamedByTheCode)
	}
	return runner, runner.AddsOnlyTests != nil && !slices.ContainsFunc(f.editsToUndo(), doesMore)
}

// isNamedByTheCode reports whether a changed file of the product has or had a name. A test file might then supply what the product lacks.
func (f facts) isNamedByTheCode(name string) bool {
	return slices.ContainsFunc(f.change.trees.Paths, func(file string) bool {
		if !f.check.ecosystems.IsCode(file) || slices.ContainsFunc(f.edits, func(e harness.Edit) bool { return e.Path == file }) {
			return false
		}
		before, after := f.change.before(file), f.change.after(file)
		isUnread := before == nil && !f.change.added(file) || after == nil && !f.change.deleted(file)
		return isUnread || bytes.Contains(before, []byte(name)) || bytes.Contains(after, []byte(name))
	})
}

// withNewTestsLeftOut gives no run unless just the revision's tests ran in it, and passed.
func withNewTestsLeftOut(ctx context.Context, lab Lab, f facts, old Cell) *Observation {
	const most = 200
	runner, can := f.runnerThatLeavesOut()
	if !can {
		return nil
	}
	isUnknown := func(test ecosystem.Test) bool { return test.Name != "" && f.baseline.Results.Find(test).Status == "" }
	names := map[string]bool{}
	for test := range f.final.Results.All() {
		if isUnknown(test) {
			names[f.check.ecosystems.Declared(test)] = true
		}
	}
	if len(names) == 0 || len(names) > most {
		return nil
	}
	old.Tree, old.Line = f.cell.Tree, runner.LeaveOut(slices.Sorted(maps.Keys(names)))+f.check.Run
	o := lab.Observe(ctx, f.check, old)
	if !o.clean() || len(absent(f.baseline.Results, o.Results)) > 0 {
		return nil
	}
	for test := range o.Results.All() {
		if isUnknown(test) {
			return nil
		}
	}
	return o
}
