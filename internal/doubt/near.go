package doubt

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

// Limits on the search for the tests of one changed file, so that its cost does not follow the repository's size.
const (
	maxListed    = 2000
	maxTestFiles = 100
	maxParsed    = 8
)

// testIndex remembers what the searches have listed, read and parsed.
type testIndex struct {
	near   map[string][]string
	texts  map[string]*wordIndex
	parsed map[string]*Source
}

// TestsWith gives tests of the new tree that lie near a file, or in it, and that have one of the words.
func (c *Change) TestsWith(f *File, wanted ...string) (found []*Source) {
	if c.tests.near == nil {
		c.tests = testIndex{map[string][]string{}, map[string]*wordIndex{}, map[string]*Source{}}
		for _, changed := range c.Files {
			c.tests.parsed[changed.Path] = changed.New
		}
	}
	if _, listed := c.tests.near[f.Path]; !listed {
		c.tests.near[f.Path] = c.testsNear(f.Path)
	}
	if len(f.New.inlineTests) > 0 {
		found = append(found, f.New)
	}
	for _, file := range c.tests.near[f.Path] {
		if _, read := c.tests.texts[file]; !read {
			c.tests.texts[file] = &wordIndex{text: ecosystem.ReadText(c.New, file)}
		}
		words := c.tests.texts[file]
		if len(found) == maxParsed || !slices.ContainsFunc(wanted, words.has) {
			continue
		}
		if _, tried := c.tests.parsed[file]; !tried {
			c.tests.parsed[file], _ = c.parse(file, words.text) // A test that cannot be parsed tells nothing.
		}
		if s := c.tests.parsed[file]; s != nil {
			found = append(found, s)
		}
	}
	return found
}

// testsNear lists the changed tests, and those beside a file or in a test folder above it. The likeliest come first.
func (c *Change) testsNear(file string) (tests []string) {
	const folders ecosystem.Words = "test tests __tests__ spec"
	own := c.Ecosystems.Parsing(file)
	add := func(candidate string) {
		if c.Ecosystems.Parsing(candidate) == own && c.IsTest(candidate) && !slices.Contains(tests, candidate) {
			tests = append(tests, candidate)
		}
	}
	for _, changed := range c.Paths {
		add(changed)
	}
	listed := 0
	var list func(dir string, deep bool)
	list = func(dir string, deep bool) {
		entries, _ := fs.ReadDir(c.Old, dir) // Most of these folders do not exist.
		for _, entry := range entries {
			switch listed++; {
			case listed > maxListed:
				return
			case !entry.IsDir():
				add(path.Join(dir, entry.Name()))
			case deep:
				list(path.Join(dir, entry.Name()), true)
			}
		}
	}
	for dir, atTop := path.Dir(file), false; !atTop; dir = path.Dir(dir) {
		atTop = dir == "."
		list(dir, false)
		for folder := range folders.All() {
			list(path.Join(dir, folder), true)
		}
	}
	distance := func(test string) int {
		if slices.Contains(c.Paths, test) || strings.Contains(path.Base(test), ecosystem.Stem(file)) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(tests, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	return tests[:min(len(tests), maxTestFiles)]
}
