package python

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

// What does not parse names nothing, since the project's own tool will say what is wrong.

var (
	// requirement is a name, its extras, and then versions or an address.
	requirement = textmatch.Pattern(`^([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*\(?((?:\s*(?:===?|~=|!=|[<>]=?)\s*[\w.*+!-]+\s*,?)+|@\s*\S+)`)
	quoted      = textmatch.Pattern(`"([^"\n]*)"|'([^'\n]*)'`)
	separators  = textmatch.Pattern(`[-_.]+`)
)

// normalName is the form in which the names of Python packages are compared.
func normalName(name string) string { return separators().ReplaceAllString(strings.ToLower(name), "-") }

// wantsOf maps each package whose version a Python manifest or lock file
// bounds to its ranges. There are several where they differ by platform.
func wantsOf(file string, data []byte) map[string][]string {
	return wantsOn("", file, data)
}

// wantsOn also leaves out what is only for other versions of Python than the given one.
func wantsOn(python, file string, data []byte) map[string][]string {
	wants := map[string][]string{}
	want := func(name, versions string) {
		wants[normalName(name)] = append(wants[normalName(name)], strings.Trim(versions, ", \t\n"))
	}
	switch name := path.Base(file); {
	case name == "Pipfile.lock":
		var lock map[string]map[string]struct{ Version string }
		_ = json.Unmarshal(ecosystem.Clean(data), &lock)
		for _, section := range []string{"default", "develop"} {
			for name, entry := range lock[section] {
				want(name, entry.Version)
			}
		}
	case strings.HasSuffix(name, ".lock") && !strings.Contains(name, "requirements"):
		wantLocked(data, want)
	case name == "pyproject.toml" || name == "Pipfile":
		wantDeclared(data, python, want)
	default:
		wantByLines(string(ecosystem.Clean(data)), python, want)
	}
	return wants
}

func wantByLines(text, python string, want func(name, versions string)) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(strings.TrimSpace(line), " #")
		if strings.HasPrefix(line, "#") {
			continue
		}
		candidates := []string{line}
		for _, m := range quoted().FindAllStringSubmatch(line, -1) {
			candidates = append(candidates, m[1]+m[2])
		}
		for _, candidate := range candidates {
			wantRequirement(candidate, python, want)
		}
	}
}

func wantRequirement(text, python string, want func(name, versions string)) {
	if m := requirement().FindStringSubmatch(text); m != nil && mayApply(text, python) {
		want(m[1], m[2])
	}
}

// wantLocked reads the lock files of uv, Poetry and PDM. It leaves out the project's own packages.
func wantLocked(data []byte, want func(name, versions string)) {
	var lock struct {
		Entries []struct {
			Name, Version string
			Source        map[string]any
		} `toml:"package"`
	}
	_ = toml.Unmarshal(ecosystem.Clean(data), &lock)
	for _, p := range lock.Entries {
		if p.Source["editable"] == nil && p.Source["virtual"] == nil {
			want(p.Name, "=="+p.Version)
		}
	}
}

// wantDeclared takes every requirement in a TOML file but those for the build. Each tool has tables of its own for them.
func wantDeclared(data []byte, python string, want func(name, versions string)) {
	var document map[string]any
	_ = toml.Unmarshal(ecosystem.Clean(data), &document)
	delete(document, "build-system")
	var visit func(key string, value any)
	visit = func(key string, value any) {
		switch value := value.(type) {
		case string:
			wantRequirement(value, python, want)
		case []any:
			for _, item := range value {
				visit("", item)
			}
		case map[string]any:
			// Poetry and Pipenv map names to versions.
			isByName := strings.HasSuffix(key, "dependencies") || strings.HasSuffix(key, "packages")
			for _, name := range slices.Sorted(maps.Keys(value)) {
				if versions, isEntry := versionsIn(value[name]); isByName && isEntry {
					want(name, versions)
				} else {
					visit(name, value[name])
				}
			}
		}
	}
	visit("", document)
}

// versionsIn takes a range, or a table that has one.
func versionsIn(entry any) (versions string, has bool) {
	if table, isTable := entry.(map[string]any); isTable {
		entry = table["version"]
	}
	versions, has = entry.(string)
	return versions, has
}

var markerClause = textmatch.Pattern(`^\s*(\w+)\s*(==|!=|[<>]=?)\s*["']([^"']*)["']\s*\\?\s*$`)

// onLinux holds the markers' values where jobs run.
var onLinux = map[string]string{"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}

// mayApply is false only for a requirement whose marker, such as python_version < "3.9", plainly does not hold.
func mayApply(requirement, python string) bool {
	_, marker, _ := strings.Cut(requirement, ";")
	isFalse := func(clause string) bool {
		m := markerClause().FindStringSubmatch(clause)
		switch {
		case m == nil:
			return false
		case m[1] == "python_version":
			return python != "" && !meetsClause(python, m[2], m[3])
		case onLinux[m[1]] == "":
			return false
		}
		isEqual := onLinux[m[1]] == m[3]
		if m[2] == "==" {
			return !isEqual
		}
		return m[2] == "!=" && isEqual
	}
	return strings.Contains(marker, "(") || slices.ContainsFunc(strings.Split(marker, " or "), func(clauses string) bool {
		return !slices.ContainsFunc(strings.Split(clauses, " and "), isFalse)
	})
}
