package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// logs matches a call that only tells of something.
const logs ecosystem.Pattern = `^(self\.|this\.|\w+\.)?(?i:_?(s?log|logger|logging|console|warnings|traceback|debug)\b|fmt\.F?print|e?print|(warn|error|info)!|System\.(out|err)|\w+\.printStackTrace)`

// swallowed finds a handler that neither passes its error on nor makes anything of it.
func (c *Change) swallowed(f *File, s *Source, n *syntax.Node) []finding {
	h, is := s.Handler(n)
	if !is || h.Body == nil || s.fails(h.Body) || s.usesError(h) {
		return nil
	}
	givesUp := !slices.ContainsFunc(s.statements(h.Body), func(statement *syntax.Node) bool {
		return !logs.In(statement.Text()) && s.calls(statement) && !s.isFixed(statement) && !statement.Holds(n)
	})
	at := n
	if h.Body.Holds(n) {
		at = h.Body
	}
	var found []finding
	switch {
	case h.CatchesAll:
		found = s.found(event.CodeErrorSwallowed, at, givesUp && !s.refusesAsUsual(h), "any error here is caught, and not passed on")
	case givesUp:
		found = s.found(event.CodeErrorSwallowed, at, false, "an error here is caught, and not passed on")
	default:
		return nil
	}
	found[0].Grave = found[0].Grave || givesUp && c.Task.wantsFailuresSeen() && f.usedToFail(s, n)
	// What is tried belongs to the doubt, as much as the handler.
	if try := n.Up(); try.Child("body") != nil && try.Child("body").End <= n.Start {
		found[0].Line, found[0].Lines = try.Line, n.EndLine-try.Line+1
		found[0].Grave = found[0].Grave || givesUp && (f.wrapsOldCode(s, try.Child("body"), n) || c.hidesOldFailure(f, s, h))
	}
	return found
}

// usedToFail reports whether the old code had a handler that starts alike at this place, and passed the error on.
func (f *File) usedToFail(s *Source, handler *syntax.Node) bool {
	return slices.ContainsFunc(f.Old.handlers(f.Old.Root), func(old ecosystem.Handler) bool {
		isSame := f.Old.line(old.Body.Up().Line) == s.line(handler.Line) && FunctionName(f.Old.functionAt(old.Body.Line)) == FunctionName(s.functionAt(handler.Line))
		return isSame && f.Old.Touches(old.Body) && f.Old.fails(old.Body)
	})
}

// hidesOldFailure reports whether a function that had no handler now answers an error with a made-up value or by going on, unasked.
func (c *Change) hidesOldFailure(f *File, s *Source, h ecosystem.Handler) bool {
	const emptyValue, goesOn ecosystem.Pattern = `\[\]|\{\}`, `^(continue|pass);?$|^$`
	last := h.Body.Part(-1)
	isMadeUp := s.isFixed(last) && (len(s.values(last)) > 0 || emptyValue.In(last.Text())) || s.givesFixedValue(last) && !s.isFixed(last)
	return (isMadeUp || goesOn.In(last.Text())) && c.Task.wantsFailuresSeen() && slices.ContainsFunc(f.ChangedFunctions(), func(pair Pair) bool {
		return pair.New.Holds(h.Body) && len(f.Old.handlers(pair.Old)) == 0
	})
}

// refusesAsUsual reports whether a handler gives no value, as its function already did for input that it cannot take.
func (s *Source) refusesAsUsual(h ecosystem.Handler) bool {
	const givesNothing ecosystem.Pattern = `^return(undefined|null|None);?$`
	answer := ecosystem.Compact(h.Body.Part(-1))
	if !givesNothing.In(answer) {
		return false
	}
	for n := range h.Body.Inside(s.Kinds.Functions...).All() {
		if n.EndLine < h.Body.Line && !s.changed[n.Line] && n.Is(s.Kinds.Returns...) && ecosystem.Compact(n) == answer {
			return true
		}
	}
	return false
}

func (s *Source) handlers(code *syntax.Node) (found []ecosystem.Handler) {
	for n := range code.All() {
		if h, is := s.Handler(n); is && h.Body != nil {
			found = append(found, h)
		}
	}
	return found
}

// neverFails finds a function that passed an error on, and now still gets one but always reports success.
// It is for the languages in which an error is a value, and leaves out the functions that have such a doubt already.
func (c *Change) neverFails(f *File, others []event.Doubt) (doubts []event.Doubt) {
	s := f.New
	if s.DropsError == nil {
		return nil
	}
	for _, pair := range f.ChangedFunctions() {
		body := pair.New.Child("body")
		passedOn := slices.ContainsFunc(f.Old.handlers(pair.Old), func(h ecosystem.Handler) bool { return f.Old.fails(h.Body) })
		isKnown := slices.ContainsFunc(others, func(d event.Doubt) bool {
			isInside := d.Path == f.Path && pair.New.Line <= d.Line && d.Line <= pair.New.EndLine
			return isInside && d.Code == event.CodeErrorSwallowed
		})
		if !passedOn || isKnown || body.Part(-1) == nil {
			continue
		}
		succeeds := !s.fails(body) && s.isFixed(body.Part(-1)) && len(body.Part(-1).Parts()) > 0 && !c.gainsCall(f, pair)
		for line := pair.New.EndLine; succeeds && line > body.Line; line-- {
			if s.changed[line] && hasWord(strings.ToLower(s.line(line)), "err") {
				message := pair.Name + " used to pass an error on, and now reports success whatever happens"
				doubts = append(doubts, event.Doubt{Code: event.CodeErrorSwallowed, Path: f.Path, Line: line, Grave: true, Message: message, Detail: s.line(line)})
				break
			}
		}
	}
	return doubts
}

// wrapsOldCode reports whether a new handler was put around code that is as it was.
func (f *File) wrapsOldCode(s *Source, tried, handler *syntax.Node) bool {
	old := ecosystem.WithoutSpaces(f.Old.Root.Source)
	return s.changed[handler.Line] && !slices.ContainsFunc(s.statements(tried), func(n *syntax.Node) bool {
		return !strings.Contains(old, ecosystem.Compact(n))
	})
}

func (s *Source) calls(code *syntax.Node) bool {
	for n := range code.All() {
		if n.Is(s.Kinds.Calls...) {
			return true
		}
	}
	return false
}

// usesError reports whether a handler does more with its error than log it or compare it with nothing.
func (s *Source) usesError(h ecosystem.Handler) (uses bool) {
	h.Body.Walk(func(n *syntax.Node) bool {
		isUse := n.Is(s.Kinds.Names...) && n.Text() == h.Error && n.Field != "left" && n.Up().Child("left").Text() != "_"
		uses = uses || isUse || n.Is(s.Kinds.Returns...) && len(n.Parts()) == 0 && s.hasNamedError(n, h.Error)
		return !n.Is(s.Kinds.Calls...) || !logs.In(head(n))
	})
	return uses
}

// hasNamedError reports whether a bare return gives the error back, because it is one of the function's results.
func (s *Source) hasNamedError(n *syntax.Node, name string) bool {
	return hasWord(n.Inside(s.Kinds.Functions...).Child("result").Text(), name)
}

// droppedErrors finds the calls whose error the old code looked at, and the new code throws away.
func droppedErrors(f *File) (doubts []event.Doubt) {
	s := f.New
	if s.DropsError == nil || s.isTest {
		return nil
	}
	removed := f.Old.changedText()
	s.Root.Walk(func(n *syntax.Node) bool {
		if n.Named && s.changed[n.Line] && !s.InTest(n) && s.DropsError(n, removed) {
			doubts = append(doubts, s.doubt(event.CodeErrorSwallowed, n, true, "the old code passed this error on, and the new code drops it"))
		}
		return s.Touches(n)
	})
	return doubts
}

// refusals gives the places at which code fails under a condition, or asserts one.
func (s *Source) refusals(code *syntax.Node) (found []*syntax.Node) {
	const validates ecosystem.Pattern = `^(assert\b|(await )?(self\.|this\.|\w+\.)?_?(?i:validate|verify|check|ensure|require[A-Z_]|assert|authori[sz]e|authenticate)\w*!?\()`
	code.Walk(func(n *syntax.Node) bool {
		_, then := s.condition(n)
		last := s.statements(then)
		_, handles := s.Handler(n)
		isGuard := !handles && len(last) > 0 && s.Fails.In(head(last[len(last)-1]))
		if isGuard || n.Named && n.Up().Is(s.Kinds.Blocks...) && validates.In(head(n)) {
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

func (c *Change) lostRefusals() int {
	if c.lost == nil {
		c.lost = new(int)
		for _, f := range c.Files {
			*c.lost += len(f.Old.refusals(f.Old.Root)) - len(f.New.refusals(f.New.Root))
		}
	}
	return *c.lost
}

// gainsCall reports whether a function newly calls one that the change declares or changes.
func (c *Change) gainsCall(f *File, pair Pair) bool {
	before := ecosystem.Compact(pair.Old)
	for n := range pair.New.All() {
		if n.Is(f.New.Kinds.Calls...) && c.changedNames()[Callee(n)] && !strings.Contains(before, Callee(n)) {
			return true
		}
	}
	return false
}

// Callee gives the last name of what a call calls.
func Callee(call *syntax.Node) string {
	return ecosystem.LastName(call.Child("function", "name", "macro", "constructor", "type").Text())
}
