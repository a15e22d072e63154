package detect

import (
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/runwarrant/runwarrant/internal/manifest"
)

type files = map[string]string

func TestRead(t *testing.T) {
	const script = `{"scripts": {"test": "vitest", "lint": "eslint --fix ."}, "devDependencies": {"vitest": "4"}}`
	for name, c := range map[string]struct {
		files     files
		installed []string
		missing   manifest.Ecosystem
		want      string
	}{
		"go":                  {files: files{"go.mod": "", "examples/go.mod": ""}, want: "go test ./...; go vet ./..."},
		"go, not downloaded":  {files: files{"go.mod": ""}, missing: manifest.Go, want: "go mod download => go test ./...; go vet ./..."},
		"go behind make":      {files: files{"go.mod": "", "Makefile": "test: gen\n\tgo test -tags x ./...\n"}, want: "make test; go vet ./..."},
		"make that installs":  {files: files{"go.mod": "", "Makefile": "test: deps\n\tgo test\ndeps:\n\tgo install x\n"}, want: "go test ./...; go vet ./..."},
		"pnpm, installed":     {files: files{"package.json": "\uFEFF" + script, "pnpm-lock.yaml": ""}, installed: []string{"node_modules"}, want: "pnpm test"},
		"npm, not installed":  {files: files{"package.json": script, "package-lock.json": ""}, want: "npm ci => npm test"},
		"npm's placeholder":   {files: files{"package.json": `{"scripts": {"test": "echo Error: no test specified"}}`}, want: ""},
		"two parts":           {files: files{"my api/Cargo.toml": "", "web/package.json": script}, installed: []string{"web/node_modules"}, want: "cd web && npm test; cd 'my api' && cargo test"},
		"virtual environment": {files: files{"api/setup.py": "", "api/test_a.py": "def test_a(): pass"}, installed: []string{".venv"}, want: "cd api && ../.venv/bin/python -m pytest"},
		"unittest":            {files: files{"tests/test_a.py": "import unittest"}, want: "python3 -m unittest discover -s tests"},
		"python, not installed": {
			files: files{"requirements.txt": "", "test_a.py": "import pytest"}, missing: manifest.Python,
			want: "python3 -m venv .venv && .venv/bin/pip install pytest -r requirements.txt => .venv/bin/python -m pytest",
		},
		"poetry":             {files: files{"pyproject.toml": "", "poetry.lock": "", "test_a.py": "import pytest"}, want: "poetry run python -m pytest"},
		"yarn 4":             {files: files{"package.json": script, "yarn.lock": "#\n__metadata:\n"}, want: "yarn install --immutable => yarn test"},
		"maven":              {files: files{"pom.xml": "", "module/pom.xml": ""}, want: "mvn -B test"},
		"c, saved with CRLF": {files: files{"Makefile": "check:\r\n\t./t\r\n", "package.json": "{}"}, want: "make check"},
		"a variable":         {files: files{"Makefile": "test := 1\nall:\n"}, want: "make"},
	} {
		fsys := fstest.MapFS{}
		for file, text := range c.files {
			fsys[file] = &fstest.MapFile{Data: []byte(text)}
		}
		d := Read(Project{
			Files: fs.FS(fsys), Paths: slices.Sorted(maps.Keys(c.files)), Installed: c.installed,
			HasProgram: func(string) bool { return true }, Install: map[manifest.Ecosystem]bool{c.missing: true},
		})
		var checks []string
		for _, check := range d.Checks {
			checks = append(checks, check.Commands[0])
		}
		if got := strings.Join(append(d.Setup, strings.Join(checks, "; ")), " => "); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

// A folder's name comes from the repository, and must stay part of one command.
func TestAnyCommandIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		command := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-z.(][ -~]{0,12}`)).Draw(t, "command")
		var d Draft
		d.Use([]string{command})
		var got struct {
			Verify struct{ Checks []map[string]any }
		}
		if err := yaml.Unmarshal(d.Render(), &got); err != nil || len(got.Verify.Checks) != 1 || got.Verify.Checks[0]["run"] != command {
			t.Fatalf("read back %+v, %v", got, err)
		}
	})
}
