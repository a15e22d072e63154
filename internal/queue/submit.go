package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/interrupt"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/store"
)

// Submit queues the jobs of an order, and gives their results, which say queued. The person is about to
// leave, so all that can be found wrong is looked for now, and then none is queued.
func Submit(ctx context.Context, host *job.Host, order Order) ([]*event.Result, error) {
	p := order.settle(ctx, host)
	if err := p.obstacle(ctx, host, order); err != nil {
		p.drop()
		return nil, err
	}
	defer interrupt.Hold()() // so that Ctrl-C leaves no half of a batch
	batch := newBatchID()
	queued, err := p.store(ctx, host, order, batch)
	results := make([]*event.Result, len(queued))
	work := newSubmission(host)
	for i, q := range queued {
		if q == nil {
			continue
		} else if err != nil {
			q.Run.Discard()
			continue
		}
		results[i] = q.Result
		work.add(q.Result, p.jobs[i].Contract(), boundsOf(host, order), 0)
	}
	if err != nil {
		p.drop()
		return nil, err
	}
	defer flush(queued)
	if err := work.send(context.WithoutCancel(ctx), host); err != nil {
		return nil, event.Reason{Code: event.CodeHostFault, Verdict: event.NotStarted,
			Message: fmt.Sprintf("the jobs are stored, but no worker took them: %v", err), Fix: "once that is mended: " + CarryOnCommand}
	}
	return results, nil
}

// flush has the runs outlast a power cut before the person is told that they are queued.
func flush(queued []*job.Queued) {
	const atOnce = 16
	var runs errgroup.Group
	runs.SetLimit(atOnce)
	for _, q := range queued {
		runs.Go(func() error {
			store.Flush(q.Run.Dir, time.Time{}, nil)
			return hostpath.Sync(q.Run.Dir)
		})
	}
	_ = runs.Wait() // The kernel writes the rest in its own time.
}

// Obstacle gives what would keep the jobs of one list from starting, so that it is said once and not for each.
func Obstacle(ctx context.Context, host *job.Host, req job.Request) error {
	settled, err := host.Settler().Settle(ctx, req)
	if err != nil {
		return err
	}
	defer settled.Drop()
	return settled.Obstacle(ctx, host)
}

func (p *plan) obstacle(ctx context.Context, host *job.Host, order Order) error {
	if len(p.jobs) == 0 {
		return errors.New("there is no job to queue")
	}
	if i := slices.IndexFunc(p.faults, func(err error) bool { return err != nil }); i >= 0 {
		return p.faults[i]
	}
	for i, settled := range p.jobs {
		if order.sharesRequest(i) {
			continue
		}
		if err := settled.Obstacle(ctx, host); err != nil && len(p.jobs) > 1 && order.Requests[i].File != "" {
			return fmt.Errorf("%s: %w", order.Requests[i].File, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// store makes the runs. With an error, it still gives those that it made.
func (p *plan) store(ctx context.Context, host *job.Host, order Order, batch string) (queued []*job.Queued, err error) {
	queued = make([]*job.Queued, len(p.jobs))
	t := ticket{Version: formatVersion, bounds: boundsOf(host, order)}
	for _, i := range p.sequence {
		if ctx.Err() != nil {
			return queued, job.Interrupted
		}
		at := job.InBatch{Batch: batch}
		for _, other := range p.after[i] {
			at.After = append(at.After, queued[other].Run.ID)
		}
		if order.sharesRequest(i) {
			at.Sibling = queued[i-1]
		} else {
			t.Keys = keysMark(host, p.jobs[i].Contract(), batch)
		}
		if queued[i], err = p.jobs[i].Queue(ctx, host, at); err != nil {
			return queued, err
		}
		if err := queued[i].Run.DraftJSON(ticketFile, t); err != nil {
			return queued, err
		}
	}
	return queued, nil
}

func newBatchID() string { return strings.ToLower(rand.Text()[:10]) }

// boundsOf lets --jobs raise the machine's bound only where config.yaml sets none.
func boundsOf(host *job.Host, order Order) bounds {
	machine := cmp.Or(host.Config.Jobs, max(order.Jobs, DefaultJobs))
	return bounds{Jobs: cmp.Or(order.Jobs, machine), MachineJobs: machine, BudgetUSD: order.BudgetUSD}
}
