package python

import (
	_ "embed"
	"strconv"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

//go:embed probe_helper.py
var probeHelper string

const isOn = `_runwarrant["on"]($ID)`

func probing() ecosystem.Probing {
	return ecosystem.Probing{
		Site: siteIn, Wrap: wrapSite, Helper: insertHelper, IsInert: isInert,
		Functions: "function_definition lambda",
		Aside: `^(?:raise\b|assert\b|(?:\w+\.)*_?(?:log|logger|logging|LOG|LOGGER|warnings)\.|print\(.*stderr|sys\.exit\(|[\w.]+\.close\(|` +
			`_?(?:log|logger|LOG|LOGGER|__\w+__|msg|message)\b[^=]*=|\w+\b[^=]*= (?:\w+\.)?(?:TypeVar|NewType|ParamSpec|Union|Optional|Callable|Literal)\b|return NotImplemented)`,
		Linters: "ruff flake8 black isort mypy pylint pyright",
		Prepare: preparePytest,
	}
}

func preparePytest(focus []ecosystem.Test, stopAtFailure bool) string {
	options := ""
	if stopAtFailure {
		options += " -x"
	}
	// To explain a failure, pytest parses each file of tests, which takes longer than a few tests do.
	// If a test needs that, the control fails and all tests are run in the usual way.
	if len(focus) > 0 {
		options += " --assert=plain --tb=native"
	}
	return `export PYTEST_ADDOPTS="$PYTEST_ADDOPTS` + options + `"; `
}

// insertHelper puts the helper before the first statement that may stand after another.
func insertHelper(_ string, root *syntax.Node) []ecosystem.Insertion {
	for i, statement := range root.Parts() {
		if mustBeFirst := statement.Is("future_import_statement") || i == 0 && isOnlyText(statement); !mustBeFirst {
			return []ecosystem.Insertion{{At: statement.Start, Text: "_runwarrant = {}; exec(" + strconv.Quote(probeHelper) + ", _runwarrant)\n"}}
		}
	}
	return nil
}

func isOnlyText(n *syntax.Node) bool {
	return n.Is("expression_statement") && n.Part(0).Is("string", "concatenated_string", "ellipsis")
}

func isInert(n *syntax.Node) bool {
	if n.Is("if_statement") && n.Child("alternative") == nil {
		condition := n.Child("condition").Text()
		return strings.HasSuffix(condition, "TYPE_CHECKING") && !strings.HasPrefix(condition, "not ") || strings.HasPrefix(condition, "__name__ ==")
	}
	return isOnlyText(n) || n.Is("import_statement", "import_from_statement", "future_import_statement", "type", "type_alias_statement", "->")
}

func wrapSite(s ecosystem.Site) ecosystem.Wrap {
	switch {
	case s.Switch == ecosystem.Flip:
		return ecosystem.Wrap{Before: "(" + isOn + " == (not (", After: ")))"}
	case s.Switch == ecosystem.Stop:
		return ecosystem.Wrap{Before: "(not " + isOn + " and (", After: "))"}
	case s.Switch == ecosystem.Replace:
		return ecosystem.Wrap{Before: "(($OTHER) if " + isOn + " else (", After: "))"}
	case s.Switch == ecosystem.Alter:
		return ecosystem.Wrap{Before: `(_runwarrant["alter"]($ID, ` + isOn + ", (", After: ")))"}
	case s.Switch == ecosystem.MarkOnly:
		return ecosystem.Wrap{Before: isOn + "; "}
	case s.Node.Is("expression_statement"):
		return ecosystem.Wrap{Before: isOn + " or (", After: ")"}
	}
	return ecosystem.Wrap{Before: "if not " + isOn + ": "}
}

func siteIn(n *syntax.Node) ecosystem.Site {
	switch n.Kind {
	case "if_statement", "elif_clause":
		return ecosystem.SiteAt(n.Child("condition"), ecosystem.Flip)
	case "while_statement":
		return ecosystem.SiteAt(n.Child("condition"), ecosystem.Stop)
	case "for_statement":
		return valueSite(n.Child("right"))
	case "lambda":
		return valueSite(n.Child("body"))
	case "expression_statement":
		return expressionSite(n)
	case "break_statement":
		return ecosystem.SiteAt(n, ecosystem.MarkOnly)
	case "return_statement", "raise_statement", "continue_statement", "delete_statement", "assert_statement":
		if value := n.Part(0); n.Is("return_statement") && value != nil && !value.Is("none") {
			return valueSite(value)
		}
		if !ecosystem.StartsItsLine(n) || n.Is("return_statement") {
			return ecosystem.SiteAt(n, ecosystem.MarkOnly)
		}
		return ecosystem.SiteAt(n, ecosystem.Skip)
	}
	return ecosystem.Site{}
}

func expressionSite(n *syntax.Node) ecosystem.Site {
	value := n.Part(0)
	if value.Is("call", "await", "yield") {
		return ecosystem.SiteAt(n, ecosystem.Skip)
	}
	if !value.Is("assignment", "augmented_assignment") {
		return ecosystem.Site{}
	}
	for value.Is("assignment", "augmented_assignment") {
		value = value.Child("right")
	}
	return valueSite(value)
}

func valueSite(value *syntax.Node) ecosystem.Site {
	if value.Is("lambda") {
		return ecosystem.Site{}
	}
	return ecosystem.SiteAt(value, ecosystem.Alter)
}
