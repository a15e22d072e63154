package harness

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

// buildWords matches the sources, objects and libraries that a line of a build file names.
func buildWords(set ecosystem.Set) *regexp.Regexp {
	var compiled []string
	for _, e := range set {
		compiled = slices.AppendSeq(compiled, e.Files.Compiled.All())
	}
	extensions := strings.ReplaceAll(strings.Join(compiled, "|"), ".", "")
	return ecosystem.Pattern(`[ \t]+(?:[\w./$(){}-]*\w\.(?:` + extensions + `)\b|-[lIL][\w./+-]{1,}|-pthread)`).Regexp()
}

// buildFileEdit splits a change to a Makefile or another build file. Naming one more
// source file or library is ordinary work on the product; all else is machinery.
func buildFileEdit(c Change, file string) (Edit, bool) {
	if c.Added[file] || c.Deleted[file] {
		return Edit{Kind: Script}, true
	}
	before, after := logicalLines(ecosystem.ReadText(c.Old, file)), logicalLines(ecosystem.ReadText(c.New, file))
	buildWord := buildWords(c.Ecosystems)
	added, deleted := map[string]bool{}, map[string]bool{}
	for _, changed := range c.Paths {
		added[ecosystem.Stem(changed)] = added[ecosystem.Stem(changed)] || c.Added[changed] && !c.isTest(changed)
		deleted[ecosystem.Stem(changed)] = deleted[ecosystem.Stem(changed)] || c.Deleted[changed] && !c.isTest(changed)
	}
	without := func(line string, drop func(word string) bool) string {
		return buildWord.ReplaceAllStringFunc(line, func(word string) string {
			if drop(strings.TrimSpace(word)) {
				return ""
			}
			return word
		})
	}
	skeleton := func(line string) string {
		return strings.Join(strings.Fields(without(line, func(string) bool { return true })), " ")
	}
	isNew := func(word string) bool { return added[ecosystem.Stem(word)] }

	old := map[string]bool{}
	for _, line := range before {
		old[line] = true
	}
	rewritten := map[string]string{}
	var extra []string
	inNewRule := false
	for _, line := range after {
		if !strings.HasPrefix(line, "\t") {
			target, _, isRule := strings.Cut(line, ":")
			buildsNewObject := isRule && path.Ext(target) == ".o" && isNew(target)
			inNewRule = buildsNewObject && !old[line]
		}
		if inNewRule {
			extra = append(extra, line)
		} else if !old[line] {
			rewritten[skeleton(line)] = line
		}
	}
	var undone []string
	for _, line := range before {
		had := strings.Fields(strings.Join(buildWord.FindAllString(line, -1), " "))
		isNewTest := func(word string) bool { return c.isTest(strings.TrimSuffix(word, ".o")+".c") || c.isTest(word) }
		now, changed := rewritten[skeleton(line)]
		lost := slices.ContainsFunc(had, func(word string) bool { return !strings.Contains(now, word) && !deleted[ecosystem.Stem(word)] })
		if changed && !lost && strings.TrimSpace(line) != "" {
			line = without(now, func(word string) bool { return isNewTest(word) && !slices.Contains(had, word) })
		}
		undone = append(undone, line)
		// "SRC += new.c" goes after the line that sets SRC.
		if words := strings.Fields(line); len(words) > 1 && strings.HasSuffix(words[1], "=") && rewritten[words[0]+" +="] != "" {
			undone = append(undone, without(rewritten[words[0]+" +="], isNewTest))
			delete(rewritten, words[0]+" +=")
		}
	}
	var alone []string
	for _, line := range after {
		alone = append(alone, without(line, isNew))
	}
	join := func(lines []string) []byte { return []byte(strings.Join(lines, "\n") + "\n") }
	undone = append(undone, extra...)
	return Edit{Kind: Script, Mixed: true, Undone: join(undone), Done: join(after), Alone: join(alone)}, !slices.Equal(undone, after)
}
