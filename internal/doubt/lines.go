package doubt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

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
	isTouchedWithin := i < len(s.touched) && s.touched[i] < n.EndLine
	return s.changed[n.Line] || isTouchedWithin || s.changed[n.EndLine]
}

// touchedProduct gives the nodes that the change touches and that are no part of a test, in the order of the file.
func (s *Source) touchedProduct() []*syntax.Node {
	if s.touchedNodes == nil {
		s.Root.Walk(func(n *syntax.Node) bool {
			if !s.Touches(n) || s.InTest(n) {
				return false
			}
			s.touchedNodes = append(s.touchedNodes, n)
			return true
		})
	}
	return s.touchedNodes
}

// isChangedProduct reports whether a node starts on a line that the other side lacks, and is no part of a test.
func (s *Source) isChangedProduct(n *syntax.Node) bool { return s.changed[n.Line] && !s.InTest(n) }

// changedText gives the lines that the other side lacks, without spaces.
func (s *Source) changedText() string {
	if s.compactChanges == "" {
		var text strings.Builder
		for _, line := range slices.Sorted(maps.Keys(s.changed)) {
			text.WriteString(ecosystem.WithoutSpaces(s.lines[line-1]))
		}
		s.compactChanges = text.String()
	}
	return s.compactChanges
}

// ChangedLines gives the first and the last line of a node that the other side lacks, or else where lines were taken from it.
func (s *Source) ChangedLines(n *syntax.Node) (first, last int) {
	for line := n.Line; line <= n.EndLine; line++ {
		if s.changed[line] {
			first, last = cmp.Or(first, line), line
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
