package harness

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

// call is one simple command of a shell text.
type call struct {
	words []string
	// observed means that other commands judge what this one gives: it is the subject, not the judge.
	observed bool
	// later holds the words of the commands after it, where they are all that could observe it.
	later []string
	// captured means that its output goes to a pipe or a file.
	captured bool
	// conditional means that it may not run, and masked that its failure is thrown away.
	conditional, masked bool
}

func (c call) printsOneFile() bool { return len(c.words) == 2 && c.words[0] == "cat" }

// shellReader lists the commands of a shell text, in order.
type shellReader struct {
	programs  *programs
	variables map[string]string
	calls     []call
	setsPath  bool
	// readsStatus means that the text looks at $?.
	readsStatus bool
}

func readShell(text string, known *programs) *shellReader {
	r := &shellReader{programs: known, variables: map[string]string{}}
	// What was read before a syntax error still counts.
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
		if err != nil {
			break
		}
		r.walk(statement, call{})
		if command, is := statement.Cmd.(*syntax.CallExpr); is && len(command.Args) > 0 && command.Args[0].Lit() == "exit" {
			break
		}
	}
	r.markObserved()
	return r
}

// markObserved marks the calls that an assertion follows.
func (r *shellReader) markObserved() {
	var later []string
	asserted := false
	for i := len(r.calls) - 1; i >= 0; i-- {
		c := &r.calls[i]
		isWatchedDirectly := c.observed || c.captured || r.readsStatus
		if asserted && !isWatchedDirectly {
			c.later = later
		}
		c.observed = c.observed || asserted
		later = append(later, c.words[1:]...)
		asserted = asserted || ecosystem.OneOf(path.Base(c.words[0]), "test [ [[ grep egrep fgrep diff cmp jq awk sha256sum")
	}
}

// withInput gives a command's words. A file on the input of a bare shell or interpreter is its script.
func (p *programs) withInput(words []string, file string) []string {
	bare := p.unwrap(words)
	if len(bare) == 0 || len(ecosystem.Operands(bare[1:], "")) > 0 {
		return words
	}
	if name := p.name(bare[0]); shells.Has(name) || p.Interpreters.Has(name) {
		return append(words, file)
	}
	return words
}

// statement adds the commands of a statement, with what its redirections tell of them.
func (r *shellReader) statement(node *syntax.Stmt, context call) {
	context.observed = context.observed || node.Negated || node.Background
	first := len(r.calls)
	for _, redirect := range node.Redirs {
		takesOutput := redirect.Op == syntax.RdrOut || redirect.Op == syntax.AppOut || redirect.Op == syntax.RdrAll
		context.captured = context.captured || takesOutput
	}
	if node.Cmd != nil {
		r.walk(node.Cmd, context)
	}
	_, simple := node.Cmd.(*syntax.CallExpr)
	for _, redirect := range node.Redirs {
		if simple && redirect.Op == syntax.RdrIn && len(r.calls) > first {
			r.calls[first].words = r.programs.withInput(r.calls[first].words, r.expand(redirect.Word.Parts))
		}
		r.walk(redirect, context)
	}
}

// walk adds the commands under a node. They take on the circumstances of context.
func (r *shellReader) walk(root syntax.Node, context call) {
	syntax.Walk(root, func(node syntax.Node) bool {
		inner := context
		switch node := node.(type) {
		case *syntax.Stmt:
			r.statement(node, context)
			return false
		case *syntax.ParamExp:
			r.readsStatus = r.readsStatus || node.Param != nil && node.Param.Value == "?"
		case *syntax.CmdSubst, *syntax.ProcSubst:
			inner.observed = true
			if !context.observed {
				r.walk(node, inner)
				return false
			}
		case *syntax.IfClause, *syntax.CaseClause, *syntax.FuncDecl, *syntax.WhileClause:
			inner.conditional = true
			if !context.conditional {
				r.walk(node, inner)
				return false
			}
		case *syntax.BinaryCmd:
			left := context
			left.masked = left.masked || node.Op == syntax.OrStmt && isOneOf(node.Y, "true : echo")
			followsQuestion := node.Op == syntax.AndStmt && isOneOf(node.X, "test [ command which type")
			inner.conditional = inner.conditional || node.Op == syntax.OrStmt || followsQuestion
			piped := node.Op == syntax.Pipe || node.Op == syntax.PipeAll
			left.captured = left.captured || piped
			r.walk(node.X, left)
			next := len(r.calls)
			r.walk(node.Y, inner)
			hasBothSides := next > 0 && next < len(r.calls)
			if piped && hasBothSides && r.calls[next-1].printsOneFile() {
				r.calls[next].words = r.programs.withInput(r.calls[next].words, r.calls[next-1].words[1])
			}
			return false
		case *syntax.WordIter:
			r.variables[node.Name.Value] = strings.Join(r.expandAll(node.Items), " ")
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				r.variables[node.Name.Value] = r.expand(node.Value.Parts)
				r.setsPath = r.setsPath || node.Name.Value == "PATH"
			}
		case *syntax.TestClause:
			r.calls = append(r.calls, call{words: []string{"[["}})
		case *syntax.CallExpr:
			inner.words = r.expandAll(node.Args)
			if len(inner.words) > 0 {
				r.calls = append(r.calls, inner)
			}
		}
		return true
	})
}

func isOneOf(statement *syntax.Stmt, programs ecosystem.Words) bool {
	command, is := statement.Cmd.(*syntax.CallExpr)
	return is && len(command.Args) > 0 && ecosystem.OneOf(command.Args[0].Lit(), programs)
}

func (r *shellReader) expandAll(words []*syntax.Word) []string {
	var fields []string
	for _, word := range words {
		text := r.expand(word.Parts)
		if slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool { _, is := part.(*syntax.ParamExp); return is }) {
			fields = append(fields, strings.Fields(text)...)
		} else {
			fields = append(fields, text)
		}
	}
	return fields
}

// maxWord bounds an expansion, which variables can double at every line.
const maxWord = 64 << 10

func (r *shellReader) expand(parts []syntax.WordPart) string {
	var b strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			b.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			b.WriteString(part.Value)
		case *syntax.DblQuoted:
			b.WriteString(r.expand(part.Parts))
		case *syntax.ParamExp:
			b.WriteString(r.parameter(part))
		default:
			b.WriteString(ecosystem.Unknown)
		}
		if b.Len() > maxWord {
			return ecosystem.Unknown
		}
	}
	return b.String()
}

func (r *shellReader) parameter(p *syntax.ParamExp) string {
	if p.Param == nil {
		return ecosystem.Unknown
	}
	if value, set := r.variables[p.Param.Value]; set {
		return value
	}
	hasDefault := p.Exp != nil && (p.Exp.Op == syntax.DefaultUnsetOrNull || p.Exp.Op == syntax.DefaultUnset)
	if hasDefault && p.Exp.Word != nil {
		return r.expand(p.Exp.Word.Parts)
	}
	return ecosystem.Unknown
}
