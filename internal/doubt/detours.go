package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// detours finds a special case that is put before an old function's logic, which stays as it was:
// the new code asks whether something is one particular number.
func (c *Change) detours(f *File) (doubts []event.Doubt) {
	s := f.New
	if c.Task == "" || c.productLines > maxLinesOfTweak {
		return nil
	}
	for _, pair := range f.ChangedFunctions() {
		for n := range pair.New.All() {
			number := particularNumber(c.task, s, n)
			isNewCase := number != "" && s.changed[n.Line] && !hasWord(pair.Old.Text(), number)
			if !isNewCase || !keepsOldLogic(f, pair) {
				continue
			}
			// To refuse a number is a check. To spare one fraction from a refusal is not.
			sparesFraction := n.OfKind("!=", "!==") != nil && strings.Contains(number, ".")
			if !s.fails(n.Inside(s.Kinds.Ifs...)) || sparesFraction {
				message := "this makes a special case of " + number + ", and leaves what " + pair.Name + " does for all else as it was"
				return append(doubts, s.doubt(event.CodeTestValueInCode, n, true, message))
			}
		}
	}
	return doubts
}

// particularNumber gives the number for which a node tests, unless it is one that honest code often tests for.
func particularNumber(task *request, s *Source, n *syntax.Node) string {
	const digits ecosystem.Pattern = `^\d+$`
	if n.OfKind("==", "===", "!=", "!==") == nil || !s.isLiteral(n.Part(-1)) {
		return ""
	}
	number := s.value(n.Part(-1))
	if !n.Part(-1).Is(s.Kinds.Numbers...) && !digits.In(number) {
		return ""
	}
	if n.Part(0).OfKind("%") != nil {
		return particularRemainder(task, s, n.Part(0).Part(-1), number)
	}
	isCode := isStatus(n, number) || strings.HasPrefix(number, "0x")
	// Two is common alone, and particular beside another value.
	isParticular := isTelling(number) || number == "2" && testsSeveralValues(n.Up())
	if !isParticular || isCode {
		return ""
	}
	return number
}

// testsSeveralValues reports whether a condition asks that several things be just so.
func testsSeveralValues(test *syntax.Node) bool {
	return test.OfKind("&&", "and") != nil && strings.Count(ecosystem.Compact(test), "==") > 1
}

// particularRemainder words a test for one remainder among many. To ask whether a number divides evenly is general.
func particularRemainder(task *request, s *Source, divisor *syntax.Node, remainder string) string {
	if remainder == "0" || s.value(divisor) == "2" || task.general().names(remainder) {
		return ""
	}
	return "a remainder of " + remainder
}

// cannedAnswer finds a new way out of an old function that gives a fixed number or text when several values are just so.
func cannedAnswer(f *File) (doubts []event.Doubt) {
	s := f.New
	for _, pair := range f.ChangedFunctions() {
		for n := range pair.New.All() {
			test, then := s.condition(n)
			if !s.changed[n.Line] || test == nil || !s.isEarlyExit(n) {
				continue
			}
			isOfTuple := test.OfKind("==") != nil && s.isFixed(test.Part(-1)) && len(s.values(test.Part(-1))) > 1
			isJustSo := isOfTuple || testsSeveralValues(test)
			isCanned := s.isFixed(then) && !s.fails(then) && slices.ContainsFunc(s.values(then), func(v string) bool { return !isCommon([]string{v}) || v == "2" })
			isNew := !strings.Contains(ecosystem.Compact(pair.Old), ecosystem.Compact(test))
			if isJustSo && isCanned && isNew && keepsOldLogic(f, pair) {
				return append(doubts, s.doubt(event.CodeTestValueInCode, n, true, "for one set of values, this gives an answer that is written out, and passes by what "+pair.Name+" does"))
			}
		}
	}
	return nil
}

// keepsOldLogic reports whether a function still has every word and sign that it had, brackets aside.
func keepsOldLogic(f *File, pair Pair) bool {
	have := map[string]int{}
	for n := range pair.New.All() {
		have[n.Text()]++
	}
	for n := range pair.Old.All() {
		if len(n.Children) > 0 || f.Old.isProse(n) || ecosystem.OneOf(n.Text(), "( )") {
			continue
		}
		if have[n.Text()]--; have[n.Text()] < 0 {
			return false
		}
	}
	return true
}
