package doubt

import (
	"cmp"
	"slices"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// testParts are the tests inside a file of the product. A file may have thousands, and each node is looked up.
// So they are in the order of the file, and none lies within another.
type testParts []ecosystem.Part

func newTestParts(all []ecosystem.Part) (parts testParts) {
	byStart := func(a, b ecosystem.Part) int { return cmp.Compare(a.Start, b.Start) }
	for _, p := range slices.SortedFunc(slices.Values(all), byStart) {
		if len(parts) == 0 || p.End > parts[len(parts)-1].End {
			parts = append(parts, p)
		}
	}
	return parts
}

// hold reports whether a node lies in one of them. Of those that end late enough, the first starts earliest.
func (parts testParts) hold(n *syntax.Node) bool {
	i, _ := slices.BinarySearchFunc(parts, n.End, func(p ecosystem.Part, end int) int { return cmp.Compare(p.End, end) })
	return i < len(parts) && parts[i].Start <= n.Start
}

// lines gives the lines that they cover.
func (parts testParts) lines(source string) map[int]bool {
	covered, starts := map[int]bool{}, syntax.NewLines(source)
	for _, p := range parts {
		if p.Start == p.End {
			continue
		}
		for line, last := starts.At(p.Start), starts.At(p.End-1); line <= last; line++ {
			covered[line] = true
		}
	}
	return covered
}
