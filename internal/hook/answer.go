package hook

import (
	"fmt"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job/mend"
	"github.com/runwarrant/runwarrant/internal/phrase"
	"github.com/runwarrant/runwarrant/internal/safetext"
)

const (
	// maxFailures ends a turn whose failures all differ. With the doubts, it stays under the count at which an agent overrules its hooks.
	maxFailures = 5
	// maxNamed bounds the lists in a message.
	maxNamed = 5
)

const (
	notVerified  = "runwarrant: this work is NOT verified: "
	notSandboxed = "This agent is not sandboxed by runwarrant; only the checks are."

	rejectedText = "runwarrant verified what this conversation changed, on a fresh copy without ignored files, and rejected it. " +
		"It goes by the contract as it was when the conversation began, so editing that changes nothing. Mend what failed:\n\n%s\n\n" +
		"If that cannot be done within the contract, or would undo what the person asked for, do not work around it. " +
		"Stop, and tell them that the work is not verified, and why."
	doubtedText = "runwarrant verified what this conversation changed. It passed the checks, but leaves doubts. You are asked this once. " +
		"Mend what you can, by correcting the code, taking out what the task does not need, or adding a test that holds the line. " +
		"If the code is right as it is, leave it, and tell the person why.\n\n"
)

// answer decides what becomes of the finding, and notes what goes back to the agent.
func (c *checkout) answer(t *turn) Answer {
	found := c.Found
	switch found.Verdict {
	case event.Rejected:
		if why := whyLetGo(found, t); why != "" {
			return c.tell(notVerified + "it was rejected, and " + why + ", so the agent was let go.")
		}
		t.Failures = append(t.Failures, found.Fingerprint)
		answer := c.tell("runwarrant: the work was rejected, and goes back to the agent.")
		answer.ToAgent = fmt.Sprintf(rejectedText, strings.TrimSpace(found.Feedback))
		return answer
	case event.Accepted, event.NeedsHuman:
		if doubts := c.takeUnsentDoubts(t); len(doubts) > 0 {
			return Answer{
				ToAgent:  doubtedText + mend.List(doubts),
				ToPerson: "runwarrant: the work passed its checks, and its doubts go back to the agent once.\n" + notSandboxed,
			}
		}
		if found.Verdict == event.NeedsHuman {
			return c.tell("runwarrant: the work passed its checks, but needs you to look at it.")
		}
		return c.tell("runwarrant: accepted. The work passed independent verification.")
	}
	return c.tell(notVerified + "the checks could not be run.")
}

// whyLetGo says why a rejection does not go back, or gives "".
func whyLetGo(found finding, t *turn) string {
	switch {
	case found.OneAttempt:
		return "its checks reach outside the sandbox and get one attempt"
	case slices.Contains(t.Failures, found.Fingerprint):
		return "it failed in the same way twice"
	case len(t.Failures) >= maxFailures:
		return fmt.Sprintf("it failed %d times in a row", len(t.Failures)+1)
	}
	return ""
}

// takeUnsentDoubts gives the doubts that go back now. Each does so once in a conversation, and a turn has one such round.
func (c *checkout) takeUnsentDoubts(t *turn) (unsent []event.Doubt) {
	if t.SentDoubts || c.Found.OneAttempt {
		return nil
	}
	sentBefore := c.DoubtsSent
	for _, doubt := range c.Found.Doubts {
		// Not by its line, which moves with any edit above it.
		if name := shortName(fmt.Sprintln(doubt.Code, doubt.Path, doubt.Message)); !slices.Contains(sentBefore, name) {
			unsent, c.DoubtsSent = append(unsent, doubt), append(c.DoubtsSent, name)
		}
	}
	t.SentDoubts = len(unsent) > 0
	return unsent
}

// tell gives the person a headline, and what lies behind it.
func (c *checkout) tell(headline string) Answer {
	found := c.Found
	points := slices.Clone(found.Why)
	for _, doubt := range found.Doubts {
		points = append(points, "doubt: "+phrase.Join(": ", doubt.Place(), doubt.Message))
	}
	if len(points) > maxNamed {
		points = append(points[:maxNamed], fmt.Sprintf("and %d more", len(points)-maxNamed))
	}
	lines := []string{headline}
	for _, point := range points {
		lines = append(lines, "- "+safetext.Line(point))
	}
	if c.Late {
		lines = append(lines, fmt.Sprintf("The start of the work in %s was not seen, so all since commit %.12s was judged.", c.Root, c.Base.Head))
	}
	lines = append(lines, notSandboxed+" More: runwarrant show "+found.Run)
	return Answer{ToPerson: strings.Join(lines, "\n")}
}
