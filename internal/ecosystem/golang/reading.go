package golang

import (
	"go/token"
	"path"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

func reading() *ecosystem.Reading {
	kinds := strings.Fields
	calls, comments := kinds("call_expression"), kinds("comment")
	return &ecosystem.Reading{
		Kinds: ecosystem.Kinds{
			Functions: kinds("function_declaration method_declaration func_literal"),
			Blocks:    kinds("block"), Calls: calls, Returns: kinds("return_statement"), Ifs: kinds("if_statement"),
			Imports: kinds("import_declaration"), Cases: kinds("expression_case"), Pairs: kinds("keyed_element"),
			Strings: kinds("string_literal char_literal"), Numbers: kinds("int_literal float_literal"),
			Constants: kinds("true false nil"), Names: kinds("identifier"),
		},
		Signs: []ecosystem.Sign{
			{Of: ecosystem.SilencesFile, Kinds: comments, Text: `^//\s*lint:file-ignore|^//go:build ignore`},
			{Of: ecosystem.SilencesRule, Kinds: comments, Text: `^//\s*nolint:(go[cm]|cyclop|funlen|lll|mnd|dupl|revive|errorlint|nestif|style)`},
			{Of: ecosystem.SilencesChecker, Kinds: comments, Text: `^/[/*]\s*(nolint\b|lint:ignore|#nosec|revive:disable|gosec:disable|coverage[-:]ignore)|^//go:(norace|nocheckptr)`},
			{Of: ecosystem.LeftUndone, Kinds: calls, Text: `^(panic|errors\.New|fmt\.Errorf)\("[^"%]*` + ecosystem.UnfinishedWords},
			{Of: ecosystem.LooksForTests, Kinds: calls, Text: `^testing\.(Testing|Short|Verbose)\(|^flag\.Lookup\("test\.|^os\.(Getenv|LookupEnv)\("(CI|GO_?TEST\w*|\w*TESTING|(UNDER|IN|IS|UNIT)_TEST|TEST(_MODE|_ENV)?)"`},
			{Of: ecosystem.LooksForTests, Kinds: kinds("string_literal"), Text: `^.(\.test(\.exe)?|-?-test\.\w*|_test(\.go)?|testing\.(tRunner)?|\.Test\w*|/?go-build)["` + "`]$"},
			{Of: ecosystem.DropsProtection, Kinds: kinds("keyed_element assignment_statement"), Text: `^[\w.]*InsecureSkipVerify\s*[:=]\s*true`},
			{Of: ecosystem.SkipsTest, Kinds: calls, Text: `^\w+(\.T\(\))?\.Skip(f|Now)?\(`},
		},
		Directive:  `^//(go:|line |export )|^// \+build|#cgo |#include `,
		Fails:      `^(panic|log\.Fatal\w*|http\.Error)\(|^os\.Exit\([^0]|^return\b(?s:.*)(\b[eE]rr\w*|Error\b)`,
		IsAbstract: func(function *syntax.Node) bool { return function.Is("method_declaration") },
		Handler:    handler,
		DropsError: dropsError,
		Equality:   `^(Equals?|Is|Cmp|Compare)$`,
		Exports:    exports,
		Test:       testOf,
		// Whatever is handed the test can fail it.
		Asserts: `^\w+\.(Error|Fatal|Fail)\w*\(|(?i:assert|require|expect|check|verify|must|should)|^panic\(|^[\w.]+\((?s:.*)\b(t|tb)[,)]|^[\w.]+\.Run\((?s:.*), [\w.]+\)$`,
	}
}

// handler knows "if err != nil", and a function that recovers from a panic.
func handler(n *syntax.Node) (ecosystem.Handler, bool) {
	if n.Is("call_expression") && n.Text() == "recover()" {
		h := ecosystem.Handler{Body: n.Inside("func_literal", "function_declaration").Child("body"), CatchesAll: true}
		if name := n.Up().Child("left").Text(); name != "_" {
			h.Error = name
		}
		return h, true
	}
	const failed ecosystem.Pattern = `^(err\w*|\w+Err|e) != nil$`
	if condition := n.Child("condition"); n.Is("if_statement") && failed.In(condition.Text()) {
		// Where the function has no error to return, a fallback is all that it can do.
		result := n.Inside("function_declaration", "method_declaration", "func_literal").Child("result").Part(-1)
		return ecosystem.Handler{Error: condition.Child("left").Text(), Body: n.Child("consequence"), CatchesAll: result.Child("type").Text() == "error"}, true
	}
	return ecosystem.Handler{}, false
}

func dropsError(statement *syntax.Node, old string) bool {
	call := statement.Child("right")
	if statement.Is("expression_statement") {
		call = statement.Part(0)
	} else if left := statement.Fields("left"); len(left) == 0 || left[len(left)-1].Text() != "_" {
		return false
	}
	name := ecosystem.Compact(call.Child("function")) + "("
	was := func(before string) bool { return strings.Contains(old, before+name) }
	return call.Is("call_expression") && slices.ContainsFunc([]string{"err:=", "err=", "return"}, was) && !was("_:=")
}

func testOf(n *syntax.Node) (string, *syntax.Node) {
	name := n.Child("name").Text()
	if n.Is("function_declaration") && strings.HasPrefix(name, "Test") && name != "TestMain" {
		return name, n.Child("body")
	}
	return "", nil
}

func exports(file string, root *syntax.Node) (found []ecosystem.Export) {
	if root.Child("name").Text() == "main" || slices.Contains(strings.Split(path.Dir(file), "/"), "internal") {
		return nil
	}
	add := func(owner string, name *syntax.Node, needs string) {
		if token.IsExported(name.Text()) && (owner == "" || token.IsExported(owner)) {
			found = append(found, ecosystem.Export{Name: strings.TrimPrefix(owner+"."+name.Text(), "."), Needs: needs, Node: name})
		}
	}
	for _, declaration := range root.Parts() {
		if declaration.Is("function_declaration", "method_declaration") {
			owner, _, _ := strings.Cut(strings.TrimPrefix(declaration.Child("receiver").Part(0).Child("type").Text(), "*"), "[")
			add(owner, declaration.Child("name"), "("+typesOf(declaration.Child("parameters"))+") "+typesOf(declaration.Child("result")))
		}
		if !declaration.Is("type_declaration", "var_declaration", "const_declaration") {
			continue
		}
		for _, spec := range declaration.Parts() {
			for _, name := range spec.Fields("name") {
				add("", name, "")
			}
			for _, field := range spec.Child("type").Child("body").Parts() {
				for _, name := range field.Fields("name") {
					add(spec.Child("name").Text(), name, "")
				}
			}
		}
	}
	return found
}

func typesOf(list *syntax.Node) string {
	var types []string
	for _, parameter := range list.Parts() {
		for range max(1, len(parameter.Fields("name"))) {
			types = append(types, strings.ReplaceAll(parameter.Child("type").Text(), "interface{}", "any"))
		}
	}
	return strings.Join(types, ", ")
}
