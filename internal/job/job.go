// Package job walks a contract from admission to its verdict:
//
//	admit, pin, set up, plan, work, freeze, verify, record
//
// Start with walk, in this file. What a step may do is policy's to say, and stage runs it;
// job puts the steps in order, and alone writes what came of them into the result.
//
// Each step stores its part in the run's folder, so the walk can be entered again from that
// folder alone. A Host's methods are the ways in: Run, Verify and Revise store a new run
// (start), while Resume, Approve, Deny and Cancel take up a stored one (reopen). All of them
// then go through supervise, and so every ending comes through record.
//
// A walk is one process's pass over a run, up to an ending. A trip is a walk whose sandboxes are on another
// machine, the far side, where it is called a visit. A Landing is the run that package land records its work
// in, and a Bench runs its checks in the surroundings that one contract gives them.
package job

import (
	"context"
	"fmt"
	"time"

	"github.com/runwarrant/runwarrant/internal/agent"
	"github.com/runwarrant/runwarrant/internal/bundle"
	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job/control"
	"github.com/runwarrant/runwarrant/internal/job/mend"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/redact"
	"github.com/runwarrant/runwarrant/internal/runstate"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/stage"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/verify"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// The stages, as events name them.
const (
	stageAdmit  = "admit"
	stagePin    = "pin"
	stageSetup  = "setup"
	stagePlan   = agent.StagePlan
	stageWork   = agent.StageWork
	stageBlind  = agent.StageBlind
	stageFreeze = "freeze"
	stageVerify = "verify"
)

// job is one walk of one run. Only the goroutine that walks touches it.
type job struct {
	host   *Host
	policy *policy.Policy
	// contract is the policy's, and redactor that of the secrets.
	contract *contract.Contract
	secrets  *stage.Secrets
	redactor *redact.Redactor

	run    *store.Run
	state  runstate.State
	result *event.Result

	// These are there while the run is supervised.
	log      *store.Log
	recorder event.Recorder
	desk     *control.Desk
	// stop ends the walk, for that reason.
	stop func(event.Reason)

	// These are made by the walk's steps.
	stage     string
	snapshot  *workspace.Snapshot
	sandboxes *stage.Sandboxes
	verifier  *verify.Verifier
	// change is the work so far, or nil before there is any.
	change *workspace.Change
	// doubted is the attempt whose doubts went back, once mender has read it.
	doubted *mend.Attempt
	// submit, if set, gives a change that was made elsewhere.
	submit func(context.Context) (*workspace.Change, error)
	// submittedPacks hold what of that change, and of its revision, the repository lacks.
	submittedPacks []string
	// breaches are the bundle's stop conditions that the walk has met.
	breaches []bundle.Stop
	// cleanups run in reverse when the walk ends.
	cleanups []func()
}

// newJob is the job of a run that is stored, be it just now or long ago.
func newJob(h *Host, p *policy.Policy, secrets *stage.Secrets, run *store.Run, state runstate.State, result *event.Result) *job {
	if result.Machine != nil {
		p.Side = policy.Near
	}
	return &job{
		host: h, policy: p, contract: p.Contract, secrets: secrets, redactor: secrets.Redactor,
		run: run, state: state, result: result, recorder: event.Discard, stage: stageAdmit,
	}
}

// walk takes the run from its stored step to an ending, and returns what keeps
// it from being accepted.
func (j *job) walk(ctx context.Context) ([]event.Reason, error) {
	if j.policy.Side == policy.Near {
		return travel(ctx, j)
	}
	if refusals, err := j.prepare(ctx); len(refusals) > 0 || err != nil {
		return refusals, err
	}
	if j.state.Step == stagePlan {
		if parked, err := j.turn(ctx, policy.Plan); len(parked) > 0 || err != nil {
			return parked, err
		}
	}
	j.startVerifier(ctx)
	if j.submit != nil {
		if err := j.takeSubmitted(ctx); err != nil {
			return nil, err
		}
	}
	blindTests := startBlindTests(ctx, j)
	if err := blindTests.take(ctx); err != nil {
		return nil, err
	}
	reasons, err := j.attempts(ctx)
	if err != nil || j.state.Step != stageVerify {
		return reasons, err
	}
	return blindTests.judge(ctx, reasons)
}

// attempts gives the agent its turns, and returns what keeps the attempt that stays from being accepted.
func (j *job) attempts(ctx context.Context) ([]event.Reason, error) {
	doubts := mender{j}
	for {
		judgement, err := j.attempt(ctx)
		if doubts.isOpen() {
			judgement, err = doubts.choose(ctx, judgement, err)
		}
		if err != nil || doubts.isOpen() {
			return judgement.Reasons, err
		}
		reasons, again := j.repair(judgement)
		again = again || heedNotes(j, reasons)
		if !again {
			again, err = doubts.sendBack(reasons)
		}
		if !again {
			return reasons, err
		}
		j.state.Step = stageWork
		if err := j.save(); err != nil {
			return nil, err
		}
	}
}

// attempt is one round of work and verification, entered at either.
func (j *job) attempt(ctx context.Context) (verify.Judgement, error) {
	if j.state.Step == stageWork {
		ended, err := j.turn(ctx, policy.Work)
		// A change that cannot be frozen is the agent's to mend, like any other rejection.
		if refusal, refused := refusedChange(err); refused && len(ended) == 0 {
			return verify.Judgement{Reasons: []event.Reason{refusal}, Fingerprint: refusal.Message, Feedback: refusalFeedback(refusal)}, nil
		}
		if len(ended) > 0 || err != nil {
			return verify.Judgement{Reasons: ended}, err
		}
	}
	if (mender{j}).changedNothing() {
		return verify.Judgement{}, nil
	}
	for {
		paused := sandbox.Paused()
		judgement, err := j.judge(ctx)
		// Our clocks stand still in a pause. A test's own do not, so it may have failed for that alone.
		failedInPause := sandbox.Paused()-paused > time.Second && len(judgement.Reasons) > 0
		if err != nil || !failedInPause || j.result.Risk.Tier == contract.TierHigh {
			return judgement, err
		}
		j.note(notef(event.CodePaused, "runwarrant was stopped while the checks ran, so they were run again"))
	}
}

// repair decides whether a judged attempt goes back to the agent, and sets up the next if so.
func (j *job) repair(judgement verify.Judgement) (reasons []event.Reason, again bool) {
	reasons = judgement.Reasons
	if event.Decide(reasons) != event.Rejected {
		return reasons, false
	}
	feedback := runstate.Message{Kind: runstate.Feedback, Text: judgement.Feedback}
	if j.state.NoAgent { // Whoever submitted the change may have an agent to tell.
		j.state.Fingerprint, j.state.Message = judgement.Fingerprint, feedback
		return reasons, false
	}
	if judgement.Fingerprint == j.state.Fingerprint {
		return append(reasons, event.Reason{
			Code: event.CodeRepeatedFailure, Verdict: event.Rejected,
			Message: fmt.Sprintf("attempts %d and %d failed in the same way, so the job stopped", j.state.Attempt-1, j.state.Attempt),
			Fix:     "remove the blocker named above, or say more with: runwarrant revise " + j.run.ID + " --task TEXT",
		}), false
	}
	if !hasAttemptLeft(j) {
		return reasons, false
	}
	j.state.Attempt++
	j.state.Fingerprint, j.state.Message = judgement.Fingerprint, feedback
	return nil, true
}

func hasAttemptLeft(j *job) bool {
	hasAgent := !j.state.NoAgent && len(j.state.TakesTests) == 0
	return hasAgent && j.state.Attempt < maxAttempts(j.result.Risk.Tier, j.contract.Limits) && j.timeLeft() > 0
}

// maxAttempts is one at the high tier, whose outside effects must not be tried twice.
func maxAttempts(tier string, limits contract.Limits) int {
	if tier == contract.TierHigh {
		return 1
	}
	return limits.Attempts
}
