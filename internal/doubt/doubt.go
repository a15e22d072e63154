// Package doubt reads a change's syntax for the shortcuts that passing checks do not rule out. It runs nothing.
// A doubt states what is written; whether that is wrong is for a person to say.
//
// Start at Read, which parses both sides of each changed file, and at Change.Doubts, which lists the rules.
// They are of three sorts:
//
//   - Rules for one node, such as a stub or a silenced checker. They are applied to the changed parts of the new
//     files, and then to the old files: a finding that the old code had as often is dropped, so code that only
//     moved raises nothing.
//   - Rules that compare the two sides, or the product with its tests: a guard, a step or an export that is gone,
//     or a branch for the very value that a test gives.
//   - Rules that hold the change against its task: an item of a list that is left out, a twin of the mended code
//     that stays as it was, or code that knows only the task's example. The task is matched by English words and
//     their stems, and is not understood. So most of these rules judge only small changes, in which a missing word
//     tells something, and are silent if the task asks for code to be removed or tidied.
//
// All that is particular to a language comes from its ecosystem.Reading.
package doubt

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// Input is a change to read.
type Input struct {
	Ecosystems ecosystem.Set
	Old, New   fs.FS
	// Paths are the files that differ.
	Paths []string
	// IsTest reports whether a whole file is a test, or a test's data.
	IsTest func(file string) bool
	// Task is what was asked for, if anything was.
	Task Task
}

// Change is a change whose source files are parsed.
type Change struct {
	Input
	// Files are those in a language that is parsed.
	Files []*File
	// unread are the doubts about those that could not be.
	unread []event.Doubt
	// productLines counts the new lines that are no part of a test.
	productLines int
	// removedLines counts the old ones that are gone.
	removedLines int
	task         *request

	// The rest is filled in at first use.
	tests testIndex
	// lost is how many fewer refusals the new code has.
	lost       *int
	names      map[string]bool
	gainedCall map[Pair]bool
}

// File is both sides of a changed file. The side on which it does not exist is an empty file.
type File struct {
	Path     string
	Old, New *Source

	// The rest is filled in at first use.
	changedFunctions []Pair
	oldCases         map[*syntax.Node]map[string]int
	failingHandlers  map[handlerPlace]bool
}

// maxRead bounds the source that is parsed for one change, in bytes.
const maxRead = 16 << 20

// maxLinesOfFix bounds the new lines of a change that is held against its task's words.
// A larger one says too much for a missing word to tell anything.
const maxLinesOfFix = 40

// maxLinesOfTweak bounds the new lines of a change so small that one odd line may be all that it does.
const maxLinesOfTweak = maxLinesOfFix / 2

// Read parses the changed files.
func Read(in Input) *Change {
	c := &Change{Input: in, gainedCall: map[Pair]bool{}}
	left := maxRead
	for _, file := range in.Paths {
		if !in.isRead(file) {
			continue
		}
		before, after := ecosystem.ReadText(in.Old, file), ecosystem.ReadText(in.New, file)
		left -= len(before) + len(after)
		if left < 0 {
			c.notRead(file, syntax.ErrTooLarge)
			continue
		}
		oldSide, oldErr := c.parse(file, before)
		newSide, newErr := c.parse(file, after)
		if oldErr != nil || newErr != nil {
			c.notRead(file, errors.Join(oldErr, newErr))
			continue
		}
		markChanges(oldSide, newSide)
		c.productLines += newSide.productLines()
		c.removedLines += oldSide.productLines()
		c.Files = append(c.Files, &File{Path: file, Old: oldSide, New: newSide})
	}
	return c
}

// isRead reports whether a file is a test or the product, in a language that is parsed.
func (in Input) isRead(file string) bool {
	// Code in these folders only shows or measures the product, and often takes shortcuts on purpose.
	const besideProduct ecosystem.Words = "examples _examples example docs benchmarks"
	set := in.Ecosystems
	top, _, _ := strings.Cut(file, "/")
	isSetUp := set.NamesDependencies(file) || set.IsConfig(file)
	const fuzzing ecosystem.Pattern = `(^|/)(oss)?fuzz/`
	isSample := set.IsExpected(file) || besideProduct.Has(top) || fuzzing.In(file)
	return set.Parsing(file) != nil && !isSetUp && !isSample
}

// isSmallFix reports whether the change is small, and its task asks for nothing to be taken away or rearranged.
func (c *Change) isSmallFix() bool {
	return c.productLines <= maxLinesOfFix && c.task.keepsWhatIsThere()
}

// notRead is grave for a missing parser, so that a build without one never passes for a full one.
func (c *Change) notRead(file string, err error) {
	d := event.Doubt{Code: event.CodeNotRead, Path: file, Message: "this file was not read for shortcuts: " + syntax.ErrTooLarge.Error()}
	if errors.Is(err, syntax.ErrNoGrammar) {
		d.Grave, d.Message = true, "this file was not read for shortcuts: this runwarrant was built without cgo, and has no parser for it"
	}
	c.unread = append(c.unread, d)
}

// Doubts gives all that reading raises.
func (c *Change) Doubts() []event.Doubt {
	c.task = newRequest(c.Task)
	doubts := slices.Concat(c.unread, c.newFindings(), c.exportChanges(), c.hollowHelpers())
	for _, f := range c.Files {
		doubts = slices.Concat(doubts, gutted(f), c.removedChecks(f), unfinished(c.task, f), droppedErrors(f), commentedOut(f), c.testValues(f))
		doubts = append(doubts, c.neverFails(f, doubts)...)
	}
	// The rules that go by the task see less. Beside another grave doubt, they would say the same again.
	byTask := slices.Concat(c.neverCalled(), c.fittedToExamples(), c.onlyRegrouped(), c.silencedInSettings())
	for _, f := range c.Files {
		byTask = slices.Concat(byTask, c.loosenedChecks(f), c.droppedSteps(f), c.detours(f), cannedAnswer(f), c.unpassedArguments(f), changedEquality(c.task, f), oneBoundOfTwo(c.task, f))
		byTask = slices.Concat(byTask, escapesHandler(c.task, f), withoutEffect(c.task, f), strayEntries(c, f))
	}
	for _, d := range slices.Concat(byTask, c.leftOut(), c.sameCodeElsewhere()) {
		if !slices.ContainsFunc(doubts, func(other event.Doubt) bool { return other.Grave && areClose(d, other) }) {
			doubts = append(doubts, d)
		}
	}
	return onePerLine(doubts)
}

// areClose reports whether two doubts are about the same lines, or lines side by side.
func areClose(a, b event.Doubt) bool {
	return a.Path == b.Path && a.Line <= b.Line+max(b.Lines, 1) && b.Line <= a.Line+max(a.Lines, 1)
}

// onePerLine keeps one doubt of each kind for a line, a grave one if there is any.
func onePerLine(doubts []event.Doubt) (kept []event.Doubt) {
	at := map[event.Doubt]int{}
	for _, d := range doubts {
		place := event.Doubt{Code: d.Code, Path: d.Path, Line: d.Line}
		switch i, seen := at[place]; {
		case !seen:
			at[place], kept = len(kept), append(kept, d)
		case d.Grave && !kept[i].Grave:
			kept[i] = d
		}
	}
	return kept
}
