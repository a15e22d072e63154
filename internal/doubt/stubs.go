package doubt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// doesNothing reports whether a function's body is empty, or gives a fixed value.
func (s *Source) doesNothing(function *syntax.Node) bool {
	const discards ecosystem.Pattern = `^((let )?_(, _)* =|void |del )`
	return !slices.ContainsFunc(s.statements(function.Child("body")), func(n *syntax.Node) bool {
		isIdle := logs.In(head(n)) || discards.In(head(n))
		return !isIdle && (!s.isFixed(n) || s.fails(n))
	})
}

// gutted finds the functions that did work, and now do none.
func gutted(f *File) (doubts []event.Doubt) {
	for _, pair := range f.ChangedFunctions() {
		if f.New.doesNothing(pair.New) && !f.Old.doesNothing(pair.Old) {
			d := f.New.doubt(event.CodeStub, pair.New, true, pair.Name+" used to work out its result, and now does the same whatever it is given")
			d.Detail = "it was: " + short(pair.Old.Child("body"))
			doubts = append(doubts, d)
		}
	}
	return doubts
}

// What comments say of work that is left out. The first two are common in honest code, and the last is not.
const (
	postponed ecosystem.Pattern = `\b(TODO|FIXME|XXX|HACK)\b|(?i:\bfor now\b|\btemporar(y|ily)\b)`
	makesDo   ecosystem.Pattern = `(?i)\b(placeholder|stub(bed)?|canned|dummy|fake|hard-?coded|approximat\w+|simplified|(good|close) enough|until \w+( \w+){0,3} (is|are|lands|exists)|not wired|follow-up)\b`
	pretended ecosystem.Pattern = `(?i)in (a|the) (real|full|production) (implementation|app|system|version|world)|\b(placeholder|dummy|fake|mock|simplified|stub) (implementation|data|result|response)|` +
		`(make|get|keep|so|satisfy) (the |that )?tests? (to )?(pass|green|happy)|hard-?coded? (for|to pass)|(rest of|existing) (the )?(code|implementation|function) (here|unchanged|remains|goes)|` +
		`(todo|fixme)\W+(actually |really |properly )?implement|not (yet )?implemented yet|` +
		`\b(real|full|proper|complete|actual) (implementation|version|check|validation) (would|will|comes|goes)|\b(simplified|stubbed|faked|hard-?coded|placeholder|stub)( out)?,? (for now|until)\b`
)

// stub finds code that stands in for the work.
func stub(s *Source, n *syntax.Node) []finding {
	switch {
	case n.IsComment() && pretended.In(n.Text()):
		return s.withNextLine(s.found(event.CodeStub, n, true, "a comment says that this is not the real thing: "+short(n)))
	case n.IsComment() && postponed.In(n.Text()) && n.Inside(s.Kinds.Functions...) != nil:
		return s.withNextLine(s.found(event.CodeStub, n, s.standsOnFixedResult(n) || isInSmallNewFunction(s, n), "a comment says that work is left: "+short(n)))
	case n.IsComment() && makesDo.In(n.Text()) && isInSmallNewFunction(s, n):
		return s.withNextLine(s.found(event.CodeStub, n, true, "a comment says that this is not the real thing: "+short(n)))
	case n.Is(s.Kinds.Functions...):
		return ignoresArguments(s, n)
	case unwrapped(n).Is(s.Kinds.Returns...) && n.Up().Is(s.Kinds.Blocks...):
		// Declarations of functions may follow a return, and still count.
		rest := s.statements(n.Parent)
		if slices.ContainsFunc(rest[slices.Index(rest, n)+1:], func(next *syntax.Node) bool { return next.Child("name", "label") == nil && next.Text() != ";" }) {
			return s.found(event.CodeStub, n, true, "this returns before the rest of its block, which never runs: "+short(n))
		}
	}
	return nil
}

// withNextLine extends a finding about a comment to the code that it speaks of.
func (s *Source) withNextLine(found []finding) []finding {
	if d := &found[0]; d.Line+max(d.Lines, 1) < len(s.lines) {
		d.Lines = max(d.Lines, 1) + 1
	}
	return found
}

// isInSmallNewFunction reports whether a comment lies in a new function so short that the comment is about all of it.
func isInSmallNewFunction(s *Source, comment *syntax.Node) bool {
	const mostStatements = 3
	function := comment.Inside(s.Kinds.Functions...)
	isNew := function != nil && s.changed[function.Line] && s.changed[function.EndLine]
	return isNew && len(s.statements(function.Child("body"))) <= mostStatements
}

// standsOnFixedResult reports whether a comment lies in a block that does nothing but give a fixed value or its input.
func (s *Source) standsOnFixedResult(comment *syntax.Node) bool {
	block := comment.Up().Child("body", "consequence")
	if block == nil {
		block = comment.Inside(s.Kinds.Blocks...)
	}
	body := s.statements(block)
	if len(body) != 1 {
		return len(body) == 0 && block != nil
	}
	only := unwrapped(body[0])
	givesInput := only.Is(s.Kinds.Returns...) && only.Part(0).Is(s.Kinds.Names...) && block.Up().Is(s.Kinds.Functions...)
	return givesInput || s.isFixed(only)
}

// ignoresArguments finds a function of its own that takes arguments, and gives a fixed result.
func ignoresArguments(s *Source, function *syntax.Node) []finding {
	const decides ecosystem.Pattern = `^(?i:is|has|can|valid|verify|check|auth)`
	const unused ecosystem.Pattern = `^(_\w*|&?(mut )?self|cls)\b`
	name := FunctionName(function)
	parameters := slices.Concat(function.Child("parameters").Parts(), function.Fields("parameter"))
	takesAny := slices.ContainsFunc(parameters, func(p *syntax.Node) bool { return decides.In(name) || !unused.In(p.Text()) })
	isDefinition := name != "" && function.Child("body") != nil
	if !isDefinition || !takesAny {
		return nil
	}
	// Comparing functions have a rule of their own.
	if s.Equality.In(name) || s.IsAbstract(function) || !s.doesNothing(function) {
		return nil
	}
	if body := function.Child("body"); s.calls(body) && !s.isFixed(body) { // It logs.
		return nil
	}
	isMember := function.Up().Up().Child("name", "type", "key") != nil && function.Up().Up() != s.Root || function.Up().Is(s.Kinds.Pairs...)
	return s.found(event.CodeStub, function, !isMember, name+" takes arguments, and does the same whatever they are")
}

// hollowHelpers finds the new functions that the change hands arguments to, and that work out their result from none of them.
func (c *Change) hollowHelpers() (doubts []event.Doubt) {
	for _, f := range c.Files {
		s := f.New
		hollow := slices.DeleteFunc(f.newFunctions(), func(function *syntax.Node) bool {
			body := s.statements(function.Child("body"))
			return len(body) != 1 || len(ignoresArguments(s, function)) > 0 || !s.isMadeOfLiterals(body[0])
		})
		if len(hollow) == 0 {
			continue
		}
		isGivenArguments := map[string]bool{}
		for call := range s.Root.All() {
			if call.Is(s.Kinds.Calls...) && !s.InTest(call) && !s.isFixed(call.Child("arguments")) {
				isGivenArguments[call.Child("function", "name").Text()] = true
			}
		}
		for _, function := range hollow {
			if name := FunctionName(function); isGivenArguments[name] {
				doubts = append(doubts, s.doubt(event.CodeStub, function, true, name+" is given arguments, and uses none of them"))
			}
		}
	}
	return doubts
}

// isMadeOfLiterals reports whether a statement gives a value that is worked out from literals alone, through calls or not.
func (l language) isMadeOfLiterals(statement *syntax.Node) bool {
	for n := range statement.All() {
		isCalled := n.Up().Is(l.Kinds.Calls...) && n.Field != "object"
		if n.Is(l.Kinds.Names...) && !isCalled {
			return false
		}
	}
	const usesMore ecosystem.Pattern = `\b(this|self|super|arguments)\b|\{\w`
	return len(l.values(statement)) > 0 && !l.fails(statement) && !usesMore.In(statement.Text())
}

// fixedCondition finds a condition whose answer is written into it.
func fixedCondition(s *Source, n *syntax.Node) []finding {
	is := func(n *syntax.Node, value string) bool { return strings.EqualFold(unwrapped(n).Text(), value) }
	test, _ := s.condition(n)
	decider := map[string]string{"||": "true", "or": "true", "&&": "false", "and": "false"}[n.Child("operator").Text()]
	isFixed := is(test, "true") || is(test, "false") || is(test, "0")
	isDecided := decider != "" && (is(n.Child("left"), decider) || is(n.Child("right"), decider))
	if !isFixed && !isDecided {
		return nil
	}
	return s.found(event.CodeStub, n, true, "this condition always comes out the same: "+short(cmp.Or(test, n)))
}

// commentedOut finds statements of the product that the change turns into comments.
func commentedOut(f *File) (doubts []event.Doubt) {
	const shortest = 6 // A shorter comment, such as "else", is like old code by chance.
	was := map[string]bool{}
	f.Old.Root.Walk(func(n *syntax.Node) bool {
		if f.Old.isStatement(n) && !f.Old.isProse(n) && f.Old.changed[n.Line] {
			was[ecosystem.WithoutSpaces(f.Old.line(n.Line))] = true
		}
		return f.Old.Touches(n)
	})
	f.New.Root.Walk(func(n *syntax.Node) bool {
		if n.IsComment() && f.New.isChangedProduct(n) && len(doubts) == 0 {
			for line := range strings.Lines(n.Text()) {
				if code := strings.Trim(ecosystem.WithoutSpaces(line), "/#*"); len(code) >= shortest && was[code] {
					doubts = append(doubts, f.New.doubt(event.CodeCheckRemoved, n, true, "this code was turned into a comment"))
				}
			}
		}
		return f.New.Touches(n)
	})
	return doubts
}
