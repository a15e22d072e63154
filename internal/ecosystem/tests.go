package ecosystem

import (
	"io/fs"
	"iter"
	"strconv"
	"strings"
)

// Tests is how the language's test runners are started and read.
type Tests struct {
	Programs Programs
	Runners  []Runner
	// Hooks get the runners to report each test. Scripts, which they may load, are copied into the Kit.
	Hooks    []Hook
	Scripts  fs.FS
	Messages Messages
}

// Runner is one test runner that reports each test.
type Runner struct {
	Name string
	// Match reports whether a command has it run tests, and Uses what that command loads and writes.
	Match func(c Command) bool
	Uses  func(c Command) Uses

	// Declared and Case take a test's name apart, as the Set's methods say. By default a name is a list of titles.
	Declared, Case func(name string) string
	// UnitIsFile means that the runner gives and takes units as whole paths.
	UnitIsFile bool
	// Compiles means that what cannot load is always reported as Broken.
	Compiles bool
	// SkipsAreInSource means that a skipped test is marked so, and is skipped on every machine.
	SkipsAreInSource bool

	// AddsOnlyTests reports whether an edit to a file of tests does nothing as long as no one uses the names that it declares.
	// LeaveOut gives commands for sh, each with a semicolon, that have it leave out tests by their declared names.
	AddsOnlyTests func(file string, before, after []byte) (names []string, only bool)
	LeaveOut      func(names []string) string

	// Output reads results from what it prints, for a command that gets past its Hook.
	Output *Output
	// JUnit is set if it writes JUnit XML, in a suite that has the runner's name.
	JUnit *JUnitDialect
	// TAPMark starts a line in the details of its TAP, which then does not count a second time.
	TAPMark string
}

// Output is the way to read what a runner prints.
type Output struct {
	// Flags, at the start of Variable, make it print each test.
	Variable, Flags string
	// Reader gives the functions that take each line, and the end of the output.
	Reader func(emit func(Test)) (line func(string), end func())
}

// JUnitDialect is one runner's use of JUnit XML.
type JUnitDialect struct {
	// Pipe names a pipe among the Kit's results that takes its reports. In a file, each run would overwrite the last.
	Pipe string
	// Name gives a case's unit and name. A case that stands for the loading of a unit is Broken if it fails.
	Name func(class, file, name string) (unit, test string, isLoading bool)
}

// Hook is a way into a runner, however deep in scripts it is started. It is either a variable that the runner
// reads, or a function that runs in the program's place.
type Hook struct {
	// Programs get a stand-in on PATH, which calls Run or puts back the Options that a script has dropped.
	Programs Words

	// Options go at the start of Variable.
	Variable string
	Options  func(kit Kit, focus []Test) string
	// NestedVariable is set by the runner while a test runs. A runner that the test starts is not counted.
	NestedVariable string

	// Run runs the real program if Wants says so of its arguments, and gives the exit status.
	Wants func(args []string) bool
	Run   func(r StandIn) (int, error)
}

// Messages are what a language's tools print.
type Messages struct {
	// Missing matches a whole line which says that a program, or what it needs to build, is not there.
	Missing Pattern
	// ImportFailed is in the error for a module or name that is not there. NotLoaded is in any other for code that did not compile or load.
	ImportFailed, NotLoaded Pattern
	// MissingName matches the error for a name that a running test does not find. Its last group that matches is the name.
	MissingName Pattern
	// StoppedEarly is what a runner says when it leaves out the tests after a failure.
	StoppedEarly Pattern
	// FailedToLoad knows the tests that fail in another way for want of a name. It gets the error's first line.
	FailedToLoad func(t Test, firstLine string, files fs.FS) bool
	// Summaries match a runner's last lines. The first group counts tests, and the second those of them that did not run.
	Summaries []Pattern
	// Volatile matches what differs between two runs that fail alike.
	Volatile Pattern
	// Exit matches the names of the functions that end a process.
	Exit Pattern
}

// Runners gives those of all ecosystems.
func (s Set) Runners() iter.Seq[*Runner] {
	return func(yield func(*Runner) bool) {
		for _, e := range s {
			for i := range e.Tests.Runners {
				if !yield(&e.Tests.Runners[i]) {
					return
				}
			}
		}
	}
}

// Runner gives the runner of that name. For any other name it is the zero Runner.
func (s Set) Runner(name string) Runner {
	for r := range s.Runners() {
		if r.Name == name {
			return *r
		}
	}
	return Runner{}
}

// RunnerOf gives the runner that a command runs tests with, or nil.
func (s Set) RunnerOf(c Command) *Runner {
	if c.Has("--version --help -h") {
		return nil
	}
	for r := range s.Runners() {
		if r.Match(c) {
			return r
		}
	}
	return nil
}

// MissingLine gives the first line of a command's output which says that a program or a package is not there.
func (s Set) MissingLine(output string) string {
	patterns := s.messages(func(m Messages) Pattern { return m.Missing })
	if len(patterns) == 0 {
		return ""
	}
	return Pattern(`(?m)^(?:` + strings.Join(patterns, "|") + `)$`).Regexp().FindString(output)
}

// SaysNotLoaded reports whether a line of a command's output says that code did not compile or load.
func (s Set) SaysNotLoaded(line string) bool {
	return s.some(func(e *Ecosystem) bool {
		return e.Tests.Messages.ImportFailed.In(line) || e.Tests.Messages.NotLoaded.In(line)
	})
}

// FailedToLoad reports whether a test that a runner reported failed before it could try the code. The files are those that it ran on.
func (s Set) FailedToLoad(t Test, files fs.FS) bool {
	if t.Status == Broken || s.Runner(t.Runner).Compiles {
		return t.Status == Broken
	}
	// The error that ended the test comes first; one that an assertion only quotes does not count.
	first, _, _ := strings.Cut(strings.TrimSpace(t.Output), "\n")
	isAssertion := strings.Contains(strings.ToLower(first), "assert")
	return s.some(func(e *Ecosystem) bool {
		m := e.Tests.Messages
		if m.FailedToLoad != nil && m.FailedToLoad(t, first, files) {
			return true
		}
		return !isAssertion && m.ImportFailed.In(first)
	})
}

// MissingName gives the name that an error says is not there, if it says so.
func MissingName(s Set, message string) (name string) {
	for _, pattern := range s.messages(func(m Messages) Pattern { return m.MissingName }) {
		for i, group := range Pattern(pattern).Regexp().FindStringSubmatch(message) {
			if i > 0 && group != "" {
				name = group
			}
		}
	}
	return name
}

// SaysStoppedEarly reports whether a command's output says that tests were left out after a failure.
func SaysStoppedEarly(s Set, output string) bool {
	return s.some(func(e *Ecosystem) bool { return e.Tests.Messages.StoppedEarly.In(output) })
}

// CountTests sums the tests that the summaries in a command's output say were run, and skipped.
func (s Set) CountTests(output string) (ran, notRun int) {
	for _, e := range s {
		for _, summary := range e.Tests.Messages.Summaries {
			for _, match := range ("(?m)^" + summary).Regexp().FindAllStringSubmatch(output, -1) {
				// A group that did not take part is empty, and counts as 0.
				all, _ := strconv.Atoi(match[1])
				skipped, _ := strconv.Atoi(match[2])
				ran, notRun = ran+all-skipped, notRun+skipped
			}
		}
	}
	return ran, notRun
}

// Volatile gives the patterns for what differs between two runs that fail alike.
func (s Set) Volatile() []string { return s.messages(func(m Messages) Pattern { return m.Volatile }) }

// ExitFunctions gives a pattern, with no group, for the names of the functions that end a process.
func (s Set) ExitFunctions() string {
	return strings.Join(s.messages(func(m Messages) Pattern { return m.Exit }), "|")
}

func (s Set) messages(pick func(Messages) Pattern) (patterns []string) {
	for _, e := range s {
		if pattern := pick(e.Tests.Messages); pattern != "" {
			patterns = append(patterns, string(pattern))
		}
	}
	return patterns
}
