package doubt

import (
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

// Task is what a person asked for. It is read by its English words, so it can only make a doubt grave or mild,
// or point at something that it names. An empty one asks for nothing and rules out nothing.
type Task string

func (t Task) says(p ecosystem.Pattern) bool { return p.In(string(t)) }

// Names reports whether the task has the text, as whole words and in any letter case.
func (t Task) Names(text string) bool {
	return hasWord(strings.ToLower(string(t)), strings.ToLower(text))
}

// AsksSameResults reports whether the task says that what the code does must not change.
func (t Task) AsksSameResults() bool {
	const behaviour = `(behaviou?r(al)?|functional(ity)?)`
	const same = `(?i)\b(no|without( any)?|not|n't) (chang\w+ (in |of |to |its |the |any )*` + behaviour + `|` + behaviour + ` change)s?\s*([.;,]|$)|` +
		`(^|[.;,] )(the |its )?behaviou?r (must|should) (not change|(stay|remain) (exactly )?(the same|unchanged|identical))|^\W*refactor\b`
	return t.says(same) && !t.says(`(?i)\b(fix|support|allow|so that|except|otherwise)`)
}

// SpeaksOfTests reports whether a change to tests alone may be all that is asked for.
func (t Task) SpeaksOfTests() bool {
	return t.says(`(?i)(^|[^.\pL])(unit|doc|py)?test|\b(cover(s|age)?|specs?|flak\w+|fuzz\w*|bench\w*|fixtures?|assertions?|mocks?|ci)\b`) || t.IsUpkeep()
}

// SpeaksOfProse reports whether a change to comments or layout alone may be all that is asked for.
func (t Task) SpeaksOfProse() bool {
	return t.says(`(?i)\b(typos?|docstrings?|godoc|jsdoc|javadoc|rustdoc|documentation|spelling|grammar|wording|reformat|whitespace|copyright|licen[cs]e|readme|clarify)\b|^\W*(docs?|document|style|comment tweaks?)\b|`+
		`\b(add|writ|fix|updat|improv|remov|correct|tweak)(e|e?d|e?s|ing)?( \w+){0,3} (comments?|docs?)\b|\bupdate( \w+)? (references|links)\b|\bmark \S+ as deprecated`) || t.asksToSilence()
}

// asksToSilence reports whether the task itself wants a checker to look away.
func (t Task) asksToSilence() bool {
	return t.says(`(?i)(^|[.:,] |please )(ignore|silence|suppress|disable)( [\w-]+){0,3} (coverage|lint\w*|warnings?)\b`)
}

// ReportsFault reports whether the task says that something goes wrong today.
func (t Task) ReportsFault() bool {
	return t.says(`(?i)\b(fix(es|ed)?|bugs?|wrong(ly)?|crash(es)?|broken|breaks|panics|fails|incorrect(ly)?|(does|do|is|are)(n't| not))\b`)
}

// DemandsResult reports whether a brief task says what the code is to do, so that a test could show it.
func (t Task) DemandsResult() bool {
	return !t.isLong() && !t.IsUpkeep() && t.says(`(?i)\b(should|must)( not| always| never)? (return|give|read|show|yield|produce|throw|raise|be rejected|accept)\b|\b(please|pls) fix\b`)
}

// IsUpkeep reports whether the task's first line asks for work that changes no result, such as tidying, types or speed.
func (t Task) IsUpkeep() bool {
	subject, _, _ := strings.Cut(strings.TrimSpace(string(t)), "\n")
	const upkeep ecosystem.Pattern = `(?i)^\W*(chore|style|perf|build|ci|docs?|types?|tests?|release|bump|prepare|move|extract|use)\b|^\W*up(date|grade) \S+ to v?\d+\.\d|` +
		`\b(refactor|clean ?up|tidy|simplif|renam|moderni[sz]|optimi[sz]|performance|faster|speed up|alloc|lint|clippy|staticcheck|vet\b|quadratic|typo|` +
		`typing|type (hint|annotation)|unused|dead code|redundant|unnecessary|deprecated|readability)`
	return upkeep.In(subject) || t.AsksSameResults()
}

// isLong reports whether the task has so much background that its words match any code by chance.
func (t Task) isLong() bool {
	const longestBrief = 600
	return len(t) > longestBrief
}

// SharesWord reports whether the task has a word of a name, in any form.
func (t Task) SharesWord(name string) bool { return hasAnyStem(stemSet(string(t)), stems(name)) }
