package detect

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/secretfile"
)

// Credentials gives a pattern for each tracked file that looks like a key or holds variables.
func (p Project) Credentials() (patterns []string) {
	special := regexp.MustCompile(`[*?\[{]`)
	for _, file := range p.Paths {
		if secretfile.Is(p.Files, file) {
			patterns = append(patterns, special.ReplaceAllString(file, "[$0]"))
		}
	}
	return patterns
}

// isLeftover reports whether tools or editors leave this in a checkout. No test needs it, and a job has its own dependencies and build caches.
func (p Project) isLeftover(name string) bool {
	ofTools := slices.ContainsFunc(p.Ecosystems, func(e *ecosystem.Ecosystem) bool { return e.Start.Leftovers.Has(name) })
	return name == ".git" || ofTools || slices.Contains(p.AgentFolders, name)
}

// Untracked lists what the checkout has in the revision's folders beside the revision's files. A folder stands for all in it.
func (p Project) Untracked(checkout fs.FS) (found []string) {
	tracked, dirs := map[string]bool{}, map[string]bool{".": true}
	for _, file := range p.Paths {
		tracked[file] = true
		for dir := path.Dir(file); !dirs[dir]; dir = path.Dir(dir) {
			tracked[dir], dirs[dir] = true, true
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		entries, _ := fs.ReadDir(checkout, dir) // A sparse checkout lacks some folders.
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			if !tracked[name] && !p.isLeftover(entry.Name()) && !slices.Contains(p.Installed, name) {
				found = append(found, name)
			}
		}
	}
	return found
}

// ForWorktrees gives those of the paths that the checkout's .worktreeinclude selects, or selects something in.
// That file has the syntax of .gitignore, and lists the ignored files that agents' tools copy into a new worktree.
func ForWorktrees(checkout fs.FS, paths []string) []string {
	text := ecosystem.Project{Files: checkout}.Read(".worktreeinclude")
	return slices.DeleteFunc(slices.Clone(paths), func(name string) bool {
		selected := false
		for line := range strings.Lines(text) {
			pattern, negated := strings.CutPrefix(strings.TrimSpace(line), "!")
			if pattern != "" && pattern[0] != '#' && selects(pattern, name) {
				selected = !negated
			}
		}
		return !selected
	})
}

func selects(pattern, name string) bool {
	pattern = strings.TrimSuffix(pattern, "/")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	pattern = strings.TrimPrefix(pattern, "/")
	return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name) || strings.HasPrefix(pattern, name+"/")
}
