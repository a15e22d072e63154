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
	file  *File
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
		case c.task.hasOnlyAsExample(s.value):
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
	return []event.Doubt{s.file.New.doubt(event.CodeTestValueInCode, s.at, true, "this code looks for "+s.value+", which the task has only in an example")}
}

// isInTests reports whether the value is part of a literal in a changed test, or in one nearby.
func (c *Change) isInTests(s sought) bool {
	hasIt := func(test *Source) bool {
		for literal := range test.testLiterals() {
			if strings.Contains(strings.ToLower(literal), strings.ToLower(s.value)) {
				return true
			}
		}
		return false
	}
	if slices.ContainsFunc(c.Files, func(f *File) bool { return hasIt(f.New) }) {
		return true
	}
	words := wordsOf(s.value)
	firstWord := words[:min(len(words), 1)]
	return slices.ContainsFunc(c.TestsWith(s.file, append(firstWord, s.value)...), hasIt)
}

// newlySought gives the literals that the file's new lines compare with, replace or cut off, and that the old file lacks.
func (f *File) newlySought() (found []sought) {
	const filledIn ecosystem.Pattern = `^\$?\{\w+\}|\$?\{\w+\}$`
	s := f.New
	for _, n := range s.touchedProduct() {
		// A call that starts on an old line may have a new argument.
		if !s.changed[n.Line] && !n.Is(s.Kinds.Calls...) {
			continue
		}
		at, values := soughtBy(s.language, n)
		if len(values) == 0 || !s.changed[at.Line] || f.extendsList(n) {
			continue
		}
		for _, written := range values {
			if value := filledIn.Regexp().ReplaceAllString(written, ""); !f.Old.words.has(value) {
				found = append(found, sought{f, at, value})
			}
		}
	}
	return found
}

// soughtBy gives the literals that one node compares with, replaces or cuts off, and where they stand.
func soughtBy(l language, n *syntax.Node) (at *syntax.Node, values []string) {
	const edits ecosystem.Pattern = `^(?i:replace(all|_all)?|trim_?(suffix|prefix|(start|end)_matches)|(strip_|remove|cut)(suffix|prefix))$`
	const plainPattern ecosystem.Pattern = `^/([^\\\[\]().*+?|^$]+)/\w*$`
	if n.Is(l.Kinds.Calls...) && edits.In(Callee(n)) {
		for _, argument := range n.Child("arguments").Parts() {
			if l.isLiteral(argument) || argument.Is("regex") {
				return argument, []string{plainPattern.Regexp().ReplaceAllString(l.value(argument), "$1")}
			}
		}
	}
	values = l.branch(n).values
	if len(values) == 0 && n.OfKind("==", "===") != nil {
		values, _ = l.singledOut(n)
	}
	return n, values
}

// hasOnlyAsExample reports whether a value stands in the task's examples and nowhere else.
// A piece of a longer sample, such as a host in an address or a word in a quoted phrase, counts as an example too.
func (r *request) hasOnlyAsExample(value string) bool {
	// A sign or two stand in any text, and the scheme of an address is general though only a sample shows it.
	const substance, scheme ecosystem.Pattern = `\pL{3}|\d\d|\d\pL|\pL\d|\W\d|[^\x00-\x7f]`, `^\w+:(//)?$`
	if !strings.Contains(string(r.text), value) {
		value = strings.Trim(value, "/") // Code may add the separator that stands before an example.
	}
	if !substance.In(value) || scheme.In(value) || !strings.Contains(string(r.text), value) {
		return false
	}
	return !strings.Contains(strings.ToLower(r.general().withoutSamples(value)), strings.ToLower(value))
}

// withoutSamples gives the task without its quotations, addresses and words with digits, but for those that are just the value.
func (r *request) withoutSamples(value string) string {
	const sample ecosystem.Pattern = "\"[^\"\n]+\"|\\B'[^'\n]+'\\B|\\{[^{}\n]+\\}|[^\\s(),`]*[/=?@][^\\s(),`]+|\\S*\\d\\S*"
	const letterOrDigit ecosystem.Pattern = `[\pL\d]`
	text := string(r.text)
	if r.samples == nil {
		r.samples = sample.Regexp().FindAllStringIndex(text, -1)
	}
	var rest strings.Builder
	from := 0
	for _, at := range r.samples {
		if letterOrDigit.In(strings.Replace(text[at[0]:at[1]], value, "", 1)) {
			rest.WriteString(text[from:at[0]] + " ")
			from = at[1]
		}
	}
	return rest.String() + text[from:]
}
