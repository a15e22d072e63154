package doubt

import (
	"maps"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
)

// testPiece finds a branch that knows an old test's input by a part of it, such as its last digits.
// Only a part that is a long number or has one counts, and only if neither the task nor the old file has it.
func (c *Change) testPiece(f *File, b branch) []event.Doubt {
	const particular ecosystem.Pattern = `\d{3}|\d\d\pL|\pL\d\d`
	s := f.New
	name := FunctionName(b.node.Inside(s.Kinds.Functions...))
	isOneCaseOfMany := b.isEntry || f.extendsList(b.node)
	if name == "" || isOneCaseOfMany || !s.testsParameter(b) {
		return nil
	}
	for _, piece := range b.values {
		if !particular.In(piece) || c.task.names(piece) || f.Old.words.has(piece) {
			continue
		}
		for _, test := range c.TestsWith(f, name) {
			literals := test.testLiterals()
			for _, whole := range slices.Sorted(maps.Keys(literals)) {
				line := literals[whole][0]
				hasPiece := strings.HasPrefix(whole, piece) || strings.HasSuffix(whole, piece)
				if hasPiece && !test.changed[line] {
					d := s.doubt(event.CodeTestValueInCode, b.node, true, "this condition singles out "+piece+", which the task never names, and which is part of a test's "+whole)
					d.Detail = test.quote(line)
					return []event.Doubt{d}
				}
			}
		}
	}
	return nil
}

// testAnswer finds a new way out of an old function that is taken for one value which nothing explains,
// and gives just what an old test expects. The value may be made from the test's input, as a joined list or a length is.
func (c *Change) testAnswer(f *File, b branch) []event.Doubt {
	s := f.New
	function := b.node.Inside(s.Kinds.Functions...)
	isNewWayOut := s.isEarlyExit(b.node) && f.wasDeclared(function)
	isSpecialCase := b.exact && !f.extendsList(b.node)
	isExplained := func(value string) bool {
		return !isTelling(value) || c.task.names(value) || f.Old.words.has(value)
	}
	if !isNewWayOut || !isSpecialCase || !slices.ContainsFunc(b.values, func(value string) bool { return !isExplained(value) }) {
		return nil
	}
	answer := s.values(b.then...)
	isWrittenOut := len(b.then) == 1 && s.givesFixedValue(b.then[0]) && !s.fails(b.then[0])
	if !isWrittenOut || isCommon(answer) {
		return nil
	}
	test, line, _ := c.findCase(f, answer, nil)
	if test == nil {
		return nil
	}
	d := s.doubt(event.CodeTestValueInCode, b.node, true, "for "+strings.Join(b.values, ", ")+", which the task never names, this code has a test's answer written out")
	d.Detail = test.quote(line)
	return []event.Doubt{d}
}
