package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

// withoutEffect finds a new function that the task asks for, and that only looks busy: it tests its input,
// changes nothing, and gives the same result on every path that does not fail.
func withoutEffect(task *request, f *File) (doubts []event.Doubt) {
	const onlyChecks ecosystem.Pattern = `^_*(?i:check|valid|verif|ensure|assert|require|must|expect|guard|auth|raise|throw|can|is|has)`
	for _, function := range f.newFunctions() {
		name := FunctionName(function)
		if !task.names(name) || onlyChecks.In(name) || f.New.Equality.In(name) {
			continue
		}
		paths := pathsOf{language: f.New.language, locals: map[string]*syntax.Node{}}
		if paths.follow(function.Child("body")) && paths.branches && len(slices.Compact(paths.results)) <= 1 {
			doubts = append(doubts, f.New.doubt(event.CodeStub, function, true, name+" changes nothing, and gives the same result whenever it does not fail"))
		}
	}
	return doubts
}

// pathsOf collects what a function gives on its paths.
type pathsOf struct {
	language
	// locals are the values of its variables, and results the fixed values that it returns.
	locals   map[string]*syntax.Node
	results  []string
	branches bool
}

// follow reads a block, and reports false at the first statement that may have an effect or work out a result.
func (p *pathsOf) follow(block *syntax.Node) bool {
	return !slices.ContainsFunc(p.statements(block), func(statement *syntax.Node) bool { return !p.isIdle(unwrapped(statement)) })
}

func (p *pathsOf) isIdle(statement *syntax.Node) bool {
	const asks ecosystem.Pattern = `^_*(?i:is|has|len|contains|includes)`
	mayAct := func(code *syntax.Node) bool {
		return hasNode(code, func(n *syntax.Node) bool { return n.Is(p.Kinds.Calls...) && !asks.In(Callee(n)) })
	}
	if test, then := p.condition(statement); test != nil {
		p.branches = true
		isPlain := statement.Child("alternative", "initializer") == nil && !mayAct(test)
		return isPlain && p.follow(then)
	}
	if p.Fails.In(head(statement)) {
		return true
	}
	if name, value := declared(statement); value != nil {
		p.locals[name] = value
		return !mayAct(value) || p.isMadeOfLiterals(value)
	}
	result := statement
	if statement.Is(p.Kinds.Returns...) {
		if len(statement.Parts()) > 1 {
			return false
		}
		result = statement.Part(0)
	}
	if value := p.locals[result.Text()]; value != nil {
		result = value
	}
	p.results = append(p.results, ecosystem.Compact(result))
	isReturned := result != statement
	return p.isFixed(result) || isReturned && p.isMadeOfLiterals(result)
}

// declared gives the variables that a statement gives a value, and that value. It gives none for a field, or an entry of a table.
func declared(statement *syntax.Node) (name string, value *syntax.Node) {
	if statement.Child("name", "left", "pattern") == nil && len(statement.Parts()) == 1 {
		statement = statement.Part(0)
	}
	name = statement.Child("name", "left", "pattern").Text()
	if name == "" || statement.OfKind("=", ":=") == nil || strings.ContainsAny(name, ".[*") {
		return "", nil
	}
	return name, statement.Child("value", "right")
}
