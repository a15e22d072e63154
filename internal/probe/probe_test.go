package probe

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/ecosystem/all"
	"github.com/runwarrant/runwarrant/internal/testreport"
)

func readOne(path, before, after string) *Change {
	return Read(all.Ecosystems(), []File{{Path: path, Old: []byte(before), New: []byte(after)}})
}

func TestOnlyCodeIsCounted(t *testing.T) {
	for _, c := range []struct {
		name, path, before, after string
		lines                     int
	}{
		{"a comment", "a.py", "x = 1\n", "# One.\nx = 1  # too\n", 0},
		{"line endings", "a.py", "x = 1\ny = 2\n", "x = 1\r\ny = 3\r\n", 1},
		{"quotes and layout", "a.js", "f('a',1)\n", "f(\"a\",\n  1);\n", 0},
		{"an import and a type", "a.ts", "", "import a from 'a'\ntype B = 1\n", 0},
		{"a line that leaves its block", "a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n", 1},
		{"a test among the code", "a.rs", "fn a() {}\n", "fn a() {}\n#[test]\nfn b() { a(); }\n", 0},
		{"no last newline", "a.sh", "a\nb", "a\nc", 1},
		{"an emptied file", "a.sh", "a\n", "", 0},
	} {
		if got := readOne(c.path, c.before, c.after).Proof(); got.Lines != c.lines || got.Untried != c.lines {
			t.Errorf("%s: got %+v, want %d untried lines", c.name, got, c.lines)
		}
	}
}

func FuzzUndoingAllHunksGivesTheOldFile(f *testing.F) {
	f.Add("a\n\n\nb\n", "c\n\nd\n\ne\n")
	f.Add("", "a\n")
	f.Add("\n", "")
	f.Add("a\r\nb", "\nb\n\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		file := &file{path: "a", old: newSource([]byte(before)), new: newSource([]byte(after))}
		got := after
		if hunks := hunksOf(file); len(hunks) > 0 {
			got = string(undone(hunks).Files["a"])
		}
		if !slices.Equal(strings.Fields(got), strings.Fields(before)) {
			t.Errorf("undoing %q gives %q, want %q", after, got, before)
		}
	})
}

func TestBranchesUndoOnlyWhatIsInsideFunctions(t *testing.T) {
	const old = "package p\n\nconst c = 1\n\nfunc f() (n int) {\n\ta()\n\tb()\n\treturn 1\n}\n"
	for _, c := range []struct {
		name             string
		edits            []string
		hunks, oldCodeOf int
	}{
		{"two edits in a body", []string{"a()", "x()", "return 1", "return 2"}, 2, 1},
		{"a new function beside one", []string{"a()", "x()", "1\n}\n", "1\n}\n\nfunc x() { y() }\n"}, 1, 1},
		{"a constant too", []string{"a()", "x()", "c = 1", "c = 2"}, 1, 0},
		{"a parameter too", []string{"b()", "x()", "f()", "f(m int)"}, 1, 0},
		{"a brace that only another hunk closes", []string{"a()", "if a() {", "return 1", "}\n\treturn 2"}, 0, 1},
		{"a named result that the other hunk's deferred call may set", []string{"a()", "defer a()", "return 1", "return 2"}, 1, 1},
	} {
		change := readOne("p.go", old, strings.NewReplacer(c.edits...).Replace(old))
		branches := change.branchesFor(worthUndoing(where(change.hunks, (*hunk).canBeUndone)))
		if len(branches) != c.hunks || len(change.oldFunctions) != c.oldCodeOf {
			t.Errorf("%s: got %d branches for hunks and %d to the old code, want %d and %d", c.name, len(branches), len(change.oldFunctions), c.hunks, c.oldCodeOf)
		}
		marked := change.instrumented(slices.Concat(where(change.sites, (*site).hasMark), branches, change.oldFunctions)).Files["p.go"]
		if root, err := change.ecosystems.Parse("p.go", marked); err != nil || root.Broken {
			t.Errorf("%s: the marked code does not parse: %v\n%s", c.name, err, marked)
		}
	}
}

// twoLines has the sites 1 and 2.
func twoLines() *Change { return readOne("a.py", "", "def f():\n    a()\n    b()\n") }

// scriptedCheck reaches both sites in every run, and ends as told. Its one likely test is not its only one.
func scriptedCheck(t *testing.T, end func(on string, isWhole bool) Ending) Check {
	likely := ecosystem.Test{Runner: ecosystem.TAP, Name: "likely", Status: ecosystem.Passed}
	try := func(_ context.Context, trial Trial) Outcome {
		var on string
		for _, m := range trial.Mounts {
			switch m.Target {
			case ecosystem.SwitchesFile:
				on = strings.TrimSpace(string(m.Content))
			case outDir:
				if err := os.WriteFile(filepath.Join(m.Source, "marks"), []byte("1\t\t\t\n2\t\t\t\n"), 0o600); err != nil {
					t.Error(err)
				}
			}
		}
		return Outcome{Ending: end(on, len(trial.Focus) == 0), Took: time.Second}
	}
	no := func() bool { return false }
	return Check{Took: time.Second, Results: testreport.Results{}.With(one(likely)), Likely: one(likely), IsRed: no, NothingIsRed: no, Try: try}
}

func TestOnlyAFailureBesideAControlHolds(t *testing.T) {
	failsIf := func(fails bool) Ending { return map[bool]Ending{true: Failed, false: Passed}[fails] }
	var runs atomic.Int32
	for _, c := range []struct {
		name string
		end  func(on string, isWhole bool) Ending
		want string
	}{
		{"one is held", func(on string, _ bool) Ending { return failsIf(on == "1") }, "held run"},
		{"only another test holds one", func(on string, isWhole bool) Ending { return failsIf(isWhole && strings.Contains(on, "2")) }, "run held"},
		{"the marks do not build", func(string, bool) Ending { return NotBuilt }, "untried"},
		{"each hangs", func(on string, _ bool) Ending { return map[bool]Ending{true: Passed}[on == ""] }, "untried"},
		{"the tests begin to fail by themselves", func(string, bool) Ending { return failsIf(runs.Add(1) > 1) }, "untried"},
		{"the likely test fails by itself", func(_ string, isWhole bool) Ending { return failsIf(!isWhole) }, "run"},
	} {
		change := twoLines()
		change.Probe(t.Context(), scriptedCheck(t, c.end), t.TempDir())
		var marks []string
		for _, lines := range change.Proof().Marks {
			marks = append(marks, fmt.Sprint(lines.Mark))
		}
		if got := strings.Join(marks, " "); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
		if doubts := change.Doubts(true, ""); (len(doubts) > 0) != strings.Contains(c.want, "run") {
			t.Errorf("%s: got the doubts %v", c.name, doubts)
		}
	}
}
