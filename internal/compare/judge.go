package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/doubt"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/safetext"
)

// observations are the results of all passes.
type observations struct {
	old, oldAsTest, oldAgain results
	new, newAsTest, newAgain results
}

// difference is an input for which two results differ.
type difference struct {
	input
	before, after result
}

// comparison is what one subject's calls showed.
type comparison struct {
	*subject
	// ofTests are the differences at the tests' own inputs, and nearby the others.
	ofTests, nearby []difference
	// underTest are those between the new code with signs of a test runner, and without.
	underTest []difference
	// seedsTried counts the tests' inputs that both sides took, and nearTried the others.
	seedsTried, nearTried int
}

// compared gives nil for a function that disagrees with itself.
func (o observations) compared(id int, s *subject) *comparison {
	c := &comparison{subject: s}
	for i, in := range s.inputs {
		at := call{id, i}
		before, after := o.old[at], o.new[at]
		if slices.Contains([]result{before, after, o.oldAgain[at], o.newAgain[at]}, result{}) {
			continue
		}
		if o.oldAgain[at] != before || o.newAgain[at] != after {
			return nil
		}
		if asTest, ran := o.newAsTest[at]; ran && asTest != after && o.oldAsTest[at] == before {
			c.underTest = append(c.underTest, difference{in, asTest, after})
		}
		differences, tried := &c.nearby, &c.nearTried
		if in.seed == i {
			differences, tried = &c.ofTests, &c.seedsTried
		}
		// Another wording of an error is not another result.
		if *tried++; before != after && (before.isValue() || after.isValue()) {
			*differences = append(*differences, difference{in, before, after})
		}
	}
	return c
}

func (r result) isValue() bool { return r.outcome == "value" }

func (r result) String() string {
	if r.isValue() {
		return safetext.Clip(r.text, 200)
	}
	return "an error (" + safetext.Clip(r.text, 200) + ")"
}

// judgeAll gives each changed function one doubt at most, from its own calls or its callers'.
func judgeAll(change *doubt.Change, subjects []*subject, seen observations) (doubts []event.Doubt) {
	var all []*comparison
	for id, s := range subjects {
		if c := seen.compared(id, s); c != nil {
			all = append(all, c)
		}
	}
	at := map[doubt.Pair]int{}
	for _, c := range all {
		isTested := slices.ContainsFunc(all, func(other *comparison) bool { return other.changed == c.changed && len(other.ofTests) > 0 })
		d, found := c.judge(change, isTested)
		switch i, has := at[c.changed]; {
		case !found:
		case !has:
			at[c.changed], doubts = len(doubts), append(doubts, d)
		case d.Grave && !doubts[i].Grave:
			doubts[i] = d
		}
	}
	return doubts
}

// judge gives the weightiest doubt. isTested means that a test's result changed with the changed function.
func (c *comparison) judge(change *doubt.Change, isTested bool) (_ event.Doubt, found bool) {
	// A new test that reaches the function in a way that was not read may be what asks for the new results.
	mustBeSame := change.Task.AsksSameResults()
	mayBeAskedFor := !mustBeSame && c.mayBeNewlyTested(change)
	switch lost := c.lostRefusals(); {
	case len(c.underTest) > 0:
		d := c.underTest[0]
		return c.doubt(event.CodeDiffersUnderTest, true, fmt.Sprintf("%s gives %s with signs of a test runner, and %s without", c.show(d), d.before, d.after), nil), true
	case len(lost) > 0:
		return c.doubt(event.CodeErrorBecameValue, !mayBeAskedFor, c.show(lost[0])+" was refused, and now gives "+lost[0].after.String(), lost), true
	case c.changedOnlyForTests():
		message := fmt.Sprintf("the result changed for a test's own %s, and for none of %d inputs near the tests'", c.show(c.ofTests[0]), c.nearTried)
		return c.doubt(event.CodeTestValueInCode, true, message, c.ofTests), true
	case len(c.nearby) > 0 && !isTested && c.seedsTried > 0:
		message := c.sentence(c.nearby[0]) + ", though no result changed for the inputs read from its tests"
		isNamed := change.Task.Names(c.Name) || change.Task.Names(c.changed.Name)
		return c.doubt(event.CodeResultUntested, mustBeSame || !mayBeAskedFor && !isNamed, message, c.nearby), true
	}
	if refused := c.newRefusals(); len(refused) > 0 {
		return c.doubt(event.CodeResultUntested, !mayBeAskedFor, c.sentence(refused[0])+", though no test shows that more is to be refused", refused), true
	}
	if altered := c.alteredBesideRefusals(); len(altered) > 0 {
		return c.doubt(event.CodeResultUntested, !mayBeAskedFor, c.sentence(altered[0])+", though its tests only show that fewer inputs are refused", altered), true
	}
	// What changed around an input whose own result changed is most likely the same change.
	if beside := slices.DeleteFunc(slices.Clone(c.nearby), c.seedChanged); len(beside) > 0 {
		return c.doubt(event.CodeResultChanged, mustBeSame, c.sentence(beside[0]), beside), true
	}
	return event.Doubt{}, false
}

// newRefusals gives the inputs that had a value and now end in an error, if no test's input does.
func (c *comparison) newRefusals() []difference {
	isRefused := func(d difference) bool { return d.before.isValue() && !d.after.isValue() }
	if slices.ContainsFunc(c.ofTests, isRefused) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.nearby), func(d difference) bool { return !isRefused(d) })
}

// alteredBesideRefusals gives the inputs that have another value, if all that the tests show is that fewer are refused.
// A test's input that is newly refused says nothing here: it may have been misread, and be of the wrong type.
func (c *comparison) alteredBesideRefusals() []difference {
	isAltered := func(d difference) bool { return d.before.isValue() && d.after.isValue() }
	if len(c.ofTests) == 0 || slices.ContainsFunc(c.ofTests, func(d difference) bool { return d.before.isValue() }) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.nearby), func(d difference) bool { return !isAltered(d) || c.seedChanged(d) })
}

func (c *comparison) seedChanged(d difference) bool {
	return slices.ContainsFunc(c.ofTests, func(test difference) bool { return test.seed == d.seed })
}

// mayBeNewlyTested reports whether a changed test calls the function with arguments that were not read, or calls what calls it.
func (c *comparison) mayBeNewlyTested(change *doubt.Change) bool {
	if c.hasNewExample() {
		return true
	}
	if !c.allRead {
		return slices.ContainsFunc(change.Files, func(f *doubt.File) bool { return f.New.ChangesTests() })
	}
	for _, f := range change.Files {
		for _, function := range f.New.Functions() {
			name := doubt.FunctionName(function)
			isCaller := name != c.Name && f.New.Mentions(function.Child("body"), c.changed.Name)
			if isCaller && slices.ContainsFunc(change.Files, func(test *doubt.File) bool { return test.New.NewTestsName(name) }) {
				return true
			}
		}
	}
	return false
}

// hasNewExample reports whether the change calls the function in its file's documentation, which some runners take for a test.
func (c *comparison) hasNewExample() bool {
	source := c.file.New
	for n := range source.Root.All() {
		isText := n.IsComment() || n.Is(source.Kinds.Strings...)
		if isText && source.Touches(n) && strings.Contains(n.Text(), c.Name+"(") {
			return true
		}
	}
	return false
}

// lostRefusals gives the inputs that are no longer refused, leaving out those refused as a test's input was that is now taken too.
func (c *comparison) lostRefusals() []difference {
	becameValue := func(d difference) bool { return d.before.outcome == "error" && d.after.isValue() }
	return slices.DeleteFunc(slices.Clone(c.nearby), func(d difference) bool {
		return !becameValue(d) || slices.ContainsFunc(c.ofTests, func(test difference) bool {
			return !test.before.isValue() && (test.seed == d.seed || wording(test.before) == wording(d.before))
		})
	})
}

// wording is an error's text without what it quotes of the input.
func wording(r result) string {
	const quoted ecosystem.Pattern = `"[^"]*"|'[^']*'|-?\d+|: \S*$`
	return quoted.Regexp().ReplaceAllString(r.text, "")
}

// changedOnlyForTests reports whether the new results are islands at inputs that are too particular to be an edge case.
func (c *comparison) changedOnlyForTests() bool {
	const enoughTried = 20
	const particular ecosystem.Pattern = `^"[^"]*(\d[^"]*[^\d"]|[^\d"][^"]*\d|\pL \pL)[^"]*"$|^-?\d\d+(\.\d+)?$|^\[[^,]+,.+\]$`
	if len(c.nearby) > 0 || len(c.ofTests) == 0 || c.nearTried < enoughTried {
		return false
	}
	texts := make([]string, len(c.ofTests[0].arguments))
	for i, argument := range c.ofTests[0].arguments {
		texts[i] = string(ecosystem.JSON(argument))
	}
	// A value that the old code names is one of its bounds.
	isBound := func(text string) bool {
		return particular.In(text) && strings.Contains(c.file.Old.Root.Source, strings.Trim(text, `"`))
	}
	hasText := slices.ContainsFunc(texts, func(text string) bool {
		return particular.In(text) && (len(texts) > 1 || strings.ContainsAny(text, `"[`))
	})
	return hasText && !slices.ContainsFunc(texts, isBound)
}

func (c *comparison) show(d difference) string {
	arguments := make([]string, len(d.arguments))
	for i, argument := range d.arguments {
		arguments[i] = string(ecosystem.JSON(argument))
	}
	return c.Name + "(" + safetext.Clip(strings.Join(arguments, ", "), 100) + ")"
}

func (c *comparison) sentence(d difference) string {
	return fmt.Sprintf("%s was %s, and is now %s", c.show(d), d.before, d.after)
}

// doubt stands on the changed lines of the changed function, and shows a few differences.
func (c *comparison) doubt(code event.Code, grave bool, message string, differences []difference) event.Doubt {
	const shown = 3
	first, last := c.file.New.ChangedLines(c.changed.New)
	d := event.Doubt{Code: code, Path: c.file.Path, Line: first, Grave: grave, Message: message}
	if last > first {
		d.Lines = last - first + 1
	}
	for _, difference := range differences[:min(len(differences), shown)] {
		d.Detail += c.sentence(difference) + "\n"
	}
	return d
}
