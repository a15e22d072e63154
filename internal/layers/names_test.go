package layers

import (
	"fmt"
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// owner is a folder, and the names that only code beneath it may use.
type owner struct {
	folder string
	// words count in identifiers and in strings, in any letter case.
	words string
	// texts is a pattern for strings alone. It holds the names that are also everyday words, as in "go on" or a tree's node.
	texts string
}

var owners = []owner{
	{"internal/agent/claude/", "claude claudecode", ""},
	{"internal/agent/codex/", "codex", ""},
	{"internal/agent/gemini/", "gemini", ""},
	{"internal/ecosystem/golang/", "golang gotest gotestsum gofmt gopath goroot goflags goproxy gomodcache gocache", `^go$|\bgo\.(mod|sum|work)\b|\bgo (test|build|vet|mod)\b|\.go\b`},
	{"internal/ecosystem/node/", "npm npx npmrc pnpm yarn yarnrc nvm bun deno corepack jest vitest mocha javascript typescript", `^node$|(?i:\bnode_)|\bpackage(-lock)?\.json\b|\.[cm]?[jt]sx?$`},
	{"internal/ecosystem/python/", "python pythonpath pytest unittest pip pypi pyenv pyproject poetry uv uvx venv conda tox pycache", `\.py\b|\brequirements\.txt\b`},
	{"internal/ecosystem/rust/", "rust rustc rustup cargo crates nextest", `\.rs\b`},
	{"internal/ecosystem/java/", "java maven mvn mvnw gradle gradlew kotlin surefire", `\bpom\.xml\b`},
	{"internal/ecosystem/ruby/", "ruby rubygems gemfile bundler rspec minitest rbenv rake", `\.rb\b`},
	{"internal/ecosystem/other/", "php phpunit dotnet nuget elixir cmake", ""},
}

// exemption lets the files whose path starts with prefix use the names of the owners whose folder starts with of.
type exemption struct{ prefix, of, why string }

const (
	anyOwner   = "internal/"
	agents     = "internal/agent/"
	ecosystems = "internal/ecosystem/"
)

var exemptions = []exemption{
	{"internal/agent/all/", agents, "it is the list"},
	{"internal/ecosystem/all/", ecosystems, "it is the list"},
	{"internal/scripted/", anyOwner, "it plays a model to each real agent"},
	{"internal/matrix/", anyOwner, "it tests each real agent"},
	{"internal/demo/", anyOwner, "it holds a sample project"},
	{"internal/sandbox/system", ecosystems, "it lists what a sandbox shows and hides of /etc"},
	{"internal/secretfile/", ecosystems, "it knows the files in which any tool keeps a login, whether or not we support the tool"},
	{"internal/agent/", ecosystems + "node/", "the agents themselves are installed by npm"},
	{"internal/ui/frame.go", ecosystems + "node/", "it serves the script of its own pages, and knows nothing of a project's"},
	{"internal/provider/", agents, "Claude and Gemini are also models, and providers take their clients' variables and headers"},
	{"internal/dial/certificates.go", anyOwner, "its CAs guard the model's key, so the list of their variables must not grow with a new language"},
}

func isExempt(file string, o owner) bool {
	return strings.HasPrefix(file, o.folder) || slices.ContainsFunc(exemptions, func(e exemption) bool {
		return strings.HasPrefix(file, e.prefix) && strings.HasPrefix(o.folder, e.of)
	})
}

// word splits readCargoLock, NPMCache, CARGO_HOME and python3 into their words.
var word = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

// example is the part of a message that shows what to write. It decides nothing.
var example = regexp.MustCompile(`, (as in|such as)\b.*`)

// acronymEnd is the place between NPM and Cache.
var acronymEnd = regexp.MustCompile(`([A-Z])([A-Z][a-z])`)

// strayNames lists the places where a file names what another folder owns. Comments may name anything.
func strayNames(file sourceFile) (found []string) {
	ownerOf := map[string]string{}
	patterns := map[string]*regexp.Regexp{}
	for _, o := range owners {
		if isExempt(file.path, o) {
			continue
		}
		for name := range strings.FieldsSeq(o.words) {
			ownerOf[name] = o.folder
		}
		if o.texts != "" {
			patterns[o.folder] = regexp.MustCompile(o.texts)
		}
	}
	report := func(node ast.Node, name, folder string) {
		found = append(found, fmt.Sprintf("%s:%d: %q belongs in %s", file.path, file.positions.Position(node.Pos()).Line, name, folder))
	}
	checkWords := func(node ast.Node, text string) {
		for _, name := range word.FindAllString(acronymEnd.ReplaceAllString(text, "$1 $2"), -1) {
			if folder := ownerOf[strings.ToLower(name)]; folder != "" {
				report(node, name, folder)
			}
		}
	}
	ast.Inspect(file.syntax, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.ImportSpec:
			return false // TestImportsPointDown judges these.
		case *ast.KeyValueExpr:
			key, ok := node.Key.(*ast.Ident)
			return !ok || key.Name != "Example" // A command's help shows real uses.
		case *ast.Ident:
			checkWords(node, node.Name)
		case *ast.BasicLit:
			if node.Kind != token.STRING {
				break
			}
			text, _ := strconv.Unquote(node.Value) // The parser has checked it.
			text = example.ReplaceAllString(text, "")
			checkWords(node, text)
			for folder, pattern := range patterns {
				if name := pattern.FindString(text); name != "" {
					report(node, name, folder)
				}
			}
		}
		return true
	})
	return slices.Compact(found)
}

func TestOnlyItsOwnerNamesALanguageOrAnAgent(t *testing.T) {
	for _, file := range productSource(t) {
		for _, place := range strayNames(file) {
			t.Error(place)
		}
	}
}

func TestStrayNamesAreFound(t *testing.T) {
	for _, c := range []struct {
		path, code string
		want       int
	}{
		{"internal/job/a.go", `var home = "CARGO_HOME"`, 1},
		{"internal/job/a.go", `func readNPMCache() {}`, 1},
		{"internal/job/a.go", `var names = []string{"go.mod", "python3", "node"}`, 3},
		{"internal/job/a.go", `var kind = "claude"`, 1},
		{"internal/agent/codex/a.go", `var kind = "claude"`, 1},
		{"internal/provider/a.go", `var tool = "cargo"`, 1},
		{"internal/job/a.go", `var advice = "name a command, as in npm test"`, 0},
		{"internal/agent/claude/a.go", `var kind = "claude"`, 0},
		{"internal/job/a.go", `var node, trust, pipe = "go on", "bundle", 1 // as cargo does`, 0},
	} {
		if got := strayNames(parse(t, c.path, "package a\n"+c.code)); len(got) != c.want {
			t.Errorf("%s in %s: found %q, want %d", c.code, c.path, got, c.want)
		}
	}
}
