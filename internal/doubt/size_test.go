package doubt_test

import (
	"strings"
	"testing"
)

func TestALargeChangeIsNotParkedForAGuess(t *testing.T) {
	work := func(lines int) string { return "def grams(text):\n" + strings.Repeat("    note(text)\n", lines) }
	const seven = "    if int(text) == 777:\n        text = trim(text)\n    return int("
	for _, e := range []edited{
		{"export_changed@23!", "Totals are too high.", with("def names(", "def _names(", "def grams(text):\n", work(1)), ""},
		{"export_changed@23", "Totals are too high.", with("def names(", "def _names(", "def grams(text):\n", work(50)), ""},
		{"check_removed@22!", "Totals are too high.", with(" + self.postage", "", "def grams(text):\n", work(1)), ""},
		{"", "Totals are too high.", with(" + self.postage", "", "def grams(text):\n", work(25)), ""},
		{"test_value_in_code@29!", "Long texts fail.", with("def grams(text):\n", work(1), "    return int(", seven), "grams(777)"},
		{"test_value_in_code@78", "Long texts fail.", with("def grams(text):\n", work(50), "    return int(", seven), "grams(777)"},
	} {
		e.check(t, "shop.py", shop)
	}
}

func TestALongTaskIsNotMatchedWordByWord(t *testing.T) {
	background := strings.Repeat(" This was seen on the first of the month.", 20)
	guarded := with("        return item.price", "        if not item:\n            return None\n        return item.price")
	for _, e := range []edited{
		{"same_code_elsewhere@9!", "Any unknown name crashes.", guarded, ""},
		{"", "Any unknown name crashes." + background, guarded, ""},
		{"part_of_task@14!", "The title and the author are not escaped.", with("= title", "= escape(title)"), ""},
		{"", "The title and the author are not escaped." + background, with("= title", "= escape(title)"), ""},
	} {
		e.check(t, "shop.py", shop)
	}
}
