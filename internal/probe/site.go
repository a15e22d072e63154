package probe

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// site is a piece of code with a mark and a switch.
type site struct {
	ecosystem.Site
	shown
	id   int
	file *file
	hunk *hunk
	// holder is the statement that it is, or is the condition or value of.
	holder *syntax.Node
	// lines are the holder's changed lines, without those of the statements inside it.
	lines []int
	// isNew means that the holder starts on a changed line.
	isNew bool
	// other is the condition that Replace puts in its place, or the body that a branch runs.
	other string
	// placed is where the text before it stands in the newest marked version.
	placed span
}

func newSite(f *file, holder *syntax.Node, found ecosystem.Site) *site {
	s := &site{Site: found, file: f, holder: holder, lines: []int{holder.Line}}
	givesAnswer := found.Switch == ecosystem.Flip || found.Switch == ecosystem.Alter && found.Wrap == ecosystem.Wrap{}
	if other := withMovedBound(found.Node); givesAnswer && other != "" {
		s.Switch, s.other = ecosystem.Replace, other
	}
	return s
}

// withMovedBound gives a comparison that answers otherwise when its sides are equal, or nothing if there is none.
// Next to zero that would seldom matter: a count is never below it.
func withMovedBound(n *syntax.Node) string {
	if !ecosystem.IsComparison(n) || n.Line != n.EndLine {
		return ""
	}
	left, operator, right := n.Children[0].Text(), n.Children[1].Kind, n.Children[2].Text()
	if ecosystem.OneOf(left, "0 -1") || ecosystem.OneOf(right, "0 -1") {
		return ""
	}
	return left + " " + map[string]string{"<": "<=", "<=": "<", ">": ">=", ">=": ">"}[operator] + " " + right
}

func (s *site) addLines(first, last int) {
	for line := max(first, s.lines[len(s.lines)-1]+1); line <= last; line++ {
		s.lines = append(s.lines, line)
	}
}

func (s *site) hasMark() bool { return s.Switch != ecosystem.Constant && !s.file.new.root.Broken }

// isAside reports whether it is no fault of the tests to leave the site alone.
func (s *site) isAside() bool { return s.file.language.Aside.In(oneLine(s.holder.Text(), 300)) }

// hasSwitch reports whether switching the site on can show anything.
func (s *site) hasSwitch() bool {
	return s.isNew && s.Switch != ecosystem.MarkOnly && s.Switch != ecosystem.Constant && !s.movesItsLoop()
}

// movesItsLoop reports whether the loop around a statement would never end without it.
func (s *site) movesItsLoop() bool {
	const name ecosystem.Pattern = `\w+`
	if s.Switch != ecosystem.Skip || strings.Contains(s.holder.Text(), "(") {
		return false
	}
	variable := name.Regexp().FindString(s.holder.Text())
	for n := s.holder.Parent; n != nil; n = n.Parent {
		isLoop := strings.HasPrefix(n.Kind, "while") || strings.HasPrefix(n.Kind, "for")
		if isLoop && slices.Contains(name.Regexp().FindAllString(n.Child("condition").Text(), -1), variable) {
			return true
		}
	}
	return false
}

// alteration says what the switch does, to follow "the tests still pass".
func (s *site) alteration() string {
	text := oneLine(s.Node.Text(), 60)
	switch s.Switch {
	case ecosystem.Flip:
		return fmt.Sprintf("with `%s` turned into its opposite", text)
	case ecosystem.Stop:
		return fmt.Sprintf("with `%s` always false", text)
	case ecosystem.Replace:
		return fmt.Sprintf("with `%s` changed to `%s`", text, oneLine(s.other, 60))
	case ecosystem.Skip:
		return fmt.Sprintf("without `%s`", text)
	default:
		return fmt.Sprintf("when `%s` gives another value", text)
	}
}

// oneLine gives the start of a piece of code, for a message or a pattern.
func oneLine(code string, limit int) string {
	return safetext.Clip(strings.Join(strings.Fields(code[:min(len(code), 4*limit)]), " "), limit)
}

// Version is the change with other contents for some of its files. Runs that share the pointer share the files.
type Version struct{ Files map[string][]byte }

// instrumented gives the change with a mark and a switch at these sites.
func (c *Change) instrumented(all []*site) *Version {
	v := &Version{Files: map[string][]byte{}}
	for number, f := range c.files {
		if sites := where(all, func(s *site) bool { return s.file == f }); len(sites) > 0 {
			v.Files[f.path] = f.instrumented(sites, strings.NewReplacer(
				"$FILE", strconv.Itoa(number), "$SITES", strconv.Itoa(c.oldCodeID()+1),
				"$SWITCHES", ecosystem.SwitchesFile, "$MARKS", ecosystem.MarksFile, "$PROGRAM", ecosystem.ProgramVariable))
		}
	}
	return v
}

// instrumented only inserts text, so the code between the insertions is as it was written.
func (f *file) instrumented(sites []*site, names *strings.Replacer) []byte {
	// At one offset, what ends a site goes first, the inner before the outer. Then comes the helper, then what starts a site.
	type insertion struct {
		ecosystem.Insertion
		order int
		// opens is the site that it stands before.
		opens *site
	}
	var all []insertion
	for _, helper := range f.language.Helper(f.path, f.new.root) {
		all = append(all, insertion{ecosystem.Insertion{At: helper.At, Text: names.Replace(helper.Text)}, 0, nil})
	}
	for _, s := range sites {
		wrap, own := s.Wrap, strings.NewReplacer("$ID", strconv.Itoa(s.id), "$OTHER", s.other)
		if wrap == (ecosystem.Wrap{}) {
			wrap = f.language.Wrap(s.Site)
		}
		add := func(at int, text string, order int, opens *site) {
			all = append(all, insertion{ecosystem.Insertion{At: at, Text: own.Replace(names.Replace(text))}, order, opens})
		}
		add(s.holder.Start, s.Lead, s.id, nil)
		add(s.Node.Start, wrap.Before, s.id, s)
		add(s.Node.End, wrap.After, -s.id, nil)
	}
	slices.SortStableFunc(all, func(a, b insertion) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.order, b.order)) })
	var text []byte
	done, line := 0, 1
	for _, next := range all {
		first := line + strings.Count(f.new.text[done:next.At], "\n")
		line = first + strings.Count(next.Text, "\n")
		if next.opens != nil {
			next.opens.placed = span{first, line + 1}
		}
		text, done = append(append(text, f.new.text[done:next.At]...), next.Text...), next.At
	}
	return append(text, f.new.text[done:]...)
}
