package report

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	agents "github.com/runwarrant/runwarrant/internal/agent/all"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/gateway/telemetry"
	"github.com/runwarrant/runwarrant/internal/phrase"
)

// sendsTelemetry reports whether the agent is one whose silence would be a loss.
func (h *handoff) sendsTelemetry() bool {
	return h.Started && h.Agent != nil && agents.Find(h.Agent.Kind).SendsTelemetry()
}

func during(stage string, attempt int) string {
	return when(stage != "", " in "+stage) + when(attempt > 0, fmt.Sprintf(", attempt %d", attempt))
}

// denialSection ties each denial to its attempt and to what was observed afterwards.
func (h *handoff) denialSection() section {
	s := section{ID: "denials", Title: "Denials", Brief: true, Empty: when(h.Started,
		"None on record: no gateway refused anything, and the agent reported no denial. What the kernel refuses leaves no record.")}
	for _, e := range h.log.refusals.entries {
		s.Items = append(s.Items, item{Mark: warn, Name: e.Subject, Allow: e.Fix, Text: phrase.Join("; ",
			"denied"+when(e.times > 1, " "+count(e.times, "time"))+during(e.Stage, e.Attempt), e.Message,
			fmt.Sprintf("held: the %s gateway passed nothing on", e.Kind))})
	}
	changed := map[string]bool{}
	for _, c := range h.Changed {
		changed[c.Path] = true
	}
	for _, call := range h.log.Calls {
		if it, denied := h.callDenial(call, changed); denied {
			s.Items = append(s.Items, it)
		}
	}
	for _, e := range h.log.Safety {
		var details []string
		for _, key := range slices.Sorted(maps.Keys(e.Data)) {
			details = append(details, key+"="+e.Data[key])
		}
		s.Items = append(s.Items, item{Mark: warn, Name: e.Subject, Text: phrase.Join(": ", "reported by the agent"+during(e.Stage, e.Attempt), phrase.Few(details, 6))})
	}
	for _, e := range h.log.failures.entries {
		s.Items = append(s.Items, item{Mark: plain, Name: e.Subject, Text: phrase.Join(": ", "not a denial: it was allowed, and the network failed"+during(e.Stage, e.Attempt), e.Message)})
	}
	return s
}

func (h *handoff) callDenial(call telemetry.Call, changed map[string]bool) (item, bool) {
	writes := slices.Contains(agents.WriteTools(), call.Tool)
	path := call.Target
	if relative, err := filepath.Rel(h.Repo, path); err == nil {
		path = relative
	}
	inside := filepath.IsLocal(path)
	it := item{Mark: warn, Name: phrase.Join(" ", call.Tool, call.Target), Allow: call.Fix}
	denier, asked := h.log.deniers[callKey{call.ID, call.Stage, call.Attempt}]
	switch {
	case asked && call.Outcome != event.Done:
		it.Text = cmp.Or(when(denier != "", "denied by "+denier), "denied because no one answered")
	case call.Outcome == event.Denied || call.Decision == event.Denied && call.Outcome != event.Done:
		it.Text = "denied by the agent's own rules"
	case call.Outcome == event.Failed && writes && !inside:
		it.Text = "failed outside the workspace"
	default:
		return item{}, false
	}
	it.Text += during(call.Stage, call.Attempt) + "; "
	switch {
	case writes && inside && changed[path]:
		it.Mark, it.Text = bad, it.Text+"yet the file did change, by another call"
	case h.sendsTelemetry() && !call.Agrees():
		it.Text += "evidence lost: " + gap(call)
	case writes && inside && h.Tree != "":
		it.Text += "held: the file is unchanged in the job's work"
	case h.sendsTelemetry():
		it.Text += "held, as the agent's output and its telemetry both say"
	default:
		it.Text += "held, as the agent's output says"
	}
	return it, true
}

func gap(call telemetry.Call) string {
	switch {
	case !call.Logged:
		return "it is in telemetry and not in the agent's output"
	case call.Decision == "":
		return "it is in the agent's output and not in telemetry"
	}
	return fmt.Sprintf("the agent's output says %s, and telemetry says %s", cmp.Or(call.Outcome, event.Unknown), call.Decision)
}

// telemetryItems says what can be read into the agent's telemetry, and where it differs from the log.
func (h *handoff) telemetryItems() []item {
	if !h.sendsTelemetry() || h.Verdict.Pending() {
		return nil
	}
	log := h.log
	lost := func(why string) []item { return []item{{Mark: warn, Text: "telemetry: evidence lost, since " + why}} }
	switch {
	case !log.Probed:
		return lost("the synthetic event never reached the collector; silence means nothing")
	case log.Received == 0:
		return lost("the collector worked and the agent sent nothing")
	case log.Unreadable > 0:
		return lost(count(log.Unreadable, "export") + " could not be read")
	}
	gaps := log.Gaps()
	items := []item{{Mark: good, Text: fmt.Sprintf("telemetry: the collector passed its probe, and agrees with the log on %d of %s",
		len(log.Calls)-len(gaps), count(len(log.Calls), "tool call"))}}
	for _, call := range gaps[:min(len(gaps), 10)] {
		items[0].Mark = warn
		items = append(items, item{Mark: warn, Name: phrase.Join(" ", call.Tool, call.Target), Text: gap(call)})
	}
	return items
}

func (h *handoff) undoSection() section {
	s := section{ID: "undo", Title: "How to undo it"}
	if len(h.Changed) > 0 {
		s.Items = append(s.Items, item{Mark: plain, Text: "The run wrote nothing to the checkout." + when(h.Accepted || h.Verdict == event.NeedsHuman,
			" After `apply`, delete the branch that it made; once that is merged, `git revert` its commit.")})
	}
	for _, e := range h.Effects {
		text := map[string]string{
			"mcp":       "a write through MCP",
			"network":   "reached over the network",
			"host_path": "a host path that the job could write",
		}[e.Kind]
		s.Brief = true
		s.Items = append(s.Items, item{Mark: warn, Name: e.Target, Text: fmt.Sprintf("git cannot undo this: %s (%s)", cmp.Or(text, e.Kind), phrase.Join(", ", e.Outcome, when(e.Operation != "", "operation "+e.Operation)))})
	}
	if h.Ended.IsZero() && hasReason(h.Result, event.CodeInterrupted) {
		s.Items = append(s.Items, item{Mark: warn, Text: "Its process died, so the hosts that it reached and the host paths that it could write are not listed; `logs` and the contract have them."})
	} else if len(h.Effects) == 0 && len(h.Changed) > 0 && !h.Verdict.Pending() {
		s.Items = append(s.Items, item{Mark: plain, Text: "No effect outside the repository was recorded."})
	}
	return s
}

// recordSection is what an auditor asks first: who did the work, what held it, and who decided.
func (h *handoff) recordSection() section {
	s := section{ID: "record", Title: "For the record"}
	add := func(text string) {
		if text != "" {
			s.Items = append(s.Items, item{Mark: plain, Text: text})
		}
	}
	for _, d := range h.Decisions {
		add(fmt.Sprintf("%s by %s at %s", d.Action, d.By, d.At.UTC().Format("2006-01-02 15:04:05 UTC")) +
			when(len(d.About) > 0, ", about "+phrase.Few(d.About, 5)) + when(d.Note != "", ": "+d.Note))
	}
	add(when(h.Risk.Tier != "", phrase.Join(": ", "risk tier "+h.Risk.Tier, strings.Join(h.Risk.Reasons, "; "))))
	add(when(h.Bundle != "", "bundle "+h.Bundle))
	if u := h.Usage; u.Requests > 0 {
		model := strings.Join(h.Models, " and ")
		if model == "" && h.Agent != nil {
			model = h.Agent.Model
		}
		add(phrase.Join(", ", when(model != "", "model "+model), count(u.Requests, "request"),
			count(int(u.InputTokens), "token")+" in", count(int(u.OutputTokens), "token")+" out", when(u.CostUSD > 0, dollars(u.CostUSD)+" at list prices")))
	}
	for _, strength := range []struct {
		event.Strength
		label string
	}{{event.Enforced, "enforced by the kernel or a gateway"}, {event.Polled, "only polled, so it can be overshot for a moment"}, {event.Verified, "verified afterwards"}, {event.AgentsOwn, "the agent's own, so no boundary"}} {
		var names []string
		for _, c := range h.Controls {
			if c.Strength == strength.Strength && !slices.Contains(names, c.Name) {
				names = append(names, c.Name)
			}
		}
		add(when(names != nil, strength.label+": "+strings.Join(names, ", ")))
	}
	s.Items = append(s.Items, h.telemetryItems()...)
	if h.log.damage != nil {
		s.Items = append(s.Items, item{Mark: bad, Text: "evidence lost: the event log cannot be read to its end; `logs` says why"})
	}
	add(when(h.Tree != "", "tree "+h.Tree))
	if !hasReason(h.Result, event.CodePlanApproval) {
		s.Claims = planClaims(h.Plan)
	}
	return s
}
