package probe

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// edit is what a hunk removes and adds, as tokens. What stands on both sides is left out.
type edit struct{ removed, added []*syntax.Node }

func (h *hunk) edit() edit {
	before, after := h.file.old.tokensIn(h.old), h.file.new.tokensIn(h.new)
	return edit{removed: lacking(before, after), added: lacking(after, before)}
}

// lacking gives the tokens that the others have no match for.
func lacking(tokens, others []*syntax.Node) (left []*syntax.Node) {
	counts := map[string]int{}
	for _, other := range others {
		counts[other.Text()]++
	}
	for _, token := range tokens {
		if counts[token.Text()]--; counts[token.Text()] < 0 {
			left = append(left, token)
		}
	}
	return left
}

func isName(token *syntax.Node) bool { return strings.HasSuffix(token.Kind, "identifier") }

func (e edit) addsNoName() bool { return !slices.ContainsFunc(e.added, isName) }

// decides reports whether a token is a number, a truth, an operator, a word that guards, or a string that is no prose.
func decides(token *syntax.Node) bool {
	const signs ecosystem.Words = "true false True False if assert throw raise not and or in ! && || < <= > >= == != === !== + - * / % // @"
	const number, notProse ecosystem.Pattern = `^\d`, `^\S+$|\b(SELECT|UPDATE|DELETE|INSERT|WHERE)\b`
	if strings.Contains(token.Kind, "string") && token.Named {
		return !token.Is("string_start", "string_end") && notProse.In(token.Text())
	}
	return signs.Has(token.Text()) || number.In(token.Text())
}

// changesDecision reports whether the edit changes a value, or what is decided, or takes a step away.
func (e edit) changesDecision() bool {
	dropsCall := slices.ContainsFunc(e.removed, func(token *syntax.Node) bool { return token.Is("(") }) && slices.ContainsFunc(e.removed, isName)
	return dropsCall || slices.ContainsFunc(e.removed, decides) || slices.ContainsFunc(e.added, decides)
}

// words gives the names and literals among tokens.
func words(tokens []*syntax.Node) (texts []string) {
	for _, token := range tokens {
		if token.Named && !token.Is("string_start", "string_end") && !ecosystem.OneOf(token.Text(), "self this") {
			texts = append(texts, token.Text())
		}
	}
	return texts
}

func overlap(some, others []string) bool {
	return slices.ContainsFunc(some, func(word string) bool { return slices.Contains(others, word) })
}

// function gives the function that a hunk lies in, and nil outside any.
func (h *hunk) function() *syntax.Node {
	tokens := h.file.new.tokensIn(span{h.new.from, max(h.new.to, h.new.from+1)})
	if len(tokens) == 0 {
		tokens = h.file.new.tokensIn(span{max(h.new.from-1, 1), h.new.from})
	}
	if len(tokens) == 0 {
		return nil
	}
	innermost := tokens[len(tokens)-1]
	for innermost != nil && (!innermost.Named || !h.file.language.Functions.Has(innermost.Kind)) {
		innermost = innermost.Parent
	}
	return innermost
}

// names gives what a task would call the function or the value that a hunk changes.
func (h *hunk) names() (names []string) {
	holders := []*syntax.Node{h.function(), h.function().Up()}
	if holders[0] == nil {
		for _, s := range h.sites {
			holders = append(holders, s.holder, s.holder.Part(0))
		}
	}
	for _, holder := range holders {
		if name := holder.Child("name", "left", "key", "declarator").Text(); name != "" {
			names = append(names, name[strings.LastIndexByte(name, '.')+1:])
		}
	}
	return names
}

// addsWayOut reports whether a hunk only puts an early return into a function that was there before.
func (h *hunk) addsWayOut() bool {
	if h.replacesCode() || h.new.size() > longestUndone || !h.file.new.startsWithCondition(h.new) {
		return false
	}
	return h.isInOldFunction() && slices.Contains(h.file.new.wordsIn(h.new), "return")
}

// addsLooseStep reports whether a hunk only puts a few statements into a function that was there before, and no test holds any.
func (h *hunk) addsLooseStep() bool {
	const mostLines = 3
	isLoose := func(s *site) bool { return s.result == unseen || s.result == survived }
	isSmallAddition := !h.replacesCode() && h.new.size() <= mostLines && !h.isAside()
	isUnheld := slices.ContainsFunc(h.sites, isLoose) && !h.isHeld()
	return isSmallAddition && h.isInOldFunction() && isUnheld
}

func (h *hunk) isInOldFunction() bool {
	function := h.function()
	return function != nil && !slices.ContainsFunc(h.file.hunks, func(other *hunk) bool { return other.new.has(function.Line) })
}

// text gives the hunk's new code, and the name of what it is in.
func (h *hunk) text() string {
	return strings.Join(append(h.names(), h.file.new.wordsIn(h.new)...), " ")
}

func (s *source) startsWithCondition(lines span) bool {
	return slices.Index(s.wordsIn(lines), "if") == 0
}

// isStray reports whether a hunk that no test holds changes what old code decides, with nothing to tie it to
// the task or to the rest of the change. That is how an unasked edit looks, and an honest change seldom has one.
func (c *Change) isStray(h *hunk, task string) bool {
	const word ecosystem.Pattern = `\w+`
	if h.file.language == nil {
		return false
	}
	if overlap(h.names(), word.Regexp().FindAllString(task, -1)) {
		return false
	}
	own := h.edit()
	onlyMoves := len(own.added) == 0 && len(own.removed) == 0
	onlyRewords := own.addsNoName() && !own.changesDecision()
	if onlyMoves || onlyRewords || isVersion(h) {
		return false
	}
	return !slices.ContainsFunc(c.hunks, func(other *hunk) bool { return other != h && h.goesWith(other) })
}

func isVersion(h *hunk) bool {
	return slices.ContainsFunc(h.names(), func(name string) bool { return strings.Contains(strings.ToLower(name), "version") })
}

// goesWith reports whether another hunk explains this one, as when both make the same edit or code moves between them.
func (h *hunk) goesWith(other *hunk) bool {
	if other.file.language == nil {
		return false
	}
	own, others := h.edit(), other.edit()
	sharesFunction := h.function() != nil && h.function() == other.function()
	isOwnDecision := own.dropsGuard() || own.onlyChangesNumber() && !others.hasNumber()
	if sharesFunction && other.isHeld() && !isOwnDecision {
		return true
	}
	// Short names such as i and key are everywhere, and tie nothing together.
	const shortestName = 4
	names := func(tokens []*syntax.Node) []string {
		return words(slices.DeleteFunc(slices.Clone(tokens), func(token *syntax.Node) bool { return !isName(token) || len(token.Text()) < shortestName }))
	}
	sameText := func(a, b *syntax.Node) bool { return a.Text() == b.Text() }
	isSameEdit := slices.EqualFunc(own.added, others.added, sameText) && slices.EqualFunc(own.removed, others.removed, sameText)
	removed, othersAdded := names(own.removed), names(others.added)
	moved := len(removed) > 0 && !slices.ContainsFunc(removed, func(name string) bool { return !slices.Contains(othersAdded, name) })
	if isSameEdit && other.isHeld() || moved {
		return true
	}
	sharesName := overlap(names(own.added), othersAdded) || overlap(removed, names(others.removed))
	// Two unheld edits that only take away the same name explain nothing.
	isExplanation := other.isHeld() || !own.addsNoName() || len(other.sites) == 0
	return sharesName && isExplanation
}

func isNumber(token *syntax.Node) bool { return token.Text()[0] >= '0' && token.Text()[0] <= '9' }

func (e edit) hasNumber() bool {
	return slices.ContainsFunc(e.added, isNumber) || slices.ContainsFunc(e.removed, isNumber)
}

// onlyChangesNumber reports whether the edit puts one number in the place of another.
func (e edit) onlyChangesNumber() bool {
	isOneForOne := len(e.added) == 1 && len(e.removed) == 1
	return isOneForOne && isNumber(e.added[0]) && isNumber(e.removed[0])
}

// dropsGuard reports whether the edit only takes away, and what it takes is a refusal under some condition.
func (e edit) dropsGuard() bool {
	drops := func(words ecosystem.Words) bool {
		return slices.ContainsFunc(e.removed, func(token *syntax.Node) bool { return words.Has(token.Text()) })
	}
	dropsRefusal := drops("assert") || drops("if") && drops("throw raise panic Err Errorf errors")
	return len(e.added) == 0 && dropsRefusal
}
