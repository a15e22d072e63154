// Package blind has a second agent write tests from the task and the old code, beside the agent that makes the change.
//
// The two share nothing but the budget: each has its own sandbox, conversation and logs. Of what the second
// leaves, only new test files are taken. They are stored in the run's folder, which no sandbox sees,
// and a walk that finds them there starts no agent. The verifier decides which of them count.
package blind

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/runwarrant/runwarrant/internal/agent"
	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/ecosystem/all"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/redact"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/stage"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// Where a run holds the tests. The list is written last.
const (
	TestsDir    = store.BlindDir + "/tests"
	listFile    = store.BlindDir + "/tests.json"
	listVersion = 1
)

// Limits on what is taken.
const (
	maxFiles    = 50
	maxFileSize = 1 << 20
)

// list says what the second agent left.
type list struct {
	Version int      `json:"version"`
	Files   []string `json:"files"`
	// Ignored are the files that are no new tests, or are past a limit.
	Ignored []string `json:"ignored,omitempty"`
}

// Options is what the second agent's turn needs of the job.
type Options struct {
	Contract  *contract.Contract
	Run       *store.Run
	Snapshot  *workspace.Snapshot
	Sandboxes *stage.Sandboxes
	Redactor  *redact.Redactor
	Prompt    string
	// Time is what is left of the agent's. Used and Auth are as for stage.Turn.
	Time time.Duration
	Used event.Usage
	Auth string
}

// Writer is the second agent at work.
type Writer struct {
	stop    context.CancelCauseFunc
	done    chan struct{}
	bill    *stage.Bill
	failure error
}

// AreStored reports whether a run has its tests already.
func AreStored(run *store.Run) bool {
	_, err := os.Lstat(run.Path(listFile))
	return err == nil
}

// Start starts the second agent, unless its tests are stored. Call Stop afterwards.
func Start(ctx context.Context, o Options) *Writer {
	w := &Writer{done: make(chan struct{})}
	ctx, w.stop = context.WithCancelCause(ctx)
	go func() {
		defer close(w.done)
		if !AreStored(o.Run) {
			w.failure = w.write(ctx, o)
		}
	}()
	return w
}

// Wait returns when the tests are stored, or says why there are none.
func (w *Writer) Wait() error {
	<-w.done
	return w.failure
}

// Stop ends the agent if it still works, and gives what the model gateway counted, if anything.
func (w *Writer) Stop() *stage.Bill {
	w.stop(nil)
	<-w.done
	return w.bill
}

func (w *Writer) write(ctx context.Context, o Options) error {
	if o.Time <= 0 {
		return errors.New("none of limits.time was left for it")
	}
	dir, err := os.MkdirTemp(o.Run.Scratch, "blind-")
	if err != nil {
		return err
	}
	upper, out := filepath.Join(dir, "upper"), filepath.Join(dir, "out")
	if err := errors.Join(os.Mkdir(upper, 0o700), os.Mkdir(out, 0o700)); err != nil {
		return err
	}
	limits := o.Contract.Limits
	outcome, err := o.Sandboxes.Turn(ctx, policy.Blind, stage.Turn{
		Turn: agent.Turn{
			Prompt: o.Prompt, Attempt: 1, Time: o.Time, Idle: limits.Idle, Grace: limits.Grace,
			State: filepath.Join(dir, store.ConversationDir),
		},
		Upper: upper, Out: out, Used: o.Used, Auth: o.Auth,
		Stop:  func(reason event.Reason) { w.stop(reason) },
		Began: func(func() time.Duration) error { return nil },
	})
	w.bill = outcome.Bill
	switch {
	case err != nil:
		return err
	case !outcome.Answered:
		return *outcome.Reason
	}
	// Tests that are written are worth storing, even if the job ends in this moment.
	return keep(context.WithoutCancel(ctx), o, upper, filepath.Join(dir, "layer"))
}

// keep stores the new test files of a dead sandbox's upper layer.
func keep(ctx context.Context, o Options, upper, layer string) error {
	change, err := o.Snapshot.Freeze(ctx, workspace.FreezeOptions{Upper: upper, Skip: o.Sandboxes.Folders()})
	if err != nil {
		return err
	}
	if err := errors.Join(o.Snapshot.Layer(ctx, change.Files, layer), os.RemoveAll(o.Run.Path(TestsDir))); err != nil {
		return err
	}
	left := list{Version: listVersion}
	for _, file := range change.Files {
		source := filepath.Join(layer, file.Path)
		if len(left.Files) == maxFiles || !isNewTest(o.Contract, file) || !isSmallFile(source) {
			left.Ignored = append(left.Ignored, safetext.Path(file.Path))
			continue
		}
		if _, err := store.CopyTree(o.Run.Path(TestsDir, file.Path), source, o.Redactor); err != nil {
			return err
		}
		left.Files = append(left.Files, file.Path)
	}
	store.Flush(o.Run.Path(TestsDir), time.Time{}, nil)
	return o.Run.WriteJSON(listFile, left)
}

func isNewTest(c *contract.Contract, file workspace.File) bool {
	set := all.Ecosystems()
	isTestData := set.IsExpected(file.Path) || set.IsFixture(file.Path)
	isTest := c.Verify.Tests.Match(file.Path) || set.IsTestFile(file.Path) || isTestData
	hasPlainName := safetext.Path(file.Path) == file.Path
	mayBeTaken := hasPlainName && !set.IsConfig(file.Path) // Configuration would change how the other tests run.
	return file.Status == workspace.Added && isTest && mayBeTaken
}

func isSmallFile(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.Mode().IsRegular() && info.Size() <= maxFileSize
}

// Load gives a run's stored tests by their paths, and the files that were not taken.
func Load(run *store.Run) (tests map[string][]byte, ignored []string, err error) {
	var left list
	if err := run.ReadJSON(listFile, &left); err != nil {
		return nil, nil, err
	}
	if left.Version != listVersion {
		return nil, nil, fmt.Errorf("%s has format version %d, and this runwarrant reads version %d; upgrade it", run.Path(listFile), left.Version, listVersion)
	}
	tests = map[string][]byte{}
	for _, file := range left.Files {
		if tests[file], err = fs.ReadFile(os.DirFS(run.Dir), path.Join(TestsDir, file)); err != nil {
			return nil, nil, err
		}
	}
	return tests, left.Ignored, nil
}
