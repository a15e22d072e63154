package job

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/runwarrant/runwarrant/internal/agent"
	"github.com/runwarrant/runwarrant/internal/event"
)

// asks holds the one call that waits for a person. Calls wait their turn, so
// that an answer can only mean the call that was shown.
type asks struct {
	turn sync.Mutex

	mu      sync.Mutex
	waiting *waitingCall
	// decisions are those taken while the run was live.
	decisions []event.Decision
}

type waitingCall struct {
	about    string
	answered chan event.Decision
}

var errNothingAsked = errors.New("the run is still going, and nothing in it waits for a person; follow it with `runwarrant logs RUN -f`, or end it with `runwarrant cancel RUN`")

// answer gives the decision to the waiting call.
func (a *asks) answer(decision event.Decision) (event.Decision, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.waiting == nil {
		return decision, errNothingAsked
	}
	decision.About = []string{a.waiting.about}
	a.waiting.answered <- decision
	a.waiting = nil
	return decision, nil
}

func (a *asks) setWaiting(call *waitingCall) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.waiting = call
}

// ask puts a call to a person, at the terminal or from outside, and denies it if no one answers.
func (j *job) ask(ctx context.Context, request agent.Request) (allow bool, message string) {
	j.asks.turn.Lock()
	defer j.asks.turn.Unlock()
	e := event.Event{Kind: event.KindAsk, ID: request.ID, Subject: request.Tool, Message: j.redactor.String(request.Summary)}
	decision, answered := j.awaitDecision(ctx, e)

	e.Outcome, e.Data = event.Denied, map[string]string{"by": decision.By}
	switch {
	case !answered:
		message = "This call needs a person's approval, and no one answered. Do not try it another way: list it among the actions for a person."
		e.Fix = "limits: {approval: 10m}"
	case j.noteDecision(decision) != nil:
		message = "The decision could not be recorded."
	case decision.Action == event.ActionApprove:
		e.Outcome = event.Allowed
	default:
		message = "A person denied this call. Do not try it another way. " + decision.Note
	}
	return j.recorder.Record(e) == nil && e.Outcome == event.Allowed, message
}

func (j *job) awaitDecision(ctx context.Context, e event.Event) (decision event.Decision, answered bool) {
	patience := j.contract.Limits.Approval
	if j.Confirm != nil {
		patience = max(patience, j.contract.Limits.Time)
	}
	if patience == 0 {
		return decision, false
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	call := &waitingCall{about: e.Subject + ": " + e.Message, answered: make(chan event.Decision, 1)}
	j.asks.setWaiting(call)
	e.Outcome, e.Fix = event.Waiting, fmt.Sprintf("runwarrant approve %[1]s, or runwarrant deny %[1]s", j.run.ID)
	j.mark(e)

	if j.Confirm != nil {
		asked := make(chan struct{})
		defer func() { cancel(); <-asked }() // So that a late key cannot answer the next call.
		go func() {
			defer close(asked)
			if yes, err := j.Confirm(ctx, call.about); err == nil {
				_, _ = j.asks.answer(newDecision(map[bool]string{true: event.ActionApprove, false: event.ActionDeny}[yes], Decision{}))
			}
		}()
	}
	select {
	case decision = <-call.answered:
		return decision, true
	case <-ctx.Done():
	}
	j.asks.setWaiting(nil)
	select {
	case decision = <-call.answered: // It came with the deadline, and its sender was told that it counts.
		return decision, true
	default:
		return decision, false
	}
}

// Decision is what a person adds to approve, deny or cancel.
type Decision struct {
	Note string
	// For names someone on whose behalf the caller decides, as a fleet's worker does.
	For string
}

const actionCancel = event.ActionCancel

func newDecision(action string, d Decision) event.Decision {
	by := Person()
	if d.For != "" {
		by = d.For + " (through " + by + ")"
	}
	return event.Decision{Action: action, By: by, At: time.Now().UTC(), Note: d.Note}
}

// noteDecision logs a decision, before it takes effect, and keeps it for the result.
func (j *job) noteDecision(decision event.Decision) error {
	j.asks.mu.Lock()
	j.asks.decisions = append(j.asks.decisions, decision)
	j.asks.mu.Unlock()
	return j.recorder.Record(event.Event{Kind: event.KindDecision, Subject: decision.Action,
		Message: decision.Action + " by " + decision.By, Data: map[string]string{"by": decision.By, "binding": decision.Binding}})
}
