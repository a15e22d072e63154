// Package safetext keeps text from agents, repositories and users from acting
// on whatever shows it, bounds its length, and carries any file name through JSON.
package safetext

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line makes s one inert line: control and bidirectional characters, invalid
// bytes and CI log commands are spelled out with backslashes.
func Line(s string) string { return escape(s, false) }

// Block is Line for text of several lines: it keeps tabs and newlines, and reads CRLF as a newline.
func Block(s string) string { return escape(strings.ReplaceAll(s, "\r\n", "\n"), true) }

func escape(s string, keepLayout bool) string {
	var out strings.Builder
	copied, wordStart := 0, true
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		shown, hidden := "", false
		switch {
		case keepLayout && (r == '\n' || r == '\t'):
		case r == utf8.RuneError && size == 1:
			shown, hidden = fmt.Sprintf(`\x%02x`, s[i]), true
		case invisible(r):
			shown, hidden = strings.Trim(strconv.QuoteRuneToASCII(r), "'"), true
		case r == ':' && wordStart && startsWorkflowCommand(s[i:]):
			shown = `:\`
		case r == '[' && endsWithCommandMark(s[:i]):
			shown = `\[`
		}
		if shown != "" {
			out.WriteString(s[copied:i])
			out.WriteString(shown)
			copied = i + size
		}
		wordStart = hidden || unicode.IsSpace(r)
		i += size
	}
	if copied == 0 {
		return s
	}
	return out.String() + s[copied:]
}

// invisible leaves the two joiners alone: emoji and several scripts need them.
func invisible(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return r != 0x200c && r != 0x200d && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

// startsWorkflowCommand recognises GitHub's "::name". It is asked at the start of
// every word, because wrapping can move any word to the start of a line.
func startsWorkflowCommand(s string) bool {
	return len(s) > 2 && s[:2] == "::" && isLetter(s[2])
}

func isLetter(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }

// endsWithCommandMark recognises what GitHub, Azure Pipelines and TeamCity obey anywhere in a line.
func endsWithCommandMark(s string) bool {
	return strings.HasSuffix(s, "##") || strings.HasSuffix(s, "##vso") || strings.HasSuffix(s, "##teamcity")
}

// Path spells a file name so that it survives JSON. A valid UTF-8 name is
// itself, unless it starts with a quotation mark; others are quoted as in Go.
// The result still needs Line before it is shown.
func Path(raw string) string {
	if utf8.ValidString(raw) && !strings.HasPrefix(raw, `"`) {
		return raw
	}
	return strconv.Quote(raw)
}

// Paths is Path for each of several names.
func Paths(raw []string) []string {
	names := make([]string, len(raw))
	for i, name := range raw {
		names[i] = Path(name)
	}
	return names
}

// ParsePath undoes Path.
func ParsePath(s string) (string, error) {
	if !strings.HasPrefix(s, `"`) {
		return s, nil
	}
	raw, err := strconv.Unquote(s)
	if err != nil {
		return "", fmt.Errorf("%s is not a quoted file name: %w", Line(s), err)
	}
	return raw, nil
}

// ShellWord quotes a word for sh, unless it needs no quotes.
func ShellWord(word string) string {
	if word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@+=,") == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
