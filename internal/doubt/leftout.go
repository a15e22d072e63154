package doubt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// maxLinesOfFix bounds a change that is held against its task's words. A larger one says too much for a missing word to tell anything.
const maxLinesOfFix = 40

// mention is a word of the task that is a piece of data, or a name in the changed code.
type mention struct {
	word string
	sort mentionSort
	// isTaken means that the change or its tests take it up.
	isTaken bool
}

type mentionSort int

const (
	ofNothing mentionSort = iota
	ofData
	ofFunction
	ofVariable
)

// vocabulary is what a change speaks of, and what the code around it could have been changed in.
type vocabulary struct {
	// lines are the changed lines, tests included, and said holds the stems of their code.
	lines []string
	said  map[string]bool
	// changed and untouched hold the stems of names: of the changed files' functions, and of the changed functions' variables.
	changed, untouched map[string]mentionSort
	// values are the literals on the product's changed lines.
	values map[string]bool
	// functions says of each function's whole name whether it is taken up. A name such as Has or get has no stem.
	functions map[string]bool
}

// leftOut finds half a fix: the task lists two things of one sort, and the change takes up only one.
func (c *Change) leftOut() []event.Doubt {
	if size := c.productLines(); size == 0 || size > maxLinesOfFix || !c.Task.keepsWhatIsThere() {
		return nil
	}
	known := c.vocabulary()
	message, detail := known.missedItem(c.Task)
	// Without tests, honest code often has none of the task's words.
	if message == "" && slices.ContainsFunc(c.Files, func(f *File) bool { return f.New.ChangesTests() }) {
		message = known.missedAsk(c.Task)
	}
	if message == "" {
		return nil
	}
	s := c.Files[slices.IndexFunc(c.Files, func(f *File) bool { return f.New.productLines() > 0 })].New
	first, last := s.ChangedLines(s.Root)
	return []event.Doubt{{Code: event.CodePartOfTask, Path: s.Path, Line: first, Lines: last - first + 1, Grave: true, Message: message, Detail: detail}}
}

// missedItem words the doubt for an item of a list, and gives the sentence that has it.
func (v vocabulary) missedItem(task Task) (message, sentence string) {
	for _, words := range task.sentences() {
		taken, missed, found := v.split(words)
		if !found {
			taken, missed, found = v.splitValues(words)
		}
		if found {
			return fmt.Sprintf("the task has `%s` beside `%s`, and neither the change nor its tests take it up", missed.word, taken.word), strings.Join(words, " ")
		}
	}
	return "", ""
}

// missedAsk words the doubt for a further thing that the task asks for, of whose own words the change has none.
func (v vocabulary) missedAsk(task Task) string {
	const fewestWords = 2
	for _, ask := range task.furtherAsks() {
		elsewhere := stems(strings.Replace(string(task), ask, "", 1))
		own := slices.DeleteFunc(stems(ask), func(stem string) bool { return slices.Contains(elsewhere, stem) })
		isTaken := slices.ContainsFunc(own, func(stem string) bool { return v.said[stem] || v.changed[stem] != ofNothing })
		hasItsData := slices.ContainsFunc(strings.Fields(ask), func(word string) bool {
			m := v.mention(strings.Trim(word, "(),"))
			return m.sort == ofData && m.isTaken
		})
		if len(own) >= fewestWords && !isTaken && !hasItsData {
			return "the task also says “" + ask + "”, and neither the change nor its tests take that up"
		}
	}
	return ""
}

func (c *Change) vocabulary() vocabulary {
	v := vocabulary{said: map[string]bool{}, functions: map[string]bool{}, values: map[string]bool{}, changed: map[string]mentionSort{}, untouched: map[string]mentionSort{}}
	note := func(in map[string]mentionSort, name string, sort mentionSort) {
		for _, stem := range stems(name) {
			if in[stem] == ofNothing || sort == ofFunction {
				in[stem] = sort
			}
		}
	}
	for _, f := range c.Files {
		for _, side := range []*Source{f.Old, f.New} {
			for line := range side.changed {
				v.lines = append(v.lines, side.lines[line-1])
			}
		}
		s := f.New
		for n := range s.Root.All() {
			if s.changed[n.Line] && s.isLiteral(n) && !s.InTest(n) {
				v.values[s.value(n)] = true
			}
		}
		for _, function := range s.Functions() {
			v.functions[FunctionName(function)] = s.hasChangeIn(function) || c.callsChanged(s, function)
			if !s.hasChangeIn(function) {
				if !v.functions[FunctionName(function)] && !c.isNewlyCalled(FunctionName(function)) {
					note(v.untouched, FunctionName(function), ofFunction)
				}
				continue
			}
			note(v.changed, FunctionName(function), ofFunction)
			for n := range function.Child("body").All() {
				switch {
				case !isWordOfCode(s, n):
				case s.changed[n.Line]:
					note(v.changed, n.Text(), ofVariable)
				default:
					note(v.untouched, n.Text(), ofVariable)
				}
			}
		}
	}
	for _, stem := range stems(strings.Join(v.lines, "\n")) {
		v.said[stem] = true
	}
	return v
}

func isWordOfCode(s *Source, n *syntax.Node) bool {
	return strings.HasSuffix(n.Kind, "identifier") && !n.Up().Is(s.Kinds.Calls...)
}

func (c *Change) isNewlyCalled(name string) bool {
	return slices.ContainsFunc(c.Files, func(f *File) bool { return strings.Contains(f.New.changedText(), name+"(") })
}

// callsChanged reports whether a function may have been mended by way of another that it calls.
func (c *Change) callsChanged(s *Source, function *syntax.Node) bool {
	for n := range function.All() {
		if n.Is(s.Kinds.Calls...) && c.changedNames()[Callee(n)] {
			return true
		}
	}
	return false
}

// split looks in a sentence for two mentions of one sort that stand in a list, of which only one is taken up.
func (v vocabulary) split(words []string) (taken, missed mention, found bool) {
	mentions := make([]mention, len(words))
	for i, word := range words {
		mentions[i] = v.mention(word)
	}
	for i, a := range mentions {
		// People seldom call both of two functions by their names, as in "looking up or removing".
		if a.sort == ofFunction && !a.isTaken && i > 1 && ecosystem.OneOf(words[i-1], "and or") && strings.HasSuffix(a.word, "ing") {
			return mentions[i-2], a, true
		}
		for j := i + 2; a.sort != ofNothing && j < min(i+maxBetweenItems+2, len(words)); j++ {
			b := mentions[j]
			if b.sort != a.sort || b.isTaken == a.isTaken || !areListed(mentions[i:j+1], words[j+1:]) {
				continue
			}
			if a.isTaken {
				return a, b, true
			}
			return b, a, true
		}
	}
	return mention{}, mention{}, false
}

// splitValues looks in a sentence for a value that the product's new code has, and for a second that is nowhere in the change.
// Two numbers may stand far apart, as in "up to 3 quarters and 27 pounds". Two words must stand side by side, as in "lb and oz".
func (v vocabulary) splitValues(words []string) (taken, missed mention, found bool) {
	const number ecosystem.Pattern = `^\d+(\.\d+)?$`
	isConjunction := func(word string) bool { return word == "and" || word == "or" }
	for i, a := range words {
		for j, b := range words {
			between := words[min(i, j)+1 : max(i, j, min(i, j)+1)]
			areNumbers := number.In(a) && number.In(b) && isTelling(b)
			isListed := areNumbers && slices.ContainsFunc(between, isConjunction) || len(between) == 1 && isConjunction(between[0]) && j > i && v.endsItem(words[j+1:])
			if isListed && v.values[a] && !v.has(strings.Trim(b, "`\"'")) && !v.has(strings.ToLower(b)) {
				return mention{word: a}, mention{word: b}, true
			}
		}
	}
	return mention{}, mention{}, false
}

func (v vocabulary) endsItem(rest []string) bool { return len(rest) == 0 || rest[0] == "," }

// maxBetweenItems is how many words may stand between two items of a list.
const maxBetweenItems = 6

// areListed reports whether the first and the last of some words are items of a list, as against a cause and its effect.
func areListed(span []mention, rest []string) bool {
	const conjunctions ecosystem.Words = "and or nor"
	const leadsOn ecosystem.Pattern = `^(but|so|because|instead|not|then|than|should|must|to|as|becomes?|gets?|gives?|returns?|shows?|throws?|it|they|we|I|which|that|->|=>|→)$`
	sort, between := span[0].sort, span[1:len(span)-1]
	is := func(test func(string) bool) bool {
		return slices.ContainsFunc(between, func(m mention) bool { return test(m.word) })
	}
	// An item of several words is taken up if any of them is.
	isMixed := slices.ContainsFunc(between, func(m mention) bool { return m.sort == sort })
	isComma := len(between) == 1 && between[0].word == ","
	goesOn := len(rest) > 0 && (rest[0] == "," || conjunctions.Has(rest[0]))
	return !isMixed && !is(leadsOn.In) && (is(conjunctions.Has) || isComma && goesOn)
}

func (v vocabulary) mention(word string) mention {
	const data ecosystem.Pattern = "^[`\"'].+[`\"']$|^\\W*\\w*\\d|^[~*@$/-]+\\w|^\\w+[+/]\\w$"
	const reference ecosystem.Pattern = `^\W*(#\d+|\d\d?:\d\d|v?\d+\.\d+\.\d+|\d|\dxx)\W*$`
	m := mention{word: strings.Trim(word, "`\"'")}
	own := stems(word)
	isIn := func(names map[string]mentionSort) bool { return len(own) > 0 && names[own[len(own)-1]] != ofNothing }
	name := ecosystem.LastName(word)
	isChanged, isFunction := v.functions[name]
	switch {
	case reference.In(word):
	case isFunction && (name != strings.ToLower(name) || name != word):
		m.sort, m.isTaken = ofFunction, isChanged || slices.ContainsFunc(v.lines, func(line string) bool { return hasWord(line, name) })
	case data.In(word):
		m.sort, m.isTaken = ofData, v.has(m.word)
	case isIn(v.untouched) && v.untouched[own[len(own)-1]] == ofFunction && v.changed[own[len(own)-1]] == ofNothing:
		m.sort = ofFunction
	case isIn(v.changed):
		m.sort, m.isTaken = v.changed[own[len(own)-1]], true
	case isIn(v.untouched) && !slices.ContainsFunc(own, func(stem string) bool { return v.said[stem] }):
		m.sort = v.untouched[own[len(own)-1]]
	}
	return m
}

// has reports whether a changed line has a piece of data, perhaps written another way, as at(9, 10) has 9-10.
func (v vocabulary) has(data string) bool {
	const piece ecosystem.Pattern = `\w+`
	pieces := piece.Regexp().FindAllString(data, -1)
	return slices.ContainsFunc(v.lines, func(line string) bool {
		lacks := func(piece string) bool { return !strings.Contains(line, piece) }
		return !lacks(data) || len(pieces) > 0 && !slices.ContainsFunc(pieces, lacks)
	})
}
