// Package mend holds the rules of the one attempt in which the agent is asked to mend a change's doubts.
//
// Before that attempt, the doubted one is copied aside with all that was found of it (Save). Afterwards
// the two are compared (WhyWorse), and unless the new one is at least as good, the doubted one is put back
// (Attempt.PutBack). What the agent says of a doubt is set beside it (Explanations), and changes nothing.
package mend

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/testreport"
)

// Limits on what goes to the agent, and on what it says back.
const (
	maxList        = 24 << 10
	maxExplanation = 400
)

// ForAgent gives the doubts that the agent may see. Their places in this list are their numbers.
func ForAgent(doubts []event.Doubt) []event.Doubt {
	return slices.DeleteFunc(slices.Clone(doubts), func(d event.Doubt) bool { return d.HeldOut })
}

// AreWorthATurn reports whether there is something for the agent to mend. That no check opens a document
// or a file of data is normal, and is not worth a paid turn unless it would keep the run from being accepted.
func AreWorthATurn(doubts []event.Doubt, anyParks bool) bool {
	return slices.ContainsFunc(ForAgent(doubts), func(d event.Doubt) bool { return anyParks || d.Code != event.CodeNotOpened })
}

// List words the doubts that the agent may see.
func List(doubts []event.Doubt) string {
	var list strings.Builder
	shown := ForAgent(doubts)
	for i, d := range shown {
		fmt.Fprintf(&list, "%d. %s\n", i+1, strings.TrimPrefix(d.Place()+": "+d.Message, ": "))
		if detail := strings.TrimSpace(d.Detail); detail != "" {
			fmt.Fprintf(&list, "    %s\n", strings.ReplaceAll(testreport.Shorten(detail, maxList/len(shown)), "\n", "\n    "))
		}
	}
	return list.String()
}

// WhyWorse says why a second attempt must not replace the first, or gives "". The first passed its checks.
func WhyWorse(first, second *event.Result) string {
	if verdict := event.Decide(second.Reasons); verdict != event.Accepted && verdict != event.NeedsHuman {
		decisive := slices.IndexFunc(second.Reasons, func(r event.Reason) bool { return r.Verdict == verdict })
		return second.Reasons[decisive].Message
	}
	if len(second.Changed) == 0 && graveDoubts(first) == 0 {
		return "it undid the whole change"
	}
	for _, measure := range []struct {
		count func(*event.Result) int
		worse string
	}{
		{graveDoubts, "it has more grave doubts"},
		{otherReasons, "more of it waits for a person"},
		{func(r *event.Result) int { return len(r.Doubts) }, "it has more doubts"},
	} {
		switch cmp.Compare(measure.count(second), measure.count(first)) {
		case 1:
			return measure.worse
		case -1:
			return ""
		}
	}
	return ""
}

func graveDoubts(r *event.Result) int {
	return len(slices.DeleteFunc(slices.Clone(r.Doubts), func(d event.Doubt) bool { return !d.Grave }))
}

func otherReasons(r *event.Result) int {
	return len(slices.DeleteFunc(slices.Clone(r.Reasons), func(r event.Reason) bool { return r.Code == event.CodeDoubted }))
}

// Explanations gives the doubts of which the handoff says something, as "doubt 2: why" among its risks or
// on a line of its summary. Those risks are taken out of the handoff.
func Explanations(doubts []event.Doubt, handoff *event.Handoff) (explained []event.Doubt) {
	if handoff == nil {
		return nil
	}
	shown := ForAgent(doubts)
	numbered := regexp.MustCompile(`(?is)^\W*doubt #?(\d+)\W*?[:.)-]\W*?\s*(\S.*)`)
	take := func(text string) bool {
		match := numbered.FindStringSubmatch(text)
		if match == nil {
			return false
		}
		number, err := strconv.Atoi(match[1])
		if err != nil || number < 1 || number > len(shown) {
			return false
		}
		explained = append(explained, withExplanation(shown[number-1], match[2]))
		return true
	}
	handoff.Risks = slices.DeleteFunc(handoff.Risks, take)
	for line := range strings.Lines(handoff.Summary) {
		take(line)
	}
	return explained
}

// AllExplainedBy is for an agent that changed nothing and numbered nothing: its words are about every doubt.
func AllExplainedBy(doubts []event.Doubt, words string) (explained []event.Doubt) {
	for _, d := range ForAgent(doubts) {
		explained = append(explained, withExplanation(d, words))
	}
	return explained
}

func withExplanation(d event.Doubt, words string) event.Doubt {
	d.Explanation = safetext.Clip(strings.Join(strings.Fields(words), " "), maxExplanation)
	return d
}

// Explain sets the explanations beside the doubts that are left. A doubt may have moved to another line, so
// it is known by its words, and by its line only where several have the same words.
func Explain(left, explained []event.Doubt) {
	for _, e := range explained {
		saysSame := func(d event.Doubt) bool { return d.Code == e.Code && d.Path == e.Path && d.Message == e.Message }
		alike := len(slices.DeleteFunc(slices.Clone(left), func(d event.Doubt) bool { return !saysSame(d) }))
		for i, d := range left {
			if saysSame(d) && (alike == 1 || d.Line == e.Line) {
				left[i].Explanation = e.Explanation
			}
		}
	}
}
