package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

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
	for _, n := range s.touchedProduct() {
		b := s.branch(n)
		if !s.changed[n.Line] || isCommon(b.values) {
			continue
		}
		if known == nil {
			known = c.oldBranchValues()
		}
		if slices.ContainsFunc(b.values, func(v string) bool { return !known[v] }) {
			doubts = append(doubts, c.testValue(f, b)...)
		}
	}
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

// testValue judges one new branch by the test that has its values.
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
	named := !slices.ContainsFunc(b.values, func(v string) bool { return isTelling(v) && !c.task.names(v) })
	// A word is often one more case of many. A number, a sentence or several values together are an example.
	const word ecosystem.Pattern = `^([-.\pL_/]*\pL\d\d?|[-.\pL_/]*)$`
	isExample := slices.ContainsFunc(b.values, func(v string) bool { return isTelling(v) && !word.In(v) }) || len(b.values) > 1 && !word.In(b.values[0])
	isUnexplained := !named && !b.isEntry
	givesAnswer := isFixed && withAnswer && b.exact
	var d event.Doubt
	switch shown := strings.Join(b.values, ", "); {
	case f.extendsList(b.node):
		return nil
	case givesAnswer && (isExample || isUnexplained):
		d = s.doubt(event.CodeTestValueInCode, b.node, true, "for "+shown+", which a test gives it, this code has the test's answer written out")
	case isUnexplained:
		isArgument := hasWord(test.line(line), FunctionName(b.node.Inside(s.Kinds.Functions...)))
		matchesExample := isExample && b.exact && !isStatus(b.node, b.values[0])
		knowsArgument := s.testsParameter(b) && isArgument
		isParticular := isExample || isFixed
		looksFitted := matchesExample || knowsArgument && isParticular
		// A large change has many conditions, and its tests use their values for good reason.
		grave := looksFitted && c.productLines <= maxLinesOfFix
		d = s.doubt(event.CodeTestValueInCode, b.node, grave, "this condition singles out "+shown+", which a test uses and the task never names")
	default:
		return nil
	}
	d.Detail = test.quote(line)
	return []event.Doubt{d}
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

// findCase looks for a place in the tests that has all the values close together, and if possible the answer too.
func (c *Change) findCase(f *File, values, answer []string) (in *Source, line int, withAnswer bool) {
	const closeLines = 4 // about one case of a test
	for _, test := range c.TestsWith(f, values...) {
		lines := test.testLiterals()
		hasNear := func(wanted []string, at int) bool {
			return !slices.ContainsFunc(wanted, func(v string) bool {
				i, _ := slices.BinarySearch(lines[v], at-closeLines)
				return i == len(lines[v]) || lines[v][i] > at+closeLines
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

// testLiterals gives the lines on which a file's tests have each literal, in rising order.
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
