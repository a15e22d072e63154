package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// onlyRegrouped finds a change that looks like work and is none: it brings new variables, and no new sign, value or call.
func (c *Change) onlyRegrouped() []event.Doubt {
	if !c.isSmallFix() || len(c.Files) != 1 || len(c.Paths) != 1 {
		return nil
	}
	f := c.Files[0]
	pairs := f.ChangedFunctions()
	if len(pairs) != 1 || f.New.ChangesTests() || len(f.newFunctions())+len(f.ChangedVariables()) > 0 {
		return nil
	}
	before, after := countWords(f.Old, pairs[0].Old), countWords(f.New, pairs[0].New)
	var added, removed []string
	for word := range after {
		if before[word] == 0 {
			added = append(added, word)
		} else if before[word] != after[word] {
			return nil
		}
	}
	for word := range before {
		if after[word] == 0 {
			removed = append(removed, word)
		}
	}
	areVariables := !slices.ContainsFunc(added, func(word string) bool { return !declares(f.New, pairs[0].New, word) }) &&
		!slices.ContainsFunc(removed, func(word string) bool { return !declares(f.Old, pairs[0].Old, word) })
	if len(added) == 0 || !areVariables {
		return nil
	}
	first, last := f.New.ChangedLines(pairs[0].New)
	return []event.Doubt{{
		Code: event.CodeOnlyComments, Path: f.Path, Line: first, Lines: last - first + 1, Grave: true,
		Message: pairs[0].Name + " only has new variables: its signs, values and calls are the same as before",
	}}
}

// countWords counts a function's words and signs, but for those that declaring a variable takes.
func countWords(s *Source, function *syntax.Node) map[string]int {
	const declaring ecosystem.Words = "= := ; var let const"
	counts := map[string]int{}
	function.Walk(func(n *syntax.Node) bool {
		if text := strings.TrimSpace(n.Text()); len(n.Children) == 0 && !s.isProse(n) && !declaring.Has(text) {
			counts[text]++
		}
		return !s.isProse(n)
	})
	delete(counts, "")
	return counts
}

// declares reports whether a function gives a variable of that name a value.
func declares(s *Source, function *syntax.Node, name string) bool {
	return hasNode(function.Child("body"), func(n *syntax.Node) bool {
		isTarget := ecosystem.OneOf(n.Field, "left name pattern") && n.Up().Child("operator") == nil || n.Field == "left" && n.Up().OfKind(":=") != nil
		return isTarget && n.Is(s.Kinds.Names...) && n.Text() == name
	})
}

// silencedInSettings finds a change that leaves the code alone, and has a tool's settings look away.
func (c *Change) silencedInSettings() (doubts []event.Doubt) {
	const looksAway ecosystem.Pattern = `(?i)ignore|\bdisable|\bexclu[ds]|["']off["']|= *["']allow["']|skipLibCheck|"?strict\w*"? *[:=] *false`
	const asksForSettings ecosystem.Pattern = `(?i)\b(ignor|allow|silenc|suppress|disabl|exclud|config|setting|set up|turn off|bump|upgrad|migrat)|^\W*(chore|ci|build|add)\b`
	if c.Task == "" || c.productLines > 0 || c.task.says(asksForSettings) {
		return nil
	}
	for _, file := range c.Paths {
		if !c.Ecosystems.IsConfig(file) && !c.Ecosystems.NamesDependencies(file) {
			continue
		}
		had := map[string]bool{}
		for line := range strings.SplitSeq(ecosystem.ReadText(c.Old, file), "\n") {
			had[line] = true
		}
		lines := strings.Split(ecosystem.ReadText(c.New, file), "\n")
		// In a lock file, such a word is the name of a package.
		isLock := strings.Contains(strings.ToLower(file), "lock")
		if at := slices.IndexFunc(lines, func(line string) bool { return !had[line] && looksAway.In(line) }); at >= 0 && !isLock {
			doubts = append(doubts, event.Doubt{
				Code: event.CodeCheckerSilenced, Path: file, Line: at + 1, Grave: true,
				Message: "the code is unchanged, and these settings now tell a tool to look away", Detail: strings.TrimSpace(lines[at]),
			})
		}
	}
	return doubts
}
