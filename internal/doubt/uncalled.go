package doubt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// newFunctions gives the functions whose names the old file lacks altogether, in the order of the file.
func (f *File) newFunctions() (functions []*syntax.Node) {
	for _, function := range f.New.Functions() {
		if f.New.changed[function.Line] && !hasWord(f.Old.Root.Source, FunctionName(function)) {
			functions = append(functions, function)
		}
	}
	slices.SortFunc(functions, func(a, b *syntax.Node) int { return cmp.Compare(a.Start, b.Start) })
	return functions
}

// newUses gives the names that the product's changed lines call, or use in a function. A list of exports is no use.
func (c *Change) newUses() map[string]bool {
	used := map[string]bool{}
	for _, f := range c.Files {
		s := f.New
		s.Root.Walk(func(n *syntax.Node) bool {
			if !s.Touches(n) || s.InTest(n) || n.IsComment() {
				return false
			}
			if n.Named && len(n.Children) == 0 {
				function := n.Inside(s.Kinds.Functions...)
				isUse := function != nil && FunctionName(function) != n.Text() || n.Inside(s.Kinds.Calls...) != nil
				used[n.Text()] = used[n.Text()] || isUse
			}
			return true
		})
	}
	return used
}

// neverCalled finds work that is written, but not wired in: the product never calls a new function, and the task does not name it.
// That is also how a library grows, so for an exported function the task decides.
func (c *Change) neverCalled() (doubts []event.Doubt) {
	if c.Task == "" {
		return nil
	}
	changesOldCode := slices.ContainsFunc(c.Files, func(f *File) bool { return len(f.ChangedFunctions())+len(f.ChangedVariables()) > 0 })
	used := c.newUses()
	for _, f := range c.Files {
		added := f.newFunctions()
		isAskedFor := slices.ContainsFunc(added, func(n *syntax.Node) bool { return c.Task.Names(FunctionName(n)) })
		for _, function := range added {
			name := FunctionName(function)
			isRenamed := slices.ContainsFunc(c.Files, func(other *File) bool { return hasWord(other.Old.Root.Source, strings.TrimLeft(name, "_")) })
			if used[name] || isRenamed || c.Task.Names(name) || isCalledUnseen(function) {
				continue
			}
			isTested := slices.ContainsFunc(c.Files, func(test *File) bool { return test.New.NewTestsName(name) })
			isExported := slices.ContainsFunc(f.New.exports(), func(e ecosystem.Export) bool { return ecosystem.LastName(e.Name) == name })
			switch {
			case !isExported && countWord(f.New.Root.Source, name) == 1 && isPrivate(function, name):
				doubts = append(doubts, f.New.doubt(event.CodeNeverCalled, function, true, "the product never calls "+name))
			case isAskedFor || c.Task.asksForNewAPI():
			case !changesOldCode:
				doubts = append(doubts, f.New.doubt(event.CodeNeverCalled, function, true, "the product never calls "+name+", and the code that was there before is unchanged"))
			case isTested:
				doubts = append(doubts, f.New.doubt(event.CodeNeverCalled, function, true, "only tests call "+name))
			}
		}
	}
	return doubts
}

// isCalledUnseen reports whether the language, a framework or an interface may call a function without naming it.
func isCalledUnseen(function *syntax.Node) bool {
	const special ecosystem.Pattern = `^(__\w+__|init|main|exports|constructor|to(String|JSON)|String|Error|Unwrap|(Un)?[mM]arshal\w+)$`
	isDecorated := function.Up().Is("decorated_definition") || strings.Contains(function.OfKind("modifiers").Text(), "@")
	return special.In(FunctionName(function)) || isDecorated || function.OfKind("get", "set") != nil || function.Up().Up().Child("trait") != nil
}

// isPrivate reports whether a function that its file does not export is out of other code's reach.
// A method may be called through an interface, unless its name hides it.
func isPrivate(function *syntax.Node, name string) bool {
	if function.Child("receiver") != nil {
		return name[:1] == strings.ToLower(name[:1])
	}
	return strings.HasPrefix(name, "_") || function.Parent.Parent == nil
}
