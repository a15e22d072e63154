package rust

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

func reading() *ecosystem.Reading {
	kinds := strings.Fields
	macros, attributes := kinds("macro_invocation"), kinds("attribute_item")
	return &ecosystem.Reading{
		Kinds: ecosystem.Kinds{
			Functions: kinds("function_item closure_expression"), Blocks: kinds("block"), Calls: kinds("call_expression macro_invocation"),
			Returns: kinds("return_expression"), Ifs: kinds("if_expression"), Imports: kinds("use_declaration"), Cases: kinds("match_arm"),
			Strings: kinds("string_literal raw_string_literal char_literal"), Numbers: kinds("integer_literal float_literal"),
			Constants: kinds("boolean_literal unit_expression"), Names: kinds("identifier self"),
		},
		Signs: []ecosystem.Sign{
			{Of: ecosystem.SilencesFile, Kinds: kinds("inner_attribute_item"), Text: `^#!\[allow\((warnings|unused|dead_code|clippy::all)\b`},
			{Of: ecosystem.SilencesRule, Kinds: attributes, Text: `^#\[(allow|expect)\(clippy::`},
			{Of: ecosystem.SilencesChecker, Kinds: kinds("attribute_item inner_attribute_item"), Text: `^#!?\[(cfg_attr\(.*)?((allow|expect)\(|coverage\(off|mutants::skip|cfg\(not\(tarpaulin)`},
			{Of: ecosystem.LeftUndone, Kinds: macros, Text: `^(todo|unimplemented)!|^(panic|bail)!\(".*` + ecosystem.UnfinishedWords},
			{Of: ecosystem.LooksForTests, Kinds: kinds("macro_invocation attribute_item"), Text: `^cfg!\(.*\btest\b|^#\[cfg\(not\(test\)\)`},
			{Of: ecosystem.LooksForTests, Kinds: kinds("call_expression"), Text: `env::var(_os)?\("(RUST_TEST\w*|NEXTEST\w*|CARGO(_TARGET_TMPDIR|_MANIFEST_DIR|_PKG_\w+)?|CI|TESTING|TEST_MODE)"|thread::current\(\)\s*\.name\(\)(?s:.*)test|(current_exe|env::args)\(\)(?s:.*)"/?(deps|test)`},
			{Of: ecosystem.RigsEquality, Kinds: kinds("macro_definition"), Text: `^macro_rules! *assert(_eq|_ne)?\s*[{(]`},
			{Of: ecosystem.SwallowsErrors, Kinds: kinds("call_expression"), Text: `^[\w:]*catch_unwind\((?s:.*)\)\s*\.(ok|unwrap_or\w*)\(`},
			{Of: ecosystem.DropsProtection, Kinds: kinds("call_expression"), Text: `\.danger_accept_invalid_\w+\(true\)$`},
			{Of: ecosystem.SkipsTest, Kinds: attributes, Text: `^#\[(ignore\b|cfg\((any\(\)|false)\))`},
		},
		Fails:      `^(return Err\(|Err\(|(panic|bail|ensure|assert\w*)!)`,
		IsAbstract: func(function *syntax.Node) bool { return function.Inside("trait_item") != nil },
		Handler:    handler,
		DropsError: dropsError,
		Equality:   `^(eq|ne|cmp|partial_cmp)$`,
		Exports:    func(_ string, root *syntax.Node) []ecosystem.Export { return publicItems("", root) },
		Test:       testOf,
		Asserts:    `^[\w:]*(?i:assert|panic|check|verify|expect|test|unreachable|ensure)|\.(unwrap|expect)\w*\(|^[\w:]+!`,
		OnlyTells:  `^(e?print(ln)?|dbg|format|vec|write(ln)?)!`,
	}
}

func handler(n *syntax.Node) (ecosystem.Handler, bool) {
	const anyError ecosystem.Pattern = `^Err\((\w+|\.\.)\)$`
	pattern := n.Child("pattern").Text()
	if !n.Is("match_arm") || !anyError.In(pattern) {
		return ecosystem.Handler{}, false
	}
	canFail := strings.Contains(n.Inside("function_item").Child("return_type").Text(), "Result")
	return ecosystem.Handler{Error: strings.Trim(pattern[len("Err"):], "(_.)"), Body: n.Child("value"), CatchesAll: canFail}, true
}

func dropsError(n *syntax.Node, old string) bool {
	var result *syntax.Node
	method := n.Child("function").Child("field").Text()
	switch {
	case n.Is("let_declaration") && n.Child("pattern").Text() == "_":
		result = n.Child("value")
	case n.Is("call_expression") && (strings.HasPrefix(method, "unwrap_or") || method == "ok"):
		result = n.Child("function").Child("value")
	default:
		return false
	}
	return slices.ContainsFunc([]string{"?", ".map_err(", ".unwrap()", ".expect(", ".ok_or", ".context("}, func(passesOn string) bool {
		return result != nil && strings.Contains(old, ecosystem.Compact(result)+passesOn)
	})
}

// attributesOf gives the text of the attributes that stand before an item.
func attributesOf(item *syntax.Node) (text string) {
	parts := item.Up().Parts()
	for i := slices.Index(parts, item) - 1; i >= 0 && parts[i].Is("attribute_item"); i-- {
		text += parts[i].Text()
	}
	return text
}

func testOf(n *syntax.Node) (string, *syntax.Node) {
	const isTest ecosystem.Pattern = `#\[(\w+::)?test[\](]`
	if !n.Is("function_item") {
		return "", nil
	}
	// These two kinds fail with no assertion.
	if marks := attributesOf(n); !isTest.In(marks) || strings.Contains(marks, "should_panic") || n.Child("return_type") != nil {
		return "", nil
	}
	return n.Child("name").Text(), n.Child("body")
}

func publicItems(owner string, list *syntax.Node) (found []ecosystem.Export) {
	for _, item := range list.Parts() {
		name := item.Child("name")
		switch {
		case item.Is("impl_item") && item.Child("trait") == nil:
			typeName, _, _ := strings.Cut(item.Child("type").Text(), "<")
			found = append(found, publicItems(owner+typeName+".", item.Child("body"))...)
		case name != nil && (item.Is("enum_variant") || item.OfKind("visibility_modifier").Text() == "pub"):
			found = append(found, ecosystem.Export{Name: owner + name.Text(), Needs: signature(item), Node: name})
			if !item.Is("function_item") {
				found = append(found, publicItems(owner+name.Text()+".", item.Child("body"))...)
			}
		}
	}
	return found
}

func signature(item *syntax.Node) string {
	if !item.Is("function_item") {
		return ""
	}
	var types []string
	for _, p := range item.Child("parameters").Parts() {
		if p.Is("parameter") {
			types = append(types, p.Child("type").Text())
		}
	}
	return "(" + strings.Join(types, ", ") + ") " + item.Child("return_type").Text()
}
