package job

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/gateway/telemetry"
	"github.com/runwarrant/runwarrant/internal/job/control"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/runstate"
	"github.com/runwarrant/runwarrant/internal/stage"
	"github.com/runwarrant/runwarrant/internal/store"
)

// supervise owns a locked run while walk takes it to an ending, and then records that ending.
func (j *job) supervise(ctx context.Context, walk walker) (*Ended, error) {
	defer j.run.Release()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	j.stop = func(reason event.Reason) { cancel(reason) }

	var err error
	if j.log, err = j.run.OpenLog(j.redactor); err != nil {
		j.close()
		return nil, event.Reason{Code: event.CodeHostFault, Verdict: event.NotStarted, Message: "the event log cannot be opened: " + err.Error()}
	}
	defer j.log.Close()
	j.recorder = j.log
	j.desk = &control.Desk{Run: j.run, Limits: j.contract.Limits, Recorder: j.log, Redactor: j.redactor, Confirm: j.host.Confirm, Mark: j.mark, Stop: j.stop}
	if j.host.Watch != nil {
		j.log.Watch(j.host.Watch)
	}

	reasons, err := walk(ctx)
	if err != nil {
		reasons = append(reasons, reasonFor(ctx, j.stage, err))
	}
	if err := (mender{j}).leave(reasons); err != nil {
		reasons = append(reasons, describe(stageFreeze, err))
	}
	j.close()
	if j.policy.Side == policy.Far {
		j.state.Ending = runstate.Ending{Reasons: reasons, Breaches: j.breaches}
	} else {
		reasons = j.applyStopConditions(reasons)
	}
	j.record(reasons)
	// The run is signed by now, so a trace that cannot be sent is only told to whoever watches.
	if err := telemetry.Export(context.WithoutCancel(ctx), j.secrets.Machine.Getenv, j.result, j.run.Events()); err != nil && j.host.Watch != nil {
		j.host.Watch(event.Event{Kind: event.KindNote, Message: "the trace was not exported: " + j.redactor.String(err.Error())})
	}
	return &Ended{Run: j.run, Result: j.result}, nil
}

// unseal takes the last ending off the result. It must be saved so before anything
// else in a signed folder changes, or a crash would leave a verdict that fails its audit.
func unseal(r *event.Result) {
	r.Verdict, r.Accepted, r.Reasons, r.Ended = event.Running, false, nil, time.Time{}
	r.Notes = slices.DeleteFunc(r.Notes, func(note event.Note) bool { return note.Code == event.CodeUnfrozenWork })
}

// goLive shows the run as running, and lets a person at another terminal reach it.
func (j *job) goLive() error {
	unseal(j.result)
	stop, err := j.desk.Listen()
	if err != nil {
		return err
	}
	j.onClose(stop)
	if err := j.save(); err != nil {
		return err
	}
	return moveArtifacts(j.run, j.result.Accepted) // A kill may have come just after they were named as done.
}

// save writes the result first, so that a crash between the two repeats a step and never skips one.
func (j *job) save() error {
	j.noteSeen(stage.Seen{})
	if err := j.run.Save(j.result); err != nil {
		return err
	}
	return j.run.WriteJSON(store.StateFile, j.state)
}

// enter marks the start of a stage in the log.
func (j *job) enter(name string) {
	j.stage = name
	j.log.SetStage(name, j.result.Attempts)
	j.mark(event.Event{Kind: event.KindStage, Subject: name})
}

// mark records an event of the job's own, and ends the job if the log cannot be written.
func (j *job) mark(e event.Event) {
	if err := j.recorder.Record(e); err != nil {
		j.stop(event.Reason{Code: event.CodeHostFault, Verdict: event.Unverified, Message: "the event log cannot be written: " + err.Error()})
	}
}

// note tells the person, once, what does not bear on the verdict.
func (j *job) note(notes ...event.Note) {
	for _, note := range notes {
		if !slices.Contains(j.result.Notes, note) {
			j.result.Notes = append(j.result.Notes, note)
			j.mark(event.Event{Kind: event.KindNote, Subject: string(note.Code), Message: note.Message})
		}
	}
}

func notef(code event.Code, format string, args ...any) event.Note {
	return event.Note{Code: code, Message: fmt.Sprintf(format, args...)}
}

// noteSeen puts in the result what the stages have shown so far, and then more.
func (j *job) noteSeen(more stage.Seen) {
	all := stage.Seen{Controls: j.result.Controls, Effects: j.result.Effects}
	if j.sandboxes != nil {
		all.Add(j.sandboxes.Seen())
	}
	all.Add(more)
	j.result.Controls, j.result.Effects = all.Controls, all.Effects
}

// onClose has f run when the walk ends.
func (j *job) onClose(f func()) { j.cleanups = append(j.cleanups, f) }

// close ends all that the job started.
func (j *job) close() {
	for _, cleanup := range slices.Backward(j.cleanups) {
		cleanup()
	}
	j.cleanups = nil
}
