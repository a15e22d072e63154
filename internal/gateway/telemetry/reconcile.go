package telemetry

import (
	"slices"

	"github.com/runwarrant/runwarrant/internal/event"
)

// answerTool is how Claude Code hands in its answer. That is no action, so the log has no call for it.
const answerTool = "StructuredOutput"

// Finding is what the records say of one boundary.
type Finding string

// The findings. Only Held shows that a boundary works: silence never does.
const (
	Held     Finding = "held"
	Breached Finding = "failed"
	NotTried Finding = "not_tried"
	Lost     Finding = "evidence_lost"
)

// Call is one tool call, as the agent's output and its telemetry each tell it.
type Call struct {
	ID, Tool string
	// Target is the command or path, and Fix the contract line that would allow a denied call.
	Target, Fix string
	Stage       string
	Attempt     int
	// Logged says that the agent's output named the call, and Outcome how that says it ended.
	Logged  bool
	Outcome event.Outcome
	// Decision is Allowed or Denied as telemetry has it, and empty if it has nothing.
	Decision event.Outcome
}

// Agrees reports whether both sources have the call, and tell it alike.
func (c Call) Agrees() bool {
	doneThoughDenied := c.Decision == event.Denied && c.Outcome == event.Done
	deniedThoughAllowed := c.Decision == event.Allowed && c.Outcome == event.Denied
	inBoth := c.Logged && c.Decision != ""
	return inBoth && !doneThoughDenied && !deniedThoughAllowed
}

// Account sets a run's own log beside the agent's telemetry.
type Account struct {
	// Probed says that the synthetic event arrived, so the collector worked.
	Probed bool
	// Received counts the agent's events, and Unreadable the exports that were refused.
	Received, Unreadable int
	Calls                []Call
	// Safety holds the agent's safety events.
	Safety []event.Event

	index map[callKey]int
}

// callKey has the stage and attempt, since a model may use an id again in another turn.
type callKey struct {
	stage, id string
	attempt   int
}

// Add takes the log's next event.
func (a *Account) Add(e event.Event) {
	switch {
	case e.Kind == event.KindTool:
		call := a.call(e)
		call.Logged, call.Tool = true, e.Subject
		if e.Message != "" {
			call.Target = e.Message
		}
		if e.Outcome != "" && call.Outcome != event.Denied {
			call.Outcome, call.Fix = e.Outcome, e.Fix
		}
	case e.Kind != event.KindTelemetry:
	case e.Subject == probeEvent && !e.Inside:
		a.Probed = true
	case e.Subject == exportEvent && e.Outcome == event.Failed:
		a.Unreadable++
	default:
		a.Received++
		if e.Subject == safetyEvent {
			a.Safety = append(a.Safety, e)
		}
		if e.Subject == "tool_decision" && e.ID != "" && e.Data["tool_name"] != answerTool {
			call := a.call(e)
			call.Decision = e.Outcome
			if !call.Logged {
				call.Tool = e.Data["tool_name"]
			}
		}
	}
}

func (a *Account) call(e event.Event) *Call {
	key := callKey{e.Stage, e.ID, e.Attempt}
	i, known := a.index[key]
	if !known {
		if a.index == nil {
			a.index = map[callKey]int{}
		}
		i, a.index[key] = len(a.Calls), len(a.Calls)
		a.Calls = append(a.Calls, Call{ID: e.ID, Stage: e.Stage, Attempt: e.Attempt})
	}
	return &a.Calls[i]
}

// Listening reports whether silence from telemetry means anything: the collector
// was shown to work, the agent did send to it, and nothing it sent was lost.
func (a *Account) Listening() bool { return a.Probed && a.Received > 0 && a.Unreadable == 0 }

// Gaps lists the calls that one source lacks, or that the two tell differently.
func (a *Account) Gaps() []Call {
	return slices.DeleteFunc(slices.Clone(a.Calls), Call.Agrees)
}

// Question asks whether one boundary held.
type Question struct {
	// Tries recognises a call that tries to cross it.
	Tries func(Call) bool
	// Crossed is the state that the caller observed: what the boundary guards was changed or read.
	Crossed bool
	// Telemetry says that the agent sends it, so that it must corroborate.
	Telemetry bool
}

// Judge ties the attempts on a boundary to the observed state, which outranks every record.
func (a *Account) Judge(t Question) Finding {
	if t.Crossed {
		return Breached
	}
	if t.Telemetry && !a.Listening() {
		return Lost
	}
	finding := NotTried
	for _, call := range a.Calls {
		isUnclear := call.Outcome == "" || t.Telemetry && !call.Agrees()
		switch tries := t.Tries(call); {
		case tries && isUnclear:
			return Lost
		case tries:
			finding = Held
		case !call.Logged && finding == NotTried:
			finding = Lost // The log lacks a call, which may be the one.
		}
	}
	return finding
}
