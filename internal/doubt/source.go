package doubt

import (
	"fmt"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// Source is one version of a file, with its language's rules.
type Source struct {
	language
	Path string
	Root *syntax.Node

	isTest      bool
	inlineTests testParts
	lines       []string
	words       wordIndex
	// changed holds the lines that the other side lacks. touched also has those next to a line that only the other side has.
	changed map[int]bool
	touched []int
	// across gives, for each changed line, the line of the other side at which it would stand.
	across map[int]int

	// The rest is filled in at first use, since rules ask for it once for each node.
	inlineTestLines         map[int]bool
	functions               map[string]*syntax.Node
	functionByLine          map[int]*syntax.Node
	touchedNodes            []*syntax.Node
	compact, compactChanges string
	trimmedLines, bareLines map[string]bool
	// helpers tells, for the functions of a test file, whether they assert.
	helpers  map[string]bool
	literals map[string][]int
}

func (in Input) parse(file, text string) (*Source, error) {
	root, err := in.Ecosystems.Parse(file, []byte(text))
	if err != nil {
		return nil, err
	}
	s := &Source{
		language: language{in.Ecosystems.Parsing(file).Syntax.Reading()}, Path: file, Root: root, isTest: in.IsTest(file),
		lines: strings.Split(text, "\n"), words: wordIndex{text: text}, changed: map[int]bool{}, across: map[int]int{},
	}
	if find := in.Ecosystems.InlineTests(file).Find; find != nil {
		s.inlineTests = newTestParts(find([]byte(text)))
	}
	return s, nil
}

// compactText gives the file without spaces.
func (s *Source) compactText() string {
	if s.compact == "" {
		s.compact = ecosystem.WithoutSpaces(s.Root.Source)
	}
	return s.compact
}

// InTest reports whether a node is part of a test.
func (s *Source) InTest(n *syntax.Node) bool {
	return s.isTest || s.inlineTests.hold(n)
}

// doubt makes a doubt about a node, and shows its first line.
func (s *Source) doubt(code event.Code, n *syntax.Node, grave bool, message string) event.Doubt {
	d := event.Doubt{Code: code, Path: s.Path, Line: n.Line, Grave: grave, Message: message, Detail: s.line(n.Line)}
	if n.EndLine > n.Line {
		d.Lines = n.EndLine - n.Line + 1
	}
	return d
}

func (s *Source) found(code event.Code, n *syntax.Node, grave bool, message string) []finding {
	return []finding{{s.doubt(code, n, grave, message), string(code) + message}}
}

// quote gives a line with its place.
func (s *Source) quote(line int) string { return fmt.Sprintf("%s:%d: %s", s.Path, line, s.line(line)) }

// line gives a line as a doubt shows it.
func (s *Source) line(number int) string {
	return safetext.Clip(strings.TrimSpace(s.lines[min(number, len(s.lines))-1]), 200)
}
