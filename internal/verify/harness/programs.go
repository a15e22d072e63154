package harness

import (
	"io/fs"
	"path"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

const (
	shells ecosystem.Words = "sh bash dash zsh ksh ash"
	// idlers can fail no check.
	idlers ecosystem.Words = "true : echo printf exit set export unset trap sleep mkdir rm touch popd shift return local read wait date command"
)

// programs joins the lists of all ecosystems with those of the system's own commands.
type programs struct {
	ecosystem.Programs
	set ecosystem.Set
}

func knownPrograms(set ecosystem.Set) *programs {
	p := &programs{set: set}
	p.Wrappers = "env exec time nice nohup timeout stdbuf xargs xvfb-run"
	p.Readers = "false test [ [[ grep egrep fgrep rg cat ls wc head tail sed sort uniq tr cut jq stat tee dirname basename pwd mktemp cp mv seq which type " +
		"awk gawk mawk yq xmllint du file readlink git"
	for _, e := range set {
		own := e.Tests.Programs
		p.Wrappers += " " + own.Wrappers
		p.Interpreters += " " + own.Interpreters
		p.Readers += " " + own.Readers
		p.Linters += " " + own.Linters
		p.Launchers += " " + own.Launchers
		p.OtherRunners += " " + own.OtherRunners
	}
	return p
}

// unwrap drops the programs that only start the rest of their arguments.
func (p *programs) unwrap(words []string) []string {
	for len(words) > 1 {
		switch name := path.Base(words[0]); {
		case name == "command" && words[1] != "-v", p.Wrappers.Has(name):
			words = words[1:]
		case p.Wrappers.Has(name + ":" + words[1]):
			words = words[2:]
		default:
			return words
		}
		for len(words) > 0 && isWrapperArgument(words[0]) {
			words = words[1:]
		}
	}
	return words
}

// isWrapperArgument reports whether a word is a flag, a number or an assignment.
func isWrapperArgument(word string) bool {
	return word == "" || strings.ContainsAny(word[:1], "-0123456789") || strings.Contains(word, "=")
}

// name gives a program's usual name, without its folder or version.
func (p *programs) name(program string) string {
	name := path.Base(program)
	for _, e := range p.set {
		if usual := e.Tests.Programs.Name; usual != nil {
			name = usual(name)
		}
	}
	return name
}

// command takes note of one command. It knows the shell, make and the system's tools, and asks the ecosystems about the rest.
func (s *Survey) command(at place) {
	s.noteStart(at.words)
	c := s.commandAt(at)
	program, args := at.words[0], at.words[1:]
	c.Name = s.programs.name(program)
	// A file of the repository is not the tool whose name it has.
	if strings.Contains(program, "/") && !s.programs.Launchers.Has(c.Name) {
		if _, err := fs.Lstat(s.files, c.Resolve(program)); err == nil {
			c.Name = ""
		}
	}
	switch programFiles := ecosystem.FlagValues(args, "-f --file --from-file"); {
	case idlers.Has(c.Name):
	case ecosystem.OneOf(c.Name, "awk gawk mawk jq") && len(programFiles) > 0:
		s.script(programFiles[0], at, false, false)
	case s.programs.Readers.Has(c.Name):
		s.step(at)
	case ecosystem.OneOf(c.Name, ". source") && len(args) > 0:
		s.script(args[0], at, true, true)
	case shells.Has(c.Name):
		s.shellProgram(args, at)
	case ecosystem.OneOf(c.Name, "make gmake"):
		s.make(args, at)
	default:
		s.languageCommand(c, at)
	}
}

func (s *Survey) languageCommand(c ecosystem.Command, at place) {
	for _, e := range s.set {
		if follow := e.Tests.Programs.Follow; follow != nil && follow(surveyAt{s, at}, c) {
			return
		}
	}
	switch runner := s.set.RunnerOf(c); {
	case s.programs.Linters.Has(c.Name), s.programs.Linters.Has(c.Name + ":" + c.Subcommand()):
		s.tool(at)
		s.configured(c)
	case runner != nil:
		s.runner(runner, c, at)
	case s.programs.Interpreters.Has(c.Name):
		s.interpreter(c.Args(), at)
	default:
		s.otherProgram(c, at)
	}
}

func (s *Survey) shellProgram(args []string, at place) {
	for i, arg := range args {
		isFlag := strings.HasPrefix(arg, "-")
		takesLine := isFlag && strings.HasSuffix(arg, "c") && !strings.HasPrefix(arg, "--")
		switch {
		case arg == "-n":
			s.step(at)
			return
		case takesLine && i+1 < len(args):
			s.shell(args[i+1], at)
			return
		case !isFlag && arg != "pipefail":
			s.script(arg, at, true, false)
			return
		}
	}
	s.runs(at)
}

func (s *Survey) interpreter(args []string, at place) {
	const valueFlags = "-r --require --import --loader -I -W -X"
	if files := ecosystem.Operands(args, valueFlags); len(files) > 0 && len(ecosystem.FlagValues(args, "-c -e -E -p --eval --print")) == 0 {
		s.script(files[0], at, false, false)
	} else {
		s.runs(at)
		s.imports = s.imports || !at.observed
	}
}

func (s *Survey) runner(runner *ecosystem.Runner, c ecosystem.Command, at place) {
	s.runs(at)
	s.starts++
	if s.Last != "" {
		s.Last = runner.Name
	}
	if !at.conditional {
		s.Runner = runner.Name
	}
	s.configured(c)
	// By its whole path it gets past the stand-in.
	if runner.Output != nil && strings.Contains(at.words[0], "/") {
		s.OwnPath = true
	}
	if runner.Uses != nil {
		s.note(runner.Uses(c))
	}
}

// configured takes note of the files that a tool is told to load.
func (s *Survey) configured(c ecosystem.Command) {
	const flags = "-c --config --config-file --rcfile --project -r --require --import --setupFiles --setupFilesAfterEnv --globalSetup --test-reporter"
	for _, file := range ecosystem.FlagValues(c.Args(), flags) {
		s.configs[c.Resolve(file)] = true
	}
}

func (s *Survey) otherProgram(c ecosystem.Command, at place) {
	if s.programs.OtherRunners.Has(c.Name) {
		s.imports = true
		s.configured(c)
	}
	program := at.words[0]
	if !strings.Contains(program, "/") {
		s.runs(at)
		return
	}
	s.script(program, at, false, false)
	if !s.RunsCode && ecosystem.ReadFile(s.files, c.Resolve(program)) == nil {
		s.runs(at)
	}
}
