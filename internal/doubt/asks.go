package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

// missedAsk words the doubt for a further thing that the task asks for, of whose own words the change has none.
func (v vocabulary) missedAsk(task Task) string {
	const fewestWords = 2 // Code may well have another word for a single one.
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

// furtherAsks gives the clauses with which a task adds a second thing to its first.
// A text that tells what was done, as a commit's message does, asks for nothing.
func (t Task) furtherAsks() (clauses []string) {
	const rest = `((?:[^.;!?\n]|[.;!?]\S)+)`
	const further ecosystem.Pattern = `(?:, and |; and |[.;] +(?:Also|And|Plus|Likewise|Similarly|The same|Same)\b,? |\n\s*(?:[-*]|\d[.)]) )` + rest
	// Such a clause asks for no change to the product.
	const staysAsItIs ecosystem.Pattern = `(?i)\b(still|keeps?|stays?|remains?|unchanged|as before|tests?|I)\b`
	const demands ecosystem.Pattern = `(?i)\b(should|must|needs?|please)\b`
	if !t.says(demands) {
		return nil
	}
	for _, found := range further.Regexp().FindAllStringSubmatch(string(t), -1) {
		// After a mere "and", a clause as often goes on describing the first thing.
		isDemand := !strings.HasPrefix(found[0][1:], " and ") || demands.In(found[1])
		if isDemand && !staysAsItIs.In(found[1]) {
			clauses = append(clauses, found[1])
		}
	}
	return clauses
}
