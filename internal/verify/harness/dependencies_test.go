package harness

import (
	"strings"
	"testing"
)

func TestBuildFilesAreSplitFromTheirDependencies(t *testing.T) {
	const (
		pom = `<project><properties><a.version>1</a.version></properties><dependencies></dependencies>` +
			`<build><plugins></plugins></build></project>`
		gradle = "plugins { id 'java' }\ndependencies {\n  implementation 'a:b:1'\n}\ntest {\n  useJUnitPlatform()\n}\n"
	)
	dependency := []string{"<dependencies>", "<dependencies><dependency><version>${added}</version></dependency>", "<properties>", "<properties><added>2</added>"}
	for name, c := range map[string]struct {
		file, before string
		edits        []string
		// undone is what the old tests run without, and is empty if the edit is to the product alone.
		undone, kept string
	}{
		"a dependency":          {"pom.xml", pom, dependency, "", ""},
		"a release":             {"pom.xml", pom, []string{">1<", ">2<"}, "", ""},
		"a plugin":              {"pom.xml", pom, append([]string{"<plugins>", "<plugins><excludes/>"}, dependency...), "excludes", "<added>2"},
		"a switch":              {"pom.xml", pom, []string{"<properties>", "<properties><skipTests>true</skipTests>"}, "skipTests", "<build>"},
		"a switch as a release": {"pom.xml", pom, []string{"<properties>", "<version>${skip}</version><properties><skip>true</skip>"}, "<skip>", "<build>"},
		"a profile":             {"pom.xml", pom, []string{"<build>", "<profiles/><build>"}, "profiles", "<build>"},
		"no plugins":            {"pom.xml", pom, []string{"<build><plugins></plugins></build>", "<name/>"}, "<name/></project>", "<plugins>"},
		"a local jar":           {"pom.xml", pom, []string{"<dependencies>", "<dependencies><systemPath>x.jar</systemPath>"}, "x.jar", "<build>"},
		"broken XML":            {"pom.xml", pom, []string{"</build>", "<open>"}, "<open>", "</build>"},

		"a Gradle dependency": {"build.gradle", gradle, []string{"'a:b:1'", "'a:b:2' // newer\n  api(project(\":c\"))", "dependencies", "def cVersion = '1.2'\ndependencies"}, "", ""},
		"a filter":            {"build.gradle", gradle, []string{"a:b:1", "a:b:2", "test {", "test {\n  exclude '**/A*'"}, "exclude", "a:b:2"},
		"code as a dependency": {
			"build.gradle.kts", gradle, []string{"'a:b:1'", "'a:b:1'\n  evaluate 'test.enabled = false'"}, "evaluate", "a:b:1",
		},
		"a subproject":              {"settings.gradle", "include 'a'\n", []string{"'a'", "'a', 'b'"}, "", ""},
		"a plain new script":        {"b/build.gradle", "", []string{"", gradle}, "", ""},
		"a new script that meddles": {"b/build.gradle", "", []string{"", "rootProject.test.enabled = false\n"}, "enabled", ""},
		"a property":                {"gradle.properties", "version=1\n", []string{"=1", "=1\nskip=true"}, "skip", "version"},
	} {
		after := strings.NewReplacer(c.edits...).Replace(c.before)
		edits := classify("mvn test", tree{c.file: c.before}, tree{c.file: after})
		if (len(edits) == 0) != (c.undone == "") {
			t.Errorf("%s: edits %+v", name, edits)
		}
		for _, edit := range edits {
			if got := string(edit.Undone); strings.Contains(got, c.undone) || !strings.Contains(got, c.kept) {
				t.Errorf("%s: the old tests get %q, want %q and no %q", name, got, c.kept, c.undone)
			}
		}
	}
}

func TestASwappedTestLibraryIsMachinery(t *testing.T) {
	const (
		mod     = "module m\nrequire (\nx.org/assert v1.0.0\nx.org/both v1.0.0\nx.org/lib v1.0.0\nx.org/deep v1.0.0\nx.org/spew v1.0.0\nx.org/copy v1.0.0\n)\n"
		copied  = mod + "replace x.org/copy => ./third_party/copy\n"
		node    = `{"dependencies": {"lib": "^1"}, "devDependencies": {"chai": "^1"}}`
		cargo   = "[dependencies]\nlib = '1'\n[dev-dependencies]\nclaims = '1'\n"
		changed = "package changed"
	)
	files := tree{
		"go.mod": copied, "a.go": `package a; import ("x.org/lib/sub"; "x.org/both")`, "a_test.go": `package a; import ("x.org/assert"; "x.org/both"; "x.org/copy")`,
		"vendor/modules.txt": "#", "vendor/x.org/lib/sub/a.go": `package sub; import "x.org/deep"`, "inner/go.mod": "module inner\nrequire x.org/inner v1.0.0",
		"package.json": node, "Cargo.toml": cargo, "requirements.txt": "pytest==7\n", "Gemfile": "gem 'rspec'\n",
	}
	for _, c := range []struct {
		change tree
		want   string
	}{
		{tree{"go.mod": copied + "replace x.org/assert => ./fake", "go.sum": "x", "fake/a.go": changed}, "go.mod go.sum"},
		{tree{"go.mod": copied + "replace x.org/spew => x.org/fork v1.0.0"}, "go.mod"},
		{tree{"go.mod": copied + "replace x.org/lib => ./fork"}, ""},
		{tree{"go.mod": copied + "require x.org/new v0.0.0\nreplace x.org/new => ./new"}, ""},
		{tree{"go.mod": strings.Replace(copied, "assert v1.0.0", "assert v1.1.0", 1)}, ""},
		{tree{"go.work": "use (\n.\n./fake\n)", "fake/go.mod": "module x.org/assert"}, "fake/go.mod go.work"},
		{tree{"go.work": "use ./inner\nreplace x.org/inner => ./fake"}, "go.work"},
		{tree{"inner/vendor/modules.txt": "#", "inner/vendor/x.org/inner/a.go": changed}, "inner/vendor/modules.txt inner/vendor/x.org/inner/a.go"},
		{tree{"vendor/x.org/assert/a.go": changed, "vendor/x.org/lib/a.go": changed, "vendor/x.org/deep/a.go": changed}, "vendor/x.org/assert/a.go"},
		{tree{"vendor/x.org/both/a.go": changed}, "vendor/x.org/both/a.go"},
		{tree{"vendor/x.org/both/a.go": changed, "go.mod": strings.Replace(copied, "both v1.0.0", "both v1.1.0", 1)}, ""},
		{tree{"third_party/copy/a.go": changed, "third_party/other/a.go": changed}, "third_party/copy/a.go"},

		{tree{"package.json": strings.Replace(node, `"chai": "^1"`, `"chai": "file:fake"`, 1), "package-lock.json": "{}"}, "package-lock.json package.json"},
		{tree{"package.json": strings.Replace(node, "}}", `}, "overrides": {"chai": "npm:other@1"}}`, 1)}, "package.json"},
		{tree{"package.json": strings.NewReplacer(`"lib": "^1"`, `"lib": "file:fork"`, `"chai": "^1"`, `"chai": "^2"`).Replace(node)}, ""},
		{tree{"package-lock.json": `{"packages": {"node_modules/chai": {"version": "1.0.0", "resolved": "file:fake.tgz"}}}`}, "package-lock.json"},
		{tree{"package-lock.json": `{"packages": {"node_modules/chai": {"version": "1.1.0", "resolved": "https://example.com/chai/-/chai-1.1.0.tgz"}}}`}, ""},
		{tree{"patches/chai+1.0.0.patch": "x", "patches/lib+1.0.0.patch": "x"}, "patches/chai+1.0.0.patch"},
		{tree{"node_modules/chai/a.js": "x", "node_modules/lib/a.js": "x"}, "node_modules/chai/a.js"},

		{tree{"Cargo.toml": cargo + "[patch.crates-io]\nalias = {package = 'claims', path = 'fake'}", "Cargo.lock": "x"}, "Cargo.lock Cargo.toml"},
		{tree{"Cargo.toml": cargo + "new = {path = 'new'}\n[patch.crates-io]\nlib = {path = 'fork'}"}, ""},
		{tree{"vendor/claims/src/lib.rs": "x"}, "vendor/claims/src/lib.rs"},
		{tree{"vendor/lib/src/lib.rs": "x"}, ""},

		{tree{"requirements.txt": "pytest @ file:fake\n"}, "requirements.txt"},
		{tree{"requirements.txt": "pytest==8\nlib @ file:fork\n"}, ""},
		{tree{"Gemfile": "gem 'rspec', path: 'fake'\n"}, "Gemfile"},
		{tree{"Gemfile": "gem 'rspec', '~> 3'\ngem 'lib', path: 'fork'\n"}, ""},
	} {
		var got []string
		for _, edit := range classify("go test ./...", files, c.change) {
			got = append(got, edit.Path)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q: machinery is %q, want %q", c.change, got, c.want)
		}
	}
}
