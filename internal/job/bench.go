package job

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/ecosystem/all"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/stage"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/verify"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// Bench runs checks for a landing, on its target, in the surroundings that one contract gives them.
// So no check gets the grants of another run's contract.
type Bench struct {
	landing *Landing
	// j shares the landing's log and result, and has a contract and sandboxes of its own.
	j *job
	// from is the run whose inputs and artifacts the checks see.
	from      *Signed
	verifiers map[string]*verify.Verifier
	// change is the last one that was tried.
	change *workspace.Change
	// far is set if the sandboxes are on another machine.
	far *farBench
}

// OpenBench admits a contract as a run of it would be, and runs its setup. The bench lasts as long as the landing.
func (l *Landing) OpenBench(ctx context.Context, c *contract.Contract, from *Signed) (*Bench, error) {
	main := l.j
	l.chooseMachine(from)
	p := policy.Stored(main.host.Machine, c, policy.ToVerify)
	p.Repo, p.Notes = main.policy.Repo, policy.Restrict(c)
	secrets := stage.NewSecrets(main.host.Machine, p)
	secrets.Redactor = main.redactor
	secrets.Redactor.Learn(secrets.Values())
	folder, err := benchFolder(main.run, from.Run)
	if err != nil {
		return nil, err
	}
	j := newJob(main.host, p, secrets, folder, main.state, main.result)
	if l.isFar {
		p.Side = policy.Far
	}
	j.log, j.recorder, j.stop = main.log, main.recorder, main.stop
	main.onClose(func() {
		j.noteSeen(stage.Seen{})
		j.close()
	})
	risk := main.result.Risk
	refusals, err := j.clearToStart(ctx)
	main.result.Risk, main.result.Bundle = riskier(risk, main.result.Risk), ""
	if len(refusals) > 0 {
		return nil, refusals[0]
	} else if err != nil {
		return nil, err
	}
	j.snapshot, err = stage.Pin(ctx, j.host.Machine, p, j.recorder, workspace.PinOptions{Scratch: folder.Scratch, Commit: j.result.Revision, Subject: j.result.Title})
	if err != nil {
		return nil, err
	}
	j.onClose(func() { j.snapshot.Close() })
	b := &Bench{landing: l, j: j, from: from, verifiers: map[string]*verify.Verifier{}}
	if p.Side == policy.Near {
		b.far, err = openFarBench(ctx, j, from)
		return b, err
	}
	return b, j.setUp(ctx)
}

// benchFolder is the landing's folder with a scratch folder of its own or, for a run with inputs, a stand-in that has those.
func benchFolder(landing, from *store.Run) (*store.Run, error) {
	scratch, err := os.MkdirTemp(landing.Scratch, "bench")
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(from.Path(store.InputsDir)); errors.Is(err, fs.ErrNotExist) {
		return &store.Run{ID: landing.ID, Dir: landing.Dir, Scratch: scratch}, nil
	}
	folder := &store.Run{ID: landing.ID, Dir: scratch, Scratch: scratch}
	_, err = store.CopyTree(folder.Path(store.InputsDir), from.Path(store.InputsDir), nil)
	return folder, err
}

func riskier(a, b event.Risk) event.Risk {
	tiers := []string{contract.TierLow, contract.TierMedium, contract.TierHigh}
	if slices.Index(tiers, b.Tier) > slices.Index(tiers, a.Tier) {
		return b
	}
	return a
}

// CheckRun is one check on one tree.
type CheckRun struct {
	// Check has a name that no other check of the landing has.
	Check    contract.Check
	Combiner *workspace.Combiner
	Tree     string
	Depth    verify.Depth
	// Approved are the reasons that a person has accepted of the changes in the tree.
	Approved []event.Reason
}

// Try runs the check on the tree.
func (b *Bench) Try(ctx context.Context, t CheckRun) (found verify.CombinedJudgement, err error) {
	if b.change == nil || b.change.Tree != t.Tree {
		change, err := t.Combiner.ChangeOn(ctx, b.j.snapshot, t.Tree)
		if err != nil {
			return found, err
		}
		b.take(ctx, change)
	}
	b.landing.tries++
	if b.far != nil {
		found, err = b.far.try(ctx, b.landing.j.run, b.change, farCheckRun{Check: t.Check, Tree: t.Tree, Depth: t.Depth, Number: b.landing.tries})
	} else {
		found, err = b.judge(ctx, t.Check, t.Depth, b.landing.tries)
	}
	found.Reasons = withoutApproved(found.Reasons, t.Approved)
	return found, err
}

// take makes a change the one that is judged.
func (b *Bench) take(ctx context.Context, change *workspace.Change) {
	if b.change != nil && b.change.Tree == change.Tree {
		return
	}
	b.change = change
	if b.far == nil {
		b.j.sandboxes.Prepare(ctx, change)
	}
}

// judge runs the landing's nth check run, on this machine.
func (b *Bench) judge(ctx context.Context, check contract.Check, depth verify.Depth, nth int) (verify.CombinedJudgement, error) {
	submission := verify.Submission{Change: b.change, Attempt: nth, NoAgent: true}
	if artifacts := b.from.Result.Artifacts; len(artifacts) > 0 {
		submission.Out, submission.Artifacts, submission.NoAgent = b.from.Run.Path(store.OutDir), artifacts, false
	}
	found := b.verifierOf(check).JudgeCombined(ctx, submission, depth)
	// A judgement that was cut short, or made on damaged layers, says nothing.
	return found, cmp.Or(ctx.Err(), b.j.snapshot.Intact())
}

func (b *Bench) verifierOf(check contract.Check) *verify.Verifier {
	if b.verifiers[check.Name] == nil {
		j, c := b.j, *b.j.contract
		c.Verify.Checks = []contract.Check{check}
		v := verify.New(verify.Options{
			Ecosystems: all.Ecosystems(), Contract: &c, Snapshot: j.snapshot, Root: j.policy.Repo.Root, Runner: j.sandboxes,
			Recorder: j.recorder, Redactor: j.redactor,
			Dir: b.landing.j.run.Dir, Scratch: j.run.Scratch, Cache: j.host.Store.Cache, CacheKey: j.sandboxes.CacheKey(),
		})
		j.onClose(v.Close)
		b.verifiers[check.Name] = v
	}
	return b.verifiers[check.Name]
}
