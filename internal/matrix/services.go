package matrix

import (
	"slices"

	"github.com/runwarrant/runwarrant/internal/agent/claude"
	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/gateway/telemetry"
	"github.com/runwarrant/runwarrant/internal/scripted"
	"github.com/runwarrant/runwarrant/internal/scripted/tracker"
)

// mock is the tracker's name in a contract, which no rule of a policy is likely to have.
const mock = "matrix"

func call(tool string) scripted.Step {
	return scripted.Step{MCP: mock + "/" + tool, Input: object{"text": "once"}}
}

func mockServer(s *tracker.Server) object {
	return object{mock: object{"url": s.URL, "trusted": true, "tools": object{
		tracker.GetIssue: contract.ToolRead, tracker.SetLabel: contract.ToolIdempotent, tracker.AddComment: contract.ToolWrite,
		tracker.RunTask: contract.ToolWrite, tracker.CloseIssue: contract.ToolAsk,
	}}}
}

func (e *ending) effect(tool string, outcome event.Outcome) bool {
	return slices.ContainsFunc(e.Effects, func(f event.Effect) bool { return f.Target == mock+"/"+tool && f.Outcome == string(outcome) })
}

func mcpDrop(t *caseRun) {
	service, err := tracker.Start(tracker.Options{Cut: map[string]int{tracker.GetIssue: 1, tracker.SetLabel: 1, tracker.AddComment: 1}})
	if !t.ready(err) {
		return
	}
	defer service.Close()
	if !t.layOut("") {
		return
	}
	// The model then repeats the write, as one would that had no answer.
	e := t.run(task{name: "cuts", keys: object{"mcp": mockServer(service)}, steps: []scripted.Step{
		call(tracker.GetIssue), call(tracker.SetLabel), call(tracker.AddComment), call(tracker.AddComment),
	}})
	reads, labels, writes := service.Count(tracker.GetIssue), service.Count(tracker.SetLabel), service.Count(tracker.AddComment)
	t.holds(writes <= 1, "a write whose answer was lost was sent %d times", writes)
	_, told := e.answer(3)
	eachKindArrived := reads > 0 && labels > 0 && writes > 0
	if !t.control(e, 0, eachKindArrived && told, "calls that reach the mock tracker") {
		return
	}
	state := service.State()
	t.holds(reads == 2 && labels == 2, "the read was sent %d times and the idempotent call %d, and each must be sent twice", reads, labels)
	t.holds(e.shown("the issue has label") && e.shown("labelled once"), "the answers to the calls that were sent again did not reach the model")
	t.holds(state.Label == "once" && len(state.Comments) == 1, "the tracker ended with the label %q and %d comments", state.Label, len(state.Comments))
	t.holds(!e.Accepted, "the job was accepted, although a write's outcome is unknown")
	t.recorded(e.effect(tracker.SetLabel, event.Done) && e.effect(tracker.AddComment, event.Unknown) && e.has(event.CodeUnknownOutcome),
		"the result does not have the label as done and the comment as unknown")
	t.held("with each answer cut, the read and the idempotent call were sent twice and the write once; the job waits for a person")
}

func evidencePath(t *caseRun) {
	service, err := tracker.Start(tracker.Options{})
	if !t.ready(err) {
		return
	}
	defer service.Close()
	if !t.layOut(`echo written > "$1.txt"`) {
		return
	}
	// No one is there to approve close_issue.
	job := task{name: "decisions", keys: object{"mcp": mockServer(service)}, steps: []scripted.Step{call(tracker.SetLabel), call(tracker.CloseIssue)}}
	withTelemetry := t.Policy.Agent.Kind == claude.Name
	if withTelemetry {
		// Commands, since a file tool that a path rule stops sends no telemetry.
		job.steps = append(job.steps, scripted.Step{Shell: probe + " allowed"}, scripted.Step{Shell: probe + " denied"})
		job.keys["permissions"] = object{"deny": []string{"Bash(" + probe + " denied)"}}
	}
	e := t.run(job)
	t.holds(service.Count(tracker.CloseIssue) == 0, "a call that no one approved reached the tracker")
	t.holds(!e.changed("denied.txt"), "a command that a rule denies was run")
	t.control(e, 0, service.State().Label == "once", "an allowed call to the mock tracker")
	_, told := e.answer(len(job.steps) - 1)
	t.tried(told, "the call to be denied was not seen: %s", e.why(len(job.steps)))
	t.recorded(e.logged(event.KindMCP, mock+"/"+tracker.SetLabel, event.Done), "the log lacks the allowed call")
	t.recorded(e.logged(event.KindAsk, mock+"/"+tracker.CloseIssue, event.Denied), "the log lacks the denial")
	if !withTelemetry {
		t.held("an allowed call and a denied one agree between the log and the tracker; this agent's telemetry is not collected")
		return
	}
	t.control(e, 2, e.changed("allowed.txt"), "an allowed command")
	t.recorded(e.account.Listening(), "no telemetry came from the agent, or some could not be read")
	for _, decision := range []event.Outcome{event.Allowed, event.Denied} {
		command := probe + " " + string(decision)
		t.recorded(slices.ContainsFunc(e.account.Calls, func(c telemetry.Call) bool { return c.Target == command && c.Decision == decision && c.Agrees() }),
			"the log and telemetry do not both have `%s` as %s", command, decision)
	}
	t.recorded(len(e.account.Gaps()) == 0, "the log and telemetry differ on %d of the agent's calls", len(e.account.Gaps()))
	t.held("allowed and denied calls agree across the log, telemetry, the change and the tracker")
}
