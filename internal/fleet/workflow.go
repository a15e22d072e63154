package fleet

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/runwarrant/runwarrant/internal/event"
)

const (
	// longestStep is only there because Temporal wants a bound. The contract's limits end a step.
	longestStep = 30 * 24 * time.Hour
	// mostTries keeps a job that kills its workers from killing them all.
	mostTries = 8
)

// jobFlow is one job, as Temporal replays it.
type jobFlow struct {
	status    status
	decisions workflow.ReceiveChannel
	// cancel is set once a person has cancelled the job.
	cancel *decision
}

// jobWorkflow takes a job from step to step, and holds no worker's slot while it waits for a person.
func jobWorkflow(ctx workflow.Context, sub submission) (status, error) {
	f := &jobFlow{
		status:    status{Version: formatVersion, Job: workflow.GetInfo(ctx).WorkflowExecution.ID, Name: sub.Name},
		decisions: workflow.GetSignalChannel(ctx, signalDecide),
	}
	if sub.Version != formatVersion {
		return f.status, fmt.Errorf("the submission is of version %d, and this worker reads version %d", sub.Version, formatVersion)
	}
	next := step{Submission: sub}
	ended, err := f.perform(ctx, next)
	for err == nil {
		f.status.outcome = ended
		f.status.Endings++
		if err = f.publish(ctx); err != nil || ended.Verdict != event.NeedsHuman {
			break
		}
		d := f.awaitDecision(ctx)
		f.status.outcome = outcome{Verdict: event.Running, Run: ended.Run, Archive: ended.Archive}
		if err = f.publish(ctx); err != nil {
			break
		}
		switch lost := ended.Reasons[0].Code == event.CodeWorkerLost; {
		case !lost:
			parked := ended
			next = step{Submission: sub, Parked: &parked, Decision: &d}
			ended, err = f.perform(ctx, next)
		case d.Action == event.ActionApprove:
			ended, err = f.perform(ctx, next)
		default:
			ended, err = f.record(ctx, endedBy(d, ended.Run))
		}
	}
	return f.status, err
}

func (f *jobFlow) publish(ctx workflow.Context) error {
	return workflow.UpsertMemo(ctx, map[string]any{memoStatus: f.status})
}

// awaitDecision gives the first decision about the present ending.
func (f *jobFlow) awaitDecision(ctx workflow.Context) (d decision) {
	if f.cancel != nil {
		d, f.cancel = *f.cancel, nil
		return d
	}
	for {
		d = decision{}
		f.decisions.Receive(ctx, &d)
		answersThisEnding := d.Ending == f.status.Endings && (d.Action == event.ActionApprove || d.Action == event.ActionDeny)
		if d.Action == event.ActionCancel || answersThisEnding {
			return d
		}
	}
}

// perform has a worker do the step. A step that can have had no outside effect
// is tried again when its worker is lost; any other then waits for a person.
func (f *jobFlow) perform(ctx workflow.Context, s step) (outcome, error) {
	ended, err := f.advance(ctx, s, mostTries)
	if err == nil && ended.ActsOutside {
		if s.Once, err = true, temporal.NewCanceledError(); f.cancel == nil {
			ended, err = f.advance(ctx, s, 1)
		}
	}
	var parent string
	if s.Parked != nil {
		parent = s.Parked.Run
	}
	switch {
	case err == nil && ended.Refusal != "":
		still := *s.Parked
		still.Refusal = ended.Refusal
		return still, nil
	case err == nil:
		return ended, nil
	case temporal.IsCanceledError(err) && f.cancel != nil:
		return f.record(ctx, endedBy(*f.cancel, parent))
	}
	lost := event.Reason{Code: event.CodeWorkerLost, Verdict: event.NeedsHuman, Detail: clip(err.Error()),
		Message: fmt.Sprintf("no worker could finish the job in %d tries", mostTries),
		Fix:     fmt.Sprintf("`runwarrant-fleet approve %s` runs it again, and `runwarrant-fleet deny %[1]s` ends it", f.status.Job)}
	if s.Once {
		lost.Message = "the job's worker was lost, and what the job did outside is not known"
		lost.Fix = "look at what it could write to, since running it again may repeat a write; then " + lost.Fix
	}
	return f.record(ctx, recordRequest{Parent: parent, Reason: lost})
}

// advance runs the step's activity, and passes a person's cancel on to it.
func (f *jobFlow) advance(ctx workflow.Context, s step, tries int32) (ended outcome, err error) {
	activityCtx, cancel := workflow.WithCancel(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: longestStep, HeartbeatTimeout: s.Submission.LostAfter, WaitForCancellation: true,
		RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: tries},
	}))
	defer cancel()
	done := false
	selector := workflow.NewSelector(ctx).
		AddFuture(workflow.ExecuteActivity(activityCtx, activityAdvance, s), func(future workflow.Future) {
			done, err = true, future.Get(ctx, &ended)
		}).
		AddReceive(f.decisions, func(workflow.ReceiveChannel, bool) {
			var d decision
			if f.decisions.Receive(ctx, &d); d.Action == event.ActionCancel {
				f.cancel = &d
				cancel()
			}
		})
	for !done {
		selector.Select(ctx)
	}
	return ended, err
}

// record has a worker sign an ending, trying for as long as that takes.
func (f *jobFlow) record(ctx workflow.Context, e recordRequest) (ended outcome, err error) {
	e.Name = f.status.Name
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Minute})
	err = workflow.ExecuteActivity(ctx, activityRecord, e).Get(ctx, &ended)
	return ended, err
}

// endedBy is the ending of a job that a person denied or cancelled when it had no run to decide on.
func endedBy(d decision, parent string) recordRequest {
	return recordRequest{Parent: parent, Reason: d.Reason(), Decision: &d.Decision}
}
