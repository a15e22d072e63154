package job

import (
	"context"
	"slices"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job/mend"
	"github.com/runwarrant/runwarrant/internal/runstate"
	"github.com/runwarrant/runwarrant/internal/verify"
)

// mender is the part of the walk that sends a change's doubts back, once, and keeps the better attempt.
type mender struct{ j *job }

// isOpen reports whether the doubts have gone back, and it is not yet known which attempt stays.
func (m mender) isOpen() bool { return m.j.state.Mending.IsOpen() }

// doubted gives the attempt whose doubts went back. It is read from the run's folder once.
func (m mender) doubted() (_ *mend.Attempt, err error) {
	if m.j.doubted == nil {
		m.j.doubted, err = mend.Load(m.j.run)
	}
	return m.j.doubted, err
}

// sendBack sets up the attempt that mends the doubts of a change that passed, if there is to be one.
func (m mender) sendBack(reasons []event.Reason) (again bool, err error) {
	j := m.j
	anyParks := j.contract.Verify.Doubts == contract.DoubtsAll
	isDue := passed(reasons) && j.state.Mending.Phase == "" && mend.AreWorthATurn(j.result.Doubts, anyParks)
	if !isDue || !hasAttemptLeft(j) {
		return false, nil
	}
	doubted := *j.result
	doubted.Reasons = reasons
	if err := mend.Save(j.run, doubted, j.state.Packed); err != nil {
		return false, err
	}
	j.state.Attempt++
	j.state.Mending.Phase = runstate.MendingOpen
	j.state.Message = runstate.Message{Kind: runstate.Doubts, Text: mend.List(doubted.Doubts)}
	return true, nil
}

// changedNothing reports whether the agent left the doubted change as it was, so that it need not be verified again.
func (m mender) changedNothing() bool {
	if !m.isOpen() {
		return false
	}
	first, err := m.doubted()
	if err != nil {
		return false // choose will meet it again.
	}
	hasArtifacts := len(first.Result.Artifacts)+len(m.j.result.Artifacts) > 0
	return first.Result.Tree == m.j.result.Tree && !hasArtifacts && m.j.contract.Verify.AnswerSchema == nil
}

// choose is given how the mending attempt ended, and gives the judgement of the attempt that stays.
func (m mender) choose(ctx context.Context, second verify.Judgement, failure error) (verify.Judgement, error) {
	j := m.j
	ended := *j.result
	ended.Reasons = second.Reasons
	if failure != nil {
		ended.Reasons = append(slices.Clone(second.Reasons), reasonFor(ctx, j.stage, failure))
	}
	if j.run.HasUnfrozen() || slices.ContainsFunc(ended.Reasons, endsTheRun) {
		return second, failure
	}
	first, err := m.doubted()
	if err != nil {
		return verify.Judgement{}, err
	}
	unchanged := len(ended.Reasons) == 0 && m.changedNothing()
	explained := mend.Explanations(first.Result.Doubts, j.result.Handoff)
	if unchanged && len(explained) == 0 && j.result.Handoff != nil {
		explained = mend.AllExplainedBy(first.Result.Doubts, j.result.Handoff.Summary)
	}
	j.state.Mending.Explained = explained
	if !unchanged {
		why := mend.WhyWorse(&first.Result, &ended)
		if why == "" {
			mend.Explain(j.result.Doubts, explained)
			return second, m.close()
		}
		m.noteSetAside(first, why)
	}
	return m.returnTo(ctx, first)
}

// endsTheRun reports whether a reason is about the run and not about one attempt, so that it stands whichever stays.
func endsTheRun(r event.Reason) bool {
	return slices.Contains([]event.Code{
		event.CodeAgentQuestion, event.CodeInterrupted, event.CodeCancelled,
		event.CodeHostFault, event.CodeEvidenceLost, event.CodeSettingsUnconfirmed,
	}, r.Code)
}

// returnTo goes on from the doubted attempt.
func (m mender) returnTo(ctx context.Context, first *mend.Attempt) (_ verify.Judgement, err error) {
	j := m.j
	if err := m.putBack(first); err != nil {
		return verify.Judgement{}, err
	}
	if j.change, err = j.snapshot.FromTree(ctx, j.state.Packed); err != nil {
		return verify.Judgement{}, err
	}
	if err := m.close(); err != nil {
		return verify.Judgement{}, err
	}
	if j.state.Mending.TermsChanged {
		return j.judge(ctx)
	}
	return verify.Judgement{Reasons: first.Result.Reasons}, nil
}

// leave is for a run that ends in the middle of the mending attempt. It is left with the doubted change.
func (m mender) leave(reasons []event.Reason) error {
	j := m.j
	if !m.isOpen() || j.run.HasUnfrozen() {
		return nil
	}
	first, err := m.doubted()
	if err != nil {
		return err
	}
	if first.Result.Tree != j.result.Tree {
		m.noteSetAside(first, "it was not finished")
	}
	asking := j.result.Handoff
	if err := m.putBack(first); err != nil {
		return err
	}
	if event.Decide(reasons) != event.NeedsHuman {
		return m.close()
	}
	// The answer to the agent's question lets it try again.
	j.state.Step, j.state.Mending.Phase = stageWork, runstate.MendingOpen
	if asking != nil && j.result.Handoff != nil {
		j.result.Handoff.Question = asking.Question
	}
	return j.save()
}

// finishReturn completes a return that a kill cut short.
func (m mender) finishReturn() error {
	if m.j.state.Mending.Phase != runstate.MendingReturning {
		return nil
	}
	first, err := m.doubted()
	if err != nil {
		return err
	}
	if err := m.putBack(first); err != nil {
		return err
	}
	return m.close()
}

func (m mender) putBack(first *mend.Attempt) error {
	j := m.j
	// From this write on, the run's pack may be either attempt's, and a later walk repeats the copy.
	j.state.Mending.Phase = runstate.MendingReturning
	if err := j.save(); err != nil {
		return err
	}
	j.doubted = nil // The result is about to share its lists, and may alter them.
	if err := first.PutBack(j.run, j.result); err != nil {
		return err
	}
	mend.Explain(j.result.Doubts, j.state.Mending.Explained)
	j.state.Step, j.state.Packed = stageVerify, first.Packed
	j.state.Message, j.state.Stopped = runstate.Message{}, ""
	return nil
}

// close settles that the run's present change stays.
func (m mender) close() error {
	m.j.state.Mending.Phase, m.j.doubted = runstate.MendingDone, nil
	if err := m.j.save(); err != nil {
		return err
	}
	return mend.Drop(m.j.run)
}

func (m mender) noteSetAside(first *mend.Attempt, why string) {
	j := m.j
	j.state.SetAside = first.Result.Tree != j.result.Tree
	j.note(notef(event.CodeAttemptSetAside, "the change is that of attempt %d; attempt %d was to mend its doubts, and was set aside: %s",
		first.Result.Attempts, j.state.Attempt, why))
}
