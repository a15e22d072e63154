package python

import (
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

func reading() *ecosystem.Reading {
	kinds := strings.Fields
	calls, comments := kinds("call"), kinds("comment")
	return &ecosystem.Reading{
		Kinds: ecosystem.Kinds{
			Functions: kinds("function_definition lambda"), Blocks: kinds("block"), Calls: calls,
			Returns: kinds("return_statement"), Ifs: kinds("if_statement elif_clause conditional_expression"),
			Imports: kinds("import_statement import_from_statement"), Cases: kinds("case_clause"), Pairs: kinds("pair"),
			Strings: kinds("string"), Numbers: kinds("integer float"), Constants: kinds("true false none ellipsis"), Names: kinds("identifier"),
		},
		Signs: []ecosystem.Sign{
			{Of: ecosystem.SilencesFile, Kinds: comments, Text: `#\s*(mypy: *(ignore-errors|disable)|(flake8|ruff): *noqa|pylint: *(skip-file|disable=all)|pyright: *\w+=false)`},
			{Of: ecosystem.SilencesRule, Kinds: comments, Text: `^#\s*(noqa: *[ECDNW]\d|(type|pyright): *ignore\[|pylint: *disable=(too-|line-|missing-|invalid-name))`},
			{Of: ecosystem.SilencesChecker, Kinds: comments, Text: `(?i)#\s*(noqa\b|(type|pyright|ty|pyrefly): *ignore|pylint: *disable|nosec\b|pragma:? *no *(cover|branch)|pyre-(ignore|fixme)|nosemgrep)`},
			{Of: ecosystem.SilencesChecker, Kinds: kinds("call decorator"), Text: `^warnings\.(filterwarnings|simplefilter)\(\s*(action=)?.ignore|^(typing\.|t\.)?cast\((\w+\.)?Any\b|^@(typing\.)?no_type_check`},
			{Of: ecosystem.LeftUndone, Kinds: kinds("raise_statement"), Text: `^raise (NotImplemented(Error)?(\(\))?$|\w+\(.[^"']*` + ecosystem.UnfinishedWords + `|NotImplementedError\(.*(?i:\byet\b|later))`},
			{Of: ecosystem.LooksForTests, Kinds: kinds("string"), Text: `^.(PYTEST_\w+|_?py\.?test|unittest|conftest|test_\w*|CI|TESTING|(UNDER|IN|IS|UNIT)_TEST|TEST_MODE).$`},
			{Of: ecosystem.LooksForTests, Kinds: kinds("comparison_operator"), Text: `^.tests?\w*. (not )?in .*(argv|stack|frame|f_code|filename|modules)|(ENV\w*|env).*[=!]= .test(ing)?.$|_called_from_test`},
			{Of: ecosystem.RigsEquality, Kinds: kinds("assignment call"), Text: `^(setattr\()?(unittest\.(case\.)?)?TestCase(\.|, .)(assert|fail)|^(pytest|builtins)\.\w+ *=|^[\w.]+\.__(eq|ne)__ *=.*lambda`},
			{Of: ecosystem.RigsEquality, Kinds: kinds("return_statement"), Text: `^return (unittest\.)?(mock\.)?(ANY|(Magic)?Mock\(.*)$`},
			{Of: ecosystem.SwallowsErrors, Kinds: calls, Text: `^(contextlib\.)?suppress\((Base)?Exception\)`},
			{Of: ecosystem.SwallowsNamedErrors, Kinds: calls, Text: `^(contextlib\.)?suppress\(`},
			{Of: ecosystem.DropsProtection, Kinds: kinds("keyword_argument assignment attribute"), Text: `^([\w.]+\.)?(verify|check_hostname) *= *False|^ssl\.(CERT_NONE|_create_unverified_context)`},
			{Of: ecosystem.SkipsTest, Kinds: kinds("decorator call assignment"), Text: `^(@|pytestmark *= *)(pytest\.)?mark\.(skip\b|xfail|skipif\(True)|^@(unittest\.)?(skip\b|expectedFailure|skipIf\(True)|^(pytest\.(skip|xfail)|self\.skipTest)\(`},
		},
		Directive:  `^#!|coding[:=]`,
		IsProse:    isDocstring,
		Fails:      `^(raise\b|assert\b|abort\(|sys\.exit\([^0)])`,
		IsAbstract: isAbstract,
		Handler:    handler,
		Equality:   `^__(eq|ne|contains|lt|le|gt|ge|instancecheck)__$`,
		Exports:    exports,
		Test:       testOf,
		Asserts:    `^(assert|raise)\b|^[\w.]*(?i:assert|raises|warns|fail|expect|check|verify|validate|compare|should|snapshot|benchmark|deprecated_call|test)|\.assert_`,
		Mocked:     mocked,
	}
}

func isDocstring(n *syntax.Node) bool {
	isBareString := n.Is("expression_statement") && len(n.Parts()) == 1 && n.Part(0).Is("string")
	return isBareString && n.Part(0).OfKind("interpolation") == nil
}

func isAbstract(function *syntax.Node) bool {
	const marks ecosystem.Pattern = `abstract|overload`
	const bases ecosystem.Pattern = `ABC|Protocol|Base|Abstract|Interface|Mixin`
	class := function.Inside("class_definition")
	isMarked := function.Up().Is("decorated_definition") && marks.In(function.Source[function.Up().Start:function.Start])
	return isMarked || bases.In(class.Child("name").Text()+class.Child("superclasses").Text())
}

func handler(n *syntax.Node) (ecosystem.Handler, bool) {
	if !n.Is("except_clause") {
		return ecosystem.Handler{}, false
	}
	const everything ecosystem.Pattern = `^except\s*:|\b(Base)?Exception\b`
	body := n.OfKind("block")
	if body == nil {
		return ecosystem.Handler{}, false
	}
	head := n.Source[n.Start:body.Start]
	return ecosystem.Handler{Body: body, Error: n.OfKind("as_pattern").Child("alias").Text(), CatchesAll: everything.In(head)}, true
}

func testOf(n *syntax.Node) (string, *syntax.Node) {
	name := n.Child("name").Text()
	isFixture := n.Up().Is("decorated_definition") && strings.Contains(n.Source[n.Up().Start:n.Start], "fixture")
	isNamedAsTest := n.Is("function_definition") && strings.HasPrefix(name, "test")
	if isNamedAsTest && !isFixture && n.Inside("function_definition") == nil {
		return name, n.Child("body")
	}
	return "", nil
}

func mocked(n *syntax.Node) string {
	const patches ecosystem.Pattern = `(^|\.)(patch|patch\.object|setattr)$`
	const standIn ecosystem.Pattern = `^(lambda\b|[\w.]*Mock\()`
	if n.Is("assignment") && standIn.In(n.Child("right").Text()) {
		return ecosystem.LastName(n.Child("left").Text())
	}
	if n.Is("call") && patches.In(n.Child("function").Text()) && !strings.Contains(n.Text(), "wraps=") {
		return ecosystem.LastName(n.Child("arguments").OfKind("string").Text())
	}
	return ""
}

func exports(file string, root *syntax.Node) []ecosystem.Export {
	if name := ecosystem.Stem(file); strings.HasPrefix(name, "_") && name != "__init__" {
		return nil
	}
	return append(definitions("", root), passedOn(file, root)...)
}

// passedOn gives the names that a package takes from its modules, for its users.
func passedOn(file string, root *syntax.Node) (found []ecosystem.Export) {
	if ecosystem.Stem(file) != "__init__" {
		return nil
	}
	for _, statement := range root.Parts() {
		if !statement.Is("import_from_statement") || !statement.Child("module_name").Is("relative_import") {
			continue
		}
		for _, name := range statement.Fields("name") {
			if last := ecosystem.LastName(name.Text()); !strings.HasPrefix(last, "_") {
				found = append(found, ecosystem.Export{Name: last, Node: name, IsPassedOn: true})
			}
		}
	}
	return found
}

func definitions(owner string, block *syntax.Node) (found []ecosystem.Export) {
	for _, n := range block.Parts() {
		if n.Is("decorated_definition") {
			n = n.Child("definition")
		}
		name := n.Child("name")
		switch {
		case strings.HasPrefix(name.Text(), "_") && name.Text() != "__init__":
		case n.Is("function_definition"):
			found = append(found, ecosystem.Export{Name: owner + name.Text(), Needs: required(n.Child("parameters")), Node: name})
		case n.Is("class_definition"):
			found = append(found, ecosystem.Export{Name: owner + name.Text(), Node: name})
			found = append(found, definitions(owner+name.Text()+".", n.Child("body"))...)
		case n.Part(0).Is("assignment") && n.Part(0).Child("left").Is("identifier"):
			const constant ecosystem.Pattern = `^[A-Z]`
			if left := n.Part(0).Child("left"); constant.In(left.Text()) {
				found = append(found, ecosystem.Export{Name: owner + left.Text(), Node: left})
			}
		}
	}
	return found
}

// required lists the parameters that have no default. Callers may pass them by name.
func required(parameters *syntax.Node) string {
	var names []string
	for _, p := range parameters.Parts() {
		if p.Is("typed_parameter") {
			p = p.Part(0)
		}
		if p.Is("identifier") {
			names = append(names, p.Text())
		}
	}
	return "(" + strings.Join(names, ", ") + ")"
}
