package probe

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// File is a changed file of the product. Old is nil for a new one.
type File struct {
	Path     string
	Old, New []byte
}

// Change is the changed code, and what the checks have shown of it so far.
type Change struct {
	ecosystems ecosystem.Set
	files      []*file
	// sites are numbered from 1, in this order.
	sites []*site
	hunks []*hunk
	// oldFunctions are branches that together put back the old code. There are none if more has changed than they can undo.
	oldFunctions []*site
}

type file struct {
	path     string
	old, new source
	// language is nil for a file that is not parsed. Such a file has hunks and no sites.
	language *ecosystem.Probing
	sites    []*site
	hunks    []*hunk
	// unopened means that no check opened it.
	unopened bool
}

// source is one side of a file.
type source struct {
	text  string
	lines []string
	root  *syntax.Node
	// tokens and sites are those of its code: no comments, imports, types or tests.
	tokens []*syntax.Node
	sites  []*site
	tests  []ecosystem.Part
}

// Read finds what can be probed in the files.
func Read(ecosystems ecosystem.Set, files []File) *Change {
	c := &Change{ecosystems: ecosystems}
	var read []*file
	for _, given := range files {
		f := &file{path: given.Path, old: newSource(given.Old), new: newSource(given.New)}
		f.parse(ecosystems)
		read = append(read, f)
		f.hunks = slices.DeleteFunc(hunksOf(f), func(h *hunk) bool { return !h.changesCode() })
		if len(f.hunks) == 0 {
			continue
		}
		f.pickSites()
		c.files, c.sites, c.hunks = append(c.files, f), append(c.sites, f.sites...), append(c.hunks, f.hunks...)
	}
	for i, s := range c.sites {
		s.id = i + 1
	}
	c.oldFunctions = c.branchesToOldCode(read)
	return c
}

// IsEmpty reports whether no code changed.
func (c *Change) IsEmpty() bool { return len(c.hunks) == 0 }

// HasMarks reports whether a file's lines can tell that they ran. Of any other, one can only watch whether it is opened.
func HasMarks(ecosystems ecosystem.Set, path string) bool {
	e := ecosystems.Parsing(path)
	return e != nil && e.Probing.Site != nil
}

// NoteUnopened takes the files that no check opened.
func (c *Change) NoteUnopened(isUnopened func(path string) bool) {
	for _, f := range c.files {
		f.unopened = isUnopened(f.path)
	}
}

func newSource(content []byte) source {
	text := string(content)
	return source{text: text, lines: slices.Collect(strings.Lines(text))}
}

// parse reads both sides, or neither.
func (f *file) parse(ecosystems ecosystem.Set) {
	if !HasMarks(ecosystems, f.path) {
		return
	}
	before, oldErr := ecosystems.Parse(f.path, []byte(f.old.text))
	after, newErr := ecosystems.Parse(f.path, []byte(f.new.text))
	if cmp.Or(oldErr, newErr) != nil {
		return
	}
	f.language, f.old.root, f.new.root = &ecosystems.Parsing(f.path).Probing, before, after
	for _, side := range []*source{&f.old, &f.new} {
		if find := ecosystems.InlineTests(f.path).Find; find != nil {
			side.tests = find([]byte(side.text))
		}
		f.collect(side, side.root, nil)
	}
}

// collect gathers the tokens and sites of a node, which is a part of the site around, if there is one.
func (f *file) collect(side *source, n *syntax.Node, around *site) {
	if n.IsComment() || f.language.IsInert(n) || side.isTest(n) {
		return
	}
	if holdsStatements := strings.HasSuffix(n.Kind, "block") || strings.HasSuffix(n.Kind, "_body"); holdsStatements {
		around = nil
	}
	if found := f.language.Site(n); found.Switch != ecosystem.NoSite {
		around = newSite(f, n, found)
		side.sites = append(side.sites, around)
	}
	if len(n.Children) > 0 && !strings.HasSuffix(n.Kind, "string_content") {
		for _, child := range n.Children {
			f.collect(side, child, around)
		}
		return
	}
	if n.Parent != nil && n.End > n.Start {
		side.tokens = append(side.tokens, n)
	}
	if around != nil && n.Named {
		around.addLines(n.Line, n.EndLine)
	}
}

func (s *source) isTest(n *syntax.Node) bool {
	return slices.ContainsFunc(s.tests, func(p ecosystem.Part) bool { return p.Start <= n.Start && n.End <= p.End && p.End > p.Start })
}

// pickSites keeps the sites that have a changed line.
func (f *file) pickSites() {
	hunkAt := map[int]*hunk{}
	for _, h := range f.hunks {
		for line := h.new.from; line < h.new.to; line++ {
			hunkAt[line] = h
		}
	}
	for _, s := range f.new.sites {
		s.lines = slices.DeleteFunc(s.lines, func(line int) bool { return hunkAt[line] == nil })
		if len(s.lines) == 0 {
			continue
		}
		// Altering all of an old statement would say nothing of the one line in it that is new.
		s.isNew, s.hunk = s.lines[0] == s.holder.Line, hunkAt[s.lines[0]]
		for _, line := range s.lines {
			if h := hunkAt[line]; !slices.Contains(h.sites[max(len(h.sites)-1, 0):], s) {
				h.sites = append(h.sites, s)
			}
		}
		f.sites = append(f.sites, s)
	}
}

// functionAround gives the outermost function that holds a node.
func (f *file) functionAround(n *syntax.Node) (outermost *syntax.Node) {
	for ; n != nil; n = n.Parent {
		if n.Named && f.language.Functions.Has(n.Kind) {
			outermost = n
		}
	}
	return outermost
}

// HoldsOnlyValues reports whether a file is data, or code with no function in it.
func HoldsOnlyValues(ecosystems ecosystem.Set, path string, content []byte) bool {
	root, err := ecosystems.Parse(path, content)
	if err != nil || !HasMarks(ecosystems, path) {
		return !ecosystems.IsCode(path) && !bytes.HasPrefix(content, []byte("#!"))
	}
	functions := ecosystems.Parsing(path).Probing.Functions
	for n := range root.All() {
		if n.Named && functions.Has(n.Kind) {
			return false
		}
	}
	return true
}
