package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/phrase"
)

// share is the lines of a change that have one mark.
type share struct {
	mark  event.Mark
	lines int
}

func shares(p *event.Proof) []share {
	all := []share{{event.Held, p.Held}, {event.Run, p.Run}, {event.Unseen, p.Unseen}, {event.Untried, p.Untried}}
	return slices.DeleteFunc(all, func(s share) bool { return s.lines == 0 })
}

func (s share) String() string {
	return humanize.Comma(int64(s.lines)) + " " + markWords(s.mark) + when(s.mark == event.Held, " by tests")
}

func markWords(m event.Mark) string {
	switch m {
	case event.Held:
		return "held"
	case event.Run:
		return "only run"
	case event.Unseen:
		return "never run"
	}
	return "untried"
}

// ProofSentence is as in "9 changed lines: 6 held by tests, 2 only run, 1 never run". It is empty if no line was looked at.
func ProofSentence(p *event.Proof) string {
	if p == nil || p.Lines == 0 {
		return ""
	}
	var parts []string
	for _, s := range shares(p) {
		parts = append(parts, s.String())
	}
	return count(p.Lines, "changed line") + ": " + strings.Join(parts, ", ")
}

// fileMarks are the marks of one file, in the order of its lines.
type fileMarks []event.MarkedLines

func marksByPath(p *event.Proof) map[string]fileMarks {
	marks := map[string]fileMarks{}
	if p != nil {
		for _, lines := range p.Marks {
			marks[lines.Path] = append(marks[lines.Path], lines)
		}
	}
	return marks
}

// at gives a line's mark, or none.
func (marks fileMarks) at(line int) event.Mark {
	i, _ := slices.BinarySearchFunc(marks, line, func(m event.MarkedLines, line int) int { return cmp.Compare(m.To, line) })
	if i < len(marks) && marks[i].From <= line {
		return marks[i].Mark
	}
	return ""
}

// unheld names the lines that the checks were seen not to hold, as in "never run: line 3, 7-9".
func (marks fileMarks) unheld() string {
	var parts []string
	for _, wanted := range []event.Mark{event.Unseen, event.Run} {
		var spans []string
		for _, m := range marks {
			if m.Mark == wanted {
				spans = append(spans, lineSpan(m.From, m.To))
			}
		}
		isOneLine := len(spans) == 1 && !strings.Contains(spans[0], "-")
		parts = append(parts, when(spans != nil, "line"+when(!isOneLine, "s")+" "+phrase.Few(spans, 5)+" "+markWords(wanted)))
	}
	return phrase.Join("; ", parts...)
}

func lineSpan(from, to int) string { return fmt.Sprint(from) + when(to > from, fmt.Sprint("-", to)) }

func lastLine(d event.Doubt) int { return d.Line + max(d.Lines-1, 0) }

// wholePlace adds the last line to the place of a doubt that covers several, as in "a.go:7-9".
func wholePlace(d event.Doubt) string {
	return d.Place() + when(d.Line > 0 && d.Lines > 1, fmt.Sprint("-", lastLine(d)))
}

func doubtMark(d event.Doubt) mark {
	if d.Grave {
		return warn
	}
	return open
}

// doubtsByWeight gives the grave doubts first.
func doubtsByWeight(r *event.Result) []event.Doubt {
	grave := slices.DeleteFunc(slices.Clone(r.Doubts), func(d event.Doubt) bool { return !d.Grave })
	return append(grave, slices.DeleteFunc(slices.Clone(r.Doubts), func(d event.Doubt) bool { return d.Grave })...)
}

// briefDoubts is how many doubts lead a report.
const briefDoubts = 5

// shownSection leads the report: how much of the change the checks hold, and where they do not.
func (h *handoff) shownSection() section {
	s := section{ID: "shown", Brief: true, BriefItems: briefDoubts}
	if sentence := ProofSentence(h.Proof); sentence != "" {
		s.Items = []item{{Mark: plain, Text: sentence}}
		if h.Proof.Held == h.Proof.Lines {
			s.Items[0].Mark = good
		}
		s.BriefItems++
	}
	for _, d := range doubtsByWeight(h.Result) {
		s.Items = append(s.Items, item{Mark: doubtMark(d), Name: wholePlace(d), Text: d.Message + when(d.Grave, " (grave)"), Output: d.Detail, Explanation: d.Explanation})
	}
	return s
}

// reasonsBesideDoubts leaves out the reason that only repeats a doubt.
func reasonsBesideDoubts(r *event.Result) []event.Reason {
	return slices.DeleteFunc(slices.Clone(r.Reasons), func(reason event.Reason) bool { return reason.Code == event.CodeDoubted && len(r.Doubts) > 0 })
}
