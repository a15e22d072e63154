package stage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/runwarrant/runwarrant/internal/deps"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/redact"
	"github.com/runwarrant/runwarrant/internal/report"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

const (
	stageSetup = "setup"
	// setupTime bounds one run of setup, unless limits.time is longer.
	setupTime = 30 * time.Minute
	// OutputTail is how much of a failed command's output is quoted.
	OutputTail = 4 << 10
	// maxCommandLine bounds a command in a message.
	maxCommandLine = 400
)

// SetUp installs the revision's dependencies, or finds them in the cache.
func (b *Sandboxes) SetUp(ctx context.Context) (notes []event.Note, err error) {
	setup, maxFiles := deps.Setup{Run: b.runSetup}, maxKeyedFiles
	if c := b.contract.Setup; c != nil {
		values := map[string]string{}
		for _, name := range b.policy.Grants(policy.Setup).Secrets {
			values[name] = b.machine.Getenv(name)
		}
		if len(values) > 0 {
			setup.Redactor = redact.New(values)
		}
		setup.Command, setup.Grants = c.Run, []any{c.Network, b.policy.Grants(policy.Setup).Secrets}
		// However many files it is granted, looking at them costs less than running it.
		maxFiles = math.MaxInt
	}
	setup.Surroundings, _ = b.surroundings(maxFiles)
	done, err := b.project.Install(ctx, setup)
	if len(done.Dropped) > 0 {
		notes = append(notes, event.Note{Code: event.CodeSetupWroteSecret, Message: fmt.Sprintf("setup wrote a secret into files, which no later stage gets: %s", report.SomePaths(done.Dropped))})
	}
	if withheld := b.project.Withheld(); len(withheld) > 0 {
		notes = append(notes, event.Note{Code: event.CodeDownloadsWithheld, Message: "the job does not get downloads of yours that may be private: " + report.SomePaths(withheld)})
	}
	if len(done.LeftOut) > 0 {
		notes = append(notes, event.Note{Code: event.CodePackagesLeftOut, Message: fmt.Sprintf("the job does not get packages of your checkout that no manifest asks for: %s", report.SomePaths(done.LeftOut))})
	}
	if done.Suspicion != nil {
		notes = append(notes, event.Note{Code: event.CodeDependenciesStale, Message: safetext.Line(done.Suspicion.Error())})
	}
	if failure, failed := errors.AsType[deps.Failure](err); failed && b.run == nil { // no report will show the detail
		return notes, fmt.Errorf("%s:\n%s", failure.Message, failure.Detail)
	}
	return notes, err
}

// setupRequest gives a command of our own nothing of the contract's, and setup its secrets only where they are asked for.
func (b *Sandboxes) setupRequest(run deps.SetupRun) request {
	s := b.request(policy.Setup)
	s.layers, s.needs = run.Stage.Over, run.Stage
	if run.Restores != "" {
		s.Network = nil
	}
	if !run.Secrets {
		s.Secrets = nil
	}
	return s
}

// describeSetup gives the line that announces a run, and the start of the reason should it fail.
func (b *Sandboxes) describeSetup(run deps.SetupRun) (started string, failure event.Reason) {
	if run.Restores != "" {
		name, command := safetext.Path(run.Restores), safetext.FirstLine(run.Command, maxCommandLine)
		return "making " + name + " afresh, offline: " + command, event.Reason{
			Code: event.CodeDependenciesUnavailable, Verdict: event.Unverified, Message: "the change alters what goes into " + name + ", and offline " + command,
			Fix: "have setup install the dependencies, or install the new ones in your checkout and verify again",
		}
	}
	started = "running setup: " + safetext.FirstLine(b.contract.Setup.Run, maxCommandLine)
	failure = event.Reason{Code: event.CodeSetupFailed, Verdict: event.NotStarted, Message: "setup", Fix: "mend setup.run, or give setup.network the hosts that it needs"}
	switch {
	case run.Changed && run.Secrets:
		started = "fetching the packages that the change adds, without running them"
	case run.Changed:
		started = "the change alters what setup reads; " + started
		failure = event.Reason{Code: event.CodeSetupFailed, Verdict: event.Unverified, Message: "the change alters what setup reads, and setup"}
		if len(b.contract.Setup.Secrets) > 0 {
			failure.Fix = "on a change it gets no secrets. If it needs them, read the change, commit the part that setup reads, and verify the rest on top of that"
		}
	case len(b.policy.Grants(policy.Setup).Secrets) < len(b.contract.Setup.Secrets):
		failure.Fix = "it had no secrets, since the code that it runs is untrusted"
	}
	return started, failure
}

// runSetup runs one command that installs.
func (b *Sandboxes) runSetup(ctx context.Context, run deps.SetupRun) error {
	started, failure := b.describeSetup(run)
	if err := b.recorder.Record(event.Event{Kind: event.KindNote, Subject: stageSetup, Message: started}); err != nil {
		return err
	}

	tail := &safetext.Tail{Size: OutputTail}
	var sink io.Writer = tail
	if b.run != nil {
		log, err := b.appendTo(store.SetupLogFile)
		if err != nil {
			return err
		}
		defer log.Close()
		sink = io.MultiWriter(tail, log)
	}
	limit := max(setupTime, b.contract.Limits.Time)
	limited, cancel := sandbox.WithTimeout(ctx, limit)
	defer cancel()
	output := b.redactor.Writer(sink)
	exit, err := b.shellLine(limited, b.setupRequest(run), run.Command, func(spec *sandbox.Spec) {
		spec.Stdout, spec.Stderr, spec.Observe = output, output, run.Observe
		if run.Restores == "" && !run.Secrets {
			// Empty, since some tools refuse settings that name a variable which is not set.
			for _, name := range b.contract.Setup.Secrets {
				spec.Env = append(spec.Env, name+"=")
			}
		}
	})
	switch err = errors.Join(err, output.Close()); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case limited.Err() != nil:
		failure.Message += fmt.Sprintf(" did not end in %v", limit)
	case err != nil || exit.Code == 0:
		return err
	case exit.Limit != "":
		failure.Message += " passed limits." + exit.Limit
	default:
		failure.Message += fmt.Sprintf(" exited %d", exit.Code)
	}
	failure.Detail = strings.TrimSpace(tail.String())
	if b.project.Intact() != nil {
		failure.Fix = "a cache that it used was damaged, and has been dropped: run the job again"
		return failure
	}
	return deps.Failure{Reason: failure}
}

// dependenciesOf gives what a check on the change, or a later turn over it, is run with. Nil stands for the revision, in both.
func (b *Sandboxes) dependenciesOf(ctx context.Context, change *workspace.Change) (*deps.Dependencies, error) {
	if change == nil {
		return nil, nil
	}
	paths, reshaped := make([]string, len(change.Files)), map[string]bool{}
	for i, file := range change.Files {
		paths[i], reshaped[file.Path] = file.Path, file.OldMode != file.NewMode
	}
	return b.project.DependenciesOf(ctx, deps.Change{
		Tree: change.Tree, Paths: paths, Reshaped: reshaped,
		Untrusted: slices.ContainsFunc(paths, func(path string) bool { return !b.contract.Scope.Write.Grant(path) }),
		Read: func(path string) []byte {
			data, _ := b.snapshot.ReadFile(ctx, change.Tree, path) // a deleted file is an empty one
			return data
		},
		Layer: func(dir string) error { return b.snapshot.CommittedLayer(ctx, change.Files, dir) },
		Output: func(line string) (string, error) {
			var out bytes.Buffer
			_, err := b.shellLine(ctx, b.request(policy.Offline), line, func(spec *sandbox.Spec) { spec.Stdout = &out })
			return out.String(), err
		},
	})
}
