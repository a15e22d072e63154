package probe

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/overlay"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/testreport"
)

// Check is a check that has passed on the change, and may be run again.
type Check struct {
	// Line is its command for sh, and Took and Results are those of its run on the change.
	Line    string
	Took    time.Duration
	Results testreport.Results
	// Likely are the tests that the change wrote or edited, or that failed without it.
	Likely []ecosystem.Test
	// IsRed reports whether a test of it fails by running the old code, and NothingIsRed whether every check
	// passes there. Both may have to wait for a run.
	IsRed, NothingIsRed func() bool
	// OldFunctionsFail, if set, is called before those if a test fails with all changed functions as they were.
	OldFunctionsFail func()
	// Try makes one run, in a sandbox of its own. It must be safe for concurrent use.
	Try func(context.Context, Trial) Outcome
}

// Trial is one run of a check.
type Trial struct {
	// Name is what events call it. Probes are many, and have none.
	Name    string
	Version *Version
	// Line runs in place of the check's own. Restarts means that it only starts test programs, and no runner.
	Line     string
	Restarts bool
	Mounts   []sandbox.Mount
	Focus    []ecosystem.Test
	Timeout  time.Duration
}

// Ending is how a trial ended.
type Ending int

// The endings.
const (
	// Unclear is for a run that could not be made or did not end.
	Unclear Ending = iota
	// NotBuilt means that it failed before a test could try the code.
	NotBuilt
	Failed
	Passed
)

// Outcome is what a trial showed.
type Outcome struct {
	Ending Ending
	// Failed are the tests that failed, where they are known.
	Failed []ecosystem.Test
	Took   time.Duration
	// Output is the start and the end of what it printed.
	Output string
}

// setting is a way to run some or all of a check's tests, in which the control has passed.
type setting struct {
	// focus is nil for all tests.
	focus []ecosystem.Test
	reach reach
	took  time.Duration
	// out holds the programs that the control kept.
	out string
	// restart is set if sites are probed by starting those again, and gives their arguments.
	restart func() []string
	// restartsTook is how long the control for that took.
	restartsTook time.Duration
	// runners, if set, are started by themselves, without the check's other steps.
	runners []string
}

func (in *setting) isWhole() bool { return len(in.focus) == 0 && len(in.runners) == 0 }

// withRunnersAlone gives the setting with only the runners that ran these sites, or nil if those are not known.
func (in *setting) withRunnersAlone(sites []*site) *setting {
	buildsPrograms := func(s *site) bool { return s.file.language.ProgramArguments != nil }
	alone := *in
	alone.runners = in.reach.programsOf(sites, in.out)
	if len(alone.runners) == 0 || slices.ContainsFunc(sites, buildsPrograms) {
		return nil
	}
	return &alone
}

// try makes one run, and reads its marks. The caller removes the folder.
func (s *search) try(ctx context.Context, t Trial, on []*site, programs string) (o Outcome, marks reach, out string) {
	s.turns <- struct{}{}
	defer func() { <-s.turns }()
	out, err := os.MkdirTemp(s.dir, "run")
	if err != nil {
		return Outcome{}, nil, ""
	}
	t.Mounts = slices.Concat(s.tools, runMounts(out, on, programs))
	o = s.check.Try(ctx, t)
	marks, complete := readMarks(out)
	if !complete {
		o.Ending = Unclear
	}
	return o, marks, out
}

// limit is the time after which a run counts as hung, given what the same run took with nothing altered.
func limit(took time.Duration) time.Duration { return 4*took + 2*time.Second }

// trial is a run of a version in a setting.
func (s *search) trial(version *Version, in *setting) Trial {
	// A test that fails anyway would end the run before the others.
	stopAtFailure := !s.check.Results.Any(ecosystem.Status.Bad)
	line := s.change.prepared(s.check.Line, in.focus, stopAtFailure)
	if len(in.runners) > 0 {
		line = restarted(in.runners, nil)
	}
	return Trial{Version: version, Line: line, Focus: in.focus, Timeout: limit(max(in.took, s.check.Took, s.firstTook))}
}

// control runs the marked code with nothing switched on. The setting is nil unless that passes.
func (s *search) control(ctx context.Context, focus []ecosystem.Test) (*setting, Outcome) {
	t := s.trial(s.version, &setting{focus: focus})
	t.Name = "the change, with its lines marked"
	// Nothing is altered that could hang it, and the check's own run may have had less to compile.
	t.Timeout = max(t.Timeout, time.Until(s.deadline))
	o, marks, out := s.try(ctx, t, nil, "")
	if o.Ending != Passed {
		return nil, o
	}
	return &setting{focus: focus, reach: marks, took: o.Took, out: out}, o
}

// withRestarts gives a setting that probes these sites by starting the kept programs again, or nil if that does
// not work. With a focus, the programs keep to it.
func (s *search) withRestarts(ctx context.Context, in *setting, sites []*site, focus []ecosystem.Test) *setting {
	programs := in.reach.programsOf(sites, in.out)
	if len(programs) == 0 {
		return nil
	}
	language := sites[0].file.language
	if language.ProgramArguments == nil || slices.ContainsFunc(sites, func(other *site) bool { return other.file.language != language }) {
		return nil
	}
	var names []string
	for _, test := range focus {
		names = append(names, s.change.ecosystems.Declared(test))
	}
	again := *in
	again.restart, again.restartsTook = func() []string { return language.ProgramArguments(names) }, in.took
	t := Trial{Version: s.version, Line: restarted(programs, again.restart()), Restarts: true, Timeout: limit(in.took)}
	o, marks, _ := s.try(ctx, t, nil, in.out)
	lost := func(site *site) bool { return in.reach.ran(site) && !marks.ran(site) }
	if o.Ending != Passed || len(focus) == 0 && slices.ContainsFunc(sites, lost) {
		return nil
	}
	if again.reach, again.restartsTook = marks, o.Took; len(focus) > 0 {
		again.focus = focus
	}
	return &again
}

// withSwitches runs the marked code in a setting. The sites in as say which programs are needed.
func (s *search) withSwitches(ctx context.Context, in *setting, on, as []*site) (Outcome, reach) {
	t := s.trial(s.version, in)
	if needed := in.reach.programsOf(as, in.out); in.restart != nil && len(needed) > 0 {
		t = Trial{Version: s.version, Line: restarted(needed, in.restart()), Restarts: true, Timeout: limit(in.restartsTook)}
	}
	o, marks, out := s.try(ctx, t, on, in.out)
	// What cannot be removed now goes with the search's folder.
	_ = overlay.RemoveAll(out)
	return o, marks
}

// stillPasses runs a setting for these sites with nothing altered.
func (s *search) stillPasses(ctx context.Context, in *setting, as []*site) bool {
	o, marks := s.withSwitches(ctx, in, nil, as)
	// A runner by itself may load what an earlier step should have built from the marked code.
	missesTheCode := len(in.runners) > 0 && len(marks) == 0
	return o.Ending == Passed && !missesTheCode
}

// switched runs a setting with these sites switched on.
func (s *search) switched(ctx context.Context, in *setting, on []*site) Outcome {
	o, marks := s.withSwitches(ctx, in, on, on)
	switch {
	case !slices.ContainsFunc(on, marks.canSwitch):
		// Whatever happened, it was not for the switches.
		o.Ending = Unclear
	case o.Ending == NotBuilt:
		// The control built the same code, so this failed by running, while a module was loaded.
		o.Ending = Failed
	case o.Ending == Passed && slices.ContainsFunc(on, func(site *site) bool { return !marks.canSwitch(site) }):
		// One switch kept the code from reaching another.
		o.Ending = Unclear
	}
	return o
}

// withUndone runs a setting without these hunks.
func (s *search) withUndone(ctx context.Context, in *setting, hunks []*hunk) Outcome {
	if branches := s.branchesOf(hunks); len(branches) == len(hunks) {
		return s.branched(ctx, in, branches)
	}
	o, _, out := s.try(ctx, s.trial(undone(hunks), in), nil, in.out)
	_ = overlay.RemoveAll(out) // As above.
	return o
}

// branched runs a setting with these branches switched on.
func (s *search) branched(ctx context.Context, in *setting, branches []*site) Outcome {
	if shareAFunction(branches) {
		return Outcome{Ending: Unclear}
	}
	if neverCalled := in.reach != nil && !slices.ContainsFunc(branches, in.reach.ran); neverCalled {
		return Outcome{Ending: Passed}
	}
	o, marks := s.withSwitches(ctx, in, branches, branches)
	if o.Ending != Passed && !slices.ContainsFunc(branches, marks.ran) {
		o.Ending = Unclear
	}
	return o
}
