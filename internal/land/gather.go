package land

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/runwarrant/runwarrant/internal/digest"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/lookup"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// member is one of the runs to land.
type member struct {
	// id is that of the run which was named. Signed is that run, or the revised one that has mended its conflict.
	id string
	*job.Signed
	change *workspace.Change
	// isOnTarget marks a run that apply or land has put in the target's history. It brings only its checks.
	isOnTarget bool
	// after holds the members that it builds on.
	after  []*member
	checks []*check
}

// gather reads the runs and the target, and leaves out the runs that cannot be tried.
func gather(ctx context.Context, h *job.Host, req Request) (q *queue, err error) {
	q = &queue{host: h, request: req, record: &event.Landing{Landed: []event.LandedRun{}, Left: []event.LeftRun{}}}
	var named []string
	for _, ref := range req.Runs {
		run, err := lookup.ToDecide(ctx, h.Machine, ref)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(named, run.ID) {
			named = append(named, run.ID)
			if err := q.add(ctx, run); err != nil {
				return nil, err
			}
		}
	}
	if q.repo == nil {
		return nil, errors.New("name the runs to land")
	}
	if err := q.findTarget(ctx); err != nil {
		return nil, err
	}
	if q.combiner, err = workspace.NewCombiner(ctx, q.repo, h.Store.Cache, q.target.commit); err != nil {
		return nil, err
	}
	asked := []any{q.target.commit, q.target.source, q.record.Over, named}
	for _, m := range slices.Clone(q.waiting) {
		asked = append(asked, m.Evidence)
		if why := q.whyNotLandable(ctx, m); why != "" {
			q.leave(m, event.CodeNotLandable, why)
		}
	}
	q.record.Request = digest.Key(asked...)
	q.orderByAfter(ctx)
	q.leaveUntrustedApart()
	q.checks = newCheckList(q.waiting, q.target.beneath)
	return q, nil
}

// add takes a run into the queue if it is accepted and as it was signed.
func (q *queue) add(ctx context.Context, run *store.Run) error {
	result, err := run.Result()
	if err != nil {
		return err
	}
	repo, err := q.host.RepoOf(ctx, result)
	if err != nil {
		return err
	}
	if q.repo == nil {
		q.repo = repo
	} else if repo.ID != q.repo.ID {
		return fmt.Errorf("run %s is of %s, and the first is of %s; land each repository's runs apart", run.ID, safetext.Line(repo.Root), safetext.Line(q.repo.Root))
	}
	m := &member{id: run.ID}
	if result.Verdict != event.Accepted {
		q.leave(m, event.CodeNotLandable, fmt.Sprintf("it is %s, and only an accepted run lands; see why with `runwarrant show %s`", safetext.Line(string(result.Verdict)), run.ID))
		return nil
	}
	m.Signed, err = q.host.OpenSigned(run)
	switch {
	case err != nil:
		q.leave(m, event.CodeNotLandable, err.Error())
	case !m.Result.Accepted:
		q.leave(m, event.CodeNotLandable, "its verdict has just changed")
	default:
		q.waiting = append(q.waiting, m)
	}
	return nil
}

// whyNotLandable loads a member's change, or says what keeps it from being tried.
func (q *queue) whyNotLandable(ctx context.Context, m *member) string {
	if m.Result.Landing != nil {
		return "it is a landing itself; name its runs, or make its branch with `runwarrant apply " + m.id + "`"
	}
	for _, other := range q.waiting {
		if q.revises(other, m.id) {
			return "it is superseded by run " + other.id + ", which revises it"
		}
	}
	m.isOnTarget = q.targetHas(ctx, m.Run)
	if len(m.Result.Changed) == 0 || m.isOnTarget {
		m.change = &workspace.Change{}
		return ""
	}
	if err := q.load(ctx, m); err != nil {
		return err.Error()
	}
	return ""
}

func (q *queue) load(ctx context.Context, m *member) (err error) {
	m.change, err = q.combiner.Load(ctx, workspace.Work{Pack: m.Run.Path(store.PackFile), Revision: m.Result.Revision, Tree: m.Result.Tree})
	return err
}

// revises reports whether a member is that run revised, once or more.
func (q *queue) revises(m *member, id string) bool {
	return slices.ContainsFunc(q.host.Store.Ancestors(m.Result), func(run *store.Run) bool { return run.ID == id })
}

// targetHas reports whether the target holds a commit that apply or land made of a run.
func (q *queue) targetHas(ctx context.Context, run *store.Run) bool {
	branches, _ := run.Branches() // Without them, merging shows what is there.
	return slices.ContainsFunc(branches, func(p store.Branch) bool { return q.repo.Branches().Holds(ctx, q.target.commit, p.Commit) })
}

// orderByAfter moves each member behind those that it builds on, and leaves out one that builds on a run which is missing.
func (q *queue) orderByAfter(ctx context.Context) {
	for _, m := range slices.Clone(q.waiting) {
		for _, id := range m.Result.After {
			if i := slices.IndexFunc(q.waiting, func(other *member) bool { return other.id == id || q.revises(other, id) }); i >= 0 {
				m.after = append(m.after, q.waiting[i])
			} else if !q.hasChangeOf(ctx, id) && slices.Contains(q.waiting, m) {
				q.leave(m, event.CodeNotLandable, "it builds on run "+id+", which is neither on the target nor in this landing")
			}
		}
	}
	// What the target has comes first, so that it is never the one to be left out of a clash.
	first := slices.DeleteFunc(slices.Clone(q.waiting), func(m *member) bool { return !m.isOnTarget })
	q.waiting = withPrerequisites(append(first, q.waiting...))
}

// hasChangeOf reports whether the target has a run's change, however it came there.
func (q *queue) hasChangeOf(ctx context.Context, id string) bool {
	run, err := q.host.Store.Find(id)
	if err != nil {
		return false
	}
	if q.targetHas(ctx, run) {
		return true
	}
	m := &member{id: id}
	if m.Signed, err = q.host.OpenSigned(run); err != nil || q.load(ctx, m) != nil {
		return false
	}
	s, err := q.stack(ctx, []*member{m})
	return err == nil && len(s.members) == 1 && s.tree() == s.base
}

// withPrerequisites gives the members in their order, each preceded by those that it builds on.
func withPrerequisites(members []*member) (ordered []*member) {
	var add func(*member)
	seen := map[*member]bool{}
	add = func(m *member) {
		if seen[m] {
			return
		}
		seen[m] = true
		for _, earlier := range m.after {
			add(earlier)
		}
		ordered = append(ordered, m)
	}
	for _, m := range members {
		add(m)
	}
	return ordered
}

// leaveUntrustedApart keeps code that a stranger may have steered from what another contract grants only to trusted code.
func (q *queue) leaveUntrustedApart() {
	isTrusting := func(m *member) bool { return !m.isUntrusted() && m.reachesOutside() }
	for _, m := range slices.Clone(q.waiting) {
		if i := slices.IndexFunc(q.target.beneath, (*member).isUntrusted); i >= 0 && isTrusting(m) {
			other := q.target.beneath[i]
			q.leave(m, event.CodeNotLandable, "its checks or setup give the code secrets, a network or a socket, and run "+other.id+" on this branch had untrusted input; land the two apart", other)
		}
	}
	all := slices.Concat(q.waiting, q.target.beneath)
	for _, m := range slices.Clone(q.waiting) {
		if i := slices.IndexFunc(all, isTrusting); i >= 0 && m.isUntrusted() {
			q.leave(m, event.CodeNotLandable, "it had untrusted input, and the checks or setup of run "+all[i].id+" give the code secrets, a network or a socket; land the two apart", all[i])
		}
	}
}
