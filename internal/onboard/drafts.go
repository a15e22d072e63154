package onboard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/detect"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/ecosystem/all"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/stage"
	"github.com/runwarrant/runwarrant/internal/testreport"
	"github.com/runwarrant/runwarrant/internal/verify"
)

// keptOutput is how much of a tried check's output is kept.
const keptOutput = 64 << 10

// drafter tries drafts of a first contract in the sandbox, to find the one under which the checks do best.
type drafter struct {
	site    *stage.Unrecorded
	project detect.Project
	// path is where the contract will be, and checks are the person's own.
	path   string
	checks []string
}

// tried is a draft with its checks' runs, or with the reason why there were none.
type tried struct {
	draft   *detect.Draft
	tryouts []Tryout
	err     error
}

// choose prefers a setup that installs everything, since only that can follow a change to the dependencies.
// It says why if it falls back on what the checkout has installed.
func (d drafter) choose(ctx context.Context) (best tried, borrows string) {
	d.project.Fresh = true
	fresh := d.withBuild(ctx, d.withMissingPackages(ctx))
	d.project.Fresh = false
	hasFallback := fresh.err != nil || len(d.project.Installed) > 0
	if fresh.isFlawless() || !hasFallback || slices.Equal(d.read(d.project).Setup, fresh.draft.Setup) {
		return fresh, ""
	}
	borrowing := d.withMissingPackages(ctx)
	switch {
	case !borrowing.beats(fresh):
		return fresh, ""
	case fresh.err != nil:
		return borrowing, fresh.err.Error()
	}
	return borrowing, "the checks do worse after " + strings.Join(fresh.draft.Setup, " && ")
}

func (d drafter) read(project detect.Project) *detect.Draft {
	draft := detect.Read(project)
	if len(d.checks) > 0 {
		draft.Use(d.checks)
	}
	return draft
}

// withMissingPackages tries the project's draft, and again for as long as setup could install what its tests lack.
func (d drafter) withMissingPackages(ctx context.Context) tried {
	d.project.Install = map[*ecosystem.Ecosystem]bool{}
	for {
		last := d.tryDraft(ctx, d.read(d.project))
		for i, tryout := range last.tryouts {
			check := last.draft.Checks[i]
			testsFailed := check.IsTests && !tryout.Passed
			lacksModule := testsFailed && check.Ecosystem != nil && check.Ecosystem.Packages.Lacks(tryout.Output)
			if lacksModule && !d.project.Install[check.Ecosystem] && !d.lacksIgnoredFile(ctx, tryout) {
				d.project.Install[check.Ecosystem] = true
			}
		}
		if len(d.read(d.project).Setup) <= len(last.draft.Setup) {
			return last
		}
	}
}

// withBuild adds a generator or a build to setup, if failing checks do better after it.
func (d drafter) withBuild(ctx context.Context, plain tried) tried {
	best := plain
	if !best.hasFailure() {
		return best
	}
	for _, step := range plain.draft.Builds() {
		draft := *plain.draft
		draft.Setup, draft.Checks = append(slices.Clone(draft.Setup), step), slices.Clone(draft.Checks)
		if built := d.tryDraft(ctx, &draft); built.beats(best) {
			best = built
		}
		if !best.hasFailure() {
			break
		}
	}
	return best
}

func (t tried) hasFailure() bool {
	return slices.ContainsFunc(t.tryouts, func(p Tryout) bool { return !p.Passed })
}

// isFlawless minds skipped tests only where they often stand for a package that the project does not declare.
func (t tried) isFlawless() bool {
	for i, tryout := range t.tryouts {
		if e := t.draft.Checks[i].Ecosystem; len(tryout.Skipped) > 0 && e != nil && e.Start.SkipsMayLackPackages {
			return false
		}
	}
	return t.err == nil && !t.hasFailure()
}

func (t tried) beats(other tried) bool {
	return t.err == nil && (other.err != nil || slices.Compare(merit(t.tryouts...), merit(other.tryouts...)) > 0)
}

// merit counts what went well, the weightiest first: tests that passed, checks that passed, and checks that ran.
func merit(tryouts ...Tryout) []int {
	var tests, passed, ran int
	for _, tryout := range tryouts {
		tests += len(tryout.results.Where(ecosystem.Status.Good))
		if tryout.Passed {
			passed++
		}
		if tryout.Ran {
			ran++
		}
	}
	return []int{tests, passed, ran}
}

// use makes a draft the site's contract, and sets it up.
func (d drafter) use(ctx context.Context, draft *detect.Draft) error {
	parsed, err := contract.Parse(draft.Render(), d.path, os.ReadFile, contract.Options{NoAgent: true})
	if err != nil {
		return err
	}
	p, err := policy.Settle(ctx, d.site.Secrets.Machine, parsed, d.site.Policy.Repo, policy.ToExec, contract.Options{})
	if err != nil {
		return err
	}
	return d.site.SetUp(ctx, p)
}

// tryDraft tries each check's commands until one runs, and leaves only that one.
func (d drafter) tryDraft(ctx context.Context, draft *detect.Draft) tried {
	if err := d.use(ctx, draft); err != nil {
		return tried{draft: draft, err: err}
	}
	var tryouts []Tryout
	for i := range draft.Checks {
		check := &draft.Checks[i]
		var best Tryout
		for _, command := range check.Commands {
			d.say(check.Name, "trying in the sandbox: "+command)
			tryout, err := d.try(ctx, check.Name, command, nil)
			if err != nil {
				return tried{draft: draft, err: err}
			}
			if best.Command == "" || tryout.Ran {
				best = tryout
			}
			if best.Ran {
				break
			}
		}
		check.Commands, check.Fails = []string{best.Command}, !best.Passed
		best.LeftOut = draft.LeavesOut(*check)
		tryouts = append(tryouts, best)
	}
	return tried{draft: draft, tryouts: tryouts}
}

func (d drafter) say(check, message string) {
	_ = d.site.Recorder.Record(event.Event{Kind: event.KindNote, Subject: check, Message: message})
}

// try runs a command as a check, with these mounts over its workspace.
func (d drafter) try(ctx context.Context, name, command string, mounts []sandbox.Mount) (Tryout, error) {
	// The checks of a draft differ in nothing but their names and commands.
	check := d.site.Policy.Contract.Verify.Checks[0]
	check.Name = name
	serviceLog := &safetext.Tail{Size: stage.OutputTail}
	tryout, err := d.watch(ctx, command, false, func(ctx context.Context, session *testreport.Session, output io.Writer) (int, error) {
		exit, err := d.site.Sandboxes.Run(ctx, verify.Launch{
			Check: &check, Command: session.Command(command), Mounts: append(session.Mounts(), mounts...),
			Warm:   len(mounts) == 0, // What was built from ignored files must not reach a job.
			Stdout: output, Stderr: output, ServiceLog: serviceLog,
		})
		return exit.Code, err
	})
	tryout.Name = name
	if unavailable, is := errors.AsType[*sandbox.UnavailableError](err); is {
		return tryout, fmt.Errorf("%w; %s", err, unavailable.Fix)
	}
	if _, is := errors.AsType[*sandbox.ServiceError](err); is {
		return tryout, fmt.Errorf("%w:\n%s", err, strings.TrimSpace(serviceLog.String()))
	}
	return tryout, err
}

// watched runs a session's command, in the sandbox or outside it.
type watched func(ctx context.Context, session *testreport.Session, output io.Writer) (code int, err error)

// watch gives a run a check's time, and gathers its output and its tests' results.
func (d drafter) watch(ctx context.Context, command string, outside bool, run watched) (Tryout, error) {
	dir, err := os.MkdirTemp(d.site.Scratch, "tests-")
	if err != nil {
		return Tryout{}, err
	}
	session, err := testreport.Start(testreport.Options{Ecosystems: all.Ecosystems(), Dir: dir, Root: d.site.Policy.Repo.Root, Redactor: d.site.Secrets.Redactor, Outside: outside})
	if err != nil {
		return Tryout{}, err
	}
	timeout := d.site.Policy.Contract.Verify.Checks[0].Timeout
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	output, start := &safetext.Tail{Size: keptOutput}, time.Now()
	code, err := run(limited, session, io.MultiWriter(output, session.Stdout()))
	tryout := Tryout{Command: command, Output: d.site.Secrets.Redactor.String(output.String()), Duration: time.Since(start)}
	tryout.results, _ = session.Finish() // Without all its results, a run still has its exit code.
	tryout.Skipped = testNames(tryout.results.Where(isSkipped))
	_, serviceFailed := errors.AsType[*sandbox.ServiceError](err)
	switch {
	case ctx.Err() != nil:
		return tryout, ctx.Err()
	case limited.Err() != nil && !serviceFailed:
		tryout.Ran, tryout.Ending = true, "did not end in "+contract.FormatDuration(timeout)
	case err != nil:
		return tryout, err
	default:
		missing := slices.Contains([]int{126, 127}, code) || detect.LacksRunner(d.project.Ecosystems, tryout.Output)
		tryout.Passed, tryout.Ran, tryout.Ending = code == 0, code == 0 || !missing, fmt.Sprintf("exited %d", code)
	}
	return tryout, nil
}

func isSkipped(status ecosystem.Status) bool { return status == ecosystem.Skipped }

func testNames(tests []ecosystem.Test) (names []string) {
	for _, test := range tests {
		names = append(names, test.ID())
	}
	return names
}
