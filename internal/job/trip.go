package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/parcel"
	"github.com/runwarrant/runwarrant/internal/remote"
	"github.com/runwarrant/runwarrant/internal/runstate"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/stage"
	"github.com/runwarrant/runwarrant/internal/store"
)

// A trip is the walk of a run whose sandboxes are on another machine. This side admits the run and pins
// what it starts from, and sends its folder. The far side walks it (visit.go), while its events are copied
// here (trip_follow.go). The folder then comes home and is checked (homecoming.go), and the run is recorded
// here like any other. So every way in works on another machine without knowing of it.
type trip struct {
	j    *job
	host string
	// link is the present connection, which other goroutines use to reach the walk.
	link  atomic.Pointer[remote.Link]
	relay *stage.Relay
	// seen is the number, in the far side's log, of the last event that was copied.
	seen int64
	// endQuestion takes back a question that was put to the person.
	endQuestion func()
}

// machineFor says where a new run's sandboxes will be: on the caller's choice of machine, or else on its parent's. Nil is here.
func machineFor(h *Host, parent *store.Run) (*event.Machine, error) {
	host := h.On()
	if parent != nil {
		state, err := runstate.Load(parent)
		before, resultErr := parent.Result()
		if err := errors.Join(err, resultErr); err != nil {
			return nil, err
		}
		if state.Away {
			return nil, stillAway(parent.ID, before)
		}
		if before.Machine != nil && !h.NamesMachine() {
			host = before.Machine.Host
		}
	}
	if host == "" {
		return nil, nil
	}
	return &event.Machine{Host: host}, remote.CheckHost(host)
}

func stillAway(id string, result *event.Result) error {
	return fmt.Errorf("the work of run %s is still on %s; first bring it home with: runwarrant resume %[1]s", id, safetext.Line(result.Machine.Host))
}

// travel is walk, on another machine.
func travel(ctx context.Context, j *job) ([]event.Reason, error) {
	t := newTrip(j)
	if err := j.goLive(); err != nil {
		return nil, err
	}
	j.enter(stageAdmit)
	if refusals, err := j.clearToStart(ctx); len(refusals) > 0 || err != nil {
		return refusals, err
	}
	j.enter(stagePin)
	if err := j.pin(ctx); err != nil {
		return nil, err
	}
	if err := (carrier{j}).takeOver(ctx); err != nil {
		return nil, err
	}
	if j.submit != nil {
		if err := j.takeSubmitted(ctx); err != nil {
			return nil, err
		}
	}
	if err := t.openRelay(); err != nil {
		return nil, err
	}
	wasAway := j.state.Away
	reasons, err := t.goAndReturn(ctx)
	// What ended while no one was there, as for want of the model, is what the person now asks to carry on.
	cameHome := err == nil && ctx.Err() == nil
	if wasAway && cameHome && event.Decide(reasons) == event.Unanswered {
		return t.goAndReturn(ctx)
	}
	return reasons, err
}

// callHome ends a walk that goes on with no one here to follow it, and keeps its work.
func callHome(ctx context.Context, j *job, why event.Reason) ([]event.Reason, error) {
	if err := j.findRepoAgain(ctx); err != nil {
		return nil, err
	}
	if err := j.pin(ctx); err != nil {
		return nil, err
	}
	stopped, stop := context.WithCancelCause(ctx)
	stop(why)
	reasons, err := newTrip(j).goAndReturn(stopped)
	if err != nil || j.state.Away {
		return reasons, err
	}
	return []event.Reason{why}, nil
}

func newTrip(j *job) *trip {
	t := &trip{j: j, host: j.result.Machine.Host, endQuestion: func() {}}
	t.seen = j.state.LeftAt
	for e, err := range j.run.Events() {
		if err == nil && e.Seq > j.state.LeftAt {
			t.seen = max(t.seen, e.FarSeq)
		}
	}
	j.desk.Forward = t.forward
	return t
}

// openRelay keeps the model's key here, unless the job is to outlast this machine's connection.
func (t *trip) openRelay() (err error) {
	j := t.j
	if j.policy.Agent == nil || paysThere(j) {
		return nil
	}
	t.relay, err = j.secrets.OpenRelay(j.result.Usage, j.result.Agent.Auth, func(reason event.Reason) {
		// The far side keeps the same budget, and knows whether an earlier attempt still stands.
		if reason.Code != event.CodeCostLimit && reason.Code != event.CodeTokenLimit {
			j.stop(reason)
		}
	})
	if err != nil && j.state.Step == stageVerify {
		return nil // The checks need no model.
	}
	if err == nil {
		j.onClose(t.relay.Close)
	}
	return err
}

// paysThere reports whether the job uses the far machine's own key for its model, as a detached one does.
func paysThere(j *job) bool { return j.result.Batch != "" }

// The pause between tries to connect again doubles from the first to the longest.
const (
	firstPause   = 250 * time.Millisecond
	longestPause = 15 * time.Second
	// reconnectFor is how long that is tried for a person who waits. A job that pays there gets limits.wait.
	reconnectFor = time.Minute
	// lastTry bounds the one try that is made for a job that has been stopped.
	lastTry = 20 * time.Second
)

// goAndReturn takes the run there and home, over as many connections as that needs.
func (t *trip) goAndReturn(ctx context.Context) ([]event.Reason, error) {
	j := t.j
	patience := reconnectFor
	if paysThere(j) {
		patience = max(patience, j.contract.Limits.Wait)
	}
	var giveUp time.Time
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		wasStopped := ctx.Err() != nil
		reasons, connected, err := t.overOneConnection(ctx)
		reason, _ := errors.AsType[event.Reason](err)
		isLost := errors.Is(err, remote.ErrLost) || reason.Code == event.CodeUnreachable
		switch {
		case errors.Is(err, remote.ErrLost) && !j.state.Away:
			return nil, event.Reason{Code: event.CodeUnreachable, Verdict: event.NotStarted, Message: fmt.Sprintf("%s, while the job was sent to %s", err, t.host), Fix: "try again"}
		case !isLost || !j.state.Away:
			return reasons, err
		case connected:
			t.tell(fmt.Sprintf("the connection to %s broke; the job is safe there, and it is being made again", t.host))
			giveUp, pause = time.Now().Add(patience), firstPause
		case wasStopped || time.Now().After(giveUp):
			j.run.RecoverFromLog(j.result)
			message := fmt.Sprintf("the work is on %s, where it may still go on: %s", t.host, reason.Message)
			return []event.Reason{{Code: event.CodeConnectionLost, Verdict: event.Unanswered, Message: message}}, nil //nolint:nilerr // The reason tells it.
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func (t *trip) overOneConnection(ctx context.Context) (reasons []event.Reason, connected bool, err error) {
	j := t.j
	// A run that is away must be brought home even when it has been stopped.
	sending := ctx
	if j.state.Away {
		var cancel context.CancelFunc
		sending, cancel = context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(ctx, func() { time.AfterFunc(lastTry, cancel) })()
	}
	link, err := remote.Dial(sending, j.host.Machine, t.host, j.run.ID, t.tell)
	if err != nil && j.state.Away && sending.Err() != nil {
		err = event.Reason{Code: event.CodeUnreachable, Message: "it does not answer"}
	}
	if err != nil {
		return nil, false, err
	}
	defer link.Close()
	stopSending := context.AfterFunc(sending, link.Close)
	err = t.send(sending, link)
	stopSending()
	if err != nil {
		return nil, true, err
	}
	unstored, err := t.follow(ctx, link)
	if err != nil {
		return nil, true, err
	}
	reasons, err = t.comeHome(context.WithoutCancel(ctx), link, unstored)
	return reasons, true, err
}

// send gives the far side all that it lacks for the walk.
func (t *trip) send(ctx context.Context, link *remote.Link) error {
	j := t.j
	if !j.state.Away {
		notes, err := t.admit(link)
		if err != nil {
			return err
		}
		j.note(notes...)
		j.result.Machine.Own = j.policy.WantsOwnMachine() && link.HasOwnKernel()
	}
	if err := link.SendCommit(ctx, j.host.Store, j.policy.Repo, j.snapshot.Base()); err != nil || j.state.Away {
		return err
	}
	if j.policy.Agent != nil {
		if err := link.SendExtras(j.run.Scratch, j.policy.Personal(), nil); err != nil {
			return err
		}
	}
	if err := j.save(); err != nil {
		return err
	}
	entries, err := parcel.List(j.run.Dir)
	if err != nil {
		return err
	}
	if err := link.SendRun(j.run.Dir, slices.DeleteFunc(entries, isEvidence)); err != nil {
		return err
	}
	for e, err := range j.run.Events() {
		if err != nil {
			return err
		}
		t.seen = e.Seq
	}
	j.state.Away, j.state.LeftAt = true, t.seen
	return j.run.WriteJSON(store.StateFile, j.state)
}

// admit refuses a far machine that the contract or its bundle does not allow, and records which it is.
// Its notes say whether the job has a machine of its own.
func (t *trip) admit(link *remote.Link) ([]event.Note, error) {
	j := t.j
	key, err := link.Key()
	if err != nil {
		return nil, err
	}
	there := j.result.Machine
	there.Key, there.Platform, there.Kernel = key.ID(), safetext.FirstLine(link.Far.Platform, maxTitle), safetext.FirstLine(link.Far.Kernel, maxTitle)
	notes, err := j.policy.OwnMachine(t.host, link.HasOwnKernel())
	if err != nil {
		return nil, err
	}
	return notes, j.policy.AdmitFar(link.Runtime)
}

func (t *trip) tell(message string) { t.j.mark(event.Event{Kind: event.KindNote, Message: message}) }
