package golang

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

//go:embed probe_helper.txt
var probeHelper string

const (
	// The helper stands in the file itself, so that it is built exactly when the file is.
	probeImports = `; import (runwarrantOS$FILE "os"; runwarrantReflect$FILE "reflect"; runwarrantRuntime$FILE "runtime"; ` +
		`runwarrantStrconv$FILE "strconv"; runwarrantStrings$FILE "strings"; runwarrantSync$FILE "sync"; runwarrantAtomic$FILE "sync/atomic")`
	isOn = "runwarrantOn$FILE($ID)"
)

func probing() ecosystem.Probing {
	return ecosystem.Probing{
		Site: siteIn, Wrap: wrapSite, Branch: branch,
		Helper: func(_ string, root *syntax.Node) []ecosystem.Insertion {
			return []ecosystem.Insertion{{At: root.Child("name").End, Text: probeImports}, {At: root.End, Text: probeHelper}}
		},
		IsInert:   func(n *syntax.Node) bool { return n.Is("import_declaration", "type_declaration") },
		Functions: "function_declaration method_declaration func_literal",
		Aside: `^(?:return\b.*(?:\b\w*[eE]rr(?:or)?\)?$|\bErr[A-Z]\w*$|\berrors\.\w+\(|Errorf\(|Error\{|[eE]rror\w*\()|panic\(|defer |os\.Exit\(|` +
			`(?:\w+\.)*(?:s?log|[lL]ogger|logrus|klog)\.|fmt\.Fp\w+\(os\.Stderr|[\w.]+\.(?:R?(?:Unl|L)ock|Close|Grow|Debugf?|Warnf?|Infof?|Helper)\(|` +
			`\w+ :?= make\(|_ = |[\w.]*[eE]rr\w* = (?:fmt\.Errorf|errors\.))`,
		Prepare: func(_ []ecosystem.Test, stopAtFailure bool) string {
			flags := "-exec=" + ecosystem.Keeper + " -vet=off"
			if stopAtFailure {
				flags += " -failfast"
			}
			return `export GOFLAGS="$GOFLAGS ` + flags + `"; `
		},
		Linters: "gofmt gofumpt golangci-lint staticcheck", Programs: "*.test",
		ProgramArguments: func(names []string) []string {
			if len(names) == 0 {
				return []string{"-test.failfast"}
			}
			return []string{"-test.failfast", "-test.run=^(" + strings.Join(names, "|") + ")$"}
		},
	}
}

func wrapSite(s ecosystem.Site) ecosystem.Wrap {
	switch s.Switch {
	case ecosystem.Flip:
		return ecosystem.Wrap{Before: " (" + isOn + " != bool(", After: "))"}
	case ecosystem.Stop:
		return ecosystem.Wrap{Before: " !" + isOn + " && bool(", After: ")"}
	case ecosystem.Replace:
		return ecosystem.Wrap{Before: " (true == (" + isOn + " && ($OTHER) || !" + isOn + " && (", After: ")))"}
	case ecosystem.Skip:
		return ecosystem.Wrap{Before: "if !" + isOn + " { ", After: " }"}
	default:
		return ecosystem.Wrap{Before: isOn + "; "}
	}
}

// branch puts the other body in a block. There, := would hide a named result from a deferred function.
func branch(function *syntax.Node) string {
	results := function.Child("result")
	switch {
	case results == nil:
		return " if " + isOn + " { $OTHER; return }; "
	case results.Part(0).Child("name") != nil && strings.Contains(function.Text(), "defer "):
		return ""
	}
	return " if " + isOn + " $OTHER; "
}

func siteIn(n *syntax.Node) ecosystem.Site {
	switch condition := n.Child("condition"); {
	case n.Is("if_statement"):
		return ecosystem.SiteAt(condition, ecosystem.Flip)
	case n.Is("for_statement") && condition != nil && !condition.Is("true"):
		return ecosystem.SiteAt(condition, ecosystem.Stop)
	case n.Is("var_spec") && (n.Up().Is("const_declaration") || n.Inside("block") == nil):
		return ecosystem.SiteAt(n, ecosystem.Constant)
	case n.Field != "" || !n.Up().Is("block", "expression_case", "communication_case"):
		return ecosystem.Site{}
	}
	switch n.Kind {
	case "return_statement":
		return returnSite(n)
	case "short_var_declaration":
		return declarationSite(n)
	case "expression_statement":
		if n.Part(0).Child("function").Text() == "panic" {
			// A function may end with it.
			return ecosystem.SiteAt(n, ecosystem.MarkOnly)
		}
		return ecosystem.SiteAt(n, ecosystem.Skip)
	case "assignment_statement", "inc_statement", "continue_statement", "go_statement", "defer_statement":
		return ecosystem.SiteAt(n, ecosystem.Skip)
	case "for_statement", "expression_switch_statement", "type_switch_statement", "break_statement", "send_statement":
		return ecosystem.SiteAt(n, ecosystem.MarkOnly)
	}
	return ecosystem.Site{}
}

// declarationSite alters a new variable just after it is declared.
func declarationSite(n *syntax.Node) ecosystem.Site {
	for _, name := range n.Fields("left") {
		if name.Text() != "_" {
			wrap := ecosystem.Wrap{Before: isOn + "; ", After: "; runwarrantAlter$FILE($ID, &" + name.Text() + ")"}
			return ecosystem.Site{Node: n, Switch: ecosystem.Alter, Wrap: wrap}
		}
	}
	return ecosystem.SiteAt(n, ecosystem.MarkOnly)
}

// returnSite passes the results through a function of their own types, since a constant or nil has none.
func returnSite(n *syntax.Node) ecosystem.Site {
	values, types := n.Parts(), resultTypes(n.Inside("function_declaration", "method_declaration", "func_literal"))
	if len(values) == 1 && ecosystem.IsComparison(values[0]) {
		return ecosystem.SiteAt(values[0], ecosystem.Flip)
	}
	if len(values) == 0 || len(types) == 0 {
		return ecosystem.SiteAt(n, ecosystem.MarkOnly)
	}
	var parameters, pointers, names []string
	for i, typeName := range types {
		name := fmt.Sprint("runwarrantResult", i)
		parameters, pointers, names = append(parameters, name+" "+typeName), append(pointers, "&"+name), append(names, name)
	}
	list := func(words []string) string { return strings.Join(words, ", ") }
	before := fmt.Sprintf(" func(%s) (%s) { runwarrantAlter$FILE($ID, %s); return %s }(", list(parameters), list(types), list(pointers), list(names))
	all := &syntax.Node{Kind: "results", Source: n.Source, Start: values[0].Start, End: values[len(values)-1].End, Parent: n}
	return ecosystem.Site{Node: all, Switch: ecosystem.Alter, Lead: isOn + "; ", Wrap: ecosystem.Wrap{Before: before, After: ")"}}
}

// resultTypes gives the type of each of a function's results, or none if a variable may hide the name of one.
func resultTypes(function *syntax.Node) (types []string) {
	results := function.Child("result")
	var names []string
	for _, result := range results.Parts() {
		types = append(types, slices.Repeat([]string{result.Child("type").Text()}, max(1, len(result.Fields("name"))))...)
		for n := range result.Child("type").All() {
			if n.Is("identifier") && n.Field != "field" {
				names = append(names, n.Text())
			}
		}
	}
	for n := range function.All() {
		declares := n.Field == "name" && n.Parent != function || n.Field == "left" && n.Up().Is("short_var_declaration", "for_statement")
		if declares && slices.Contains(names, n.Text()) {
			return nil
		}
	}
	return types
}
