package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// language answers what depends only on a language's syntax, and not on a file or on the change.
type language struct{ *ecosystem.Reading }

// isProse reports whether a node only documents.
func (l language) isProse(n *syntax.Node) bool {
	isRemark := n.IsComment() && !l.Directive.In(n.Text())
	return isRemark || l.IsProse != nil && l.IsProse(n)
}

func (l language) isLiteral(n *syntax.Node) bool {
	isOfKind := n.Is(l.Kinds.Strings...) || n.Is(l.Kinds.Numbers...)
	return isOfKind && n.Named // The name of a type, such as string, may be a keyword of the same kind.
}

// isStatement reports whether a node stands directly in a block.
func (l language) isStatement(n *syntax.Node) bool { return n.Named && n.Up().Is(l.Kinds.Blocks...) }

// statements gives what a body does: the statements of a block, or else the body itself.
func (l language) statements(body *syntax.Node) []*syntax.Node {
	switch {
	case body == nil:
		return nil
	case body.Is(l.Kinds.Blocks...):
		return slices.DeleteFunc(body.Parts(), l.isProse)
	}
	return []*syntax.Node{body}
}

// isFixed reports whether code names no variable and calls nothing, wrappers such as Some and to_string aside.
func (l language) isFixed(code *syntax.Node) bool {
	const wrappers ecosystem.Words = "Ok Some None String Vec new from vec Promise resolve Optional List Map Set of empty Collections " +
		"emptyList emptyMap Decimal Default default dict list set string int int64 float64 byte any NaN"
	for n := range code.All() {
		if !n.Is(l.Kinds.Names...) || wrappers.Has(n.Text()) {
			continue
		}
		if isType := n.Field == "type" || n.Up().Child("type").Holds(n); !isType {
			return false
		}
	}
	return true
}

// condition gives what an if tests, and what it then does.
func (l language) condition(n *syntax.Node) (test, then *syntax.Node) {
	if !n.Is(l.Kinds.Ifs...) {
		return nil, nil
	}
	if written := n.Child("condition"); written != nil {
		return unwrapped(written), n.Child("consequence")
	}
	return unwrapped(n.Part(1)), n.Part(0) // A if B else C
}

// fails reports whether code can end its function with an error.
func (l language) fails(code *syntax.Node) bool {
	return hasNode(code, func(n *syntax.Node) bool {
		isCompound := n.Named && len(n.Children) > 0
		return isCompound && !n.Is(l.Kinds.Blocks...) && l.Fails.In(head(n))
	})
}

// value gives what a literal says, without its quotes, suffix or separators.
func (l language) value(literal *syntax.Node) string {
	text := literal.Text()
	if literal.Is(l.Kinds.Numbers...) {
		const suffix ecosystem.Pattern = `(\.0+)?([iuf]\d+|[iu]size|[LlnfFd])?$`
		return suffix.Regexp().ReplaceAllString(strings.ReplaceAll(text, "_", ""), "")
	}
	return strings.Trim(strings.TrimLeft(text, "rbuf#"), "\"'`#")
}

func (l language) values(code ...*syntax.Node) (values []string) {
	for _, part := range code {
		part.Walk(func(n *syntax.Node) bool {
			if l.isLiteral(n) {
				values = append(values, l.value(n))
			}
			return !l.isLiteral(n)
		})
	}
	return values
}

// givesFixedValue reports whether a statement returns, assigns or is a value that is written out.
func (l language) givesFixedValue(statement *syntax.Node) bool {
	if right := unwrapped(statement).Child("right"); right != nil && strings.Contains(unwrapped(statement).Kind, "assignment") {
		return l.isFixed(right)
	}
	return statement != nil && l.isFixed(statement)
}

// isEarlyExit reports whether an if ends its function, or its turn of a loop, when its condition holds.
func (l language) isEarlyExit(n *syntax.Node) bool {
	const leaves ecosystem.Pattern = `^(return|continue|break)\b`
	_, then := l.condition(n)
	statements := l.statements(then)
	if len(statements) == 0 || n.Child("alternative") != nil {
		return false
	}
	last := head(statements[len(statements)-1])
	return leaves.In(last) || l.Fails.In(last)
}

func (l language) calls(code *syntax.Node) bool {
	return hasNode(code, func(n *syntax.Node) bool { return n.Is(l.Kinds.Calls...) })
}

func (l language) handlers(code *syntax.Node) (found []ecosystem.Handler) {
	for n := range code.All() {
		if h, is := l.Handler(n); is && h.Body != nil {
			found = append(found, h)
		}
	}
	return found
}

func (l language) callsName(code *syntax.Node, name string) bool {
	return hasNode(code, func(n *syntax.Node) bool { return n.Is(l.Kinds.Calls...) && Callee(n) == name })
}
