package ecosystem

import (
	"bytes"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"
)

// Files tells what a project's files are, by their names and contents.
type Files struct {
	// Languages are its kinds of source file.
	Languages []Language
	// Compiled are the extensions of the files that a Makefile may list as the product's sources.
	Compiled Words
	// TestFolders hold tests and their helpers, beyond the names that all languages use.
	TestFolders Words
	// FixtureFolders hold data for tests, and may hold code too. ExpectedFolders and ExpectedExtensions are all data.
	FixtureFolders, ExpectedFolders, ExpectedExtensions Words

	// Configs are the files that a runner or a linter loads unasked. ConfigStems are those that may have any extension.
	Configs, ConfigStems Words
	// IsConfig knows those that a name alone does not show.
	IsConfig func(file string) bool
	// Sections names, for the TOML or INI files in SectionFiles, the sections that configure a check's tools.
	SectionFiles, Sections Words
	// Graft gives, for a build file that is part dependencies and part machinery, the way to give it the machinery of a donor.
	Graft func(file string) func(code, donor []byte) []byte
	// SwappedTestLibraries gives the changed files that put other code in the place of a library which the tests
	// judge by, and those that must be undone with them. A published release in the place of another is no swap.
	SwappedTestLibraries func(Sides) []string
	// ScriptManifest is a manifest that also holds named scripts and the settings of tools.
	ScriptManifest *ScriptManifest

	// Manifests are the files that declare or lock dependencies. IsManifest knows those with no fixed name.
	Manifests  Words
	IsManifest func(file string) bool
	// DependencyKeys matches the keys of a TOML manifest, at any depth, that bear on what is installed.
	DependencyKeys Pattern
	// VersionFiles only pick the version of its tools.
	VersionFiles Words
	// Locks are by file name.
	Locks []Lock
	// IsVendored reports whether a file is a committed copy of a dependency.
	IsVendored func(file string) bool

	// Gates are lower-case globs for the files that say what is checked at a commit.
	Gates []string

	// Litter names what building or testing leaves behind, as a file or a folder. IsLitter knows the rest.
	Litter   Words
	IsLitter func(entry NewEntry) bool
}

// Sides are the two trees of a change, and the paths at which they differ.
type Sides struct {
	Old, New fs.FS
	Paths    []string
}

// Where gives the paths that meet a condition.
func (c Sides) Where(meets func(file string) bool) []string {
	return slices.DeleteFunc(slices.Clone(c.Paths), func(file string) bool { return !meets(file) })
}

// SwappedByLine makes a SwappedTestLibraries for manifests that give a package's source on the line of its name.
// If one gains a line that matches, all that changed are undone together.
func SwappedByLine(isManifest func(file string) bool, swap Pattern) func(Sides) []string {
	return func(c Sides) []string {
		manifests := c.Where(isManifest)
		for _, file := range manifests {
			for line := range strings.Lines(ReadText(c.New, file)) {
				if entry := strings.TrimSpace(line); swap.In(entry) && !strings.Contains(ReadText(c.Old, file), entry) {
					return manifests
				}
			}
		}
		return nil
	}
}

// ScriptManifest says how to read a manifest that is part dependencies and part machinery.
type ScriptManifest struct {
	Name string
	// Graft gives a manifest the donor's settings, and those of its scripts that the check runs.
	Graft func(manifest, donor []byte, runs func(script string) bool) []byte
	// Each of these gives a part of the manifest, for comparing two versions.
	Dependencies, GitHooks func(manifest []byte) any
	// InstallScripts is what the package manager runs when it installs, and is empty if nothing.
	InstallScripts func(manifest []byte) string
}

// Lock describes one tool's lock file.
type Lock struct {
	Name string
	// Beside holds globs for the manifests, one of which is in its folder.
	Beside []string
	// Marks are texts, one of which the tool writes near its start.
	Marks []string
}

// LockFile makes a Lock.
func LockFile(name string, beside Words, marks ...string) Lock {
	return Lock{Name: name, Beside: strings.Fields(string(beside)), Marks: marks}
}

// LockStart is how much of a file Begins needs.
const LockStart = 8 << 10

// Begins reports whether a file begins as the tool writes it. One with nothing to lock may be empty.
func (l Lock) Begins(start []byte) bool {
	return len(start) == 0 || slices.ContainsFunc(l.Marks, func(mark string) bool { return bytes.Contains(start, []byte(mark)) })
}

// NewEntry is a file or folder that the revision lacks.
type NewEntry struct {
	Name         string
	IsDir, AtTop bool
	// Beside and Holds report whether there is something of that name next to it, and in it.
	Beside, Holds func(name string) bool
}

// IsBuildFolder reports whether the entry is a folder of that name at the top, or next to one of the manifests.
// Elsewhere the name may be that of a package.
func (n NewEntry) IsBuildFolder(name string, manifests ...string) bool {
	if !n.IsDir || n.Name != name {
		return false
	}
	return n.AtTop || slices.ContainsFunc(manifests, n.Beside)
}

// IsLitter reports whether the entry is what building or testing leaves behind.
func (s Set) IsLitter(entry NewEntry) bool {
	return s.some(func(e *Ecosystem) bool {
		return e.Files.Litter.Has(entry.Name) || e.Files.IsLitter != nil && e.Files.IsLitter(entry)
	})
}

// The folders that mean the same in every language.
const (
	testFolders Words = "test tests e2e testutil testutils test_utils test-utils testhelper testhelpers test_helpers test-helpers " +
		"testsuite unittests unit_tests integration_tests"
	fixtureFolders Words = "test_data test-data fixtures golden goldens"
)

// IsCode reports whether a file is source code, by its extension in any case.
func (s Set) IsCode(file string) bool {
	_, known := languageOf(s, strings.ToLower(path.Ext(file)))
	return known
}

func inTestFolder(s Set, file string) bool {
	return LiesIn(file, testFolders) || s.some(func(e *Ecosystem) bool { return LiesIn(file, e.Files.TestFolders) })
}

// IsTestFile follows each language's habit for the names of tests and their helpers.
func (s Set) IsTestFile(file string) bool {
	if inTestFolder(s, file) {
		return true
	}
	name := Stem(file)
	if endings := s.Language(file).TestNames; endings != "" {
		return endings.In(name)
	}
	const usualNames Pattern = `^(tests?|testutils?|testhelpers?)$|^test[_-]|(_tests?|[-.]test|[._]spec|\.test-d|\.cy|\.bench)$`
	return s.IsCode(file) && (usualNames.In(name) || LiesIn(file, "spec"))
}

// IsExpected reports whether a file is data for tests, whatever else its name says.
func (s Set) IsExpected(file string) bool {
	ext := path.Ext(file)
	return OneOf(ext, ".golden .expected") || s.some(func(e *Ecosystem) bool {
		return e.Files.ExpectedExtensions.Has(ext) || LiesIn(file, e.Files.ExpectedFolders)
	})
}

// IsFixture reports whether a file is no code, and has the name or place of what tests read.
func (s Set) IsFixture(file string) bool {
	const usualNames Pattern = `^(expected|golden)|expected$`
	inFolder := LiesIn(file, fixtureFolders) || s.some(func(e *Ecosystem) bool { return LiesIn(file, e.Files.FixtureFolders) })
	isNamedSo := inFolder || inTestFolder(s, file) || usualNames.In(strings.ToLower(Stem(file)))
	return isNamedSo && !s.IsCode(file)
}

// IsConfig reports whether a test runner or a linter loads the file unasked.
func (s Set) IsConfig(file string) bool {
	name := path.Base(file)
	return s.some(func(e *Ecosystem) bool {
		for stem := range e.Files.ConfigStems.All() {
			if strings.HasPrefix(name+".", stem+".") {
				return true
			}
		}
		return e.Files.Configs.Has(name) || e.Files.IsConfig != nil && e.Files.IsConfig(file)
	})
}

// OfManifest gives the ecosystem of a manifest or lock file, and nil for any other file.
func (s Set) OfManifest(file string) *Ecosystem {
	for _, e := range s {
		if e.Files.Manifests.Has(path.Base(file)) || e.Files.IsManifest != nil && e.Files.IsManifest(file) {
			return e
		}
	}
	// Such a file bears on what is installed, but names none of its language's packages. So it goes to the last, which is for the rest.
	if s.some(func(e *Ecosystem) bool { return e.Files.VersionFiles.Has(path.Base(file)) }) {
		return s[len(s)-1]
	}
	return nil
}

// Lock gives the kind of lock file that has this file's name.
func (s Set) Lock(file string) (lock Lock, is bool) {
	for _, e := range s {
		if at := slices.IndexFunc(e.Files.Locks, func(l Lock) bool { return l.Name == path.Base(file) }); at >= 0 {
			return e.Files.Locks[at], true
		}
	}
	return Lock{}, false
}

// NamesDependencies reports whether a file is a manifest, a lock file or a vendored copy.
func (s Set) NamesDependencies(file string) bool {
	_, isLock := s.Lock(file)
	isVendored := s.some(func(e *Ecosystem) bool { return e.Files.IsVendored != nil && e.Files.IsVendored(file) })
	return isLock || isVendored || s.OfManifest(file) != nil
}

// ScriptManifest gives the way to read a file, if it is a manifest with scripts.
func (s Set) ScriptManifest(file string) *ScriptManifest {
	for _, e := range s {
		if m := e.Files.ScriptManifest; m != nil && m.Name == path.Base(file) {
			return m
		}
	}
	return nil
}

// ChangesDependencies reports whether a change to the file may be one to the project's dependencies.
func (s Set) ChangesDependencies(file string, before, after fs.FS) bool {
	if m := s.ScriptManifest(file); m != nil {
		return !reflect.DeepEqual(m.Dependencies(ReadFile(before, file)), m.Dependencies(ReadFile(after, file)))
	}
	if !s.NamesDependencies(file) {
		return false
	}
	old, knowsOld := s.dependencyValues(file, ReadFile(before, file))
	changed, knowsChanged := s.dependencyValues(file, ReadFile(after, file))
	return !knowsOld || !knowsChanged || !reflect.DeepEqual(old, changed)
}

// ChangesInstallScripts reports whether the file has a package manager run something new when it installs.
func (s Set) ChangesInstallScripts(file string, before, after fs.FS) bool {
	m := s.ScriptManifest(file)
	if m == nil {
		return false
	}
	scripts := m.InstallScripts(ReadFile(after, file))
	return scripts != "" && scripts != m.InstallScripts(ReadFile(before, file))
}

// ChangesGitHooks reports whether a manifest is changed where it says what runs at a commit.
func (s Set) ChangesGitHooks(file string, before, after fs.FS) bool {
	m := s.ScriptManifest(file)
	return m != nil && !reflect.DeepEqual(m.GitHooks(ReadFile(before, file)), m.GitHooks(ReadFile(after, file)))
}

// Gates gives the Gates of all.
func (s Set) Gates() (globs []string) {
	for _, e := range s {
		globs = append(globs, e.Files.Gates...)
	}
	return globs
}
