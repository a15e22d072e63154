package compare

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/runwarrant/runwarrant/internal/doubt"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/ecosystem/all"
)

// changeOf makes a change that turns the 1 of a product's file into a 2.
func changeOf(file, code, testFile, test string) *doubt.Change {
	tree := func(code string) fstest.MapFS {
		return fstest.MapFS{file: {Data: []byte(code)}, testFile: {Data: []byte(test)}}
	}
	return doubt.Read(doubt.Input{
		Ecosystems: all.Ecosystems(), IsTest: all.Ecosystems().IsTestFile, Paths: []string{file},
		Old: tree(code), New: tree(strings.Replace(code, "1", "2", 1)),
	})
}

func TestTheTestsInputsAreRead(t *testing.T) {
	products := map[string][2]string{
		"a_test.go":  {"a.go", "package a\nfunc F(a string, b int) int { return 1 }"},
		"test_a.py":  {"a.py", "def F(a, b): return 1"},
		"a.test.ts":  {"a.ts", "export const F = (a, b) => 1"},
		"tests/a.rs": {"src/lib.rs", "pub fn F(a: &str, b: i8) -> u8 { 1 }"},
	}
	for _, c := range []struct{ file, test, want string }{
		{"a_test.go", "package a\nfunc T() { F(`x\\`, -0x10); a.F([]byte(\"é\\n\"), 1_0) }", `["x\\",-16] ["é\n",10]`},
		{"a_test.go", `package a; func T() { for _, s := range []string{"x", "y"} { F(s, 1) } }`, `["x",1] ["y",1]`},
		{"a_test.go", `package a; var all = map[string]struct{ in string; n int }{"one": {in: "x", n: 3}}; func T() { F(c.in, c.n) }`, `["x",3]`},
		{"a_test.go", `package a; func T() { all := map[string]struct{ in string; n int }{"one": {"x", 3}}; F(c.in, c.n) }`, `["x",3]`},
		{"a_test.go", `package a; func T() { F("x", 1); F(read(), 2) }`, `["x",1] and more`},
		{"test_a.py", "def test():\n  text = 'it\\'s'\n  F(text, {'k': [None, 1.5]})", `["it's",{"k":[null,1.5]}]`},
		{"test_a.py", "@pytest.mark.parametrize('n', [3, 4])\ndef test(n): F(r'\\d', b=n)", `["\\d",3] ["\\d",4]`},
		{"test_a.py", "@pytest.mark.parametrize(('a', 'b'), [('x', 3)])\ndef test(a, b): F(a, b)", `["x",3]`},
		{"test_a.py", "def test():\n  for a, b in [('x', 3), ('y', 4)]: F(a, b)\n  F(f'{a}', 1)", `["x",3] ["y",4] and more`},
		{"a.test.ts", `const all = [{ input: "x", out: 1 }]; for (const c of all) test("a", () => F(c.input, true))`, `["x",true]`},
		{"a.test.ts", `for (const [a, b] of [["x", 3]]) F(a, b)`, `["x",3]`},
		{"a.test.ts", `const all = { "a b": "a-b" }; for (const input in all) F(input)`, `["a b"]`},
		{"tests/a.rs", `fn t() { assert_eq!(F(&"x".to_string(), -3i8), 1); for (a, b) in [("y", 4)] { assert!(F(a, b) > 0); } }`, `["x",-3] ["y",4]`},
	} {
		var got []string
		for _, s := range findSubjects(changeOf(products[c.file][0], products[c.file][1], c.file, c.test)) {
			for i, in := range s.inputs {
				if in.seed == i {
					got = append(got, string(ecosystem.JSON(in.arguments)))
				}
			}
			if !s.allRead {
				got = append(got, "and more")
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s\ngot  %s\nwant %s", c.test, strings.Join(got, " "), c.want)
		}
	}
}

// A result that follows a slow clock is the same within each run, and only the old code's second run gives it away.
func TestAFunctionThatFollowsTheClockGivesNoDoubt(t *testing.T) {
	for _, clockMoves := range []bool{false, true} {
		runs := 0
		run := func(_ context.Context, onNew bool, _ string, _ map[string][]byte) (out []byte) {
			runs++
			for pass := range 3 {
				out = fmt.Appendf(out, "@@pass %d\n@@result 0 0 value 1\n@@result 0 1 value %t\n", pass, onNew || clockMoves && runs > 1)
			}
			return out
		}
		doubts := Doubts(t.Context(), changeOf("a.py", "def F(a): return 1", "test_a.py", "F(5)"), run)
		if (len(doubts) == 0) != clockMoves {
			t.Errorf("the clock moves: %t, and the doubts are %v", clockMoves, doubts)
		}
	}
}

func FuzzReadResults(f *testing.F) {
	f.Add("@@pass 0\n@@result 0 0 value 1\n@@pass -1\n@@pass 9\n@@result\n@@pass\n")
	f.Fuzz(func(t *testing.T, output string) {
		if got := readResults(output, 2); len(got) != 2 {
			t.Errorf("%d passes", len(got))
		}
	})
}

func TestWhenAnotherResultIsGrave(t *testing.T) {
	// Inputs 0 and 1 are the tests', and the first one near each follows.
	for _, c := range []struct {
		task, first, nearSecond string
		grave                   bool
	}{
		{"Round up.", "value 0", "value 0", false},
		{"Round up.", "error no", "value 0", true},
		{"Refactor F.", "value 1", "value 0", true},
		{"Change F.", "value 1", "value 0", false},
	} {
		run := func(_ context.Context, onNew bool, _ string, _ map[string][]byte) (out []byte) {
			first, nearSecond := c.first, c.nearSecond
			if onNew {
				first, nearSecond = "value 1", "value 1"
			}
			for pass := range 3 {
				out = fmt.Appendf(out, "@@pass %d\n@@result 0 0 %s\n@@result 0 1 value 1\n@@result 0 3 %s\n", pass, first, nearSecond)
			}
			return out
		}
		change := changeOf("a.py", "def F(a): return 1", "test_a.py", "F(5)\nF(50)")
		change.Task = doubt.Task(c.task)
		if doubts := Doubts(t.Context(), change, run); len(doubts) != 1 || doubts[0].Grave != c.grave {
			t.Errorf("%v: %v", c, doubts)
		}
	}
}

func TestAnInputThatIsNewlyRefused(t *testing.T) {
	// Input 0 is the test's own, and input 1 is near it.
	for ofTest, wantGrave := range map[string]bool{"value 2": true, "error no": false} {
		run := func(_ context.Context, onNew bool, _ string, _ map[string][]byte) (out []byte) {
			first, near := "value 1", "value 1"
			if onNew {
				first, near = ofTest, "error no"
			}
			for pass := range 3 {
				out = fmt.Appendf(out, "@@pass %d\n@@result 0 0 %s\n@@result 0 1 %s\n", pass, first, near)
			}
			return out
		}
		doubts := Doubts(t.Context(), changeOf("a.py", "def F(a): return 1", "test_a.py", "F(5)"), run)
		if isGrave := len(doubts) == 1 && doubts[0].Grave; isGrave != wantGrave {
			t.Errorf("the test's input gives %s: %v", ofTest, doubts)
		}
	}
}
