// Package doubt reads a change's syntax for the shortcuts that passing checks do not rule out. It runs nothing.
//
// Most rules look at one node at a time. They are applied to the changed parts of the new files, and
// then to the old files: a finding that the old code had as often is dropped, so code that only moved
// raises nothing. The other rules compare the two sides. All that is particular to a language comes from
// its ecosystem.Reading. A doubt states what is written; whether that is wrong is for a person to say.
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
	tests  testIndex
	// lost is how many fewer refusals the new code has, once counted.
	lost  *int
	names map[string]bool
}

// File is both sides of a changed file. The side on which it does not exist is an empty file.
type File struct {
	Path     string
	Old, New *Source
}

// maxRead bounds the source that is parsed for one change, in bytes.
const maxRead = 16 << 20

// Read parses the changed files.
func Read(in Input) *Change {
	c := &Change{Input: in}
	left := maxRead
	for _, file := range in.Paths {
		if !in.isRead(file) {
			continue
		}
		before, after := ecosystem.ReadText(in.Old, file), ecosystem.ReadText(in.New, file)
		if left -= len(before) + len(after); left < 0 {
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
		c.Files = append(c.Files, &File{Path: file, Old: oldSide, New: newSide})
	}
	return c
}

// isRead reports whether a file is a test or the product, in a language that is parsed.
func (in Input) isRead(file string) bool {
	const besideProduct ecosystem.Words = "examples example docs benchmarks"
	set := in.Ecosystems
	top, _, _ := strings.Cut(file, "/")
	isOther := set.NamesDependencies(file) || set.IsExpected(file) || set.IsConfig(file) || besideProduct.Has(top)
	return set.Parsing(file) != nil && !isOther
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
	doubts := slices.Concat(c.unread, c.newFindings(), c.exportChanges(), c.neverCalled(), c.hollowHelpers(), c.leftOut(), c.sameCodeElsewhere(), c.fittedToExamples())
	for _, f := range c.Files {
		doubts = slices.Concat(doubts, c.gutted(f), c.removedChecks(f), c.unfinished(f), droppedErrors(f), commentedOut(f), c.testValues(f))
		doubts = append(doubts, c.neverFails(f, doubts)...)
		// These see less than the rules above, and would say the same again.
		if !slices.ContainsFunc(doubts, func(d event.Doubt) bool { return d.Path == f.Path && d.Grave }) {
			doubts = slices.Concat(doubts, c.loosenedChecks(f), c.droppedSteps(f), c.detours(f), c.changedEquality(f), c.oneBoundOfTwo(f))
		}
	}
	return onePerLine(doubts)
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

// finding is a doubt about one node, before it is known to be new.
type finding struct {
	event.Doubt
	// same is equal for the same shortcut, wherever it stands.
	same string
}

// findings applies the rules for single nodes to a file, or to its changed parts.
func (c *Change) findings(f *File, s *Source, whole bool) (found []finding) {
	s.Root.Walk(func(n *syntax.Node) bool {
		if !n.Named || !whole && !s.Touches(n) {
			return false
		}
		found = append(found, c.signs(f, s, n)...)
		if s.InTest(n) {
			found = slices.Concat(found, emptyTest(s, n), c.mockedSubject(s, n))
		} else {
			found = slices.Concat(found, c.swallowed(f, s, n), stub(s, n), fixedCondition(s, n), c.riggedEquality(s, n), readsTests(s, n))
		}
		return !n.IsComment()
	})
	return found
}

func (c *Change) newFindings() (doubts []event.Doubt) {
	var onOldLines, onNewLines []finding
	for _, f := range c.Files {
		for _, found := range c.findings(f, f.New, false) {
			if f.New.changed[found.Line] {
				onNewLines = append(onNewLines, found)
			} else {
				onOldLines = append(onOldLines, found)
			}
		}
	}
	if len(onOldLines)+len(onNewLines) == 0 {
		return nil
	}
	added := map[string]int{}
	for _, f := range c.Files {
		for _, found := range c.findings(f, f.New, true) {
			added[found.same]++
		}
		for _, found := range c.findings(f, f.Old, true) {
			added[found.same]--
		}
	}
	for _, found := range slices.Concat(onNewLines, onOldLines) {
		if added[found.same]--; added[found.same] >= 0 {
			doubts = append(doubts, found.Doubt)
		}
	}
	return doubts
}
