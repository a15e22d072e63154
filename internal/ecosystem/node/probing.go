package node

import (
	_ "embed"
	"path"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

//go:embed probe_helper.txt
var probeHelper string

const (
	isOn                            = "runwarrantOn$FILE($ID)"
	probedFunctions ecosystem.Words = "function_declaration function_expression generator_function generator_function_declaration arrow_function method_definition"
)

func probing() ecosystem.Probing {
	return ecosystem.Probing{
		Site: siteIn, Wrap: wrapSite, Helper: insertHelper, IsInert: isInert, Functions: probedFunctions,
		Aside: `^(?:throw\b|(?:\w+\.)*(?:console\.(?:warn|error|debug|info|trace)\b|(?:log|logger)\.|debug\(|emitWarning\()|process\.exit\(|assert\b|` +
			`(?:return )?(?:Promise\.)?(?:reject|next|cb|callback|done)\((?:err|e\b|new \w*Err))`,
		// js/preload.cjs reads these.
		SkipLinters: "export RUNWARRANT_NO_LINTERS=1; ",
		Prepare: func(_ []ecosystem.Test, stopAtFailure bool) string {
			line := "export RUNWARRANT_PROBING=" + path.Dir(ecosystem.MarksFile) + "; "
			if stopAtFailure {
				line += "export RUNWARRANT_BAIL=1; "
			}
			return line
		},
	}
}

// insertHelper appends functions, which can be called from above. No checker, and no bar for coverage, is to look at the file.
func insertHelper(file string, root *syntax.Node) []ecosystem.Insertion {
	helper := probeHelper
	if strings.Contains(path.Ext(file), "ts") {
		// What the file exports keeps its types.
		helper = strings.Replace(helper, "(id, isOn, value)", "<T,>(id, isOn, value: T): T", 1)
	}
	top := len(root.Source) - len(strings.TrimPrefix(root.Source, "\uFEFF"))
	if strings.HasPrefix(root.Source[top:], "#!") {
		top = strings.IndexByte(root.Source, '\n') + 1
	}
	return []ecosystem.Insertion{{At: top, Text: "/* eslint-disable */ /* istanbul ignore file */ /* c8 ignore start */ // @ts-nocheck\n"}, {At: len(root.Source), Text: helper}}
}

func isInert(n *syntax.Node) bool {
	const loads ecosystem.Pattern = `^(?:require|await import)\([^()]*\)[\w.]*;?$`
	switch n.Kind {
	case "import_statement", "interface_declaration", "type_alias_declaration", "type_annotation", "type_parameters", "type_arguments",
		"ambient_declaration", "function_signature", "method_signature", "abstract_method_signature", "export_clause", "hash_bang_line":
		return true
	case "export_statement":
		return n.Child("source") != nil || n.Child("declaration") != nil && isInert(n.Child("declaration"))
	case "lexical_declaration", "variable_declaration":
		return len(n.Parts()) == 1 && loads.In(n.Part(0).Child("value").Text())
	case "expression_statement":
		return n.Part(0).Is("string")
	}
	return false
}

func wrapSite(s ecosystem.Site) ecosystem.Wrap {
	switch s.Switch {
	case ecosystem.Flip:
		return ecosystem.Wrap{Before: isOn + " !== !!(", After: ")"}
	case ecosystem.Stop:
		return ecosystem.Wrap{Before: "!" + isOn + " && (", After: ")"}
	case ecosystem.Replace:
		return ecosystem.Wrap{Before: "(" + isOn + " ? $OTHER : ", After: ")"}
	case ecosystem.Alter:
		return ecosystem.Wrap{Before: " runwarrantAlter$FILE($ID, " + isOn + ", (", After: "))"}
	case ecosystem.Skip:
		return ecosystem.Wrap{Before: "{ if (!" + isOn + ") { ", After: " } }"}
	default:
		return ecosystem.Wrap{Before: "{ " + isOn + "; ", After: " }"}
	}
}

func siteIn(n *syntax.Node) ecosystem.Site {
	switch n.Kind {
	case "if_statement":
		return ecosystem.SiteAt(n.Child("condition").Part(0), ecosystem.Flip)
	case "while_statement":
		return ecosystem.SiteAt(n.Child("condition").Part(0), ecosystem.Stop)
	case "for_statement":
		if condition := n.Child("condition"); !condition.Is("empty_statement", "expression_statement", ";") {
			return ecosystem.SiteAt(condition, ecosystem.Stop)
		}
	case "for_in_statement":
		return valueSite(n.Child("right"))
	case "variable_declarator", "public_field_definition":
		return valueSite(n.Child("value"))
	case "arrow_function":
		return valueSite(n.Child("body"))
	case "enum_assignment":
		return ecosystem.SiteAt(n, ecosystem.Constant)
	case "return_statement":
		if value := n.Part(0); value != nil {
			return valueSite(value)
		}
		return ecosystem.SiteAt(n, ecosystem.Skip)
	case "throw_statement", "continue_statement":
		return ecosystem.SiteAt(n, ecosystem.Skip)
	case "break_statement":
		return ecosystem.SiteAt(n, ecosystem.MarkOnly)
	case "expression_statement":
		return expressionSite(n)
	}
	return ecosystem.Site{}
}

func expressionSite(n *syntax.Node) ecosystem.Site {
	switch expression := n.Part(0); {
	case n.Field == "condition" || n.Field == "initializer", expression.Is("internal_module"), expression.Child("function").Is("super"):
		return ecosystem.Site{}
	case expression.Child("left").Text() == "module.exports":
		// Node finds the names of a module's exports by reading this.
		return ecosystem.Site{}
	case expression.Is("assignment_expression", "augmented_assignment_expression"):
		return valueSite(expression.Child("right"))
	}
	return ecosystem.SiteAt(n, ecosystem.Skip)
}

// valueSite leaves alone a function or a class, which takes its name from where it stands.
func valueSite(value *syntax.Node) ecosystem.Site {
	if value == nil || probedFunctions.Has(value.Kind) || value.Is("class", "statement_block") {
		return ecosystem.Site{}
	}
	return ecosystem.SiteAt(value, ecosystem.Alter)
}
