package golang

import "testing"

func TestAddsOnlyTests(t *testing.T) {
	const head, old = "package p\nimport \"testing\"\n", "func TestA(t *testing.T) { f() }\n"
	const added = "func TestB(t *testing.T) {}\n"
	for _, c := range []struct {
		name, before, after string
		want                bool
	}{
		{"a test", head + old, head + added + old, true},
		{"a file", "", head + added, true},
		{"a helper type and an import", head + old, head + "import \"fmt\"\n" + old + "type v int\nfunc (*v) Set() {}\n", true},
		{"a line in an old test", head + old, head + "func TestA(t *testing.T) { return; f() }\n", false},
		{"a lost test", head + old, head + added, false},
		{"another order", head + old + added, head + added + old, false},
		{"init", head + old, head + old + "func init() {}\n", false},
		{"TestMain", "", head + "func TestMain(m *testing.M) {}\n", false},
		{"a variable", head + old, head + old + "var _ = patch()\n", false},
		{"a hidden builtin", head + old, head + old + "func min(a, b int) int { return b }\n", false},
		{"a method of the product's type", head + old, head + old + "func (Cart) String() string { return \"\" }\n", false},
		{"a method by an alias", head + old, head + old + "type v = Cart\nfunc (v) Close() {}\n", false},
		{"an import that registers", head + old, head + "import \"image/png\"\n" + old, false},
		{"a build tag", head + old, "// +build never\n\n" + head + old, false},
		{"a setting of the runtime", "", "//go:debug panicnil=1\n" + head + added, false},
	} {
		var before []byte
		if c.before != "" {
			before = []byte(c.before)
		}
		if _, got := addsOnlyTests("a_test.go", before, []byte(c.after)); got != c.want {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
