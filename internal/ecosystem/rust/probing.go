package rust

import (
	_ "embed"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

//go:embed probe_helper.txt
var probeHelper string

func probing() ecosystem.Probing {
	return ecosystem.Probing{
		Site: siteIn, Wrap: wrapSite, Branch: branch, BuildsEachTime: true,
		Helper: func(_ string, root *syntax.Node) []ecosystem.Insertion {
			return []ecosystem.Insertion{{At: len(root.Source), Text: probeHelper}}
		},
		IsInert: func(n *syntax.Node) bool {
			return n.Is("use_declaration", "attribute_item", "inner_attribute_item", "struct_item", "enum_item", "type_item", "extern_crate_declaration")
		},
		Functions: "function_item closure_expression",
		Aside: `^(?:(?:[^=]*=> )?(?:return )?(?:Err\(|(?:\w+::)*(?:panic|unreachable|bail|debug_assert\w*|assert\w*|eprintln|trace|debug|info|warn|error)!)|` +
			`drop\(|[\w.]+\.reserve\(|(?:\w+::)*exit\()`,
		Prepare: func([]ecosystem.Test, bool) string {
			var exports strings.Builder
			exports.WriteString(`export RUSTC_WORKSPACE_WRAPPER="$(command -v runwarrant-rustc)"; `)
			for target := range ecosystem.Words("X86_64_UNKNOWN_LINUX_GNU AARCH64_UNKNOWN_LINUX_GNU").All() {
				exports.WriteString("export CARGO_TARGET_" + target + "_RUNNER=" + ecosystem.Keeper + "; ")
			}
			return exports.String()
		},
		// The helper needs unsafe code, which a crate may forbid. Unlike RUSTFLAGS, this builds no dependency anew.
		Scripts: map[string]string{"runwarrant-rustc": `exec "$@" --cap-lints allow`},
		Linters: "rustfmt cargo-fmt cargo-clippy", Programs: "*/deps/* */rust_out",
		ProgramArguments: func(names []string) []string { return names },
	}
}

// helperFrom gives the path from a node to the helper's module.
func helperFrom(n *syntax.Node) string {
	helper := "self::"
	for module := n.Inside("mod_item"); module != nil; module = module.Inside("mod_item") {
		helper += "super::"
	}
	return helper + "runwarrant_$FILE::"
}

func branch(function *syntax.Node) string {
	if !isRunTime(function.Child("body")) {
		return ""
	}
	return " if " + helperFrom(function) + "on($ID) { return $OTHER; } "
}

func wrapSite(s ecosystem.Site) ecosystem.Wrap {
	helper := helperFrom(s.Node)
	switch isOn := helper + "on($ID)"; s.Switch {
	case ecosystem.Flip:
		return ecosystem.Wrap{Before: " " + helper + "flip(" + isOn + ", ", After: ")"}
	case ecosystem.Stop:
		return ecosystem.Wrap{Before: " !" + isOn + " && " + helper + "flip(false, ", After: ")"}
	case ecosystem.Replace:
		return ecosystem.Wrap{Before: " " + helper + "flip(false, if " + isOn + " { $OTHER } else { ", After: " })"}
	case ecosystem.Alter:
		return ecosystem.Wrap{Before: " " + helper + "alter($ID, " + isOn + ", ", After: ")"}
	case ecosystem.Skip:
		return ecosystem.Wrap{Before: "if !" + isOn + " { ", After: " }"}
	default:
		return ecosystem.Wrap{Before: isOn + "; "}
	}
}

func siteIn(n *syntax.Node) ecosystem.Site {
	switch condition := n.Child("condition"); {
	case n.Is("const_item", "static_item"):
		return ecosystem.SiteAt(n, ecosystem.Constant)
	case !n.Named || n.IsComment() || !isRunTime(n):
		return ecosystem.Site{}
	case n.Is("if_expression") && !condition.Is("let_condition", "let_chain"):
		return ecosystem.SiteAt(condition, ecosystem.Flip)
	case n.Is("while_expression") && !condition.Is("let_condition", "let_chain"):
		return ecosystem.SiteAt(condition, ecosystem.Stop)
	case n.Is("match_arm"):
		return valueSite(n.Child("value"))
	case n.Is("closure_expression"):
		return valueSite(n.Child("body"))
	case !n.Up().Is("block") || n.Is("label", "empty_statement", "macro_definition") || strings.HasSuffix(n.Kind, "_item"):
		return ecosystem.Site{}
	}
	return statementSite(n)
}

// isRunTime reports whether a node is in a function that the compiler never runs itself.
func isRunTime(n *syntax.Node) bool {
	around := n.Inside("function_item", "const_item", "static_item", "const_block", "type_arguments", "array_type")
	return around.Is("function_item") && around.OfKind("function_modifiers").OfKind("const") == nil
}

// statementSite is for all that stands in a block, its last value too.
func statementSite(n *syntax.Node) ecosystem.Site {
	const diverges ecosystem.Pattern = `\b(?:exit|abort|\w*panic\w*|unreachable\w*)\(`
	// An attribute such as cfg would pass from the statement to what is put before it.
	for i, sibling := range n.Parent.Children {
		if sibling == n && n.Parent.Children[i-1].Is("attribute_item") {
			return ecosystem.Site{}
		}
	}
	value := n
	switch expression := n.Part(0); {
	case n.Is("let_declaration") && n.Child("value") == nil:
		return ecosystem.Site{}
	case n.Is("let_declaration"):
		// A place would be moved out of, and not borrowed from.
		if value = n.Child("value"); value.Is("identifier", "field_expression", "index_expression", "unary_expression", "self") {
			value = nil
		}
	case !n.Is("expression_statement"):
	case expression.Is("if_expression", "while_expression") && !expression.Child("condition").Is("let_condition", "let_chain"):
		return ecosystem.Site{}
	case expression.Is("assignment_expression") && expression.Child("left").Is("identifier"):
		value = expression.Child("right")
	case expression.Is("call_expression", "try_expression", "await_expression", "assignment_expression", "compound_assignment_expr") && !diverges.In(n.Text()):
		return ecosystem.SiteAt(n, ecosystem.Skip)
	default:
		value = expression
	}
	if site := valueSite(value); site.Switch != ecosystem.NoSite {
		return site
	}
	return ecosystem.SiteAt(n, ecosystem.MarkOnly)
}

// valueSite alters the plain value in a result, if it may be one.
func valueSite(value *syntax.Node) ecosystem.Site {
	const plain ecosystem.Words = "call_expression binary_expression unary_expression type_cast_expression try_expression identifier field_expression " +
		"index_expression integer_literal float_literal boolean_literal string_literal char_literal scoped_identifier"
	switch {
	case value == nil:
	case value.Is("return_expression"):
		return valueSite(value.Part(0))
	case value.Is("call_expression") && ecosystem.OneOf(value.Child("function").Text(), "Ok Some"):
		return valueSite(value.Child("arguments").Part(0))
	case plain.Has(value.Kind) || value.Child("macro").Text() == "format" || value.Child("macro").Text() == "matches":
		return ecosystem.SiteAt(value, ecosystem.Alter)
	}
	return ecosystem.Site{}
}
