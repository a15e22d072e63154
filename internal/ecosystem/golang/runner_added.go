package golang

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

// predeclared are the names that a new declaration would give another meaning in all of its package.
const predeclared ecosystem.Words = "any bool byte comparable complex64 complex128 error float32 float64 int int8 int16 int32 int64 rune string " +
	"uint uint8 uint16 uint32 uint64 uintptr true false iota nil append cap clear close complex copy delete imag len make max min new panic print println real recover"

func leaveOut(names []string) string {
	return `export GOFLAGS="$GOFLAGS "` + ecosystem.ShellWord("-skip=^("+strings.Join(names, "|")+")$") + "; "
}

// addsOnlyTests allows new functions, types and standard imports. All else must stay as it was, and in its order.
func addsOnlyTests(file string, before, after []byte) (names []string, only bool) {
	now, isParsed := readTestFile(after)
	if !isParsed || !strings.HasSuffix(file, "_test.go") {
		return nil, false
	}
	was, isParsed := readTestFile(before)
	if before == nil {
		was, isParsed = testFile{header: now.header}, true
	}
	const directive = "//go:"
	buildsAlike := was.header == now.header && bytes.Count(before, []byte(directive)) == bytes.Count(after, []byte(directive))
	if !isParsed || !buildsAlike {
		return nil, false
	}
	var newTypes []string
	for _, p := range slices.DeleteFunc(slices.Clone(now.parts), was.has) {
		newTypes = append(newTypes, typeNames(p.node)...)
		if function, isFunction := p.node.(*ast.FuncDecl); isFunction && function.Recv == nil {
			names = append(names, function.Name.Name)
		}
	}
	rest := slices.DeleteFunc(now.parts, func(p part) bool { return !was.has(p) && isIdle(p.node, newTypes) })
	return append(names, newTypes...), slices.EqualFunc(was.parts, rest, func(a, b part) bool { return a.text == b.text })
}

// testFile is a file's text up to the package's name, and its imports and declarations.
type testFile struct {
	header string
	parts  []part
}

type part struct {
	node ast.Node
	text string
}

func (f testFile) has(p part) bool {
	return slices.ContainsFunc(f.parts, func(own part) bool { return own.text == p.text })
}

func readTestFile(source []byte) (f testFile, isParsed bool) {
	parsed, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	if err != nil {
		return f, false
	}
	add := func(n ast.Node) {
		f.parts = append(f.parts, part{n, string(source[n.Pos()-parsed.FileStart : n.End()-parsed.FileStart])})
	}
	f.header = string(source[:parsed.Name.End()-parsed.FileStart])
	for _, imported := range parsed.Imports {
		add(imported)
	}
	for _, declaration := range parsed.Decls {
		if group, isGroup := declaration.(*ast.GenDecl); !isGroup || group.Tok != token.IMPORT {
			add(declaration)
		}
	}
	return f, true
}

// typeNames gives the types that a declaration makes. An alias makes none.
func typeNames(n ast.Node) (names []string) {
	if group, isGroup := n.(*ast.GenDecl); isGroup {
		for _, spec := range group.Specs {
			if declared, isType := spec.(*ast.TypeSpec); isType && !declared.Assign.IsValid() {
				names = append(names, declared.Name.Name)
			}
		}
	}
	return names
}

// isIdle reports whether a new part of a file neither runs by itself nor changes what old code means.
func isIdle(n ast.Node, newTypes []string) bool {
	switch n := n.(type) {
	case *ast.ImportSpec:
		// Loading any other package may register something, as the standard image and crypto packages do.
		const quiet ecosystem.Words = "bufio bytes cmp context encoding/json errors fmt io maps math os path path/filepath reflect regexp " +
			"slices sort strconv strings sync testing time unicode unicode/utf8"
		return n.Name == nil && quiet.Has(strings.Trim(n.Path.Value, `"`))
	case *ast.FuncDecl:
		if n.Recv == nil {
			return !predeclared.Has(n.Name.Name) && !ecosystem.OneOf(n.Name.Name, "init TestMain")
		}
		return len(n.Recv.List) == 1 && slices.Contains(newTypes, receiverName(n.Recv.List[0].Type))
	case *ast.GenDecl:
		names := typeNames(n)
		return len(names) == len(n.Specs) && !slices.ContainsFunc(names, predeclared.Has)
	}
	return false
}

func receiverName(receiver ast.Expr) string {
	switch receiver := receiver.(type) {
	case *ast.StarExpr:
		return receiverName(receiver.X)
	case *ast.Ident:
		return receiver.Name
	}
	return ""
}
