// Package publish is apply: it makes a commit of an accepted run's tree, and may push that and open a pull request.
// The commit goes on a new branch, or on the branch of the run that it revises. A landing gets one commit for each of its runs.
//
// It audits the run first, takes the tree from the run's pack, and never touches the checkout. Each step
// first looks whether it is already done, so a command that was cut short can be given again.
package publish

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/machine"
	"github.com/runwarrant/runwarrant/internal/report"
	"github.com/runwarrant/runwarrant/internal/runstate"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// Request says how far a person wants a verified change to go.
type Request struct {
	// Branch defaults to one named after the run, and Remote to where the source branch pushes.
	Branch, Remote string
	// PullRequest implies Push.
	Push, PullRequest bool
	// WithUncommitted lets the commit that --dirty made be pushed.
	WithUncommitted bool
}

// Applied is what apply did, and what it prints as JSON. A run with no change gets no Branch.
type Applied struct {
	Run      string `json:"run"`
	Repo     string `json:"repo"`
	Revision string `json:"revision"`
	Tree     string `json:"tree"`
	Evidence string `json:"evidence"`
	Branch   string `json:"branch,omitempty"`
	Commit   string `json:"commit,omitempty"`
	// Follows is the branch's earlier commit, if this one was added to it.
	Follows string `json:"follows,omitempty"`
	// Existed is set if an earlier apply made the branch.
	Existed     bool     `json:"existed,omitempty"`
	Uncommitted []string `json:"uncommitted,omitempty"`
	// Unfiltered lists the files that the commit holds as the job wrote them, though git add would have filtered them.
	Unfiltered []string `json:"unfiltered,omitempty"`
	Drift      *Drift   `json:"drift,omitempty"`
	// Remote is set once the branch is there.
	Remote string `json:"remote,omitempty"`
	// PushedAlong lists the user's own commits that the remote lacked.
	PushedAlong []string `json:"pushed_along,omitempty"`
	PullRequest string   `json:"pull_request,omitempty"`
	// Undo has the commands that take it all back, and Effects what they cannot.
	Undo    []string       `json:"undo,omitempty"`
	Effects []event.Effect `json:"effects,omitempty"`
}

// Drift is how the branch that a run started from has moved since.
type Drift struct {
	Branch string `json:"branch"`
	workspace.Drift
}

// Apply commits an accepted run's tree on a new branch, and publishes that as
// asked. With an error it still gives what was done, if anything was.
func Apply(ctx context.Context, m *machine.Machine, run *store.Run, p Request) (*Applied, error) {
	a, err := open(m, run)
	if err != nil {
		return nil, err
	}
	r := a.result
	applied := &Applied{Run: r.ID, Repo: r.Repo, Revision: r.Revision, Tree: r.Tree, Evidence: a.evidence, Uncommitted: r.Uncommitted, Effects: r.Effects}
	if len(r.Changed) == 0 && r.Landing == nil {
		return applied, nil
	}
	if a.repo, err = m.RepoOf(ctx, r); err != nil {
		return nil, err
	}
	r.Repo = a.repo.Root
	// What would stop the publishing is found before anything is made.
	if p, err = Destination(ctx, a.repo, p, a.source); err != nil {
		return nil, err
	}
	if p.Branch == "" {
		p.Branch = a.defaultBranch(ctx)
	}
	applied.Repo, applied.Branch = a.repo.Root, p.Branch
	commit := a.commit
	if r.Landing != nil {
		commit = a.commitLanding
	}
	if err := commit(ctx, applied); err != nil {
		return nil, err
	}
	branch := safetext.ShellWord(applied.Branch)
	applied.Follows = a.over()
	if applied.Follows == "" {
		applied.Undo = []string{"git branch -D " + branch}
	} else {
		applied.Undo = []string{"git branch -f " + branch + " " + applied.Follows}
	}
	if p.Push {
		err = a.push(ctx, applied, p)
	}
	return applied, err
}

// Destination fills in where a request pushes to, from a run's source branch, or says why it could not be published.
func Destination(ctx context.Context, repo *workspace.Repo, p Request, source string) (_ Request, err error) {
	p.Push = p.Push || p.PullRequest
	if !p.Push {
		return p, nil
	}
	if p.Remote, err = repo.Remote(ctx, p.Remote, source); err == nil && p.PullRequest {
		err = workspace.FindGH()
	}
	return p, err
}

// accepted is a run that is accepted, and as it was signed.
type accepted struct {
	machine *machine.Machine
	run     *store.Run
	result  *event.Result
	// evidence is the digest of the run's, and source the branch that the run started from.
	evidence, source string
	repo             *workspace.Repo
	// earlier has the commits at which we have had the branch, the latest last, if this run adds to it.
	earlier []string
	// mends is the run for which this one stands in a landing, if it does.
	mends string
}

// follow makes the run's commit an addition to one that we made earlier, if there is one.
func (a *accepted) follow(before *store.Branch) {
	if before != nil {
		a.earlier = append(slices.Clone(before.Earlier), before.Commit)
	}
}

// over is the commit that the run's is added to, or "".
func (a *accepted) over() string {
	if len(a.earlier) == 0 {
		return ""
	}
	return a.earlier[len(a.earlier)-1]
}

// lastApplied finds where apply last put this run or one that it revises: on that branch, or on any if none is named.
func (a *accepted) lastApplied(branch string) *store.Branch {
	return lastApplied(append([]*store.Run{a.run}, a.machine.Store.Ancestors(a.result)...), branch)
}

func lastApplied(runs []*store.Run, branch string) *store.Branch {
	for _, run := range runs {
		all, _ := run.Branches() // A record that cannot be read makes no branch ours.
		for _, record := range all {
			if record.Landing == "" && cmp.Or(branch, record.Name) == record.Name {
				return &record
			}
		}
	}
	return nil
}

func open(m *machine.Machine, run *store.Run) (*accepted, error) {
	shown, err := run.Result()
	if err != nil {
		return nil, err
	}
	if shown.Verdict != event.Accepted {
		return nil, fmt.Errorf("run %s is %s, and only an accepted run can be applied; see why with `runwarrant show %[1]s`", run.ID, safetext.Line(string(shown.Verdict)))
	}
	evidence, err := m.Store.Audit(run)
	if err != nil {
		return nil, fmt.Errorf("nothing was applied: %w", err)
	}
	result := &event.Result{} // Read again, since only now is it known to be what was signed.
	state, err := runstate.Load(run)
	err = errors.Join(err, run.ReadJSON(store.ResultFile, result))
	result.Dir = run.Dir
	return &accepted{machine: m, run: run, result: result, evidence: evidence, source: state.Branch}, err
}

func (a *accepted) commit(ctx context.Context, applied *Applied) error {
	r := a.result
	tip, err := a.repo.Branches().Tip(ctx, applied.Branch)
	if err != nil {
		return err
	}
	if tip.Commit != "" {
		a.follow(lastApplied(a.machine.Store.Ancestors(r), applied.Branch))
	}
	made, err := a.repo.Apply(ctx, workspace.ApplyOptions{
		Pack: a.run.Path(store.PackFile), Revision: r.Revision, Tree: r.Tree, Source: a.source, Cache: a.machine.Store.Cache,
		Branch: applied.Branch, Over: a.over(), Message: a.words() + checksPassed(r) + a.trailers(), Date: r.Ended,
	})
	if err != nil {
		return err
	}
	applied.Commit, applied.Existed = made.Commit, made.Existed
	if err := a.run.RecordBranch(store.Branch{Name: applied.Branch, Commit: made.Commit, Earlier: a.earlier}); err != nil {
		return fmt.Errorf("the branch %s was made, but that cannot be recorded: %w", safetext.Line(applied.Branch), err)
	}
	if d := made.Drift; d != nil {
		d.Overlap = safetext.Paths(d.Overlap)
		applied.Drift = &Drift{Branch: a.source, Drift: *d}
	}
	unfiltered, err := a.repo.Unfiltered(ctx, made.Commit)
	applied.Unfiltered = safetext.Paths(unfiltered)
	return err
}

func (a *accepted) push(ctx context.Context, applied *Applied, p Request) error {
	along, err := a.repo.Push(ctx, workspace.PushOptions{
		Remote: p.Remote, Branch: applied.Branch, Commit: applied.Commit, Source: a.source, Bases: a.bases(ctx, applied.Commit), Earlier: a.earlier,
		WithUncommitted: p.WithUncommitted,
	})
	if _, withheld := errors.AsType[*workspace.WithheldError](err); withheld {
		return fmt.Errorf("nothing was pushed: %w", err)
	} else if err != nil {
		return fmt.Errorf("the push failed: %w", err)
	}
	applied.Remote, applied.PushedAlong = p.Remote, along
	isNew := applied.Follows == ""
	if isNew {
		applied.Undo = append([]string{"git push " + safetext.ShellWord(p.Remote) + " --delete " + safetext.ShellWord(applied.Branch)}, applied.Undo...)
	} else {
		applied.Undo = nil // Only a forced push could take it back.
	}
	if !p.PullRequest {
		return nil
	}
	if applied.PullRequest, err = a.pullRequest(ctx, p.Remote, applied.Branch, applied.Commit); err != nil {
		return fmt.Errorf("the branch was pushed, but has no pull request: %w", err)
	}
	if isNew {
		applied.Undo = append([]string{"gh pr close " + safetext.ShellWord(cmp.Or(applied.PullRequest, applied.Branch))}, applied.Undo...)
	}
	return nil
}

// pullRequest opens the branch's pull request once. Its address is kept beside
// the evidence, so that a repeat does not depend on the forge's listing it yet.
func (a *accepted) pullRequest(ctx context.Context, remote, branch, commit string) (string, error) {
	record := a.run.Path(".pull-request-2-" + safetext.Clip(url.QueryEscape(remote+" "+branch), 200))
	if address, err := os.ReadFile(record); err == nil {
		return string(address), nil
	}
	var body bytes.Buffer
	if err := report.PullRequest(&body, a.run, a.result, a.parts()); err != nil {
		return "", err
	}
	address, err := a.repo.OpenPullRequest(ctx, workspace.PullRequest{
		Remote: remote, Branch: branch, Commit: commit, Earlier: a.earlier, Base: a.source, Title: a.title(), Body: &body,
	})
	if err == nil {
		_ = os.WriteFile(record, []byte(address), 0o600) // Without it, the forge is asked.
	}
	return address, err
}

// parts gives the runs whose changes a pull request holds.
func (a *accepted) parts() (results []*event.Result) {
	if a.result.Landing == nil {
		return []*event.Result{a.result}
	}
	for _, landed := range a.result.Landing.Landed {
		if one, err := a.openLanded(landed); err == nil && landed.Tree != "" {
			results = append(results, one.result)
		}
	}
	return results
}

// title is the pull request's: its commit's subject, or for several the first one's and their number.
func (a *accepted) title() string {
	parts := a.parts()
	if len(parts) == 0 {
		return report.Subject(a.result)
	}
	subject, _ := proposal(parts[0])
	if len(parts) > 1 {
		subject += fmt.Sprintf(", and %d more", len(parts)-1)
	}
	return subject
}

// bases gives the user's own commits beneath the branch's tip: that of this run, and of each earlier one on the branch.
func (a *accepted) bases(ctx context.Context, tip string) (bases []string) {
	seen := map[string]bool{}
	for r := a.result; r != nil && !seen[r.ID]; r = a.before(r) {
		seen[r.ID] = true
		base := r.Revision
		isOurs := slices.Contains(a.earlier, base)
		if isOurs || r != a.result && !a.repo.Branches().Holds(ctx, tip, base) {
			continue
		}
		if len(r.Uncommitted) > 0 || len(r.After) > 0 && workspace.IsEarlierWork(ctx, a.repo, base) {
			base += "~"
		}
		bases = append(bases, base)
	}
	if len(bases) == 0 {
		return []string{a.result.Revision} // The earlier runs are gone, so nothing shows which commits are ours.
	}
	return bases
}

// before gives the run that another revises, or the landing that it adds to, if the branch may hold that.
func (a *accepted) before(r *event.Result) *event.Result {
	id := r.Parent
	if r.Landing != nil {
		id = r.Landing.Over
	}
	if id == "" || a.over() == "" {
		return nil
	}
	run, err := a.machine.Store.Find(id)
	if err != nil {
		return nil
	}
	earlier, _ := run.Result()
	return earlier
}
