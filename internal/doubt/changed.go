package doubt

import (
	"slices"

	"github.com/runwarrant/runwarrant/internal/syntax"
)

// Pair is a function or a variable that is on both sides of the change, with other code.
type Pair struct {
	Name     string
	Old, New *syntax.Node
}

// ChangedFunctions gives the file's changed functions, in the order of the new file. The slice is shared, and must not be changed.
func (f *File) ChangedFunctions() []Pair {
	if f.changedFunctions != nil {
		return f.changedFunctions
	}
	f.changedFunctions = []Pair{}
	for _, key := range f.New.functionKeys() {
		old, function := f.Old.Functions()[key], f.New.Functions()[key]
		if old != nil && f.New.Touches(function) && old.Text() != function.Text() {
			f.changedFunctions = append(f.changedFunctions, Pair{FunctionName(function), old, function})
		}
	}
	return f.changedFunctions
}

// ChangedVariables gives the variables and constants outside all functions that have another value.
func (f *File) ChangedVariables() (pairs []Pair) {
	before := map[string]*syntax.Node{}
	for _, declaration := range f.Old.variables() {
		before[declaration.Child("name", "left").Text()] = declaration
	}
	for _, declaration := range f.New.variables() {
		name := declaration.Child("name", "left").Text()
		if old := before[name]; old != nil && old.Text() != declaration.Text() {
			pairs = append(pairs, Pair{name, old, declaration})
		}
	}
	return pairs
}

func (s *Source) variables() (declarations []*syntax.Node) {
	s.Root.Walk(func(n *syntax.Node) bool {
		if !s.Touches(n) || s.InTest(n) || n.Is(s.Kinds.Functions...) {
			return false
		}
		value := n.Child("value", "right")
		if value != nil && n.Child("name", "left").Is(s.Kinds.Names...) && !value.Is(s.Kinds.Functions...) {
			declarations = append(declarations, n)
		}
		return value == nil
	})
	return declarations
}

// Mentions reports whether code has an identifier.
func (s *Source) Mentions(code *syntax.Node, name string) bool {
	return hasNode(code, func(n *syntax.Node) bool { return isWord(n) && n.Text() == name && !n.Up().Is(s.Kinds.Strings...) })
}

// IsTestLine reports whether a line is part of a test.
func (s *Source) IsTestLine(line int) bool {
	if s.inlineTestLines == nil {
		s.inlineTestLines = s.inlineTests.lines(s.Root.Source)
	}
	return s.isTest || s.inlineTestLines[line]
}

// ChangesTests reports whether the change adds a line to a test in this file.
func (s *Source) ChangesTests() bool {
	return slices.ContainsFunc(s.touched, func(line int) bool { return s.changed[line] && s.IsTestLine(line) })
}

// NewTestsName reports whether a line that the change adds to a test has the word.
func (s *Source) NewTestsName(word string) bool {
	return slices.ContainsFunc(s.touched, func(line int) bool { return s.changed[line] && s.IsTestLine(line) && hasWord(s.lines[line-1], word) })
}

// productLines counts the new lines that are no part of a test.
func (s *Source) productLines() (count int) {
	for line := range s.changed {
		if !s.IsTestLine(line) {
			count++
		}
	}
	return count
}
