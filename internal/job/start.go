package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/redact"
	"github.com/runwarrant/runwarrant/internal/runstate"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/stage"
	"github.com/runwarrant/runwarrant/internal/store"
)

// Request is a job to run.
type Request struct {
	// File is the contract; empty means the one at the repository's root.
	File string
	// Task and Revision replace the contract's.
	Task, Revision string
	// TaskPlace is where Task was written, as FILE:LINE, if that was in a list.
	TaskPlace string
	Inputs    map[string]string
	// Set holds KEY=VALUE pairs, each of which replaces one key of the contract.
	Set []string
	// AddDeps lets the agent reach the hosts that setup installs from.
	AddDeps bool
	// Dirty takes the checkout's uncommitted work as part of the revision.
	Dirty bool
	// AllowUnfinished lets an input be the artifact of a run that is not accepted.
	AllowUnfinished bool
	// Bundle is a promoted bundle that the contract must run under.
	Bundle string
}

// maxTitle bounds the line of the task that names a run in lists.
const maxTitle = 120

// Run runs a job to its verdict. An error means that the request or the
// contract was wrong, and nothing ran.
func (h *Host) Run(ctx context.Context, req Request) (*Ended, error) {
	settled, err := h.Settler().Settle(ctx, req)
	if err != nil {
		return nil, err
	}
	return settled.Run(ctx, h, Terms{})
}

// Settler settles the requests of one command. They share one look at each
// revision, so all start from the same commit though its branch moves meanwhile.
type Settler struct {
	host    *Host
	commits map[revisionOf]string
}

type revisionOf struct{ root, name string }

// Settler is for one command, and one goroutine.
func (h *Host) Settler() *Settler { return &Settler{host: h, commits: map[revisionOf]string{}} }

// Settled is a request whose contract holds, and that has no run yet. It is used once.
type Settled struct {
	policy *policy.Policy
	state  runstate.State
	result *event.Result
	// sharesAgent is set while the policy's adapter is another job's too.
	sharesAgent bool
}

// Contract is the one that holds.
func (s *Settled) Contract() *contract.Contract { return s.policy.Contract }

// Drop gives back what a job holds that will not run.
func (s *Settled) Drop() { s.policy.LeaveTrial() }

// Settle reads a request's contract and fixes its revision.
func (t *Settler) Settle(ctx context.Context, req Request) (*Settled, error) {
	if ctx.Err() != nil {
		return nil, Interrupted
	}
	p, err := policy.Open(ctx, t.host.Machine, req.File, policy.ToRun, contract.Options{
		Task: req.Task, TaskPlace: req.TaskPlace, Revision: req.Revision, Inputs: req.Inputs, Set: req.Set, Bundle: req.Bundle, AddDeps: req.AddDeps,
	})
	if err != nil {
		return nil, err
	}
	s := &Settled{policy: p, state: runstate.State{Step: stagePlan, Dirty: req.Dirty}, result: &event.Result{}}
	if p.Contract.Plan == contract.PlanNone {
		s.state.Step = stageWork
	}
	if p.Refusal != nil {
		return s, nil //nolint:nilerr // It still gets a run, which records why.
	}
	s.result.Revision, err = t.commitOf(ctx, p)
	notes, inputsErr := unfinishedInputs(p.Contract.Inputs, req.AllowUnfinished)
	if err := errors.Join(err, inputsErr); err != nil {
		s.Drop()
		return nil, err
	}
	p.Notes = append(p.Notes, notes...)
	return s, nil
}

// WithTask gives the job of the same request with another task, or nil if that must be settled by itself.
// A task bears on no grant, but each job under a bundle may take one of a trial's runs.
func (s *Settled) WithTask(task, place string) *Settled {
	if s.Contract().Bundle != "" || len(task) > contract.MaxSize {
		return nil
	}
	p := *s.policy
	p.Contract, p.Notes = p.Contract.Clone(), slices.Clone(p.Notes)
	p.Contract.Task, p.Contract.Source.Origins["task"] = task, place
	return &Settled{policy: &p, state: s.state, result: new(*s.result), sharesAgent: true}
}

func (t *Settler) commitOf(ctx context.Context, p *policy.Policy) (string, error) {
	revision := revisionOf{p.Repo.Root, p.Contract.Revision}
	if commit, known := t.commits[revision]; known {
		return commit, nil
	}
	commit, err := p.Revision(ctx)
	if err == nil {
		t.commits[revision] = commit
	}
	return commit, err
}

// Run stores the job's run and takes it to its verdict.
func (s *Settled) Run(ctx context.Context, h *Host, terms Terms) (*Ended, error) {
	defer func() {
		if !s.result.Started {
			s.Drop()
		}
	}()
	if ctx.Err() != nil {
		return nil, Interrupted
	}
	if c := s.Contract(); len(c.After) > 0 && len(terms.After) == 0 {
		return nil, c.Errorf("after", "names jobs of the same batch, and this one runs alone; name their contracts in the same command")
	}
	if s.sharesAgent {
		if err := s.policy.FindAgent(); err != nil {
			return nil, err
		}
	}
	s.result.After = terms.After
	j, err := h.start(s.policy, s.state, s.result, nil)
	if err != nil {
		return nil, err
	}
	return j.supervise(ctx, terms.bound(j))
}

// unfinishedInputs refuses to pass on, as if it were done, what a run left that is not accepted.
func unfinishedInputs(inputs map[string]string, allow bool) (notes []event.Note, err error) {
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		source := store.UnfinishedAt(inputs[name])
		if source == nil {
			continue
		}
		what := fmt.Sprintf("input %s holds unfinished artifacts of run %s, which is %s", name, source.ID, source.Verdict)
		if !allow {
			return nil, errors.New(safetext.Line(what) + "; finish that run first, or add --allow-unfinished to use them as they are")
		}
		notes = append(notes, event.Note{Code: event.CodeUnfinishedInput, Message: what})
	}
	return notes, nil
}

// start stores a new run, with all that is needed to show it or carry it on, and gives its job.
// It takes over the work of a parent, if there is one.
func (h *Host) start(p *policy.Policy, state runstate.State, result *event.Result, parent *store.Run) (*job, error) {
	c, secrets := p.Contract, stage.NewSecrets(h.Machine, p)
	state.Version, state.Attempt, state.Allowed = runstate.Version, 1, p.Refusal == nil
	result.Name, result.Repo, result.Scope = c.Name, p.Repo.Root, c.Scope.Write
	result.ReviewOnly = c.IsReviewOnly() && p.Refusal == nil
	result.Title = safetext.FirstLine(strings.TrimSpace(secrets.Redactor.String(c.Task)), maxTitle)
	if p.Refusal != nil {
		for _, file := range c.Files() {
			file.Content = "" // What a refused contract had no right to read is not kept.
		}
	}
	there, err := machineFor(h, parent)
	if err != nil {
		return nil, err
	}
	if result.Landing == nil {
		result.Machine = there
	}
	run, err := h.Store.CreateWith(result, secrets.Redactor, func(draft *store.Run) error {
		if err := fillDraft(draft, c, secrets.Redactor, &state); err != nil || parent == nil {
			return err
		}
		return inherit(draft, parent)
	})
	if err != nil {
		return nil, event.Reason{Code: event.CodeHostFault, Verdict: event.NotStarted, Message: "the run cannot be stored: " + err.Error(),
			Fix: "free some space with `runwarrant gc`, or set RUNWARRANT_HOME to a folder that you can write"}
	}
	return newJob(h, p, secrets, run, state, result), nil
}

// fillDraft gives a new run its contract, its state, and the files that every run has.
func fillDraft(draft *store.Run, c *contract.Contract, redactor *redact.Redactor, state *runstate.State) error {
	stored, err := encodeContract(c, redactor, state)
	if err != nil {
		return err
	}
	for _, name := range []string{store.PatchFile, store.StdoutFile, store.StderrFile} {
		if err := os.WriteFile(draft.Path(name), nil, 0o600); err != nil {
			return err
		}
	}
	return errors.Join(draft.WriteJSON(store.ContractFile, stored), draft.DraftJSON(store.StateFile, state))
}
