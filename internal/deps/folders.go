package deps

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/cache"
	"github.com/runwarrant/runwarrant/internal/digest"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/overlay"
	"github.com/runwarrant/runwarrant/internal/toolchain"
)

// folder is an ignored path of the checkout that stages may get a copy of.
type folder struct {
	ecosystem.Folder
	// owner is whose packages it holds, if that is known.
	owner            *ecosystem.Ecosystem
	included, isFile bool
	// built is for an included path that looks made from the project's own sources.
	built bool
	// marks are nil unless it is included, and holds no packages.
	marks *marks
}

// rules are its owner's, and empty if it has none.
func (f folder) rules() *ecosystem.Folders {
	if f.owner == nil {
		return &ecosystem.Folders{}
	}
	return &f.owner.Packages.Folders
}

func (f folder) leavesOut(file string) bool {
	return f.rules().LeavesOut != nil && f.rules().LeavesOut(f.Folder, file)
}

func (r *repository) ownerOf(f ecosystem.Folder) *ecosystem.Ecosystem {
	for _, e := range r.Ecosystems {
		if claims := e.Packages.Folders.Claims; claims != nil && claims(r.checkout, f) {
			return e
		}
	}
	return nil
}

// usualPlaces are at the root and beside each manifest, and nowhere else.
func (r *repository) usualPlaces() map[string]bool {
	places := map[string]bool{}
	for _, e := range r.Ecosystems {
		if e.Packages.Folders.AtRoot == nil {
			continue
		}
		for _, name := range e.Packages.Folders.AtRoot(r.checkout) {
			places[name] = true
		}
	}
	for file := range r.Manifests {
		beside := r.ecosystemOf(r.revision, file).Packages.Folders.Beside
		if beside == nil {
			continue
		}
		for _, name := range beside(file) {
			places[path.Join(path.Dir(file), name)] = true
		}
	}
	return places
}

// findFolders shows the usual places and the included paths, as far as git ignores them.
func (p *Project) findFolders() error {
	guard := toolchain.NewGuard(p.Options.Options)
	needMark := ecosystem.Gather(p.Ecosystems, func(e *ecosystem.Ecosystem) []string { return e.Packages.Folders.NeedMark })
	// A path stands for itself before git; a marked folder may ignore only its own content.
	asked := map[string]string{}
	for name := range p.usualPlaces() {
		at := filepath.Join(p.Repo, name)
		info, err := os.Lstat(at)
		if err != nil || p.tracked(name) {
			continue
		}
		if isLinkToFile := info.Mode().Type() == os.ModeSymlink && !hostpath.IsDir(at); isLinkToFile || !overlay.IsPlainDir(p.Repo, path.Dir(name)) {
			continue
		}
		mark := p.Ecosystems.MarkOf(at)
		switch real := hostpath.Resolved(at); {
		case guard.IsClosed(real) || guard.IsCrowded(real) || hostpath.Under(p.Repo, real):
		case mark != "" && info.IsDir():
			asked[path.Join(name, mark)] = name
		case mark != "" || !slices.Contains(needMark, path.Base(name)):
			asked[name] = name
		}
	}
	included := map[string]string{}
	for _, name := range p.Include {
		if err := p.include(name, guard, included); err != nil {
			return err
		}
	}
	ignored, err := p.ignored(slices.Concat(slices.Collect(maps.Keys(asked)), slices.Collect(maps.Keys(included))))
	if err != nil {
		return err
	}
	for _, name := range p.Include {
		if _, whole := included[name]; whole && !slices.Contains(ignored, name) {
			return badInclude(name, "git does not ignore it", "commit it, add it to .gitignore, or use --dirty")
		}
	}
	for _, question := range ignored {
		name, isIncluded := included[question]
		if !isIncluded {
			name = asked[question]
		}
		if err := p.show(name, isIncluded); err != nil {
			return err
		}
	}
	return nil
}

// include adds the untracked parts of a path.
func (r *repository) include(name string, guard toolchain.Guard, included map[string]string) error {
	at := filepath.Join(r.Repo, name)
	real, err := filepath.EvalSymlinks(at)
	switch {
	case err != nil:
		return badInclude(name, "the checkout has no such path", "make it, or take it out of the contract")
	case !overlay.IsPlainDir(r.Repo, path.Dir(name)) || real != at && !hostpath.Under(real, r.Repo):
		return badInclude(name, "it is reached through a link, to "+real, "name that place in sandbox.read")
	case slices.Contains(strings.Split(strings.ToLower(real[len(r.Repo):]), "/"), ".git") || guard.IsClosed(real):
		return badInclude(name, "no job may see it", "take it out of the contract")
	case !r.tracked(name):
		included[name] = name
		return nil
	}
	entries, _ := os.ReadDir(at)
	for _, entry := range entries {
		next := path.Join(name, entry.Name())
		if entry.Type().IsRegular() || entry.IsDir() && entry.Name() != ".git" {
			if err := r.include(next, guard, included); err != nil {
				return err
			}
		}
	}
	return nil
}

func badInclude(name, cause, fix string) error {
	return event.Reason{Code: event.CodeBadInclude, Verdict: event.NotStarted, Message: fmt.Sprintf("sandbox.include names %s, but %s", name, cause), Fix: fix}
}

// ignored asks git once for each tree and each state of the ignore files nearby.
func (r *repository) ignored(names []string) (ignored []string, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	slices.Sort(names)
	names = slices.Compact(names)
	rules := map[string]hostpath.Stamp{"": hostpath.StampOf(filepath.Join(r.Repo, ".git/info/exclude")), ".": hostpath.StampOf(filepath.Join(r.Repo, ".gitignore"))}
	for _, name := range names {
		rules[path.Dir(name)] = hostpath.StampOf(filepath.Join(r.Repo, path.Dir(name), ".gitignore"))
	}
	entry := r.entries.Path("ignored-" + digest.Key(r.Repo, r.Tree, names, rules))
	if cache.Load(entry, &ignored) {
		return ignored, nil
	}
	if ignored, err = r.Ignored(names); err != nil {
		return nil, err
	}
	slices.Sort(ignored)
	// A rule that the user adds elsewhere must take effect, so only a yes to all is remembered.
	if len(ignored) == len(names) {
		cache.Save(entry, ignored)
	}
	return ignored, nil
}

// show notes a folder or an included file. Any other file goes into the borrowed layer, which every stage gets.
func (p *Project) show(name string, included bool) error {
	if hostpath.UnderAny(name, p.Folders()) {
		return nil
	}
	source := hostpath.Resolved(filepath.Join(p.Repo, name))
	if isFile := !hostpath.IsDir(source); included || !isFile {
		f := folder{Folder: ecosystem.Folder{Name: name, Source: source}, included: included, isFile: isFile}
		f.owner = p.ownerOf(f.Folder)
		if f.owner != nil {
			p.checkout.Claimed[f.owner.Name] = append(p.checkout.Claimed[f.owner.Name], f.Folder)
		}
		if included && f.owner == nil {
			f.marks = new(p.marksOf(f))
			f.built = f.marks.Built
		}
		p.folders = append(p.folders, f)
		return nil
	}
	if p.checkout.Borrowed == "" {
		// A folder of its own, since init opens the project again with the same scratch folder.
		dir, err := os.MkdirTemp(p.Scratch, "borrowed")
		if err != nil {
			return err
		}
		p.checkout.Borrowed = dir
	}
	p.checkout.BorrowedFiles = append(p.checkout.BorrowedFiles, name)
	to := filepath.Join(p.checkout.Borrowed, name)
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return overlay.CopyFile(source, to)
}

// Folders lists the paths of the workspace that hold dependencies, and so are no part of a change.
func (p *Project) Folders() []string {
	names := slices.Clone(p.checkout.BorrowedFiles)
	for _, f := range p.folders {
		names = append(names, f.Name)
	}
	for _, run := range p.provided.steps {
		names = append(names, run.Folders...)
	}
	return names
}

// Interpreters lists the programs that the project's folders need from outside the checkout, for toolchain.Find.
func (r *repository) Interpreters() (programs []string) {
	for _, e := range r.Ecosystems {
		if e.Packages.Folders.Interpreters != nil {
			programs = append(programs, e.Packages.Folders.Interpreters(r.checkout)...)
		}
	}
	return programs
}
