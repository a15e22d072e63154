// Package land is a merge queue for accepted runs.
//
// # Method
//
// The runs' changes are merged onto the target one after another (stack.go), and the checks of all of them judge
// the last tree once (checks.go). If one fails, a search over shorter stacks finds the first run with which it
// fails, and then the earlier run without which it does not (search.go). That first run is left out, and the rest
// are judged again. A run that conflicts waits until the others stand, and is then revised onto them (mend.go).
//
// All that happens inside a run of its own, which job signs. Only then does publish make commits and a branch,
// from that record. So a kill leaves either no branch or a verified one, and a repeat finds the record (target.go).
//
// Start with Land.
//
// A member is a run in the queue. The target is the commit that they go onto, and a stack is the target with some
// members merged in. Members conflict if git cannot merge them, and clash if a check fails only with both.
package land

import (
	"context"
	"errors"
	"fmt"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/publish"
	"github.com/runwarrant/runwarrant/internal/store"
)

// MaxRuns bounds one landing.
const MaxRuns = 500

// Request says what to land, and where.
type Request struct {
	// Runs are landed in this order, except that each follows those that it builds on.
	Runs []string
	// Onto defaults to Branch if land made that, else to the branch that the runs started from.
	Onto string
	// Branch defaults to one named after the landing, and Remote to where the target's branch pushes.
	Branch, Remote string
	// PullRequest implies Push.
	Push, PullRequest bool
	// NoMend leaves out a run that conflicts, and starts no agent.
	NoMend bool
}

// Outcome is what land did, and what it prints as JSON. If nothing landed there is no branch.
type Outcome struct {
	Branch string          `json:"branch"`
	Commit string          `json:"commit"`
	Landed []string        `json:"landed"`
	Left   []event.LeftRun `json:"left"`
	// Mended maps each run that conflicted to the revised run that landed for it.
	Mended map[string]string `json:"mended,omitempty"`
	// Run is the landing's own, and Onto its target.
	Run  string `json:"run,omitempty"`
	Onto string `json:"onto,omitempty"`
	// Applied is what was published.
	Applied *publish.Applied `json:"applied,omitempty"`
	Result  *event.Result    `json:"-"`
}

// Land lands what it can. With an error it still gives what was done, if anything was.
func Land(ctx context.Context, h *job.Host, req Request) (*Outcome, error) {
	if len(req.Runs) > MaxRuns {
		return nil, fmt.Errorf("one landing takes at most %d runs, and these are %d", MaxRuns, len(req.Runs))
	}
	q, err := gather(ctx, h, req)
	if err != nil {
		return nil, err
	}
	defer q.combiner.Close()
	asked := publish.Request{Branch: req.Branch, Remote: req.Remote, Push: req.Push, PullRequest: req.PullRequest}
	// What would stop the publishing is found before any check runs.
	if _, err := publish.Destination(ctx, q.repo, asked, q.target.source); err != nil {
		return nil, err
	}
	if len(q.waiting) == 0 {
		return &Outcome{Landed: []string{}, Left: q.record.Left}, nil
	}
	landing := q.earlierLanding()
	if err := q.checkBranch(ctx, landing); err != nil {
		return nil, err
	}
	if landing == nil {
		ended, err := h.Land(ctx, job.LandingRequest{
			Repo: q.repo, Target: q.target.commit, Source: q.target.source, Title: q.title(), Checks: q.checks.all(), Landing: q.record,
		}, q.work)
		if err != nil {
			return nil, err
		}
		landing = ended.Run
	}
	return q.finish(ctx, landing, asked)
}

// finish publishes a landing that has ended.
func (q *queue) finish(ctx context.Context, landing *store.Run, asked publish.Request) (*Outcome, error) {
	result, err := landing.Result()
	if err != nil {
		return nil, err
	}
	out := &Outcome{Run: result.ID, Onto: result.Revision, Landed: []string{}, Left: result.Landing.Left, Result: result}
	if !result.Accepted {
		if reason := result.Reasons[0]; reason.Code != event.CodeNothingLanded {
			return out, errors.New("nothing was landed: " + reason.Message)
		}
		return out, nil
	}
	if tip := q.target.landing; tip != nil && len(result.Changed) == 0 {
		landing = tip.Run // The branch stays as that one left it, and so that is what a pull request tells of.
	}
	if out.Applied, err = publish.Apply(ctx, q.host.Machine, landing, asked); out.Applied == nil {
		return out, err
	}
	out.Branch, out.Commit, out.Mended = out.Applied.Branch, out.Applied.Commit, map[string]string{}
	for _, landed := range result.Landing.Landed {
		out.Landed = append(out.Landed, landed.ID)
		if landed.MendedBy != "" {
			out.Mended[landed.ID] = landed.MendedBy
		}
	}
	return out, err
}
