package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// hasNode reports whether any node of some code passes a test.
func hasNode(code *syntax.Node, test func(*syntax.Node) bool) bool {
	for n := range code.All() {
		if test(n) {
			return true
		}
	}
	return false
}

// isWord reports whether a node is a single name or value, as against a sign or an expression.
func isWord(n *syntax.Node) bool { return n.Named && len(n.Children) == 0 }

// short is a node's text for a message.
func short(n *syntax.Node) string {
	return safetext.Clip(strings.Join(strings.Fields(head(n)), " "), 60)
}

// head is as much of a node's text as patterns are matched against. All of it would be read again at each level of the tree.
func head(n *syntax.Node) string {
	const limit = 400
	text := n.Text()
	return text[:min(len(text), limit)]
}

// FunctionName gives the name that a function is declared with or assigned to.
func FunctionName(function *syntax.Node) string {
	name := function.Child("name")
	isAssigned := function != nil && (function.Field == "value" || function.Field == "right")
	if name == nil && isAssigned {
		name = function.Up().Child("name", "left", "key")
	}
	return ecosystem.LastName(name.Text())
}

// unwrapped gives the expression inside brackets, or inside a statement that is nothing else.
func unwrapped(n *syntax.Node) *syntax.Node {
	for n.Is("parenthesized_expression", "expression_statement") {
		n = n.Part(0)
	}
	return n
}

// Callee gives the last name of what a call calls.
func Callee(call *syntax.Node) string {
	return ecosystem.LastName(call.Child("function", "name", "macro", "constructor", "type").Text())
}

// ParameterNames gives the names that a list of parameters or fields, or a pattern, declares.
func ParameterNames(list *syntax.Node) (names []string) {
	for _, part := range list.Parts() {
		declared := slices.Concat(part.Fields("name"), part.Fields("pattern"))
		if len(declared) == 0 && part.Part(0) != nil {
			part = part.Part(0)
		}
		if len(declared) == 0 {
			declared = append(declared, part)
		}
		for _, name := range declared {
			names = append(names, name.Text())
		}
	}
	return names
}

// wholeStatement gives the statement that an expression is, in a language that wraps it in one.
func wholeStatement(n *syntax.Node) *syntax.Node {
	if n.Up().Is("expression_statement") {
		return n.Parent
	}
	return n
}

func isLoop(n *syntax.Node) bool {
	const loops ecosystem.Pattern = `^(for|while|loop|do|enhanced_for)_`
	n = unwrapped(n) // It is nil for empty brackets.
	return n != nil && loops.In(n.Kind)
}
