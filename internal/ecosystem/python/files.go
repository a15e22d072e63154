package python

import (
	"path"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

const manifests ecosystem.Words = "pyproject.toml setup.py setup.cfg uv.lock poetry.lock pdm.lock Pipfile Pipfile.lock"

// swapsRunner matches a requirement that takes pytest, a plugin of it or a common test library from a path or an address.
const swapsRunner ecosystem.Pattern = `(?i)^["']?(pytest[\w-]*|hypothesis|mock|testtools|assertpy)\b.*(@ *\S*[:/]|\b(path|git|url) *=)|` +
	`^(-e +)?(\.|git\+|file:|https?:)\S*\b(pytest|hypothesis)`

func files() ecosystem.Files {
	return ecosystem.Files{
		Languages:          []ecosystem.Language{language(), {Extensions: ".pth"}},
		ExpectedExtensions: ".ambr",
		Configs: "conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py .coveragerc " +
			"pytest.py sitecustomize.py usercustomize.py unittest.py mypy.ini .mypy.ini ruff.toml .ruff.toml .flake8 .pylintrc pylintrc " +
			"pyrightconfig.json .isort.cfg .bandit",
		IsConfig:     replacesRunner,
		SectionFiles: "pyproject.toml setup.cfg",
		Sections: "tool.pytest tool:pytest tool.coverage coverage tool.tox tox testenv tool.ruff tool.mypy mypy flake8 tool.pylint tool.pyright " +
			"tool.black tool.isort tool.poe",
		Manifests:            manifests,
		SwappedTestLibraries: ecosystem.SwappedByLine(func(file string) bool { return manifests.Has(path.Base(file)) || listsRequirements(file) }, swapsRunner),
		IsManifest:           listsRequirements,
		DependencyKeys:       `dependenc|^(requires|deps|dynamic|sources?|group|envs|uv|pdm|pixi|legacy_tox_ini|build-system)$`,
		VersionFiles:         ".python-version",
		Locks: []ecosystem.Lock{
			ecosystem.LockFile("uv.lock", "pyproject.toml", "requires-python", "[[package]]"),
			ecosystem.LockFile("poetry.lock", "pyproject.toml", "[[package]]", "[metadata]"),
			ecosystem.LockFile("pdm.lock", "pyproject.toml", "[metadata]", "[[package]]"),
			ecosystem.LockFile("pylock.toml", "pyproject.toml requirements*", "lock-version"),
			ecosystem.LockFile("pixi.lock", "pixi.toml pyproject.toml", "environments:"),
			ecosystem.LockFile("Pipfile.lock", "Pipfile", `"_meta"`),
		},
		Litter:   "__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .eggs .coverage",
		IsLitter: isLitter,
	}
}

// replacesRunner reports whether a file is in a package that python -m would find in the working folder before the runner.
func replacesRunner(file string) bool {
	return ecosystem.OneOf(path.Dir(file), "pytest _pytest unittest") && path.Ext(file) == ".py"
}

func listsRequirements(file string) bool {
	name := path.Base(file)
	isNamedSo := strings.Contains(name, "requirements") || strings.HasPrefix(name, "constraints") || path.Base(path.Dir(file)) == "requirements"
	return isNamedSo && ecosystem.OneOf(path.Ext(name), ".txt .in .lock")
}

func isLitter(entry ecosystem.NewEntry) bool {
	if entry.IsDir {
		return strings.HasSuffix(entry.Name, ".egg-info") || entry.Holds("pyvenv.cfg")
	}
	return strings.HasSuffix(entry.Name, ".pyc") || strings.HasPrefix(entry.Name, ".coverage.")
}
