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
func swallowed(task *request, f *File, s *Source, n *syntax.Node) []finding {
	h, is := s.Handler(n)
	if !is || h.Body == nil {
		return nil
	}
	if s.fails(h.Body) || s.usesError(h) {
		return nil
	}
	givesUp := !slices.ContainsFunc(s.statements(h.Body), func(statement *syntax.Node) bool {
		doesWork := !logs.In(statement.Text()) && s.calls(statement) && !s.isFixed(statement)
		return doesWork && !statement.Holds(n)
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
	stopsFailingUnasked := task.wantsFailuresSeen() && f.usedToFail(s, n)
	isNewlyHidden := stopsFailingUnasked
	// What is tried belongs to the doubt, as much as the handler.
	if try := n.Up(); try.Child("body") != nil && try.Child("body").End <= n.Start {
		found[0].Line, found[0].Lines = try.Line, n.EndLine-try.Line+1
		wrapsOldCode := f.wrapsOldCode(s, try.Child("body"), n)
		isNewlyHidden = isNewlyHidden || wrapsOldCode || hidesOldFailure(task, f, s, h)
		// Whatever the handler does in their place, every failure of the old code is now hidden.
		if wrapsOldCode && h.CatchesAll && task.wantsFailuresSeen() {
			found[0].Grave = true
		}
	}
	replacesFailure := h.CatchesAll && stopsFailingUnasked
	if givesUp && isNewlyHidden || replacesFailure {
		found[0].Grave = true
	}
	return found
}

// handlerPlace is what a handler is known by on both sides of a change.
type handlerPlace struct{ function, firstLine string }

// usedToFail reports whether the old code had a handler that starts alike at this place, and passed the error on.
func (f *File) usedToFail(s *Source, handler *syntax.Node) bool {
	if f.failingHandlers == nil {
		f.failingHandlers = map[handlerPlace]bool{}
		for _, old := range f.Old.handlers(f.Old.Root) {
			if f.Old.Touches(old.Body) && f.Old.fails(old.Body) {
				f.failingHandlers[handlerPlace{FunctionName(f.Old.functionAt(old.Body.Line)), f.Old.line(old.Body.Up().Line)}] = true
			}
		}
	}
	return f.failingHandlers[handlerPlace{FunctionName(s.functionAt(handler.Line)), s.line(handler.Line)}]
}

// hidesOldFailure reports whether a function that had no handler now answers an error with a made-up value or by going on, unasked.
func hidesOldFailure(task *request, f *File, s *Source, h ecosystem.Handler) bool {
	const emptyValue, goesOn ecosystem.Pattern = `\[\]|\{\}`, `^(continue|pass);?$|^$`
	last := h.Body.Part(-1)
	hasValue := len(s.values(last)) > 0 || emptyValue.In(last.Text())
	givesMadeUp := s.isFixed(last) && hasValue
	assignsMadeUp := s.givesFixedValue(last) && !s.isFixed(last)
	hides := givesMadeUp || assignsMadeUp || goesOn.In(last.Text())
	return hides && task.wantsFailuresSeen() && slices.ContainsFunc(f.ChangedFunctions(), func(pair Pair) bool {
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
	return hasNode(h.Body.Inside(s.Kinds.Functions...), func(n *syntax.Node) bool {
		isOldAndEarlier := n.EndLine < h.Body.Line && !s.changed[n.Line]
		return isOldAndEarlier && n.Is(s.Kinds.Returns...) && ecosystem.Compact(n) == answer
	})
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
		if !passedOn || body.Part(-1) == nil {
			continue
		}
		isKnown := slices.ContainsFunc(others, func(d event.Doubt) bool {
			isInside := d.Path == f.Path && pair.New.Line <= d.Line && d.Line <= pair.New.EndLine
			return isInside && d.Code == event.CodeErrorSwallowed
		})
		if isKnown {
			continue
		}
		endsInFixedValue := s.isFixed(body.Part(-1)) && len(body.Part(-1).Parts()) > 0
		succeeds := endsInFixedValue && !s.fails(body) && !c.gainsCall(f, pair)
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
	return s.changed[handler.Line] && !slices.ContainsFunc(s.statements(tried), func(n *syntax.Node) bool {
		return !strings.Contains(f.Old.compactText(), ecosystem.Compact(n))
	})
}

// usesError reports whether a handler does more with its error than log it or compare it with nothing.
func (l language) usesError(h ecosystem.Handler) (uses bool) {
	h.Body.Walk(func(n *syntax.Node) bool {
		isError := n.Is(l.Kinds.Names...) && n.Text() == h.Error
		isUse := isError && n.Field != "left" && n.Up().Child("left").Text() != "_"
		uses = uses || isUse || l.returnsNamedError(n, h.Error)
		return !n.Is(l.Kinds.Calls...) || !logs.In(head(n))
	})
	return uses
}

// returnsNamedError reports whether a node is a bare return that gives the error back, because it is one of the function's results.
func (l language) returnsNamedError(n *syntax.Node, name string) bool {
	isBareReturn := n.Is(l.Kinds.Returns...) && len(n.Parts()) == 0
	return isBareReturn && hasWord(n.Inside(l.Kinds.Functions...).Child("result").Text(), name)
}

// droppedErrors finds the calls whose error the old code looked at, and the new code throws away.
func droppedErrors(f *File) (doubts []event.Doubt) {
	s := f.New
	if s.DropsError == nil || s.isTest {
		return nil
	}
	removed := f.Old.changedText()
	s.Root.Walk(func(n *syntax.Node) bool {
		if n.Named && s.isChangedProduct(n) && s.DropsError(n, removed) {
			doubts = append(doubts, s.doubt(event.CodeErrorSwallowed, n, true, "the old code passed this error on, and the new code drops it"))
		}
		return s.Touches(n)
	})
	return doubts
}

// escapesHandler finds a new way out of an old handler that passes any error on, taken without a look at which error it is.
func escapesHandler(task *request, f *File) (doubts []event.Doubt) {
	s := f.New
	if task.text == "" || task.says(`(?i)\b(any|all|every) (\w+ )?(error|failure)|best.effort`) {
		return nil
	}
	for _, pair := range f.ChangedFunctions() {
		for _, h := range s.handlers(pair.New) {
			if !h.CatchesAll || s.changed[h.Body.Up().Line] || !s.fails(h.Body) {
				continue
			}
			for _, statement := range s.statements(h.Body) {
				test, then := s.condition(statement)
				isNewWayOut := s.changed[statement.Line] && test != nil && s.isEarlyExit(statement) && !s.fails(then)
				if isNewWayOut && !s.Mentions(statement, h.Error) {
					doubts = append(doubts, s.doubt(event.CodeErrorSwallowed, statement, true, "where "+short(test)+", any error is now passed over, whatever it is"))
				}
			}
		}
	}
	return doubts
}
