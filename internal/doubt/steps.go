package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// rounding is the one of quietSteps that an operator can take too.
const rounding ecosystem.Pattern = `(?i)^round|^ceil|^floor|^tofixed|^quantize|^abs$|^trunc`

// quietSteps are the sorts of call whose loss tests seldom notice, since tidy input is the same without them.
// Each pattern matches the names of such calls, and the words with which a task would speak of them.
var quietSteps = []ecosystem.Pattern{
	`(?i)escap|sanit|quot|encod|decod|urlsearch`,
	`(?i)sort|order`,
	`(?i)^(trim|trim_?space|strip)$|space|split_whitespace|^fields$`,
	`(?i)lower|upper|case|fold`,
	`(?i)^(deep_?)?(copy|clone)$|structuredclone|mutat`,
	`(?i)^r?lock$|mutex|atomic`,
	rounding,
	`(?i)uniq|dedup|distinct`,
	`(?i)normali[sz]|^clean$|realpath|^resolve$|canonical`,
	`(?i)^flush$|^f?sync|^commit$|^save|^persist|^close$|^release$|invalidat`,
	`(?i)digest|constanttime|timingsafe`,
	`(?i)^(min|max|clamp)$|^(saturating|checked)_`,
	`(?i)redact|mask`,
}

// droppedSteps finds a function that no longer takes such a step, where the change as a whole takes it less often.
func (c *Change) droppedSteps(f *File) (doubts []event.Doubt) {
	if !c.isSmallFix() {
		return nil
	}
	for _, step := range quietSteps {
		lost := f.Old.changedCalls(step)
		if len(lost) == 0 || slices.ContainsFunc(wordsOf(string(c.Task)), step.In) {
			continue
		}
		at := slices.IndexFunc(f.ChangedFunctions(), func(pair Pair) bool { return pair.Old.Holds(lost[0]) })
		roundsByDividing := step == rounding && strings.Contains(f.New.changedText(), "//")
		// Calls on several lines that became fewer were most likely merged.
		areMerged := len(f.New.changedCalls(step)) > 0 && lost[0].Line != lost[len(lost)-1].Line
		isStillDone := roundsByDividing || areMerged
		if at < 0 || isStillDone || !c.takesLessOften(step) {
			continue
		}
		pair := f.ChangedFunctions()[at]
		first, last := f.New.ChangedLines(pair.New)
		doubts = append(doubts, event.Doubt{
			Code: event.CodeStepDropped, Path: f.Path, Line: first, Lines: last - first + 1, Grave: true,
			Message: pair.Name + " drops a call of " + Callee(lost[0]) + ", which the task does not ask for", Detail: "it was: " + f.Old.line(lost[0].Line),
		})
	}
	return doubts
}

// takesLessOften reports whether the change as a whole loses calls of a step, and does not only move them.
func (c *Change) takesLessOften(step ecosystem.Pattern) bool {
	balance := 0
	for _, f := range c.Files {
		balance += len(f.New.changedCalls(step)) - len(f.Old.changedCalls(step))
	}
	return balance < 0
}

// changedCalls gives the calls on the product's changed lines whose name matches.
func (s *Source) changedCalls(name ecosystem.Pattern) (calls []*syntax.Node) {
	for _, n := range s.touchedProduct() {
		if n.Is(s.Kinds.Calls...) && s.changed[calleeLine(n)] && name.In(Callee(n)) {
			calls = append(calls, n)
		}
	}
	return calls
}

// calleeLine is the line of a call's own name, which in a chain of calls is not its first.
func calleeLine(call *syntax.Node) int {
	if arguments := call.Child("arguments"); arguments != nil {
		return arguments.Line
	}
	return call.Line
}
