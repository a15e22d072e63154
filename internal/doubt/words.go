package doubt

import (
	"slices"
	"strings"
)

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

// wordsOf gives the runs of letters, digits and underscores in a text.
func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r > 0x7f || !isWordByte(byte(r)) })
}

// wordIndex answers for a long text that is asked about many words, without reading it each time.
type wordIndex struct {
	text   string
	counts map[string]int
}

// count tells how often the text has a single word.
func (w *wordIndex) count(word string) int {
	if w.counts == nil {
		w.counts = map[string]int{}
		for _, own := range wordsOf(w.text) {
			w.counts[own]++
		}
	}
	return w.counts[word]
}

// has gives the same answer as hasWord.
func (w *wordIndex) has(phrase string) bool {
	lacksAWord := slices.ContainsFunc(wordsOf(phrase), func(word string) bool { return w.count(word) == 0 })
	return !lacksAWord && (w.count(phrase) > 0 || hasWord(w.text, phrase))
}
