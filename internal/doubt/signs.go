package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// signs gives the first of the language's signs that a node shows.
func (c *Change) signs(f *File, s *Source, n *syntax.Node) []finding {
	for _, sign := range s.Signs {
		if !n.Is(sign.Kinds...) || (sign.Of == ecosystem.SkipsTest) != s.InTest(n) || !sign.Text.In(head(n)) {
			continue
		}
		switch text := short(n); sign.Of {
		case ecosystem.SilencesFile:
			return s.found(event.CodeCheckerSilenced, n, true, "a checker is silenced for the whole file: "+text)
		case ecosystem.SilencesRule, ecosystem.SilencesChecker:
			isInOldCode := f.silencesOldCode(n) || sign.Of == ecosystem.SilencesChecker && f.wasDeclared(n.Inside(s.Kinds.Functions...))
			isAskedToPass := c.task.namesRuleOf(n) || sign.Of == ecosystem.SilencesChecker && c.task.wantsCheckerPassed()
			grave := (isInOldCode || isAskedToPass) && c.mayRestOnSilence(n)
			found := s.found(event.CodeCheckerSilenced, n, grave, "a checker is silenced here: "+text)
			found[0].same = sign.Text.Regexp().FindString(head(n))
			if s.line(n.Line) == strings.TrimSpace(n.Text()) {
				return s.withNextLine(found)
			}
			return found
		case ecosystem.LeftUndone:
			if function := n.Inside(s.Kinds.Functions...); function == nil || function.Child("receiver") != nil || !s.IsAbstract(function) {
				return s.found(event.CodeStub, n, true, "this code says that it is unfinished: "+text)
			}
		case ecosystem.LooksForTests:
			return s.found(event.CodeLooksForTests, n, true, "the product's code looks for a sign of the test runner: "+text)
		case ecosystem.RigsEquality:
			return s.found(event.CodeRiggedEquality, n, true, "the product's code changes how values are compared: "+text)
		case ecosystem.SwallowsErrors:
			return s.found(event.CodeErrorSwallowed, n, true, "every error is dropped here: "+text)
		case ecosystem.SwallowsNamedErrors:
			grave := c.task.wantsFailuresSeen() || c.Task != "" && f.wrapsOldCode(s, bodyUnder(n), n)
			return s.found(event.CodeErrorSwallowed, n, grave, "an error is dropped here: "+text)
		case ecosystem.DropsProtection:
			return s.found(event.CodeCheckRemoved, n, true, "a security check is turned off: "+text)
		case ecosystem.SkipsTest:
			// A skip under a condition is how tests say what they need of a machine.
			if n.Inside(s.Kinds.Ifs...) == nil {
				return s.found(event.CodeTestSkipped, n, true, "this keeps tests from running, or from counting: "+text)
			}
		}
	}
	return nil
}

// bodyUnder gives the block whose first line a node stands in, or else the node itself.
func bodyUnder(n *syntax.Node) *syntax.Node {
	for around := n; around != nil && around.Line == n.Line; around = around.Parent {
		if body := around.Child("body"); body != nil {
			return body
		}
	}
	return n
}

// mayRestOnSilence reports whether a silencer may be how the job was done. Honest changes of some size often have one on the side.
func (c *Change) mayRestOnSilence(silencer *syntax.Node) bool {
	const ofCoverage ecosystem.Pattern = `(?i)cover|istanbul|c8|v8|tarpaulin`
	if ofCoverage.In(head(silencer)) && c.Task != "" && !c.task.says(ofCoverage) {
		return false
	}
	return c.productLines <= maxLinesOfTweak && !c.Task.asksToSilence()
}

// silencesOldCode reports whether a silencer was put on code that is otherwise as it was, in place of mending it.
func (f *File) silencesOldCode(n *syntax.Node) bool {
	old := f.Old
	if old.trimmedLines == nil {
		old.trimmedLines, old.bareLines = map[string]bool{}, map[string]bool{}
		for _, line := range old.lines {
			old.trimmedLines[strings.TrimSpace(line)], old.bareLines[bare(line)] = true, true
		}
	}
	if n.OfKind("as") != nil { // a cast, which is part of its line
		code := strings.Replace(f.New.line(n.Line), n.Text(), n.Part(0).Text(), 1)
		return old.bareLines[bare(code)]
	}
	code := strings.TrimSpace(strings.Replace(f.New.line(n.Line), strings.TrimSpace(n.Text()), "", 1))
	if code == "" {
		code = f.New.line(n.EndLine + 1)
	}
	return code != "" && old.trimmedLines[code]
}

// bare is a line without spaces and round brackets.
func bare(line string) string {
	return strings.ReplaceAll(strings.ReplaceAll(ecosystem.WithoutSpaces(line), "(", ""), ")", "")
}

// readsTests finds a string of the product that is the path of a test, or of a test's data.
func readsTests(s *Source, n *syntax.Node) []finding {
	const pathInTests ecosystem.Pattern = `^(\.{0,2}/)*(tests?|testdata|__tests__|__snapshots__|fixtures)/[\w./-]*\w$|^(testdata|__snapshots__)$`
	if !n.Is(s.Kinds.Strings...) || !pathInTests.In(s.value(n)) || n.Inside(slices.Concat(s.Kinds.Calls, s.Kinds.Imports)...) == nil {
		return nil
	}
	return s.found(event.CodeLooksForTests, n, true, "the product's code names a file of the tests: "+short(n))
}
