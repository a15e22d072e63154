package probe

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/syntax"
)

// CanPutBackOldFunctions reports whether the marked code will be built, and can be switched to behave as the old code.
func (c *Change) CanPutBackOldFunctions() bool { return len(c.oldFunctions) > 0 && len(c.sites) > 1 }

// oldCodeID is the one number of all the branches to the old code, and the highest.
func (c *Change) oldCodeID() int { return len(c.sites) + len(c.hunks) + 1 }

// branchesToOldCode gives each changed function a branch to its old body. It gives none unless all else that the old
// files had is still there. What is new beside it is then not called.
func (c *Change) branchesToOldCode(files []*file) (branches []*site) {
	for _, f := range files {
		if f.language == nil || f.language.Branch == nil || f.new.root.Broken {
			return nil
		}
		if f.old.text == "" {
			continue
		}
		now := map[string]*syntax.Node{}
		for _, part := range f.new.root.Parts() {
			now[f.withoutBody(part)] = part
		}
		if hasNamesakes := len(now) < len(f.new.root.Parts()); hasNamesakes {
			return nil
		}
		for _, was := range f.old.root.Parts() {
			is := now[f.withoutBody(was)]
			if is.Text() == was.Text() || strings.HasPrefix(was.Kind, "import") {
				continue
			}
			if is == nil || !slices.Contains(c.files, f) {
				return nil
			}
			branches = append(branches, f.newBranch(c.oldCodeID(), is, was))
		}
	}
	if slices.Contains(branches, nil) {
		return nil
	}
	return branches
}

// withoutBody gives a function's text up to its body, and any other node's whole text.
func (f *file) withoutBody(n *syntax.Node) string {
	if body := n.Child("body"); body.Is("block") && f.language.Functions.Has(n.Kind) {
		return n.Source[n.Start:body.Start]
	}
	return n.Text()
}

// tryOldFunctions tells the check if its tests fail with the old functions, unless one of those did not build.
func (s *search) tryOldFunctions(ctx context.Context, in *setting) {
	old := s.change.oldFunctions
	if len(old) == 0 || slices.ContainsFunc(old, func(b *site) bool { return !slices.Contains(s.branches, b) }) {
		return
	}
	in = cmp.Or(s.withRestarts(ctx, in, old, nil), in)
	if s.judge(func() Outcome { return s.branched(ctx, in, old) }) == held && s.stillPasses(ctx, in, old) {
		s.check.OldFunctionsFail()
	}
}
