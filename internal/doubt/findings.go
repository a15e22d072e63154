package doubt

import (
	"slices"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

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
			found = append(found, slices.Concat(emptyTest(s, n), c.mockedSubject(s, n))...)
		} else {
			found = append(found, slices.Concat(swallowed(c.task, f, s, n), stub(s, n), fixedCondition(s, n), riggedEquality(c.task, s, n), readsTests(s, n))...)
		}
		return !n.IsComment()
	})
	return found
}

// newFindings gives the findings that the new code has more often than the old. Those on changed lines are named first.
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
