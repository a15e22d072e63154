package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/phrase"
	"github.com/runwarrant/runwarrant/internal/store"
)

func hasReason(r *event.Result, code event.Code) bool {
	return slices.ContainsFunc(r.Reasons, func(reason event.Reason) bool { return reason.Code == code })
}

func (h *handoff) verdictSection() section {
	s := section{ID: "verdict", Brief: true}
	for _, reason := range reasonsBesideDoubts(h.Result) {
		it := item{Mark: verdictMark(reason.Verdict), Text: reason.Message, Fix: reason.Fix, Output: reason.Detail, IsWhole: reason.Code == event.CodeBlindTestFailed}
		unnamed := slices.DeleteFunc(slices.Clone(reason.Tests), func(test string) bool { return strings.Contains(it.Text+it.Output, test) })
		if len(unnamed) > 0 {
			it.Output = phrase.Join("\n", "tests: "+phrase.Few(unnamed, 10), it.Output)
		}
		s.Items = append(s.Items, it)
	}
	for _, note := range h.Notes {
		s.Items = append(s.Items, item{Mark: plain, Text: note.Message})
	}
	if h.Handoff != nil && strings.TrimSpace(h.Handoff.Summary) != "" {
		s.Claims = []claim{{Text: h.Handoff.Summary, Against: contradictions(h.Result)}}
	}
	if h.Handoff != nil && len(h.Handoff.Answer) > 0 && string(h.Handoff.Answer) != "null" {
		s.Claims = append(s.Claims, claim{Label: "answer", Text: string(h.Handoff.Answer)})
	}
	return s
}

func lineCounts(added, removed int) string { return fmt.Sprintf("+%d −%d", added, removed) }

func (h *handoff) changeSection() section {
	s := section{ID: "change", Title: "Revision and scope", Brief: true}
	if h.Revision == "" {
		return s
	}
	added, removed := 0, 0
	for _, c := range h.files {
		added, removed = added+c.Added, removed+c.Removed
	}
	size := "no change"
	if len(h.Changed) > 0 {
		size = count(len(h.files), "file") + " changed, " + lineCounts(added, removed)
	} else if h.Tree == "" {
		size = "no change is stored" + when(h.Verdict.Pending(), " yet")
	}
	s.Items = []item{{Mark: plain, Name: shortHash(h.Revision), Text: phrase.Join("; ",
		size, when(len(h.Scope) > 0, "scope.write is "+phrase.Few(h.Scope, 8)), when(h.Parent != "", "revises run "+h.Parent))}}
	if len(h.Uncommitted) > 0 {
		s.Items = append(s.Items, item{Mark: warn, Text: "the revision holds uncommitted work: " + phrase.Few(h.Uncommitted, 8)})
	}
	marks := map[string]mark{}
	for _, reason := range h.Reasons {
		for _, path := range reason.Paths {
			if marks[path] != bad {
				marks[path] = verdictMark(reason.Verdict)
			}
		}
	}
	for _, c := range h.files {
		s.Items = append(s.Items, item{Mark: cmp.Or(marks[c.Path], marks[c.From], plain), Name: c.Path, Text: phrase.Join("; ", c.status()+", "+changeSize(c), c.Endings)})
	}
	for _, a := range h.Artifacts {
		it := item{Mark: plain, Name: artifactFolder(h.Result) + "/" + a.Path, Text: "artifact, " + humanize.IBytes(uint64(a.Size)) + when(!h.Accepted, ", not accepted")}
		if a.Omitted != "" {
			it.Mark, it.Text = warn, "artifact not kept: "+a.Omitted
		}
		s.Items = append(s.Items, it)
	}
	return s
}

func changeSize(c *fileDiff) string {
	if c.isBinary {
		return "binary"
	}
	return lineCounts(c.Added, c.Removed)
}

func artifactFolder(r *event.Result) string {
	if r.Accepted {
		return store.OutDir
	}
	return store.IncompleteDir
}

func (h *handoff) commandSection() section {
	s := section{ID: "commands", Title: "Commands", Brief: true}
	if a := h.Agent; a != nil && h.Started {
		s.Items = append(s.Items, item{Mark: plain, Text: fmt.Sprintf("the agent (%s): %s", phrase.Join(" ", a.Kind, a.Version), h.agentEnding())})
	}
	if m := h.Machine; m != nil {
		s.Items = append(s.Items, item{Mark: plain, Text: phrase.Join(", ", "on the machine "+m.Host, m.Platform, when(m.Kernel != "", "kernel "+m.Kernel), when(m.Own, "which the job had to itself"))})
	}
	for _, c := range h.Checks {
		s.Items = append(s.Items, item{Mark: passMark(c.Passed), Name: strings.TrimSpace(c.Command), Text: checkOutcome(c)})
	}
	if len(h.Checks) == 0 && h.Started && !h.Verdict.Pending() {
		for _, e := range h.log.failedChecks {
			s.Items = append(s.Items, item{Mark: bad, Text: fmt.Sprintf("the check %q failed in attempt %d, with exit %s", e.Subject, e.Attempt, e.Data["exit_code"])})
		}
		s.Items = append(s.Items, item{Mark: plain, Text: "no check was run" + when(h.log.failedChecks != nil, " on the work as it ended")})
	}
	return s
}

// agentEnding gives an exit code only where the result has the one of the agent's last process.
func (h *handoff) agentEnding() string {
	switch {
	case h.log.agentIsOn && h.Verdict == event.Running:
		return "still at work"
	case h.log.agentIsOn:
		return "its end was not recorded"
	case h.Verdict == event.Running, h.Ended.IsZero() && h.Agent.Millis == 0:
		return "has ended"
	}
	return fmt.Sprintf("exit %d in %s", h.Agent.ExitCode, millis(h.Agent.Millis))
}

func checkOutcome(c event.Check) string {
	text := fmt.Sprintf("exit %d", c.ExitCode) + when(c.Millis > 0, " in "+millis(c.Millis)) + when(c.Name != c.Command, ` (check "`+c.Name+`")`)
	if t := c.Tests; t != nil {
		text += "; " + phrase.Join(", ", count(t.Passed, "test")+" passed",
			when(t.Failed > 0, fmt.Sprintf("%d failed", t.Failed)),
			when(t.Skipped > 0, fmt.Sprintf("%d skipped", t.Skipped)),
			when(t.New > 0, fmt.Sprintf("%d new", t.New)))
	}
	return phrase.Join("; ", text, when(c.HeldOut, "held out from the agent"),
		when(!c.Passed && c.ExitCode == 0, "it did not pass, whatever its exit code"),
		when(len(c.Tolerated) > 0, "tolerated, since they fail on the revision too: "+phrase.Few(c.Tolerated, 10)))
}

func (h *handoff) behaviourSection() section {
	s := section{ID: "behaviour", Title: "Behaviour"}
	for _, c := range h.Checks {
		for i, pair := range c.RedGreen {
			outputs := when(i < 3, phrase.Join("\n", "On the old code:", excerpt(pair.Red, 8), "On the new code:", excerpt(pair.Green, 4)))
			s.Items = append(s.Items, item{Mark: good, Name: pair.Test, Text: "fails on the old code and passes on the new", Output: outputs, Paired: true})
		}
		var text string
		lacksRedGreen := c.Expect == "red_green" && !c.Passed
		switch {
		case c.Ratio > 0:
			text = fmt.Sprintf("measured %.3g times the revision's figure", c.Ratio)
		case c.Expect == "same_output" && c.Passed:
			text = "gives the same output on the old code and the new"
		case c.Behaviour && c.Passed:
			text = "passed against the started program"
		case c.Behaviour || c.Expect == "same_output" || lacksRedGreen:
			text = "did not pass"
		}
		text = phrase.Join("; ", text, when(len(c.Files) > 0, "left "+phrase.Few(c.Files, 5)))
		if text != "" {
			s.Items = append(s.Items, item{Mark: passMark(c.Passed), Name: c.Name, Text: text})
		}
	}
	if b := h.Blind; b != nil && b.Passed+b.Failed > 0 {
		s.Items = append(s.Items, item{Mark: passMark(b.Failed == 0), Text: fmt.Sprintf("tests that a second agent wrote without seeing the change: %d of %d pass", b.Passed, b.Passed+b.Failed)})
	}
	return s
}

func (h *handoff) riskSection() section {
	mayBeTaken := h.Verdict == event.Accepted || h.Verdict == event.NeedsHuman
	s := section{ID: "risks", Title: "Risks not covered", Empty: when(h.Tree != "", "None that runwarrant knows of."), Brief: mayBeTaken && len(h.Gaps) > 0}
	for _, gap := range h.Gaps {
		s.Items = append(s.Items, item{Mark: warn, Text: gap.Message})
	}
	if h.Handoff != nil {
		s.Claims = listClaim(h.Handoff.Risks)
	}
	return s
}

func listClaim(lines []string) []claim {
	if len(lines) == 0 {
		return nil
	}
	return []claim{{Text: "- " + strings.Join(lines, "\n- ")}}
}

func (h *handoff) personSection() section {
	s := section{ID: "person", Title: "Waiting for a person", Empty: when(h.Started, "Nothing."), Brief: true}
	if h.Verdict == event.NeedsHuman {
		s.Items = append(s.Items, item{Mark: warn, Text: awaited(h.Result)})
	}
	if ask := h.log.asking; ask != nil && h.Verdict == event.Running {
		s.Items = append(s.Items, item{Mark: warn, Name: phrase.Join(" ", ask.Subject, ask.Message), Text: "waits for a person now", Fix: ask.Fix})
	}
	for _, ask := range h.log.unanswered.entries {
		s.Items = append(s.Items, item{Mark: warn, Name: phrase.Join(" ", ask.Subject, ask.Message), Text: "needed a person's approval and got no answer, so it was denied", Allow: ask.Fix})
	}
	for _, e := range h.Effects {
		if e.Outcome == string(event.Unknown) && !h.Accepted {
			s.Items = append(s.Items, item{Mark: warn, Name: e.Target, Text: "may or may not have happened; look at the service" + when(e.Operation != "", " for operation "+e.Operation)})
		}
	}
	if hasReason(h.Result, event.CodePlanApproval) {
		s.Claims = planClaims(h.Plan)
	}
	if h.Handoff != nil {
		if h.Handoff.Question != "" {
			s.Claims = append(s.Claims, claim{Label: labelQuestion, Text: h.Handoff.Question})
		}
		s.Claims = append(s.Claims, listClaim(h.Handoff.Actions)...)
	}
	return s
}

func awaited(r *event.Result) string {
	switch {
	case hasReason(r, event.CodePlanApproval):
		return "approve or deny the plan; nothing was changed yet"
	case hasReason(r, event.CodeAgentQuestion):
		return "answer the agent's question"
	}
	return "approve or deny the run, for the reasons above"
}

func planClaims(p *event.Plan) []claim {
	if p == nil {
		return nil
	}
	list := func(title string, lines []string) string {
		return when(len(lines) > 0, title+":\n- "+strings.Join(lines, "\n- "))
	}
	return []claim{{Label: labelPlan, Text: phrase.Join("\n", p.Cause, when(p.Reproduce != "", "To reproduce: "+p.Reproduce),
		list("Files", p.Files), list("Risks", p.Risks), list("Checks", p.Checks))}}
}
