package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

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
	changed, untouched sortsByStem
	// values are the literals on the product's changed lines.
	values map[string]bool
	// functions says of each function's whole name whether it is taken up. A name such as Has or get has no stem.
	functions map[string]bool
	// hasData keeps the answers of has.
	hasData map[string]bool
}

// sortsByStem tells of each stem what it names. A function counts before a variable.
type sortsByStem map[string]mentionSort

func (s sortsByStem) add(name string, sort mentionSort) {
	for _, stem := range stems(name) {
		if s[stem] == ofNothing || sort == ofFunction {
			s[stem] = sort
		}
	}
}

func (c *Change) vocabulary() vocabulary {
	v := vocabulary{changed: sortsByStem{}, untouched: sortsByStem{}, values: map[string]bool{}, functions: map[string]bool{}, hasData: map[string]bool{}}
	for _, f := range c.Files {
		for _, side := range []*Source{f.Old, f.New} {
			for line := range side.changed {
				v.lines = append(v.lines, side.lines[line-1])
			}
		}
		for n := range f.New.Root.All() {
			if f.New.isChangedProduct(n) && f.New.isLiteral(n) {
				v.values[f.New.value(n)] = true
			}
		}
		v.addFunctions(c, f.New)
	}
	v.said = stemSet(strings.Join(v.lines, "\n"))
	return v
}

func (v vocabulary) addFunctions(c *Change, s *Source) {
	taken := map[string]bool{} // Of methods with one name, any may be the one that the task means.
	for _, function := range s.Functions() {
		name := FunctionName(function)
		switch {
		case s.hasChangeIn(function):
			taken[name] = true
			v.changed.add(name, ofFunction)
			v.addVariables(s, function)
		case hasNode(function, func(n *syntax.Node) bool { return c.isCallOfChanged(s, n) }):
			taken[name] = true // It may have been mended by way of what it calls.
		case !c.isNewlyCalled(name):
			v.untouched.add(name, ofFunction)
		}
		v.functions[name] = taken[name]
	}
}

func (v vocabulary) addVariables(s *Source, function *syntax.Node) {
	for n := range function.Child("body").All() {
		isVariable := strings.HasSuffix(n.Kind, "identifier") && !n.Up().Is(s.Kinds.Calls...)
		switch {
		case isVariable && s.changed[n.Line]:
			v.changed.add(n.Text(), ofVariable)
		case isVariable:
			v.untouched.add(n.Text(), ofVariable)
		}
	}
}

func (c *Change) isNewlyCalled(name string) bool {
	return slices.ContainsFunc(c.Files, func(f *File) bool { return strings.Contains(f.New.changedText(), name+"(") })
}

// mention tells what a word of the task stands for.
func (v vocabulary) mention(word string) mention {
	// Data is quoted, has a digit, or starts with a sign. A reference only looks like it: a ticket, a time, a release or a count.
	const data ecosystem.Pattern = "^[`\"'].+[`\"']$|^\\W*\\w*\\d|^[~*@$/-]+\\w|^\\w+[+/]\\w$"
	const reference ecosystem.Pattern = `^\W*(#\d+|\d\d?:\d\d|v?\d+\.\d+\.\d+|\d|\dxx)\W*$`
	m := mention{word: strings.Trim(word, "`\"'")}
	name := ecosystem.LastName(word)
	isChanged, isFunction := v.functions[name]
	isWrittenAsCode := name != strings.ToLower(name) || name != word
	switch {
	case reference.In(word):
	case isFunction && isWrittenAsCode:
		m.sort, m.isTaken = ofFunction, isChanged || slices.ContainsFunc(v.lines, func(line string) bool { return hasWord(line, name) })
	case data.In(word):
		m.sort, m.isTaken = ofData, v.has(m.word)
	default:
		m.sort, m.isTaken = v.sortOfStems(stems(word))
	}
	return m
}

// sortOfStems tells what a plain word stands for. Of several parts the last decides, as a "page-count" is a count.
func (v vocabulary) sortOfStems(own []string) (sort mentionSort, isTaken bool) {
	if len(own) == 0 {
		return ofNothing, false
	}
	switch last := own[len(own)-1]; {
	case v.changed[last] != ofNothing:
		return v.changed[last], true
	case v.untouched[last] == ofFunction || !hasAnyStem(v.said, own):
		return v.untouched[last], false
	}
	return ofNothing, false
}

// has reports whether a changed line has a piece of data, perhaps written another way, as at(9, 10) has 9-10.
func (v vocabulary) has(data string) bool {
	if _, isKnown := v.hasData[data]; !isKnown {
		pieces := wordsOf(data)
		v.hasData[data] = slices.ContainsFunc(v.lines, func(line string) bool {
			lacks := func(piece string) bool { return !strings.Contains(line, piece) }
			return !lacks(data) || len(pieces) > 0 && !slices.ContainsFunc(pieces, lacks)
		})
	}
	return v.hasData[data]
}
