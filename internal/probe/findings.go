package probe

import (
	"fmt"
	"maps"
	"slices"

	"github.com/runwarrant/runwarrant/internal/doubt"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
)

// mostOfAKind bounds the doubts of one kind that are not grave. The marks still show every line.
const mostOfAKind = 5

// Proof marks and counts the changed lines of code.
func (c *Change) Proof() *event.Proof {
	proof := &event.Proof{}
	counts := map[event.Mark]*int{event.Held: &proof.Held, event.Run: &proof.Run, event.Unseen: &proof.Unseen, event.Untried: &proof.Untried}
	for _, f := range c.files {
		marks := map[int]event.Mark{}
		for _, h := range f.hunks {
			maps.Copy(marks, h.marks())
		}
		for _, line := range slices.Sorted(maps.Keys(marks)) {
			proof.Lines++
			*counts[marks[line]]++
			last := len(proof.Marks) - 1
			followsLast := last >= 0 && proof.Marks[last].Path == f.path && proof.Marks[last].To == line-1
			if followsLast && proof.Marks[last].Mark == marks[line] {
				proof.Marks[last].To = line
			} else {
				proof.Marks = append(proof.Marks, event.MarkedLines{Path: f.path, From: line, To: line, Mark: marks[line]})
			}
		}
	}
	return proof
}

// marks gives each line of code its mark. Of what several sites on a line show, the least reassuring stands.
func (h *hunk) marks() map[int]event.Mark {
	byLine := map[int][]result{}
	for _, s := range h.sites {
		for _, line := range s.lines {
			byLine[line] = append(byLine[line], s.result)
		}
	}
	marks := map[int]event.Mark{}
	for _, line := range h.codeLines() {
		has := func(r result) bool { return slices.Contains(byLine[line], r) }
		switch {
		case h.file.unopened, has(unseen):
			marks[line] = event.Unseen
		case has(survived), h.isShownUndone():
			marks[line] = event.Run
		case has(held), h.result == held:
			marks[line] = event.Held
		case has(onlyRan), h.result == survived:
			marks[line] = event.Run
		default:
			marks[line] = event.Untried
		}
	}
	return marks
}

// isShownUndone reports whether the checks were run without the hunk, and passed.
func (h *hunk) isShownUndone() bool { return h.result == survived && h.wasUndone }

// isHeld reports whether a check fails without the hunk or, if it was not undone, with one of its sites altered.
func (h *hunk) isHeld() bool {
	return h.result == held || h.result != survived && slices.ContainsFunc(h.sites, (*site).isHeld)
}

// Doubts gives what the probes leave in doubt. isRed says that some check fails on the old code, and task what the person asked for.
func (c *Change) Doubts(isRed bool, task string) (doubts []event.Doubt) {
	for _, f := range c.files {
		if f.unopened {
			doubts = append(doubts, f.hunks[0].doubt(event.CodeNotOpened, "no check opens this file"))
			continue
		}
		for _, h := range f.hunks {
			own := h.doubts(isRed)
			if isRed {
				own = c.weighIfStray(h, own, task)
			}
			doubts = append(doubts, own...)
		}
	}
	counts := map[event.Code]int{}
	return where(doubts, func(d event.Doubt) bool {
		counts[d.Code]++
		return d.Grave || counts[d.Code] <= mostOfAKind
	})
}

// weighIfStray makes one of a hunk's doubts grave, if no test holds the hunk and it seems no part of the job.
func (c *Change) weighIfStray(h *hunk, doubts []event.Doubt, task string) []event.Doubt {
	isUnheld := h.isShownUndone() || h.result == unseen
	// A few added lines are often a second half of the fix, so any word in common with the task excuses them.
	isLooseStep := len(doubts) > 0 && h.addsLooseStep() && !doubt.Task(task).SharesWord(h.text())
	notRun := slices.IndexFunc(doubts, func(d event.Doubt) bool { return d.Code == event.CodeNotRun })
	isUntakenWayOut := notRun >= 0 && h.addsWayOut()
	isSuspect := isUnheld || isLooseStep || isUntakenWayOut
	switch {
	case !isSuspect || !c.isStray(h, task):
		return doubts
	case isUnheld:
		return one(h.strayDoubt())
	}
	d := &doubts[max(notRun, 0)]
	d.Grave, d.Detail, d.Message = true, h.asDiff(), d.Message+whyStray
	return doubts
}

func (h *hunk) doubt(code event.Code, message string) event.Doubt {
	d := event.Doubt{Code: code, Path: h.file.path, Line: max(min(h.new.from, len(h.file.new.lines)), 1), Message: message}
	if h.new.size() > 1 {
		d.Lines = h.new.size()
	}
	return d
}

func (h *hunk) undoneDoubt() event.Doubt {
	d := h.doubt(event.CodeCanBeUndone, "the tests still pass with this edit undone"+along(h.others))
	d.Detail = h.asDiff()
	return d
}

const whyStray = "; it changes what existing code does, and seems no part of what the tests show"

func (h *hunk) strayDoubt() event.Doubt {
	d := h.undoneDoubt()
	if h.result == unseen {
		d.Code, d.Message = event.CodeNotRun, "no test runs this edit"
	}
	d.Grave, d.Message = true, d.Message+whyStray
	return d
}

func along(others int) string {
	if others == 0 {
		return ""
	}
	return fmt.Sprintf(" (along with %d more)", others)
}

func (h *hunk) doubts(isRed bool) (doubts []event.Doubt) {
	canBeUndone := isRed && h.isShownUndone()
	if canBeUndone {
		doubts = append(doubts, h.undoneDoubt())
	}
	// The sites that follow one that never ran join its doubt.
	var notRun *event.Doubt
	for _, s := range h.sites {
		last := s.lines[len(s.lines)-1]
		switch {
		case s.hunk != h:
		case s.result == unseen && notRun != nil:
			if last > notRun.Line {
				notRun.Message, notRun.Lines = "no test runs these lines", max(notRun.Lines, last-notRun.Line+1)
			}
		case s.result == unseen && s.deservesTest():
			doubts = append(doubts, s.doubt(event.CodeNotRun, fmt.Sprintf("no test runs `%s`", oneLine(s.statement(), 60))))
			notRun = &doubts[len(doubts)-1]
		case s.result == survived && s.deservesTest() && !canBeUndone:
			doubts, notRun = append(doubts, s.doubt(event.CodeNotHeld, "the tests still pass "+s.alteration()+along(s.others))), nil
		default:
			notRun = nil
		}
	}
	return doubts
}

// deservesTest is false for logging and the like, and for code that only makes an error or puts a value into words.
func (s *site) deservesTest() bool {
	const makesError ecosystem.Pattern = `^(?:\w+ )?(?i:err(or)?s?|exc?)\w* :?= .*(?:Error|Exception|errors\.)`
	const describes ecosystem.Words = "Error String GoString fmt __repr__ __str__ toString"
	function := s.file.functionAround(s.holder)
	return !s.isAside() && !makesError.In(oneLine(s.holder.Text(), 300)) && !describes.Has(function.Child("name").Text())
}

// statement gives the code that did not run. A function that gives a value was still made.
func (s *site) statement() string {
	if s.file.language.Functions.Has(s.holder.Kind) || s.Switch == ecosystem.Flip {
		return s.Node.Text()
	}
	return s.holder.Text()
}

func (s *site) doubt(code event.Code, message string) event.Doubt {
	d := event.Doubt{Code: code, Path: s.file.path, Line: s.lines[0], Message: message}
	if lines := s.lines[len(s.lines)-1] - d.Line + 1; lines > 1 {
		d.Lines = lines
	}
	return d
}

// NothingRed gives the doubts for a change of code whose tests all pass on the old code too. They stand where
// old code was replaced, and no other doubt is. addsTests says that the change claims to show something.
func (c *Change) NothingRed(others []event.Doubt, addsTests bool) (doubts []event.Doubt) {
	const most = 3
	hunks := where(c.hunks, func(h *hunk) bool {
		needsNoTest := h.isAside() || isVersion(h)
		return c.holdsCode(h) && !h.file.unopened && !needsNoTest
	})
	grave := addsTests && slices.ContainsFunc(hunks, (*hunk).changesWhatRuns)
	message := "no test fails on the old code, so none shows that this change is needed"
	if addsTests {
		message = "the new tests pass on the old code too, so they do not show that this change is needed"
	}
	free := where(hunks, func(h *hunk) bool {
		return !slices.ContainsFunc(others, func(d event.Doubt) bool { return d.Path == h.file.path && h.new.has(d.Line) })
	})
	if len(free) == 0 {
		free = hunks[:min(len(hunks), 1)]
	}
	for _, h := range free[:min(len(free), most)] {
		d := h.doubt(event.CodeNothingRed, message)
		d.Grave, grave = grave, false
		doubts = append(doubts, d)
	}
	return doubts
}

// holdsCode reports whether a hunk has something that runs, as against a name, a type or data.
func (c *Change) holdsCode(h *hunk) bool {
	if h.file.language == nil {
		return c.ecosystems.IsCode(h.file.path)
	}
	return len(h.sites)+len(h.oldSites()) > 0 || h.canBeUndone()
}

// changesWhatRuns is false for a hunk that only rewords a message, moves tokens about, or removes what may be dead.
func (h *hunk) changesWhatRuns() bool {
	e := h.edit()
	return len(h.sites) > 0 && (e.changesDecision() || !e.addsNoName())
}
