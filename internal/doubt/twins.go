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

const (
	// maxMended bounds the pieces of code that a change mends. With more, it has twins by chance.
	maxMended = 24
	// maxNeighbours bounds the entries of a folder that are searched, so that the cost does not follow the folder's size.
	maxNeighbours = 40
	// Code shorter than shortestCode stands everywhere, and so does a whole line shorter than shortestLine.
	shortestCode, shortestLine = 6, 19
)

// mended is old code that the change found at fault: it was replaced, or got a guard.
type mended struct {
	file *File
	// line is where the edit stands in the new file.
	line int
	// was is the old line, and code the part of it that is looked for, both without spaces.
	was, code string
	// guard is the condition that was put beside it, if any.
	guard string
	// isSharedCheck means that the code is the call of a checking helper, with any arguments.
	isSharedCheck bool
}

// twin is a place that has the mended code, and is unchanged.
type twin struct {
	*Source
	line int
}

// sameCodeElsewhere finds half a fix: code that is mended in one place, and left as it was in another.
func (c *Change) sameCodeElsewhere() []event.Doubt {
	if !c.isSmallFix() || c.Task.isLong() {
		return nil
	}
	var all []mended
	for _, f := range c.Files {
		if !f.New.isTest {
			all = slices.Concat(all, f.replacedCode(), f.guardedCode(), f.sharedChecks())
		}
	}
	if len(all) > maxMended {
		return nil
	}
	neighbours := map[*File][]*Source{}
	for _, m := range all {
		if neighbours[m.file] == nil {
			neighbours[m.file] = c.neighbours(m.file, all)
		}
		for _, t := range m.twinsIn(neighbours[m.file]) {
			if c.task.general().alsoMeans(m, t) {
				return []event.Doubt{{
					Code: event.CodeSameCodeElsewhere, Path: m.file.Path, Line: m.line, Grave: true,
					Message: fmt.Sprintf("this mends `%s` here, and %s:%d still has it as it was", m.code, t.Path, t.line),
					Detail:  t.quote(t.line),
				}}
			}
		}
	}
	return nil
}

// replacedCode gives the calls and lookups of the old lines that are gone, or whose result now goes through a call.
// It stops once there are too many.
func (f *File) replacedCode() (found []mended) {
	const ofAnyValue ecosystem.Pattern = `^(len\(\w+\)|\w+\.(length|len\(\)))$`
	const reads ecosystem.Pattern = `call|invocation|subscript|index|member|attribute|selector|field_`
	old := f.Old
	for _, n := range old.touchedProduct() {
		isOnOldLine := old.changed[n.Line] && n.Line == n.EndLine && n.Inside(old.Kinds.Functions...) != nil
		// A short comparison stands in many places by chance.
		isLongOperation := n.Child("operator") != nil && n.End-n.Start > 4*shortestCode
		isLookedFor := n.Named && (reads.In(n.Kind) || isLongOperation)
		if !isOnOldLine || !isLookedFor {
			continue
		}
		if code := ecosystem.Compact(n); len(code) >= shortestCode && !ofAnyValue.In(code) && f.mends(code) {
			found = append(found, mended{file: f, line: old.across[n.Line], was: ecosystem.WithoutSpaces(old.line(n.Line)), code: code})
		}
		if len(found) > maxMended {
			break
		}
	}
	return found
}

// mends reports whether the new lines lack some code of the old ones, or newly pass it to a call or call a method on it.
func (f *File) mends(code string) bool {
	before, now := f.Old.changedText(), f.New.changedText()
	gains := func(text string) bool {
		return strings.Contains(now, text) && strings.Count(now, text) > strings.Count(before, text)
	}
	return !strings.Contains(now, code) || gains("("+code) || gains(code+".")
}

// guardedCode gives the old lines just before and after a new guard that use what the guard tests.
func (f *File) guardedCode() (found []mended) {
	s := f.New
	for _, n := range s.touchedProduct() {
		test, _ := s.condition(n)
		if test == nil || !s.isEarlyExit(n) || !s.changed[n.Line] {
			continue
		}
		statements := s.statements(wholeStatement(n).Up())
		at := slices.Index(statements, wholeStatement(n))
		for _, beside := range statements[max(at-1, 0):min(at+2, len(statements))] {
			line := s.line(beside.Line)
			was := ecosystem.WithoutSpaces(line)
			usesTested := hasNode(test, func(name *syntax.Node) bool { return name.Is(s.Kinds.Names...) && hasWord(line, name.Text()) })
			if !s.changed[beside.Line] && len(was) >= shortestLine && usesTested {
				found = append(found, mended{file: f, line: n.Line, was: was, code: withoutTarget(was), guard: ecosystem.Compact(test)})
			}
		}
	}
	return found
}

// sharedChecks gives the calls of a checking helper that a function also gets a new guard for.
// The helper's other callers check the same things, and lack that guard.
func (f *File) sharedChecks() (found []mended) {
	const checks ecosystem.Pattern = `^_*(?i:check|valid|verif|ensure|assert)`
	s := f.New
	for _, guard := range s.touchedProduct() {
		test, then := s.condition(guard)
		if test == nil || !s.changed[guard.Line] || !s.fails(then) {
			continue
		}
		for call := range s.functionAt(guard.Line).All() {
			if !call.Is(s.Kinds.Calls...) || s.changed[call.Line] || !checks.In(Callee(call)) {
				continue
			}
			if slices.ContainsFunc(call.Child("arguments").Parts(), func(given *syntax.Node) bool { return hasWord(test.Text(), given.Text()) }) {
				code := ecosystem.Compact(call.Child("function", "name")) + "("
				found = append(found, mended{file: f, line: guard.Line, code: code, guard: ecosystem.Compact(test), isSharedCheck: true})
			}
		}
	}
	return found
}

// withoutTarget leaves out the variable that a line assigns, which a twin may call otherwise.
func withoutTarget(line string) string {
	const target ecosystem.Pattern = `^[\w,]+:?=\b`
	return target.Regexp().ReplaceAllString(line, "")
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
	isOpen := map[*syntax.Node]bool{nil: false} // by function
	for _, s := range sources {
		for i, line := range s.lines {
			if s.changed[i+1] || !strings.Contains(ecosystem.WithoutSpaces(line), m.code) {
				continue
			}
			function := s.functionAt(i + 1)
			if _, isKnown := isOpen[function]; !isKnown {
				isOpen[function] = !s.InTest(function) && !m.isSeenTo(s, function)
			}
			if isOpen[function] {
				twins = append(twins, twin{s, i + 1})
			}
			if len(twins) > most {
				return nil
			}
		}
	}
	return twins
}

// isSeenTo reports whether a function has the guard already, or is another that was changed too and so has been looked at.
func (m mended) isSeenTo(s *Source, function *syntax.Node) bool {
	isChangedToo := function != m.file.New.functionAt(m.line) && s.hasChangeIn(function)
	return isChangedToo || m.guard != "" && strings.Contains(ecosystem.Compact(function), m.guard)
}

// alsoMeans reports whether the task seems to be about the twin as much as about the mended place.
func (r *request) alsoMeans(m mended, at twin) bool {
	here, there := m.file.New.functionAt(m.line), at.functionAt(at.line)
	text := at.Source.line(at.line)
	isSameLine := withoutTarget(ecosystem.WithoutSpaces(text)) == withoutTarget(m.was)
	namesOnlyHere := hasAnyStem(r.stems, stemsOnlyOf(here, there))
	isUnnamedInSameFile := at.Source == m.file.New && !namesOnlyHere
	switch {
	case here != there && m.file.New.callsName(here, FunctionName(there)):
		return false // The mended function may be there to guard the other.
	case m.isSharedCheck:
		return here != there && r.meansEverywhere() && !hasWord(m.code, FunctionName(there))
	case here == there && m.guard == "" && r.namesCalleeOf(m.code):
		return true
	case !isSameLine && !alike(text, m.was):
		// The lines have only the code in common, so the task must ask for that code everywhere.
		asksEverywhere := r.meansEverywhere() && r.sharesWord(m.code)
		return here != there && asksEverywhere && isUnnamedInSameFile
	case here == there:
		return r.sharesWord(m.code) && !r.sharesWord(FunctionName(here)) && m.guard == ""
	case r.sharesWord(FunctionName(there)), r.meansEverywhere():
		return !namesOnlyHere || r.sharesWord(strings.Join(stemsOnlyOf(there, here), " "))
	}
	return isSameLine && isUnnamedInSameFile
}

// namesCalleeOf reports whether some code is a call of what the task names as only code is written, as in BadLine or bad_line.
func (r *request) namesCalleeOf(code string) bool {
	const ofSeveralWords ecosystem.Pattern = `[a-z][A-Z_]`
	callee, _, isCall := strings.Cut(code, "(")
	name := ecosystem.LastName(callee)
	return isCall && ofSeveralWords.In(name) && r.names(name)
}

// stemsOnlyOf gives the stems that tell a function's name from another's.
func stemsOnlyOf(function, other *syntax.Node) []string {
	shared := stemSet(FunctionName(other))
	return slices.DeleteFunc(stems(FunctionName(function)), func(stem string) bool { return shared[stem] })
}

// alike reports whether two lines start with the same word, and share most of their words.
func alike(a, b string) bool {
	words := wordsOf(a)
	shared := slices.DeleteFunc(slices.Clone(words), func(w string) bool { return !strings.Contains(b, w) })
	return len(words) > 2 && strings.HasPrefix(b, words[0]) && 2*len(shared) >= len(words)
}
