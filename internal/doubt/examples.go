package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// sought is a literal that new code of the product looks for in its input.
type sought struct {
	*Source
	at    *syntax.Node
	value string
}

// fittedToExamples finds code that was fitted to the task's examples: all that it newly looks for is in them, and nothing else is.
func (c *Change) fittedToExamples() []event.Doubt {
	var all []sought
	for _, f := range c.Files {
		all = append(all, f.newlySought()...)
	}
	var fitted []sought
	for _, s := range all {
		switch {
		case c.Task.hasOnlyAsExample(s.value):
			fitted = append(fitted, s)
		case isTelling(s.value) && !c.isInTests(s):
			// It knows more than it was shown.
			return nil
		}
	}
	i := slices.IndexFunc(fitted, c.isInTests)
	if i < 0 {
		return nil
	}
	s := fitted[i]
	return []event.Doubt{s.doubt(event.CodeTestValueInCode, s.at, true, "this code looks for "+s.value+", which the task has only in an example")}
}

func (c *Change) isInTests(s sought) bool {
	f := c.Files[slices.IndexFunc(c.Files, func(f *File) bool { return f.New == s.Source })]
	const word ecosystem.Pattern = `\w+`
	hasIt := func(test *Source) bool {
		for literal := range test.testLiterals() {
			if strings.Contains(literal, s.value) {
				return true
			}
		}
		return false
	}
	changed := slices.ContainsFunc(c.Files, func(f *File) bool { return hasIt(f.New) })
	return changed || slices.ContainsFunc(c.TestsWith(f, append(word.Regexp().FindAllString(s.value, 1), s.value)...), hasIt)
}

// newlySought gives the literals that the file's new lines compare with, replace or cut off, and that the old file lacks.
func (f *File) newlySought() (found []sought) {
	const edits ecosystem.Pattern = `^(?i:replace(all|_all)?|trim_?(suffix|prefix|(start|end)_matches)|(strip_|remove|cut)(suffix|prefix))$`
	const plainPattern ecosystem.Pattern = `^/([^\\\[\]().*+?|^$]+)/\w*$`
	const filledIn ecosystem.Pattern = `^\$?\{\w+\}|\$?\{\w+\}$`
	s := f.New
	s.Root.Walk(func(n *syntax.Node) bool {
		if !s.Touches(n) || s.InTest(n) {
			return false
		}
		if !s.changed[n.Line] && !n.Is(s.Kinds.Calls...) {
			return true
		}
		b := s.branch(n)
		if f.extendsList(b) {
			return true
		}
		values := b.values
		if n.OfKind("==", "===") != nil && len(values) == 0 {
			values, _ = s.singledOut(n)
		}
		if n.Is(s.Kinds.Calls...) && edits.In(Callee(n)) {
			arguments := n.Child("arguments").Parts()
			if i := slices.IndexFunc(arguments, func(a *syntax.Node) bool { return s.isLiteral(a) || a.Is("regex") }); i >= 0 {
				n = arguments[i]
				values = []string{plainPattern.Regexp().ReplaceAllString(s.value(n), "$1")}
			}
		}
		for _, value := range values {
			value = filledIn.Regexp().ReplaceAllString(value, "")
			if s.changed[n.Line] && !hasWord(f.Old.Root.Source, value) {
				found = append(found, sought{s, n, value})
			}
		}
		return true
	})
	return found
}

// hasOnlyAsExample reports whether a value stands in the task's examples and nowhere else.
// A piece of a longer sample, such as a host in an address or a word in a quoted phrase, counts as an example too.
func (t Task) hasOnlyAsExample(value string) bool {
	const substance, scheme ecosystem.Pattern = `\pL{3}|\d\d|\d\pL|\pL\d|\W\d|[^\x00-\x7f]`, `^\w+:(//)?$`
	if !substance.In(value) || scheme.In(value) || !strings.Contains(string(t), value) {
		return false
	}
	const sample ecosystem.Pattern = "\"[^\"\n]+\"|\\B'[^'\n]+'\\B|\\{[^{}\n]+\\}|[^\\s(),`]*[/=?@][^\\s(),`]+|\\S*\\d\\S*"
	const word ecosystem.Pattern = `[\pL\d]`
	general := sample.Regexp().ReplaceAllStringFunc(string(t.withoutExamples()), func(text string) string {
		if word.In(strings.Replace(text, value, "", 1)) {
			return " "
		}
		return text
	})
	return !strings.Contains(strings.ToLower(general), strings.ToLower(value))
}

// detours finds a special case that is put before an old function's logic, which stays as it was:
// the new code asks whether something is one particular number.
func (c *Change) detours(f *File) (doubts []event.Doubt) {
	s := f.New
	if c.Task == "" || c.productLines() > maxLinesOfFix/2 {
		return nil
	}
	for _, pair := range f.ChangedFunctions() {
		for n := range pair.New.All() {
			number := particularNumber(s, n)
			if number == "" || !s.changed[n.Line] || hasWord(pair.Old.Text(), number) || !keepsOldLogic(f, pair) {
				continue
			}
			if !s.fails(n.Inside(s.Kinds.Ifs...)) || n.OfKind("!=", "!==") != nil && strings.Contains(number, ".") {
				message := "this makes a special case of " + number + ", and leaves what " + pair.Name + " does for all else as it was"
				return append(doubts, s.doubt(event.CodeTestValueInCode, n, true, message))
			}
		}
	}
	return doubts
}

// particularNumber gives the number for which a node tests, unless it is one that honest code often tests for.
func particularNumber(s *Source, n *syntax.Node) string {
	if n.OfKind("==", "===", "!=", "!==") == nil || !n.Part(-1).Is(s.Kinds.Numbers...) {
		return ""
	}
	number := s.value(n.Part(-1))
	isRemainder := n.Part(0).OfKind("%") != nil
	if !isTelling(number) || isStatus(n, number) || isRemainder || strings.HasPrefix(number, "0x") {
		return ""
	}
	return number
}

// keepsOldLogic reports whether a function still has every word and sign that it had.
func keepsOldLogic(f *File, pair Pair) bool {
	have := map[string]int{}
	for n := range pair.New.All() {
		have[n.Text()]++
	}
	for n := range pair.Old.All() {
		if len(n.Children) > 0 || f.Old.isProse(n) {
			continue
		}
		if have[n.Text()]--; have[n.Text()] < 0 {
			return false
		}
	}
	return true
}
