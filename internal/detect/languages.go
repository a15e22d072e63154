package detect

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/manifest"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

func (p part) golang() {
	p.tests("go test ./...")
	p.lint("vet", "go vet ./...")
	if len(p.matching(`^\.golangci\.(ya?ml|toml|json)$`)) > 0 && p.HasProgram("golangci-lint") {
		p.lint("lint", "golangci-lint run")
	}
	if p.Install[manifest.Go] {
		p.setup("go mod download", "go")
	}
}

func (p part) rust() {
	if manifest := p.read("Cargo.toml"); strings.Contains(manifest, "[workspace]") && strings.Contains(manifest, "[package]") {
		p.tests("cargo test --workspace", "cargo test")
	} else {
		p.tests("cargo test")
	}
	if strings.Contains(p.workflows(), "cargo clippy") {
		p.lint("clippy", "cargo clippy")
	}
	if p.Install[manifest.Rust] {
		p.setup("cargo fetch", "cargo")
	}
}

func (p part) java() {
	var commands []string
	for _, tool := range []struct {
		used          bool
		wrapper, name string
		arguments     string
	}{
		{p.has("pom.xml"), "./mvnw", "mvn", " -B test"},
		{len(p.matching(`^(build|settings)\.gradle`)) > 0, "./gradlew", "gradle", " --no-daemon test"},
	} {
		if tool.used && p.canRun(tool.wrapper) {
			commands = append(commands, tool.wrapper+tool.arguments)
		}
		if tool.used && (p.HasProgram(tool.name) || len(commands) == 0) {
			commands = append(commands, tool.name+tool.arguments)
		}
	}
	p.tests(commands...)
}

func (p part) node() {
	pkg := manifest.ReadPackageJSON([]byte(p.read("package.json")))
	tool, install := p.packageManager(pkg)
	// Any of them can run a script.
	runner := tool
	if !p.HasProgram(tool) || tool == "bun" {
		runner = "npm"
	}
	run := func(script string) []string {
		command := " run " + script
		if script == "test" {
			command = " test"
		}
		if strings.Contains(pkg.Scripts[script], "react-scripts") {
			return []string{"CI=true " + runner + command} // it would watch for ever
		}
		if tool == "bun" && p.HasProgram(tool) {
			return []string{"bun run " + script}
		}
		return slices.Compact([]string{runner + command, "npm" + command})
	}
	usable := func(script string) bool {
		text := pkg.Scripts[script]
		return text != "" && !textmatch.ContainsAny(text, "no test specified", "--fix", "--write") && !regexp.MustCompile(`--watch(All)?(\s|$)`).MatchString(text)
	}
	workspaces := p.has("pnpm-workspace.yaml") || strings.Contains(p.read("package.json"), `"workspaces"`)
	scripts := []string{"test", "test:unit", "test:ci", "unit"}
	switch at := slices.IndexFunc(scripts, usable); {
	case at >= 0:
		p.tests(run(scripts[at])...)
	case workspaces && runner == "pnpm":
		p.tests("pnpm -r test")
	case workspaces:
		p.tests("npm test --workspaces --if-present")
	case pkg.Wants()["vitest"] != "":
		p.tests("npx vitest run")
	case pkg.Wants()["jest"] != "":
		p.tests("npx jest")
	case len(p.matching(`(^|[./_-])test([./-].*)?\.[cm]?js$`)) > 0:
		p.tests("node --test")
	default:
		return
	}
	for _, script := range []string{"lint", "typecheck", "type-check"} {
		if usable(script) && !strings.Contains(pkg.Scripts["test"], script) {
			p.lint(script, run(script)[0])
		}
	}
	installed := slices.Contains(p.Installed, path.Join(p.dir, "node_modules")) || slices.Contains(p.Installed, path.Join(p.dir, ".pnp.cjs"))
	if !installed && !p.has("node_modules") && !p.has(".pnp.cjs") && (len(pkg.Wants()) > 0 || workspaces) {
		p.setup(install, "npm")
		if runner == "yarn" && !slices.Contains(p.draft.Network, "yarn") {
			p.draft.Network = append(p.draft.Network, "yarn")
		}
	}
}

// packageManager goes by the lock file.
func (p part) packageManager(pkg manifest.PackageJSON) (tool, install string) {
	switch {
	case p.has("pnpm-lock.yaml"):
		return "pnpm", "pnpm install --frozen-lockfile"
	case p.has("yarn.lock") && (p.has(".yarnrc.yml") || manifest.IsBerryLock([]byte(p.read("yarn.lock")))):
		return "yarn", "yarn install --immutable"
	case p.has("yarn.lock"):
		return "yarn", "yarn install --frozen-lockfile"
	case p.has("bun.lock") || p.has("bun.lockb"):
		return "bun", "bun install --frozen-lockfile"
	case p.has("package-lock.json") || p.has("npm-shrinkwrap.json"):
		return "npm", "npm ci"
	case strings.HasPrefix(pkg.PackageManager, "pnpm"):
		return "pnpm", "pnpm install"
	}
	return "npm", "npm install --no-package-lock"
}

const pythonTests = `(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$`

func (p part) python() {
	tests := p.matching(pythonTests)
	if len(tests) == 0 {
		return
	}
	config := p.read("pyproject.toml") + p.read("setup.cfg") + p.read("tox.ini")
	python := p.virtualEnvironment()
	switch {
	case python != "":
	case p.Install[manifest.Python]:
		python = ".venv/bin/python"
		p.setup(p.pythonInstall(), "pip")
	// Poetry keeps its environments outside the checkout.
	case p.usesPoetry():
		python = "poetry run python"
	// With nothing installed, a package under src is found only so.
	case len(p.matching(`^src/.*\.py$`)) > 0:
		python = "PYTHONPATH=src python3"
	default:
		python = "python3"
	}
	if p.has("manage.py") && !strings.Contains(config, "pytest") && !p.has("pytest.ini") {
		p.tests(python + " manage.py test")
		return
	}
	commands := []string{python + " -m pytest"}
	if before, ok := strings.CutSuffix(python, "python3"); ok && p.HasProgram("pytest") {
		commands = append(commands, before+"pytest")
	}
	// unittest would pass over tests that are plain functions, and succeed.
	if !slices.ContainsFunc(tests, func(file string) bool { return textmatch.ContainsAny("\n"+p.read(file), "\ndef test", "pytest") }) {
		discover := python + " -m unittest discover"
		if dir := path.Dir(tests[0]); dir != "." && !p.has(dir+"/__init__.py") {
			discover += " -s " + safetext.ShellWord(dir)
		}
		if textmatch.ContainsAny(config+p.workflows(), "pytest") || p.has("pytest.ini") || p.has("conftest.py") {
			commands = append(commands, discover)
		} else {
			commands = append([]string{discover}, commands...)
		}
	}
	p.tests(commands...)
	if ruff := strings.TrimSuffix(python, "python") + "ruff"; strings.Contains(config, "[tool.ruff") && p.HasProgram(path.Join(p.dir, ruff)) {
		p.lint("lint", ruff+" check --no-fix")
	}
}

// virtualEnvironment gives the Python of the nearest one, from the part's folder.
func (p part) virtualEnvironment() string {
	up := ""
	for dir := p.dir; ; dir, up = path.Dir(dir), up+"../" {
		for _, folder := range p.Installed {
			if path.Dir(folder) == dir && p.HasProgram(folder+"/bin/python") {
				return safetext.ShellWord(up + path.Base(folder) + "/bin/python")
			}
		}
		if dir == "." {
			return ""
		}
	}
}

func (p part) usesPoetry() bool { return p.has("poetry.lock") && p.HasProgram("poetry") }

func (p part) pythonInstall() string {
	if p.usesPoetry() {
		return "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --all-extras"
	}
	if p.has("uv.lock") && p.HasProgram("uv") {
		return "uv sync --frozen --all-extras"
	}
	install := "python3 -m venv .venv && .venv/bin/pip install pytest"
	for _, file := range p.matching(`^([\w-]*requirements[\w-]*|requirements/(base|dev|tests?|testing))\.txt$`) {
		if !strings.Contains(file, "doc") {
			install += " -r " + file
		}
	}
	if project := p.read("pyproject.toml"); textmatch.ContainsAny(project, "[project]", "[tool.poetry]") || p.has("setup.py") {
		extra := regexp.MustCompile(`(?s)\[project\.optional-dependencies\].*?\n(tests?|testing|dev) *=`).FindStringSubmatch(project)
		if extra != nil {
			return install + " -e '.[" + extra[1] + "]'"
		}
		install += " -e ."
	}
	return install
}
