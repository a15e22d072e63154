package job

import (
	"context"
	"fmt"
	"slices"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/redact"
	"github.com/runwarrant/runwarrant/internal/runstate"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/verify"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// Signed is a stored run that is as it was signed.
type Signed struct {
	Run      *store.Run
	Result   *event.Result
	State    runstate.State
	Contract *contract.Contract
	// Evidence is the digest of the run's.
	Evidence string
}

// OpenSigned audits a run and reads it. Its contract names the run's own copies of the held-out files.
func (h *Host) OpenSigned(run *store.Run) (*Signed, error) {
	evidence, err := h.Store.Audit(run)
	if err != nil {
		return nil, err
	}
	j, err := h.reopen(run)
	if err != nil {
		return nil, err
	}
	if err := restoreContract(j.contract, run, j.state, j.secrets.Values()); err != nil {
		return nil, err
	}
	for i, check := range j.contract.Verify.Checks {
		if check.Files != "" {
			j.contract.Verify.Checks[i].Files = heldCopy(run, i, check.Files)
		}
	}
	return &Signed{Run: run, Result: j.result, State: j.state, Contract: j.contract, Evidence: evidence}, nil
}

// LandingName is the name of every run that land makes.
const LandingName = "landing"

// LandingRequest is what a landing's run starts from.
type LandingRequest struct {
	Repo *workspace.Repo
	// Target is a commit, and Source the branch that it was taken from, if it was.
	Target, Source string
	Title          string
	Checks         []contract.Check
	// Landing goes into the result as it stands when the work returns.
	Landing *event.Landing
}

// Landing is the run of a landing while it is under way. Which trees to try is its caller's to say.
type Landing struct {
	j *job
	// tries numbers the runs of checks, which keeps their logs apart.
	tries int
	// hasMachine is set once it is known on which machine the checks run, and isFar on that machine.
	hasMachine, isFar bool
}

// Land stores a landing's run, lets work try its trees, and signs what came of it.
func (h *Host) Land(ctx context.Context, req LandingRequest, work func(context.Context, *Landing) ([]event.Reason, error)) (*Ended, error) {
	c := contract.Default()
	c.Name, c.Task, c.Revision, c.Verify.Checks = LandingName, req.Title, req.Target, req.Checks
	p := policy.Stored(h.Machine, c, policy.ToVerify)
	p.Repo = req.Repo
	if h.On() != "" {
		p.Side = policy.Near
	}
	state := runstate.State{Step: stageVerify, NoAgent: true, Pinned: true, Branch: req.Source}
	j, err := h.start(p, state, &event.Result{Revision: req.Target, Landing: req.Landing, Risk: p.Risk().Risk}, nil)
	if err != nil {
		return nil, err
	}
	j.result.Landing = req.Landing // Storing the result has put a redacted copy in its place.
	if j.redactor == nil {
		j.redactor = &redact.Redactor{} // It learns each bench's secrets.
	}
	return j.supervise(ctx, func(ctx context.Context) ([]event.Reason, error) {
		j.onClose(sandbox.Prepare())
		if err := j.goLive(); err != nil {
			return nil, err
		}
		j.enter(stagePin)
		if err := j.pin(ctx); err != nil {
			return nil, err
		}
		j.result.Started, j.result.Answered, j.result.Attempts = true, true, 1
		j.enter(stageVerify)
		return work(ctx, &Landing{j: j})
	})
}

// Note adds a note to the result.
func (l *Landing) Note(code event.Code, message string) {
	l.j.note(event.Note{Code: code, Message: message})
}

// Tell says what the landing does next, in its log and to whoever watches.
func (l *Landing) Tell(message string) {
	l.j.mark(event.Event{Kind: event.KindProgress, Message: message})
}

// Keep makes a tree the landing's, with what its checks showed.
func (l *Landing) Keep(ctx context.Context, combiner *workspace.Combiner, tree string, found verify.Judgement) error {
	j := l.j
	change, err := combiner.ChangeOn(ctx, j.snapshot, tree)
	if err != nil {
		return err
	}
	setFindings(j.result, found)
	if err := j.keepChange(ctx, change); err != nil {
		return err
	}
	if j.state.Packed != tree {
		return event.Reason{Code: event.CodeSecretInPatch, Verdict: event.Rejected,
			Message: "one run's change holds the value of another run's secret", Fix: "see which file has it: runwarrant diff " + j.run.ID}
	}
	return nil
}

// landingGoesOn is why a landing is neither resumed nor revised.
func landingGoesOn(id string) error {
	return fmt.Errorf("run %s is a landing, which is not carried on; give the same `runwarrant land` command again", id)
}

// withoutApproved drops the reasons that ask a person what one has already answered.
func withoutApproved(reasons, approved []event.Reason) []event.Reason {
	return slices.DeleteFunc(slices.Clone(reasons), func(r event.Reason) bool { return r.IsAnsweredBy(approved) })
}
