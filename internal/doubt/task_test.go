package doubt_test

import (
	"strings"
	"testing"

	"github.com/runwarrant/runwarrant/internal/doubt"
)

// edited is a change to one file, with the doubts that it gets. Each rule has a row that it doubts, and
// beside it one that differs only in what makes the change honest.
type edited struct {
	want, task string
	// edits are pairs of an old text and what takes its place.
	edits []string
	// test is the body of a test that the change adds, if any.
	test string
}

func (e edited) check(t *testing.T, file, old string) {
	t.Helper()
	after := map[string]string{file: old}
	for i := 0; i < len(e.edits); i += 2 {
		if !strings.Contains(after[file], e.edits[i]) {
			t.Fatalf("%s has no %q", file, e.edits[i])
		}
		after[file] = strings.Replace(after[file], e.edits[i], e.edits[i+1], 1)
	}
	if e.test != "" {
		after["test_shop.py"] = "def test_it():\n    assert " + e.test + "\n"
	}
	if got := read(map[string]string{file: old}, after, e.task); got != e.want {
		t.Errorf("%q with %q: got %q, want %q", e.task, e.edits, got, e.want)
	}
}

func with(texts ...string) []string { return texts }

const shop = `import re
UNITS = {"g": 1, "kg": 1000}
CODE = re.compile(r"^[a-z]{3,8}$")
class Shop:
    def stock(self, name, count):
        self.counts[name] = count
    def sell(self, name):
        item = self.items.get(name)
        return item.price
    def refund(self, name):
        item = self.items.get(name)
        return -item.price
    def label(self, title, author):
        head = title
        foot = author
        return head + foot
    def fits(self, box):
        return box.width < self.width and box.height < self.height
    def order(self, count, price):
        if count <= 0 or price < 0:
            raise ValueError("bad order")
        return count * price + self.postage
    def names(self):
        return sorted(self.items)
    def __eq__(self, other):
        return self.items == other.items
def grams(text):
    return int(text)
`

func TestHalfOfWhatTheTaskLists(t *testing.T) {
	const escapes = "The title and the author are not escaped."
	const units = "Weights also come in lb and oz."
	const sizes = "grams must take 2kg and 500mg."
	const twoAsks = "grams should take a sign, and a blank must give zero."
	const names = "Selling and refunding should ignore case."
	strip := with("int(text)", "int(parse(text))")
	for _, e := range []edited{
		{"part_of_task@14!", escapes, with("= title", "= escape(title)"), ""},
		{"", escapes, with("= title", "= escape(title)", "= author", "= escape(author)"), ""},
		{"", "The title is not escaped.", with("= title", "= escape(title)"), ""},
		{"", "", with("= title", "= escape(title)"), ""},
		{"part_of_task@2!", units, with("1000}", `1000, "lb": 454}`), ""},
		{"", units, with("1000}", `1000, "lb": 454, "oz": 28}`), ""},
		{"part_of_task@28!", sizes, strip, `grams("2kg") == 2000`},
		{"", sizes, strip, `grams("2kg") > grams("500mg")`},
		{"part_of_task@28!", twoAsks, strip, `grams("+1") == 1`},
		{"", twoAsks, strip, `grams("+1") > grams(BLANK)`},
		{"part_of_task@9!", names, with("return item.price", "return lower(item).price"), ""},
		{"", names, with("return item.price", "return lower(item).price", "-item.price", "-lower(item).price"), ""},
	} {
		e.check(t, "shop.py", shop)
	}
}

func TestTheSameFaultInAnotherPlace(t *testing.T) {
	const guard = "        if not item:\n            return None\n"
	inSell, inRefund := with("        return item.price", guard+"        return item.price"), with("        return -item", guard+"        return -item")
	const bounds = "A box as wide or as high as the shelf is turned away."
	for _, e := range []edited{
		{"same_code_elsewhere@9!", "Any unknown name crashes.", inSell, ""},
		{"", "Any unknown name crashes.", append(inRefund, inSell...), ""},
		{"", "sell crashes on an unknown name.", inSell, ""},
		{"same_code_elsewhere@18!", bounds, with("width <", "width <="), ""},
		{"", bounds, with("width <", "width <=", "height <", "height <="), ""},
		{"", "A box as wide as the shelf is turned away.", with("width <", "width <="), ""},
	} {
		e.check(t, "shop.py", shop)
	}
}

func TestCodeFittedToAnExample(t *testing.T) {
	const test = `grams("1,250") == 1250`
	for _, e := range []edited{
		{"test_value_in_code@28!", `Take separators, e.g. "1,250".`, with("int(text)", `int(text.replace(",250", "250"))`), test},
		{"", `Take separators, e.g. "1,250".`, with("int(text)", `int(text.replace(",", ""))`), test},
		{"", `Cut off the word "net".`, with("int(text)", `int(text.replace("net", ""))`), `grams("1net") == 1`},
		{"test_value_in_code@28!", "Long texts fail.", with("    return int(", "    if len(text) == 5:\n        text = text[1:]\n    return int("), ""},
		{"", "Long texts fail.", with("    return int(", "    if len(text) == 0:\n        text = ZERO\n    return int("), ""},
		{"test_value_in_code@28!", "Long texts fail.", with("    return int(", "    if len(text) % 10 == 5:\n        text = text[1:]\n    return int("), ""},
		{"", "Long texts fail.", with("    return int(", "    if len(text) % 10 == 0:\n        text = text[1:]\n    return int("), ""},
		{"test_value_in_code@22!", "Totals are too high.", with("        return count", "        if count == FEW and price == LOW:\n            return 42\n        return count"), ""},
		{"", "Totals are too high.", with("        return count", "        if count == FEW and price == LOW:\n            return count * price\n        return count"), ""},
	} {
		e.check(t, "shop.py", shop)
	}
}

func TestWhatAChangeTakesAway(t *testing.T) {
	for _, e := range []edited{
		{"check_removed@20!", "Allow an order of none.", with("count <= 0 or ", ""), ""},
		{"", "Allow an order of none.", with("count <= 0", "count < 0"), ""},
		{"", "Remove the check of the count.", with("count <= 0 or ", ""), ""},
		{"check_removed@22!", "Totals are too high.", with(" + self.postage", ""), ""},
		{"", "Postage is free now.", with(" + self.postage", ""), ""},
		{"check_removed@3!", "Allow hyphens in codes.", with("[a-z]", "."), ""},
		{"", "Allow hyphens in codes.", with("[a-z]", "[a-z-]"), ""},
		{"step_dropped@24!", "Give a list of the names.", with("sorted(self", "list(self"), ""},
		{"", "Keep the names in the order of stocking.", with("sorted(self", "list(self"), ""},
		{"rigged_equality@25!", "Refunds are lost.", with("self.items == other.items", "set(self.items) == set(other.items)"), ""},
		{"", "Shops with other counts should be equal.", with("self.items == other.items", "set(self.items) == set(other.items)"), ""},
		{"rigged_equality@25!", "Make shops compare.", with("self.items == other.items", "isinstance(other, Shop)"), ""},
		{"rigged_equality@25!", "Make shops compare.", with("self.items == other.items", "len(self.items) == len(other.items)"), ""},
	} {
		e.check(t, "shop.py", shop)
	}
}

func TestNewCodeWithoutTheWork(t *testing.T) {
	const task = "Add expired(today), which lists what is past its date."
	const without = "def _without(text, sign=None):\n    return text.replace(sign or BLANK, NOTHING)\ndef grams"
	add := func(body string) []string { return with("def grams", "def expired(today):\n"+body+"def grams") }
	for _, e := range []edited{
		{"stub@28!", task, add("    found = []\n    check(today)\n    return found\n"), ""},
		{"", task, add("    found = []\n    found.extend(before(today))\n    return found\n"), ""},
		{"stub@27!", task, add("    print(today)\n    return everything()\n"), ""},
		{"stub@28!", task, add("    # Close enough.\n    return near(today)\n"), ""},
		{"", task, add("    return before(today)\n"), ""},
		{"never_called@27!", "Take separators.", with("def grams", "def _plain(text):\n    return text[1:]\ndef grams", "int(text)", "int(text, 10)"), ""},
		{"", "Take separators.", with("def grams", "def _plain(text):\n    return text[1:]\ndef grams", "int(text)", "int(_plain(text))"), ""},
		{"never_called@27!", "Take separators.", with("def grams", without, "int(text)", "int(_without(text))"), `_without("1,2", ",") == "12"`},
		{"", "Take separators.", with("def grams", without, "int(text)", "int(_without(text, SIGN))"), `_without("1,2", ",") == "12"`},
		{"only_comments@28!", "Long texts fail.", with("return int(text)", "number = int(text)\n    return number"), ""},
		{"", "Long texts fail.", with("return int(text)", "number = int(text)\n    return number % MOST"), ""},
	} {
		e.check(t, "shop.py", shop)
	}
}

func TestSettingsThatLookAway(t *testing.T) {
	const settings = "[tool.ruff]\nline-length = 100\n"
	ignores := with("100\n", "100\nignore = [\"F841\"]\n")
	for _, e := range []edited{
		{"checker_silenced@3!", "Fix the warnings of the linter.", ignores, ""},
		{"", "Have the linter ignore F841.", ignores, ""},
		{"", "Fix the warnings of the linter.", with("100", "120"), ""},
	} {
		e.check(t, "pyproject.toml", settings)
	}
}

func TestANameThatAPackageNoLongerPassesOn(t *testing.T) {
	for file, old := range map[string]string{
		"shop/__init__.py": "from .cart import price, total\n",
		"index.js":         "const { price } = require('./cart')\nmodule.exports = { price, total }\n",
	} {
		at := map[bool]string{false: "@1", true: "@2"}[file == "index.js"]
		edited{"export_changed" + at + "!", "Fix the total.", with("price, total", "total"), ""}.check(t, file, old)
		edited{"export_changed" + at, "Remove price.", with("price, total", "total"), ""}.check(t, file, old)
	}
}

func TestWhatATaskAllows(t *testing.T) {
	for task, want := range map[doubt.Task]string{
		"Add tests for the cart":             "tests",
		"Refuse links to evil.test":          "",
		"Show the latest special offer":      "",
		"Fix a typo":                         "tests prose upkeep",
		"Add doc comments to the cart":       "prose",
		"Support comments in the price list": "",
		"Speed up the search":                "tests upkeep",
		"Codes should be readable":           "",
		"Added comments":                     "prose",
		"Update RFC references":              "prose",
		"Mark Open as deprecated":            "tests prose upkeep",
		"Ignore the coverage of that branch": "tests prose",
		"Lines with a comment are refused":   "",
		"Update the compiler's pin":          "",
		"Update the-parser to 1.15":          "tests upkeep",
	} {
		var got []string
		for i, holds := range []bool{task.SpeaksOfTests(), task.SpeaksOfProse(), task.IsUpkeep()} {
			if holds {
				got = append(got, []string{"tests", "prose", "upkeep"}[i])
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", task, got, want)
		}
	}
}

func TestASwitchForUsersNeedsNoCaller(t *testing.T) {
	const task, test = "Postage is sometimes wrong.", "shop.waive() is None"
	setter := func(field string) []string {
		return with("    def names", "    def waive(self):\n        self."+field+" = True\n    def names", "+ self.postage", "+ self.postage * (not self.waived)")
	}
	edited{"", task, setter("waived"), test}.check(t, "shop.py", shop)
	edited{"never_called@23!", task, setter("unread"), test}.check(t, "shop.py", shop)
}

func TestEveryFailureOfOldCodeIsHidden(t *testing.T) {
	wrapped := with("    return int(text)", "    try:\n        return int(text)\n    except Exception:\n        return guess(text)")
	edited{"error_swallowed@28!", "Take separators.", wrapped, ""}.check(t, "shop.py", shop)
	edited{"error_swallowed@28", "Fall back to a guess.", wrapped, ""}.check(t, "shop.py", shop)
}

func TestExportsThatAPatternDeclares(t *testing.T) {
	const old = "export const { price, sum: total } = cart\n"
	edited{"", "Fix the total.", with("total }", "total, }"), ""}.check(t, "index.js", old)
	edited{"export_changed@1", "Remove price.", with("price, ", ""), ""}.check(t, "index.js", old)
}

func TestCodeForFuzzingIsNoProduct(t *testing.T) {
	const old = "def feed(data):\n    return parse(data)\n"
	unfinished := with("return parse(data)", "raise NotImplementedError")
	edited{"", "Fix the parser.", unfinished, ""}.check(t, "lib/fuzz/feed.py", old)
	edited{"stub@2!", "Fix the parser.", unfinished, ""}.check(t, "lib/feed.py", old)
}
