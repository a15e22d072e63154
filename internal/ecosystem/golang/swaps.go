package golang

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/mod/modfile"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
)

// copyFolders hold copies of other people's modules, to which go.mod leads with replace.
const copyFolders ecosystem.Words = "third_party third-party thirdparty external forks"

// swappedTestLibraries gives the changed files that put other code in the place of a library which the tests may judge by.
func swappedTestLibraries(c ecosystem.Sides) (files []string) {
	for _, dir := range foldersOfModules(c) {
		m := moduleChange{Sides: c, dir: dir, old: readModule(c.Old, dir), new: readModule(c.New, dir)}
		// A new workspace has a say in what its modules required before.
		for _, member := range m.new.members {
			maps.Copy(m.old.required, readModule(c.Old, member).required)
		}
		m.imports = sync.OnceValue(func() imports { return readImports(c.Old, dir) })
		files = append(files, m.swaps()...)
	}
	return files
}

// foldersOfModules lists the modules and workspaces of the revision whose dependencies the change may touch.
func foldersOfModules(c ecosystem.Sides) []string {
	dirs := map[string]bool{}
	for _, file := range c.Paths {
		if !isModuleFile(file) && !ecosystem.LiesIn(file, "vendor "+copyFolders) {
			continue
		}
		for dir := path.Dir(file); !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(dirs))
}

func isModuleFile(file string) bool {
	return ecosystem.OneOf(path.Base(file), "go.mod go.sum go.work go.work.sum")
}

// moduleFiles is what a folder's go.mod and go.work say together.
type moduleFiles struct {
	// required gives each module's version, and replaced what stands in for it.
	required, replaced map[string]string
	// members are the folders that go.work uses.
	members []string
}

func readModule(tree fs.FS, dir string) moduleFiles {
	m := moduleFiles{required: map[string]string{}, replaced: map[string]string{}}
	if work, err := modfile.ParseWork("go.work", ecosystem.ReadFile(tree, path.Join(dir, "go.work")), nil); err == nil {
		m.noteReplaced(dir, work.Replace)
		for _, use := range work.Use {
			// A workspace's own module takes the place of any other of its name.
			used := path.Join(dir, use.Path)
			m.replaced[modfile.ModulePath(ecosystem.ReadFile(tree, path.Join(used, "go.mod")))] += " " + used
			m.members = append(m.members, used)
		}
	}
	for _, dir := range slices.Compact(append([]string{dir}, m.members...)) {
		text := ecosystem.ReadFile(tree, path.Join(dir, "go.mod"))
		file, err := modfile.Parse("go.mod", text, nil)
		if err != nil {
			// A newer Go may read it. Then any edit to it may replace any module.
			if file, err = modfile.ParseLax("go.mod", text, nil); err != nil {
				continue
			}
			for _, r := range file.Require {
				m.replaced[r.Mod.Path] += " " + strconv.Quote(string(text))
			}
		}
		for _, r := range file.Require {
			m.required[r.Mod.Path] = r.Mod.Version
		}
		m.noteReplaced(dir, file.Replace)
	}
	return m
}

func (m moduleFiles) noteReplaced(dir string, replacements []*modfile.Replace) {
	for _, r := range replacements {
		target := r.New.String()
		if modfile.IsDirectoryPath(r.New.Path) {
			target = path.Join(dir, r.New.Path)
		}
		m.replaced[r.Old.Path] += " " + r.Old.Version + " " + target
	}
}

// moduleOf gives the required module that holds a package or a vendored file, or nothing.
func (m moduleFiles) moduleOf(name string) string {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if m.required[name] != "" {
			return name
		}
	}
	return ""
}

// moduleChange is a change as one module or workspace sees it.
type moduleChange struct {
	ecosystem.Sides
	dir      string
	old, new moduleFiles
	imports  func() imports
}

func (m moduleChange) swaps() []string {
	vendor := path.Join(m.dir, "vendor")
	startsVendoring := ecosystem.ReadFile(m.Old, vendor+"/modules.txt") == nil && ecosystem.ReadFile(m.New, vendor+"/modules.txt") != nil
	for module := range m.old.required {
		isRedirected := m.new.replaced[module] != "" && m.new.replaced[module] != m.old.replaced[module]
		if (isRedirected || startsVendoring) && m.mayJudge(module) {
			// These must agree with each other, so they are undone together.
			return m.Where(func(file string) bool { return isModuleFile(file) || hostpath.Under(file, vendor) })
		}
	}
	judges := map[string]bool{}
	return m.Where(func(file string) bool {
		module := m.copiedModule(file, vendor)
		if _, isKnown := judges[module]; !isKnown {
			judges[module] = module != "" && m.mayJudge(module) && !m.isProductsUpgrade(module)
		}
		return judges[module]
	})
}

// copiedModule gives the module of which a file is the repository's copy, or nothing.
func (m moduleChange) copiedModule(file, vendor string) string {
	if name, isVendored := strings.CutPrefix(file, vendor+"/"); isVendored {
		module := m.old.moduleOf(name)
		if m.new.required[module] == "" || strings.HasPrefix(m.new.moduleOf(name), module+"/v") {
			return "" // It is dropped, or this is its next major version.
		}
		return module
	}
	for module, targets := range m.old.replaced {
		if ecosystem.LiesIn(file, copyFolders) && hostpath.UnderAny(file, strings.Fields(targets)) {
			return module
		}
	}
	return ""
}

// mayJudge is false only for a module that is known to serve the product alone.
func (m moduleChange) mayJudge(module string) bool {
	return m.holdsAny(module, m.imports().ofTests) || !m.holdsAny(module, m.imports().ofProduct)
}

// isProductsUpgrade tells a new release of what the product uses, which the new code may well need.
func (m moduleChange) isProductsUpgrade(module string) bool {
	return m.old.required[module] != m.new.required[module] && m.holdsAny(module, m.imports().ofProduct)
}

func (m moduleChange) holdsAny(module string, packages map[string]bool) bool {
	for name := range packages {
		if m.old.moduleOf(name) == module {
			return true
		}
	}
	return false
}

// imports are the packages that the revision's tests name, and those that its product reaches, through vendor too.
type imports struct{ ofTests, ofProduct map[string]bool }

func readImports(tree fs.FS, dir string) imports {
	found := imports{ofTests: map[string]bool{}, ofProduct: map[string]bool{}}
	var queue []string
	_ = fs.WalkDir(tree, dir, func(file string, entry fs.DirEntry, err error) error {
		isSubfolder := err == nil && entry.IsDir() && file != dir
		if err != nil || isSubfolder && ecosystem.OneOf(entry.Name(), "vendor testdata .git "+copyFolders) {
			return fs.SkipDir
		}
		names := importsOf(tree, file)
		if !strings.HasSuffix(file, "_test.go") && !slices.Contains(names, "testing") {
			queue = append(queue, names...)
			return nil
		}
		for _, name := range names {
			found.ofTests[name] = true
		}
		return nil
	})
	for ; len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !found.ofProduct[name] {
			found.ofProduct[name] = true
			vendored, _ := fs.Glob(tree, path.Join(dir, "vendor", name, "*.go"))
			for _, file := range vendored {
				queue = append(queue, importsOf(tree, file)...)
			}
		}
	}
	return found
}

func importsOf(tree fs.FS, file string) (names []string) {
	if path.Ext(file) != ".go" {
		return nil
	}
	parsed, err := parser.ParseFile(token.NewFileSet(), file, ecosystem.ReadText(tree, file), parser.ImportsOnly)
	if err != nil {
		return nil
	}
	for _, spec := range parsed.Imports {
		names = append(names, strings.Trim(spec.Path.Value, "\"`"))
	}
	return names
}
