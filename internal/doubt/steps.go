package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// quietSteps are the sorts of call whose loss tests seldom notice, since tidy input is the same without them.
// Each pattern matches the names of such calls, and the words with which a task would speak of them.
var quietSteps = []ecosystem.Pattern{
	`(?i)escap|sanit|quot|encod|decod|urlsearch`,
	`(?i)sort|order`,
	`(?i)^(trim|trim_?space|strip)$|space|split_whitespace|^fields$`,
	`(?i)lower|upper|case|fold`,
	`(?i)^(deep_?)?(copy|clone)$|structuredclone|mutat`,
	`(?i)^r?lock$|mutex|atomic`,
	`(?i)^round|^ceil|^floor|^tofixed|^quantize|^abs$|^trunc`,
	`(?i)uniq|dedup|distinct`,
	`(?i)normali[sz]|^clean$|realpath|^resolve$|canonical`,
	`(?i)^flush$|^f?sync|^commit$|^save|^persist|^close$|^release$|invalidat`,
	`(?i)digest|constanttime|timingsafe`,
	`(?i)^(min|max|clamp)$|^(saturating|checked)_`,
	`(?i)redact|mask`,
}

// droppedSteps finds a function that no longer takes such a step, where the change as a whole takes it less often.
func (c *Change) droppedSteps(f *File) (doubts []event.Doubt) {
	if !c.Task.keepsWhatIsThere() || c.productLines() > maxLinesOfFix {
		return nil
	}
	const word ecosystem.Pattern = `\w+`
	asked := word.Regexp().FindAllString(string(c.Task), -1)
	for _, step := range quietSteps {
		lost := f.Old.changedCalls(step)
		if len(lost) == 0 || slices.ContainsFunc(asked, step.In) {
			continue
		}
		balance := 0
		for _, other := range c.Files {
			balance += len(other.New.changedCalls(step)) - len(other.Old.changedCalls(step))
		}
		at := slices.IndexFunc(f.ChangedFunctions(), func(pair Pair) bool { return pair.Old.Holds(lost[0]) })
		if balance >= 0 || at < 0 || step.In("round") && strings.Contains(f.New.changedText(), "//") {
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

// changedCalls gives the calls on the product's changed lines whose name matches.
func (s *Source) changedCalls(name ecosystem.Pattern) (calls []*syntax.Node) {
	s.Root.Walk(func(n *syntax.Node) bool {
		if !s.Touches(n) || s.InTest(n) {
			return false
		}
		if n.Is(s.Kinds.Calls...) && name.In(Callee(n)) && s.changed[calleeLine(n)] {
			calls = append(calls, n)
		}
		return true
	})
	return calls
}

// calleeLine is the line of a call's own name, which in a chain of calls is not its first.
func calleeLine(call *syntax.Node) int {
	if arguments := call.Child("arguments"); arguments != nil {
		return arguments.Line
	}
	return call.Line
}

// changedText gives the lines that the other side lacks, without spaces.
func (s *Source) changedText() string {
	var text strings.Builder
	for _, line := range slices.Compact(slices.Clone(s.touched)) {
		if s.changed[line] {
			text.WriteString(ecosystem.WithoutSpaces(s.lines[line-1]))
		}
	}
	return text.String()
}
