package report

import (
	"cmp"
	"strings"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/phrase"
	"github.com/runwarrant/runwarrant/internal/store"
)

// Activity is what a run that has yet to end is doing.
type Activity struct {
	Doing string
	// Asking is the call that waits for a person, if one does.
	Asking *event.Event
}

// ActivityOf reads it from the run's log.
func ActivityOf(run *store.Run) Activity {
	var now status
	var asking *event.Event
	for e, err := range run.Events() {
		if err == nil {
			now.observe(e)
		}
		if err == nil && e.Kind == event.KindAsk {
			asking = stillAsking(e)
		}
	}
	return Activity{Doing: cmp.Or(phrase.Join(": ", now.stage, cmp.Or(now.waiting, now.action)), "waiting for its turn"), Asking: asking}
}

// State is a run in one line of a list.
type State struct {
	// Tone is a class of the page's style sheet.
	Tone, Glyph string
	// Word says where it stands, and Gist what a person would ask next.
	Word, Gist string
	IsBusy     bool
}

// StateOf sums a run up.
func StateOf(run *store.Run, r *event.Result) State {
	m, word, gist := verdictMark(r.Verdict), strings.ReplaceAll(string(r.Verdict), "_", " "), ProofSentence(r.Proof)
	doubts := doubtsByWeight(r)
	switch {
	case r.Verdict.Pending():
		activity := ActivityOf(run)
		gist = activity.Doing
		if activity.Asking != nil {
			m, word, gist = warn, "asks now", phrase.Join(" ", activity.Asking.Subject, activity.Asking.Message)
		}
	case r.Verdict == event.NeedsHuman && hasReason(r, event.CodePlanApproval):
		word, gist = "plan", "approve it before anything is changed"
	case r.Verdict == event.NeedsHuman && hasReason(r, event.CodeAgentQuestion):
		word, gist = "question", strings.TrimPrefix(r.Reasons[0].Message, "the agent asks: ")
	case r.Verdict == event.NeedsHuman && len(reasonsBesideDoubts(r)) == 0 && len(doubts) > 0:
		word, gist = count(len(doubts), "doubt"), phrase.Join(": ", wholePlace(doubts[0]), doubts[0].Message)
	case r.Verdict == event.NeedsHuman && len(r.Reasons) > 0:
		word, gist = "parked", r.Reasons[0].Message
	case len(r.Reasons) > 0:
		gist = r.Reasons[0].Message
	case r.ReviewOnly:
		word, gist = "answered", "nothing was verified"
	default:
		gist = phrase.Join(" · ", gist, when(len(doubts) > 0, count(len(doubts), "doubt")))
	}
	return State{string(m), m.Glyph(), strings.ToUpper(word[:min(len(word), 1)]) + word[min(len(word), 1):], gist, r.Verdict == event.Running && m == plain}
}
