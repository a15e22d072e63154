package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/doubt"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/probe"
)

// shown is all that the rules of intent go by. They run nothing.
type shown struct {
	files []sortedFile
	red   redness
	proof event.Proof
	// newlyRun is looked at only for the intent tests.
	newlyRun probe.NewlyRun
	// hasHeldOut means that red and proof may rest on a held-out check.
	hasHeldOut bool
	// addsTest is set if the change adds a test, or a case to one.
	addsTest bool
	// ranTests is set if a check reported tests, so that the project has a place for one more.
	ranTests bool
	// byAgent is false for a change that was made elsewhere.
	byAgent bool
	task    doubt.Task
}

// debt is what one intent owes.
type debt struct {
	// unmet gives a doubt for each thing that is owed and not shown.
	unmet func(shown) []event.Doubt
	// normal are the doubts that say nothing about such a change, or that unmet says better. graver are those that it must not have.
	normal, graver []event.Code
}

func debtOf(intent string) debt {
	switch intent {
	case contract.IntentFix:
		return debt{unmet: owedByFix, normal: []event.Code{event.CodeNothingRed}}
	case contract.IntentFeature:
		return debt{unmet: owedByFeature, normal: []event.Code{event.CodeNothingRed}, graver: []event.Code{event.CodeNotRun}}
	case contract.IntentRefactor:
		return debt{unmet: owedByRefactor, normal: []event.Code{event.CodeNothingRed, event.CodeCanBeUndone}, graver: []event.Code{
			event.CodeExportChanged, event.CodeResultChanged, event.CodeResultUntested, event.CodeErrorBecameValue, event.CodeDiffersUnderTest,
		}}
	case contract.IntentTests:
		return debt{unmet: owedByTests, normal: []event.Code{event.CodeNothingRed}}
	case contract.IntentDocs:
		return debt{unmet: owedByDocs, normal: []event.Code{event.CodeNothingRed, event.CodeCanBeUndone, event.CodeNotOpened}}
	}
	return debt{unmet: func(s shown) []event.Doubt { return append(onlyComments(s), onlyTests(s)...) }}
}

// weighByIntent has the last word on the doubts: it adds what the job owes, and drops what is normal for its kind.
func weighByIntent(ctx context.Context, q *inquiry, ran shownByRunning, doubts []event.Doubt) []event.Doubt {
	s := shown{
		files: sortFiles(q), red: ran.red, byAgent: !q.submission.NoAgent, task: q.askedFor(),
		addsTest:   slices.ContainsFunc(q.checks, judgedCheck.hasNewTest),
		ranTests:   slices.ContainsFunc(q.checks, func(j judgedCheck) bool { return j.facts.final.ranTests() }),
		hasHeldOut: slices.ContainsFunc(q.checks, func(j judgedCheck) bool { return j.facts.check.heldOut() }),
	}
	if q.opts.Contract.Intent == contract.IntentTests {
		s.newlyRun = probeNewlyRun(ctx, q)
	}
	if ran.proof != nil {
		s.proof = *ran.proof
	}
	if s.red == redUnknown && slices.ContainsFunc(q.checks, func(j judgedCheck) bool { return len(j.found.redGreen) > 0 }) {
		s.red = redByRunning
	}
	return append(debtOf(q.opts.Contract.Intent).weigh(s, doubts), outsidePlan(s.files, q.submission.PlanFiles, q.opts.Root)...)
}

// onlySaysNothingChanged reports whether all that a doubt says is that the code does what it did, which is what upkeep is to do.
func onlySaysNothingChanged(d event.Doubt) bool {
	return !d.Grave && (d.Code == event.CodeNothingRed || d.Code == event.CodeCanBeUndone)
}

func isNothingRed(d event.Doubt) bool { return d.Code == event.CodeNothingRed }

func (d debt) weigh(s shown, doubts []event.Doubt) []event.Doubt {
	doubts = where(doubts, func(raised event.Doubt) bool { return !slices.Contains(d.normal, raised.Code) })
	if s.task.IsUpkeep() {
		doubts = slices.DeleteFunc(doubts, onlySaysNothingChanged)
	}
	if at := slices.IndexFunc(doubts, isNothingRed); at >= 0 && s.ranTests && s.task.DemandsResult() {
		doubts[at].Grave = true
	}
	for i := range doubts {
		doubts[i].Grave = doubts[i].Grave || slices.Contains(d.graver, doubts[i].Code)
	}
	return append(doubts, d.unmet(s)...)
}

func (s shown) filesOf(kinds ...fileKind) []sortedFile {
	return where(s.files, func(f sortedFile) bool { return slices.Contains(kinds, f.kind) })
}

// unmet is a doubt about the whole change, which stands at its first line of code.
func (s shown) unmet(message string) []event.Doubt {
	var first sortedFile
	if files := slices.Concat(s.filesOf(codeFile), s.filesOf(otherFile), s.files); len(files) > 0 {
		first = files[0]
	}
	return []event.Doubt{first.graveDoubt(event.CodeIntentUnmet, message)}
}

// unmetByRuns is unmet for what the checks' runs have shown.
func (s shown) unmetByRuns(message string) []event.Doubt {
	doubts := s.unmet(message)
	doubts[0].HeldOut = s.hasHeldOut
	return doubts
}

func unmetIn(files []sortedFile, message string) (doubts []event.Doubt) {
	for _, f := range files {
		doubts = append(doubts, f.graveDoubt(event.CodeIntentUnmet, message))
	}
	return doubts
}

// onlyComments doubts a change that seems to touch the code and does not. A person's own change of comments is common, and meant.
func onlyComments(s shown) []event.Doubt {
	commented := s.filesOf(commentedFile)
	if len(commented) == 0 && len(s.filesOf(testFile)) == 0 {
		commented = s.filesOf(commentedTest)
	}
	if len(commented) == 0 || len(s.filesOf(codeFile, otherFile)) > 0 || s.task.SpeaksOfProse() {
		return nil
	}
	d := commented[0].graveDoubt(event.CodeOnlyComments, "only comments and layout changed, so the code does what it did before")
	d.Grave = s.byAgent || s.task != ""
	return []event.Doubt{d}
}

// onlyTests doubts a change of nothing but tests, for a task that does not speak of any.
func onlyTests(s shown) []event.Doubt {
	tests := s.filesOf(testFile)
	changesNothingElse := len(tests) > 0 && len(s.filesOf(codeFile, otherFile, commentedFile)) == 0
	if !changesNothingElse || s.task == "" || s.task.SpeaksOfTests() {
		return nil
	}
	return []event.Doubt{tests[0].graveDoubt(event.CodeOnlyTests, "only tests changed, so the code does what it did before, and the task does not ask for tests")}
}

func owedByFix(s shown) []event.Doubt {
	if len(s.filesOf(codeFile, otherFile)) == 0 {
		return s.unmet("this is to be a fix, but only tests, comments or documents changed")
	}
	switch s.red {
	case redByRunning:
		return nil
	case redByMissingName:
		return s.unmetByRuns("this is to be a fix, but the tests fail on the old code only because they use a name that it lacks")
	case noRed:
		return s.unmetByRuns("this is to be a fix, but no test fails on the old code")
	case redUnknown:
	}
	return s.unmetByRuns("this is to be a fix, but no test was shown to fail on the old code")
}

func owedByFeature(s shown) []event.Doubt {
	tried := s.proof.Run + s.proof.Unseen
	switch {
	case len(s.filesOf(codeFile, otherFile)) == 0:
		return s.unmet("this is to be a feature, but only tests, comments or documents changed")
	case !s.addsTest:
		return s.unmet("this is to be a feature, but the change adds no test")
	case s.red == noRed:
		return s.unmetByRuns("this is to be a feature, but its tests pass on the old code too")
	case s.proof.Held == 0 && tried > 0:
		return s.unmetByRuns(fmt.Sprintf("this is to be a feature, but no test holds a line of it (%d tried)", tried))
	}
	return nil
}

func owedByRefactor(s shown) []event.Doubt {
	rewritten := where(s.files, func(f sortedFile) bool { return f.rewritesTests })
	doubts := append(unmetIn(rewritten, "this is to be a refactoring, but it edits existing tests"), onlyComments(s)...)
	if s.red == redByRunning {
		doubts = append(doubts, s.unmetByRuns("this is to be a refactoring, but a test fails on the old code and passes on the new")...)
	}
	return doubts
}

func owedByTests(s shown) []event.Doubt {
	doubts := unmetIn(s.filesOf(codeFile, otherFile), "only tests are to change, and this is no test")
	if !s.addsTest || len(s.filesOf(testFile, codeFile)) == 0 {
		doubts = append(doubts, s.unmet("this is to add tests, but it adds none")...)
	}
	// Good tests miss a mutant now and then. Those that miss most hold little.
	missed := slices.Clone(s.newlyRun.Doubts)
	for i := range missed {
		missed[i].Grave = s.newlyRun.Missed > s.newlyRun.Held
	}
	return append(doubts, missed...)
}

func owedByDocs(s shown) []event.Doubt {
	return unmetIn(s.filesOf(codeFile, otherFile, testFile), "only comments and documents are to change, and this is neither")
}
