package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/store"
)

// CarryOnCommand is how a person calls CarryOn.
const CarryOnCommand = "runwarrant resume --all"

// Stranded gives, of those runs, the detached ones that are queued or were interrupted and that no worker has.
func Stranded(s *store.Store, entries []store.Entry) (stranded []store.Entry) {
	for _, e := range entries {
		if e.Batch != "" && isUnfinished(e.Verdict, e.Code) {
			stranded = append(stranded, e)
		}
	}
	if len(stranded) == 0 {
		return nil
	}
	has, _ := (&message{}).say(s) // With no worker, none is had.
	return slices.DeleteFunc(stranded, func(e store.Entry) bool { _, had := has.Running[e.ID]; return had })
}

// CarryOn queues again, with the caller's variables, every detached run that is stranded or whose after is
// now met. An error lists those that it had to leave; the rest are queued.
func CarryOn(ctx context.Context, host *job.Host) ([]*event.Result, error) {
	return resumer{host: host, takesStranded: true}.carryOn(ctx)
}

// Unblock queues the detached runs that ended only because their after was not met, if it now is.
// The person has not asked for that, so it takes only those that were queued with the same keys.
func Unblock(ctx context.Context, host *job.Host) ([]*event.Result, error) {
	return resumer{host: host, unasked: true}.carryOn(ctx)
}

// resumer takes up the detached runs that a killed worker or a reboot has left.
type resumer struct {
	host                   *job.Host
	takesStranded, unasked bool
}

func (c resumer) carryOn(ctx context.Context) (queued []*event.Result, err error) {
	entries, err := c.host.Store.Entries(store.Filter{}, false)
	if err != nil {
		return nil, err
	}
	stranded := map[string]bool{}
	if c.takesStranded {
		for _, e := range Stranded(c.host.Store, entries) {
			stranded[e.ID] = true
		}
	}
	// promising has the runs that are accepted, or on their way.
	promising, spent := map[string]bool{}, map[string]float64{}
	work, accepted := newSubmission(c.host), store.AcceptedRevisions(entries)
	var faults []error
	for _, e := range slices.Backward(entries) { // A run is younger than those that it builds on.
		promising[e.ID] = accepted[e.ID] != "" || e.Verdict.Pending()
		isBlocked := e.Batch != "" && e.Code == event.CodeAfterNotAccepted
		if !stranded[e.ID] && !isBlocked {
			continue
		}
		run := c.host.Store.Run(e.ID)
		t, wanted := c.wants(run, isBlocked, promising)
		if !wanted {
			continue
		}
		result, settled, err := c.host.Requeue(ctx, run, e.Batch, nil)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		if _, known := spent[e.Batch]; !known && t.BudgetUSD > 0 {
			spent[e.Batch] = spentBy(c.host.Store, entries, e.Batch)
		}
		work.add(result, settled, t.bounds, spent[e.Batch])
		promising[e.ID], queued = true, append(queued, result)
	}
	if len(queued) > 0 {
		if err := work.send(ctx, c.host); err != nil {
			return nil, err
		}
	}
	if len(faults) > 1 {
		return queued, fmt.Errorf("%d runs are left, such as this one: %w", len(faults), faults[0])
	}
	return queued, errors.Join(faults...)
}

func (c resumer) wants(run *store.Run, isBlocked bool, promising map[string]bool) (ticket, bool) {
	t, ticketErr := readTicket(run)
	result, err := run.Result()
	if ticketErr != nil || err != nil { // With no ticket, it was queued on another machine.
		return t, false
	}
	if isBlocked && slices.ContainsFunc(result.After, func(id string) bool { return !promising[id] }) {
		return t, false
	}
	if !c.unasked {
		return t, true
	}
	var stored contract.Contract
	sameKeys := run.ReadJSON(store.ContractFile, &stored) == nil && keysMark(c.host, &stored, result.Batch) == t.Keys
	return t, sameKeys && (isBlocked || mayGoOnUnasked(result))
}

func spentBy(s *store.Store, entries []store.Entry, batch string) (usd float64) {
	for _, e := range entries {
		if e.Batch != batch {
			continue
		}
		if result, err := s.Run(e.ID).Result(); err == nil {
			usd += result.Usage.CostUSD
		}
	}
	return usd
}

// Resume queues runs that the person has named, as a new batch. Set holds KEY=VALUE pairs that change their contracts.
// With an error, it still gives those that it has queued.
func Resume(ctx context.Context, host *job.Host, runs []*store.Run, set []string, order Order) (queued []*event.Result, err error) {
	batch, work := newBatchID(), newSubmission(host)
	has, _ := (&message{}).say(host.Store)
	var faults []error
	for _, run := range runs {
		if _, had := has.Running[run.ID]; had {
			faults = append(faults, fmt.Errorf("run %s is in the queue already", run.ID))
			continue
		}
		result, settled, err := host.Requeue(ctx, run, batch, set)
		if err == nil {
			err = run.WriteJSON(ticketFile, ticket{Version: formatVersion, bounds: boundsOf(host, order), Keys: keysMark(host, settled, batch)})
		}
		if err != nil {
			faults = append(faults, err)
			continue
		}
		work.add(result, settled, boundsOf(host, order), 0)
		queued = append(queued, result)
	}
	if len(queued) > 0 {
		faults = append(faults, work.send(ctx, host))
	}
	return queued, errors.Join(faults...)
}

// Wait gives a run's result once it has ended or parked, and its submitter has been told. If its worker has
// died, and the caller has the keys that it was queued with, the queue is carried on, and carried says how much of it.
func Wait(ctx context.Context, host *job.Host, run *store.Run, carried func(int)) (*event.Result, error) {
	const slowest, mostWorkers = 250 * time.Millisecond, 5
	workers := 0
	for pause := 10 * time.Millisecond; ctx.Err() == nil; pause = min(pause*3/2, slowest) {
		has, _ := (&message{About: run.ID}).say(host.Store)
		hasTurn, had := has.Running[run.ID]
		isLive := run.Live()
		result, err := run.Result()
		if err != nil {
			return nil, err
		}
		isGoing := hasTurn || isLive || result.Verdict == event.Running
		switch needsWorker := result.Batch != "" && mayGoOnUnasked(result); {
		case isGoing, needsWorker && had:
			time.Sleep(pause)
		case !needsWorker:
			return result, nil
		default:
			queued, err := resumer{host: host, takesStranded: true, unasked: true}.carryOn(ctx)
			if len(queued) > 0 {
				carried(len(queued))
			}
			// Another command may have carried it on meanwhile, so it is looked at once more.
			if workers++; workers > mostWorkers {
				return nil, withoutWorker(run, err)
			}
			time.Sleep(pause)
		}
	}
	return nil, event.Reason{Code: event.CodeInterrupted, Verdict: event.Unanswered, Message: "the wait was interrupted; run " + run.ID + " goes on"}
}

func withoutWorker(run *store.Run, cause error) event.Reason {
	reason := event.Reason{
		Code: event.CodeInterrupted, Verdict: event.Unanswered,
		Message: "run " + run.ID + " has no worker, as after a reboot", Fix: "in a shell that has its keys, run: " + CarryOnCommand,
	}
	if cause != nil {
		reason.Message += " (" + cause.Error() + ")"
	}
	return reason
}
