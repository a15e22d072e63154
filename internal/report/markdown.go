package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/phrase"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

// maxMarkdownBytes leaves a caller some room under GitHub's 65,536 characters for a body or a comment.
const maxMarkdownBytes = 60_000

// Markdown writes the handoff for a pull request. It leaves out held-out output
// and the run's folder, and shortens every part alike until the whole fits.
func Markdown(w io.Writer, run *store.Run, result *event.Result) error {
	h := newHandoff(run, withoutHeldOut(result))
	var m markdown
	for _, m.room = range []room{{50, 40, 4000}, {20, 20, 1500}, {10, 10, 500}, {3, 3, 100}} {
		m.Reset()
		if m.handoff(h); m.Len() <= maxMarkdownBytes {
			break
		}
	}
	_, err := m.WriteTo(w)
	return err
}

type markdown struct {
	bytes.Buffer
	room room
}

func (m *markdown) handoff(h *handoff) {
	fmt.Fprintf(m, "## %s %s\n\n", h.Mark.emoji(), phrase.Join(": ", m.prose(h.Word), m.prose(phrase.Join(": ", h.Name, h.Title))))
	var facts []string
	for _, f := range h.Facts {
		facts = append(facts, when(f.Mark != plain, f.Mark.Glyph()+" ")+"**"+f.Text+"**")
	}
	fmt.Fprintf(m, "%s\n\n%s\n", h.Headline, phrase.Join(" · ", strings.Join(facts, " · "), m.prose(strings.Join(h.Figures, " · ")), m.prose(h.repoName())))
	for _, s := range h.Sections {
		if s.ID == "change" {
			m.markedDiff(h)
		}
		m.section(s.limited(m.room.items))
	}
	var commands []string
	for _, s := range h.Next {
		if !s.Local {
			commands = append(commands, s.Command+"  # "+s.Why)
		}
	}
	if commands != nil {
		m.WriteString("\n### Next\n\n")
		m.fence("", "sh", safetext.Block(strings.Join(commands, "\n")))
	}
	fmt.Fprintf(m, "\n<sub>runwarrant run %s. Quoted text is the agent's own; all else was measured.</sub>\n", m.code(h.ID))
}

// markedDiff gives the lines that have a mark, each behind its own. The pull request shows the rest.
func (m *markdown) markedDiff(h *handoff) {
	marks := marksByPath(h.Proof)
	var lines []string
	for _, file := range byConcern(h.patch, h.findings()) {
		name := "@@ " + safetext.Line(file.Path) + " @@"
		for _, line := range file.Lines {
			if mark := marks[file.Path].at(line.New); mark != "" && line.Kind == lineAdded {
				if name != "" {
					lines, name = append(lines, name), ""
				}
				code := safetext.Clip(withoutReturn(line.code()), min(m.room.bytes, 200))
				lines = append(lines, fmt.Sprintf("%s %-9s %4d  %s", cmp.Or(when(mark == event.Held, "+"), "!"), markWords(mark), line.New, code))
			}
		}
	}
	if most := 2 * m.room.lines; len(lines) > most {
		lines = append(lines[:most], "… and "+count(len(lines)-most, "more line"))
	}
	if lines != nil {
		m.WriteString("\n### Changed lines\n\n")
		m.fence("", "diff", safetext.Block(strings.Join(lines, "\n")))
	}
}

func (m mark) emoji() string {
	switch m {
	case good:
		return "✅"
	case bad:
		return "❌"
	case warn:
		return "⚠️"
	case open:
		return "❔"
	}
	return "⏳"
}

func (m *markdown) section(s section) {
	if s.Title != "" {
		fmt.Fprintf(m, "\n### %s\n", s.Title)
	}
	if s.Items != nil {
		m.WriteString("\n")
	} else if s.Claims == nil {
		fmt.Fprintf(m, "\n%s\n", s.Empty)
	}
	for _, it := range s.Items {
		text := m.prose(it.Text)
		if first, _ := utf8.DecodeRuneInString(text); it.Mark == plain && it.Name == "" && !unicode.IsLetter(first) {
			text = "&#8203;" + text // So that nothing at its start can open a heading or a list.
		}
		fmt.Fprintf(m, "- %s\n", phrase.Join(" ", when(it.Mark != plain, it.Mark.emoji()), m.code(it.Name), text))
		if it.Output != "" {
			m.fence("  ", "text", m.block(it.Output))
		}
		if it.Explanation != "" {
			fmt.Fprintf(m, "\n  > *%s:*\n", explanation("").Heading())
			m.fence("  > ", "text", m.block(it.Explanation))
		}
		if it.Fix != "" {
			fmt.Fprintf(m, "  - Fix: %s\n", m.prose(it.Fix))
		}
		if it.Allow != "" {
			fmt.Fprintf(m, "  - To allow it: %s\n", m.code(it.Allow))
		}
	}
	for _, c := range s.Claims {
		fmt.Fprintf(m, "\n> *%s:*\n", c.Heading())
		m.fence("> ", "text", m.block(c.Text))
		for _, against := range c.Against {
			fmt.Fprintf(m, "\n❌ **Contradicted:** %s\n", m.prose(against))
		}
	}
}

// block wraps long lines, since a fence does not.
func (m *markdown) block(text string) string {
	var lines []string
	for line := range strings.SplitSeq(safetext.Clip(excerpt(safetext.Block(text), m.room.lines), m.room.bytes), "\n") {
		lines = append(lines, screen{width: 110}.wrap(line, 0)...)
	}
	return safetext.Block(strings.Join(lines, "\n"))
}

func (m *markdown) fence(prefix, language, text string) {
	ticks := backticks(text, 3)
	for line := range strings.SplitSeq(ticks+language+"\n"+text+"\n"+ticks, "\n") {
		m.WriteString(prefix + line + "\n")
	}
}

// backticks gives a run of them that is longer than any in text.
func backticks(text string, least int) string {
	run := 0
	for _, b := range []byte(text) {
		if run++; b != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

func (m *markdown) code(text string) string {
	return codeSpan(safetext.Clip(safetext.Line(strings.TrimSpace(text)), m.room.bytes))
}

func codeSpan(text string) string {
	if text == "" {
		return ""
	}
	ticks, space := backticks(text, 1), when(strings.Contains(text, "`"), " ")
	return ticks + space + text + space + ticks
}

// prose makes code of every word that could be markup, a link, a mention or a
// reference to an issue. A backslash would stop only the first of these.
func (m *markdown) prose(text string) string {
	var out []string
	for i, part := range splitCode(safetext.Clip(safetext.Line(text), m.room.bytes)) {
		if i%2 == 1 {
			out = append(out, codeSpan(part))
			continue
		}
		words := strings.Split(part, " ")
		for j, word := range words {
			mayBeMarkup := strings.ContainsAny(word, "\\`*_[]<>|~&@#!")
			mayBeLink := textmatch.ContainsAny(strings.ToLower(word), "://", "www.", "gh-")
			mayBeFormula := strings.Contains(word, "$") && strings.Count(text, "$") > 1
			if mayBeMarkup || mayBeLink || mayBeFormula {
				words[j] = codeSpan(word)
			}
		}
		out = append(out, strings.Join(words, " "))
	}
	return strings.Join(out, "")
}

// splitCode cuts a message at the `commands` that stand in it as words. The odd parts are those.
func splitCode(text string) []string {
	parts := strings.Split(text, "`")
	for i := 1; i < len(parts); i += 2 {
		isClosed := i+1 < len(parts) && strings.TrimSpace(parts[i]) != ""
		startsWord := i == 1 && parts[0] == "" || strings.HasSuffix(parts[i-1], " ")
		if !isClosed || !startsWord || !endsWord(parts[i+1]) {
			return []string{text}
		}
	}
	return parts
}

// endsWord reports whether text starts with a space, after punctuation at most.
func endsWord(text string) bool {
	text = strings.TrimLeft(text, ".,;:")
	return text == "" || text[0] == ' '
}
