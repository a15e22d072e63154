package doubt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// Source is one version of a file, with its language's rules.
type Source struct {
	*ecosystem.Reading
	Path string
	Root *syntax.Node

	isTest      bool
	inlineTests []ecosystem.Part
	lines       []string
	starts      syntax.Lines
	// changed holds the lines that the other side lacks. touched also has those next to a line that only the other side has.
	changed map[int]bool
	touched []int
	// across gives, for each changed line, the line of the other side at which it would stand.
	across map[int]int
	// helpers tells, for the functions of a test file, whether they assert.
	helpers  map[string]bool
	literals map[string][]int
}

func (c *Change) parse(file, text string) (*Source, error) {
	root, err := c.Ecosystems.Parse(file, []byte(text))
	if err != nil {
		return nil, err
	}
	s := &Source{
		Reading: c.Ecosystems.Parsing(file).Syntax.Reading(), Path: file, Root: root, isTest: c.IsTest(file),
		lines: strings.Split(text, "\n"), changed: map[int]bool{}, across: map[int]int{},
	}
	if find := c.Ecosystems.InlineTests(file).Find; find != nil {
		s.inlineTests = find([]byte(text))
	}
	return s, nil
}

// markChanges finds the lines in which two versions differ.
func markChanges(before, after *Source) {
	var oldLine, newLine int
	mark := func(s *Source, line int, other *Source, otherLine int) {
		s.changed[line], s.across[line] = true, max(1, min(otherLine, len(other.lines)-1))
		s.touched, other.touched = append(s.touched, line), append(other.touched, otherLine)
	}
	_, hunks, _ := strings.Cut(string(diff.Diff("a", []byte(before.Root.Source), "b", []byte(after.Root.Source))), "+++ b\n")
	replaced := 0 // the first of the old lines that the new ones stand for
	for line := range strings.Lines(hunks) {
		switch line[0] {
		case '@':
			var count int
			_, _ = fmt.Sscanf(line, "@@ -%d,%d +%d,", &oldLine, &count, &newLine) // The library always writes this form.
			replaced = oldLine
		case '-':
			mark(before, oldLine, after, newLine)
			oldLine++
		case '+':
			mark(after, newLine, before, replaced)
			newLine++
		case ' ':
			oldLine, newLine = oldLine+1, newLine+1
			replaced = oldLine
		}
	}
	// What lost its last line is touched too.
	for _, line := range before.across {
		if !after.changed[line] {
			after.touched = append(after.touched, line-1)
		}
	}
	slices.Sort(before.touched)
	slices.Sort(after.touched)
}

// Changed reports whether the other side lacks a line.
func (s *Source) Changed(line int) bool { return s.changed[line] }

// Touches reports whether the change adds a line to a node, or takes one from it or from beside it.
func (s *Source) Touches(n *syntax.Node) bool {
	i, _ := slices.BinarySearch(s.touched, n.Line)
	return i < len(s.touched) && s.touched[i] <= n.EndLine
}

// hasChangeIn is like Touches, but for a change that only stands beside the node.
func (s *Source) hasChangeIn(n *syntax.Node) bool {
	i, _ := slices.BinarySearch(s.touched, n.Line+1)
	return s.changed[n.Line] || i < len(s.touched) && (s.touched[i] < n.EndLine || s.touched[i] == n.EndLine && s.changed[n.EndLine])
}

// ChangedLines gives the first and the last line of a node that the other side lacks, or else where lines were taken from it.
func (s *Source) ChangedLines(n *syntax.Node) (first, last int) {
	for line := n.Line; line <= n.EndLine; line++ {
		if s.changed[line] {
			if last = line; first == 0 {
				first = line
			}
		}
	}
	if first > 0 {
		return first, last
	}
	first = n.Line
	if i, _ := slices.BinarySearch(s.touched, n.Line+1); i < len(s.touched) {
		first = min(s.touched[i], n.EndLine)
	}
	return first, min(first+1, n.EndLine)
}

// InTest reports whether a node is part of a test.
func (s *Source) InTest(n *syntax.Node) bool {
	return s.isTest || slices.ContainsFunc(s.inlineTests, func(p ecosystem.Part) bool { return p.Start <= n.Start && n.End <= p.End })
}

// doubt makes a doubt about a node, and shows its first line.
func (s *Source) doubt(code event.Code, n *syntax.Node, grave bool, message string) event.Doubt {
	d := event.Doubt{Code: code, Path: s.Path, Line: n.Line, Grave: grave, Message: message, Detail: s.line(n.Line)}
	if n.EndLine > n.Line {
		d.Lines = n.EndLine - n.Line + 1
	}
	return d
}

func (s *Source) found(code event.Code, n *syntax.Node, grave bool, message string) []finding {
	return []finding{{s.doubt(code, n, grave, message), string(code) + message}}
}

func (s *Source) line(number int) string {
	return safetext.Clip(strings.TrimSpace(s.lines[min(number, len(s.lines))-1]), 200)
}

// short is a node's text for a message.
func short(n *syntax.Node) string {
	return safetext.Clip(strings.Join(strings.Fields(head(n)), " "), 60)
}

// head is as much of a node's text as patterns are matched against.
func head(n *syntax.Node) string {
	const limit = 400
	text := n.Text()
	return text[:min(len(text), limit)]
}

func (s *Source) isProse(n *syntax.Node) bool {
	return n.IsComment() && !s.Directive.In(n.Text()) || s.IsProse != nil && s.IsProse(n)
}

func (s *Source) isLiteral(n *syntax.Node) bool {
	return n != nil && n.Named && (n.Is(s.Kinds.Strings...) || n.Is(s.Kinds.Numbers...))
}

// statements gives what a body does: the statements of a block, or else the body itself.
func (s *Source) statements(body *syntax.Node) []*syntax.Node {
	switch {
	case body == nil:
		return nil
	case body.Is(s.Kinds.Blocks...):
		return slices.DeleteFunc(body.Parts(), s.isProse)
	}
	return []*syntax.Node{body}
}

// FunctionName gives the name that a function is declared with or assigned to.
func FunctionName(function *syntax.Node) string {
	name := function.Child("name")
	if name == nil && function != nil && (function.Field == "value" || function.Field == "right") {
		name = function.Up().Child("name", "left", "key")
	}
	return ecosystem.LastName(name.Text())
}

// Functions gives the product's named functions, each under its name and those of what is around it.
func (s *Source) Functions() map[string]*syntax.Node {
	functions := map[string]*syntax.Node{}
	// Of several with one name the last counts, as those before it only declare types.
	for _, n := range slices.Backward(slices.Collect(s.Root.All())) {
		if !n.Is(s.Kinds.Functions...) || FunctionName(n) == "" || n.Child("body") == nil || s.InTest(n) {
			continue
		}
		key := n.Child("receiver").Part(0).Child("type").Text() + "." + FunctionName(n)
		for outer := n.Up(); outer != nil && outer != s.Root; outer = outer.Parent {
			key = outer.Child("trait").Text() + outer.Child("name", "type").Text() + key
		}
		for functions[key] != nil {
			key += "'"
		}
		functions[key] = n
	}
	return functions
}

// isFixed reports whether code names no variable and calls nothing, wrappers such as Some and to_string aside.
func (s *Source) isFixed(code *syntax.Node) bool {
	const wrappers ecosystem.Words = "Ok Some None String Vec new from vec Promise resolve Optional List Map Set of empty Collections " +
		"emptyList emptyMap Decimal Default default dict list set string int int64 float64 byte any NaN"
	for n := range code.All() {
		isCompositeType := n.Field == "type" || n.Up().Child("type").Holds(n)
		if n.Is(s.Kinds.Names...) && !wrappers.Has(n.Text()) && !isCompositeType {
			return false
		}
	}
	return true
}

// unwrapped gives the expression inside brackets, or inside a statement that is nothing else.
func unwrapped(n *syntax.Node) *syntax.Node {
	for n.Is("parenthesized_expression", "expression_statement") {
		n = n.Part(0)
	}
	return n
}

// condition gives what an if tests, and what it then does.
func (s *Source) condition(n *syntax.Node) (test, then *syntax.Node) {
	if !n.Is(s.Kinds.Ifs...) {
		return nil, nil
	}
	if test = n.Child("condition"); test != nil {
		return unwrapped(test), n.Child("consequence")
	}
	return unwrapped(n.Part(1)), n.Part(0) // A if B else C
}

// fails reports whether code can end its function with an error.
func (s *Source) fails(code *syntax.Node) bool {
	for n := range code.All() {
		if n.Named && len(n.Children) > 0 && !n.Is(s.Kinds.Blocks...) && s.Fails.In(head(n)) {
			return true
		}
	}
	return false
}

// functionAt gives the innermost function that a line lies in, passing over those of one line. It is nil outside any.
func (s *Source) functionAt(line int) (function *syntax.Node) {
	s.Root.Walk(func(n *syntax.Node) bool {
		holds := n.Line <= line && line <= n.EndLine
		isFunction := n.Named && n.Is(s.Kinds.Functions...)
		if holds && isFunction && (function == nil || n.Line < n.EndLine) {
			function = n
		}
		return holds
	})
	return function
}
