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
func unfinished(task *request, f *File) (doubts []event.Doubt) {
	const isOwnObject ecosystem.Pattern = `\b(self|cls|this)$`
	s := f.New
	old := f.Old.Functions()
	for _, key := range s.functionKeys() {
		function := s.Functions()[key]
		if !s.Touches(function) || s.IsAbstract(function) && function.Child("receiver") == nil {
			continue
		}
		name := FunctionName(function)
		if list := neverFilled(s, function); list != nil {
			doubts = append(doubts, s.doubt(event.CodeStub, list, true, name+" makes "+list.Child("name", "left", "pattern").Text()+" empty, and never puts anything in it"))
		}
		for _, parameter := range ParameterNames(function.Child("parameters")) {
			word := strings.TrimLeft(parameter, "_")
			isAskedFor := len(word) > 2 && task.names(word) && !isOwnObject.In(parameter)
			if !isAskedFor {
				continue
			}
			isNew := old[key] == nil || !f.Old.Mentions(old[key], parameter)
			if isNew && !isPutToUse(s, function.Child("body"), parameter) {
				doubts = append(doubts, s.doubt(event.CodeStub, function, true, name+" takes "+word+", which the task names, and makes no use of it"))
			}
		}
	}
	slices.SortStableFunc(doubts, func(a, b event.Doubt) int { return a.Line - b.Line })
	return doubts
}

// isPutToUse reports whether code does more with a name than log it, or parse it and drop the result.
func isPutToUse(s *Source, code *syntax.Node, name string) (isUsed bool) {
	code.Walk(func(n *syntax.Node) bool {
		if isUsed || n.Up().Is(s.Kinds.Blocks...) && isIdle(s.language, n) {
			return false
		}
		isUsed = len(n.Children) == 0 && hasWord(n.Text(), name)
		return true
	})
	return isUsed
}

// isIdle reports whether a statement only documents, logs, or throws a value away.
func isIdle(l language, statement *syntax.Node) bool {
	const dropped ecosystem.Pattern = `^(_ *=|let _ *=|void |del |[\w.]*(parse|loads)\(\w+\);?$)`
	onlyLogs := logs.In(head(statement)) && !strings.Contains(statement.Text(), "Fprint") // That writes to any file.
	return l.isProse(statement) || dropped.In(head(statement)) || onlyLogs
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
		if isLocal && isReadButNeverWritten(s, function, name) {
			return n
		}
	}
	return nil
}

func isReadButNeverWritten(s *Source, function, declared *syntax.Node) (isRead bool) {
	for use := range function.All() {
		if use == declared || use.Text() != declared.Text() || len(use.Children) > 0 {
			continue
		}
		if !isOnlyRead(s, use) {
			return false
		}
		isRead = true
	}
	return isRead
}

// isOnlyRead reports whether one use of a collection gives it back or looks at it, and cannot fill it.
func isOnlyRead(s *Source, use *syntax.Node) bool {
	const reading ecosystem.Words = "join length len size map is_empty iter"
	isPartOfResult := use.Up().Up().Is(s.Kinds.Returns...) && !use.Up().Is(s.Kinds.Calls...) && use.Field != "object"
	isValueOfBlock := use.Up().Is(s.Kinds.Blocks...)
	isResult := use.Up().Is(s.Kinds.Returns...) || isPartOfResult || isValueOfBlock
	isArgument := use.Up().Field == "arguments" && reading.Has(Callee(use.Up().Up()))
	isAsked := use.Up().Part(0) == use && reading.Has(ecosystem.LastName(use.Up().Text()))
	return isResult || isArgument || isAsked
}
