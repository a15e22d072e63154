// Package compare calls changed functions on the old and on the new code, and doubts the results that differ.
//
// It reads the arguments that the tests give a function, where they are written out as plain values, and
// makes more inputs near them. A driver in the project's own language makes the calls, in a sandbox. Each
// side runs twice, the old code before and after the new, and a function that ever disagrees with itself
// gives no doubt. It calls no methods, and sees only what a function returns or raises. Finding nothing
// shows nothing: a driver that does not build, or runs out of time, is silent.
package compare

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/runwarrant/runwarrant/internal/doubt"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// The budget of one change. The time is the Runner's to bound.
const (
	maxFunctions = 8
	maxInputs    = 150
	maxSeeds     = 50
)

// Runner runs a script for sh in a sandbox, on the old or the new tree with more files, and gives what it prints.
type Runner func(ctx context.Context, onNew bool, script string, files map[string][]byte) (stdout []byte)

// subject is a function that is compared.
type subject struct {
	doubt.Pair
	file     *doubt.File
	language *ecosystem.Ecosystem
	// changed is the changed function: this one, or a function or variable that it uses.
	changed doubt.Pair
	// inputs start with the tests' own.
	inputs []input
	// allRead means that the arguments of every call in the tests are among the inputs.
	allRead bool
}

// input is one list of arguments.
type input struct {
	arguments []any
	// seed is the index of the test's input that it was made from. For a test's input, it is its own.
	seed int
}

// Doubts compares the changed functions that it can.
func Doubts(ctx context.Context, change *doubt.Change, run Runner) (doubts []event.Doubt) {
	subjects := findSubjects(change)
	if len(subjects) == 0 {
		return nil
	}
	before := observe(ctx, run, subjects, false, plain, asTest)
	if len(before[0]) == 0 {
		return nil
	}
	after := observe(ctx, run, subjects, true, plain, asTest, plain)
	seen := observations{old: before[0], oldAsTest: before[1], new: after[0], newAsTest: after[1], newAgain: after[2], oldAgain: before[0]}
	if len(judgeAll(change, subjects, seen)) == 0 {
		return nil
	}
	// Only a run after the new code's shows that the clock is not the cause.
	seen.oldAgain = observe(ctx, run, subjects, false, plain)[0]
	return judgeAll(change, subjects, seen)
}

// findSubjects gives the changed functions, and the callers in their files, that the tests call with plain values.
func findSubjects(change *doubt.Change) (subjects []*subject) {
	for _, f := range change.Files {
		language := change.Ecosystems.Parsing(f.Path)
		if language.Syntax.Comparing == nil {
			continue
		}
		rules := language.Syntax.Comparing()
		for _, s := range reaching(f) {
			if len(subjects) == maxFunctions {
				return subjects
			}
			if !s.New.Is(f.New.Kinds.Functions...) || !rules.Callable(s.Old) || !rules.Callable(s.New) {
				continue
			}
			var seeds [][]any
			seeds, s.allRead = readSeeds(change, f, s.Pair, rules)
			if len(seeds) > 0 {
				s.language, s.inputs = language, near(seeds, landmarks(f, s.changed, rules))
				subjects = append(subjects, s)
			}
		}
	}
	return subjects
}

// reaching gives a file's changed functions and variables, and then those of its old functions that use them.
func reaching(f *doubt.File) (found []*subject) {
	for _, pair := range f.ChangedFunctions() {
		if ecosystem.Compact(pair.Old) != ecosystem.Compact(pair.New) || pair.Old.EndLine-pair.Old.Line == pair.New.EndLine-pair.New.Line {
			found = append(found, &subject{Pair: pair, file: f, changed: pair})
		}
	}
	for _, pair := range f.ChangedVariables() {
		found = append(found, &subject{Pair: pair, file: f, changed: pair})
	}
	if len(found) == 0 {
		return nil
	}
	before, after := f.Old.Functions(), f.New.Functions()
	keys := slices.Sorted(maps.Keys(after))
	const mostLookedAt = 4 * maxFunctions
	for i := 0; i < min(len(found), mostLookedAt); i++ {
		for _, key := range keys {
			isFound := slices.ContainsFunc(found, func(s *subject) bool { return s.New == after[key] })
			if before[key] != nil && !isFound && f.New.Mentions(after[key].Child("body"), found[i].Name) {
				found = append(found, &subject{Pair: doubt.Pair{Name: doubt.FunctionName(after[key]), Old: before[key], New: after[key]}, file: f, changed: found[i].changed})
			}
		}
	}
	return found[:min(len(found), mostLookedAt)]
}

// A pass makes every call once.
type pass bool

const (
	plain  pass = false
	asTest pass = true
)

// call names one call of one subject.
type call struct{ subject, input int }

// result is a driver's outcome and text.
type result struct{ outcome, text string }

type results map[call]result

// observe runs the passes on one side, in one sandbox.
func observe(ctx context.Context, run Runner, subjects []*subject, onNew bool, passes ...pass) []results {
	var languages []*ecosystem.Ecosystem
	targets := map[*ecosystem.Ecosystem][]ecosystem.Target{}
	for id, s := range subjects {
		t := ecosystem.Target{ID: id, File: s.file.Path, Name: s.Name, Function: map[bool]*syntax.Node{false: s.Old, true: s.New}[onNew]}
		for _, in := range s.inputs {
			t.Inputs = append(t.Inputs, in.arguments)
		}
		if targets[s.language] == nil {
			languages = append(languages, s.language)
		}
		targets[s.language] = append(targets[s.language], t)
	}
	files, script := map[string][]byte{}, ""
	for _, language := range languages {
		rules := language.Syntax.Comparing()
		driver := rules.Driver(targets[language])
		maps.Copy(files, driver.Files)
		script += driver.Build + "\n"
		for i, p := range passes {
			signs := map[pass]string{asTest: "export RUNWARRANT_AS_TEST=1 " + rules.TestSigns}[p]
			script += "echo; echo @@pass " + strconv.Itoa(i) + "\n(" + signs + "\n" + driver.Run + "\n) </dev/null\n"
		}
	}
	return readResults(string(run(ctx, onNew, script, files)), len(passes))
}

func readResults(output string, passes int) []results {
	all := make([]results, passes)
	for i := range all {
		all[i] = results{}
	}
	current := results{}
	for line := range strings.Lines(output) {
		line, isWhole := strings.CutSuffix(line, "\n")
		fields := strings.SplitN(line, " ", 5)
		numbers := [2]int{-1, -1}
		for i := range min(2, len(fields)-1) {
			if n, err := strconv.Atoi(fields[i+1]); err == nil {
				numbers[i] = n
			}
		}
		switch {
		case !isWhole || numbers[0] < 0:
		case fields[0] == "@@pass" && numbers[0] < passes:
			current = all[numbers[0]]
		case fields[0] == "@@result" && len(fields) == 5:
			current[call{numbers[0], numbers[1]}] = result{fields[3], fields[4]}
		}
	}
	return all
}
