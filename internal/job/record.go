package job

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/gateway/mcp"
	"github.com/runwarrant/runwarrant/internal/machine"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/stage"
	"github.com/runwarrant/runwarrant/internal/store"
)

// record gives the run its verdict and signs it. Every ending comes through here.
func (j *job) record(reasons []event.Reason) {
	j.result.Decisions = append(j.result.Decisions, j.desk.Take()...)
	tellUnread(j)
	if gap := notef(event.CodeReviewOnly, "this job only reviews: no check judged it, and its answer is the agent's own word"); j.result.ReviewOnly && !slices.Contains(j.result.Gaps, gap) {
		j.result.Gaps = append(j.result.Gaps, gap)
	}
	var written stage.Seen
	if j.result.Attempts > 0 && !j.state.NoAgent { // The agent could really write these, and git cannot undo that.
		written.Effects = stage.PossibleEffects("host_path", j.policy.Grants(policy.Work).Write)
	}
	j.noteSeen(written)
	reasons = append(reasons, noteMCPEffects(j.run, j.result)...)
	if !hasCode(reasons, event.CodeUnknownOutcome) {
		reasons = append(reasons, unknownOutcomes(j.state.Uncleared(j.result.Effects))...)
	}
	if j.run.HasUnfrozen() {
		j.note(notef(event.CodeUnfrozenWork, "the agent's last work is kept in %s until `runwarrant resume %s` stores it; remove that folder to give it up", j.run.Unfrozen, j.run.ID))
	}
	j.conclude(reasons)
	err := j.seal()
	if err == nil {
		return
	}
	// Without evidence nothing is proven, and nothing can be approved.
	j.conclude(append(reasons, event.Reason{
		Code: event.CodeNoEvidence, Verdict: event.Unverified, Message: "the run's evidence cannot be stored: " + err.Error(),
		Fix: "make room in " + j.host.Store.Home + ", for one with `runwarrant gc`, then: runwarrant resume " + j.run.ID,
	}))
	_ = moveArtifacts(j.run, j.result.Accepted)
	j.run.Redact(j.result)   // as sealing would have, since it is about to be printed
	_ = j.run.Save(j.result) // If this fails too, the run reads as interrupted.
}

// conclude sets the verdict and the three facts.
func (j *job) conclude(reasons []event.Reason) {
	r := j.result
	reasons = slices.Clone(reasons)
	agreeWithFacts(j.result.Started, j.state.Step, reasons)
	if j.state.CanGoOn() {
		adviseResuming(reasons, j.run.ID, j.contract.Limits, j.result.Usage)
	}
	r.Verdict = event.Decide(reasons)
	r.Accepted = r.Verdict == event.Accepted
	r.Reasons = append([]event.Reason{}, reasons...)
	slices.SortStableFunc(r.Reasons, func(a, b event.Reason) int {
		return slices.Index(event.Verdicts, a.Verdict) - slices.Index(event.Verdicts, b.Verdict)
	})
	r.Ended = time.Now().UTC()
}

func (j *job) seal() error {
	err := errors.Join(
		moveArtifacts(j.run, j.result.Accepted),
		j.run.WriteJSON(store.StateFile, j.state),
		j.log.Record(event.Event{Kind: event.KindVerdict, Subject: string(j.result.Verdict)}),
		j.log.Close(),
	)
	if err != nil {
		return err
	}
	return j.host.Store.Seal(j.run, j.result, store.Facts{
		Version: machine.Version, Task: j.contract.Task, Policy: j.contract, Origins: j.contract.Source.Origins,
	})
}

// moveArtifacts names the artifacts' folder by the verdict, so that no script takes unproven work for done.
func moveArtifacts(run *store.Run, accepted bool) error {
	from, to := run.Path(store.OutDir), run.Path(store.IncompleteDir)
	if accepted {
		from, to = to, from
	}
	if err := os.Rename(from, to); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// noteMCPEffects takes the outside writes from the journal, which outlives a crash.
func noteMCPEffects(run *store.Run, result *event.Result) []event.Reason {
	effects, err := mcp.Effects(run.Path(store.JournalFile))
	if err != nil {
		return []event.Reason{{Code: event.CodeBadJournal, Verdict: event.Unverified, Message: err.Error(), Fix: "look at the services themselves"}}
	}
	others := slices.DeleteFunc(result.Effects, func(e event.Effect) bool { return e.Kind == string(event.KindMCP) })
	result.Effects = append(effects, others...)
	return nil
}
