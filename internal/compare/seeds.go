package compare

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/runwarrant/runwarrant/internal/doubt"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// reader reads plain values in one language.
type reader struct {
	*ecosystem.Comparing
	kinds ecosystem.Kinds
}

// seed is a test's list of arguments, with the line on which it is written.
type seed struct {
	arguments []any
	line      int
}

// readSeeds gives the arguments with which the tests call a function, those on changed lines first.
func readSeeds(change *doubt.Change, f *doubt.File, function doubt.Pair, rules *ecosystem.Comparing) (seeds [][]any, allRead bool) {
	r := reader{rules, f.New.Kinds}
	var changed, others [][]any
	allRead = true
	for _, test := range change.TestsWith(f, function.Name) {
		root := test.Root
		if rules.PlainCalls != nil {
			root, _ = change.Ecosystems.Parse(test.Path, []byte(rules.PlainCalls(root.Source))) // It was parsed before.
		}
		for n := range root.All() {
			if !n.Is(r.kinds.Calls...) || doubt.Callee(n) != function.Name || !test.IsTestLine(n.Line) {
				continue
			}
			found := r.seedsOf(n, doubt.ParameterNames(function.New.Child("parameters")))
			// Which values a name stands for is a guess, which is not good enough to say what a new test asks for.
			isGuessed := test.Changed(n.Line) && !r.isWrittenOut(n)
			allRead = allRead && len(found) > 0 && !isGuessed
			for _, s := range found {
				if test.Changed(s.line) || test.Changed(n.Line) {
					changed = append(changed, s.arguments)
				} else {
					others = append(others, s.arguments)
				}
			}
			if len(changed)+len(others) > 20*maxSeeds {
				allRead = false
				break
			}
		}
	}
	seen := map[string]bool{}
	seeds = slices.DeleteFunc(append(changed, others...), func(arguments []any) bool {
		const longest = 1000
		text := string(ecosystem.JSON(arguments))
		allRead = allRead && len(text) <= longest
		isRepeat := seen[text]
		seen[text] = true
		return isRepeat || len(text) > longest
	})
	return seeds[:min(len(seeds), maxSeeds)], allRead && len(seeds) <= maxSeeds
}

// isWrittenOut reports whether all arguments of a call are plain values.
func (r reader) isWrittenOut(call *syntax.Node) bool {
	return !slices.ContainsFunc(call.Child("arguments").Parts(), func(argument *syntax.Node) bool {
		_, isPlain := r.value(argument)
		return !isPlain
	})
}

// seedsOf reads one call. An argument that is a name may stand for a variable, or for a column of a table of cases.
func (r reader) seedsOf(call *syntax.Node, parameters []string) []seed {
	arguments := call.Child("arguments").Parts()
	fixed, columns := make([]any, len(arguments)), map[int]string{}
	for i, argument := range arguments {
		if name := argument.Child("name"); name != nil && argument.Child("value") != nil { // passed by name
			if slices.Index(parameters, name.Text()) != i {
				return nil
			}
			argument = argument.Child("value")
		}
		value, isPlain := r.value(argument)
		fixed[i] = value
		if !isPlain {
			const variable ecosystem.Pattern = `^[&*]?[\w.]+(\[["']\w+["']\])?$`
			if !variable.In(r.unwrapped(argument).Text()) {
				return nil
			}
			columns[i] = ecosystem.LastName(r.unwrapped(argument).Text())
		}
	}
	if len(columns) == 0 {
		return []seed{{fixed, call.Line}}
	}
	// The cases are looked for in ever wider scopes.
	for scope := call.Up(); scope != nil; scope = scope.Parent {
		isTop := scope.Parent == nil || scope.Parent.Parent == nil
		isFunction := scope.Is(r.kinds.Functions...) || scope.Child("definition") != nil // with its decorators
		if !isTop && !isFunction {
			continue
		}
		if seeds := r.fromRows(r.rows(scope, columns), fixed, columns); len(seeds) > 0 {
			return seeds
		}
	}
	return nil
}

// row gives names their values.
type row map[string]*syntax.Node

func (r reader) fromRows(rows []row, fixed []any, columns map[int]string) (seeds []seed) {
	for _, cells := range rows {
		s, complete := seed{arguments: slices.Clone(fixed)}, true
		for i, name := range columns {
			value, isPlain := r.value(cells[name])
			if !isPlain {
				complete = false
				break
			}
			s.arguments[i], s.line = value, max(s.line, cells[name].Line)
		}
		if complete {
			seeds = append(seeds, s)
		}
	}
	return seeds
}

// rows finds what may give the columns values: cases with keys, cases in the order of a list of names, loops and variables.
func (r reader) rows(scope *syntax.Node, columns map[int]string) (rows []row) {
	hasAll := func(names []string) bool {
		for _, column := range columns {
			if !slices.Contains(names, column) {
				return false
			}
		}
		return true
	}
	var heading []string
	var helper string
	variables := row{}
	for n := range scope.All() {
		names := doubt.ParameterNames(n)
		if n.Is(r.kinds.Strings...) && n.Up().Up().Up().Is("decorator") {
			names = strings.Split(ecosystem.WithoutSpaces(strings.Trim(n.Text(), `"'`)), ",")
		}
		declares := strings.Contains(n.Kind, "pattern") || strings.Contains(n.Kind, "parameter") || n.Is(r.kinds.Strings...)
		if heading == nil && declares && hasAll(names) {
			heading, helper = names, doubt.FunctionName(n.Up())
		}
		name, value := n.Child("name", "left", "pattern"), n.Child("value", "right")
		if loopsOver := n.Child("body") != nil; value != nil && name.Is(r.kinds.Names...) && !loopsOver {
			variables[name.Text()] = value
		} else if names := n.Fields("left"); value != nil && loopsOver {
			if list := variables[value.Text()]; list != nil {
				value = list
			}
			for _, item := range items(r.unwrapped(value)) {
				if key := item.Child("key"); key != nil && len(names) < 2 { // A loop over a table takes its keys.
					item = key
				} else if key != nil {
					item = item.Child("value")
				}
				rows = append(rows, row{append([]*syntax.Node{name}, names...)[len(names)].Text(): item})
			}
		}
	}
	for n := range scope.All() {
		cells, keyed := items(n), row{}
		for i, cell := range cells {
			if key := cell.Child("key"); key != nil {
				keyed[strings.Trim(key.Text(), `"'`)] = cell.Child("value")
			} else if len(heading) == 1 && n.Is(r.Lists...) && n.Up().Up().Up().Is("decorator") {
				rows = append(rows, row{heading[0]: cell})
			} else if len(cells) == len(heading) && r.isCase(n, helper) {
				keyed[heading[i]] = cell
			}
		}
		if len(keyed) > 0 {
			rows = append(rows, keyed)
		}
	}
	return append(rows, variables)
}

// isCase reports whether a node is an item of a list or table, or the arguments of the helper that makes the call.
func (r reader) isCase(n *syntax.Node, helper string) bool {
	if n.Field == "arguments" {
		return helper != "" && doubt.Callee(n.Up()) == helper
	}
	if n.Field == "value" {
		return n.Up().Up().Is(r.Tables...)
	}
	return n.Up().Is(r.Lists...) && n.Child("key") == nil && n.Field != "type"
}

// items gives the parts of a list or table, without its type.
func items(n *syntax.Node) []*syntax.Node {
	return slices.DeleteFunc(n.Parts(), func(part *syntax.Node) bool { return part.Field == "type" })
}

func (r reader) unwrapped(n *syntax.Node) *syntax.Node {
	for r.Unwrap(n) != nil {
		n = r.Unwrap(n)
	}
	return n
}

// value reads a node that is a plain value.
func (r reader) value(n *syntax.Node) (_ any, isPlain bool) {
	switch n = r.unwrapped(n); {
	case n == nil:
	case n.Is(r.kinds.Strings...):
		return unquote(n.Text())
	case n.Is(r.kinds.Numbers...), n.Part(0).Is(r.kinds.Numbers...) && n.Text() == "-"+n.Part(0).Text():
		return number(n.Text())
	case n.Is(r.kinds.Constants...):
		value, known := map[string]any{"true": true, "false": false, "nil": nil, "null": nil, "none": nil}[strings.ToLower(n.Text())]
		return value, known
	case r.isTable(n):
		table := map[string]any{}
		for _, entry := range items(n) {
			key := entry.Child("key")
			value, isPlain := r.value(entry.Child("value"))
			if !isPlain || key.Is(r.kinds.Numbers...) {
				return nil, false
			}
			table[strings.Trim(key.Text(), `"'`)] = value
		}
		return table, true
	case n.Is(r.Lists...) && n.Child("length") == nil:
		list := []any{}
		for _, item := range items(n) {
			value, isPlain := r.value(item)
			if !isPlain {
				return nil, false
			}
			list = append(list, value)
		}
		return list, true
	}
	return nil, false
}

func number(text string) (any, bool) {
	const suffix ecosystem.Pattern = `([iu](\d+|size)|f32|f64)$`
	text = suffix.Regexp().ReplaceAllString(strings.ReplaceAll(text, "_", ""), "")
	if whole, err := strconv.ParseInt(text, 0, 64); err == nil {
		return json.Number(strconv.FormatInt(whole, 10)), true
	}
	if strings.HasSuffix(text, ".") {
		text += "0"
	}
	return json.Number(text), json.Valid([]byte(text))
}

// isTable reports whether a literal has keys. A language may write tables and lists with one kind of node.
func (r reader) isTable(n *syntax.Node) bool {
	if !n.Is(r.Tables...) {
		return false
	}
	return !n.Is(r.Lists...) || n.Part(-1).Child("key") != nil || strings.HasPrefix(n.Text(), "map[")
}

// unquote reads a string that has no prefix but r, and nothing filled in at run time.
func unquote(text string) (any, bool) {
	text, isRaw := strings.CutPrefix(text, "r")
	text = strings.Trim(text, "#")
	isQuoted := len(text) >= 2 && strings.Contains("\"'`", text[:1])
	isFilledIn := strings.HasPrefix(text, "`") && strings.Contains(text, "${")
	if !isQuoted || isFilledIn {
		return nil, false
	}
	quotes := 1
	if len(text) >= 6 && text[0] == text[1] && text[1] == text[2] {
		quotes = 3
	}
	inside := text[quotes : len(text)-quotes]
	if isRaw || text[0] == '`' {
		return inside, true
	}
	value, err := strconv.Unquote(`"` + strings.NewReplacer(`\\`, `\\`, `\"`, `\"`, `\'`, `'`, `"`, `\"`, "\n", `\n`).Replace(inside) + `"`)
	return value, err == nil
}

// landmarks are the values that a changed function names on either side, around which its results are likely to turn.
func landmarks(f *doubt.File, function doubt.Pair, rules *ecosystem.Comparing) (values []any) {
	const most, longest = 12, 20
	r := reader{rules, f.New.Kinds}
	for _, side := range []*syntax.Node{function.New, function.Old} {
		for n := range side.All() {
			if !n.Is(r.kinds.Strings...) && !n.Is(r.kinds.Numbers...) || len(n.Text()) > longest {
				continue
			}
			if value, isPlain := r.value(n); isPlain && !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
	}
	return values[:min(len(values), most)]
}
