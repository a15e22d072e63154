package onboard

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/runwarrant/runwarrant/internal/detect"
	"github.com/runwarrant/runwarrant/internal/phrase"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/secretfile"
)

const (
	// maxIgnored is how many ignored paths a check is tried with.
	maxIgnored = 200
	// narrowingTime bounds the search for the fewest of them that will do.
	narrowingTime = 2 * time.Minute
)

// findWantedFiles finds out, by running them, which tests fail only for want of the checkout's ignored files.
// They may hold secrets, so it only offers them, and shows them to nothing but a check, which has no network.
func (d drafter) findWantedFiles(ctx context.Context, best tried) error {
	ignored, err := d.ignored(ctx)
	if err != nil || len(ignored) == 0 {
		return err
	}
	listed := detect.ForWorktrees(os.DirFS(d.site.Policy.Repo.Root), ignored)
	for i := range best.tryouts {
		tryout, check := &best.tryouts[i], &best.draft.Checks[i]
		if tryout.LeftOut || tryout.Passed && len(tryout.Skipped) == 0 {
			continue
		}
		if err := d.use(ctx, best.draft); err != nil {
			return err
		}
		likely := slices.DeleteFunc(slices.Clone(ignored), func(name string) bool {
			return !slices.Contains(listed, name) && !strings.Contains(tryout.Output, path.Base(name)) && !secretfile.Named(name)
		})
		sets := [][]string{likely, ignored}
		if tryout.Passed {
			sets = sets[:1] // Skipped tests are too common to run every such suite twice.
		}
		search := wantedSearch{drafter: d, without: *tryout}
		if tryout.Wants, err = search.among(ctx, sets); err != nil {
			return err
		}
		check.WantsIgnored = len(tryout.Wants) > 0 && search.with.Passed
		tryout.FailsAnyway = len(tryout.Wants) > 0 && !search.with.Passed
		best.draft.Include = append(best.draft.Include, tryout.Wants...)
	}
	if len(best.draft.Include) == 0 {
		best.draft.Include = listed
	}
	slices.Sort(best.draft.Include)
	best.draft.Include = slices.Compact(best.draft.Include)
	return nil
}

func (d drafter) ignored(ctx context.Context) ([]string, error) {
	return d.site.Policy.Repo.Ignored(ctx, d.project.Untracked(os.DirFS(d.site.Policy.Repo.Root)))
}

// lacksIgnoredFile reports whether the module that a check lacks is one of the checkout's ignored files, and so no package.
func (d drafter) lacksIgnoredFile(ctx context.Context, without Tryout) bool {
	ignored, err := d.ignored(ctx)
	if err != nil || len(ignored) == 0 {
		return false
	}
	search := wantedSearch{drafter: d, without: without}
	with, err := search.tryWith(ctx, ignored[:min(len(ignored), maxIgnored)])
	return err == nil && slices.Compare(merit(with), merit(without)) > 0
}

// wantedSearch looks for the ignored files that one check needs.
type wantedSearch struct {
	drafter
	// without is its run with none of them, and with its best run so far.
	without, with Tryout
}

// among tries sets of paths until the check passes, and gives the fewest with which the check does its best.
func (s *wantedSearch) among(ctx context.Context, sets [][]string) (wanted []string, err error) {
	s.with = s.without
	for _, paths := range slices.CompactFunc(sets, slices.Equal) {
		paths = paths[:min(len(paths), maxIgnored)]
		if len(paths) == 0 || len(wanted) > 0 && s.with.Passed {
			continue
		}
		tryout, err := s.tryWith(ctx, paths)
		if err != nil {
			return nil, err
		}
		if slices.Compare(merit(tryout), merit(s.with)) > 0 {
			s.with, wanted = tryout, paths
		}
	}
	return s.narrow(ctx, wanted)
}

// narrow leaves out ever smaller runs of the paths, wherever the check does as well without them.
// It tries none at all too, so that no file is blamed for a test that fails by chance.
func (s *wantedSearch) narrow(ctx context.Context, wanted []string) ([]string, error) {
	deadline := time.Now().Add(narrowingTime)
	for size := len(wanted); size > 0; size /= 2 {
		for at := 0; at < len(wanted) && time.Now().Before(deadline); {
			fewer := slices.Delete(slices.Clone(wanted), at, min(at+size, len(wanted)))
			tryout, err := s.tryWith(ctx, fewer)
			if err != nil {
				return nil, err
			}
			if slices.Compare(merit(tryout), merit(s.with)) >= 0 {
				wanted = fewer
			} else {
				at += size
			}
		}
	}
	return wanted, nil
}

func (s *wantedSearch) tryWith(ctx context.Context, paths []string) (Tryout, error) {
	var mounts []sandbox.Mount
	for _, name := range paths {
		// A link may lead out of the checkout.
		at := filepath.Join(s.site.Policy.Repo.Root, name)
		switch info, err := os.Lstat(at); {
		case err != nil:
		case info.IsDir():
			mounts = append(mounts, sandbox.Mount{Target: at, Lower: []string{at}, Writable: true})
		case info.Mode().IsRegular():
			mounts = append(mounts, sandbox.Mount{Target: at, Source: at})
		}
	}
	message := "trying it once more as it is"
	if len(paths) > 0 {
		message = "trying it with the ignored " + phrase.Few(paths, 3)
	}
	s.say(s.without.Name, message)
	// A path that cannot be shown inside mends nothing, and is no reason to give up the contract.
	tryout, _ := s.try(ctx, s.without.Name, s.without.Command, mounts)
	return tryout, ctx.Err()
}
