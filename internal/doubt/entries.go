package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// strayEntries finds an entry of a table that gets another value on the side: the task names a different entry that changes,
// and neither it nor a new test names this one.
func strayEntries(c *Change, f *File) (doubts []event.Doubt) {
	if !c.isSmallFix() {
		return nil
	}
	for _, table := range f.ChangedVariables() {
		before := map[string]string{}
		for _, entry := range f.Old.entries(table.Old) {
			before[keyOf(entry)] = ecosystem.Compact(entry.Child("value"))
		}
		changed := slices.DeleteFunc(f.New.entries(table.New), func(entry *syntax.Node) bool {
			return before[keyOf(entry)] == ecosystem.Compact(entry.Child("value"))
		})
		isAskedFor := func(entry *syntax.Node) bool { return c.task.names(keyOf(entry)) || c.task.sharesWord(keyOf(entry)) }
		if !slices.ContainsFunc(changed, isAskedFor) {
			continue
		}
		for _, entry := range changed {
			key := keyOf(entry)
			isTested := slices.ContainsFunc(c.Files, func(test *File) bool { return test.New.NewTestsName(key) })
			if was := before[key]; was != "" && !isAskedFor(entry) && !isTested {
				message := "the entry " + key + " was " + was + " and is now " + short(entry.Child("value")) + "; neither the task nor a new test names it"
				doubts = append(doubts, f.New.doubt(event.CodeResultUntested, entry, true, message))
			}
		}
	}
	return doubts
}

// entries gives the outermost entries of a table whose values are single literals.
func (l language) entries(table *syntax.Node) (found []*syntax.Node) {
	table.Walk(func(n *syntax.Node) bool {
		isEntry := n.Is(l.Kinds.Pairs...)
		if isEntry && l.isLiteral(n.Child("value")) {
			found = append(found, n)
		}
		return !isEntry
	})
	return found
}

func keyOf(entry *syntax.Node) string { return strings.Trim(entry.Child("key").Text(), "\"'`") }
