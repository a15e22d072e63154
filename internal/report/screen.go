package report

import (
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/clipperhouse/displaywidth"
	"golang.org/x/term"
)

// The graphic renditions that are used. The sixteen basic colours follow the person's own theme.
const (
	bold   = "1"
	faint  = "2"
	italic = "3"
	red    = "31"
	green  = "32"
	yellow = "33"
	purple = "35"
	cyan   = "36"
)

// screen is what a writer can show.
type screen struct {
	terminal, colour bool
	// width is 0 where lines should not be wrapped, as in a pipe.
	width, height int
}

func screenOf(w io.Writer) screen {
	var s screen
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		s.terminal = true
		s.width, s.height, _ = term.GetSize(int(file.Fd()))
	}
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && s.width == 0 {
		s.width = max(columns, 0)
	}
	forced := os.Getenv("CLICOLOR_FORCE")
	isForced := forced != "" && forced != "0"
	showsColour := s.terminal && os.Getenv("TERM") != "dumb"
	s.colour = os.Getenv("NO_COLOR") == "" && (showsColour || isForced)
	return s
}

func (s screen) paint(rendition, text string) string {
	if !s.colour || rendition == "" || text == "" {
		return text
	}
	return "\x1b[" + rendition + "m" + text + "\x1b[0m"
}

func (m mark) colour() string {
	switch m {
	case good:
		return green
	case bad:
		return red
	case warn, open:
		return yellow
	}
	return ""
}

func (s screen) glyph(m mark) string { return s.paint(m.colour(), m.Glyph()) }

// fit cuts unpainted text to a width, if there is one.
func fit(text string, width int) string {
	if width <= 0 {
		return text
	}
	return displaywidth.TruncateString(text, width, "…")
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-displaywidth.String(text), 0))
}

// wrap breaks one unpainted line, between words where it can, to leave room for a margin.
func (s screen) wrap(text string, margin int) []string {
	if s.width == 0 {
		return []string{text}
	}
	width := max(s.width-margin, 8)
	text = strings.ReplaceAll(text, "\t", "    ")
	var lines []string
	start, space, used, usedAtSpace, at := 0, -1, 0, 0, 0
	for graphemes := displaywidth.StringGraphemes(text); graphemes.Next(); at += len(graphemes.Value()) {
		if graphemes.Value() == " " && at > start && text[at-1] != ' ' {
			space, usedAtSpace = at, used+1
		}
		used += graphemes.Width()
		if used <= width {
			continue
		}
		if space > start {
			lines, start, used = append(lines, text[start:space]), space+1, used-usedAtSpace
		}
		if used > width {
			lines, start, used = append(lines, text[start:at]), at, graphemes.Width()
		}
	}
	return append(lines, text[start:])
}
