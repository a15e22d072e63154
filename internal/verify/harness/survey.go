package harness

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

// Survey is what one check executes, as far as reading can tell.
type Survey struct {
	// RunsTools is false for a check that only reads files, as grep does.
	// RunsCode is false for that, and for one that only lints or builds.
	RunsTools, RunsCode bool
	// Runner names a test runner that the check always starts.
	Runner string
	// Reports are globs for the result files that its runners write.
	Reports []string
	// OwnPath means that it may find a runner by another way than the PATH it was given.
	OwnPath bool
	// Steps counts the commands that could fail it.
	Steps int
	// Last is the last tool that it runs after a test runner: another runner's name, or the program's.
	Last string

	files    fs.FS
	set      ecosystem.Set
	programs *programs
	knows    Knowledge
	// imports means that a program which judges may load the product, and sourced lists the product's shell files that one does.
	imports bool
	sourced []string
	// scripts holds paths and globs.
	scripts            []string
	configs, makefiles map[string]bool
	// buildFiles are names, in any folder.
	buildFiles []string
	// shadows are make's targets that are no files. A file of that name would keep one from running.
	shadows []string
	// namedScripts are the scripts of manifests that it runs, unless it may run anyScript.
	namedScripts map[string]bool
	anyScript    bool
	followed     map[string]bool
	// started holds the names of the programs that it runs, the product's scripts included.
	started map[string]bool
	// starts counts the test runners found so far, conditional ones too.
	starts int
}

// place is where a shell text runs.
type place struct {
	call
	dir, script string
	service     bool
	depth       int
}

// Knowledge is what a survey is told.
type Knowledge struct {
	Ecosystems ecosystem.Set
	// Product is a script that is known to be what the job is about.
	Product string
}

// Read surveys a check's shell line and those of its services.
func Read(files fs.FS, line string, services []string, knows Knowledge) *Survey {
	s := &Survey{
		files: files, knows: knows, set: knows.Ecosystems, programs: knownPrograms(knows.Ecosystems),
		configs: map[string]bool{}, makefiles: map[string]bool{}, namedScripts: map[string]bool{}, followed: map[string]bool{},
		started: map[string]bool{},
	}
	for _, service := range services {
		s.shell(service, place{dir: ".", service: true, call: call{observed: true, conditional: true}})
	}
	s.shell(line, place{dir: "."})
	return s
}

// Loads reports whether a file of the product may run inside the process that judges it.
func (s *Survey) Loads(file string) bool {
	return slices.Contains(s.sourced, file) || s.imports && s.set.Language(file).Loaded.Has(path.Ext(file))
}

func (s *Survey) executes(file string) bool {
	return slices.ContainsFunc(s.scripts, func(pattern string) bool {
		matched, _ := path.Match(pattern, file)
		return matched || pattern == file
	})
}

// first reports whether a script or target is met for the first time, so that loops end.
func (s *Survey) first(key ...string) bool {
	joined := strings.Join(key, "\x00")
	met := s.followed[joined]
	s.followed[joined] = true
	return !met
}

func (s *Survey) shell(text string, at place) {
	const maxDepth = 32
	at.depth++
	if at.depth > maxDepth {
		return
	}
	reader := readShell(text, s.programs)
	s.OwnPath = s.OwnPath || reader.setsPath
	outer := at.call
	for _, c := range reader.calls {
		at.call = call{words: s.programs.unwrap(c.words), observed: c.observed || outer.observed, conditional: c.conditional || outer.conditional, masked: c.masked || outer.masked}
		s.noteStart(c.words)
		if !outer.observed {
			at.later = c.later
		}
		switch {
		case len(at.words) == 0:
		case ecosystem.OneOf(at.words[0], "cd pushd") && len(at.words) > 1:
			at.dir = s.resolve(at.words[len(at.words)-1], at)
		default:
			s.command(at)
		}
	}
}

// script takes note of a file that is executed or sourced, and follows it if it is the check's own.
func (s *Survey) script(word string, at place, isShell, sourced bool) {
	file := s.resolve(word, at)
	names := []string{file}
	if target, err := fs.ReadLink(s.files, file); err == nil {
		file = path.Join(path.Dir(file), target)
		names = append(names, file)
	}
	if !fs.ValidPath(file) || strings.Contains(file, "activate") {
		s.OwnPath = s.OwnPath || sourced
		return
	}
	text := ecosystem.ReadText(s.files, file)
	line, _, _ := strings.Cut(text, "\n")
	s.noteInterpreter(line)
	if strings.HasPrefix(line, "#!") {
		isShell = isShell || slices.ContainsFunc(strings.Fields(line), func(word string) bool { return ecosystem.OneOf(path.Base(word), shells) })
	} else {
		isShell = isShell || !s.set.IsCode(file) || ecosystem.OneOf(path.Ext(file), ".sh .bash")
	}
	if !sourced && at.words[len(at.words)-1] == word && standsAlone(text, at.later) {
		at.observed = false
	}
	inner := at
	inner.script = file
	if !s.judges(names[0], at, sourced) && (!isShell || !s.startsRunner(text, inner)) {
		s.runs(at)
		if sourced {
			s.sourced = append(s.sourced, file)
		}
		return
	}
	s.scripts, s.imports = append(s.scripts, names...), s.imports || !isShell
	// Its status is the judgement, whoever reads its output.
	inner.observed = at.service
	if !isShell || text == "" || s.programs.Launchers.Has(ecosystem.Stem(file)) {
		s.runs(at)
	} else if s.first("script", file) {
		s.shell(text, inner)
	}
}

// judges decides whether an executed file is the check's own, or the product that it tries.
func (s *Survey) judges(file string, at place, sourced bool) bool {
	decides := !at.observed && !sourced
	switch product := file == s.knows.Product || namedLikeProduct(file); {
	case s.namedLikeJudge(file):
		return s.set.IsTestFile(file) || !product || decides
	case product:
		namedLikeGate := ecosystem.LiesIn(file, "bin") && ecosystem.OneOf(ecosystem.Stem(file), "validate selftest sanity gate precommit pre-commit")
		runsPlainly := decides && len(at.words) <= 2
		return file != s.knows.Product && runsPlainly && namedLikeGate
	case at.service:
		return inToolFolder(file)
	case sourced:
		return at.script != "" && (inToolFolder(file) || ecosystem.OneOf(ecosystem.Stem(file), "common helper helpers"))
	}
	return !at.observed
}

var assertion = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)\bassert|\bfail|^\s*(?:\[\[? |test |grep -q|diff |cmp )(?:[^|&\n]*$|.*\bexit 1)`)
})

// standsAlone reports whether a script makes assertions of its own, and names nothing that the
// commands after it look at. In "sh gate.sh && test -f NEWS", the test does not judge gate.sh.
func standsAlone(text string, later []string) bool {
	const mostCompared = 1000
	return len(later) > 0 && len(later) <= mostCompared && assertion().MatchString(text) && !slices.ContainsFunc(later, func(word string) bool {
		return len(word) > 1 && word[0] != '-' && strings.Contains(text, path.Base(word))
	})
}

// startsRunner reports whether a shell script starts a test runner, which makes it machinery by any name.
func (s *Survey) startsRunner(text string, at place) bool {
	if !s.first("probe", at.script) {
		return false
	}
	probe := Read(s.files, "", nil, s.knows)
	for key := range s.followed {
		probe.followed[key] = strings.HasPrefix(key, "probe")
	}
	probe.started = s.started
	probe.shell(text, at)
	return probe.starts > 0
}

// runs takes note of a command that runs the project's code.
func (s *Survey) runs(at place) {
	s.RunsCode = true
	s.tool(at)
}

// tool takes note of a command that does more than read files.
func (s *Survey) tool(at place) {
	s.RunsTools = true
	if s.starts > 0 && !at.masked && !at.conditional {
		s.Last = path.Base(at.words[0])
	}
	s.step(at)
}

func (s *Survey) step(at place) {
	if !at.masked {
		s.Steps++
	}
}
