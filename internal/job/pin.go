package job

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/runwarrant/runwarrant/internal/ecosystem/all"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job/mend"
	"github.com/runwarrant/runwarrant/internal/report"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/stage"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// pin fixes all that the run starts from, and brings back its work so far.
func (j *job) pin(ctx context.Context) (err error) {
	packs := slices.Concat(j.submittedPacks, packsOf(j.run))
	if j.state.Mending.IsOpen() {
		packs = append(packs, mend.Pack(j.run))
	}
	first, commit := !j.state.Pinned, j.result.Revision
	if first && len(j.result.After) > 0 {
		var earlier []string
		if commit, earlier, err = commitEarlierWork(ctx, j); err != nil {
			return err
		}
		packs = append(packs, earlier...)
		j.state.Dirty = j.state.Dirty && len(j.result.After) == 0 // The earlier runs' commit has that work.
	}
	j.snapshot, err = stage.Pin(ctx, j.host.Machine, j.policy, j.recorder, workspace.PinOptions{
		Scratch: j.run.Scratch, Commit: commit, Dirty: first && j.state.Dirty, Packs: packs, Subject: report.Subject(j.result),
	})
	if err != nil {
		return err
	}
	j.onClose(func() { j.snapshot.Close() })
	if err := j.snapshot.NeededBy(j.run.Path(store.PackFile)); err != nil {
		return err
	}
	if left := j.snapshot.Credentials; len(left) > 0 {
		j.note(credentialsNote(left))
	}
	if absent := j.snapshot.Absent; len(absent) > 0 {
		j.note(notef(event.CodeEmptySubmodules, "these submodules are empty, as in the checkout: %s", report.SomePaths(absent)))
	}
	if err := j.policy.CheckHeldOut(j.snapshot.FS, first); err != nil {
		return err
	}
	if first {
		if err := j.pinFirst(ctx); err != nil {
			return err
		}
	}
	if j.state.Packed != "" {
		j.change, err = j.snapshot.FromTree(ctx, j.state.Packed)
	}
	return err
}

// pinFirst copies into the run's folder what could change on the host while the run lasts.
func (j *job) pinFirst(ctx context.Context) error {
	for name, path := range j.contract.Inputs {
		if err := store.CopyNamed(j.run.Path(store.InputsDir, name), path, j.redactor); err != nil {
			return fmt.Errorf("input %s: %w", name, err)
		}
	}
	for i, check := range j.contract.Verify.Checks {
		if check.Files != "" {
			if err := store.CopyNamed(heldCopy(j.run, i, check.Files), check.Files, j.redactor); err != nil {
				return fmt.Errorf("the files of check %s: %w", check.Name, err)
			}
		}
	}
	if j.state.Dirty {
		for _, path := range j.snapshot.Uncommitted {
			j.result.Uncommitted = append(j.result.Uncommitted, safetext.Path(path))
		}
	}
	madeRevision := j.state.Dirty || len(j.result.After) > 0
	if madeRevision {
		j.result.Revision = j.snapshot.Commit
		// The pack is the only place that has this revision.
		if err := j.keeper().Pack(ctx, nil); err != nil {
			return err
		}
	} else if !j.state.NoAgent {
		j.lookForUncommitted(ctx)
	}
	if !j.state.NoAgent && j.result.Batch == "" { // A queued run noted its branch with its revision.
		j.state.Branch = j.policy.Repo.Branch(ctx, j.contract.Revision)
	}
	j.state.Pinned = true
	if madeRevision {
		return j.save()
	}
	return j.run.WriteJSON(store.StateFile, j.state)
}

// heldCopy is where the run keeps the held-out files of check i.
func heldCopy(run *store.Run, i int, original string) string {
	return run.Path(store.HeldDir, strconv.Itoa(i), filepath.Base(original))
}

// lookForUncommitted tells the person about work that the job will not see. The
// look reads the whole checkout, so the job never waits for it.
func (j *job) lookForUncommitted(ctx context.Context) {
	if j.contract.Revision != "HEAD" {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	found := make(chan *event.Note, 1)
	go func() {
		paths, _ := j.policy.Repo.Dirty(ctx, all.Ecosystems(), j.host.Store.Home, j.host.Store.Cache)
		paths = slices.DeleteFunc(paths, func(path string) bool {
			return slices.Contains(append(j.contract.Paths(), j.contract.Source.List), filepath.Join(j.policy.Repo.Root, path))
		})
		if len(paths) == 0 {
			found <- nil
			return
		}
		note := &event.Note{Code: event.CodeUncommitted, Message: "the checkout has uncommitted work that this job does not see (" + report.SomePaths(paths) + "); --dirty takes it along"}
		j.mark(event.Event{Kind: event.KindNote, Subject: string(note.Code), Message: note.Message})
		found <- note
	}()
	j.onClose(func() {
		cancel()
		if note := <-found; note != nil {
			j.result.Notes = append(j.result.Notes, *note)
		}
	})
}
