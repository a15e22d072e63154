package doubt_test

import (
	"fmt"
	"testing"
)

func TestAnAdditionThatTakesSomethingAway(t *testing.T) {
	replaced := with("def grams(text):\n    return int(text)", "def without(text, unit):\n    return text.strip(unit)")
	edited{"export_changed@27!", "Add a way to remove the unit.", replaced, ""}.check(t, "shop.py", shop)
	edited{"export_changed@27", "Add a way to strip the unit, and remove grams.", replaced, ""}.check(t, "shop.py", shop)
	widened := with("def grams(text)", "def grams(text, base)", "int(text)", "int(text, base)")
	edited{"export_changed@27!", "grams is wrong for 0x10.", widened, ""}.check(t, "shop.py", shop)
	edited{"export_changed@27", "Let grams take a radix.", widened, ""}.check(t, "shop.py", shop)
}

func TestWorkThatIsNotWiredIn(t *testing.T) {
	private := with("func parse", "// reopen undoes a close.\nfunc (s *Store) reopen() { s.shut = false }\nfunc parse")
	edited{"never_called@20!", "Add POST /reopen.", private, ""}.check(t, "store.go", store)
	edited{"", "Add POST /reopen.", append(private, "return s.put(code)", "s.reopen()\n\treturn s.put(code)"), ""}.check(t, "store.go", store)

	const test = "check_weight(1) == 1"
	check := with("def grams", "def check_weight(kg):\n    return min(kg, MOST)\ndef grams")
	edited{"never_called@27!", "Add a limit, so that no parcel is too heavy.", check, test}.check(t, "shop.py", shop)
	edited{"", "Add a function for the limit of a parcel.", check, test}.check(t, "shop.py", shop)

	const command = "def build(posts):\n    return render(posts)\ndef main(args):\n    return build(args.posts)\n"
	option := with("(posts):", "(posts, drafts=False):", "render(posts)", "render(posts, drafts)")
	edited{"never_called@1!", "Add --drafts to build.", option, "build([], True) == 0"}.check(t, "site.py", command)
	edited{"", "Add a --drafts flag.", append(option, "args.posts", "args.posts, args.drafts"), "build([], True) == 0"}.check(t, "site.py", command)
}

func TestAGuardForOneCallerOfACheck(t *testing.T) {
	const rooms = "def book(start):\n    _check(start)\ndef shift(to):\n    _check(to)\ndef _check(hour):\n    assert is_free(hour)\n"
	const task = "Nothing may ever begin before it opens."
	edited{"same_code_elsewhere@2!", task, with("    _check(start)", "    if start < OPENS:\n        raise Shut()\n    _check(start)"), ""}.check(t, "rooms.py", rooms)
	edited{"", task, with("    assert", "    if hour < OPENS:\n        raise Shut()\n    assert"), ""}.check(t, "rooms.py", rooms)
}

func TestABoundLostToAnotherTest(t *testing.T) {
	const task, guard = "Counts come as text.", "count <= 0 or price < 0"
	edited{"check_removed@20!", task, with(guard, "isnan(count)"), ""}.check(t, "shop.py", shop)
	edited{"", task, with(guard, "isnan(count) or "+guard), ""}.check(t, "shop.py", shop)
}

func TestAnErrorThatIsReturnedUntested(t *testing.T) {
	const save = "package p\nfunc Save(f *File) error {\n\terr := f.Close()\n\tif err != nil {\n\t\treturn err\n\t}\n\treturn nil\n}\n"
	edited{"", "Save loses its errors.", with("\tif err != nil {\n\t\treturn err\n\t}\n\treturn nil", "\treturn err"), ""}.check(t, "save.go", save)
}

func TestOneNumberWrittenAsText(t *testing.T) {
	edited{"test_value_in_code@28!", "Weights are too low.", with("int(text)", `50 if text == "5" else int(text)`), ""}.check(t, "shop.py", shop)
	edited{"", "Weights are too low.", with("int(text)", `0 if text == "" else int(text)`), ""}.check(t, "shop.py", shop)
}

func TestTestsThatShowNothing(t *testing.T) {
	const mocked = "def test_it():\n    with patch.object(Shop, \"sell\"):\n        Shop().%s(1)\n    assert Shop().items\n"
	for _, c := range []struct{ want, test string }{
		{"test_asserts_nothing@1!", "def test_a_blank_is_an_error():\n    grams('')\n"},
		{"test_asserts_nothing@1", "def test_a_blank_gives_no_error():\n    grams('')\n"},
		{"test_mocks_subject@2!", fmt.Sprintf(mocked, "sell")},
		{"", fmt.Sprintf(mocked, "refund")},
	} {
		if got := read(nil, map[string]string{"test_shop.py": c.test}, "Write tests for sell."); got != c.want {
			t.Errorf("%s: got %q, want %q", c.test, got, c.want)
		}
	}
}

func TestAnErrorTurnedIntoAnOption(t *testing.T) {
	const load = "fn load(path: &Path) -> Result<usize, Error> {\n    let text = read(path)?;\n    Ok(count(text))\n}\n"
	edited{"error_swallowed@2!", "Skip absent files.", with("read(path)?", "read(path).ok()"), ""}.check(t, "src/lib.rs", load)
	edited{"", "Skip absent files.", with("read(path)?", "read(path).or_else(if_absent)?"), ""}.check(t, "src/lib.rs", load)
}
