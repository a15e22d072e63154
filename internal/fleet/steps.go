package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/machine"
	"github.com/runwarrant/runwarrant/internal/parcel"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/store"
)

// advance is the activity that does one step.
func (w *worker) advance(ctx context.Context, s step) (outcome, error) {
	defer keepAlive(ctx)()
	policy, err := w.prove(ctx)
	if err != nil {
		return outcome{}, err
	}
	var result *event.Result
	if s.Parked == nil {
		result, err = w.start(ctx, s, policy)
	} else {
		result, err = w.decide(ctx, s)
	}
	_, refused := errors.AsType[refusal](err)
	switch refused = refused || errors.Is(err, parcel.ErrBad); {
	case errors.Is(err, errActsOutside):
		return outcome{ActsOutside: true}, nil
	case refused && s.Parked != nil:
		return outcome{Refusal: clip(w.name + ": " + err.Error())}, nil
	case refused:
		return w.record(ctx, recordRequest{Name: s.Submission.Name, Reason: event.Reason{Code: event.CodeRefusedByWorker, Verdict: event.NotStarted, Message: err.Error()}})
	case err != nil:
		return outcome{}, err
	case ctx.Err() != nil && !s.Once && !temporal.IsCanceledError(context.Cause(ctx)):
		// This worker is stopping, and another can do the step.
		return outcome{}, errors.Join(errors.New(context.Cause(ctx).Error()), w.host.Store.Remove(result.ID))
	}
	return w.deliver(context.WithoutCancel(ctx), result)
}

// errActsOutside stops a step that Temporal might try twice.
var errActsOutside = errors.New("the step can act outside")

// start runs a submitted contract. Bound is the bundle's policy.
func (w *worker) start(ctx context.Context, s step, bound *contract.Contract) (*event.Result, error) {
	dir, err := hostpath.TempDir("runwarrant-parcel-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := w.storage.get(ctx, s.Submission.Parcel, dir); err != nil {
		return nil, err
	}
	o, err := readOrder(dir)
	if err != nil {
		return nil, err
	}
	// What the contract can do is judged here, where its bundle is known. It can never do more than that allows.
	if !s.Once && bound.ActsOutside() {
		if explained, err := policy.Explain(ctx, w.host.Machine, contractIn(dir), w.bundle, nil); err != nil || explained.Policy.ActsOutside() {
			return nil, errActsOutside
		}
	}
	if err := w.fetchRevision(ctx, o.Revision); err != nil {
		return nil, err
	}
	return w.runwarrant(ctx, o.arguments(dir, w.bundle)...)
}

// fetchRevision brings a commit that the worker's clone lacks.
func (w *worker) fetchRevision(ctx context.Context, commit string) error {
	if _, err := w.repo.Resolve(ctx, commit); err == nil {
		return nil
	}
	w.fetching.Lock()
	defer w.fetching.Unlock()
	fetchErr := w.repo.Fetch(ctx)
	if _, err := w.repo.Resolve(ctx, commit); err != nil && fetchErr == nil {
		return refusal(fmt.Sprintf("commit %s is not in the worker's clone or its remotes; push it, and submit again", commit))
	} else if err != nil {
		return fetchErr
	}
	return nil
}

// decide brings a parked run here, and gives runwarrant the decision, which audits the run first.
func (w *worker) decide(ctx context.Context, s step) (result *event.Result, err error) {
	d := s.Decision
	if d == nil || !slices.Contains([]string{event.ActionApprove, event.ActionDeny, event.ActionCancel}, d.Action) {
		return nil, refusal("that is no decision")
	}
	run, err := fetchRun(ctx, w.storage, w.host.Store, *s.Parked)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = w.host.Store.Remove(run.ID)
		}
	}()
	var policy contract.Contract
	if err := run.ReadJSON(store.ContractFile, &policy); err != nil {
		return nil, refusal(err.Error())
	}
	if policy.Bundle != w.bundle {
		return nil, refusal("the run is not under bundle " + w.bundle)
	}
	if !s.Once && d.Action == event.ActionApprove && policy.ActsOutside() {
		return nil, errActsOutside
	}
	return w.runwarrant(ctx, d.Action, run.ID, "--note="+d.Note, "--for="+d.By)
}

// fetchRun puts a stored run in the state folder, in place of an earlier copy.
func fetchRun(ctx context.Context, from storage, to *store.Store, o outcome) (*store.Run, error) {
	return to.Import(o.Run, func(dir string) error { return from.get(ctx, o.Archive, dir) })
}

// record is the activity that signs an ending for which runwarrant itself made no run.
func (w *worker) record(ctx context.Context, e recordRequest) (outcome, error) {
	run, err := w.host.Store.Create()
	if err != nil {
		return outcome{}, err
	}
	defer run.Release()
	reasons := []event.Reason{e.Reason}
	result := &event.Result{
		Name: e.Name, Parent: e.Parent, Repo: w.repo.Root, Created: time.Now().UTC(), Reasons: reasons, Verdict: event.Decide(reasons),
	}
	if e.Decision != nil {
		result.Decisions = []event.Decision{*e.Decision}
	}
	if err := w.host.Store.Seal(run, result, store.Facts{Version: machine.Version}); err != nil {
		return outcome{}, err
	}
	return w.deliver(ctx, result)
}

// The bounds on what of a result enters Temporal's history.
const (
	maxReasons = 10
	maxText    = 1000
)

func clip(text string) string { return safetext.FirstLine(text, maxText) }

// deliver moves a run to shared storage. It tries for a while, since the work may not be repeatable.
func (w *worker) deliver(ctx context.Context, result *event.Result) (o outcome, err error) {
	o = outcome{Verdict: result.Verdict, Run: result.ID, Worker: w.name}
	for _, r := range result.Reasons[:min(maxReasons, len(result.Reasons))] {
		o.Reasons = append(o.Reasons, event.Reason{Code: r.Code, Verdict: r.Verdict, Message: clip(r.Message), Fix: clip(r.Fix)})
	}
	for pause := time.Second; ; pause *= 2 {
		if o.Archive, err = w.storage.put(ctx, result.Dir); err == nil {
			_ = w.host.Store.Remove(result.ID) // What is left is gc's.
			return o, nil
		}
		if pause > time.Minute {
			return o, fmt.Errorf("run %s is on %s, and cannot be stored: %w", result.ID, w.name, err)
		}
		time.Sleep(pause)
	}
}

// keepAlive tells Temporal that the step goes on, and so hears of a cancel, until it is stopped.
func keepAlive(ctx context.Context) (stop func()) {
	done := make(chan struct{})
	go func() {
		ticks := time.NewTicker(500 * time.Millisecond) // The SDK sends fewer.
		defer ticks.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticks.C:
				activity.RecordHeartbeat(ctx)
			}
		}
	}()
	return func() { close(done) }
}
