package deps

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/digest"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/sandbox"
)

// reads is what one run of a command learned of the tree, as the kernel saw it.
type reads struct {
	// Uses holds the paths that it met. An untracked one stands for all beneath it.
	Uses map[string]sandbox.Use
	// History is set if it looked at commits, branches, tags or the index.
	History bool
	// Everything is set if it could not be watched throughout.
	Everything bool
}

func readsOf(o *sandbox.Observation, files fs.FS) reads {
	r := reads{Uses: map[string]sandbox.Use{}, Everything: !o.Complete()}
	folders := map[string]bool{".": true}
	var isTrackedFolder func(dir string) bool
	isTrackedFolder = func(dir string) bool {
		if _, known := folders[dir]; !known {
			folders[dir] = isTrackedFolder(path.Dir(dir)) && isFolderIn(files, dir)
		}
		return folders[dir]
	}
	for name, use := range o.Uses {
		repository, inside, isGit := strings.Cut("/"+name+"/", "/.git/")
		switch {
		case !isGit && isTrackedFolder(path.Dir(name)):
			r.Uses[name] = use
		case isGit && isTrackedFolder(path.Clean("."+repository)):
			gitRan := o.Uses[path.Join("."+repository, ".git/config")] != 0
			r.History = r.History || tellsHistory(strings.TrimSuffix(inside, "/"), use, gitRan)
		}
	}
	return r
}

// tellsHistory is false for what git reads to find and configure a repository, as hook installers have it do.
func tellsHistory(name string, use sandbox.Use, gitRan bool) bool {
	top, _, _ := strings.Cut(name, "/")
	switch top {
	case "config", "config.lock", "config.worktree", "commondir", "hooks", "info":
		return false
	case "HEAD":
		return !gitRan
	case "", "objects", "refs":
		return name != top || use&sandbox.Listed != 0
	}
	return true
}

// stateIn is a digest of all that the command would learn from a revision.
func (r reads) stateIn(p *Project) string {
	state := []string{}
	if r.Everything || r.History {
		state = append(state, p.Tree, p.GitView)
	}
	if r.Everything {
		return digest.Key(state)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Uses)) {
		state = append(state, name, describe(p.files, name))
		if r.Uses[name]&(sandbox.Listed|sandbox.Moved) == 0 || !isFolderIn(p.files, name) {
			continue
		}
		_ = fs.WalkDir(p.files, name, func(inner string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || inner == name:
				return err
			case r.Uses[name]&sandbox.Moved != 0:
				state = append(state, inner, describe(p.files, inner))
				return nil
			}
			state = append(state, inner, entry.Type().String())
			return hostpath.Skip(entry, nil)
		})
	}
	// Quoted, since JSON would make names that are not UTF-8 alike.
	return digest.Key(fmt.Sprintf("%q", state))
}

// describe gives all that git records of a path, but what a folder holds.
func describe(files fs.FS, name string) string {
	info, err := fs.Lstat(files, name)
	switch {
	case err != nil:
		return ""
	case info.IsDir():
		return "folder"
	case info.Mode()&fs.ModeSymlink != 0:
		target, _ := fs.ReadLink(files, name)
		return "link to " + target
	}
	file, err := files.Open(name)
	if err != nil {
		return err.Error()
	}
	defer file.Close()
	sum, err := digest.Read(file)
	return fmt.Sprint(sum, info.Mode()&0o100, err)
}

// alteredBy gives a path of the change that the command would notice, or nothing.
func (r reads) alteredBy(c *Change, revision fs.FS) string {
	for _, name := range c.Paths {
		if r.Everything || r.History || r.notices(name, c, revision) {
			return name
		}
	}
	return ""
}

func (r reads) notices(name string, c *Change, revision fs.FS) bool {
	// A file that comes or goes may take the folders above it along.
	comesOrGoes := c.Reshaped[name]
	for _, at := range hostpath.Upward(name) {
		if at != name && comesOrGoes {
			comesOrGoes = at != "." && !outlasts(at, c, revision)
		}
		switch {
		case r.Uses[at]&sandbox.Moved != 0,
			r.Uses[at] != 0 && (at == name || comesOrGoes),
			comesOrGoes && r.Uses[path.Dir(at)]&sandbox.Listed != 0:
			return true
		}
	}
	return false
}

// outlasts reports whether the revision has a folder, and the change leaves a file in it.
func outlasts(dir string, c *Change, revision fs.FS) (found bool) {
	_ = fs.WalkDir(revision, dir, func(name string, entry fs.DirEntry, err error) error {
		isFileInside := err == nil && !entry.IsDir() && name != dir
		if isFileInside && !c.Reshaped[name] {
			found = true
			return fs.SkipAll
		}
		return err
	})
	return found
}

// lookedFor reports whether the command would have noticed an untracked path, had it been there.
func (r reads) lookedFor(name string, files fs.FS) bool {
	for _, at := range hostpath.Upward(name) {
		if parent := path.Dir(at); isFolderIn(files, parent) {
			return r.Everything || r.Uses[at] != 0 || r.Uses[parent]&sandbox.Listed != 0
		}
	}
	return false
}
