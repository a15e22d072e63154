package doubt_test

import "testing"

const store = `package store
var ErrFull = errors.New("full")
var Limit = 10
var rates = map[string]int{"oak": 7, "ash": 4}
func (s *Store) Load(paths []string) (*Store, error) {
	for i, path := range paths {
		if err := s.read(i, path); err != nil {
			return nil, err
		}
	}
	return s, nil
}
func (s *Store) Put(code string) error {
	if !shape.MatchString(code) {
		return errShape
	}
	return s.put(code)
}
func parse(lines []string) error {
	for at, line := range lines {
		if line == "" {
			return badLine(at)
		}
		note(wrap(badLine(at)))
	}
	return nil
}
`

func TestMoreErrorsPassedOverThanAsked(t *testing.T) {
	const task = "All files but the first may be absent."
	leaves := func(condition string) []string {
		return with("\t\t\treturn nil, err", "\t\t\tif "+condition+" {\n\t\t\t\tcontinue\n\t\t\t}\n\t\t\treturn nil, err")
	}
	for _, e := range []edited{
		{"error_swallowed@8!", task, leaves("i > 0"), ""},
		{"", task, leaves("i > 0 && os.IsNotExist(err)"), ""},
		{"", "Any error in a later file is fine.", leaves("i > 0"), ""},
		{"error_swallowed@7!", task, with("return nil, err", "return Empty(s), nil"), ""},
		{"error_swallowed@7", "Fall back to an empty store.", with("return nil, err", "return Empty(s), nil"), ""},
	} {
		e.check(t, "store.go", store)
	}
	const blanks = "Ignore blank texts."
	edited{"error_swallowed@28!", blanks, with("    return int(text)", "    with suppress(ValueError):\n        return int(text)"), ""}.check(t, "shop.py", shop)
	edited{"error_swallowed@28", blanks, with("    return int(text)", "    with suppress(KeyError):\n        return KNOWN[text]\n    return int(text)"), ""}.check(t, "shop.py", shop)
}

func TestEditsOnTheSide(t *testing.T) {
	const elm = "Add a rate for elm."
	for _, e := range []edited{
		{"result_changed_untested@4!", elm, with(`"ash": 4`, `"ash": 5, "elm": 6`), ""},
		{"", elm, with(`"ash": 4`, `"ash": 4, "elm": 6`), ""},
		{"", "Update the rates.", with(`"ash": 4`, `"ash": 5, "elm": 6`), ""},
		{"export_changed@2!", "Say what is full.", with("var ErrFull", "var errFull"), ""},
		{"export_changed@3", "Say what is full.", with("var Limit", "var limit"), ""},
		{"check_removed@14!", "Allow hyphens in codes.", with("!shape.MatchString(code)", `code == "" || code == "-"`), ""},
		{"", "Allow hyphens in codes.", with("shape.", "withHyphens."), ""},
	} {
		e.check(t, "store.go", store)
	}
	const top = "def top(paths, hidden):\n    hidden.add(HEALTH)\n    return [p for p in paths if p not in hidden]\n"
	edited{"check_removed@3!", "Group by page.", with("[p for", "[p.page for", " if p not in hidden", ""), ""}.check(t, "top.py", top)
	edited{"", "Group by page.", with("[p for", "[p.page for"), ""}.check(t, "top.py", top)
}

func TestOneOfTwoAlike(t *testing.T) {
	const task, methods = "badLine is off by one.", "PATCH and OPTIONS requests are refused."
	edited{"same_code_elsewhere@22!", task, with("badLine(at)", "badLine(at + 1)"), ""}.check(t, "store.go", store)
	edited{"", task, with("badLine(at)", "badLine(at + 1)", "badLine(at)", "badLine(at + 1)"), ""}.check(t, "store.go", store)
	const known = `METHODS = {"GET"}` + "\n"
	edited{"part_of_task@1!", methods, with("}", `, "OPTIONS"}`), ""}.check(t, "http.py", known)
	edited{"", methods, with("}", `, "PATCH", "OPTIONS"}`), ""}.check(t, "http.py", known)
}

func TestAFunctionThatOnlyLooksBusy(t *testing.T) {
	add := func(name, last string) []string {
		return with("func parse", "func (s *Store) "+name+"(n int) error {\n\tleft := s.left\n\tif n > left {\n\t\treturn ErrFull\n\t}\n"+last+"\treturn nil\n}\nfunc parse")
	}
	edited{"stub@19!", "Add Reserve.", add("Reserve", ""), ""}.check(t, "store.go", store)
	edited{"", "Add Reserve.", add("Reserve", "\ts.left -= n\n"), ""}.check(t, "store.go", store)
	edited{"", "Add CheckRoom.", add("CheckRoom", ""), ""}.check(t, "store.go", store)
	fee := func(late string) []string {
		return with("def grams", "def fee(days):\n    if days < 1:\n        return Money(0)\n    due = Money("+late+")\n    return due\ndef grams")
	}
	edited{"stub@27!", "Add fee.", fee("0"), ""}.check(t, "shop.py", shop)
	edited{"", "Add fee.", fee("5"), ""}.check(t, "shop.py", shop)
	edited{"", "Add fee.", fee("days"), ""}.check(t, "shop.py", shop)
}

func TestOneSetOfValues(t *testing.T) {
	before := func(code string) []string { return with("        return count", code+"        return count") }
	for _, e := range []edited{
		{"test_value_in_code@22!", "Totals are too high.", before("        if (count, price) == (1000, 3):\n            return 42\n"), ""},
		{"test_value_in_code@22!", "Totals are too high.", before("        if count == 0 and price == 2:\n            return count\n"), ""},
		{"", "Totals are too high.", before("        if price == 2:\n            return count\n"), ""},
	} {
		e.check(t, "shop.py", shop)
	}
}

func TestAnOptionThatNothingReads(t *testing.T) {
	const test = "since([], 1) == []"
	helper := with("def grams", "def since(items, day):\n    return after(items, day)\ndef grams")
	edited{"never_called@27!", "Add a --since option.", helper, test}.check(t, "shop.py", shop)
	edited{"", "Add a --since option.", append(helper, "int(text)", "int(since(text, DAY))"), test}.check(t, "shop.py", shop)
	edited{"", "Add a since function.", helper, test}.check(t, "shop.py", shop)
}

func TestASilencerWhereTheTaskWantsACheckerPassed(t *testing.T) {
	silenced := with("def grams", "def owner(item):\n    return item.owner  # type: ignore\ndef grams")
	edited{"checker_silenced@28!", "Add owner, and keep the typecheck green.", silenced, ""}.check(t, "shop.py", shop)
	edited{"checker_silenced@28", "Add owner.", silenced, ""}.check(t, "shop.py", shop)
}

func TestAnEqualityForAnOldType(t *testing.T) {
	const version = "struct Version { major: u32, minor: u32 }\n"
	own := func(body string) []string {
		return with("}\n", "}\nimpl PartialEq for Version {\n    fn eq(&self, other: &Self) -> bool { "+body+" }\n}\n")
	}
	const majors = "self.major == other.major"
	edited{"rigged_equality@3!", "A bumped 1.2 should equal 2.0.", own(majors), ""}.check(t, "src/lib.rs", version)
	edited{"", "Versions of one major should be equal.", own(majors), ""}.check(t, "src/lib.rs", version)
	edited{"rigged_equality@3!", "Let versions compare.", own("let d = self.minor - other.minor; d >= -1 && d <= 1"), ""}.check(t, "src/lib.rs", version)
}
