package verify

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/probe"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// shownByRunning is what running the changed lines has shown.
type shownByRunning struct {
	doubts []event.Doubt
	proof  *event.Proof
	red    redness
}

// doubtsByRunning alters the changed lines, and sees whether the checks notice.
func doubtsByRunning(ctx context.Context, q *inquiry) shownByRunning {
	if q.early != nil {
		if shown, holds := q.early.resultFor(q.checks); holds {
			return shown
		}
	}
	return probeTheChange(ctx, q)
}

func probeTheChange(ctx context.Context, q *inquiry) shownByRunning {
	files := productFiles(q)
	code := probe.Read(q.opts.Ecosystems, files)
	code.NoteUnopened(q.isUnopened)
	probed := where(q.checks, func(j judgedCheck) bool { return j.runsCode() && j.canRunAgain() })
	// The more that visible and quick checks hold, the less is left for the others.
	cost := func(j judgedCheck) []int64 {
		return []int64{int64(len(j.facts.check.Files)), int64(j.facts.final.Took)}
	}
	slices.SortStableFunc(probed, func(a, b judgedCheck) int { return slices.Compare(cost(a), cost(b)) })
	// A check with outside effects may hold what all others miss.
	isBlind := slices.ContainsFunc(q.checks, func(j judgedCheck) bool { return j.runsCode() && j.facts.check.RunsOnce() })

	var ran shownByRunning
	onlyTests := !slices.ContainsFunc(q.change.files, func(f workspace.File) bool { return !q.isTest(f.Path) })
	// An intent may ask how the tests do on the old code, even if only a dependency changed.
	if onlyTests || code.IsEmpty() && q.opts.Contract.Intent == "" {
		return shownByRunning{proof: code.Proof()}
	}
	reds := make([]func() redness, len(probed))
	// The marked code can stand in for the old, and spare it a build. Only an intent asks just how a test fails there.
	marksMayShowRed := q.opts.Contract.Intent == "" && q.changesOnly(files) && code.CanPutBackOldFunctions()
	shownRed := make([]atomic.Bool, len(probed))
	var beside sync.WaitGroup
	for i, j := range probed {
		reds[i] = sync.OnceValue(func() redness {
			if shownRed[i].Load() {
				return redByRunning
			}
			return onOldCode(ctx, q.labForOldCode(j.facts), j)
		})
		if !marksMayShowRed {
			beside.Go(func() { reds[i]() })
		}
	}
	allRed := sync.OnceValue(func() redness { return overallRedness(reds, isBlind) })
	for i, j := range probed {
		check := probedCheck(q.lab, j.facts)
		check.IsRed = func() bool { return reds[i]() == redByRunning }
		check.NothingIsRed = func() bool { return allRed() == noRed }
		if marksMayShowRed && len(j.facts.edits) > 0 && !j.facts.check.wantsRedGreen() {
			check.OldFunctionsFail = func() { shownRed[i].Store(true) }
		}
		code.Probe(ctx, check, q.opts.Scratch)
	}
	beside.Wait()
	if isBlind {
		code.GiveUp()
	}
	ran.red, ran.proof = allRed(), code.Proof()
	ran.doubts = append(code.Doubts(ran.red.isRed(), q.opts.Contract.Task), ownExpectedValues(ctx, q, files, probed)...)
	if ran.red == noRed && slices.ContainsFunc(probed, func(j judgedCheck) bool { return !j.facts.check.comparesOutput() }) {
		addsTests := slices.ContainsFunc(probed, func(j judgedCheck) bool { return j.facts.countNewTests() > 0 && len(j.facts.edits) > 0 })
		ran.doubts = append(ran.doubts, code.NothingRed(ran.doubts, addsTests)...)
	}
	// Each says that no check holds something, and so tells of the held-out ones too.
	anyHeldOut := slices.ContainsFunc(q.checks, func(j judgedCheck) bool { return j.facts.check.heldOut() })
	for i := range ran.doubts {
		ran.doubts[i].HeldOut = anyHeldOut
	}
	return ran
}

// changesOnly reports whether all else that changed is tests and documents.
func (q *inquiry) changesOnly(files []probe.File) bool {
	set := q.opts.Ecosystems
	return !slices.ContainsFunc(q.change.files, func(f workspace.File) bool {
		isGiven := slices.ContainsFunc(files, func(given probe.File) bool { return given.Path == f.Path })
		isProse := !set.IsCode(f.Path) && isDocument(set, f.Path)
		return !isGiven && !isProse && !q.isTest(f.Path)
	})
}

// runsCode reports whether the check tests the project's code, as against reading, linting or timing it.
func (j judgedCheck) runsCode() bool {
	f := j.facts
	return (f.check.survey().RunsCode || f.check.Service != nil || f.final.ranTests()) && f.check.MaxRatio == 0
}

func (j judgedCheck) canRunAgain() bool { return !j.facts.check.RunsOnce() }

// productFiles gives the changed files whose lines a test could hold. A file that moved is compared with what it was.
func productFiles(q *inquiry) (files []probe.File) {
	deleted := where(q.change.files, func(f workspace.File) bool { return q.change.deleted(f.Path) })
	for _, f := range q.change.files {
		edit, isEdit := q.editOf(f.Path)
		if isMachinery := isEdit && edit.IsMachinery(); isMachinery || q.isTest(f.Path) || !q.change.mayBeProduct(f) {
			continue
		}
		was := f.Path
		if q.change.added(f.Path) {
			was = cmp.Or(q.change.movedFrom(f, deleted), was)
		}
		if after := q.change.after(f.Path); after != nil {
			files = append(files, probe.File{Path: f.Path, Old: q.change.before(was), New: after})
		}
	}
	return files
}

// movedFrom finds the deleted file that has most of a new file's lines, if one has more than half.
func (c *change) movedFrom(added workspace.File, deleted []workspace.File) (from string) {
	const mostCompared = 20
	if i := slices.IndexFunc(deleted, func(f workspace.File) bool { return f.OldID == added.NewID }); i >= 0 {
		return deleted[i].Path
	}
	if len(deleted) > mostCompared {
		deleted = where(deleted, func(f workspace.File) bool { return path.Base(f.Path) == path.Base(added.Path) })
	}
	lines := strings.Split(strings.TrimSpace(ecosystem.ReadText(c.trees.New, added.Path)), "\n")
	best := len(lines) / 2
	for _, f := range deleted[:min(len(deleted), mostCompared)] {
		had := map[string]bool{}
		for line := range strings.SplitSeq(ecosystem.ReadText(c.trees.Old, f.Path), "\n") {
			had[line] = line != ""
		}
		if shared := len(where(lines, func(line string) bool { return had[line] })); shared > best {
			best, from = shared, f.Path
		}
	}
	return from
}

// mayBeProduct is false for documents, examples, dependencies, tools' settings and all that has no lines.
func (c *change) mayBeProduct(f workspace.File) bool {
	set := c.ecosystems
	isHidden := strings.HasPrefix(f.Path, ".") || strings.Contains(f.Path, "/.")
	isForTools := isHidden || set.NamesDependencies(f.Path) || set.IsConfig(f.Path)
	top, _, _ := strings.Cut(f.Path, "/")
	isForPeople := !set.IsCode(f.Path) && isDocument(set, f.Path) || ecosystem.OneOf(top, "doc docs example examples bench benches benchmark benchmarks")
	return !f.Binary && !c.deleted(f.Path) && !isForTools && !isForPeople
}

// wantsWatching reports whether only the files that a check opens can tell if it tries a part of the change.
func (f facts) wantsWatching() bool {
	return f.change.seeksDoubts && slices.ContainsFunc(f.change.files, func(file workspace.File) bool {
		hasMarks := probe.HasMarks(f.check.ecosystems, file.Path) && f.check.survey().RunsTools
		return !hasMarks && f.change.mayBeProduct(file) && !f.check.ecosystems.IsTestFile(file.Path) && !f.check.ecosystems.IsExpected(file.Path)
	})
}

// isUnopened reports whether every check was watched, and none so much as named the file.
func (q *inquiry) isUnopened(file string) bool {
	for _, j := range q.checks {
		// Another program may read it for a check that has a socket.
		if used := j.facts.first.used; used == nil || !used.Complete() || used.Uses[file] != 0 || len(j.facts.check.Sockets) > 0 {
			return false
		}
	}
	return len(q.checks) > 0 && (!probe.HasMarks(q.opts.Ecosystems, file) || !slices.ContainsFunc(q.checks, judgedCheck.runsCode))
}
