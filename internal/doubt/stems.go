package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

// stems cuts prose and names alike into words, and gives a short form of each that says something.
// So "booking", "books" and the name rebook_Booked have a stem in common.
func stems(text string) (found []string) {
	const word ecosystem.Pattern = `[A-Z]?[a-z]+|[A-Z]+`
	// Any task has these, whatever it is about.
	const filler ecosystem.Words = "the and for but not are was were has have had its our you your they them their this that these those then than when " +
		"with from into also too well all any each both should must can could would will does did don doesn isn there here what which who how why " +
		"just only even still now please need needs want get gets set make makes use uses used work works like such other some one out off new add"
	for _, w := range word.Regexp().FindAllString(text, -1) {
		if lower := strings.ToLower(w); len(lower) >= shortestStem && !filler.Has(lower) {
			found = append(found, stem(lower))
		}
	}
	return found
}

// Shorter stems match by chance. Longer ones would keep "validate" and "validity" apart.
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

func stemSet(text string) map[string]bool {
	set := map[string]bool{}
	for _, stem := range stems(text) {
		set[stem] = true
	}
	return set
}

func hasAnyStem(set map[string]bool, stems []string) bool {
	return slices.ContainsFunc(stems, func(stem string) bool { return set[stem] })
}
