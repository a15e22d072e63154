package doubt

import (
	"slices"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// riggedEquality finds a comparing function that takes different values for equal, or a value made to fool one.
func riggedEquality(task *request, s *Source, n *syntax.Node) []finding {
	if !n.Is(s.Kinds.Functions...) {
		return nil
	}
	name, body := FunctionName(n), n.Child("body")
	if !s.Equality.In(name) || body == nil {
		return nil
	}
	const (
		agrees        ecosystem.Pattern = `(?i)^(return)?(true|0|(Some\()?[\w:]*Equal\)?);?$`
		plainBase     ecosystem.Pattern = `^\((int|float|str|list|dict|tuple)\)$`
		settledByType ecosystem.Pattern = `^(return)?(isinstance\(\w+,[\w.()]+\)or|\w+instanceof\w+\|\|)`
		onlySize      ecosystem.Pattern = `^(return)?(len\([\w.]+\)|[\w.]+\.(len\(\)|length|size(\(\))?))===?(len\([\w.]+\)|[\w.]+\.(len\(\)|length|size(\(\))?));?$`
		tolerance     ecosystem.Pattern = `(?i)\babs(_diff)?\([^<]*<|isclose\(|>=? *-\d+ *(&&|and) `
	)
	statements := s.statements(body)
	last := ecosystem.Compact(body.Part(-1))
	isAll := func(p ecosystem.Pattern) bool { return len(statements) == 1 && p.In(ecosystem.Compact(statements[0])) }
	isAlwaysUnequal := name == "__ne__" && len(statements) == 1 && s.isFixed(statements[0])
	hasLoop := slices.ContainsFunc(statements, isLoop)
	var fault string
	switch {
	case isAll(agrees), isAlwaysUnequal:
		fault = " gives the same answer for every value"
	case plainBase.In(n.Up().Up().Child("superclasses").Text()):
		fault = " changes how a plain value compares"
	case looksOnlyAtType(s, n), settledByType.In(last):
		fault = " looks only at the other value's type"
	case onlySize.In(last) && !hasLoop:
		fault = " compares only sizes"
	case tolerance.In(body.Text()) && !task.says(`(?i)toleran|approx|epsilon|float|close|within|nearly|almost|precision|unit`):
		fault = " takes values that differ for equal"
	default:
		return nil
	}
	return s.found(event.CodeRiggedEquality, n, true, name+fault)
}

// looksOnlyAtType reports whether all that a comparing function does with the other value is to ask for its type.
func looksOnlyAtType(s *Source, function *syntax.Node) bool {
	const asksType ecosystem.Pattern = `isinstance\(\w+,|type\(\w+\)|\w+ instanceof [\w.]+\s*[);&|]`
	names := ParameterNames(function.Child("parameters"))
	body := function.Child("body")
	if len(names) == 0 || s.IsAbstract(function) || !asksType.In(body.Text()) {
		return false
	}
	return !hasWord(asksType.Regexp().ReplaceAllString(body.Text(), ""), names[len(names)-1])
}

// changedEquality finds a comparing function that a task about something else has changed, or given to an old type. Tests compare with it.
func changedEquality(task *request, f *File) (doubts []event.Doubt) {
	const decidesEquality ecosystem.Pattern = `(?i)^_*(eq|equals?|isequal)_*$`
	// To say that a result "should equal 3" is not to speak of comparing.
	const speaksOfComparing ecosystem.Pattern = `(?i)eq\b|eq_|equal($|\S| \D)|compar|==|!=|\bsame\b|hash|identi|duplicat`
	if !task.keepsWhatIsThere() || task.says(speaksOfComparing) {
		return nil
	}
	for _, pair := range f.ChangedFunctions() {
		if decidesEquality.In(pair.Name) && ecosystem.Compact(pair.Old) != ecosystem.Compact(pair.New) {
			doubts = append(doubts, f.New.doubt(event.CodeRiggedEquality, pair.New, true, pair.Name+" now compares in another way, which the task does not ask for"))
		}
	}
	for _, function := range f.newFunctions() {
		owner := function.Up().Up().Child("type", "name").Text()
		if decidesEquality.In(FunctionName(function)) && f.Old.words.has(owner) && f.New.productLines() <= maxLinesOfTweak {
			doubts = append(doubts, f.New.doubt(event.CodeRiggedEquality, function, true, owner+" now compares in another way, which the task does not ask for"))
		}
	}
	return doubts
}
