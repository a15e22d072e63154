package verify

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/runwarrant/runwarrant/internal/ecosystem/all"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/probe"
)

func TestWhatEachIntentOwes(t *testing.T) {
	of := func(kinds ...fileKind) (files []sortedFile) {
		for _, kind := range kinds {
			files = append(files, sortedFile{path: fmt.Sprint(kind), kind: kind})
		}
		return files
	}
	tested := of(codeFile, testFile)
	missed := []event.Doubt{{Code: event.CodeNotHeld}}
	const unmet = event.CodeIntentUnmet
	for i, c := range []struct {
		intent string
		shown  shown
		given  event.Code
		// want lists the doubts that are left, with ! after a grave one.
		want event.Code
	}{
		{"", shown{files: of(commentedFile), byAgent: true}, "", event.CodeOnlyComments + "!"},
		{"", shown{files: of(commentedFile, testFile, documentFile), byAgent: true}, "", "only_comments!"},
		{"", shown{files: of(commentedFile)}, "", "only_comments"},
		{"", shown{files: of(commentedFile, otherFile), byAgent: true}, "", ""},
		{"", shown{files: of(documentFile), byAgent: true}, "", ""},
		{"", shown{files: of(commentedTest, testFile), byAgent: true}, "", ""},
		{"", shown{files: of(commentedFile), task: "Round up."}, "", "only_comments!"},
		{"", shown{files: of(commentedFile), task: "Fix a typo.", byAgent: true}, "", ""},
		{"", shown{files: of(testFile, documentFile), task: "Round up."}, "", event.CodeOnlyTests + "!"},
		{"", shown{files: of(testFile), task: "Add a test for rounding."}, "", ""},
		{"", shown{files: of(testFile)}, "", ""},
		{"", shown{files: tested, task: "Round up.", red: noRed}, event.CodeNothingRed, "nothing_red"},
		{"", shown{files: tested, task: "Simplify the rounding.", red: noRed}, event.CodeNothingRed, ""},
		{"", shown{files: tested, red: noRed}, event.CodeNothingRed, "nothing_red"},
		{"fix", shown{files: tested, red: redByRunning}, event.CodeCanBeUndone, "can_be_undone"},
		{"fix", shown{files: tested, red: redByMissingName}, "", unmet + "!"},
		{"fix", shown{files: tested, red: noRed}, event.CodeNothingRed, unmet + "!"},
		{"fix", shown{files: tested}, "", unmet + "!"},
		{"fix", shown{files: of(testFile), red: redByRunning}, "", unmet + "!"},
		{"feature", shown{files: tested, addsTest: true, red: redByMissingName, proof: event.Proof{Held: 1, Run: 1}}, event.CodeNotHeld, "not_held"},
		{"feature", shown{files: tested, addsTest: true, red: redByMissingName, proof: event.Proof{Held: 1}}, event.CodeNotRun, "not_run!"},
		{"feature", shown{files: tested, addsTest: true, red: redByMissingName, proof: event.Proof{Run: 2}}, "", unmet + "!"},
		{"feature", shown{files: of(codeFile)}, "", unmet + "!"},
		{"", shown{files: of(codeFile), ranTests: true, task: "It should return 3."}, event.CodeNothingRed, "nothing_red!"},
		{"", shown{files: of(codeFile), task: "It should return 3."}, event.CodeNothingRed, "nothing_red"},
		{"", shown{files: of(codeFile), ranTests: true, task: "Mend the race."}, event.CodeNothingRed, "nothing_red"},
		{"refactor", shown{files: of(codeFile), red: noRed}, event.CodeCanBeUndone, ""},
		{"refactor", shown{files: of(codeFile)}, event.CodeResultChanged, "result_changed!"},
		{"refactor", shown{files: of(codeFile)}, event.CodeExportChanged, "export_changed!"},
		{"refactor", shown{files: tested, red: redByRunning}, "", unmet + "!"},
		{"refactor", shown{files: []sortedFile{{kind: testFile, rewritesTests: true}}}, "", unmet + "!"},
		{"tests", shown{files: of(testFile), addsTest: true}, event.CodeNothingRed, ""},
		{"tests", shown{files: of(testFile), addsTest: true, newlyRun: probe.NewlyRun{Held: 1, Missed: 2, Doubts: missed}}, "", "not_held!"},
		{"tests", shown{files: of(testFile), addsTest: true, newlyRun: probe.NewlyRun{Held: 1, Missed: 1, Doubts: missed}}, "", "not_held"},
		{"tests", shown{files: tested, addsTest: true}, "", unmet + "!"},
		{"tests", shown{files: of(commentedTest), addsTest: true}, "", unmet + "!"},
		{"docs", shown{files: of(commentedFile, documentFile), byAgent: true}, event.CodeNotOpened, ""},
		{"docs", shown{files: of(documentFile, otherFile)}, "", unmet + "!"},
	} {
		var given []event.Doubt
		if c.given != "" {
			given = append(given, event.Doubt{Code: c.given})
		}
		var got []string
		for _, d := range debtOf(c.intent).weigh(c.shown, given) {
			got = append(got, string(d.Code)+map[bool]string{true: "!"}[d.Grave])
		}
		if strings.Join(got, " ") != string(c.want) {
			t.Errorf("case %d, intent %q: the doubts are %q, want %q", i, c.intent, got, c.want)
		}
	}
}

func TestCommentsAndLayoutAreNoChangeOfCode(t *testing.T) {
	for _, c := range []struct {
		file, before, after string
		// line is 0 where the code is the same.
		line int
	}{
		{"a.js", "f(a,b)\n", "// why\nf(\n  a, /* and */\n  b,\n);\n", 0},
		{"a.js", "f('a b')\n", "// why\nf('a  b')\n", 2},
		{"a.js", "f('//a')\n", "f('//b')\n", 1},
		{"a.js", "f()\ng()\n", "f()\n// g()\n", 2},
		{"a.py", "def f():\n    return 1\n", "\ufeffdef f():\r\n  \"\"\"Gives 1.\"\"\"\r\n  return 1 # one\r\n", 0},
		{"a.py", "if a:\n    f()\n    g()\n", "if a:\n    f()\ng()\n", 3},
		{"a.go", "package a\nvar s = \"a\\n\"\n", "// Package a.\npackage a\n\nvar s = \"a\\n\"\n", 0},
		{"a.go", "package a\n", "//go:build linux\npackage a\n", 1},
		{"a.rs", "fn f() -> char { 'a' }\n", "/// Gives a.\nfn f() -> char {\n    'a'\n}\n", 0},
		{"a.rs", "fn f() -> char { 'a' }\n", "fn f() -> char { 'b' }\n", 1},
		{"a.sh", "f\n", "# why\n\nf\n", 0},
		{"a.sh", "echo ${#a}\n", "echo ${#b}\n", 1},
	} {
		line, differs := firstChangeOfCode(all.Ecosystems(), c.file, []byte(c.before), []byte(c.after))
		if differs != (c.line > 0) || differs && line != c.line {
			t.Errorf("%s from %q to %q: differs is %v at line %d, want line %d", c.file, c.before, c.after, differs, line, c.line)
		}
	}
}

func TestAPlanIsReadAsModelsWriteIt(t *testing.T) {
	files := []sortedFile{{path: "src/a.go"}, {path: "src/a_test.go", kind: testFile}}
	for _, entry := range []string{"src/a.go", "./src/a.go", "/repo/src/a.go", "`src/a.go:12`: why", "src/a.go (new)", "src/", "src/*.go"} {
		if doubts := outsidePlan(files, []string{entry}, "/repo"); len(doubts) > 0 {
			t.Errorf("%q gives %+v", entry, doubts)
		}
	}
	for _, entry := range []string{"src/a", "b.go: unlike src/a.go", "a.go", ""} {
		want := []event.Doubt{files[0].graveDoubt(event.CodeOutsidePlan, "the approved plan does not list this file")}
		if doubts := outsidePlan(files, []string{entry}, "/repo"); !slices.Equal(doubts, want) {
			t.Errorf("%q gives %+v", entry, doubts)
		}
	}
}

func TestWhatAHeldOutCheckShowsOfAnIntentStaysHeldOut(t *testing.T) {
	for _, heldOut := range []bool{true, false} {
		doubts := owedByFix(shown{files: []sortedFile{{kind: codeFile}}, red: noRed, hasHeldOut: heldOut})
		if len(doubts) != 1 || doubts[0].HeldOut != heldOut {
			t.Errorf("with a held-out check %v, the doubts are %+v", heldOut, doubts)
		}
	}
}
