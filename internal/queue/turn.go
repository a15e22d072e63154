package queue

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/machine"
	"github.com/runwarrant/runwarrant/internal/store"
)

// mostStarts is how often a job's process is started in one turn. What kills it three times would do so for ever.
const mostStarts = 3

// turn is the worker's side of a job whose turn has come.
type turn struct {
	run     *store.Run
	environ []string
	pauses  string
}

// orders are what the job's process reads on its standard input.
type orders struct {
	Terms  job.Terms `json:"terms"`
	Pauses string    `json:"pauses"`
}

// isUnfinished reports whether a run is queued or was interrupted.
func isUnfinished(verdict event.Verdict, first event.Code) bool {
	return verdict == event.Queued || first == event.CodeInterrupted
}

// mayGoOnUnasked leaves an interrupted job of the high tier to a person, since it may repeat what it did outside.
func mayGoOnUnasked(r *event.Result) bool {
	if len(r.Reasons) == 0 {
		return r.Verdict == event.Queued
	}
	return isUnfinished(r.Verdict, r.Reasons[0].Code) && r.Risk.Tier != contract.TierHigh
}

// take sees the job to its ending, tells its submitter, and gives what it spent.
func (t turn) take(ctx context.Context, terms job.Terms) (usd float64) {
	result := t.atRest(ctx)
	if result == nil || !mayGoOnUnasked(result) {
		return 0 // A person has cancelled it, or run it themselves.
	}
	before, share := result.Usage.CostUSD, terms.ShareUSD
	for range mostStarts {
		terms.ShareUSD = max(share-usd, 0)
		if err := t.startProcess(ctx, result.Repo, terms); err != nil && ctx.Err() == nil {
			fmt.Fprintf(os.Stderr, "%s run %s: %v\n", time.Now().Format(time.RFC3339), t.run.ID, err)
		}
		result = t.atRest(ctx)
		if result == nil {
			return usd
		}
		usd = result.Usage.CostUSD - before
		if !mayGoOnUnasked(result) {
			break
		}
	}
	if m, err := machine.New("/", t.environ); err == nil {
		Notify(ctx, m, result, os.Stderr)
	}
	return usd
}

// atRest gives the result once no process holds the run. It is nil if the run is gone, or the worker is ending.
func (t turn) atRest(ctx context.Context) *event.Result {
	for t.run.Live() && ctx.Err() == nil {
		time.Sleep(lookAgain)
	}
	result, err := t.run.Result()
	if err != nil || ctx.Err() != nil {
		return nil
	}
	return result
}

// startProcess gives the job a process of its own, since git, the agent and the clouds' helpers are found by the variables of the process.
func (t turn) startProcess(ctx context.Context, repo string, terms job.Terms) error {
	input, err := json.Marshal(orders{terms, t.pauses})
	if err != nil {
		return err
	}
	cmd := thisProgram(ctx, WorkerCommand, t.run.ID)
	cmd.Env, cmd.Stdin, cmd.Stderr = t.environ, bytes.NewReader(input), os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if hostpath.IsDir(repo) {
		cmd.Dir = repo
	}
	runtime.LockOSThread() // It dies with the thread that started it.
	defer runtime.UnlockOSThread()
	return cmd.Run()
}

// TakeTurn is the life of the process that a worker has started for one run.
func TakeTurn(ctx context.Context, host *job.Host, id string, fromWorker io.Reader) error {
	var o orders
	if err := json.NewDecoder(fromWorker).Decode(&o); err != nil {
		return fmt.Errorf("this command is the worker's own: %w", err)
	}
	run, err := host.Store.Find(id)
	if err != nil {
		return err
	}
	host.Pauses = o.Pauses
	host.Watch = func(e event.Event) {
		if e.Kind == event.KindAsk && e.Outcome == event.Waiting {
			go notify(ctx, host.Machine, id, event.Running, "run "+id+" asks: "+e.Subject+": "+e.Message, os.Stderr)
		}
	}
	_, err = host.TakeUp(ctx, run, o.Terms)
	return err
}
