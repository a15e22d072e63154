package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/runwarrant/runwarrant/internal/cache"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/overlay"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/testreport"
)

// sandboxLab is the real Lab. The one that New makes can run only the revision; forAttempt gives one for a change.
type sandboxLab struct {
	opts Options
	// runs numbers the job's events.
	runs             *atomic.Int64
	waitForBaselines func()

	submission Submission
	layers     *layerSet
	builds     *buildSet
}

func newSandboxLab(opts Options, waitForBaselines func()) *sandboxLab {
	return &sandboxLab{opts: opts, runs: new(atomic.Int64), waitForBaselines: waitForBaselines}
}

// forAttempt gives a Lab for one submission, and the submission's files. Call removeLayers afterwards.
func (l *sandboxLab) forAttempt(ctx context.Context, s Submission, checks []*Check) (*sandboxLab, fs.FS, error) {
	dir, err := os.MkdirTemp(l.opts.Scratch, "attempt")
	if err != nil {
		return nil, nil, err
	}
	runsTools := len(l.opts.Contract.Services) > 0 ||
		slices.ContainsFunc(checks, func(c *Check) bool { return c.survey().RunsTools || c.Service != nil })
	lab := *l
	lab.submission = s
	lab.layers = &layerSet{
		snapshot: l.opts.Snapshot, dir: dir, whole: wholeTree(s.Change.Files), files: byPath(s.Change.Files),
		onlyGit: !runsTools, written: map[*Tree][]string{},
	}
	lab.builds = &buildSet{dir: dir, checks: checks, kept: map[buildKey]string{}}
	whole, err := lab.layers.of(ctx, lab.layers.whole)
	if err != nil {
		lab.removeLayers()
		return nil, nil, err
	}
	if len(whole) == 0 {
		return &lab, l.opts.Snapshot.FS(), nil
	}
	return &lab, changedTree{revision: l.opts.Snapshot.FS(), layer: os.DirFS(whole[0]), files: lab.layers.files}, nil
}

func (l *sandboxLab) removeLayers() {
	// What cannot be removed now goes with the run's scratch folder.
	_ = overlay.RemoveAll(l.layers.dir)
}

// Reserve holds a lock that all jobs on the machine share.
func (l *sandboxLab) Reserve(ctx context.Context) (release func(), err error) {
	l.waitForBaselines()
	if err := os.MkdirAll(l.opts.Cache, 0o700); err != nil {
		return nil, err
	}
	lock, err := cache.AwaitTurn(ctx, filepath.Join(l.opts.Cache, "benchmark.lock"))
	return lock.Release, err
}

// Observe runs a check, unless the cell lets the cache answer.
func (l *sandboxLab) Observe(ctx context.Context, check *Check, cell Cell) *Observation {
	if cell.Cache == ReadCache {
		if cached := l.loadBaseline(check); cached != nil {
			return cached
		}
	}
	o := l.runRecorded(ctx, check, cell)
	if cell.Cache != NoCache {
		l.saveBaseline(check, o)
	}
	return o
}

// runRecorded runs a check between the two events that tell of it.
func (l *sandboxLab) runRecorded(ctx context.Context, check *Check, cell Cell) *Observation {
	o := &Observation{}
	if cell.Name == "" {
		o.err = l.run(ctx, check, cell, o)
		return o
	}
	e := event.Event{Kind: event.KindCheck, ID: fmt.Sprint("check-", l.runs.Add(1)), Subject: check.Name, Outcome: event.Waiting, Message: cell.Name}
	if err := l.opts.Recorder.Record(e); err != nil {
		return &Observation{err: err}
	}
	o.err = l.run(ctx, check, cell, o)
	e.Outcome = event.Done
	if !o.clean() {
		e.Outcome = event.Failed
	}
	e.Data = map[string]string{"exit_code": fmt.Sprint(o.Code), "duration_ms": fmt.Sprint(o.Took.Milliseconds())}
	o.err = cmp.Or(o.err, l.opts.Recorder.Record(e))
	return o
}

// excerpt gives both ends of a log, as plain text.
func (l *sandboxLab) excerpt(log string) string {
	if plain := safetext.WithoutColours(log); plain != log {
		log = l.opts.Redactor.String(plain)
	}
	return testreport.Shorten(log, excerptSize)
}

// run fills in an observation, as far as it gets.
func (l *sandboxLab) run(ctx context.Context, check *Check, cell Cell, o *Observation) error {
	dir, err := os.MkdirTemp(l.opts.Scratch, "check")
	if err != nil {
		return err
	}
	// What cannot be removed now goes with the run's scratch folder.
	defer func() { _ = overlay.RemoveAll(dir) }()
	launch, err := l.launchFor(ctx, check, cell, dir)
	if err != nil {
		return err
	}
	given, err := fillOut(launch.Out, l.artifactsFor(cell))
	if err != nil {
		return err
	}
	output, err := captureOutput(&launch, check, l.opts.Redactor, l.sessionOptions(check, cell, dir))
	if err != nil {
		return err
	}

	defer l.builds.share(check, cell, &launch, dir)()

	host := watchHost(l.opts.Scratch)
	serviceFailure, err := l.runTimed(ctx, launch, min(check.Timeout, cmp.Or(cell.Timeout, check.Timeout)), o)
	host.stop()
	o.used = launch.Observe
	err = errors.Join(err, output.finish(check, o))
	log, serviceLog := output.log.String(), output.serviceLog.String()
	o.Excerpt = l.excerpt(log)
	if serviceFailure != "" {
		o.Excerpt = serviceFailure + "\n" + l.excerpt(serviceLog)
	}
	// What else went wrong in the run may follow from the machine's fault.
	if fault := host.fault(o, log+serviceLog); fault != nil && ctx.Err() == nil {
		err = fault
	}
	if cell.Log == "" {
		return err
	}
	name := fmt.Sprintf("checks/%d/%s", l.submission.Attempt, cell.Log)
	return errors.Join(err, l.keepLogs(o, name, log, serviceLog), l.keepFiles(o, name, launch.Out, given))
}

// launchFor lays out a cell's files, with those that are for this run alone in dir.
func (l *sandboxLab) launchFor(ctx context.Context, check *Check, cell Cell, dir string) (Launch, error) {
	layers, err := l.layers.of(ctx, cell.Tree)
	if err != nil {
		return Launch{}, err
	}
	launch := Launch{
		Check: check.Check, Command: cmp.Or(cell.Line, check.Run), Layers: layers, Mounts: cell.Mounts, Out: filepath.Join(dir, "out"),
		Warm: cell.Cache != NoCache && !check.heldOut(),
	}
	if cell.Watch {
		launch.Observe = &sandbox.Observation{Dir: l.opts.Root}
	}
	if cell.Tree.Dependencies == Change {
		launch.Change = l.submission.Change
	}
	// What setup built from the whole change is not what it would build from this tree.
	if cell.Tree.Code != cell.Tree.Tests || len(cell.Tree.Replaced) > 0 {
		launch.Part = layers
	}
	if check.heldOut() && !cell.NoHeldOut {
		held := filepath.Join(dir, "held")
		if err := cmp.Or(copyHeldOut(held, check.Files), l.opts.Snapshot.CommitOver(ctx, held, layers)); err != nil {
			return Launch{}, fmt.Errorf("the held-out files: %w", err)
		}
		launch.Layers = slices.Concat([]string{held}, layers)
	}
	if len(cell.Extra) > 0 {
		extra := filepath.Join(dir, "extra")
		launch.Layers = slices.Concat([]string{extra}, launch.Layers)
		return launch, writeLayer(extra, cell.Extra)
	}
	return launch, nil
}

// artifactsFor gives the folder that a run's $RUNWARRANT_OUT is a copy of, if any.
func (l *sandboxLab) artifactsFor(cell Cell) string {
	if cell.NoArtifacts || len(l.submission.Artifacts) == 0 {
		return ""
	}
	return l.submission.Out
}

func (l *sandboxLab) sessionOptions(check *Check, cell Cell, dir string) testreport.Options {
	survey := check.survey()
	opts := testreport.Options{
		Ecosystems: l.opts.Ecosystems, Dir: filepath.Join(dir, "results"), Root: l.opts.Root,
		Reports: survey.Reports, Focus: cell.Focus, Redactor: l.opts.Redactor, Names: &check.names,
	}
	switch {
	case check.Report != "":
		opts.Watch, opts.Reports = testreport.ReportsOnly, []string{check.Report}
	case !survey.RunsTools:
		opts.Watch = testreport.OutputOnly
	case survey.OwnPath:
		opts.Watch = testreport.RunnersAndTheirOutput
	}
	return opts
}

// runTimed runs the launch by the check's clock. If a service did not start, it says why.
func (l *sandboxLab) runTimed(ctx context.Context, launch Launch, timeout time.Duration, o *Observation) (serviceFailure string, err error) {
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	start := time.Now()
	clock := sandbox.AfterFunc(timeout, cancel)
	clock.Stop()
	defer clock.Stop()
	launch.Starting = func() {
		start = time.Now()
		clock.Reset(timeout)
	}
	// Before the check's own time is up, so that the service is named as the cause.
	launch.ServiceTimeout = min(timeout*9/10, max(timeout/5, 2*time.Minute))
	exit, err := l.opts.Runner.Run(limited, launch)
	o.Code, o.Stopped, o.Took = exit.Code, exit.Limit, time.Since(start)
	wasKilled := err == nil && exit.Code != 0 || errors.Is(err, context.Canceled)
	var service *sandbox.ServiceError
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.As(err, &service):
		o.Code, o.Stopped = -1, stoppedByService
		return l.opts.Redactor.String(service.Error()), nil
	case limited.Err() != nil && wasKilled:
		o.Code, o.Stopped = cmp.Or(o.Code, -1), stoppedByClock
		return "", nil
	case err != nil:
		o.Code = -1
	}
	return "", err
}
