package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/runwarrant/runwarrant/evidence"
	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/parcel"
	"github.com/runwarrant/runwarrant/internal/remote"
	"github.com/runwarrant/runwarrant/internal/runstate"
	"github.com/runwarrant/runwarrant/internal/store"
)

// envelopesDir holds a run's earlier envelopes, and those that far machines signed.
const envelopesDir = "evidence"

// isEvidence reports whether an entry of a run's folder is an envelope. Each side keeps its own.
func isEvidence(entry parcel.Entry) bool {
	return entry.Top() == evidence.EnvelopeFile || entry.Top() == envelopesDir
}

// isGiven reports whether an entry is among what the job was asked to do, which no walk changes.
func isGiven(entry parcel.Entry) bool {
	return slices.Contains([]string{store.ContractFile, store.InputsDir, store.HeldDir}, entry.Top())
}

// returned is a run's folder as it came from the far side.
type returned struct {
	run    *store.Run
	result event.Result
	state  runstate.State
}

// reasons are those that the walk ended with. Where it had none, recording it may still have found one.
func (r *returned) reasons() []event.Reason {
	if len(r.state.Ending.Reasons) > 0 {
		return r.state.Ending.Reasons
	}
	return r.result.Reasons
}

// comeHome fetches the run, checks it, and makes its work this run's. It gives the reasons that the walk ended with.
func (t *trip) comeHome(ctx context.Context, link *remote.Link, unstored bool) ([]event.Reason, error) {
	j := t.j
	dir, remove, err := j.host.Store.NewDraft()
	if err != nil {
		return nil, err
	}
	defer remove()
	back := &returned{run: &store.Run{ID: j.run.ID, Dir: dir}}
	err = t.fetch(link, back)
	if err == nil {
		err = t.checkWork(ctx, back)
	}
	if errors.Is(err, remote.ErrLost) {
		return nil, err
	} else if err != nil {
		return []event.Reason{{Code: event.CodeBadReturn, Verdict: event.Unverified,
			Message: fmt.Sprintf("what came back from %s is refused: %v", t.host, err),
			Fix:     "look at that machine; `runwarrant resume " + j.run.ID + "` fetches the run again"}}, nil
	}
	reasons := back.reasons()
	j.breaches = append(j.breaches, back.state.Ending.Breaches...)
	if err := t.adopt(back, unstored); err != nil {
		return nil, err
	}
	if !unstored {
		_ = link.Ask(remote.CallForget, nil, nil) // A copy that stays is replaced by the next trip, or removed when it is old.
	}
	return reasons, nil
}

// fetch fills the folder, and proves that it is the run which was sent, as the far machine signed it.
func (t *trip) fetch(link *remote.Link, back *returned) error {
	j := t.j
	key, err := link.Key()
	if err != nil {
		return err
	}
	ours, err := parcel.List(j.run.Dir)
	if err != nil {
		return err
	}
	contents := map[string]string{}
	for _, entry := range ours {
		contents[string(entry.Name)] = entry.Content
	}
	s, err := link.Open(remote.CallFetch, nil)
	if err != nil {
		return err
	}
	defer s.Close()
	_, err = s.ReceiveFolder(back.run.Dir, func(entry parcel.Entry) string {
		if content := contents[string(entry.Name)]; content == "" || content != entry.Content {
			return ""
		}
		return entry.In(j.run.Dir)
	})
	if err != nil {
		return err
	}
	if _, err := back.run.Audit([]evidence.PublicKey{key}); err != nil {
		return err
	}
	theirs, err := parcel.List(back.run.Dir)
	if err != nil {
		return err
	}
	notGiven := func(entry parcel.Entry) bool { return !isGiven(entry) }
	if !parcel.Same(slices.DeleteFunc(ours, notGiven), slices.DeleteFunc(theirs, notGiven)) {
		return errors.New("its contract, inputs or held-out files are not those that were sent")
	}
	back.state, err = runstate.Load(back.run)
	return errors.Join(err, back.run.ReadJSON(store.ResultFile, &back.result))
}

// checkWork refuses a run that is not about the same work, or that shows a person another change than `apply` would make.
func (t *trip) checkWork(ctx context.Context, back *returned) error {
	j, result := t.j, &back.result
	verdict := event.Decide(back.reasons())
	awaitedApproval := j.state.Step == stagePlan && j.contract.Plan == contract.PlanApprove
	switch {
	case result.Revision != j.result.Revision:
		return errors.New("it starts from another revision")
	case j.state.NoAgent && result.Tree != j.result.Tree:
		return errors.New("it judges another change")
	case result.Verdict != event.Decide(result.Reasons):
		return errors.New("its verdict does not follow from its reasons")
	case awaitedApproval && (back.state.Step != stagePlan || verdict == event.Accepted):
		return errors.New("it went on without the plan's approval")
	case result.Tree == "" || verdict != event.Accepted && verdict != event.NeedsHuman:
		return nil
	}
	change, err := j.snapshot.FromPack(ctx, back.run.Path(store.PackFile), result.Tree)
	if err != nil {
		return err
	}
	keeper := j.keeper()
	keeper.Run = back.run
	result.Changed = changesOf(change)
	return keeper.Patch(ctx, change)
}

// adopt moves the work into the run's folder. Until the state is saved, the run counts as away and all of this can be repeated.
func (t *trip) adopt(back *returned, unstored bool) error {
	j := t.j
	for e, err := range back.run.Events() {
		if err != nil {
			return err
		}
		t.copyEvent(e)
	}
	envelope, err := os.ReadFile(back.run.Path(evidence.EnvelopeFile))
	if err != nil {
		return err
	}
	digest := evidence.Digest(envelope)
	if err := j.run.WriteFile(fmt.Sprintf("%s/far-%s.dsse.json", envelopesDir, digest[len(digest)-12:]), envelope); err != nil {
		return err
	}
	kept := []string{store.ContractFile, store.InputsDir, store.HeldDir, store.EventsFile, store.ResultFile, store.StateFile, evidence.EnvelopeFile, envelopesDir}
	if err := j.run.TakeFilesOf(back.run, kept); err != nil {
		return err
	}
	keepOwnFacts(&back.result, j.result)
	if t.relay != nil && t.relay.Usage().CostUSD > back.result.Usage.CostUSD {
		back.result.Usage = t.relay.Usage() // It is this side that pays.
	}
	*j.result = back.result
	unseal(j.result)
	state, own := back.state, j.state
	state.Allowed, state.Terms, state.FormerTerms, state.Branch = own.Allowed, own.Terms, own.FormerTerms, own.Branch
	state.NoAgent, state.Cleared, state.Carry = own.NoAgent, own.Cleared, own.Carry
	state.Away, state.LeftAt, state.Ending = unstored, own.LeftAt, runstate.Ending{}
	j.state = state
	if err := moveArtifacts(j.run, false); err != nil {
		return err
	}
	return j.save()
}

// keepOwnFacts leaves the far side no say in what this side knows for itself.
func keepOwnFacts(theirs, own *event.Result) {
	theirs.ID, theirs.Dir, theirs.Repo, theirs.Name, theirs.Title = own.ID, own.Dir, own.Repo, own.Name, own.Title
	theirs.Uncommitted, theirs.Parent, theirs.Bundle, theirs.Scope = own.Uncommitted, own.Parent, own.Bundle, own.Scope
	theirs.Risk, theirs.Machine, theirs.Decisions = own.Risk, own.Machine, own.Decisions
	theirs.Batch, theirs.After, theirs.ReviewOnly, theirs.Landing = own.Batch, own.After, own.ReviewOnly, own.Landing
	theirs.Created, theirs.PausedMillis = own.Created, own.PausedMillis
	if theirs.Agent == nil {
		theirs.Agent = own.Agent
	}
}
