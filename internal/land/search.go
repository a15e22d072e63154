package land

import (
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/verify"
)

// blame leaves out at least one member of a stack that has failed a check.
func (q *queue) blame(ctx context.Context, s stack, failed failure) error {
	reason := failed.Reasons[0]
	if failed.check.RunsOnce() {
		q.leaveOwners(s, failed.check, said(failed.check, reason)+"; it reaches outside the sandbox, so it was not repeated to find the cause")
		return nil
	}
	if event.Decide(failed.Reasons) == event.Unverified || reason.Code == event.CodeFlaky {
		q.leaveOwners(s, failed.check, said(failed.check, reason))
		return nil
	}
	// What waits for a person is found only by all the rules.
	depth := verify.Depth{Whole: reason.Verdict == event.NeedsHuman || len(failed.Checks) == 0 || failed.Checks[0].ExitCode == 0, Focus: failed.Narrow}
	p := &stackChecker{ctx: ctx, queue: q, check: failed.check, depth: depth, reason: reason}
	culprit, other := p.search(s.members)
	if p.failures == 0 && p.err == nil {
		// The failure has been seen only once. The failing tests may need the others to run too, or it was chance.
		p.depth.Focus = nil
		if !p.fails(s.members) && p.err == nil {
			q.leaveOwners(s, failed.check, fmt.Sprintf("the check %q is flaky: it failed on the combined tree, and then passed there", failed.check.Name))
			return nil
		}
		if depth.Focus != nil {
			culprit, other = p.search(s.members)
		}
	}
	// If nothing has passed, the runs may have no part in it.
	if p.passes == 0 && p.failsOn(stack{base: s.base}) {
		q.leaveOwners(s, failed.check, "on the target alone, "+said(failed.check, p.reason))
		return p.err
	}
	switch what := said(failed.check, p.reason); {
	case p.err != nil:
		return p.err
	case other == nil:
		q.leave(culprit, event.CodeClash, fmt.Sprintf("it clashes with the target (%.12s): %s; to have it mended: runwarrant revise %s --onto %.12[1]s", q.target.commit, what, culprit.id))
	default:
		q.leave(culprit, event.CodeClash, fmt.Sprintf("it clashes with %s: with both, %s", other.named(), what), other)
	}
	return nil
}

// said words a check's failure. It may reach a pull request, so it has nothing of a held-out check but the name.
func said(c *check, reason event.Reason) string {
	if c.Files != "" && reason.Check != "" {
		return fmt.Sprintf("the held-out check %q does not pass", c.Name)
	}
	return reason.Message
}

// leaveOwners leaves out the members that a check must judge.
func (q *queue) leaveOwners(s stack, c *check, why string) {
	for _, m := range s.members {
		if c.judges([]*member{m}) {
			q.leave(m, event.CodeNotChecked, why)
		}
	}
}

// stackChecker runs one check on parts of a stack. After an error it runs nothing more.
type stackChecker struct {
	ctx   context.Context
	queue *queue
	check *check
	depth verify.Depth
	// reason is that of the last failure.
	reason           event.Reason
	passes, failures int
	err              error
}

func (p *stackChecker) search(members []*member) (culprit, other *member) {
	passedAlone := func(i int) bool {
		return members[i].Result.Revision == p.queue.target.commit && p.check.belongsTo(members[i])
	}
	last, earlier := findClash(len(members), passedAlone, func(chosen []int) bool {
		var part []*member
		for _, i := range chosen {
			part = append(part, members[i])
		}
		return p.fails(withPrerequisites(part))
	})
	if earlier < 0 {
		return members[last], nil
	}
	return members[last], members[earlier]
}

func (p *stackChecker) fails(members []*member) bool {
	if p.err != nil || !p.check.judges(members) {
		return false
	}
	s, err := p.queue.stack(p.ctx, members)
	p.err = err
	return len(s.aside) == 0 && p.failsOn(s)
}

func (p *stackChecker) failsOn(s stack) bool {
	if p.err != nil {
		return false
	}
	found, err := p.queue.try(p.ctx, p.check, s, p.depth)
	if p.err = err; err != nil || len(found.Reasons) == 0 {
		p.passes++
		return false
	}
	p.failures, p.reason = p.failures+1, found.Reasons[0]
	return true
}

// findClash is given n changes that fail together. It finds the first one, last, with which those up to it
// fail, and then the first one, earlier, with which those up to it fail beside last. That is -1 if last fails alone.
//
// A later change has more that it could clash with, so the first search leans to the end: both together then take
// at most six runs for ten changes that each passed alone, where two plain halvings take eight.
func findClash(n int, passedAlone func(int) bool, fails func(chosen []int) bool) (last, earlier int) {
	upTo := func(count int) []int {
		chosen := make([]int, count)
		for i := range chosen {
			chosen[i] = i
		}
		return chosen
	}
	// fewest is how few of the changes before it one must have beside it to fail.
	fewest := func(i int) int {
		if passedAlone(i) {
			return 1
		}
		return 0
	}
	weights := make([]int, n)
	for i := range weights {
		if ways := i + 1 - fewest(i); ways > 0 {
			weights[i] = 1 << bits.Len(uint(ways-1))
		}
	}
	last = firstFailing(weights, func(i int) bool { return fails(upTo(i + 1)) })
	least := min(fewest(last), last)
	beside := least + firstFailing(slices.Repeat([]int{1}, last+1-least), func(i int) bool { return fails(append(upTo(least+i), last)) })
	return last, beside - 1
}

// firstFailing finds the first index that fails, given that the last one does. Each run halves
// the weight that is left, and an index of no weight is taken to pass.
func firstFailing(weights []int, fails func(int) bool) int {
	low, high := 0, len(weights)-1
	for {
		for low < high && weights[low] == 0 {
			low++
		}
		if low == high {
			return low
		}
		if middle := low + balance(weights[low:high+1]); fails(middle) {
			high = middle
		} else {
			low = middle + 1
		}
	}
}

// balance gives the index after which to cut weights into two parts that are as equal as can be.
func balance(weights []int) (cut int) {
	total := 0
	for _, w := range weights {
		total += w
	}
	heavier, before := total, 0
	for i, w := range weights[:len(weights)-1] {
		before += w
		if max(before, total-before) < heavier {
			cut, heavier = i, max(before, total-before)
		}
	}
	return cut
}
