package ecosystem

import (
	"strings"

	"github.com/runwarrant/runwarrant/internal/syntax"
)

// Reading is what package doubt needs to know of a language.
type Reading struct {
	Kinds Kinds
	// Signs are the shortcuts that one node's text shows.
	Signs []Sign
	// Directive matches a comment that the compiler obeys, and that is therefore code.
	Directive Pattern
	// IsProse knows the nodes, besides comments, that only document.
	IsProse func(n *syntax.Node) bool
	// Fails matches the start of a statement that ends its function with an error.
	Fails Pattern
	// IsAbstract reports whether a function is there to be replaced, and so may do nothing.
	IsAbstract func(function *syntax.Node) bool
	// Handler reports whether a node handles errors.
	Handler func(n *syntax.Node) (Handler, bool)
	// DropsError reports whether a statement throws away an error that the old one, given without spaces, did not.
	DropsError func(statement *syntax.Node, old string) bool
	// Equality matches the name of a function that says whether two values are equal.
	Equality Pattern
	// Exports gives what other code may use of a file.
	Exports func(file string, root *syntax.Node) []Export

	// Test gives the name and the body of a test, and a nil body for any other node.
	Test func(n *syntax.Node) (name string, body *syntax.Node)
	// Asserts matches the start of a call or statement that can fail a test.
	Asserts Pattern
	// OnlyTells matches those among them that cannot after all.
	OnlyTells Pattern
	// Mocked gives the name of the function or module that a node replaces with a stand-in, if any.
	Mocked func(n *syntax.Node) string
}

// Kinds groups a grammar's kinds of node by what they are.
type Kinds struct {
	Functions, Blocks, Calls, Returns, Ifs, Imports []string
	// Cases are the arms of a switch or match. Pairs are the entries of a table.
	Cases, Pairs []string
	// Strings and Numbers are literals, and Constants those such as true and null.
	Strings, Numbers, Constants []string
	// Names are identifiers that may stand for a variable.
	Names []string
}

// Sign is a shortcut that shows in the text of a node of some kind.
type Sign struct {
	Of    Shortcut
	Kinds []string
	Text  Pattern
}

// Shortcut is what a Sign shows.
type Shortcut int

// The shortcuts.
const (
	// SilencesRule is for one rule that it names, SilencesChecker for more at one place, and SilencesFile for a whole file.
	SilencesRule Shortcut = iota
	SilencesChecker
	SilencesFile
	LeftUndone
	LooksForTests
	// RigsEquality is for code that changes how tests compare values.
	RigsEquality
	// SwallowsErrors is for all errors, and SwallowsNamedErrors for those of one kind.
	SwallowsErrors
	SwallowsNamedErrors
	// DropsProtection is for the likes of a certificate that is no longer checked.
	DropsProtection
	SkipsTest
)

// Handler is code that runs when something has failed.
type Handler struct {
	// Error is the name that the error has there, if any.
	Error string
	Body  *syntax.Node
	// CatchesAll is false if it takes only errors of a named kind.
	CatchesAll bool
}

// Export is a name that other code may use.
type Export struct {
	// Name includes its type's, as in Reader.Close.
	Name string
	// Needs is what a caller must match, such as the types of the parameters.
	Needs string
	Node  *syntax.Node
	// IsPassedOn means that it is declared in another file, so what it is cannot be told from this one.
	IsPassedOn bool
}

// MayBeCalled reports whether it is a function, or could be one.
func (e Export) MayBeCalled() bool { return e.Needs != "" || e.IsPassedOn }

// UnfinishedWords matches what people write in place of the work.
const UnfinishedWords Pattern = `(?i:not[ _]?(yet[ _])?implemented|unimplemented|\btodo\b|\bstub\b|implement me)`

// Compact gives a node's code without spaces or comments.
func Compact(n *syntax.Node) string {
	var text []byte
	at := -1
	n.Walk(func(part *syntax.Node) bool {
		if at < 0 {
			at = part.Start
		}
		if part.IsComment() {
			text, at = append(text, part.Source[at:part.Start]...), part.End
		}
		return !part.IsComment()
	})
	if n != nil {
		text = append(text, n.Source[at:n.End]...)
	}
	return WithoutSpaces(string(text))
}

// WithoutSpaces drops all white space.
func WithoutSpaces(text string) string { return strings.Join(strings.Fields(text), "") }

// LastName gives the last identifier of a text, as c of a.b.c.
func LastName(text string) string {
	const last Pattern = `([\pL_$][\pL\d_$]*)[^\pL\d_$]*$`
	if found := last.Regexp().FindStringSubmatch(text); found != nil {
		return found[1]
	}
	return ""
}
