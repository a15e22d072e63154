package land

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/phrase"
	"github.com/runwarrant/runwarrant/internal/report"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/verify"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// queue is one call of Land.
type queue struct {
	host    *job.Host
	request Request
	repo    *workspace.Repo
	target  target
	// tip is that of the branch which the request names.
	tip workspace.Tip
	// gone names the runs beneath the target whose checks can no longer be read.
	gone []string

	// waiting holds the members that have not been left out, in their order.
	waiting []*member
	checks  checkList
	record  *event.Landing

	combiner *workspace.Combiner
	merges   map[mergeKey]workspace.Merged
	landing  *job.Landing
	// passed has what each check showed on each tree that it has passed by all the rules.
	passed map[passKey]verify.Judgement
}

type passKey struct {
	check *check
	tree  string
}

func (q *queue) title() string {
	if len(q.waiting) == 1 {
		return "Land: " + report.Subject(q.waiting[0].Result)
	}
	return fmt.Sprintf("Land %d runs", len(q.waiting))
}

// work is the landing's run.
func (q *queue) work(ctx context.Context, landing *job.Landing) ([]event.Reason, error) {
	q.landing, q.passed = landing, map[passKey]verify.Judgement{}
	defer func() {
		for _, left := range q.record.Left {
			landing.Note(left.Code, "left out run "+left.ID+": "+left.Reason)
		}
	}()
	if len(q.gone) > 0 {
		landing.Note(event.CodeNotChecked, "the branch holds runs that can no longer be read, so their checks were not run: "+phrase.Few(q.gone, 3))
	}
	s, err := q.settle(ctx)
	if err == nil && len(s.aside) > 0 {
		if err = q.mendAll(ctx, s); err == nil {
			s, err = q.settle(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	for _, m := range s.aside {
		q.leave(m, event.CodeConflict, "it was mended on top of a run that was then left out; land it again")
	}
	if len(s.members) == 0 {
		return []event.Reason{{Code: event.CodeNothingLanded, Verdict: event.Rejected, Message: "every run was left out"}}, nil
	}
	return nil, q.keep(ctx, s)
}

// settle leaves out members until the stack of the rest passes every check.
func (q *queue) settle(ctx context.Context) (stack, error) {
	for {
		s, err := q.stack(ctx, q.waiting)
		if err != nil || len(s.members) == 0 {
			return s, err
		}
		failed, err := q.judge(ctx, s)
		if err != nil || failed == nil {
			return s, err
		}
		if err := q.blame(ctx, s, *failed); err != nil {
			return s, err
		}
	}
}

// failure is a check that a stack does not pass.
type failure struct {
	check *check
	verify.CombinedJudgement
}

// judge holds a stack to the checks of its members, and gives the first that it fails.
func (q *queue) judge(ctx context.Context, s stack) (*failure, error) {
	for _, c := range q.checks {
		key := passKey{c, s.tree()}
		if _, known := q.passed[key]; known || !c.judges(s.members) {
			continue
		}
		found, err := q.try(ctx, c, s, verify.Depth{Whole: true})
		if err != nil || len(found.Reasons) > 0 {
			return &failure{c, found}, err
		}
		q.passed[key] = found.Judgement
	}
	return nil, nil
}

// try runs one check on a stack. What keeps only this check or this tree from being run is a reason, and no error.
func (q *queue) try(ctx context.Context, c *check, s stack, depth verify.Depth) (found verify.CombinedJudgement, err error) {
	around := c.surroundings
	if around.bench == nil && around.err == nil {
		around.bench, around.err = q.landing.OpenBench(ctx, &around.contract, around.from)
	}
	if err = around.err; err == nil {
		q.landing.Tell(fmt.Sprintf("checking the target with %d of the runs", len(s.members)))
		found, err = around.bench.Try(ctx, job.CheckRun{Check: c.Check, Combiner: q.combiner, Tree: s.tree(), Depth: depth, Approved: s.approved()})
	}
	if reason, isReason := errors.AsType[event.Reason](err); isReason && ctx.Err() == nil {
		if around.err != nil {
			reason.Verdict = event.Unverified
		}
		found.Reasons, err = []event.Reason{reason}, nil
	}
	return found, err
}

// leave takes a member out of the queue, and with it those that build on it.
func (q *queue) leave(m *member, code event.Code, reason string, with ...*member) {
	if slices.ContainsFunc(q.record.Left, func(left event.LeftRun) bool { return left.ID == m.id }) {
		return
	}
	q.waiting = slices.DeleteFunc(slices.Clone(q.waiting), func(other *member) bool { return other == m })
	q.record.Left = append(q.record.Left, event.LeftRun{ID: m.id, Code: code, Reason: safetext.Line(reason), With: ids(with)})
	for _, other := range q.waiting {
		if slices.Contains(other.after, m) {
			q.leave(other, event.CodeNotLandable, "it builds on run "+m.id+", which was left out")
		}
	}
}

func ids(members []*member) (ids []string) {
	for _, m := range members {
		ids = append(ids, m.id)
	}
	return ids
}

// named is how a message names a member.
func (m *member) named() string {
	return fmt.Sprintf("run %s (%s)", m.id, report.Subject(m.Result))
}

// keep makes a stack that has passed the landing's result.
func (q *queue) keep(ctx context.Context, s stack) error {
	var found verify.Judgement
	for _, c := range q.checks {
		if c.judges(s.members) {
			shown := q.passed[passKey{c, s.tree()}]
			found.Checks, found.Gaps = append(found.Checks, shown.Checks...), append(found.Gaps, shown.Gaps...)
		}
	}
	if err := q.landing.Keep(ctx, q.combiner, s.tree(), found); err != nil {
		return err
	}
	before := s.base
	for i, m := range s.members {
		landed, how := event.LandedRun{ID: m.id, Title: report.Subject(m.Result), Evidence: m.Evidence, Tree: s.trees[i]}, ""
		if m.Run.ID != m.id {
			landed.MendedBy, how = m.Run.ID, ", as run "+m.Run.ID+" mended it"
		}
		if landed.Tree == before {
			landed.Tree, how = "", ", which adds nothing to what is there"
		}
		before = s.trees[i]
		q.record.Landed = append(q.record.Landed, landed)
		q.landing.Note(event.CodeLanded, "landed "+m.named()+how)
	}
	return nil
}
