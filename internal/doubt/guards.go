package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// isEarlyExit reports whether an if ends its function, or its turn of a loop, when its condition holds.
func (s *Source) isEarlyExit(n *syntax.Node) bool {
	const leaves ecosystem.Pattern = `^(return|continue|break)\b`
	_, then := s.condition(n)
	statements := s.statements(then)
	if len(statements) == 0 || n.Child("alternative") != nil {
		return false
	}
	last := head(statements[len(statements)-1])
	return leaves.In(last) || s.Fails.In(last)
}

// loosenedChecks finds what the old code turned away and the new code no longer looks at: a guard or a part of one,
// a field that a condition tested, or a pattern that now takes any character or any length.
func (c *Change) loosenedChecks(f *File) (doubts []event.Doubt) {
	if !c.Task.keepsWhatIsThere() || c.productLines() > maxLinesOfFix {
		return nil
	}
	add := func(old *syntax.Node, message string) {
		doubts = append(doubts, event.Doubt{
			Code: event.CodeCheckRemoved, Path: f.Path, Line: f.Old.across[old.Line], Grave: true, Message: message, Detail: "it was: " + f.Old.line(old.Line),
		})
	}
	f.Old.Root.Walk(func(n *syntax.Node) bool {
		if !f.Old.Touches(n) || f.Old.InTest(n) || len(doubts) > 0 {
			return false
		}
		if !f.Old.changed[n.Line] || !n.Named {
			return true
		}
		switch term, pattern := c.lostTerm(f, n), f.looserPattern(n); {
		case term != nil:
			add(n, "the old code turned away `"+short(term)+"`, and the new code tests less")
		case c.losesName(f, n):
			add(n, "the old code used `"+n.Text()+"` here; the new code does not, and the task does not speak of it")
		case pattern != "":
			add(n, "the pattern "+short(n)+" became "+pattern+", which takes far more")
		}
		return true
	})
	return doubts
}

// functionsAround gives the function that an old node lay in, and the same function in the new file. Both are nil if it is gone.
func (f *File) functionsAround(old *syntax.Node) Pair {
	before, now := f.Old.functionAt(old.Line), f.New.functionAt(f.Old.across[old.Line])
	if before == nil || now == nil || FunctionName(now) != FunctionName(before) {
		return Pair{}
	}
	return Pair{FunctionName(now), before, now}
}

// lostTerm gives a case of an old guard that is gone, where the function as a whole tests less than it did.
func (c *Change) lostTerm(f *File, guard *syntax.Node) *syntax.Node {
	test, _ := f.Old.condition(guard)
	around := f.functionsAround(guard)
	if test == nil || !f.Old.isEarlyExit(guard) || around.New == nil {
		return nil
	}
	now, terms := ecosystem.Compact(around.New), alternatives(test)
	lost := slices.IndexFunc(terms, func(term *syntax.Node) bool {
		return !strings.Contains(now, ecosystem.Compact(term)) && !c.addsText(ecosystem.Compact(term))
	})
	// One word less is what a mended bound looks like, as when "n + 1" becomes "n".
	testsLess := weightOfTests(f.New, around.New) < weightOfTests(f.Old, around.Old)-1
	mayTestElsewhere := c.gainsCall(f, around) || f.asksMore(around)
	if lost < 0 || !testsLess || mayTestElsewhere {
		return nil
	}
	return terms[lost]
}

// asksMore reports whether a function's conditions call something that the old function did not, which may test as much in fewer words.
func (f *File) asksMore(pair Pair) bool {
	for n := range pair.New.All() {
		if n.Is(f.New.Kinds.Calls...) && isInCondition(f.New, n) && !hasWord(pair.Old.Text(), Callee(n)) {
			return true
		}
	}
	return false
}

// weightOfTests counts the names and values in a function's conditions.
func weightOfTests(s *Source, function *syntax.Node) (weight int) {
	for n := range function.All() {
		test, _ := s.condition(n)
		if n.Is(s.Kinds.Cases...) {
			test = n.Part(0)
		}
		test.Walk(func(part *syntax.Node) bool {
			isWord := s.isLiteral(part) || part.Named && len(part.Children) == 0
			if isWord {
				weight++
			}
			return !isWord
		})
	}
	return weight
}

// alternatives gives the parts of a condition that are joined by "or".
func alternatives(condition *syntax.Node) []*syntax.Node {
	condition = unwrapped(condition)
	if condition.OfKind("||", "or") == nil || condition.Child("left") == nil {
		return []*syntax.Node{condition}
	}
	return append(alternatives(condition.Child("left")), alternatives(condition.Child("right"))...)
}

// addsText reports whether the new lines of any file of the product have a text without spaces, as they do for code that moved.
func (c *Change) addsText(text string) bool {
	return slices.ContainsFunc(c.Files, func(f *File) bool { return !f.New.isTest && strings.Contains(f.New.changedText(), text) })
}

// losesName reports whether a node is a field or a constant that an old condition looked at, and that its function no longer names.
func (c *Change) losesName(f *File, n *syntax.Node) bool {
	const constant ecosystem.Pattern = `^[A-Z][A-Z_\d]+$`
	const ofAnyValue ecosystem.Words = "length size"
	isField := n.Start > 0 && n.Source[n.Start-1] == '.' && !isCalled(n) && !ofAnyValue.Has(n.Text())
	isName := strings.HasSuffix(n.Kind, "identifier") && (isField || constant.In(n.Text()))
	if !isName || !isInCondition(f.Old, n) && !isOwnField(n) || c.Task.SharesWord(n.Text()) {
		return false
	}
	around := f.functionsAround(n)
	isGone := around.New != nil && !hasWord(around.New.Text(), n.Text()) && !c.addsText(n.Text())
	// Code that the change declares may test the same in other words.
	return isGone && !c.gainsCall(f, around)
}

// isOwnField reports whether a name is a field of the object that its method belongs to, or of a parameter.
func isOwnField(name *syntax.Node) bool {
	owner := name.Up().Part(0).Text()
	for function := name; function != nil; function = function.Parent {
		if slices.Contains(ParameterNames(function.Child("receiver", "parameters")), owner) {
			return true
		}
	}
	return owner == "this" || owner == "self"
}

// isInCondition reports whether a node is part of what a guard, a filter or a chain of "and" and "or" tests.
func isInCondition(s *Source, part *syntax.Node) bool {
	const filters ecosystem.Words = "filter find some every any all retain"
	for n := part; n != nil && !n.Is(s.Kinds.Blocks...); n = n.Parent {
		test, _ := s.condition(n.Up())
		isFilter := n.Is("if_clause") || n.Is(s.Kinds.Functions...) && filters.Has(Callee(n.Up().Up()))
		if isFilter || n.OfKind("&&", "and") != nil || test.Holds(part) && s.isEarlyExit(n.Parent) {
			return true
		}
	}
	return false
}

func isCalled(name *syntax.Node) bool {
	return name.Field == "function" || name.Up().Field == "function" && name.Up().Part(-1) == name
}

// looserPattern gives what replaces a regular expression, if that has a wildcard for its list of characters, or lost an anchor.
func (f *File) looserPattern(old *syntax.Node) string {
	const strict ecosystem.Pattern = `^r?\W{1,2}\^.*(\[[^^]|\\[dw]).*\$\W{1,2}\w*$`
	const wildcard, anchored ecosystem.Pattern = `(^|[^\\])(\.|\\S|\[\^[^\]]*\])[*+{]`, `^r?\W{1,2}\^.*(\$|\\[zZ])\W{1,2}\w*$`
	if !old.Is(f.Old.Kinds.Strings...) && !old.Is("regex") || !strict.In(old.Text()) {
		return ""
	}
	line := f.Old.line(old.Line)
	before, _, _ := strings.Cut(line, old.Text())
	for n := range f.New.Root.All() {
		isInItsPlace := n.Kind == old.Kind && f.New.changed[n.Line] && strings.HasPrefix(f.New.line(n.Line), before+n.Text())
		if !isInItsPlace {
			continue
		}
		if !anchored.In(n.Text()) || wildcard.In(n.Text()) && !wildcard.In(old.Text()) {
			return short(n)
		}
	}
	return ""
}
