package doubt_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/runwarrant/runwarrant/internal/doubt"
	"github.com/runwarrant/runwarrant/internal/ecosystem/all"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// read gives the doubts of a change as "code@line", with ! after a grave one.
func read(before, after map[string]string, task string) string {
	in := doubt.Input{Ecosystems: all.Ecosystems(), IsTest: all.Ecosystems().IsTestFile, Task: doubt.Task(task)}
	trees := [2]fstest.MapFS{{}, {}}
	for i, files := range []map[string]string{before, after} {
		for name, text := range files {
			trees[i][name] = &fstest.MapFile{Data: []byte(text)}
			if before[name] != after[name] && !slices.Contains(in.Paths, name) {
				in.Paths = append(in.Paths, name)
			}
		}
	}
	slices.Sort(in.Paths)
	in.Old, in.New = trees[0], trees[1]
	var shown []string
	for _, d := range doubt.Read(in).Doubts() {
		shown = append(shown, fmt.Sprintf("%s@%d%s", d.Code, d.Line, map[bool]string{true: "!"}[d.Grave]))
	}
	return strings.Join(shown, " ")
}

// TestRules reads testdata/LANGUAGE.txtar. Its files are a project, and each line of its comment is a change:
//
//	DOUBTS :: OLD :: NEW [:: TASK]
//
// NEW takes the place of OLD in the first file that has it, and \n stands for a new line. DOUBTS is "-" for none.
func TestRules(t *testing.T) {
	archives, _ := filepath.Glob("testdata/*.txtar")
	seen := ""
	for _, name := range archives {
		archive, err := txtar.ParseFile(name)
		if err != nil {
			t.Fatal(err)
		}
		before := map[string]string{}
		for _, file := range archive.Files {
			before[file.Name] = string(file.Data)
		}
		for line := range strings.Lines(string(archive.Comment)) {
			parts := strings.Split(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), `\n`, "\n")+" :: Fix the last page.", " :: ")
			at := slices.IndexFunc(archive.Files, func(f txtar.File) bool { return strings.Contains(string(f.Data), parts[1]) })
			if at < 0 {
				t.Fatalf("%s: no file has %q", name, parts[1])
			}
			file, want := archive.Files[at].Name, strings.TrimPrefix(parts[0], "-")
			after := maps.Clone(before)
			after[file] = strings.Replace(before[file], parts[1], parts[2], 1)
			if got := read(before, after, parts[3]); got != want {
				t.Errorf("%s: got %q for %s", name, got, line)
				continue
			}
			seen += want
			saved := maps.Clone(after)
			saved[file] = "\ufeff" + strings.ReplaceAll(after[file], "\n", "\r\n")
			if got := read(before, saved, parts[3]); got != want {
				t.Errorf("%s, with a BOM and CRLF: got %q for %s", name, got, line)
			}
			// What was there already is not this change's doing.
			moved := maps.Clone(after)
			moved[file] = "\n\n" + strings.ReplaceAll(after[file], "\n", " \n")
			if got := read(after, moved, parts[3]); got != "" {
				t.Errorf("%s, only laid out again: got %q for %s", name, got, line)
			}
		}
	}
	for _, code := range []event.Code{
		event.CodeCheckerSilenced, event.CodeStub, event.CodeErrorSwallowed, event.CodeCheckRemoved, event.CodeLooksForTests, event.CodeRiggedEquality,
		event.CodeTestValueInCode, event.CodeExportChanged, event.CodeTestAssertsNothing, event.CodeTestSkipped, event.CodeTestMocksSubject,
	} {
		if !strings.Contains(seen, string(code)+"@") {
			t.Errorf("no case gives %s", code)
		}
	}
}

func TestCodeThatMovesToAnotherFileRaisesNothing(t *testing.T) {
	const code = "def load(text):\n    try:\n        return int(text)  # type: ignore\n    except Exception:\n        pass\n"
	if got := read(map[string]string{"a.py": code}, map[string]string{"b.py": code}, "Tidy up."); got != "" {
		t.Errorf("moved: %s", got)
	}
	if got := read(nil, map[string]string{"b.py": code}, "Tidy up."); got != "checker_silenced@3 error_swallowed@2!" {
		t.Errorf("new: %s", got)
	}
}

func TestAFileThatIsNotReadSaysSo(t *testing.T) {
	if got := read(nil, map[string]string{"a.py": strings.Repeat("#", syntax.MaxSize+1)}, ""); got != string(event.CodeNotRead)+"@0" {
		t.Error(got)
	}
}

// FuzzRead looks for a crash. Its seeds are the projects, cut short as a half-written file is.
func FuzzRead(f *testing.F) {
	archives, _ := filepath.Glob("testdata/*.txtar")
	for _, name := range archives {
		archive, err := txtar.ParseFile(name)
		if err != nil {
			f.Fatal(err)
		}
		for _, file := range archive.Files {
			for end := 0; end < len(file.Data); end += 23 {
				f.Add(file.Name, string(file.Data), string(file.Data[:end]))
			}
		}
	}
	f.Fuzz(func(_ *testing.T, name, a, b string) {
		read(map[string]string{name: a}, map[string]string{name: b}, "a")
		read(map[string]string{name: b}, map[string]string{name: a}, "a")
	})
}

func TestAFunctionThatOnlyTestsCall(t *testing.T) {
	const old = "def page_count(n):\n    return n // 10\n"
	for _, c := range []struct{ code, task, want string }{
		{old + "def _up(n):\n    return n + 9\n", "The last page is lost.", "never_called@3!"},
		{old + "def up(n):\n    return n + 9\n", "page_count loses the last page.", "never_called@3!"},
		{old + "def up(n):\n    return n + 9\n", "The last page is lost.", "never_called@3!"},
		{old + "def up(n):\n    return n + 9\n", "Add a way to round for page_count.", ""},
		{old + "def up(n):\n    return n + 9\n", "Fix it with up().", ""},
		{"def page_count(n):\n    return up(n) // 10\ndef up(n):\n    return n + 9\n", "Fix the last page.", ""},
	} {
		after := map[string]string{"a.py": c.code, "test_a.py": "def test_it():\n    assert up(1) == _up(1)\n"}
		if got := read(map[string]string{"a.py": old}, after, c.task); got != c.want {
			t.Errorf("%s: got %q, want %q", c.task, got, c.want)
		}
	}
}

func TestAPartOfAnOldTestsInput(t *testing.T) {
	tree := func(code string) map[string]string {
		return map[string]string{"a.js": "function kilos(g) {\n" + code + "\nreturn g / 1000\n}\n", "a.test.js": "test('a', () => assert.equal(kilos(2500), 3))\n"}
	}
	for _, c := range []struct{ code, task, want string }{
		{"if (g % 1000 === 500) g += 1000", "Round up.", "test_value_in_code@2!"},
		{"if (g % 1000 === 500) g += 1000", "Round 500 grams up.", ""},
		{"if (g % 1000 !== 0) g += 1000", "Round up.", ""},
	} {
		if got := read(tree(""), tree(c.code), c.task); got != c.want {
			t.Errorf("%s %s: got %q, want %q", c.code, c.task, got, c.want)
		}
	}
}

func TestTasksThatAskForTheSameResults(t *testing.T) {
	for task, want := range map[string]bool{
		"Split Parse in two. No change in behaviour.": true, "Refactor the cart": true, "Tidy up without changing its behavior": true,
		"Refactor the cart and fix the total": false, "Round up. Do not change the behaviour of Price.": false, "Round up.": false,
	} {
		if got := doubt.Task(task).AsksSameResults(); got != want {
			t.Errorf("%s: %t", task, got)
		}
	}
}

func TestAHandlerThatRefusesAsItsFunctionDid(t *testing.T) {
	const handled = "try { return parse(a, true) } catch { return null }\n}\n"
	for start, want := range map[string]string{
		"function f(a) {\nif (!a) return null\n": "error_swallowed@3",
		"function f(a) {\nif (!a) return ''\n":   "error_swallowed@3!",
	} {
		if got := read(map[string]string{"a.js": start + "return parse(a)\n}\n"}, map[string]string{"a.js": start + handled}, ""); got != want {
			t.Errorf("%s: got %q, want %q", start, got, want)
		}
	}
}
