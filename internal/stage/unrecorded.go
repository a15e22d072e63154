package stage

import (
	"context"
	"slices"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/machine"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/report"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// Unrecorded is a revision that is ready for stages, for a command that keeps no run.
type Unrecorded struct {
	Options
	Sandboxes *Sandboxes
	told      []event.Note
	// cleanups run in reverse.
	cleanups []func()
}

// OpenUnrecorded admits a policy, pins its revision and sets it up. Watch, if set, sees the events.
func OpenUnrecorded(ctx context.Context, m *machine.Machine, p *policy.Policy, watch func(event.Event)) (*Unrecorded, error) {
	return openUnrecorded(ctx, m, p, Work{}, Command{Watch: watch})
}

// openUnrecorded takes the work's revision in place of the policy's, if it has one.
func openUnrecorded(ctx context.Context, m *machine.Machine, p *policy.Policy, work Work, cmd Command) (*Unrecorded, error) {
	u := &Unrecorded{Options: Options{Policy: p, Secrets: NewSecrets(m, p), Recorder: event.Discard, Command: cmd.Args}}
	if cmd.Watch != nil {
		u.Recorder = event.RecorderFunc(func(e event.Event) error { cmd.Watch(e); return nil })
	}
	if err := u.open(ctx, work); err != nil {
		u.Close()
		return nil, err
	}
	return u, nil
}

func (u *Unrecorded) open(ctx context.Context, work Work) (err error) {
	if u.Policy.Refusal == nil {
		u.tell(u.Policy.Notes)
	}
	if refusals := u.Policy.Admit(ctx, work.OwnInputs); len(refusals) > 0 {
		return refusals[0]
	}
	if work.Revision == "" {
		if work.Revision, err = u.Policy.Revision(ctx); err != nil {
			return err
		}
	}
	u.cleanups = append(u.cleanups, func() { u.tell(u.Secrets.Revoke()) })
	if err := u.Secrets.Obtain(ctx, Ahead{}); err != nil {
		return err
	}
	scratch, remove, err := u.Secrets.Machine.Store.NewScratch()
	if err != nil {
		return err
	}
	u.Scratch, u.cleanups = scratch, append(u.cleanups, remove)
	pin := workspace.PinOptions{Scratch: scratch, Commit: work.Revision, Packs: work.Packs, Subject: report.Subject(&event.Result{})}
	if u.Snapshot, err = Pin(ctx, u.Secrets.Machine, u.Policy, u.Recorder, pin); err != nil {
		return err
	}
	u.cleanups = append(u.cleanups, func() { u.Snapshot.Close() })
	return u.SetUp(ctx, u.Policy)
}

// SetUp puts the same revision under that policy.
func (u *Unrecorded) SetUp(ctx context.Context, p *policy.Policy) error {
	u.Policy = p
	sandboxes, err := Open(ctx, u.Options)
	if err != nil {
		return err
	}
	u.Sandboxes, u.cleanups = sandboxes, append(u.cleanups, sandboxes.Close)
	notes, err := sandboxes.SetUp(ctx)
	u.tell(notes)
	return err
}

// tell shows each note once.
func (u *Unrecorded) tell(notes []event.Note) {
	for _, note := range notes {
		if !slices.Contains(u.told, note) {
			u.told = append(u.told, note)
			_ = u.Recorder.Record(event.Event{Kind: event.KindNote, Subject: string(note.Code), Message: note.Message}) // It is only shown.
		}
	}
}

// Close ends all that was started.
func (u *Unrecorded) Close() {
	for _, cleanup := range slices.Backward(u.cleanups) {
		cleanup()
	}
}
