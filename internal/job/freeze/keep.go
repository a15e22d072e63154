package freeze

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/redact"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// Keeper stores work in a run's folder.
type Keeper struct {
	Run      *store.Run
	Snapshot *workspace.Snapshot
	Redactor *redact.Redactor
}

// Kept is what became of a change.
type Kept struct {
	// Packed is the tree that the pack brings back. It lacks the files into which a secret was written.
	Packed string
	// Withheld lists the binary files that the patch does not show, since they hold a secret.
	Withheld []string
}

// Change stores the change of an attempt.
func (k Keeper) Change(ctx context.Context, change *workspace.Change, attempt int) (Kept, error) {
	holders, err := k.Snapshot.Holders(ctx, k.Redactor, change.Files)
	if err != nil {
		return Kept{}, err
	}
	clean, cleanHolders, err := k.withoutLeaks(ctx, change, holders)
	if err != nil {
		return Kept{}, err
	}
	var (
		stores   errgroup.Group
		withheld []string
	)
	stores.Go(func() (err error) {
		withheld, err = k.storePatch(ctx, change, holders, attempt)
		return err
	})
	stores.Go(func() error { return k.Pack(ctx, clean, cleanHolders...) })
	err = stores.Wait()
	return Kept{Packed: clean.Tree, Withheld: withheld}, err
}

// Patch writes change.patch anew, from the change itself.
func (k Keeper) Patch(ctx context.Context, change *workspace.Change) error {
	holders, err := k.Snapshot.Holders(ctx, k.Redactor, change.Files)
	if err != nil {
		return err
	}
	return hostpath.WriteWhole(k.Run.Path(store.PatchFile), 0o600, func(patch io.Writer) error {
		_, err := k.writePatch(ctx, patch, change, holders)
		return err
	})
}

// withoutLeaks is the part of a change that a later walk can go on from, and its holders: a pack cannot be redacted.
func (k Keeper) withoutLeaks(ctx context.Context, change *workspace.Change, holders []workspace.Holder) (*workspace.Change, []workspace.Holder, error) {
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
	nothing, err := os.MkdirTemp(k.Run.Scratch, "clean-")
	if err != nil {
		return nil, nil, err
	}
	rest := slices.DeleteFunc(slices.Clone(change.Files), func(file workspace.File) bool { return leaking[file.Path] })
	clean, err := k.Snapshot.Freeze(ctx, workspace.FreezeOptions{Upper: nothing, Over: &workspace.Change{Files: rest}})
	return clean, innocent, err
}

// binariesWithSecrets finds the files that a patch may not show. A binary patch
// has both sides, compressed, so a secret in either cannot be redacted.
func binariesWithSecrets(withSecrets []workspace.File) map[string]bool {
	withheld := map[string]bool{}
	for _, file := range withSecrets {
		if file.Binary {
			withheld[file.Path] = true
		}
	}
	return withheld
}

// storePatch writes change.patch and the attempt's checkpoint.
func (k Keeper) storePatch(ctx context.Context, change *workspace.Change, holders []workspace.Holder, attempt int) (withheld []string, err error) {
	if err := os.MkdirAll(k.Run.Path(store.AttemptsDir), 0o700); err != nil {
		return nil, err
	}
	err = hostpath.WriteWhole(k.Run.Path(store.PatchFile), 0o600, func(patch io.Writer) error {
		// Its bytes reach the disk when the run is signed.
		kept, err := os.OpenFile(k.Run.Path(store.AttemptPatch(attempt)), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		withheld, err = k.writePatch(ctx, io.MultiWriter(patch, kept), change, holders)
		return errors.Join(err, kept.Close())
	})
	return withheld, err
}

// writePatch writes the patch without secrets, and lists the files that it had to leave out for that.
func (k Keeper) writePatch(ctx context.Context, w io.Writer, change *workspace.Change, holders []workspace.Holder) ([]string, error) {
	withSecrets, err := k.Snapshot.HeldBefore(ctx, k.Redactor, change.Files)
	if err != nil {
		return nil, err
	}
	for _, holder := range holders {
		withSecrets = append(withSecrets, holder.File)
	}
	withheld := binariesWithSecrets(withSecrets)
	if len(withheld) > 0 {
		change = &workspace.Change{Files: slices.DeleteFunc(slices.Clone(change.Files), func(file workspace.File) bool { return withheld[file.Path] })}
	}
	redacted := k.Redactor.Writer(w)
	if len(withSecrets) > 0 {
		err = k.patchWithoutHeadings(ctx, redacted, change)
	} else {
		err = k.Snapshot.Patch(ctx, redacted, change)
	}
	return slices.Sorted(maps.Keys(withheld)), errors.Join(err, redacted.Close())
}

// patchWithoutHeadings leaves out the line that git quotes above each hunk. Git cuts
// it short, and the part of a secret that is left would not be redacted.
func (k Keeper) patchWithoutHeadings(ctx context.Context, w io.Writer, change *workspace.Change) error {
	var patch bytes.Buffer
	if err := k.Snapshot.Patch(ctx, &patch, change); err != nil {
		return err
	}
	_, err := w.Write(regexp.MustCompile(`(?m)^(@@ [^@\n]* @@).*`).ReplaceAll(patch.Bytes(), []byte("$1")))
	return err
}

// Pack writes change.pack. With no change, it holds the revision alone.
func (k Keeper) Pack(ctx context.Context, change *workspace.Change, holders ...workspace.Holder) error {
	return hostpath.WriteWhole(k.Run.Path(store.PackFile), 0o600, func(file io.Writer) error {
		return k.Snapshot.Pack(ctx, file, change, workspace.Secrets{Redactor: k.Redactor, Holders: holders})
	})
}

// Artifacts stores what the agent left in its out folder. It counts as
// incomplete until the run is accepted.
func (k Keeper) Artifacts(out string) (stored []event.Artifact, tooLarge, err error) {
	kept := k.Run.Path(store.IncompleteDir)
	if err := os.RemoveAll(kept); err != nil {
		return nil, nil, err
	}
	stored, err = store.CopyTree(kept, out, k.Redactor)
	store.Flush(kept, time.Time{}, nil) // The originals are about to go.
	if errors.Is(err, store.ErrTooLarge) {
		return stored, event.Reason{Code: event.CodeArtifactsTooLarge, Verdict: event.Unverified, Message: "the artifacts are " + err.Error(),
			Fix: "what fitted is in " + kept + "; ask for less"}, nil
	}
	return stored, nil, err
}
