package doubt

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// Functions gives the product's named functions, each under its name and those of what is around it.
// The map is shared, and must not be changed.
func (s *Source) Functions() map[string]*syntax.Node {
	if s.functions != nil {
		return s.functions
	}
	s.functions = map[string]*syntax.Node{}
	scopes, namesakes := map[*syntax.Node]string{nil: "", s.Root: ""}, map[string]int{}
	// Of several with one name the last counts, as those before it only declare types.
	for _, n := range slices.Backward(slices.Collect(s.Root.All())) {
		isDefinition := n.Is(s.Kinds.Functions...) && n.Child("body") != nil
		if !isDefinition || FunctionName(n) == "" || s.InTest(n) {
			continue
		}
		key := scopeName(n.Up(), scopes) + n.Child("receiver").Part(0).Child("type").Text() + "." + FunctionName(n)
		s.functions[key+strings.Repeat("'", namesakes[key])] = n
		namesakes[key]++
	}
	return s.functions
}

// scopeName joins the names of a node and of those around it, up to one whose answer is known.
func scopeName(n *syntax.Node, known map[*syntax.Node]string) string {
	if _, isKnown := known[n]; !isKnown {
		known[n] = scopeName(n.Parent, known) + n.Child("trait").Text() + n.Child("name", "type").Text()
	}
	return known[n]
}

// functionKeys gives the keys of Functions in the order of the file.
func (s *Source) functionKeys() []string {
	functions := s.Functions()
	return slices.SortedFunc(maps.Keys(functions), func(a, b string) int { return cmp.Compare(functions[a].Start, functions[b].Start) })
}

// functionAt gives the innermost function that a line lies in, passing over those of one line. It is nil outside any.
func (s *Source) functionAt(line int) *syntax.Node {
	if s.functionByLine == nil {
		s.functionByLine = map[int]*syntax.Node{}
		for n := range s.Root.All() {
			if !n.Named || !n.Is(s.Kinds.Functions...) {
				continue
			}
			for at := n.Line; at <= n.EndLine; at++ {
				if s.functionByLine[at] == nil || n.Line < n.EndLine {
					s.functionByLine[at] = n
				}
			}
		}
	}
	return s.functionByLine[line]
}

// newFunctions gives the functions whose names the old file lacks altogether, in the order of the file.
func (f *File) newFunctions() (functions []*syntax.Node) {
	for _, key := range f.New.functionKeys() {
		if function := f.New.Functions()[key]; f.New.changed[function.Line] && !f.wasDeclared(function) {
			functions = append(functions, function)
		}
	}
	return functions
}

// wasDeclared reports whether the old file has a function's name.
func (f *File) wasDeclared(function *syntax.Node) bool {
	return f.Old.words.has(FunctionName(function))
}

// changedNames gives the names of the product's functions that the change touches.
func (c *Change) changedNames() map[string]bool {
	if c.names == nil {
		c.names = map[string]bool{}
		for _, f := range c.Files {
			for _, function := range f.New.Functions() {
				c.names[FunctionName(function)] = c.names[FunctionName(function)] || f.New.Touches(function)
			}
		}
	}
	return c.names
}

// gainsCall reports whether a function newly calls one that the change declares or changes.
func (c *Change) gainsCall(f *File, pair Pair) bool {
	if _, isKnown := c.gainedCall[pair]; !isKnown {
		before := ecosystem.Compact(pair.Old)
		c.gainedCall[pair] = hasNode(pair.New, func(n *syntax.Node) bool {
			return c.isCallOfChanged(f.New, n) && !strings.Contains(before, Callee(n))
		})
	}
	return c.gainedCall[pair]
}

func (c *Change) isCallOfChanged(s *Source, n *syntax.Node) bool {
	return n.Is(s.Kinds.Calls...) && c.changedNames()[Callee(n)]
}
