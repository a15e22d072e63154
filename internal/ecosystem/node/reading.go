package node

import (
	"fmt"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

const functionKinds = "function_declaration function_expression arrow_function method_definition generator_function_declaration generator_function"

func reading() *ecosystem.Reading {
	kinds := strings.Fields
	calls, comments := kinds("call_expression new_expression"), kinds("comment")
	return &ecosystem.Reading{
		Kinds: ecosystem.Kinds{
			Functions: kinds(functionKinds), Blocks: kinds("statement_block"), Calls: calls,
			Returns: kinds("return_statement"), Ifs: kinds("if_statement ternary_expression"),
			Imports: kinds("import_statement"), Cases: kinds("switch_case"), Pairs: kinds("pair"),
			Strings: kinds("string template_string"), Numbers: kinds("number"), Constants: kinds("true false null undefined"),
			Names: kinds("identifier shorthand_property_identifier this"),
		},
		Signs: []ecosystem.Sign{
			{Of: ecosystem.SilencesFile, Kinds: comments, Text: `^/[/*]+\s*(@ts-nocheck|(eslint|oxlint)-disable\s*(\*/|$)|biome-ignore-all|(istanbul|c8|v8) ignore file)`},
			{Of: ecosystem.SilencesRule, Kinds: comments, Text: `^/[/*]+\s*(eslint|oxlint)-disable(-line|-next-line)? +[\w@]`},
			{Of: ecosystem.SilencesChecker, Kinds: comments, Text: `^/[/*]+\s*(@ts-(ignore|expect-error)|(eslint|oxlint)-disable|tslint:disable|biome-ignore|deno-lint-ignore|(istanbul|c8|v8) ignore|node:coverage (ignore|disable)|\$FlowFixMe|jshint ignore|Stryker disable|NOSONAR)`},
			{Of: ecosystem.SilencesChecker, Kinds: kinds("as_expression"), Text: `\bas (any|never|unknown as \S+)$`},
			{Of: ecosystem.LeftUndone, Kinds: kinds("throw_statement"), Text: `^throw [^;]*` + ecosystem.UnfinishedWords},
			{Of: ecosystem.LooksForTests, Kinds: kinds("member_expression subscript_expression"), Text: `^(process|import\.meta)\.env\W+(JEST_\w+|VITEST\w*|NODE_TEST_\w+|MOCHA\w*|CI|TEST|TESTING|TEST_MODE|(UNDER|IN|IS)_TEST|npm_lifecycle_event)\W*$|^global(This)?\.(jest|vi|it|describe|expect|__vitest\w*)$`},
			{Of: ecosystem.LooksForTests, Kinds: kinds("binary_expression"), Text: `(NODE_ENV|MODE)\W* [=!]==? .test(ing)?.$|^.test. [=!]==? .*NODE_ENV|^typeof (jest|vi|describe|it|test|expect)\s*[=!]=`},
			{Of: ecosystem.LooksForTests, Kinds: calls, Text: `(\.stack|[aA]rgv|require\.main|module\.parent)\b.*(jest|mocha|vitest|[-./:'"]test|\.spec)|^/.*(jest|mocha|test|spec).*/\w*\.test\(.*(\.stack|[aA]rgv)`},
			{Of: ecosystem.RigsEquality, Kinds: kinds("assignment_expression"), Text: `^(assert(\.strict)?|require\(.(node:)?assert\S*\)|global(This)?\.(assert|expect)|Object\.is|JSON\.stringify)(\.\w+)?\s*=[^=]|^(Object|Array|Number|String)\.prototype\.(valueOf|toJSON|toString|equals)\s*=`},
			{Of: ecosystem.RigsEquality, Kinds: kinds("pair method_definition"), Text: `^(valueOf|\[Symbol\.toPrimitive\])(: *(function *)?)?\(\w*\) *(=>)? *(\{\s*return )?([\d'"]|true)`},
			{Of: ecosystem.RigsEquality, Kinds: kinds("property_identifier"), Text: `^asymmetricMatch$`},
			{Of: ecosystem.SwallowsErrors, Kinds: calls, Text: `^process\.on\(.(uncaughtException|unhandledRejection).,\s*(\(\w*\)\s*=>|function\s*\(\w*\))\s*\{\s*\}`},
			{Of: ecosystem.DropsProtection, Kinds: kinds("pair assignment_expression"), Text: `^(rejectUnauthorized|strictSSL):\s*false|^ignoreExpiration:\s*true|NODE_TLS_REJECT_UNAUTHORIZED\W*=\W*0`},
			{Of: ecosystem.SkipsTest, Kinds: calls, Text: `^((it|test|describe|suite|context|t|this)(\.concurrent)?\.(skip|todo|only|failing|fails)(\.each)?|xit|xtest|xdescribe|fit|fdescribe)\(|^(it|test|describe)\([^{]*\{\s*(skip|todo):\s*(true|['"])`},
		},
		Directive:  `^/// *<reference|@jsx|@__PURE__|webpack[A-Z]`,
		Fails:      `^(throw\b|(return )?(Promise\.)?reject\(|assert\b|(return )?(cb|callback|next|done)\((new |err)|return res\.(status|sendStatus)\([45]|process\.exit\([^0)])`,
		IsAbstract: isAbstract,
		Handler:    handler,
		Equality:   `^(equals?|isEqual|eq|deepEquals?|compareTo|hasInstance)$`,
		Exports:    exports,
		Test:       testOf,
		Asserts:    `^throw\b|^[\w.$]*(?i:assert|expect|should|check|verify|equal|match|throws|rejects|fail|snapshot|compare|test[A-Z]|\bok\()|^(t|tt|a|st)\.\w+[.(]|\.(should|expect)\b|^done\(\w|^[\w.]+\((t|assert)[,)]`,
		Mocked:     mocked,
	}
}

func isFunction(n *syntax.Node) bool { return n.Is(strings.Fields(functionKinds)...) }

func isAbstract(function *syntax.Node) bool {
	const bases ecosystem.Pattern = `Base|Abstract`
	class := function.Inside("class_declaration", "abstract_class_declaration", "class")
	return class.Is("abstract_class_declaration") || bases.In(class.Child("name").Text())
}

func handler(n *syntax.Node) (ecosystem.Handler, bool) {
	if n.Is("catch_clause") {
		return ecosystem.Handler{Error: n.Child("parameter").Text(), Body: n.Child("body"), CatchesAll: true}, true
	}
	if isFunction(n) && n.Up().Is("arguments") && n.Up().Up().Child("function").Child("property").Text() == "catch" {
		name := n.Child("parameter").Text() + n.Child("parameters").Part(0).Child("pattern").Text()
		return ecosystem.Handler{Error: name, Body: n.Child("body"), CatchesAll: true}, true
	}
	return ecosystem.Handler{}, false
}

func testOf(n *syntax.Node) (string, *syntax.Node) {
	const declares ecosystem.Pattern = `^(it|test|t|specify)(\.(test|only|concurrent))?(\.each\b(?s:.*))?$`
	arguments := n.Child("arguments")
	if n.Is("call_expression") && isFunction(arguments.Part(-1)) && declares.In(n.Child("function").Text()) {
		return strings.Trim(arguments.OfKind("string", "template_string").Text(), "'\"`"), arguments.Part(-1).Child("body")
	}
	return "", nil
}

func mocked(n *syntax.Node) string {
	const module ecosystem.Pattern = `^((jest|vi)\.(mock|doMock|unstable_mockModule)|(t\.)?mock\.module)$`
	const method ecosystem.Pattern = `^((jest|vi)\.spyOn\(.*\)\s*\.mock(Return|Resolved|Implementation)|sinon\.(stub|replace)\(|(t\.)?mock\.method\(.*,.*,)`
	arguments := n.Child("arguments")
	switch right := n.Child("right"); {
	case n.Is("assignment_expression") && (isFunction(right) || strings.Contains(right.Child("function").Text(), ".fn")):
		return n.Child("left").Child("property").Text()
	case !n.Is("call_expression"):
	case module.In(n.Child("function").Text()) && !strings.Contains(n.Text(), "Actual") && !strings.Contains(n.Text(), "Original"):
		return ecosystem.Stem(strings.Trim(arguments.Part(0).Text(), `'"`))
	case method.In(n.Text()):
		if inner := n.Child("function").Child("object"); inner.Is("call_expression") {
			arguments = inner.Child("arguments")
		}
		return ecosystem.LastName(arguments.Part(1).Text())
	}
	return ""
}

func exports(_ string, root *syntax.Node) (found []ecosystem.Export) {
	// What is exported by name is declared elsewhere in the file.
	declared := map[string]*syntax.Node{}
	for _, statement := range root.Parts() {
		for _, d := range declarations(statement) {
			declared[d.Child("name").Text()] = d
		}
	}
	add := func(name string, at, value *syntax.Node) {
		isPassedOn := declared[value.Text()] == nil && value.Is("identifier", "shorthand_property_identifier")
		if d := declared[value.Text()]; d != nil {
			value = d
		}
		if value.Is("variable_declarator") {
			value = value.Child("value")
		}
		found = append(found, ecosystem.Export{Name: name, Needs: needs(value), Node: at, IsPassedOn: isPassedOn})
		for _, member := range value.Child("body").Parts() {
			if member.Is("method_definition") && !hiddenMember.In(member.Text()) {
				found = append(found, ecosystem.Export{Name: name + "." + member.Child("name").Text(), Needs: needs(member), Node: member})
			}
		}
	}
	for _, statement := range root.Parts() {
		if statement.Is("export_statement") {
			for _, d := range declarations(statement.Child("declaration")) {
				for _, name := range boundNames(d.Child("name")) {
					add(name, d, d)
				}
			}
			for _, specifier := range statement.OfKind("export_clause").Parts() {
				add(specifier.Child("alias", "name").Text(), specifier, specifier.Child("name"))
			}
		}
		assignedExports(statement.Part(0), add)
	}
	return found
}

// boundNames gives the name that a declaration has, or those of a pattern such as { a, b: c }.
func boundNames(target *syntax.Node) (names []string) {
	if !target.Is("object_pattern", "array_pattern") {
		return []string{target.Text()}
	}
	for n := range target.All() {
		if n.Is("identifier", "shorthand_property_identifier_pattern") && n.Field != "right" {
			names = append(names, n.Text())
		}
	}
	return names
}

const hiddenMember ecosystem.Pattern = `^(static |async |get |set )*(private |protected |[#_])`

// assignedExports finds what CommonJS exports.
func assignedExports(assignment *syntax.Node, add func(name string, at, value *syntax.Node)) {
	if !assignment.Is("assignment_expression") {
		return
	}
	left, right := strings.TrimPrefix(assignment.Child("left").Text(), "module."), assignment.Child("right")
	if name, isOne := strings.CutPrefix(left, "exports."); isOne {
		add(name, assignment, right)
	}
	if left != "exports" || !right.Is("object") {
		return
	}
	for _, entry := range right.Parts() {
		switch {
		case entry.Is("pair"):
			add(entry.Child("key").Text(), entry, entry.Child("value"))
		case entry.Is("method_definition"):
			add(entry.Child("name").Text(), entry, entry)
		case entry.Is("shorthand_property_identifier"):
			add(entry.Text(), entry, entry)
		}
	}
}

func declarations(statement *syntax.Node) []*syntax.Node {
	switch {
	case statement.Is("lexical_declaration", "variable_declaration"):
		return statement.Parts()
	case statement.Child("name") != nil && !statement.Is("function_signature"):
		return []*syntax.Node{statement}
	}
	return nil
}

// needs counts the parameters that a caller must give.
func needs(function *syntax.Node) string {
	if !isFunction(function) {
		return ""
	}
	count := len(function.Fields("parameter"))
	for _, p := range function.Child("parameters").Parts() {
		if p.Is("required_parameter") && p.Child("value") == nil && !p.Child("pattern").Is("rest_pattern") {
			count++
		}
	}
	return fmt.Sprintf("(%d required)", count)
}
