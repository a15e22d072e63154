package policy

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/ecosystem/all"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/verify/harness"
)

// NeededPrograms names the programs that a job is known to need: what the contract's commands and one more
// start on a revision, what it grants by path, and the tools of the project's languages.
func NeededPrograms(c *contract.Contract, revision fs.FS, command []string) []string {
	set := all.Ecosystems()
	names := harness.Started(revision, append(commandLines(c), shellLine(command)), set)
	for _, path := range c.Sandbox.Read {
		names = append(names, filepath.Base(path))
	}
	top, _ := fs.ReadDir(revision, ".")
	for _, e := range set {
		tools := e.Tools.Commands()
		hasManifest := slices.ContainsFunc(top, func(entry fs.DirEntry) bool { return set.OfManifest(entry.Name()) == e })
		if hasManifest || slices.ContainsFunc(tools, func(tool string) bool { return slices.Contains(names, tool) }) {
			names = append(names, tools...)
		}
	}
	return names
}

func commandLines(c *contract.Contract) []string {
	lines := []string{shellLine(c.Agent.Command), c.Risk.Rollback}
	if c.Setup != nil {
		lines = append(lines, c.Setup.Run)
	}
	for _, service := range c.Services {
		lines = append(lines, service.Run)
	}
	for _, server := range c.MCP {
		lines = append(lines, shellLine(server.Command))
	}
	for _, check := range c.Verify.Checks {
		lines = append(lines, check.Run)
		if check.Service != nil {
			lines = append(lines, check.Service.Run)
		}
	}
	return lines
}

func shellLine(command []string) string {
	var words []string
	for _, word := range command {
		words = append(words, safetext.ShellWord(word))
	}
	return strings.Join(words, " ")
}
