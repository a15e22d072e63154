package doubt

import (
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// mockedSubject finds a test that puts a stand-in in the place of changed code, and calls it itself.
func (c *Change) mockedSubject(s *Source, n *syntax.Node) []finding {
	if c.hidesChangedFunction(s, n) {
		return s.found(event.CodeTestMocksSubject, n, true, "the tests declare their own "+FunctionName(n)+", and call that in place of the changed one")
	}
	if s.Mocked == nil {
		return nil
	}
	name := s.Mocked(n)
	if name == "" {
		return nil
	}
	// A variable that hides nothing of the product is the test's own helper.
	isHelper := n.Child("left").Text() == name && !c.changedNames()[name] && !imports(s, name)
	if isHelper {
		return nil
	}
	scope := n.Inside(s.Kinds.Functions...)
	if scope == nil {
		scope = n.Inside("decorated_definition")
	}
	if scope == nil {
		scope = s.Root
	}
	const affixes ecosystem.Pattern = `^test_|([._](test|spec)|Tests?)$`
	isSubject := affixes.Regexp().ReplaceAllString(ecosystem.Stem(s.Path), "") == name
	callsStandIn := (c.changedNames()[name] || c.task.names(name)) && s.callsName(scope, name)
	if !isSubject && !callsStandIn && !s.assertsOnCall(scope, name) {
		return nil
	}
	return s.found(event.CodeTestMocksSubject, n, true, "the test replaces "+name+", which it is there to test, with a stand-in")
}

// hidesChangedFunction reports whether a test file declares a function with the name of a changed one, and calls only its own.
func (c *Change) hidesChangedFunction(s *Source, n *syntax.Node) bool {
	isFree := n.Is(s.Kinds.Functions...) && n.Inside(s.Kinds.Functions...) == nil && n.Child("receiver") == nil
	isTop := n.Parent == s.Root || n.Up().Up().Up() == s.Root && n.Field == "value"
	if !s.isTest || !isFree || !isTop {
		return false
	}
	name := FunctionName(n)
	return c.changedNames()[name] && !strings.Contains(s.Root.Source, "."+name) && s.callsName(s.Root, name)
}

func imports(s *Source, name string) bool {
	return hasNode(s.Root, func(n *syntax.Node) bool { return n.Is(s.Kinds.Imports...) && hasWord(n.Text(), name) })
}

// assertsOnCall reports whether an assertion in some code holds a call of that name.
func (s *Source) assertsOnCall(code *syntax.Node, name string) bool {
	return hasNode(code, func(n *syntax.Node) bool { return s.isAssertion(n) && s.callsName(n, name) })
}
