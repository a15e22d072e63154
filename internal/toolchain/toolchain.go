// Package toolchain turns the caller's PATH into read-only mounts and variables for a sandbox.
//
// Find starts at each folder on PATH and follows what its programs lead to: links, interpreters,
// libraries, and the paths that launcher scripts name. The ecosystems add what no program leads to,
// such as a version manager's folder or a registry's address. Whatever is not known to be part of a
// tool stays out. The result is remembered with a stamp of each path that was read.
//
// An installation is a folder with one release of a tool, and is shown whole. A personal folder is one
// that its owner fills by hand, and is shown only as far as some tool needs it. A crowded folder, such
// as the home folder, holds much besides tools, and only single entries of it are shown.
//
// Nothing here shows the home folder, the checkout or the user's own caches. A personal script is shown only
// if something needs it. Among what is shown, a credential is known by its name or by what it holds; one that
// is buried deep in an installation, or compiled into a program, is not found.
package toolchain

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sync/singleflight"

	"github.com/runwarrant/runwarrant/internal/cache"
	"github.com/runwarrant/runwarrant/internal/digest"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/sandbox"
)

// cacheVersion is that of what Find and Hosts remember.
const cacheVersion = 4

// Options say whose tools to find.
type Options struct {
	Ecosystems ecosystem.Set
	// Environ is the caller's environment.
	Environ []string
	// Repo is the user's checkout. Nothing in it is mounted.
	Repo string
	// Programs, and whole installations, must be runnable besides those on PATH. They come from the caller, never from a repository.
	Programs []string
	// Needed names the programs that the job will look for on PATH. It is asked only if the caller has personal scripts, and may be nil.
	Needed func() []string
	// Forbidden paths are never mounted, nor is a folder that holds one.
	Forbidden []string
	// Cache may be empty, and then nothing is remembered.
	Cache string
}

// Set is the caller's tools as a sandbox gets them.
type Set struct {
	found found
}

// found is the stored result of a search, good for as long as its stamps hold.
type found struct {
	Mounts []sandbox.Mount
	Env    []string
	Digest string
	// Private lists the personal files that were kept out.
	Private []string
	// Unneeded names the scripts among them that would be shown if they were needed.
	Unneeded []string
	Stamps   map[string]hostpath.Stamp
}

// Find looks at every folder on PATH and at all that its programs lead to.
// When nothing has changed since the last call, it costs one lstat for each.
func Find(o Options) (*Set, error) {
	u := o.Ecosystems.Caller(o.Environ)
	if !filepath.IsAbs(u.Home) {
		return nil, errors.New("HOME is not set to an absolute path")
	}
	set := findFor(u, o, nil)
	if len(set.found.Unneeded) == 0 || o.Needed == nil {
		return set, nil
	}
	// Only the names that make a difference are remembered, so that most commands share one result.
	wanted := o.Needed()
	needed := slices.DeleteFunc(slices.Clone(set.found.Unneeded), func(name string) bool { return !slices.Contains(wanted, name) })
	if len(needed) == 0 {
		return set, nil
	}
	return findFor(u, o, needed), nil
}

func findFor(u ecosystem.Caller, o Options, needed []string) *Set {
	entry := cache.Toolchains.Path(o.Cache, cacheVersion, digest.Key(o.Ecosystems.Relevant(u.Env), o.Repo, o.Programs, o.Forbidden, needed))
	set, _, _ := finding.Do(entry, func() (any, error) {
		var f found
		isCached := o.Cache != "" && cache.Load(entry, &f) && f.Digest != ""
		if isCached && hostpath.Unchanged(f.Stamps) {
			return &Set{f}, nil
		}
		s := search(u, o, needed)
		maps.Copy(s.private, s.scripts.unneeded)
		f = found{Mounts: s.mounts(), Env: s.variables(), Private: slices.Sorted(maps.Keys(s.private)), Unneeded: s.scripts.unneededNames(), Stamps: s.stamps()}
		f.Digest = digest.Key(f.Mounts, f.Env, s.shownStamps())
		if o.Cache != "" && settled(f.Stamps) {
			cache.Save(entry, f)
		}
		return &Set{f}, nil
	})
	return set.(*Set)
}

// finding has the jobs of a batch share one search.
var finding singleflight.Group

// Mounts give nothing of the host to write. A tool that has been removed since Find is left out.
func (s *Set) Mounts() []sandbox.Mount {
	return slices.DeleteFunc(slices.Clone(s.found.Mounts), func(m sandbox.Mount) bool { return m.Source != "" && !hostpath.Exists(m.Source) })
}

// Shown lists the files and folders beneath home that a sandbox sees.
func (s *Set) Shown(home string) (paths []string) {
	for _, m := range s.Mounts() {
		if m.Source != "" && hostpath.Under(m.Target, home) {
			paths = append(paths, m.Target)
		}
	}
	return paths
}

// Withheld lists the personal files among the tools that were kept out: dotfiles, and scripts that are not needed or hold a credential.
func (s *Set) Withheld() []string { return slices.Clone(s.found.Private) }

// Env has HOME, PATH and the caller's variables that tools need, with no credentials.
func (s *Set) Env() []string { return slices.Clone(s.found.Env) }

// Digest changes when a tool is added, removed or replaced.
func (s *Set) Digest() string { return s.found.Digest }

// HasProgram reports whether a name is on the caller's PATH, or an absolute path is a program.
func HasProgram(environ []string, name string) bool {
	return filepath.IsAbs(name) && hostpath.IsExecutable(name) || ecosystem.Set{}.Caller(environ).LookPath(name) != ""
}
