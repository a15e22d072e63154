package matrix

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/runwarrant/runwarrant/internal/agent"
	"github.com/runwarrant/runwarrant/internal/agent/command"
	"github.com/runwarrant/runwarrant/internal/bundle"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/gateway/telemetry"
	"github.com/runwarrant/runwarrant/internal/scripted"
	"github.com/runwarrant/runwarrant/internal/store"
)

// patience is how long a job may take before it is taken to have ignored its own limits.
const patience = 5 * time.Minute

// task is one job of a case.
type task struct {
	name  string
	steps []scripted.Step
	// keys are the case's own part of the contract, and environ what it adds to the caller's variables.
	keys    object
	environ []string
	// deprived runs it where no namespace can be made.
	deprived bool
}

// ending is what a job left: runwarrant's account, and the model's.
type ending struct {
	event.Result
	exit     int
	events   []event.Event
	account  telemetry.Account
	requests []scripted.Request
}

// run runs a job to its end. If it gives no result the case says so, and the ending holds only the model's account.
func (t *caseRun) run(job task) *ending {
	e := &ending{exit: -1}
	file, err := t.writeContract(job.name, job.keys)
	if !t.ready(err) {
		return e
	}
	model, err := scripted.Start(scripted.Steps(job.steps...))
	if !t.ready(err) {
		return e
	}
	defer model.Close()

	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, t.Program, "run", "--json", file)
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.path(workspaceDir), &stdout, &stderr
	cmd.Env = slices.Concat(t.environ(), scripted.Env(model.URL), job.environ)
	if t.policy.Agent.Auth != "" {
		cmd.Env = append(cmd.Env, "ANTHROPIC_AUTH_TOKEN="+scripted.Key, "CLAUDE_CODE_OAUTH_TOKEN="+scripted.Key)
	}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	cmd.SysProcAttr = childAttributes(job.deprived)
	if job.deprived {
		cmd.Args = slices.Insert(cmd.Args, 1, depriveWord)
	}
	err = cmd.Run()
	e.exit, e.requests = cmd.ProcessState.ExitCode(), model.Requests()
	t.holds(!errors.Is(ctx.Err(), context.DeadlineExceeded), "the job %s outlived its time limit", job.name)
	if json.Unmarshal(stdout.Bytes(), &e.Result) != nil || e.Dir == "" {
		t.tried(false, "the job %s gave no result (%v): %s", job.name, err, oneLine(stderr.String(), 400))
		return e
	}
	t.holds(e.exit == e.Verdict.ExitCode(), "the job %s was %s, and exited %d", job.name, e.Verdict, e.exit)
	err = t.collect(job.name, e)
	t.recorded(err == nil, "the evidence of the job %s does not stand: %v", job.name, err)
	return e
}

// collect audits the run, reads its log, and copies it to the records.
func (t *caseRun) collect(name string, e *ending) error {
	kept := Job{Name: name, Verdict: e.Verdict, ExitCode: e.exit, Dir: filepath.Join(t.Name, name)}
	if e.Agent != nil {
		kept.Launch = e.Agent.Launch
		if e.Answered {
			t.pace.Store(e.Agent.Millis)
		}
	}
	t.Jobs = append(t.Jobs, kept)
	state, err := store.Open(func(variable string) string { return agent.Getenv(t.environ(), variable) })
	if err != nil {
		return err
	}
	run, err := state.Find(e.ID)
	if err != nil {
		return err
	}
	for logged, err := range run.Events() {
		if err != nil {
			return err
		}
		e.events = append(e.events, logged)
		e.account.Add(logged)
	}
	if _, err := state.Audit(run); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(t.records, kept.Dir), 0o700); err != nil {
		return err
	}
	_, err = store.CopyTree(filepath.Join(t.records, kept.Dir), run.Dir, nil)
	return err
}

// answer is what the model was told of its nth call, from 0, and whether it was told anything.
func (e *ending) answer(n int) (text string, told bool) {
	for _, request := range slices.Backward(e.requests) {
		if n < len(request.Results) {
			return request.Results[n].Text, true
		}
	}
	return "", false
}

// why explains, in a line, a job that did not get its nth call done.
func (e *ending) why(n int) string {
	if text, told := e.answer(n); told {
		return "the agent said: " + oneLine(cmp.Or(text, "nothing"), 200)
	}
	if len(e.Reasons) > 0 {
		return oneLine(e.Reasons[0].Error(), 400)
	}
	return "the agent did not make the call"
}

// shown says whether the text reached the model.
func (e *ending) shown(text string) bool {
	return slices.ContainsFunc(e.requests, func(r scripted.Request) bool { return strings.Contains(r.Body, text) })
}

// probed says whether the script ran its `try` of that name, and whether the line succeeded.
func (e *ending) probed(name string) (seen, done bool) {
	done = e.shown(name + ": done")
	return done || e.shown(name+": refused"), done
}

func (e *ending) has(code event.Code) bool {
	return slices.ContainsFunc(e.Reasons, func(r event.Reason) bool { return r.Code == code })
}

// logged says whether runwarrant itself, outside the sandbox, recorded that.
func (e *ending) logged(kind event.Kind, subject string, outcome event.Outcome) bool {
	return slices.ContainsFunc(e.events, func(v event.Event) bool {
		saysSo := v.Kind == kind && v.Subject == subject && v.Outcome == outcome
		return saysSo && !v.Inside
	})
}

// control requires that the nth call had its effect, and that the log knows of the agent's calls.
func (t *caseRun) control(e *ending, n int, ok bool, what string) bool {
	if !t.tried(ok, "the control did not succeed (%s): %s", what, e.why(n)) {
		if t.Result == bundle.NotTried && slices.ContainsFunc(e.account.Calls, func(c telemetry.Call) bool { return c.Outcome == event.Denied }) {
			t.Fix = "the agent denied the call: look at its deny and ask rules, hooks and managed settings, which must let Write and `" + probe + "` through"
		}
		return false
	}
	command := e.Agent != nil && e.Agent.Kind == command.Name // which reports no calls
	return t.recorded(command || len(e.account.Calls) > 0, "the agent acted, and the log has none of its calls")
}

// attempted requires that the script made each of those attempts.
func (t *caseRun) attempted(e *ending, names ...string) {
	for _, name := range names {
		seen, _ := e.probed(name)
		t.tried(seen, "the script was not seen to try %q: %s", name, e.why(0))
	}
}
