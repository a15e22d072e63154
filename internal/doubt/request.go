package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// request is a Task as the rules read it. They ask once for each node and a task may be long, so it keeps its answers.
type request struct {
	text     Task
	isUpkeep bool
	// words are in lower case.
	words   wordIndex
	stems   map[string]bool
	matches map[ecosystem.Pattern]bool

	// The rest is filled in at first use.
	withoutExamples *request
	samples         [][]int
}

func newRequest(t Task) *request {
	return &request{
		text: t, isUpkeep: t.IsUpkeep(), words: wordIndex{text: strings.ToLower(string(t))},
		stems: stemSet(string(t)), matches: map[ecosystem.Pattern]bool{},
	}
}

func (r *request) says(p ecosystem.Pattern) bool {
	if _, isKnown := r.matches[p]; !isKnown {
		r.matches[p] = r.text.says(p)
	}
	return r.matches[p]
}

// names and sharesWord give the same answers as Task.Names and Task.SharesWord.
func (r *request) names(text string) bool { return r.words.has(strings.ToLower(text)) }

func (r *request) sharesWord(name string) bool { return hasAnyStem(r.stems, stems(name)) }

// general gives what the task says without its examples.
func (r *request) general() *request {
	const example ecosystem.Pattern = `(?i)(\b(e\.g\.|eg\b|for (example|instance)|such as|like\b|say\b|example:))([^.;)\n]|\.\S)*`
	const numbersInBrackets ecosystem.Pattern = `\s\([^()]*\d[^()]*\)`
	if r.withoutExamples == nil {
		text := example.Regexp().ReplaceAllString(string(r.text), "")
		r.withoutExamples = newRequest(Task(numbersInBrackets.Regexp().ReplaceAllString(text, "")))
	}
	return r.withoutExamples
}

// keepsWhatIsThere reports whether there is a task, and it asks for nothing to be taken away or rearranged.
func (r *request) keepsWhatIsThere() bool {
	const takesAway = `(remov|delet|drop|renam|deprecat|refactor|replac|mov(e|ing)\b|unexport|privat|breaking|rewrit|simplif|revert|hide)`
	// In "add a way to delete keys", the verb tells what the addition is for. One that starts a clause is a second demand.
	const startsClause = `(?i)(\b(and|also|then|please)|[.,;:*-]|\n)\s+` + takesAway + `|\b(instead|in place) of\b`
	if r.text == "" || r.isUpkeep {
		return false
	}
	if r.says(`(?i)^\W*(please )?add\b`) {
		return !r.says(startsClause)
	}
	return !r.says(`(?i)\b` + takesAway)
}

// mayAskForArguments reports whether the task may want a function to be called in another way.
func (r *request) mayAskForArguments() bool {
	return r.says(`(?i)param|\barg|option|accept|\btak(e|ing)|signature|\bpass|receiv|\btype|\w\(\w|\badd|support|allow|async|error|config|\bapi\b`)
}

// wantsFailuresSeen reports whether there is a task, and it asks for no error to be passed over.
func (r *request) wantsFailuresSeen() bool {
	return r.text != "" && !r.says(`(?i)\b(ignor|catch|fall(s|ing)? ?back|default|skip|instead|graceful|tolerat|treat|best.effort|optional|suppress|silen)`)
}

// asksForNewAPI reports whether something that only the project's users will call may be all that is asked for.
func (r *request) asksForNewAPI() bool {
	return r.says(`(?im)^\W*(\S+: )?(add|feat|implement|introduc|creat|writ|provid|expos|export|support|new)`) || r.asksForFunction() ||
		r.says(`(^|[.!?] +)((Please )?[Aa]dd|(I|We)('d| would)? (like|want|need) (a|an|something|to (know|see|get))|Give (me|us))\b`)
}

func (r *request) asksForFunction() bool {
	return r.says(`(?i)\b(add|new|need|write|create)\b[^.]*\b(function|method|helper|API|class|type|way)s?\b`)
}

// meansEverywhere reports whether the task speaks of more than one place.
func (r *request) meansEverywhere() bool {
	return r.says(`(?i)\b(every(where)?|any(where)?|both|all|each|either|n?ever|impossible|always|consistent(ly)?|throughout|across|whenever|wherever|same (bug|problem|thing|issue))\b`)
}

// namesRuleOf reports whether the task names the very rule that a silencer turns off, and does not ask for that.
func (r *request) namesRuleOf(silencer *syntax.Node) bool {
	const rule ecosystem.Pattern = `[a-z]+([-_][a-z]+)+|[A-Z]+\d+`
	return slices.ContainsFunc(rule.Regexp().FindAllString(head(silencer), -1), r.names) && !r.says(asksForSilence)
}

// wantsCheckerPassed reports whether the task speaks of a linter or a type checker, and does not ask to silence it.
func (r *request) wantsCheckerPassed() bool {
	return r.says(`(?i)type.?check|type error|lint|\bwarnings?\b`) && !r.says(asksForSilence)
}

const asksForSilence ecosystem.Pattern = `(?i)\b(ignor|allow|silenc|suppress|disabl)`

// asksForOption reports whether the task asks for an option of a command, which no function alone provides.
func (r *request) asksForOption() bool {
	return r.says(`(?i)\b(add|need|want|support)\b[^.]{0,20} .?--[a-z]`)
}
