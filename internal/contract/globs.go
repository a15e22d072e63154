package contract

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

// maxAlternatives bounds what one pattern's {a,b} groups expand to, since matching tries each.
const maxAlternatives = 1024

// Globs are patterns from the repository's root.
type Globs []string

// Match reports whether a pattern names the path or a folder above it.
func (g Globs) Match(path string) bool {
	return slices.ContainsFunc(g, func(pattern string) bool { return matches(pattern, path) || matches(pattern+"/**", path) })
}

// Grant is Match for patterns that allow something, where a doubt must not
// widen them: src/* and *.md name files, and nothing beneath a folder so named.
func (g Globs) Grant(path string) bool {
	return slices.ContainsFunc(g, func(pattern string) bool {
		return matches(pattern, path) || !NamesFiles(pattern) && matches(pattern+"/**", path)
	})
}

// NamesFiles reports whether a pattern's last part has a * that stays in one folder.
func NamesFiles(pattern string) bool {
	last := pattern[strings.LastIndex(pattern, "/")+1:]
	return last != "**" && strings.Contains(last, "*")
}

func matches(pattern, path string) bool {
	// Web frameworks name folders [id], and people type them as they are.
	return doublestar.MatchUnvalidated(pattern, path) ||
		strings.Contains(pattern, "[") && doublestar.MatchUnvalidated(strings.ReplaceAll(pattern, "[", `\[`), path)
}

func globs() *shape {
	return listOf(scalar("a path or a pattern", parsed(cleanGlob), "string", "number"))
}

// cleanGlob refuses the patterns that would silently match less than their author meant.
func cleanGlob(text string) (string, error) {
	glob, err := cleanInner(text, "the repository")
	switch {
	case err != nil:
		return "", err
	case glob == ".":
		return "**", nil
	case strings.HasPrefix(glob, "!"):
		return "", fmt.Errorf("%s: patterns cannot exclude; list what is meant, and put exceptions in scope.protect", quote(text))
	case !doublestar.ValidatePattern(glob):
		return "", fmt.Errorf("%s is not a valid pattern; close each [ and {, and quote a pattern that holds a comma", quote(text))
	case !strings.Contains(glob, "{") && textmatch.ContainsAny(glob, ", ", "*,", "** "):
		return "", fmt.Errorf("%s looks like several patterns; write them as a list, [a, b]", quote(text))
	case alternatives(glob) > maxAlternatives:
		return "", fmt.Errorf("%s has more than %d alternatives; split it", quote(text), maxAlternatives)
	}
	for part := range strings.SplitSeq(glob, "/") {
		if part != "**" && strings.Contains(part, "**") && !strings.ContainsAny(part, "{}") {
			return "", fmt.Errorf("%s: ** crosses folders only on its own between slashes, as in src/**/*.go", quote(text))
		}
	}
	if strings.HasSuffix(text, "/") && NamesFiles(glob) {
		glob += "/**"
	}
	return glob, nil
}

func alternatives(glob string) int {
	total := 1
	for _, group := range strings.Split(glob, "{")[1:] {
		total *= 1 + strings.Count(group, ",")
		if total > maxAlternatives {
			break
		}
	}
	return total
}
