package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// branch is code that runs for certain values.
type branch struct {
	node *syntax.Node
	// values are those that it singles out, and then what it does for them.
	values []string
	then   []*syntax.Node
	// isEntry marks an entry of a table, and exact a test of nothing but equality.
	isEntry, exact bool
}

func (l language) branch(n *syntax.Node) (b branch) {
	b.node = n
	switch test, then := l.condition(n); {
	case test != nil:
		b.values, b.exact = l.singledOut(test)
		b.then = l.statements(then)
		// After "if x != 5 { return ... }", what follows is the branch for 5.
		if rest := l.onlyStatementAfter(n); rest != nil && test.OfKind("!=", "!==") != nil {
			b.then, b.exact = []*syntax.Node{rest}, true
		}
	case l.namesCondition(n):
		b.values, b.exact = l.singledOut(n.Child("value", "right"))
	case n.Is(l.Kinds.Pairs...):
		b.values, b.then, b.isEntry, b.exact = splitKeys(l.values(n.Child("key"))), []*syntax.Node{n.Child("value")}, true, true
	case n.Is(l.Kinds.Cases...):
		b.exact = true
		arrow := n.OfKind(":", "=>", "->")
		for _, part := range n.Parts() {
			if arrow != nil && part.Start < arrow.Start {
				inCondition, _ := l.singledOut(part)
				if part.Child("operator") == nil || part.Child("right") == nil {
					inCondition = l.values(part)
				}
				b.values = append(b.values, inCondition...)
			} else {
				b.then = append(b.then, l.statements(part)...)
			}
		}
	}
	return b
}

// namesCondition reports whether a node gives a condition a name, for a branch further down.
func (l language) namesCondition(n *syntax.Node) bool {
	const conditions ecosystem.Words = "== === && || and or"
	value := unwrapped(n.Child("value", "right"))
	if !n.Child("name", "left", "pattern").Is(l.Kinds.Names...) || n.Child("operator") != nil && n.OfKind("=", ":=") == nil {
		return false
	}
	return value != nil && slices.ContainsFunc(value.Children, func(sign *syntax.Node) bool { return !sign.Named && conditions.Has(sign.Text()) })
}

// singledOut gives the literals that a condition looks for, leaving out bounds and the names of types and keys.
func (l language) singledOut(test *syntax.Node) (values []string, exact bool) {
	const searches ecosystem.Pattern = `^(?i:(deep_?|is_?)?equals?(fold|ignorecase)?|eq|matches|includes|contains|(starts|ends)_?with|has(prefix|suffix))$`
	exact = true
	test.Walk(func(n *syntax.Node) bool {
		switch {
		case strings.HasPrefix(n.Text(), "typeof ") && !n.Child("left").Is("binary_expression") && n.OfKind("==", "===", "!=", "!==") != nil:
		case n.OfKind("==", "===", "in", "!=", "!==") != nil:
			exact = exact && n.OfKind("!=", "!==") == nil
			for _, side := range n.Parts() {
				if l.isFixed(side) {
					values = append(values, splitKeys(l.values(side))...)
				}
			}
		case n.Is(l.Kinds.Calls...) && searches.In(Callee(n)):
			values = append(values, l.values(n)...)
			isInList := l.isFixed(n.Child("function", "object").Child("object", "value")) && len(l.values(n.Child("arguments"))) == 0
			exact = exact && (isInList || strings.Contains(strings.ToLower(Callee(n)), "eq"))
		default:
			return true
		}
		return false
	})
	return values, exact
}

// splitKeys takes apart a text that only joins numbers, as a key made of several arguments does.
func splitKeys(values []string) []string {
	const joined ecosystem.Pattern = `^\d+[,/|_x]\d+$`
	if len(values) == 1 && joined.In(values[0]) {
		return strings.FieldsFunc(values[0], func(r rune) bool { return r < '0' || r > '9' })
	}
	return values
}

// onlyStatementAfter gives the last statement of a block, if n is the one before it.
func (l language) onlyStatementAfter(n *syntax.Node) (last *syntax.Node) {
	if !n.Up().Is(l.Kinds.Blocks...) {
		return nil
	}
	for _, sibling := range slices.Backward(n.Parent.Children) {
		switch {
		case sibling == n:
			return last
		case !sibling.Named || sibling.IsComment() || l.isProse(sibling):
		case last != nil:
			return nil
		default:
			last = sibling
		}
	}
	return nil
}

// extendsList reports whether a branch stands among old ones of its kind, as one more case of a switch or table.
func (f *File) extendsList(n *syntax.Node) bool {
	const shortestList = 2
	if f.oldCases == nil {
		f.oldCases = map[*syntax.Node]map[string]int{}
	}
	if f.oldCases[n.Parent] == nil {
		byKind := map[string]int{}
		for _, sibling := range n.Parent.Parts() {
			if b := f.New.branch(sibling); len(b.values) > 0 && b.exact && !f.New.changed[sibling.Line] {
				byKind[sibling.Kind]++
			}
		}
		f.oldCases[n.Parent] = byKind
	}
	return f.oldCases[n.Parent][n.Kind] >= shortestList
}
