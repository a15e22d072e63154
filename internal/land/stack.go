package land

import (
	"context"
	"slices"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// stack is the target with some members' changes on it.
type stack struct {
	base string
	// trees has the tree after each of the members.
	members []*member
	trees   []string
	// aside holds the members that conflict, and those that build on one.
	aside []*member
}

func (s stack) tree() string {
	if len(s.trees) == 0 {
		return s.base
	}
	return s.trees[len(s.trees)-1]
}

// approved gives what people have accepted of the stack's changes. A clean merge leaves each change's lines as they were.
func (s stack) approved() (reasons []event.Reason) {
	for _, m := range s.members {
		reasons = append(reasons, m.State.Approved...)
	}
	return reasons
}

// stack merges the members onto the target, in their order.
func (q *queue) stack(ctx context.Context, members []*member) (s stack, err error) {
	if s.base, err = q.combiner.TreeOf(q.target.commit); err != nil {
		return s, err
	}
	for _, m := range members {
		merged, err := q.merge(ctx, s.tree(), m)
		if err != nil {
			return s, err
		}
		lacksPrerequisite := slices.ContainsFunc(m.after, func(earlier *member) bool { return slices.Contains(s.aside, earlier) })
		if lacksPrerequisite || len(merged.Conflicts) > 0 {
			s.aside = append(s.aside, m)
		} else {
			s.members, s.trees = append(s.members, m), append(s.trees, merged.Tree)
		}
	}
	return s, nil
}

// mergeKey names one merge. The search makes the same ones many times.
type mergeKey struct {
	tree   string
	change *workspace.Change
}

func (q *queue) merge(ctx context.Context, tree string, m *member) (workspace.Merged, error) {
	key := mergeKey{tree, m.change}
	if merged, known := q.merges[key]; known {
		return merged, nil
	}
	merged, err := q.combiner.Merge(ctx, tree, m.change)
	if err != nil {
		return merged, err
	}
	if q.merges == nil {
		q.merges = map[mergeKey]workspace.Merged{}
	}
	q.merges[key] = merged
	return merged, nil
}
