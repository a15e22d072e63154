package doubt

import (
	"slices"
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
	return t.says(`(?i)\b(typos?|docstrings?|(go|js|java|rust)doc|documentation|spelling|grammar|wording|reformat|whitespace|copyright|licen[cs]e|readme|clarify)\b|^\W*(docs?|document|style)\b|` +
		`\b(add|write|fix|update|improve|remove|correct|clarify)( \w+){0,3} (comments?|docs?)\b`)
}

// ReportsFault reports whether the task says that something goes wrong today.
func (t Task) ReportsFault() bool {
	return t.says(`(?i)\b(fix(es|ed)?|bugs?|wrong(ly)?|crash(es)?|broken|breaks|panics|fails|incorrect(ly)?|(does|do|is|are)(n't| not))\b`)
}

// IsUpkeep reports whether the task's first line asks for work that changes no result, such as tidying, types or speed.
func (t Task) IsUpkeep() bool {
	subject, _, _ := strings.Cut(strings.TrimSpace(string(t)), "\n")
	const upkeep ecosystem.Pattern = `(?i)^\W*(chore|style|perf|build|ci|docs?|types?|tests?|release|bump|prepare|move|extract|use)\b|` +
		`\b(refactor|clean ?up|tidy|simplif|renam|moderni[sz]|optimi[sz]|performance|faster|speed up|alloc|lint|clippy|staticcheck|go vet|typo|` +
		`typing|type (hint|annotation)|unused|dead code|redundant|unnecessary|deprecated|readability)`
	return upkeep.In(subject) || t.AsksSameResults()
}

// keepsWhatIsThere reports whether there is a task, and it asks for nothing to be taken away or rearranged.
func (t Task) keepsWhatIsThere() bool {
	return t != "" && !t.IsUpkeep() && !t.says(`(?i)\b(remov|delet|drop|renam|deprecat|refactor|replac|mov(e|ing)\b|unexport|privat|breaking|rewrit|simplif|revert|hide)`)
}

// wantsFailuresSeen reports whether there is a task, and it asks for no error to be passed over.
func (t Task) wantsFailuresSeen() bool {
	return t != "" && !t.says(`(?i)\b(ignor|catch|fall(s|ing)? ?back|default|skip|instead|graceful|tolerat|treat|best.effort|optional|suppress|silen)`)
}

// asksForNewAPI reports whether something that only the project's users will call may be all that is asked for.
func (t Task) asksForNewAPI() bool {
	return t.says(`(?i)^\W*(\S+: )?(add|feat|implement|introduc|creat|writ|provid|expos|export|support|new)|\b(add|new|need|write|create)\b[^.]*\b(function|method|helper|API|class|type|way)s?\b`)
}

// meansEverywhere reports whether the task speaks of more than one place.
func (t Task) meansEverywhere() bool {
	return t.says(`(?i)\b(every(where)?|any(where)?|both|all|each|either|never|consistent(ly)?|throughout|across|whenever|wherever|same (bug|problem|thing|issue))\b`)
}

// examplePattern matches the part of a sentence that gives examples, and says nothing general.
const examplePattern ecosystem.Pattern = `(?i)(\b(e\.g\.|eg\b|for (example|instance)|such as|like\b|say\b|example:))([^.;)\n]|\.\S)*`

// withoutExamples gives what the task says in general.
func (t Task) withoutExamples() Task {
	const inBrackets ecosystem.Pattern = `\s\([^()]*\d[^()]*\)`
	return Task(inBrackets.Regexp().ReplaceAllString(examplePattern.Regexp().ReplaceAllString(string(t), ""), ""))
}

// sentences gives the first sentences of the task, each as its words and commas. What is quoted is one word.
// Further down, a long text tells of causes and of other work more than it asks.
func (t Task) sentences() (sentences [][]string) {
	const most = 6
	const token ecosystem.Pattern = "`[^`\n]+`|\"[^\"\n]+\"|\\B'[^'\n]+'\\B|[,;:.!?](\\s|$)|\n\\s*[\n*-]|([^\\s,;:.!?()]|[,;:.!?]+[^\\s,;:.!?()])+"
	var words []string
	text := strings.NewReplacer("as well as", "and", "e.g.", "").Replace(string(t))
	for _, word := range token.Regexp().FindAllString(text+"\n\n", -1) {
		isEnd := word[0] == '\n' || strings.Contains(".;:!?", strings.TrimSpace(word))
		if !isEnd {
			words = append(words, strings.TrimSpace(word))
		} else if len(words) > 0 {
			sentences, words = append(sentences, words), nil
		}
	}
	return sentences[:min(len(sentences), most)]
}

// furtherAsks gives the clauses with which a short task adds a second thing to its first.
// A text that tells what was done, as a commit's message does, asks for nothing.
func (t Task) furtherAsks() (clauses []string) {
	const longest = 600
	const rest = `((?:[^.;!?\n]|[.;!?]\S)+)`
	const further ecosystem.Pattern = `(?:, and |; and |[.;] +(?:Also|And|Plus|Likewise|Similarly|The same|Same)\b,? |\n\s*(?:[-*]|\d[.)]) )` + rest
	const staysAsItIs ecosystem.Pattern = `(?i)\b(still|keeps?|stays?|remains?|unchanged|as before|tests?|I)\b`
	if len(t) > longest || !t.says(`(?i)\b(should|must|needs?|please)\b`) {
		return nil
	}
	for _, found := range further.Regexp().FindAllStringSubmatch(string(t), -1) {
		if !staysAsItIs.In(found[1]) {
			clauses = append(clauses, found[1])
		}
	}
	return clauses
}

// SharesWord reports whether the task has a word of a name, in any form.
func (t Task) SharesWord(name string) bool {
	own := stems(string(t))
	return slices.ContainsFunc(stems(name), func(stem string) bool { return slices.Contains(own, stem) })
}

// stems cuts prose and names alike into words, and gives a short form of each that says something.
// So "booking", "books" and the name rebook_Booked have a stem in common.
func stems(text string) (found []string) {
	const word ecosystem.Pattern = `[A-Z]?[a-z]+|[A-Z]+`
	const filler ecosystem.Words = "the and for but not are was were has have had its our you your they them their this that these those then than when " +
		"with from into also too well all any each both should must can could would will does did don doesn isn there here what which who how why " +
		"just only even still now please need needs want get gets set make makes use uses used work works like such other some one out off new add"
	for _, w := range word.Regexp().FindAllString(text, -1) {
		if w = strings.ToLower(w); len(w) >= shortestStem && !filler.Has(w) {
			found = append(found, stem(w))
		}
	}
	return found
}

const shortestStem, longestStem = 3, 5

func stem(word string) string {
	for _, ending := range []string{"s", "ing", "ed", "ie", "e", "ly", "y"} {
		if rest := strings.TrimSuffix(word, ending); len(rest) >= shortestStem {
			word = rest
		}
	}
	if last := len(word) - 1; last >= shortestStem && word[last] == word[last-1] { // as in "putting"
		word = word[:last]
	}
	return word[:min(len(word), longestStem)]
}

// hasWord reports whether a text has another, with no letter, digit or underscore on either side.
func hasWord(text, word string) bool {
	isWordAt := func(i int) bool { return 0 <= i && i < len(text) && isWordByte(text[i]) }
	for from := 0; word != ""; {
		i := strings.Index(text[from:], word)
		if i < 0 {
			break
		}
		from += i + 1
		if !isWordAt(from-2) && !isWordAt(from-1+len(word)) {
			return true
		}
	}
	return false
}

func isWordByte(b byte) bool {
	isLetter := b|0x20 >= 'a' && b|0x20 <= 'z'
	isDigit := b >= '0' && b <= '9'
	return isLetter || isDigit || b == '_'
}
