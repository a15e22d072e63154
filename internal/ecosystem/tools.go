package ecosystem

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/hostpath"
)

// Tools is what the language's programs need from the machine. In the names of variables, * stands for any text.
type Tools struct {
	Toolchain Toolchain
	// WithSubcommands are the programs whose first argument says what they do.
	WithSubcommands []string

	// Variables choose how tools behave. They are passed as they are, unless they hold a credential.
	Variables []string
	// Installations are passed too. Each names a folder that holds one tool, which is shown whole.
	Installations []string
	// SearchPaths are passed too. They list folders of libraries, and those that are plainly such are shown.
	SearchPaths []string
	// Addresses are variables that are passed without their logins.
	Addresses []string
	// Authorities are variables that name certificates which the caller trusts.
	Authorities []string
	// Consulted are the other variables that the functions here read, in upper case.
	Consulted []string
	// Stored gives variables that a tool keeps in a file. The caller's own override them.
	Stored func(Caller) map[string]string

	Managers   []Manager
	Registries []Registry
	// NotRegistries are words that people may write for a registry, and never mean as a host.
	NotRegistries []string
	Layout        Layout

	// Releases serves Caller.Releases.
	Releases func(c Caller, tool string) []string
	// Prepare runs before PATH is looked at, and Show after that and the managers.
	Prepare, Show func(Finder)
	// Meet is told of each entry near the top of an installation, and reports whether it has dealt with it.
	Meet func(f Finder, path string) bool
	// Installed reports whether one of its package managers wrote a script that lies among the user's own.
	Installed func(script string) bool
}

// Commands names the language's own programs and its package managers.
func (t *Tools) Commands() []string {
	names := slices.Collect(t.Toolchain.Programs.All())
	for _, r := range t.Registries {
		names = append(names, r.Programs...)
	}
	return names
}

// Folders lists those in which the caller's managers and variables say that tools are installed.
func (t *Tools) Folders(c Caller) (dirs []string) {
	for _, m := range t.Managers {
		if m.Usual != "" || c.Env[m.Variable] != "" {
			dirs = append(dirs, c.Dir(m.Variable, m.Usual))
		}
	}
	for _, name := range t.Installations {
		if filepath.IsAbs(c.Env[name]) {
			dirs = append(dirs, c.Env[name])
		}
	}
	return dirs
}

// Toolchain is what a new machine must be given for the language.
type Toolchain struct {
	// Programs are those that it brings. Every project of the language needs the first.
	Programs Words
	// Debian are the packages that hold them.
	Debian Words
}

// Manager is a tool that keeps other tools in a folder of its own, where no script or link leads.
type Manager struct {
	// Command must be on PATH for the folder to be shown. Empty means that the folder is enough.
	Command string
	// Variable moves the folder from its Usual place under the home folder. With no usual place, it must be set.
	Variable, Usual string
	// Parts are globs for what is shown of it. With none, all of it is.
	Parts []string
}

// VersionManager describes one of those that keep releases in "versions", and the chosen one's name in "version".
func VersionManager(variable, usual string) Manager {
	return Manager{Variable: variable, Usual: usual, Parts: []string{"versions", "version"}}
}

// Registry is a name in a network list, and how to learn its hosts.
type Registry struct {
	Name string
	// Programs are looked for in turn. Ask has the first that is on PATH give URLs.
	Programs []string
	Ask      func(ctx context.Context, c Caller, program string) ([]string, error)
	// Variables starts the names of the variables that the answer depends on, and Files lists such files.
	Variables []string
	Files     func(Caller) []string
	// Mirrors gives settings that may name a folder in place of a host.
	Mirrors func(Caller) []string
}

// Registries lists those of all the ecosystems.
func (s Set) Registries() []Registry {
	return Gather(s, func(e *Ecosystem) []Registry { return e.Tools.Registries })
}

// WithSubcommands lists the programs whose first argument says what they do.
func (s Set) WithSubcommands() []string {
	return append(Gather(s, func(e *Ecosystem) []string { return e.Tools.WithSubcommands }), "git", "make")
}

// Registry gives the one that an entry of a network list names.
func (s Set) Registry(name string) (Registry, bool) {
	for _, r := range s.Registries() {
		if r.Name == name {
			return r, true
		}
	}
	return Registry{}, false
}

// Gather joins one list of each ecosystem.
func Gather[T any](s Set, list func(*Ecosystem) []T) (all []T) {
	for _, e := range s {
		all = append(all, list(e)...)
	}
	return all
}

// Finder is the search for the caller's tools, as an ecosystem takes part in it.
type Finder struct {
	Caller
	// Repo and RealHome have no links in them.
	Repo, RealHome string
	HostView
}

// HostView is what a sandbox will see of this machine.
type HostView interface {
	// ShowFolder, ShowFile and ShowProgram leave credentials out. A program comes with what it needs to start.
	ShowFolder(path string)
	ShowFile(path string)
	ShowProgram(path string)
	// ShowCertificates reports whether the path holds some, and no key.
	ShowCertificates(path string) bool
	IsShown(path string) bool
	// KeepOut names a folder that stays out of any installation around it.
	KeepOut(dir string)
	Mask(path string)
	// MaskIfSecret reports whether the file is a script with a credential, which the user is then told of.
	MaskIfSecret(path string) bool
	// Write and Link put something at a path that the machine does not have there.
	Write(path, content string)
	Link(path, target string)
	Setenv(name, value string)
	AddToPath(dir string)
	// Watch has the search made again once the path changes.
	Watch(path string)
}

// Settings gives the sandbox a tool's file of settings under the home folder. They were taken from the given files.
func (f Finder) Settings(name, content string, from ...string) {
	for _, path := range from {
		if path != "" {
			f.Watch(hostpath.Resolved(path))
		}
	}
	if content != "" {
		f.Write(filepath.Join(f.RealHome, name), content)
	}
}

// commonVariables are passed for any tool.
var commonVariables = []string{"LANG", "LANGUAGE", "TZ", "LOCALE_ARCHIVE", "LC_*"}

// Passes reports whether a variable of the caller's goes into a sandbox as it is.
func (s Set) Passes(name string) bool {
	return matchesAny(commonVariables, name) || slices.ContainsFunc(s, func(e *Ecosystem) bool {
		return matchesAny(e.Tools.Variables, name) || slices.Contains(e.Tools.Installations, name) || slices.Contains(e.Tools.SearchPaths, name)
	})
}

// Relevant is the part of an environment on which the caller's tools and caches depend.
func (s Set) Relevant(env map[string]string) map[string]string {
	relevant := map[string]string{}
	for name, value := range env {
		isCommon := slices.Contains([]string{"HOME", "PATH", "USER", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"}, name)
		if isCommon || s.Passes(name) || slices.ContainsFunc(s, func(e *Ecosystem) bool { return e.Tools.consults(name) }) {
			relevant[name] = value
		}
	}
	return relevant
}

func (t *Tools) consults(name string) bool {
	isAddress := slices.Contains(t.Addresses, name) || slices.Contains(t.Authorities, name)
	return isAddress || matchesAny(t.Consulted, strings.ToUpper(name)) || slices.ContainsFunc(t.Managers, func(m Manager) bool { return m.Variable == name })
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if !strings.Contains(pattern, "*") {
			return pattern == name
		}
		matches, _ := path.Match(pattern, name)
		return matches
	})
}

// IsDependencyFolder tells a folder of this machine that holds other people's packages, by its name or its mark.
func (s Set) IsDependencyFolder(dir string) bool {
	return s.MarkOf(dir) != "" || slices.ContainsFunc(s, func(e *Ecosystem) bool { return slices.Contains(e.Packages.Folders.Names, filepath.Base(dir)) })
}

// MarkOf gives the Folders.Mark that a folder has, or nothing.
func (s Set) MarkOf(dir string) string {
	for _, e := range s {
		if mark := e.Packages.Folders.Mark; mark != "" && hostpath.Exists(filepath.Join(dir, mark)) {
			return mark
		}
	}
	return ""
}
