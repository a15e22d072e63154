// Package harness tells the part of a change that judges from the part that is
// judged: tests and a check's machinery from the product's code.
//
// Read makes a Survey of a check. It follows the check's line through shell scripts and Makefiles, asks the
// ecosystems what each other command does, and runs nothing. What a program in another language starts is
// beyond its sight. Classify then gives the Edits: the changed files that are tests, data, configuration or scripts.
//
// A file that is part product and part test is taken apart by grafting: one version of it gets the tests or
// tool settings of another, the donor. Follow and Bodies compare tests by their tokens, so that a renamed test or
// private function is not taken for a weakened check.
package harness

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

// Kind says what an edit is to.
type Kind int

// The kinds of edit.
const (
	// Test is test code, or a helper for it.
	Test Kind = iota
	// Data is a fixture, snapshot or golden file.
	Data
	// Config is a tool's configuration, which it loads by itself.
	Config
	// Script is a script or target that the check executes.
	Script
)

// Change is a set of changed files between two trees.
type Change struct {
	Ecosystems ecosystem.Set
	Old, New   fs.FS
	// Paths lists all that differ. Added and Deleted say which are on one side only.
	Paths          []string
	Added, Deleted map[string]bool
	// IsTest replaces the usual names of test files, unless it is nil.
	IsTest func(path string) bool
}

// Edit is a changed file, or the part of one, that is test or machinery.
type Edit struct {
	Path string
	Kind Kind
	// Mixed marks a file that holds the product too. Undone is then the new file
	// without the edit, and Alone the old file with nothing but the edit.
	Mixed         bool
	Undone, Alone []byte
	// Done is the new file in the same layout as Undone, for showing the edit and nothing else.
	Done []byte
}

// IsMachinery reports whether the edit is to how the tests are run.
func (e Edit) IsMachinery() bool { return e.Kind == Config || e.Kind == Script }

// Classify finds the edits that bear on the surveyed check.
func (s *Survey) Classify(c Change) []Edit {
	var edits []Edit
	swapped := s.swappedLibraries(c)
	for _, file := range c.Paths {
		if swapped[file] {
			edits = append(edits, Edit{Path: file, Kind: Config})
		} else if edit, is := s.classify(c, file); is {
			edit.Path = file
			edits = append(edits, edit)
		}
	}
	return edits
}

// swappedLibraries holds the files by which a change replaces a library that the check's tests judge by.
func (s *Survey) swappedLibraries(c Change) map[string]bool {
	files := map[string]bool{}
	for _, e := range c.Ecosystems {
		if find := e.Files.SwappedTestLibraries; find != nil && s.RunsTools {
			for _, file := range find(ecosystem.Sides{Old: c.Old, New: c.New, Paths: c.Paths}) {
				files[file] = true
			}
		}
	}
	return files
}

func (s *Survey) classify(c Change, file string) (Edit, bool) {
	mixed := func(kind Kind, graft func(code, donor []byte) []byte) (Edit, bool) {
		before, after := ecosystem.ReadFile(c.Old, file), ecosystem.ReadFile(c.New, file)
		// Grafting a file on itself gives its normal form, which hides what only moved.
		edit := Edit{Kind: kind, Mixed: true, Undone: graft(after, before), Done: graft(after, after), Alone: graft(before, after)}
		if c.Added[file] {
			edit.Alone = after
		}
		differs := !bytes.Equal(edit.Undone, edit.Done)
		if c.Deleted[file] {
			// Tests in a deleted source file cannot be put back without its code.
			return Edit{Kind: kind}, differs && kind == Config
		}
		return edit, differs
	}
	set := c.Ecosystems
	switch manifest, sections := set.ScriptManifest(file), toolSections(set, file); {
	case s.makefiles[file] || slices.Contains(s.buildFiles, path.Base(file)):
		return buildFileEdit(c, file)
	case s.executes(file), slices.ContainsFunc(s.shadows, func(target string) bool { return strings.HasPrefix(file+"/", target+"/") }):
		return Edit{Kind: Script}, true
	case !s.RunsTools:
		return Edit{}, false
	case set.IsConfig(file) || s.configs[file]:
		return Edit{Kind: Config}, true
	case s.RunsCode && c.isData(file):
		return Edit{Kind: Data}, true
	case s.RunsCode && c.isTest(file):
		return Edit{Kind: Test}, true
	case manifest != nil:
		return mixed(Script, func(code, donor []byte) []byte { return manifest.Graft(code, donor, s.runsScript) })
	case sections != "":
		return mixed(Config, func(code, donor []byte) []byte { return graftSections(sections, code, donor) })
	}
	for _, e := range set {
		if graftOf := e.Files.Graft; graftOf != nil && graftOf(file) != nil {
			return mixed(Config, graftOf(file))
		}
	}
	inline := set.InlineTests(file)
	if s.RunsCode && (holdsAny(c.New, file, inline.Marks) || holdsAny(c.Old, file, inline.Marks)) {
		return mixed(Test, func(code, donor []byte) []byte { return graftParts(inline.Find, code, donor) })
	}
	return Edit{}, false
}

func holdsAny(tree fs.FS, file string, marks []string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(ecosystem.ReadFile(tree, file), []byte(mark)) })
}

func (c Change) isTest(file string) bool {
	if c.IsTest != nil {
		return c.IsTest(file)
	}
	// The old content decides, or the product could take on a helper's marks to be left out.
	return c.Ecosystems.IsTestFile(file) || holdsAny(c.Old, file, c.Ecosystems.Language(file).HelperMarks)
}

// isData reports whether tests read the file as input or as the expected result.
func (c Change) isData(file string) bool {
	switch {
	case c.Ecosystems.IsExpected(file):
		return true
	case c.IsTest != nil:
		return !c.Ecosystems.IsCode(file) && c.IsTest(file)
	}
	return c.Ecosystems.IsFixture(file)
}

func (c Change) isIn(language *ecosystem.Language, file string) bool {
	return c.Ecosystems.Language(file).Extensions == language.Extensions
}
