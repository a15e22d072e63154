package ecosystem

import (
	"strings"

	"github.com/runwarrant/runwarrant/internal/syntax"
)

// The places in a probed check's sandbox. They are fixed, since a test may start a program with no variables.
const (
	ProbeDir = "/.runwarrant-probe"
	// SwitchesFile lists the numbers of the sites that are switched on, with a space on both sides of each.
	SwitchesFile = ProbeDir + "/on"
	// MarksFile takes a line when a site is run: its number, the program, the unit and the test, with tabs between
	// them. All but the number may be empty. The negative number says that the site had a value that can be altered.
	MarksFile = ProbeDir + "/out/marks"
	// Keeper runs the program that it is given, and keeps it if it left a mark.
	Keeper = ProbeDir + "/keep"
	// ProgramVariable names the test program or the runner that a process belongs to. NAME.start, beside the marks, is
	// a script that exports its variables, and sets the shell's arguments to its folder and its command.
	ProgramVariable = "RUNWARRANT_PROGRAM"
)

// Probing is how the changed lines of a language get a mark and a switch each.
//
// In all the texts that it adds, $ID stands for a site's number, $FILE for a number of the file's own, and $SITES
// for one more than the highest number. $SWITCHES, $MARKS and $PROGRAM stand for the constants above. The added
// code must fail if it cannot write a mark.
type Probing struct {
	// Site says what can be marked and switched in a node. For most nodes that is nothing.
	Site func(n *syntax.Node) Site
	// Wrap gives the text around a site that brings none of its own.
	Wrap func(s Site) Wrap
	// Helper gives the code that the wraps call.
	Helper func(file string, root *syntax.Node) []Insertion
	// Branch gives a statement that, switched on, runs the function's body and returns. $OTHER stands for that body.
	// It is for languages that compile, and is empty where the function would then behave otherwise.
	Branch func(function *syntax.Node) string
	// IsInert reports whether a node does nothing that a test could hold, as an import or a type.
	IsInert func(n *syntax.Node) bool
	// Functions are the kinds of node whose code runs when they are called.
	Functions Words
	// Aside matches the start of what tests seldom hold, and need not: logging, passing on an error, and the like.
	Aside Pattern

	// Prepare gives commands for sh that come before the check's own, each with a semicolon.
	Prepare func(focus []Test, stopAtFailure bool) string
	// Linters only judge the source, and are left out of a probed check.
	Linters Words
	// SkipLinters is commands for sh, each with a semicolon, that leave out the linters which are not found by PATH.
	SkipLinters string
	// Scripts are put on its PATH, by their names.
	Scripts map[string]string
	// Programs are the shell's patterns for the test programs that a runner builds, and hands to the Keeper.
	Programs Words
	// ProgramArguments gives what makes a program that the Keeper kept run only these tests, or all if there are none.
	ProgramArguments func(names []string) []string
	// BuildsEachTime means that a second run of the same code compiles it again.
	BuildsEachTime bool
}

// Switch is what a site does when it is switched on.
type Switch int

// The switches.
const (
	// NoSite is for a node with nothing to mark.
	NoSite Switch = iota
	// Constant is for a value that is fixed before the program runs, and so gets no mark.
	Constant
	// MarkOnly changes nothing.
	MarkOnly
	// Flip makes a condition its opposite.
	Flip
	// Stop makes a loop's condition false.
	Stop
	// Alter gives another value of the same type, or else none.
	Alter
	// Skip leaves out a statement.
	Skip
	// Replace takes another condition, which the wrap calls $OTHER.
	Replace
)

// Site is a piece of code that is marked when it runs, and can be switched.
type Site struct {
	Node   *syntax.Node
	Switch Switch
	// Wrap, if set, is used in place of the language's usual one. Lead goes before the node that holds the site.
	Wrap Wrap
	Lead string
}

// Wrap is the text before and after a site.
type Wrap struct{ Before, After string }

// Insertion is text to put at an offset of a file.
type Insertion struct {
	At   int
	Text string
}

// SiteAt gives a site, or none if the node is nil.
func SiteAt(n *syntax.Node, s Switch) Site {
	if n == nil {
		return Site{}
	}
	return Site{Node: n, Switch: s}
}

// IsComparison reports whether a node compares two values by their order.
func IsComparison(n *syntax.Node) bool {
	return n != nil && len(n.Children) == 3 && n.Children[0].Named && n.Children[1].Is("<", "<=", ">", ">=")
}

// StartsItsLine reports whether only white space stands before a node on its line.
func StartsItsLine(n *syntax.Node) bool {
	before := n.Source[:n.Start]
	return strings.TrimSpace(before[strings.LastIndexByte(before, '\n')+1:]) == ""
}
