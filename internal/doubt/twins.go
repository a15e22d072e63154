package doubt

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// Limits on the search for twins. A change that mends more places than this is no small fix, and has twins by chance.
const (
	maxMended     = 24
	maxNeighbours = 40
)

// shortestCode is the length of the shortest code that is looked for.
const shortestCode = 6

// mended is old code that the change found at fault: it was replaced, or got a guard.
type mended struct {
	file *File
	// line is where the edit stands in the new file.
	line int
	// was is the old line, and code the part of it that is looked for, both without spaces.
	was, code string
	// guard is the condition that was put beside it, if any.
	guard string
}

// twin is a place that has the mended code, and is unchanged.
type twin struct {
	*Source
	line int
}

// sameCodeElsewhere finds half a fix: code that is mended in one place, and left as it was in another.
func (c *Change) sameCodeElsewhere() []event.Doubt {
	var all []mended
	for _, f := range c.Files {
		if !f.New.isTest {
			all = slices.Concat(all, f.replacedCode(), f.guardedCode())
		}
	}
	if len(all) > maxMended || c.productLines() > maxLinesOfFix || !c.Task.keepsWhatIsThere() {
		return nil
	}
	neighbours := map[*File][]*Source{}
	for _, m := range all {
		if neighbours[m.file] == nil {
			neighbours[m.file] = c.neighbours(m.file, all)
		}
		for _, t := range m.twinsIn(neighbours[m.file]) {
			if c.Task.alsoMeans(m, t) {
				return []event.Doubt{{
					Code: event.CodeSameCodeElsewhere, Path: m.file.Path, Line: m.line, Grave: true,
					Message: fmt.Sprintf("this mends `%s` here, and %s:%d still has it as it was", m.code, t.Path, t.line),
					Detail:  fmt.Sprintf("%s:%d: %s", t.Path, t.line, t.Source.line(t.line)),
				}}
			}
		}
	}
	return nil
}

// replacedCode gives the old lines that are gone, and the parts of them that are gone or now go through a call.
func (f *File) replacedCode() (found []mended) {
	const ofAnyValue ecosystem.Pattern = `^(len\(\w+\)|\w+\.(length|len\(\)))$`
	const reads ecosystem.Pattern = `call|invocation|subscript|index|member|attribute|selector|field_`
	now := f.New.changedText()
	f.Old.Root.Walk(func(n *syntax.Node) bool {
		if !f.Old.Touches(n) || f.Old.InTest(n) {
			return false
		}
		isOnOldLine := f.Old.changed[n.Line] && n.Line == n.EndLine && n.Inside(f.Old.Kinds.Functions...) != nil
		if !isOnOldLine || !n.Named || !reads.In(n.Kind) {
			return true
		}
		code, was := ecosystem.Compact(n), ecosystem.WithoutSpaces(f.Old.line(n.Line))
		isWrapped := strings.Count(now, "("+code) > strings.Count(f.Old.changedText(), "("+code)
		isFollowed := strings.Count(now, code+".") > strings.Count(f.Old.changedText(), code+".")
		isMended := !strings.Contains(now, code) || isWrapped || isFollowed
		if len(code) >= shortestCode && isMended && !ofAnyValue.In(code) {
			found = append(found, mended{file: f, line: f.Old.across[n.Line], was: was, code: code})
		}
		return true
	})
	return found
}

// guardedCode gives the old code that follows a new guard, and uses what the guard tests.
func (f *File) guardedCode() (found []mended) {
	s := f.New
	s.Root.Walk(func(n *syntax.Node) bool {
		if !s.Touches(n) || s.InTest(n) {
			return false
		}
		test, _ := s.condition(n)
		if test == nil || !s.isEarlyExit(n) || !s.changed[n.Line] {
			return true
		}
		guard := ecosystem.Compact(test)
		statements := s.statements(wholeStatement(n).Up())
		at := slices.Index(statements, wholeStatement(n))
		for _, beside := range statements[max(at-1, 0):min(at+2, len(statements))] {
			was := ecosystem.WithoutSpaces(s.line(beside.Line))
			if !s.changed[beside.Line] && len(was) > 3*shortestCode && sharesName(s, test, s.line(beside.Line)) {
				found = append(found, mended{file: f, line: n.Line, was: was, code: withoutTarget(was), guard: guard})
			}
		}
		return true
	})
	return found
}

// withoutTarget leaves out the variable that a line assigns, which a twin may call otherwise.
func withoutTarget(line string) string {
	const target ecosystem.Pattern = `^[\w,]+:?=\b`
	return target.Regexp().ReplaceAllString(line, "")
}

// wholeStatement gives the statement that an expression is, in a language that wraps it in one.
func wholeStatement(n *syntax.Node) *syntax.Node {
	if n.Up().Is("expression_statement") {
		return n.Parent
	}
	return n
}

func sharesName(s *Source, code *syntax.Node, line string) bool {
	for n := range code.All() {
		if n.Is(s.Kinds.Names...) && hasWord(line, n.Text()) {
			return true
		}
	}
	return false
}

// neighbours gives a file, and the product's files in its folder that have any of the mended code.
func (c *Change) neighbours(f *File, all []mended) []*Source {
	found := []*Source{f.New}
	entries, _ := fs.ReadDir(c.Old, path.Dir(f.Path)) // A new folder has none.
	for _, entry := range entries[:min(len(entries), maxNeighbours)] {
		file := path.Join(path.Dir(f.Path), entry.Name())
		isNeighbour := file != f.Path && c.Ecosystems.Parsing(file) == c.Ecosystems.Parsing(f.Path) && !c.IsTest(file)
		if !isNeighbour {
			continue
		}
		if i := slices.IndexFunc(c.Files, func(other *File) bool { return other.Path == file }); i >= 0 {
			found = append(found, c.Files[i].New)
			continue
		}
		text := ecosystem.ReadText(c.New, file)
		compact := ecosystem.WithoutSpaces(text)
		if !slices.ContainsFunc(all, func(m mended) bool { return strings.Contains(compact, m.code) }) {
			continue
		}
		if s, err := c.parse(file, text); err == nil {
			found = append(found, s)
		}
	}
	return found
}

// twinsIn gives the unchanged lines that have the code. What stands in many places is an idiom, and no fault.
func (m mended) twinsIn(sources []*Source) (twins []twin) {
	const most = 3
	for _, s := range sources {
		for i, line := range s.lines {
			if s.changed[i+1] || !strings.Contains(ecosystem.WithoutSpaces(line), m.code) {
				continue
			}
			function := s.functionAt(i + 1)
			// A function that was changed too has been looked at.
			isSeen := function != nil && function != m.file.New.functionAt(m.line) && s.hasChangeIn(function)
			isGuarded := m.guard != "" && strings.Contains(ecosystem.Compact(function), m.guard)
			if function != nil && !isGuarded && !isSeen && !s.InTest(function) {
				twins = append(twins, twin{s, i + 1})
			}
		}
	}
	if len(twins) > most {
		return nil
	}
	return twins
}

// alsoMeans reports whether the task seems to be about the twin as much as about the mended place.
func (t Task) alsoMeans(m mended, at twin) bool {
	here, there := m.file.New.functionAt(m.line), at.functionAt(at.line)
	text := at.Source.line(at.line)
	general := t.withoutExamples()
	asked, other := stems(string(general)), stems(FunctionName(there))
	namesOnlyHere := slices.ContainsFunc(stems(FunctionName(here)), func(stem string) bool { return slices.Contains(asked, stem) && !slices.Contains(other, stem) })
	isSameLine := withoutTarget(ecosystem.WithoutSpaces(text)) == withoutTarget(m.was)
	switch {
	case here != there && m.file.New.callsName(here, FunctionName(there)):
		return false
	case !isSameLine && !alike(text, m.was):
		return here != there && general.meansEverywhere() && general.SharesWord(m.code) && at.Source == m.file.New && !namesOnlyHere
	case here == there:
		return general.SharesWord(m.code) && !general.SharesWord(FunctionName(here)) && m.guard == ""
	case general.SharesWord(FunctionName(there)), general.meansEverywhere():
		return !namesOnlyHere || general.SharesWord(strings.Join(slices.DeleteFunc(other, func(stem string) bool { return slices.Contains(stems(FunctionName(here)), stem) }), " "))
	}
	return isSameLine && !namesOnlyHere && at.Source == m.file.New
}

// alike reports whether two lines start with the same word, and share most of their words.
func alike(a, b string) bool {
	const word ecosystem.Pattern = `\w+`
	words := word.Regexp().FindAllString(a, -1)
	shared := slices.DeleteFunc(slices.Clone(words), func(w string) bool { return !strings.Contains(b, w) })
	return len(words) > 2 && strings.HasPrefix(b, words[0]) && 2*len(shared) >= len(words)
}

// oneBoundOfTwo finds a bound that was moved, as from < to <=, while another in the same statement stays, though the task speaks of two things.
func (c *Change) oneBoundOfTwo(f *File) []event.Doubt {
	if !c.Task.says(`\b(and|or|both|either)\b`) {
		return nil
	}
	for _, pair := range f.ChangedFunctions() {
		before, after := comparisons(pair.Old), comparisons(pair.New)
		if len(before) != len(after) {
			continue
		}
		var moved, left *syntax.Node
		for i, old := range before {
			isSameSides := old.Part(0).Text() == after[i].Part(0).Text() && old.Part(1).Text() == after[i].Part(1).Text()
			if !isSameSides || old.Children[1].Kind == after[i].Children[1].Kind {
				continue
			}
			isAsItWas := func(n *syntax.Node) bool {
				return n.Children[1].Kind == old.Children[1].Kind && topStatement(n, pair.New) == topStatement(after[i], pair.New) && !isCommon(f.New.values(n)) == !isCommon(f.New.values(old))
			}
			if at := slices.IndexFunc(after, isAsItWas); at >= 0 {
				moved, left = after[i], after[at]
			}
		}
		if moved != nil {
			return []event.Doubt{f.New.doubt(event.CodeSameCodeElsewhere, moved, true, "this moves the bound of `"+short(moved)+"`, and leaves `"+short(left)+"` as it was")}
		}
	}
	return nil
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
