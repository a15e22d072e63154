package job

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/stage"
	"github.com/runwarrant/runwarrant/internal/store"
)

// Terms are what a batch adds to one of its jobs, when that job's turn comes.
type Terms struct {
	// After lists the runs of the jobs that the contract's after names.
	After []string `json:"after,omitempty"`
	// BudgetUSD is the batch's, or zero if it has none. ShareUSD is what this job may spend of it.
	BudgetUSD float64 `json:"budget_usd,omitempty"`
	ShareUSD  float64 `json:"share_usd,omitempty"`
}

// bound gives the job's walk, within its share of the budget.
func (t Terms) bound(j *job) walker {
	return func(ctx context.Context) ([]event.Reason, error) {
		own := j.contract.Limits.CostUSD
		share := math.Round((j.result.Usage.CostUSD+t.ShareUSD)*1e6) / 1e6
		switch {
		case t.BudgetUSD == 0, j.policy.Refusal != nil, j.state.Away, j.state.Step == stageVerify && t.ShareUSD == 0:
		case t.ShareUSD == 0:
			return []event.Reason{{
				Code: event.CodeBudgetSpent, Verdict: event.NotStarted, Message: fmt.Sprintf("the batch's budget of $%g is spent", t.BudgetUSD),
				Fix: "run it under its own limit with: runwarrant resume " + j.run.ID,
			}}, nil
		case own == 0 || share < own:
			j.contract.Limits.CostUSD, j.contract.Source.Origins["limits.cost_usd"] = share, "--budget"
			j.note(notef(event.CodeBudgetShare, "limits.cost_usd is %g, which is what was left of the batch's budget of $%g", share, t.BudgetUSD))
			if err := j.storeChangedContract(); err != nil {
				return nil, err
			}
		}
		return j.walk(ctx)
	}
}

// detachedWait is limits.wait for a job that no one watches, and that has all night.
const detachedWait = 12 * time.Hour

// Obstacle gives what would keep the job from starting, so that the person hears of it before they leave.
// It runs none of their commands.
func (s *Settled) Obstacle(ctx context.Context, h *Host) error {
	if h.On() != "" {
		s.policy.Side = policy.Near
	}
	if refusals := s.policy.Admit(ctx, false); len(refusals) > 0 {
		return refusals[0]
	}
	if s.policy.Side == policy.Near {
		return s.farObstacle(ctx, h)
	}
	if _, err := s.policy.Agent.Identify(ctx); err != nil {
		return reasonFor(ctx, stageAdmit, fmt.Errorf("finding the agent: %w", err))
	}
	return missingKey(stage.NewSecrets(h.Machine, s.policy), stagesAhead(s.state.Step, s.Contract().Plan, nil))
}

func missingKey(secrets *stage.Secrets, ahead stage.Ahead) error {
	if len(secrets.Machine.Config.Secrets) > 0 {
		return nil // Only those commands can tell.
	}
	_, err := secrets.Check(ahead)
	return err
}

// InBatch is where a job stands in a batch that is being queued.
type InBatch struct {
	Batch string
	After []string
	// Sibling, if set, is a queued job of the same request but for its task. What that one fixed, this one shares.
	Sibling *Queued
}

// Queued is a run that waits for its turn.
type Queued struct {
	Ended
	pinned bool
	branch string
}

// Queue stores the job as a run that any process can take up. All that the person could
// change before its turn is fixed now: the revision, uncommitted work, inputs and held-out files.
func (s *Settled) Queue(ctx context.Context, h *Host, at InBatch) (*Queued, error) {
	c, r := s.Contract(), s.result
	if !c.Written("limits.wait") && c.Source.Bundle == "" {
		c.Limits.Wait, c.Source.Origins["limits.wait"] = detachedWait, "--detach"
	}
	r.Verdict, r.Batch, r.After, r.Notes = event.Queued, at.Batch, at.After, s.policy.Notes
	r.Risk, r.Bundle = s.policy.Risk().Risk, c.Source.Bundle
	var source *store.Run
	sibling := at.Sibling
	if sibling == nil {
		s.state.Branch = s.policy.Repo.Branch(ctx, c.Revision)
	} else {
		s.state.Branch = sibling.branch
	}
	if sibling != nil && sibling.pinned {
		source, s.state.Pinned = sibling.Run, true
		r.Revision, r.Uncommitted, r.Notes = sibling.Result.Revision, sibling.Result.Uncommitted, sibling.Result.Notes
	}
	j, err := h.start(s.policy, s.state, r, source)
	if err != nil {
		return nil, err
	}
	defer j.run.Release()
	readsHost := j.state.Dirty || len(c.Inputs)+len(c.HeldOut()) > 0
	if readsHost && !j.state.Pinned && len(at.After) == 0 {
		j.stop = func(event.Reason) {}
		err = j.pin(ctx)
		j.close()
		if err != nil {
			j.run.Discard()
			return nil, reasonFor(ctx, stagePin, err)
		}
		err = j.save()
	}
	return &Queued{Ended{Run: j.run, Result: j.result}, j.state.Pinned, j.state.Branch}, err
}

// Requeue makes a run that could be resumed wait for its turn again. Set holds KEY=VALUE pairs that
// change its contract. A run that the caller lacks a key for is left as it was.
func (h *Host) Requeue(ctx context.Context, run *store.Run, batch string, set []string) (*event.Result, *contract.Contract, error) {
	if err := run.Lock(); err != nil {
		return nil, nil, err
	}
	defer run.Release()
	j, err := h.reopen(run)
	if err == nil {
		err = checkResumable(h.Store, run, j.result)
	}
	if err == nil {
		err = j.rejoin(ctx, set)
	}
	if err != nil {
		return nil, nil, err
	}
	ahead := stagesAhead(j.state.Step, j.contract.Plan, j.result.Agent)
	ahead.NoModel = j.policy.Side == policy.Near
	if err := missingKey(j.secrets, ahead); err != nil {
		refusal := reasonFor(ctx, stageAdmit, err)
		refusal.Message = fmt.Sprintf("run %s cannot go on, and is left as it was: %s", run.ID, refusal.Message)
		return nil, nil, refusal
	}
	if j.result.Verdict == event.Queued && j.result.Batch == batch && len(set) == 0 {
		return j.result, j.contract, nil
	}
	run.RedactWith(j.redactor)
	if len(set) > 0 {
		j.note(j.policy.Notes...)
		if err := j.storeChangedContract(); err != nil {
			return nil, nil, err
		}
	}
	unseal(j.result)
	j.result.Verdict, j.result.Batch = event.Queued, batch
	return j.result, j.contract, run.Save(j.result)
}

// TakeUp runs a queued job whose turn has come, or carries on one that was interrupted. No one is
// there to hear an error, so what keeps it from going on is its ending. It gives nil for a run that needs neither.
func (h *Host) TakeUp(ctx context.Context, run *store.Run, terms Terms) (*Ended, error) {
	if err := run.Lock(); err != nil {
		return nil, err
	}
	j, err := h.reopen(run)
	if err != nil || !j.result.Verdict.Pending() && !hasCode(j.result.Reasons, event.CodeInterrupted) {
		run.Release()
		return nil, err
	}
	if err := checkResumable(h.Store, run, j.result); err != nil {
		run.Release()
		return nil, err
	}
	notePause(j.run, j.result)
	return j.supervise(ctx, func(ctx context.Context) ([]event.Reason, error) {
		unseal(j.result)
		if err := j.run.Save(j.result); err != nil {
			return nil, err
		}
		if err := j.rejoin(ctx, nil); err != nil {
			return nil, err
		}
		return terms.bound(j)(ctx)
	})
}

// Keys gives the variables of the caller's that a job under that contract would pay or log in with.
func (h *Host) Keys(c *contract.Contract) map[string]string {
	return stage.NewSecrets(h.Machine, policy.Stored(h.Machine, c, policy.ToRun)).Values()
}
