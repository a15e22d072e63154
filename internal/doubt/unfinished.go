package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// unfinished finds new code that has the shape of the work without the work: a list that is never filled,
// or a parameter that is asked for and never read.
func (c *Change) unfinished(f *File) (doubts []event.Doubt) {
	const isOwnObject ecosystem.Pattern = `\b(self|cls|this)$`
	s := f.New
	old := f.Old.Functions()
	for key, function := range s.Functions() {
		if !s.Touches(function) || s.IsAbstract(function) && function.Child("receiver") == nil {
			continue
		}
		name := FunctionName(function)
		if list := neverFilled(s, function); list != nil {
			doubts = append(doubts, s.doubt(event.CodeStub, list, true, name+" makes "+list.Child("name", "left", "pattern").Text()+" empty, and never puts anything in it"))
		}
		for _, parameter := range ParameterNames(function.Child("parameters")) {
			isNew := old[key] == nil || !f.Old.Mentions(old[key], parameter)
			word := strings.TrimLeft(parameter, "_")
			isAskedFor := len(word) > 2 && c.Task.Names(word) && !isOwnObject.In(parameter)
			if isNew && isAskedFor && !isPutToUse(s, function.Child("body"), parameter) {
				doubts = append(doubts, s.doubt(event.CodeStub, function, true, name+" takes "+word+", which the task names, and makes no use of it"))
			}
		}
	}
	slices.SortFunc(doubts, func(a, b event.Doubt) int { return a.Line - b.Line })
	return doubts
}

// isPutToUse reports whether code does more with a name than log it, or parse it and drop the result.
func isPutToUse(s *Source, code *syntax.Node, name string) (isUsed bool) {
	const dropped ecosystem.Pattern = `^(_ *=|let _ *=|void |del |[\w.]*(parse|loads)\(\w+\);?$)`
	code.Walk(func(n *syntax.Node) bool {
		isIdle := n.Up().Is(s.Kinds.Blocks...) && (s.isProse(n) || dropped.In(head(n)) || logs.In(head(n)) && !strings.Contains(n.Text(), "Fprint"))
		isUsed = isUsed || len(n.Children) == 0 && !isIdle && hasWord(n.Text(), name)
		return !isIdle
	})
	return isUsed
}

func countWord(text, word string) (count int) {
	const words ecosystem.Pattern = `\w+`
	for _, w := range words.Regexp().FindAllString(text, -1) {
		if w == word {
			count++
		}
	}
	return count
}

// neverFilled gives a new variable that starts as an empty collection, and is then only given back, counted, joined or gone through.
func neverFilled(s *Source, function *syntax.Node) *syntax.Node {
	const empty ecosystem.Pattern = `^(\[\]|\{\}|(set|list|dict|(Vec|HashMap|HashSet|String)::new|new(Map|Set|ArrayList<>))\(\)|vec!\[\]|\[\][\w.*]+\{\})$`
	for n := range function.Child("body").All() {
		name := n.Child("name", "left", "pattern")
		if !s.changed[n.Line] || !name.Is(s.Kinds.Names...) || !empty.In(ecosystem.Compact(n.Child("value", "right"))) {
			continue
		}
		isLocal := !hasWord(s.Root.Source[:function.Start], name.Text()) && !hasWord(function.Child("parameters").Text(), name.Text())
		uses, reads := 0, 0
		for use := range function.All() {
			if use == name || use.Text() != name.Text() || len(use.Children) > 0 {
				continue
			}
			if uses++; isOnlyRead(s, use) {
				reads++
			}
		}
		if isLocal && uses > 0 && uses == reads {
			return n
		}
	}
	return nil
}

func isOnlyRead(s *Source, use *syntax.Node) bool {
	const reading ecosystem.Words = "join length len size map is_empty iter"
	isResult := use.Up().Is(s.Kinds.Returns...) || use.Up().Up().Is(s.Kinds.Returns...) && !use.Up().Is(s.Kinds.Calls...) && use.Field != "object"
	isLastOfBlock := use.Up().Is(s.Kinds.Blocks...)
	isArgument := use.Up().Field == "arguments" && reading.Has(Callee(use.Up().Up()))
	isAsked := use.Up().Part(0) == use && reading.Has(ecosystem.LastName(use.Up().Text()))
	return isResult || isLastOfBlock || isArgument || isAsked
}

// ParameterNames gives the names that a list of parameters or fields, or a pattern, declares.
func ParameterNames(list *syntax.Node) (names []string) {
	for _, part := range list.Parts() {
		declared := slices.Concat(part.Fields("name"), part.Fields("pattern"))
		if len(declared) == 0 && part.Part(0) != nil {
			part = part.Part(0)
		}
		if len(declared) == 0 {
			declared = append(declared, part)
		}
		for _, name := range declared {
			names = append(names, name.Text())
		}
	}
	return names
}
