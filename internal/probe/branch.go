package probe

import (
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// A branch is a site at the start of a function. Switched on, it runs a copy of the function's body in which one
// hunk is undone. So in a language that compiles, that hunk needs no build of its own.

// branchesFor gives a branch for each of the hunks that can have one, up to a bound.
func (c *Change) branchesFor(hunks []*hunk) (branches []*site) {
	const most = 3 * mostUndone
	for _, h := range hunks[:min(len(hunks), most)] {
		if b := c.branchFor(h); b != nil {
			branches = append(branches, b)
		}
	}
	return branches
}

func (f *file) canBranch() bool {
	return f.language != nil && f.language.Branch != nil && !f.new.root.Broken && !f.old.root.Broken
}

func (c *Change) branchFor(h *hunk) *site {
	f := h.file
	if !f.canBranch() {
		return nil
	}
	function := h.enclosingFunction()
	if function == nil {
		return nil
	}
	body := function.Child("body")
	other := c.undoneBody(h, body)
	if other == nil {
		return nil
	}
	b := f.newBranch(len(c.sites)+1+slices.Index(c.hunks, h), function, other.Parent)
	if b != nil {
		b.hunk = h
	}
	return b
}

// newBranch has a function run the body of another, if the language can.
func (f *file) newBranch(id int, function, other *syntax.Node) *site {
	text := f.language.Branch(other)
	if text == "" {
		return nil
	}
	inside := function.Child("body").Start + len("{")
	place := ecosystem.Site{Node: &syntax.Node{Start: inside, End: inside}, Switch: ecosystem.Replace, Wrap: ecosystem.Wrap{Before: text}}
	return &site{Site: place, id: id, file: f, holder: function, other: other.Child("body").Text()}
}

// enclosingFunction gives the outermost function that has all of the hunk between the first and last lines of its body.
func (h *hunk) enclosingFunction() *syntax.Node {
	for n := range h.file.new.root.All() {
		body := n.Child("body")
		if body.Is("block") && h.file.language.Functions.Has(n.Kind) && body.Line < h.new.from && h.new.to <= body.EndLine {
			return n
		}
	}
	return nil
}

// undoneBody gives a body without the hunk, or nil if it would then end at another place.
func (c *Change) undoneBody(h *hunk, body *syntax.Node) *syntax.Node {
	text := undone(one(h)).Files[h.file.path]
	root, err := c.ecosystems.Parse(h.file.path, text)
	if err != nil || root.Broken {
		return nil
	}
	for n := range root.All() {
		if n.Kind == body.Kind && n.Start == body.Start && len(text)-n.End == len(h.file.new.text)-body.End {
			return n
		}
	}
	return nil
}

// isNamedIn reports whether a compiler's output points at a line of the branch.
func (s *site) isNamedIn(output string) bool {
	place := regexp.MustCompile(regexp.QuoteMeta(path.Base(s.file.path)) + `:(\d+):`)
	return slices.ContainsFunc(place.FindAllStringSubmatch(output, -1), func(match []string) bool {
		line, _ := strconv.Atoi(match[1]) // One that is too large is on no branch.
		return s.placed.has(line)
	})
}

// branchesOf gives the branches in the marked version that undo these hunks.
func (s *search) branchesOf(hunks []*hunk) []*site {
	return where(s.branches, func(b *site) bool { return slices.Contains(hunks, b.hunk) })
}

func (s *search) hasBranch(h *hunk) bool { return len(s.branchesOf(one(h))) > 0 }

// shareAFunction reports whether one of the branches would keep another from running.
func shareAFunction(branches []*site) bool {
	functions := map[*syntax.Node]bool{}
	for _, b := range branches {
		functions[b.holder] = true
	}
	return len(functions) < len(branches)
}
