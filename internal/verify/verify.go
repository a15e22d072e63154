package verify

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/redact"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// Runner runs one command in a fresh sandbox, and must be safe for concurrent
// use. It returns, or wraps, a *sandbox.ServiceError as it got it.
type Runner interface {
	Run(context.Context, Launch) (sandbox.Exit, error)
}

// SetupFailed starts what a Runner prints when setup fails on a Part.
const SetupFailed = "setup failed:"

// Launch is one run of a check. The verifier keeps the check's clock, by the context.
type Launch struct {
	// Check gives the network, secrets and service.
	Check *contract.Check
	// Command is a line for sh.
	Command string
	// Layers lie over the revision, top first.
	Layers []string
	// Change names the tree whose dependencies are used. Nil means the revision's.
	Change *workspace.Change
	// Part is set if the tree has only a part of the change or an altered one, and holds its layers without held-out files.
	Part []string
	// Warm marks a visible check on the untouched revision: its build caches may be kept.
	Warm bool
	// KeepBuilt, if set, is where the run's build caches go, as a layer. Built are such layers of other runs, top first.
	KeepBuilt string
	Built     []string
	Mounts    []sandbox.Mount
	// Observe, if set, is filled with the paths that the run used.
	Observe *sandbox.Observation
	// Out is the host folder for $RUNWARRANT_OUT.
	Out                        string
	Stdout, Stderr, ServiceLog io.Writer
	// Starting must be called once the dependencies are there. It starts the check's clock.
	Starting func()
	// ServiceTimeout bounds the wait for the check's service.
	ServiceTimeout time.Duration
}

// Options are what a Verifier needs for all attempts of one run.
type Options struct {
	Ecosystems ecosystem.Set
	Steering   Steering
	Contract   *contract.Contract
	Snapshot   *workspace.Snapshot
	// Root is the workspace's path inside the sandbox.
	Root     string
	Runner   Runner
	Recorder event.Recorder
	Redactor *redact.Redactor
	// Dir is the run's folder. Scratch is the run's own, and Cache is shared between runs.
	Dir, Scratch, Cache string
	// CacheKey is a digest of all that a check sees besides the tree and its own
	// keys. Without one the baseline is not cached.
	CacheKey string
}

// Submission is one attempt's work.
type Submission struct {
	Change *workspace.Change
	// Out holds the agent's Artifacts, as store.CopyTree left and listed them.
	Out       string
	Artifacts []event.Artifact
	Handoff   *event.Handoff
	Attempt   int
	// NoAgent marks a change that was made elsewhere, and so has no artifacts or answer.
	NoAgent bool
	// PlanFiles are the files that an approved plan lists, if it lists any.
	PlanFiles []string
}

// Judgement is what the verifier found. No reasons means accepted.
type Judgement struct {
	Reasons []event.Reason
	Checks  []event.Check
	Gaps    []event.Note
	Doubts  []event.Doubt
	Proof   *event.Proof
	// Feedback tells the agent what failed. It holds nothing held out or tolerated.
	Feedback string
	// Fingerprint is equal for the same failure.
	Fingerprint string
}

// Verifier judges the attempts of one run. All that it keeps between them is the baselines.
type Verifier struct {
	opts   Options
	lab    *sandboxLab
	checks []*Check
	// baselines has one entry for each check.
	baselines []*baseline
	// life ends with Close, or when a caller's context does, and ends the baselines with it.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
}

// New returns a Verifier. Close it.
func New(opts Options) *Verifier {
	v := &Verifier{opts: opts}
	v.life, v.end = context.WithCancel(context.Background())
	v.lab = newSandboxLab(opts, v.background.Wait)
	for i := range opts.Contract.Verify.Checks {
		check := newCheck(opts.Contract, i, opts.Ecosystems, opts.Snapshot.FS)
		v.checks, v.baselines = append(v.checks, check), append(v.baselines, newBaseline(v.life, v.lab, check))
	}
	return v
}

// StartBaseline runs the checks on the revision in the background, or finds their results in the cache.
func (v *Verifier) StartBaseline(ctx context.Context) {
	context.AfterFunc(ctx, v.end)
	v.background.Go(func() {
		for i, check := range v.checks {
			// A check that only reads files needs its baseline only to explain a failure.
			needed := check.survey().RunsTools || check.comparesOutput()
			if needed && v.life.Err() == nil && !check.RunsOnce() {
				v.baselines[i].first()
			}
		}
		for i, check := range v.checks {
			if check.survey().RunsTools && v.life.Err() == nil {
				v.baselines[i].confirmed()
			}
		}
	})
}

// Close ends what still runs.
func (v *Verifier) Close() {
	v.end()
	v.background.Wait()
}

// Judge verifies one attempt. It runs every check, whatever the others found.
func (v *Verifier) Judge(ctx context.Context, s Submission) Judgement {
	defer context.AfterFunc(ctx, v.end)()
	holders, err := v.opts.Snapshot.Holders(ctx, v.opts.Redactor, s.Change.Files)
	var reasons []event.Reason
	if err != nil {
		reasons = append(reasons, failure("look for secrets in the patch", err))
	}
	reasons = slices.Concat(reasons, secretReasons(holders, s.Artifacts, v.opts.Redactor), artifactReasons(v.opts.Contract.Verify, s))

	lab, newTree, err := v.lab.forAttempt(ctx, s, v.checks)
	if err != nil {
		return v.conclude(Judgement{Reasons: append(reasons, failure("lay out the change", err))}, s, nil)
	}
	defer lab.removeLayers()
	changed := newChange(v.opts, s.Change.Files, v.opts.Snapshot.FS(), newTree, lab.layers.whole)

	j := Judgement{Reasons: slices.Concat(scopeReasons(v.opts, changed), reasons, installReasons(changed))}
	q := &inquiry{opts: v.opts, submission: s, change: changed, lab: lab}
	var checksLab Lab = lab
	if q.wantsDoubts(j.Reasons) {
		q.early = startEarlyProbes(ctx, *q, v.baselines)
		defer q.early.stop()
		checksLab = yieldingLab{lab, q.early}
	}
	judged := v.judgeAll(ctx, checksLab, changed)
	secondTries := map[string]string{}
	for _, result := range judged {
		secondTries[result.facts.check.Name] = result.found.secondTry
		j.Reasons, j.Checks = append(j.Reasons, result.found.reasons...), append(j.Checks, result.record())
	}
	j.Gaps = gaps(changed, judged)
	q.checks = judged
	if q.wantsDoubts(j.Reasons) {
		j = q.addDoubts(ctx, j)
	}
	return v.conclude(j, s, secondTries)
}

// judgeAll judges the checks one at a time, and gives them in the contract's order. Those that
// only lint or build go first, since the others may use what they compiled.
func (v *Verifier) judgeAll(ctx context.Context, lab Lab, changed *change) []judgedCheck {
	judged := make([]judgedCheck, len(v.checks))
	for _, lintersTurn := range []bool{true, false} {
		for i, check := range v.checks {
			if check.onlyLintsOrBuilds() == lintersTurn {
				judged[i] = v.judgeOne(ctx, lab, v.baselines[i], changed)
			}
		}
	}
	return judged
}

// judgeOne judges the check of a baseline.
func (v *Verifier) judgeOne(ctx context.Context, lab Lab, base *baseline, changed *change) judgedCheck {
	if base.check.survey().RunsTools {
		// A second run on the revision, if one is needed, goes beside the first on the change.
		confirmed := base.confirmed
		v.background.Go(func() { confirmed() })
	}
	judged := judgeAgainst(ctx, lab, base, changed)
	if judged.found.has(event.CodeOutputUnsteady) {
		v.lab.forgetBaseline(base.check)
	}
	return judged
}

// conclude makes the reasons fit to be shown, and derives from them what the agent is told.
func (v *Verifier) conclude(j Judgement, s Submission, secondTries map[string]string) Judgement {
	// A set-up that failed fails every check alike.
	said := map[string]bool{}
	j.Reasons = slices.DeleteFunc(j.Reasons, func(r event.Reason) bool {
		repeated := said[r.Message]
		said[r.Message] = true
		return repeated
	})
	for i := range j.Reasons {
		r := &j.Reasons[i]
		r.Message, r.Detail = v.opts.Redactor.String(r.Message), v.opts.Redactor.String(r.Detail)
	}
	j.Feedback = feedback(j.Reasons, v.checks, s.Change.LeftOut, v.opts.Redactor)
	j.Fingerprint = fingerprint(j.Reasons, secondTries, newBlanker(v.opts.Ecosystems))
	return j
}
