package job

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/phrase"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// freeze turns what a dead sandbox left into a git tree and a folder of
// artifacts. From here on, nothing that the agent can reach is looked at.
func (j *job) freeze(ctx context.Context, s stage) error {
	change, err := j.snapshot.Freeze(ctx, workspace.FreezeOptions{Upper: s.upper, Over: j.change, Skip: j.environment.folders()})
	if change != nil { // Of a change that is refused, the rest is kept.
		err = errors.Join(err, j.keepChange(ctx, change))
	}
	// Either half of the work is kept even if the other cannot be.
	return errors.Join(err, j.keepArtifacts(s.out))
}

// keepChange makes the change the run's, and stores it.
func (j *job) keepChange(ctx context.Context, change *workspace.Change) error {
	j.change = change
	j.result.Changed = make([]event.Change, len(change.Files))
	for i, file := range change.Files {
		j.result.Changed[i] = event.Change{
			Path: safetext.Path(file.Path), Status: file.Status, Added: file.Added, Removed: file.Removed, Binary: file.Binary,
		}
	}
	if left := change.LeftOut; len(left) > 0 {
		j.note("left_out", "ignored or generated, and so not in the change: %s", someOf(left))
	}
	holders, err := j.snapshot.Holders(ctx, j.redactor, change.Files)
	if err != nil {
		return err
	}
	clean, cleanHolders, err := j.withoutLeaks(ctx, change, holders)
	if err != nil {
		return err
	}
	withSecrets, err := j.snapshot.HeldBefore(ctx, j.redactor, change.Files)
	if err != nil {
		return err
	}
	for _, holder := range holders {
		withSecrets = append(withSecrets, holder.File)
	}
	withheld := j.binariesWithSecrets(withSecrets)
	var stores errgroup.Group
	stores.Go(func() error { return j.storePatch(ctx, change, withheld, len(withSecrets) > 0) })
	stores.Go(func() error { return j.storePack(ctx, clean, cleanHolders...) })
	if err := stores.Wait(); err != nil {
		return err
	}
	j.result.Tree, j.state.Packed = change.Tree, clean.Tree
	return nil
}

// withoutLeaks is the part of a change that a later walk can go on from, and its holders: a pack cannot be redacted.
func (j *job) withoutLeaks(ctx context.Context, change *workspace.Change, holders []workspace.Holder) (*workspace.Change, []workspace.Holder, error) {
	leaking := map[string]bool{}
	var innocent []workspace.Holder
	for _, holder := range holders {
		if len(holder.Brought) > 0 {
			leaking[holder.Path] = true
		} else {
			innocent = append(innocent, holder)
		}
	}
	if len(leaking) == 0 {
		return change, innocent, nil
	}
	nothing, err := j.tempDir("clean")
	if err != nil {
		return nil, nil, err
	}
	rest := slices.DeleteFunc(slices.Clone(change.Files), func(file workspace.File) bool { return leaking[file.Path] })
	clean, err := j.snapshot.Freeze(ctx, workspace.FreezeOptions{Upper: nothing, Over: &workspace.Change{Files: rest}})
	return clean, innocent, err
}

// binariesWithSecrets finds the files that a patch may not show. A binary patch
// has both sides, compressed, so a secret in either cannot be redacted.
func (j *job) binariesWithSecrets(withSecrets []workspace.File) map[string]bool {
	withheld := map[string]bool{}
	for _, file := range withSecrets {
		if file.Binary {
			withheld[file.Path] = true
		}
	}
	if len(withheld) > 0 {
		j.note("not_in_patch", "binary and with a secret's value, and so not shown in the patch: %s", someOf(slices.Sorted(maps.Keys(withheld))))
	}
	return withheld
}

// storePatch writes change.patch and the attempt's checkpoint.
func (j *job) storePatch(ctx context.Context, change *workspace.Change, withheld map[string]bool, holdsSecrets bool) error {
	checkpoint := j.run.Path(store.AttemptPatch(j.state.Attempt))
	if err := os.MkdirAll(j.run.Path(store.AttemptsDir), 0o700); err != nil {
		return err
	}
	if len(withheld) > 0 {
		change = &workspace.Change{Files: slices.DeleteFunc(slices.Clone(change.Files), func(file workspace.File) bool { return withheld[file.Path] })}
	}
	return j.writeFile(j.run.Path(store.PatchFile), func(patch io.Writer) error {
		// Its bytes reach the disk when the run is signed.
		kept, err := os.OpenFile(checkpoint, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		redacted := j.redactor.Writer(io.MultiWriter(patch, kept))
		if holdsSecrets {
			err = j.patchWithoutHeadings(ctx, redacted, change)
		} else {
			err = j.snapshot.Patch(ctx, redacted, change)
		}
		return errors.Join(err, redacted.Close(), kept.Close())
	})
}

// patchWithoutHeadings leaves out the line that git quotes above each hunk. Git cuts
// it short, and the part of a secret that is left would not be redacted.
func (j *job) patchWithoutHeadings(ctx context.Context, w io.Writer, change *workspace.Change) error {
	var patch bytes.Buffer
	if err := j.snapshot.Patch(ctx, &patch, change); err != nil {
		return err
	}
	_, err := w.Write(regexp.MustCompile(`(?m)^(@@ [^@\n]* @@).*`).ReplaceAll(patch.Bytes(), []byte("$1")))
	return err
}

func (j *job) storePack(ctx context.Context, change *workspace.Change, holders ...workspace.Holder) error {
	return j.writeFile(j.run.Path(store.PackFile), func(file io.Writer) error {
		return j.snapshot.Pack(ctx, file, change, workspace.Secrets{Redactor: j.redactor, Holders: holders})
	})
}

// writeFile replaces a file of the run in one step.
func (j *job) writeFile(path string, write func(io.Writer) error) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(j.run.Dir), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err := write(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// keepArtifacts stores what the agent left in its out folder. It counts as
// incomplete until the run is accepted.
func (j *job) keepArtifacts(out string) (err error) {
	kept := j.run.Path(store.IncompleteDir)
	if err := os.RemoveAll(kept); err != nil {
		return err
	}
	j.result.Artifacts, err = store.CopyTree(kept, out, j.redactor)
	if errors.Is(err, store.ErrTooLarge) {
		return event.Reason{Code: codeArtifactsTooLarge, Verdict: event.Unverified, Message: "the artifacts are " + err.Error(),
			Fix: "what fitted is in " + kept + "; ask for less"}
	}
	return err
}

// someOf names the first few paths.
func someOf(paths []string) string { return phrase.Few(safetext.Paths(paths), 3) }
