package harness

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

// Started names the programs that some lines for sh may start, through the repository's scripts and targets.
func Started(files fs.FS, lines []string, set ecosystem.Set) []string {
	started := map[string]bool{}
	for _, line := range lines {
		maps.Copy(started, Read(files, line, nil, Knowledge{Ecosystems: set}).started)
	}
	return slices.Sorted(maps.Keys(started))
}

// noteStart takes a command's program. Many, like git, look for a subcommand as a program of its own.
func (s *Survey) noteStart(words []string) {
	if len(words) == 0 {
		return
	}
	name := path.Base(words[0])
	s.started[name] = true
	if len(words) > 1 {
		s.started[name+"-"+words[1]] = true
	}
}

// noteInterpreter takes the program that a script's first line names.
func (s *Survey) noteInterpreter(line string) {
	if command, is := strings.CutPrefix(line, "#!"); is {
		s.noteStart(s.programs.unwrap(strings.Fields(command)))
	}
}
