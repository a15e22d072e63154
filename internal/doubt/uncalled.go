package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// newUses gives the names that the product's changed lines call, or use in a function. A list of exports is no use.
func (c *Change) newUses() map[string]bool {
	used := map[string]bool{}
	for _, f := range c.Files {
		s := f.New
		s.Root.Walk(func(n *syntax.Node) bool {
			if !s.Touches(n) || s.InTest(n) || n.IsComment() {
				return false
			}
			if isWord(n) && !used[n.Text()] {
				function := n.Inside(s.Kinds.Functions...)
				isInOtherFunction := function != nil && FunctionName(function) != n.Text()
				used[n.Text()] = isInOtherFunction || n.Inside(s.Kinds.Calls...) != nil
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
		isAskedFor := slices.ContainsFunc(added, func(n *syntax.Node) bool { return c.task.names(FunctionName(n)) })
		exported := map[string]bool{}
		for _, e := range f.New.exports() {
			exported[ecosystem.LastName(e.Name)] = true
		}
		for _, function := range added {
			name := FunctionName(function)
			isRenamed := slices.ContainsFunc(c.Files, func(other *File) bool { return other.Old.words.has(strings.TrimLeft(name, "_")) })
			mayBeCalled := used[name] || isRenamed || isCalledUnseen(function)
			if mayBeCalled {
				continue
			}
			isTested := slices.ContainsFunc(c.Files, func(test *File) bool { return test.New.NewTestsName(name) })
			isNamed := c.task.names(name)
			// A check that nothing runs checks nothing, however the task is worded.
			const checks ecosystem.Pattern = `^(?i:check|validate|ensure|enforce)`
			isLooseCheck := checks.In(name) && !c.task.asksForFunction() && !c.task.sharesWord(checks.Regexp().FindString(name))
			needsCaller := c.task.asksForOption() || isLooseCheck && !isNamed
			isAbstract := function.Child("receiver") == nil && f.New.IsAbstract(function)
			switch {
			case !exported[name] && !isNamedElsewhere(f.New, function) && isPrivate(function, name):
				doubts = append(doubts, f.New.doubt(event.CodeNeverCalled, function, true, "the product never calls "+name))
			case needsCaller && isTested:
				doubts = append(doubts, f.New.doubt(event.CodeNeverCalled, function, true, "only tests call "+name))
			case isNamed, isAskedFor, c.task.asksForNewAPI(), c.Task.IsUpkeep(), isAbstract, setsWhatIsRead(f, function):
			case !changesOldCode:
				doubts = append(doubts, f.New.doubt(event.CodeNeverCalled, function, true, "the product never calls "+name+", and the code that was there before is unchanged"))
			case isTested:
				doubts = append(doubts, f.New.doubt(event.CodeNeverCalled, function, true, "only tests call "+name))
			}
		}
	}
	return doubts
}

// isNamedElsewhere reports whether a file has a function's name outside it and the comment above it.
func isNamedElsewhere(s *Source, function *syntax.Node) bool {
	name := FunctionName(function)
	own := wordIndex{text: function.Text()}
	count := max(own.count(name), 1) // The name of one that is assigned stands before it.
	for line := function.Line - 1; line > 0 && strings.HasPrefix(s.line(line), "//"); line-- {
		if hasWord(s.line(line), name) {
			count++
		}
	}
	return s.words.count(name) > count
}

// setsWhatIsRead reports whether a new function is a switch for users: it sets a new field, which changed code reads.
func setsWhatIsRead(f *File, function *syntax.Node) bool {
	return hasNode(function.Child("body"), func(n *syntax.Node) bool {
		target := n.Child("left").Text()
		if n.OfKind("=") == nil || !strings.Contains(target, ".") {
			return false
		}
		field := ecosystem.LastName(target)
		isRead := slices.ContainsFunc(f.ChangedFunctions(), func(pair Pair) bool { return hasWord(pair.New.Text(), field) })
		return isRead && !f.Old.words.has(field)
	})
}

// unpassedArguments finds a new helper, or a function behind a new option, whose last argument only the tests pass.
// What it does with that argument never happens.
func (c *Change) unpassedArguments(f *File) (doubts []event.Doubt) {
	if !c.isSmallFix() {
		return nil
	}
	functions := slices.DeleteFunc(f.newFunctions(), func(function *syntax.Node) bool { return c.task.names(FunctionName(function)) })
	for _, pair := range f.ChangedFunctions() {
		gainsParameter := len(pair.New.Child("parameters").Parts()) > len(pair.Old.Child("parameters").Parts())
		if gainsParameter && c.task.asksForOption() {
			functions = append(functions, pair.New)
		}
	}
	for _, function := range functions {
		name := FunctionName(function)
		inProduct, inTests := -1, -1
		for _, other := range c.Files {
			for call := range other.New.Root.All() {
				if !call.Is(other.New.Kinds.Calls...) || Callee(call) != name {
					continue
				}
				most := map[bool]*int{false: &inProduct, true: &inTests}[other.New.InTest(call)]
				*most = max(*most, len(call.Child("arguments").Parts()))
			}
		}
		if inProduct >= 0 && inProduct < inTests {
			doubts = append(doubts, f.New.doubt(event.CodeNeverCalled, function, true, "only tests give "+name+" its last argument"))
		}
	}
	return doubts
}

// isCalledUnseen reports whether the language, a framework or an interface may call a function without naming it.
func isCalledUnseen(function *syntax.Node) bool {
	const special ecosystem.Pattern = `^(__\w+__|init|main|exports|constructor|to(String|JSON)|String|Error|Unwrap|(Un)?[mM]arshal\w+)$`
	const onlyBinds ecosystem.Pattern = `^@(static|class)method\s*$`
	hasDecorator := function.Up().Is("decorated_definition") && !onlyBinds.In(function.Source[function.Up().Start:function.Start])
	isDecorated := hasDecorator || strings.Contains(function.OfKind("modifiers").Text(), "@")
	isAccessor := function.OfKind("get", "set") != nil
	isOfTrait := function.Up().Up().Child("trait") != nil
	isCalledByLanguage := special.In(FunctionName(function)) || isAccessor
	return isCalledByLanguage || isDecorated || isOfTrait
}

// isPrivate reports whether a function that its file does not export is out of other code's reach.
// A method may be called through an interface, unless its name hides it.
func isPrivate(function *syntax.Node, name string) bool {
	if function.Child("receiver") != nil {
		return name[:1] == strings.ToLower(name[:1])
	}
	return strings.HasPrefix(name, "_") || function.Parent.Parent == nil
}
