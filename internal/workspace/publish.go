package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/git"
	"github.com/runwarrant/runwarrant/internal/safetext"
)

// Remote gives the remote that is named or, if none is, the one that the source branch pushes to.
func (r *Repo) Remote(ctx context.Context, named, source string) (string, error) {
	remotes, err := remotesOf(ctx, r)
	if err != nil {
		return "", err
	}
	choices := []string{named}
	if named == "" {
		for _, key := range []string{"branch." + source + ".pushRemote", "remote.pushDefault", "branch." + source + ".remote"} {
			configured, _ := r.git().Line(ctx, "config", key)
			choices = append(choices, configured)
		}
		choices = append(choices, "origin")
		if len(remotes) == 1 {
			choices = append(choices, remotes[0])
		}
	}
	for _, choice := range choices {
		if slices.Contains(remotes, choice) {
			return choice, nil
		}
	}
	if len(remotes) == 0 {
		return "", fmt.Errorf("%s has no remote to push to; add one with git remote add", safetext.Line(r.Root))
	}
	return "", fmt.Errorf("name the remote to push to with --remote: one of %s", safetext.Line(strings.Join(remotes, ", ")))
}

func remotesOf(ctx context.Context, r *Repo) ([]string, error) {
	out, err := r.git().Line(ctx, "remote")
	return strings.Fields(out), err
}

// PushOptions say what to push, and where.
type PushOptions struct {
	Remote, Branch, Commit string
	// Source is the branch that the run started from, if it did.
	Source string
	// Bases are the user's own commits that the branch stands on. There are several once it has been carried to a newer one.
	Bases []string
	// WithUncommitted lets a commit that --dirty made go along.
	WithUncommitted bool
	// Earlier are the commits at which we have had this branch before.
	Earlier []string
}

// publisher is the user's git, free to reach a remote and to ask for a password.
func publisher(r *Repo) git.Command {
	g := git.User(r.Root)
	g.Terminal = true
	return g
}

// Push makes a new branch on a remote, with the user's credentials and hooks. It moves
// one only forward from an Earlier commit: any other move would be a merge that no one reviewed.
// It gives the user's own commits that went along, or a *WithheldError.
func (r *Repo) Push(ctx context.Context, opts PushOptions) (along []string, err error) {
	if along, err = (outgoing{opts, r}).check(ctx); err != nil {
		return nil, err
	}
	refspec := opts.Commit + ":" + git.BranchPrefix + opts.Branch
	push := func(options ...string) (string, error) {
		return publisher(r).Output(ctx, "", slices.Concat([]string{"push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no"}, options, []string{"--", opts.Remote, refspec})...)
	}
	out, err := push("--dry-run", "--no-verify")
	for line := range strings.Lines(out) {
		if flag, summary, found := strings.Cut(line, "\t"+refspec+"\t"); found && !opts.allows(flag, summary) {
			return nil, fmt.Errorf("%s already has another branch %s, and runwarrant never moves one that is not its own; name a new one with --branch", safetext.Line(opts.Remote), safetext.Line(opts.Branch))
		}
	}
	if err == nil {
		_, err = push()
	}
	return along, err
}

// allows reads what git push --porcelain says that it would do to the branch.
func (o PushOptions) allows(flag, summary string) bool {
	const isNew, isThere, movesForward = "*", "=", " "
	if from, _, found := strings.Cut(summary, ".."); found && flag == movesForward {
		return slices.ContainsFunc(o.Earlier, func(own string) bool { return strings.HasPrefix(own, from) })
	}
	return flag == isNew || flag == isThere
}
