package doubt

import (
	"slices"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// oneBoundOfTwo finds a bound that was moved, as from < to <=, while another beside it stays.
func oneBoundOfTwo(task *request, f *File) []event.Doubt {
	if task.text == "" {
		return nil
	}
	speaksOfTwo := task.says(`\b(and|or|both|either)\b`)
	for _, pair := range f.ChangedFunctions() {
		if moved, left := unevenBounds(f.New.language, pair, speaksOfTwo); moved != nil {
			return []event.Doubt{f.New.doubt(event.CodeSameCodeElsewhere, moved, true, "this moves the bound of `"+short(moved)+"`, and leaves `"+short(left)+"` as it was")}
		}
	}
	return nil
}

// unevenBounds gives a function's last comparison that has a new sign, and one beside it that still has the old sign.
// Once two have moved alike, any other of the function counts as beside them.
func unevenBounds(l language, pair Pair, speaksOfTwo bool) (moved, left *syntax.Node) {
	before, after := comparisons(pair.Old), comparisons(pair.New)
	if len(before) != len(after) {
		return nil, nil
	}
	sign := func(comparison *syntax.Node) string { return comparison.Children[1].Kind }
	movedFrom := map[string]int{}
	for i, old := range slices.Backward(before) {
		isSameSides := old.Part(0).Text() == after[i].Part(0).Text() && old.Part(1).Text() == after[i].Part(1).Text()
		if !isSameSides || sign(old) == sign(after[i]) {
			continue
		}
		movedFrom[sign(old)]++
		// A test against 0 or 1 is no twin of one against a limit.
		statement, isAgainstCommon := topStatement(after[i], pair.New), isCommon(l.values(old))
		at := slices.IndexFunc(after, func(n *syntax.Node) bool {
			isBeside := movedFrom[sign(old)] > 1 || speaksOfTwo && topStatement(n, pair.New) == statement
			return sign(n) == sign(old) && isBeside && isCommon(l.values(n)) == isAgainstCommon
		})
		if at >= 0 {
			return after[i], after[at]
		}
	}
	return nil, nil
}

func comparisons(code *syntax.Node) []*syntax.Node {
	return slices.DeleteFunc(slices.Collect(code.All()), func(n *syntax.Node) bool { return !ecosystem.IsComparison(n) })
}

// topStatement gives the statement of a function's own body that holds a node.
func topStatement(n, function *syntax.Node) *syntax.Node {
	for n.Parent != function && n.Parent.Parent != function {
		n = n.Parent
	}
	return n
}
