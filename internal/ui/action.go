package ui

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/job/control"
	"github.com/runwarrant/runwarrant/internal/land"
	"github.com/runwarrant/runwarrant/internal/queue"
)

// The actions beside event's three decisions.
const (
	actionRevise = "revise"
	// actionTakeTests is `revise --take-blind-tests`.
	actionTakeTests = "take-blind-tests"
	actionLand      = "land"
	actionQueue     = "queue"
)

// ActFlag is the hidden flag with which `ui` calls Act.
const ActFlag = "act"

// action is what one click asks for.
type action struct {
	Kind string
	Runs []shownRun
	// Text is the note or the task.
	Text    string
	Set     []string
	Landing land.Request
}

// shownRun is a run, and the digest of it as the page had it.
type shownRun struct{ ID, Shown string }

// progress is a line that the acting process sends: one when its run is under way, if it has one, and one at its end.
type progress struct {
	Run     string
	IsFinal bool
	Error   string
	Landing *land.Outcome
}

// start has a process of its own do the action in a repository. The channel is closed after the final progress.
func (a action) start(repo string) (<-chan progress, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	request, err := json.Marshal(a)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, "ui", "--"+ActFlag)
	cmd.Stdin, cmd.SysProcAttr = bytes.NewReader(request), &syscall.SysProcAttr{Setsid: true}
	if info, err := os.Stat(repo); err == nil && info.IsDir() {
		cmd.Dir = repo
	} else if a.Kind == actionQueue {
		return nil, fmt.Errorf("the repository %s is no longer there", repo)
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	news := make(chan progress, 2)
	go func() {
		defer func() { _ = cmd.Wait() }() // Its last line says how it ended.
		defer close(news)
		for lines := json.NewDecoder(out); ; {
			var p progress
			if lines.Decode(&p) != nil {
				p = progress{IsFinal: true, Error: "its process ended with no result; the inbox shows how far it got"}
			}
			if news <- p; p.IsFinal {
				return
			}
		}
	}()
	return news, nil
}

// begin starts the action, and gives the run to look at once that is under way.
func (a action) begin(repo string) (run string, err error) {
	news, err := a.start(repo)
	if err != nil {
		return "", err
	}
	p := <-news
	if !p.IsFinal {
		// Most decisions end at once, and the page should not flash "running" for those.
		select {
		case p = <-news:
		case <-time.After(300 * time.Millisecond):
		}
	}
	if p.Error != "" {
		return "", errors.New(p.Error)
	}
	return p.Run, nil
}

// Act reads one action, does it to its end, and writes its progress for as long as anyone listens.
func Act(ctx context.Context, host *job.Host, in io.Reader, out io.Writer) error {
	var a action
	if err := json.NewDecoder(in).Decode(&a); err != nil {
		return err
	}
	tell := func(p progress) { _ = json.NewEncoder(out).Encode(p) }
	var underWay sync.Once
	if a.Kind != actionLand && a.Kind != actionQueue {
		host.Watch = func(event.Event) { underWay.Do(func() { tell(progress{Run: a.runAtWork(host)}) }) }
	}
	p, err := a.do(ctx, host)
	p.IsFinal = true
	if err != nil {
		p.Error = err.Error()
	}
	underWay.Do(func() {})
	tell(p)
	return err
}

// runAtWork is the run that was decided on, or the one that revises it.
func (a action) runAtWork(host *job.Host) string {
	if a.Kind == actionRevise || a.Kind == actionTakeTests {
		for entry, err := range host.Store.Newest() {
			if err == nil && entry.Parent == a.Runs[0].ID {
				return entry.ID
			}
		}
	}
	return a.Runs[0].ID
}

func (a action) do(ctx context.Context, host *job.Host) (progress, error) {
	decide := map[string]func(context.Context, string, job.Decision) (job.Decided, error){
		event.ActionApprove: host.Approve, event.ActionDeny: host.Deny, event.ActionCancel: host.Cancel,
	}[a.Kind]
	if decide != nil {
		// An empty digest would bind to nothing.
		_, err := decide(ctx, a.Runs[0].ID, job.Decision{Note: a.Text, Shown: cmp.Or(a.Runs[0].Shown, "none")})
		return progress{Run: a.Runs[0].ID}, err
	}
	for _, run := range a.Runs {
		_, result, err := readRun(host.Store, run.ID)
		if err != nil {
			return progress{}, err
		}
		if control.Shown(result) != run.Shown {
			return progress{}, control.Changed(run.ID)
		}
		a.Landing.Runs = append(a.Landing.Runs, run.ID)
	}
	switch a.Kind {
	case actionRevise:
		return progressOf(host.Revise(ctx, job.Revision{Run: a.Runs[0].ID, Task: a.Text}))
	case actionTakeTests:
		return progressOf(host.TakeBlindTests(ctx, a.Runs[0].ID, nil))
	case actionLand:
		outcome, err := land.Land(ctx, host, a.Landing)
		return progress{Landing: outcome}, err
	case actionQueue:
		queued, err := queue.Submit(ctx, host, queue.Order{Requests: []job.Request{{Task: a.Text, Set: a.Set}}})
		if err != nil {
			return progress{}, err
		}
		return progress{Run: queued[0].ID}, nil
	}
	return progress{}, fmt.Errorf("%q is no action", a.Kind)
}

func progressOf(ended *job.Ended, err error) (progress, error) {
	if err != nil {
		return progress{}, err
	}
	return progress{Run: ended.Run.ID}, nil
}
