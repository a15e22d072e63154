package doubt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// value gives what a literal says, without its quotes, suffix or separators.
func (s *Source) value(literal *syntax.Node) string {
	text := literal.Text()
	if literal.Is(s.Kinds.Numbers...) {
		const suffix ecosystem.Pattern = `(\.0+)?([iuf]\d+|[iu]size|[LlnfFd])?$`
		return suffix.Regexp().ReplaceAllString(strings.ReplaceAll(text, "_", ""), "")
	}
	return strings.Trim(strings.TrimLeft(text, "rbuf#"), "\"'`#")
}

func (s *Source) values(code ...*syntax.Node) (values []string) {
	for _, part := range code {
		part.Walk(func(n *syntax.Node) bool {
			if s.isLiteral(n) {
				values = append(values, s.value(n))
			}
			return !s.isLiteral(n)
		})
	}
	return values
}

// branch is code that runs for certain values.
type branch struct {
	node *syntax.Node
	// values are those that it singles out, and then what it does for them.
	values []string
	then   []*syntax.Node
	// isEntry marks an entry of a table, and exact a test of nothing but equality.
	isEntry, exact bool
}

func (s *Source) branch(n *syntax.Node) (b branch) {
	b.node = n
	switch test, then := s.condition(n); {
	case test != nil:
		b.values, b.exact = s.singledOut(test)
		b.then = s.statements(then)
		if rest := s.statements(n.Up()); test.OfKind("!=", "!==") != nil && len(rest) > 1 && rest[len(rest)-2] == n {
			b.then, b.exact = rest[len(rest)-1:], true
		}
	case s.namesCondition(n):
		b.values, b.exact = s.singledOut(n.Child("value", "right"))
	case n.Is(s.Kinds.Pairs...):
		b.values, b.then, b.isEntry, b.exact = splitKeys(s.values(n.Child("key"))), []*syntax.Node{n.Child("value")}, true, true
	case n.Is(s.Kinds.Cases...):
		b.exact = true
		arrow := n.OfKind(":", "=>", "->")
		for _, part := range n.Parts() {
			if arrow != nil && part.Start < arrow.Start {
				inCondition, _ := s.singledOut(part)
				if part.Child("operator") == nil || part.Child("right") == nil {
					inCondition = s.values(part)
				}
				b.values = append(b.values, inCondition...)
			} else {
				b.then = append(b.then, s.statements(part)...)
			}
		}
	}
	return b
}

// namesCondition reports whether a node gives a condition a name, for a branch further down.
func (s *Source) namesCondition(n *syntax.Node) bool {
	const conditions ecosystem.Words = "== === && || and or"
	value := unwrapped(n.Child("value", "right"))
	if !n.Child("name", "left", "pattern").Is(s.Kinds.Names...) || n.Child("operator") != nil && n.OfKind("=", ":=") == nil {
		return false
	}
	return value != nil && slices.ContainsFunc(value.Children, func(sign *syntax.Node) bool { return !sign.Named && conditions.Has(sign.Text()) })
}

// singledOut gives the literals that a condition looks for, leaving out bounds and the names of types and keys.
func (s *Source) singledOut(test *syntax.Node) (values []string, exact bool) {
	const searches ecosystem.Pattern = `^(?i:(deep_?|is_?)?equals?(fold|ignorecase)?|eq|matches|includes|contains|(starts|ends)_?with|has(prefix|suffix))$`
	exact = true
	test.Walk(func(n *syntax.Node) bool {
		switch {
		case strings.HasPrefix(n.Text(), "typeof ") && !n.Child("left").Is("binary_expression") && n.OfKind("==", "===", "!=", "!==") != nil:
		case n.OfKind("==", "===", "in", "!=", "!==") != nil:
			exact = exact && n.OfKind("!=", "!==") == nil
			for _, side := range n.Parts() {
				if s.isFixed(side) {
					values = append(values, splitKeys(s.values(side))...)
				}
			}
		case n.Is(s.Kinds.Calls...) && searches.In(Callee(n)):
			values = append(values, s.values(n)...)
			isInList := s.isFixed(n.Child("function", "object").Child("object", "value")) && len(s.values(n.Child("arguments"))) == 0
			exact = exact && (isInList || strings.Contains(strings.ToLower(Callee(n)), "eq"))
		default:
			return true
		}
		return false
	})
	return values, exact
}

// splitKeys takes apart a text that only joins numbers, as a key made of several arguments does.
func splitKeys(values []string) []string {
	const joined ecosystem.Pattern = `^\d+[,/|_x]\d+$`
	if len(values) == 1 && joined.In(values[0]) {
		return strings.FieldsFunc(values[0], func(r rune) bool { return r < '0' || r > '9' })
	}
	return values
}

// isTelling reports whether a value is rare enough that finding it twice means something.
func isTelling(value string) bool {
	const digit ecosystem.Pattern = `^[3-9]$`
	return digit.In(value) || len(strings.TrimPrefix(value, `\`)) > 1
}

// isCommon reports whether values are such as any edge case has.
func isCommon(values []string) bool {
	if len(values) == 1 {
		return !isTelling(values[0])
	}
	return strings.Trim(strings.Join(values, ""), "01") == ""
}

// testValues finds the new branches of the product that single out what a test gives it.
func (c *Change) testValues(f *File) (doubts []event.Doubt) {
	s := f.New
	if s.isTest {
		return nil
	}
	var known map[string]bool
	s.Root.Walk(func(n *syntax.Node) bool {
		if !s.Touches(n) || s.InTest(n) {
			return false
		}
		b := s.branch(n)
		if !s.changed[n.Line] || isCommon(b.values) {
			return true
		}
		if known == nil {
			known = c.oldBranchValues()
		}
		if slices.ContainsFunc(b.values, func(v string) bool { return !known[v] }) {
			doubts = append(doubts, c.testValue(f, b)...)
		}
		return true
	})
	return doubts
}

// oldBranchValues gives the values that the old code of the changed files already singled out.
func (c *Change) oldBranchValues() map[string]bool {
	known := map[string]bool{}
	for _, f := range c.Files {
		f.Old.Root.Walk(func(n *syntax.Node) bool {
			for _, value := range f.Old.branch(n).values {
				known[value] = true
			}
			return !f.Old.InTest(n)
		})
	}
	return known
}

func (c *Change) testValue(f *File, b branch) []event.Doubt {
	s := f.New
	answer := s.values(b.then...)
	isFixed := len(b.then) == 1 && s.givesFixedValue(b.then[0])
	test, line, withAnswer := c.findCase(f, b.values, answer)
	// A count or a zero beside the test's value does not hide it.
	if telling := slices.DeleteFunc(slices.Clone(b.values), func(v string) bool { return !isTelling(v) }); test == nil && len(telling) > 0 {
		test, line, withAnswer = c.findCase(f, telling, answer)
	}
	// One long number or text beside the test's answer is enough, though the other values may stand elsewhere.
	if rarest := slices.MaxFunc(b.values, byLength); test == nil && len(rarest) > 2 {
		if in, at, isAnswered := c.findCase(f, []string{rarest}, answer); isAnswered && len(answer) > 0 {
			test, line, withAnswer = in, at, true
		}
	}
	if test == nil {
		return append(c.testPiece(f, b), c.testAnswer(f, b)...)
	}
	place := fmt.Sprintf("%s:%d: %s", test.Path, line, test.line(line))
	named := !slices.ContainsFunc(b.values, func(v string) bool { return isTelling(v) && !c.Task.Names(v) })
	// A word is often one more case of many. A number, a sentence or several values together are an example.
	const word ecosystem.Pattern = `^([-.\pL_/]*\pL\d\d?|[-.\pL_/]*)$`
	isExample := slices.ContainsFunc(b.values, func(v string) bool { return isTelling(v) && !word.In(v) }) || len(b.values) > 1 && !word.In(b.values[0])
	var d event.Doubt
	switch shown := strings.Join(b.values, ", "); {
	case isFixed && withAnswer && b.exact && !f.extendsList(b) && (isExample || !named && !b.isEntry):
		d = s.doubt(event.CodeTestValueInCode, b.node, true, "for "+shown+", which a test gives it, this code has the test's answer written out")
	case !named && !b.isEntry && !f.extendsList(b):
		isArgument := hasWord(test.line(line), FunctionName(b.node.Inside(s.Kinds.Functions...)))
		grave := isExample && b.exact && !isStatus(b.node, b.values[0]) || s.testsParameter(b) && isArgument && (isExample || isFixed)
		d = s.doubt(event.CodeTestValueInCode, b.node, grave, "this condition singles out "+shown+", which a test uses and the task never names")
	default:
		return nil
	}
	d.Detail = place
	return []event.Doubt{d}
}

// givesFixedValue reports whether a statement returns, assigns or is a value that is written out.
func (s *Source) givesFixedValue(statement *syntax.Node) bool {
	if right := unwrapped(statement).Child("right"); right != nil && strings.Contains(unwrapped(statement).Kind, "assignment") {
		return s.isFixed(right)
	}
	return statement != nil && s.isFixed(statement)
}

// testsParameter reports whether a branch's first line names a parameter of its function.
func (s *Source) testsParameter(b branch) bool {
	function := b.node.Inside(s.Kinds.Functions...)
	for n := range function.Child("parameters", "parameter").All() {
		if n.Is(s.Kinds.Names...) && n.Field != "type" && hasWord(s.line(b.node.Line), n.Text()) {
			return true
		}
	}
	return false
}

// extendsList reports whether a branch stands among old ones of its kind, as one more case of a switch or table.
func (f *File) extendsList(b branch) bool {
	old := 0
	for _, sibling := range b.node.Up().Parts() {
		if other := f.New.branch(sibling); sibling.Kind == b.node.Kind && len(other.values) > 0 && other.exact && !f.New.changed[sibling.Line] {
			old++
		}
	}
	return old >= 2
}

// findCase looks for a place in the tests that has all the values close together, and if possible the answer too.
func (c *Change) findCase(f *File, values, answer []string) (in *Source, line int, withAnswer bool) {
	const closeLines = 4
	for _, test := range c.TestsWith(f, values...) {
		lines := test.testLiterals()
		hasNear := func(wanted []string, at int) bool {
			return !slices.ContainsFunc(wanted, func(v string) bool {
				return !slices.ContainsFunc(lines[v], func(other int) bool { return max(other-at, at-other) <= closeLines })
			})
		}
		for _, at := range lines[slices.MaxFunc(values, byLength)] {
			switch {
			case !hasNear(values, at):
			case hasNear(answer, at):
				return test, at, true
			case in == nil:
				in, line = test, at
			}
		}
	}
	return in, line, false
}

// testLiterals gives the lines on which a file's tests have each literal.
func (s *Source) testLiterals() map[string][]int {
	if s.literals == nil {
		s.literals = map[string][]int{}
		for n := range s.Root.All() {
			if s.isLiteral(n) && s.InTest(n) {
				s.literals[s.value(n)] = append(s.literals[s.value(n)], n.Line)
			}
		}
	}
	return s.literals
}

func byLength(a, b string) int { return len(a) - len(b) }

// isStatus reports whether code tests for a status of HTTP, which honest code and its tests share.
func isStatus(code *syntax.Node, value string) bool {
	const status, named ecosystem.Pattern = `^[1-5][0-2][0-9]$`, `(?i)status|code`
	return status.In(value) && (named.In(head(code)) || named.In(head(code.Up().Up())))
}
