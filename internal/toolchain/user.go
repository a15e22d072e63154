package toolchain

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

// user is the caller: their variables, and where their tools keep things.
type user struct {
	env  map[string]string
	home string
}

func newUser(environ []string) user {
	u := user{env: map[string]string{}}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		u.env[name] = value
	}
	u.home = filepath.Clean(u.env["HOME"])
	return u
}

// dir is the folder that a variable names, or else the usual one under the home folder.
func (u user) dir(variable, usual string) string {
	if value := u.env[variable]; filepath.IsAbs(value) {
		return filepath.Clean(value)
	}
	for base, variable := range map[string]string{
		".config/": "XDG_CONFIG_HOME", ".cache/": "XDG_CACHE_HOME", ".local/share/": "XDG_DATA_HOME",
	} {
		if rest, ok := strings.CutPrefix(usual, base); ok && filepath.IsAbs(u.env[variable]) {
			return filepath.Join(u.env[variable], rest)
		}
	}
	return filepath.Join(u.home, usual)
}

func (u user) goEnvFile() string { return u.dir("GOENV", ".config/go/env") }

// goSettings is what `go env -w` stored, overridden by the environment.
func (u user) goSettings() map[string]string {
	settings := readSettings(u.goEnvFile())
	for name, value := range u.env {
		if strings.HasPrefix(name, "GO") && value != "" {
			settings[name] = value
		}
	}
	return settings
}

func (u user) goModules() string {
	settings := u.goSettings()
	first, _, _ := strings.Cut(settings["GOPATH"], ":")
	return cmp.Or(settings["GOMODCACHE"], filepath.Join(cmp.Or(first, filepath.Join(u.home, "go")), "pkg/mod"))
}

// lookPath finds a program in the absolute folders of PATH.
func (u user) lookPath(name string) string {
	for _, dir := range filepath.SplitList(u.env["PATH"]) {
		if path := filepath.Join(dir, name); filepath.IsAbs(dir) && isExecutable(path) {
			return path
		}
	}
	return ""
}

// relevant is the part of the environment that a survey depends on.
func (u user) relevant() map[string]string {
	env := maps.Clone(u.env)
	maps.DeleteFunc(env, func(name, _ string) bool {
		return !passed(name) && !slices.Contains(consulted, name) && !slices.Contains(authorities, name) && !slices.Contains(registryVariables, name) &&
			!textmatch.HasAnyPrefix(strings.ToUpper(name), "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "NPM_CONFIG_", "PIP_", "UV_") &&
			!slices.ContainsFunc(managers, func(m manager) bool { return m.variable == name })
	})
	return env
}

// readSettings reads a file of NAME=VALUE lines, where an indented line goes on from the last. A missing file has none.
func readSettings(path string) map[string]string {
	settings := map[string]string{}
	data, _ := safetext.Decode(head(path, 1<<20))
	last := ""
	for line := range strings.Lines(string(data)) {
		if name, value, ok := strings.Cut(line, "="); ok {
			last = strings.TrimSpace(name)
			settings[last] = strings.TrimSpace(value)
		} else if line[0] == ' ' && last != "" {
			settings[last] = strings.TrimSpace(settings[last] + " " + strings.TrimSpace(line))
		}
	}
	return settings
}

// within is hostpath.Within for a folder that may be unknown, and then holds nothing.
func within(path, dir string) bool { return dir != "" && hostpath.Within(path, dir) }

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(path, dir) })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// realPath resolves links where it can.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil && path != "" {
		return resolved
	}
	return path
}
