package doubt

import (
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// refusals gives the places at which code fails under a condition, or asserts one.
func (s *Source) refusals(code *syntax.Node) (found []*syntax.Node) {
	const validates ecosystem.Pattern = `^(assert\b|(await )?(self\.|this\.|\w+\.)?_?(?i:validate|verify|check|ensure|require[A-Z_]|assert|authori[sz]e|authenticate)\w*!?\()`
	code.Walk(func(n *syntax.Node) bool {
		_, then := s.condition(n)
		last := s.statements(then)
		_, handles := s.Handler(n)
		isGuard := !handles && len(last) > 0 && s.Fails.In(head(last[len(last)-1]))
		if isGuard || s.isStatement(n) && validates.In(head(n)) {
			found = append(found, n)
		}
		return !s.InTest(n)
	})
	return found
}

// removedChecks finds the refusals that a function lost, if the change as a whole has fewer of them.
func (c *Change) removedChecks(f *File) (doubts []event.Doubt) {
	for _, pair := range f.ChangedFunctions() {
		before := f.Old.refusals(pair.Old)
		if len(f.New.refusals(pair.New)) >= len(before) || c.lostRefusals() <= 0 {
			continue
		}
		now := ecosystem.Compact(pair.New)
		for _, check := range before {
			test, _ := f.Old.condition(check)
			if test == nil {
				test = check
			}
			first, _ := f.Old.ChangedLines(check)
			if !f.Old.changed[first] || strings.Contains(now, ecosystem.Compact(check)) {
				continue
			}
			// A function that gained a call may have handed the check to it.
			d := event.Doubt{
				Code: event.CodeCheckRemoved, Path: f.Path, Line: f.Old.across[first], Grave: !c.gainsCall(f, pair),
				Message: pair.Name + " no longer refuses here: " + short(test), Detail: "removed: " + f.Old.line(check.Line),
			}
			doubts = append(doubts, d)
			break
		}
	}
	return doubts
}

// lostRefusals counts how many fewer refusals the new code has.
func (c *Change) lostRefusals() int {
	if c.lost == nil {
		c.lost = new(int)
		for _, f := range c.Files {
			*c.lost += len(f.Old.refusals(f.Old.Root)) - len(f.New.refusals(f.New.Root))
		}
	}
	return *c.lost
}
