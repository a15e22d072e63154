package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job/prompt"
	"github.com/runwarrant/runwarrant/internal/lookup"
	"github.com/runwarrant/runwarrant/internal/runstate"
	"github.com/runwarrant/runwarrant/internal/store"
)

// Revision says how a run is to be revised. It needs at least one thing beside Run.
type Revision struct {
	Run  string
	Task string
	// Review holds a pull request's review comments, which anyone may have written.
	Review string
	// Onto names the commit to carry the change to. Source, if set, stands for the branch that it was taken from.
	Onto, Source string
	// OntoUntrusted says that Onto holds the work of a run with untrusted input.
	OntoUntrusted bool
	// Attempt is the one to start from, if not the last.
	Attempt int
	// Set holds KEY=VALUE pairs, each of which replaces one key of the contract.
	Set []string
}

// hasTask reports whether there is something for the agent to do, whatever the checks say.
func (r Revision) hasTask() bool { return strings.TrimSpace(r.Task+r.Review) != "" }

// strangersText names what the revised run reads that a stranger may have written, if anything.
func (r Revision) strangersText() string {
	switch {
	case r.Review != "":
		return "review comments, which anyone may have written"
	case r.OntoUntrusted:
		return "the work of a run that had untrusted input"
	}
	return ""
}

// Revise starts a run that carries on another's conversation and change. The whole change is verified.
func (h *Host) Revise(ctx context.Context, req Revision) (*Ended, error) {
	changesStart := req.Onto != "" || req.Attempt != 0
	if !req.hasTask() && !changesStart && len(req.Set) == 0 {
		return nil, errors.New("say what to revise with --task, --review, --onto, --attempt or --set")
	}
	parent, err := lookup.ToDecide(ctx, h.Machine, req.Run)
	if err != nil {
		return nil, err
	}
	j, err := h.reopen(parent)
	if err != nil {
		return nil, err
	}
	if err := checkRevisable(j, req.Attempt); err != nil {
		return nil, err
	}
	if err := j.rejoin(ctx, nil); err != nil {
		return nil, err
	}
	needsNewPlan, err := j.policy.Revise(req.Set, req.strangersText())
	if err != nil {
		return nil, err
	}

	before := j.result
	result := &event.Result{
		Parent: parent.ID, Revision: before.Revision, Uncommitted: before.Uncommitted, After: before.After,
		Plan: before.Plan, Effects: before.Effects,
	}
	state := runstate.State{
		Step: stageWork, Pinned: true, Branch: j.state.Branch, Session: j.state.Session, Packed: j.state.Packed, Cleared: j.state.Cleared,
		SetAside: j.state.SetAside && req.Attempt == 0,
	}
	// A revision is no way round the plan gate, and at the high tier an approval covers one task only.
	if j.state.Step == stagePlan || needsNewPlan {
		state.Step = stagePlan
	}
	if req.hasTask() {
		task := prompt.FurtherTask(req.Task, req.Review)
		state.Message = runstate.Message{Kind: runstate.Revise, Text: j.redactor.String(task)}
		j.contract.Task += "\n\nThen: " + task
	}
	if changesStart || !req.hasTask() {
		state.Packed, state.Carry = "", &runstate.Carry{Pending: true, Attempt: req.Attempt}
	}
	if req.Onto != "" {
		if result.Revision, err = j.policy.Repo.Resolve(ctx, req.Onto); err != nil {
			return nil, fmt.Errorf("--onto: %w", err)
		}
		result.Uncommitted, j.contract.Revision = nil, req.Onto
		state.Branch = cmp.Or(req.Source, j.policy.Repo.Branch(ctx, req.Onto))
		state.Carry.NewBase = result.Revision != before.Revision
	}
	revision, err := h.start(j.policy, state, result, parent)
	if err != nil {
		return nil, err
	}
	revision.result.Title = before.Title
	return revision.supervise(ctx, revision.walk)
}

func checkRevisable(j *job, attempt int) error {
	id := j.run.ID
	switch {
	case j.result.Landing != nil:
		return landingGoesOn(id)
	case j.result.Verdict.Pending():
		return fmt.Errorf("run %s has no verdict yet; wait for it, or resume or cancel it", id)
	case j.run.HasUnfrozen():
		return fmt.Errorf("run %s has work that is not stored yet; first: runwarrant resume %[1]s", id)
	case !j.state.Pinned:
		return fmt.Errorf("run %s never started, so there is nothing to revise; run its contract again", id)
	case j.state.NoAgent:
		return fmt.Errorf("run %s judged a change made elsewhere, so it has no agent to carry on", id)
	case j.state.Carry.IsPending():
		return fmt.Errorf("run %s ended before it had taken over the work of run %s; revise that one", id, j.result.Parent)
	}
	if _, err := os.Stat(j.run.Path(store.AttemptPatch(attempt))); attempt != 0 && err != nil {
		return fmt.Errorf("--attempt: run %s has stored no attempt %d; it made %d", id, attempt, j.result.Attempts)
	}
	_, err := audit(j.host.Store, j.run)
	return err
}

// inherit copies what the parent's folder holds of the work so far.
func inherit(run, parent *store.Run) error {
	copies := map[string]string{
		store.InputsDir: store.InputsDir, store.HeldDir: store.HeldDir, store.ConversationDir: store.ConversationDir, store.JournalFile: store.JournalFile,
		store.PackFile: store.PackFile, store.OutDir: store.IncompleteDir, store.IncompleteDir: store.IncompleteDir,
	}
	state, err := runstate.Load(run)
	if err != nil {
		return err
	}
	if state.Carry != nil && state.Carry.NewBase {
		delete(copies, store.PackFile) // It can be read only beside the old base.
	}
	for from, to := range copies {
		if _, err := os.Stat(parent.Path(from)); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if _, err := store.CopyTree(run.Path(to), parent.Path(from), nil); err != nil {
			return fmt.Errorf("copying from run %s: %w", parent.ID, err)
		}
	}
	return nil
}
