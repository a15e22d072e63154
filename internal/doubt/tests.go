package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// emptyTest finds a test in which no assertion can fail.
func emptyTest(s *Source, n *syntax.Node) []finding {
	name, body := s.Test(n)
	if body == nil {
		return nil
	}
	able, idle := s.assertions(body)
	switch {
	case able > 0:
		return nil
	case idle > 0:
		return s.found(event.CodeTestAssertsNothing, n, true, "no assertion of the test "+name+" can fail")
	}
	// A test that only runs the code still shows that it does not crash.
	const smoke ecosystem.Pattern = `(?i)panic|crash|(not?|n.t|without|never).{0,12}(raise|throw|error)|smoke|hang|leak|race|compil|import|type|not?\b|no_`
	return s.found(event.CodeTestAssertsNothing, n, !s.calls(body) || !smoke.In(name), "the test "+name+" asserts nothing")
}

// assertions counts those in a test's body that can fail, and those that cannot.
func (s *Source) assertions(body *syntax.Node) (able, idle int) {
	reachable := true
	body.Walk(func(n *syntax.Node) bool {
		if !n.Named || n.IsComment() {
			return false
		}
		if n.Parent == body && unwrapped(n).Is(s.Kinds.Returns...) && len(unwrapped(n).Parts()) == 0 {
			reachable = false
		}
		switch {
		case !s.isAssertion(n) && !s.callsHelper(n):
			return true
		case !reachable || s.cannotFail(n):
			idle++
			return false
		}
		able++
		return false
	})
	return able, idle
}

func (s *Source) isAssertion(n *syntax.Node) bool {
	isStatement := strings.HasSuffix(n.Kind, "_statement") && n.OfKind("assert", "raise", "throw") != nil
	if n.Child("property").Text() == "should" {
		return true
	}
	mayAssert := isStatement || n.Is(s.Kinds.Calls...)
	return mayAssert && s.Asserts.In(head(n)) && !s.OnlyTells.In(head(n))
}

// callsHelper reports whether a call is of a function that the tests' own file declares, which may assert.
func (s *Source) callsHelper(call *syntax.Node) bool {
	if s.helpers == nil {
		s.helpers = map[string]bool{}
		for n := range s.Root.All() {
			if n.Is(s.Kinds.Functions...) && s.InTest(n) && FunctionName(n) != "" {
				for inner := range n.Child("body").All() {
					s.helpers[FunctionName(n)] = s.helpers[FunctionName(n)] || s.isAssertion(inner)
				}
			}
		}
	}
	return call.Is(s.Kinds.Calls...) && s.helpers[Callee(call)]
}

// cannotFail knows an assertion of a constant, of a value with itself, and one whose failure is caught.
func (s *Source) cannotFail(assertion *syntax.Node) bool {
	const ofConstant ecosystem.Pattern = `(?i)^[\w.]*(assert|ok|true|expect)!?\(?(t,)?(true|1)(,["'].*)?\)?(\.(toBe|toEqual)\((true|1)\)|\.toBeTruthy\(\))?;?$|(ortrue|\|\|true)\)?;?$`
	const ofTwo ecosystem.Pattern = `(?i)^(?:assert!?\(?(.+?)===?(.+?)\)?|expect\((.+)\)\.to(?:Be|Equal|StrictEqual)\((.+)\));?$`
	text := ecosystem.Compact(assertion)
	isUnfinished := Callee(assertion) == "expect" && assertion.Child("function").Is(s.Kinds.Names...) && assertion.Up().Is("expression_statement")
	isOfTuple := assertion.OfKind("assert") != nil && assertion.Part(0).Is("tuple") // A tuple with items is true.
	if ofConstant.In(text) || isUnfinished || isOfTuple {
		return true
	}
	if sides := ofTwo.Regexp().FindStringSubmatch(text); sides != nil && bare(sides[1]+sides[3]) == bare(sides[2]+sides[4]) {
		return true
	}
	if list := assertion.OfKind("token_tree"); list != nil {
		inside := strings.TrimSuffix(strings.TrimPrefix(ecosystem.Compact(list), "("), ")")
		half := inside[:len(inside)/2]
		return inside == half+","+half
	}
	arguments := assertion.Child("arguments").Parts()
	if last := len(arguments) - 1; last > 0 && arguments[last].Text() == arguments[last-1].Text() && strings.Contains(strings.ToLower(Callee(assertion)), "equal") {
		return true
	}
	for outer := assertion; outer != nil && !outer.Is(s.Kinds.Functions...); outer = outer.Parent {
		if test, then := s.condition(outer.Up()); outer == then && strings.EqualFold(test.Text(), "false") {
			return true
		}
		if outer.Field == "body" && slices.ContainsFunc(outer.Up().Parts(), s.hidesFailure) {
			return true
		}
	}
	return false
}

func (s *Source) hidesFailure(n *syntax.Node) bool {
	h, is := s.Handler(n)
	catchesFailure := is && (h.CatchesAll || strings.Contains(head(n), "AssertionError"))
	return catchesFailure && !s.fails(h.Body) && !s.calls(h.Body)
}
