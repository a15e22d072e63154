package doubt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

// missedItem words the doubt for an item of a list, and gives the sentence that has it.
func (v vocabulary) missedItem(task Task) (message, sentence string) {
	for _, words := range task.sentences() {
		taken, missed, found := v.unevenNames(words)
		if !found {
			taken, missed, found = v.unevenValues(words)
		}
		if found {
			return fmt.Sprintf("the task has `%s` beside `%s`, and neither the change nor its tests take it up", missed.word, taken.word), strings.Join(words, " ")
		}
	}
	return "", ""
}

// sentences gives the first sentences of the task, each as its words and commas. What is quoted is one word.
// Further down, a long text tells of causes and of other work more than it asks.
func (t Task) sentences() (sentences [][]string) {
	const most = 6
	// A token is a quotation, a mark at the end of a word, the start of a paragraph or of a bullet, or a word.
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

// maxBetweenItems is how many words may stand between two items of a list. Words further apart are in different clauses.
const maxBetweenItems = 6

// unevenNames looks in a sentence for two mentions of one sort that stand in a list, of which only one is taken up.
func (v vocabulary) unevenNames(words []string) (taken, missed mention, found bool) {
	mentions := make([]mention, len(words))
	for i, word := range words {
		mentions[i] = v.mention(word)
	}
	for i, a := range mentions {
		// People seldom call both of two functions by their names, as in "looking up or removing".
		isMissedActivity := a.sort == ofFunction && !a.isTaken && strings.HasSuffix(a.word, "ing")
		if isMissedActivity && i > 1 && isConjunction(words[i-1]) {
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

// unevenValues looks in a sentence for a value that the product's new code has, and for a second that is nowhere in the change.
// Two numbers may stand far apart, as in "up to 3 quarters and 27 pounds". Two words must stand side by side, as in "lb and oz".
func (v vocabulary) unevenValues(words []string) (taken, missed mention, found bool) {
	const number, capitals ecosystem.Pattern = `^\d+(\.\d+)?$`, `^[A-Z]{2,}$`
	// The conjunctions cut the sentence into items.
	item, isNumber, conjunctions := make([]int, len(words)), make([]bool, len(words)), 0
	for i, word := range words {
		if isConjunction(word) {
			conjunctions++
		}
		item[i], isNumber[i] = conjunctions, number.In(word)
	}
	for i, a := range words {
		if !v.values[a] {
			continue
		}
		for j, b := range words {
			areListedNumbers := isNumber[i] && isNumber[j] && item[i] != item[j]
			areJoined := (j == i+2 || j == i-2) && isConjunction(words[(i+j)/2])
			areSideBySide := areJoined && (j > i && endsItem(words[j+1:]) || capitals.In(a) && capitals.In(b))
			isListed := areListedNumbers && isTelling(b) || areSideBySide
			if isListed && !v.has(strings.Trim(b, "`\"'")) && !v.has(strings.ToLower(b)) {
				return mention{word: a}, mention{word: b}, true
			}
		}
	}
	return mention{}, mention{}, false
}

func isConjunction(word string) bool { return word == "and" || word == "or" }

func endsItem(rest []string) bool { return len(rest) == 0 || rest[0] == "," }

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
	isJoined := is(conjunctions.Has) || isComma && goesOn
	return isJoined && !isMixed && !is(leadsOn.In)
}
