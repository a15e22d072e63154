// Package syntax turns source code into a tree of plain Go values, and knows no language itself.
//
// A Grammar makes the tree. Most wrap a tree-sitter parser, which is written in C: its tree is copied
// whole and freed at once, so no other package holds C memory. A build without cgo has no such
// grammar, which Complete tells.
package syntax

import (
	"errors"
	"iter"
	"slices"
	"strings"
)

// MaxSize is the size of the largest file that is parsed.
const MaxSize = 1 << 20

// The reasons for which a file gives no tree.
var (
	ErrNoGrammar = errors.New("this build has no parser for it")
	ErrTooLarge  = errors.New("it is too large or too deeply nested to read")
)

// Grammar parses one language. A file with mistakes still gives a tree, whose root is Broken.
type Grammar func(source string) (*Node, error)

// Parse gives the tree of a file. The grammar may be nil.
func (g Grammar) Parse(source []byte) (*Node, error) {
	switch {
	case g == nil:
		return nil, ErrNoGrammar
	case len(source) > MaxSize:
		return nil, ErrTooLarge
	}
	return g(string(source))
}

// Node is one piece of a file. Every method accepts a nil node, so that calls can be chained.
type Node struct {
	// Kind is the grammar's name for it. For a keyword or a sign, it is the text itself.
	Kind string
	// Field is its role in its parent, such as "condition", or empty.
	Field string
	// Named is false for keywords and signs.
	Named bool
	// Broken means that it holds something that could not be parsed.
	Broken bool
	// Start and End are byte offsets. End is the first byte after it.
	Start, End int
	// Line and EndLine are its first and last line, from 1.
	Line, EndLine int
	Parent        *Node
	// Children are in the order of the source, with keywords, signs and comments.
	Children []*Node
	// Source is the whole file.
	Source string
}

// Text gives its source.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return n.Source[n.Start:n.End]
}

// Is reports whether it is of one of the kinds.
func (n *Node) Is(kinds ...string) bool {
	return n != nil && slices.Contains(kinds, n.Kind)
}

// IsComment reports whether it is a comment.
func (n *Node) IsComment() bool {
	return n != nil && n.Named && strings.HasSuffix(n.Kind, "comment")
}

// Child gives the first child in the first of those fields that has one.
func (n *Node) Child(fields ...string) *Node {
	for _, field := range fields {
		if found := n.Fields(field); len(found) > 0 {
			return found[0]
		}
	}
	return nil
}

// Fields gives all children in a field.
func (n *Node) Fields(field string) []*Node {
	return n.where(func(child *Node) bool { return child.Field == field })
}

// Parts gives its children without keywords, signs and comments.
func (n *Node) Parts() []*Node {
	return n.where(func(child *Node) bool { return child.Named && !child.IsComment() })
}

// Part gives one of its Parts, or nil. Index -1 is the last.
func (n *Node) Part(i int) *Node {
	parts := n.Parts()
	if i < 0 {
		i += len(parts)
	}
	if i < 0 || i >= len(parts) {
		return nil
	}
	return parts[i]
}

// OfKind gives its first child of one of the kinds.
func (n *Node) OfKind(kinds ...string) *Node {
	if found := n.where(func(child *Node) bool { return child.Is(kinds...) }); len(found) > 0 {
		return found[0]
	}
	return nil
}

func (n *Node) where(wanted func(*Node) bool) (found []*Node) {
	if n == nil {
		return nil
	}
	for _, child := range n.Children {
		if wanted(child) {
			found = append(found, child)
		}
	}
	return found
}

// Up gives its parent.
func (n *Node) Up() *Node {
	if n == nil {
		return nil
	}
	return n.Parent
}

// Inside gives the nearest node around it that is of one of the kinds.
func (n *Node) Inside(kinds ...string) *Node {
	for n = n.Up(); n != nil && !n.Is(kinds...); {
		n = n.Parent
	}
	return n
}

// Holds reports whether the other node is this one or lies in it.
func (n *Node) Holds(other *Node) bool {
	if n == nil || other == nil {
		return false
	}
	return n.Start <= other.Start && other.End <= n.End
}

// Walk visits it and all that it holds, in the order of the source. It enters a node only if visit returns true.
func (n *Node) Walk(visit func(*Node) bool) {
	if n != nil && visit(n) {
		for _, child := range n.Children {
			child.Walk(visit)
		}
	}
}

// All gives it and all that it holds, in the order of the source.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		more := true
		n.Walk(func(node *Node) bool {
			more = more && yield(node)
			return more
		})
	}
}
