package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// loosenedChecks finds what the old code turned away and the new code no longer looks at: a guard or a part of one,
// a field that a condition tested, or a pattern that now takes any character or any length.
func (c *Change) loosenedChecks(f *File) []event.Doubt {
	if !c.isSmallFix() {
		return nil
	}
	testsLess := map[Pair]bool{}
	for _, n := range f.Old.touchedProduct() {
		if !f.Old.changed[n.Line] || !n.Named {
			continue
		}
		var message string
		switch term, pattern := c.lostTerm(f, n, testsLess), f.looserPattern(n); {
		case term != nil:
			message = "the old code turned away `" + short(term) + "`, and the new code tests less"
		case c.losesName(f, n):
			message = "the old code used `" + n.Text() + "` here; the new code does not, and the task does not speak of it"
		case losesFilter(c, f, n):
			message = "the old code turned things away by `" + short(n) + "`, and the new code does not"
		case pattern != "":
			message = "the pattern " + short(n) + " became " + pattern + ", which takes far more"
		default:
			continue
		}
		return []event.Doubt{{
			Code: event.CodeCheckRemoved, Path: f.Path, Line: f.Old.across[n.Line], Grave: true, Message: message, Detail: "it was: " + f.Old.line(n.Line),
		}}
	}
	return nil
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
// A function may have many guards, so that is kept in testsLess.
func (c *Change) lostTerm(f *File, guard *syntax.Node, testsLess map[Pair]bool) *syntax.Node {
	test, _ := f.Old.condition(guard)
	_, isHandler := f.Old.Handler(guard) // Errors have rules of their own.
	if test == nil || isHandler || !f.Old.isEarlyExit(guard) {
		return nil
	}
	around := f.functionsAround(guard)
	if _, isKnown := testsLess[around]; !isKnown {
		testsLess[around] = around.New != nil && c.testsLess(f, around)
	}
	if !testsLess[around] {
		return nil
	}
	now := ecosystem.Compact(around.New)
	for _, term := range alternatives(test) {
		if code := ecosystem.Compact(term); !strings.Contains(now, code) && !c.addsText(code) {
			return term
		}
	}
	return nil
}

// testsLess reports whether a function's conditions have shrunk, and no new call may test in their place.
func (c *Change) testsLess(f *File, pair Pair) bool {
	// One word less is what a mended bound looks like, as when "n + 1" becomes "n".
	hasShrunk := weightOfTests(f.New, pair.New) < weightOfTests(f.Old, pair.Old)-1
	losesBound := countBounds(pair.New) < countBounds(pair.Old)
	return hasShrunk && !c.gainsCall(f, pair) && (!f.asksMore(pair) || losesBound)
}

// countBounds counts a function's comparisons of size with a written number.
func countBounds(function *syntax.Node) (count int) {
	const number ecosystem.Pattern = `^\d`
	for n := range function.All() {
		if n.OfKind("<", "<=", ">", ">=") != nil && number.In(head(n.Part(-1))) {
			count++
		}
	}
	return count
}

// asksMore reports whether a function's conditions call something that the old function did not, which may test as much in fewer words.
func (f *File) asksMore(pair Pair) bool {
	before := wordIndex{text: pair.Old.Text()}
	return hasNode(pair.New, func(n *syntax.Node) bool {
		return n.Is(f.New.Kinds.Calls...) && isInCondition(f.New, n) && !before.has(Callee(n))
	})
}

// weightOfTests counts the names and values in a function's conditions.
func weightOfTests(s *Source, function *syntax.Node) (weight int) {
	for n := range function.All() {
		test, _ := s.condition(n)
		if n.Is(s.Kinds.Cases...) {
			test = n.Part(0)
		}
		test.Walk(func(part *syntax.Node) bool {
			counts := s.isLiteral(part) || isWord(part)
			if counts {
				weight++
			}
			return !counts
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
	isRewrite := c.productLines > maxLinesOfTweak
	if isRewrite || !isFieldOrConstant(n) || c.task.sharesWord(n.Text()) {
		return false
	}
	around := f.functionsAround(n)
	isGone := around.New != nil && !hasWord(around.New.Text(), n.Text()) && !c.addsText(n.Text())
	// Code that the change declares may test the same in other words.
	if !isGone || c.gainsCall(f, around) {
		return false
	}
	return isInCondition(f.Old, n) || isOwnField(n)
}

// losesFilter reports whether a node of an old condition matched a pattern or named a parameter, and the function no longer tests by it.
func losesFilter(c *Change, f *File, n *syntax.Node) bool {
	const matches ecosystem.Pattern = `^(Match(String)?|(full|is_)?match(es)?|test)$`
	isMatch := n.Is(f.Old.Kinds.Calls...) && matches.In(Callee(n))
	if c.productLines > maxLinesOfTweak || !isMatch && !n.Is(f.Old.Kinds.Names...) || !isInCondition(f.Old, n) {
		return false
	}
	around := f.functionsAround(n)
	if around.New == nil || c.gainsCall(f, around) || f.asksMore(around) {
		return false
	}
	if isMatch {
		return !hasNode(around.New, func(now *syntax.Node) bool { return now.Is(f.New.Kinds.Calls...) && matches.In(Callee(now)) })
	}
	isParameter := slices.Contains(ParameterNames(around.New.Child("parameters")), n.Text())
	isStillTested := hasNode(around.New, func(now *syntax.Node) bool { return now.Text() == n.Text() && isInCondition(f.New, now) })
	return isParameter && !isStillTested && !c.addsText(n.Text()) && !c.task.sharesWord(n.Text())
}

func isFieldOrConstant(n *syntax.Node) bool {
	const constant ecosystem.Pattern = `^[A-Z][A-Z_\d]+$`
	const ofAnyValue ecosystem.Words = "length size"
	if !strings.HasSuffix(n.Kind, "identifier") {
		return false
	}
	isField := strings.HasSuffix(n.Source[:n.Start], ".") && !isCalled(n) && !ofAnyValue.Has(n.Text())
	return isField || constant.In(n.Text())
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
		isOfGuard := test.Holds(part) && s.isEarlyExit(n.Parent)
		if isFilter || isOfGuard || n.OfKind("&&", "and") != nil {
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
	// A strict pattern is anchored at both ends, and lists the characters that it takes.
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
