// Package stage is the only way into a sandbox. A stage is one process tree in a fresh
// sandbox: setup, a turn of the agent, a check, a local MCP server or a person's command.
//
// Each goes the same way. Its row of the policy's Grants becomes a request, the request a
// sandbox's description (spec.go), and that gets its gateways (gateways.go) and is started.
// When the call returns, nothing of the stage is left running.
//
// A stage writes no result. It returns how it ended, and Seen gives what held the sandboxes
// and what they could reach, for the caller to record.
package stage

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/deps"
	"github.com/runwarrant/runwarrant/internal/ecosystem/all"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/gateway/model"
	"github.com/runwarrant/runwarrant/internal/machine"
	"github.com/runwarrant/runwarrant/internal/overlay"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/redact"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/tidy"
	"github.com/runwarrant/runwarrant/internal/toolchain"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// Options is what the sandboxes of one job have in common.
type Options struct {
	Policy   *policy.Policy
	Secrets  *Secrets
	Snapshot *workspace.Snapshot
	// Scratch is a folder that goes away with the job.
	Scratch  string
	Recorder event.Recorder
	// Run, if there is one, has the copies of the inputs, and takes the logs and the journal.
	Run *store.Run
	// Command is one that will be run besides the contract's.
	Command []string
}

// Sandboxes starts the stages of one job. Several may run at once.
type Sandboxes struct {
	policy   *policy.Policy
	contract *contract.Contract
	repo     *workspace.Repo
	machine  *machine.Machine
	redactor *redact.Redactor
	snapshot *workspace.Snapshot
	scratch  string
	recorder event.Recorder
	run      *store.Run

	tools   *toolchain.Set
	project *deps.Project
	// modelAddresses are those that have answered so far.
	modelAddresses model.Addresses
	// budget is the one that all the agents' turns draw on.
	budget model.Budget
	seen   sharedSeen
}

// Open finds the tools and dependencies that every stage gets. It runs nothing: SetUp comes next.
func Open(ctx context.Context, o Options) (*Sandboxes, error) {
	b := &Sandboxes{
		policy: o.Policy, contract: o.Policy.Contract, repo: o.Policy.Repo, machine: o.Secrets.Machine, redactor: o.Secrets.Redactor,
		snapshot: o.Snapshot, scratch: o.Scratch, recorder: o.Recorder, run: o.Run,
	}
	c, opts := b.contract, b.toolOptions()
	opts.Forbidden = append(opts.Forbidden, b.repo.GitDirs()...)
	project, err := deps.Open(deps.Options{
		Options: opts, ID: b.repo.ID, Scratch: b.scratch,
		// What a stranger's code built is kept apart from the rest, as is what was built with hidden files in sight.
		Tree: b.snapshot.Tree, Variant: c.Risk.Input + "\x00" + strings.Join(c.Sandbox.Hide, "\x00"),
		GitView: b.snapshot.GitView(), View: b.snapshot.View,
		Paths:   func() ([]string, error) { return b.snapshot.Paths(ctx) },
		Ignored: func(paths []string) ([]string, error) { return b.repo.Ignored(ctx, paths) },
		Include: c.Sandbox.Include,
	})
	if err != nil {
		return nil, err
	}
	b.project = project
	opts.Programs = project.Interpreters()
	opts.Needed = func() []string { return policy.NeededPrograms(c, b.snapshot.FS(), o.Command) }
	if b.policy.Agent != nil {
		opts.Programs = append(opts.Programs, b.policy.Agent.Programs()...)
	}
	if b.tools, err = toolchain.Find(opts); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Close gives up the caches. It comes when no stage runs any more.
func (b *Sandboxes) Close() {
	tidy.Trim(b.machine) // First, so that what this job uses is still held.
	b.project.Close()
}

// Folders lists the workspace's dependency folders, which are no part of a change.
func (b *Sandboxes) Folders() []string { return b.project.Folders() }

// tempDir makes an empty folder that goes away with the job.
func (b *Sandboxes) tempDir(purpose string) (string, error) {
	return os.MkdirTemp(b.scratch, purpose+"-")
}

func (b *Sandboxes) toolOptions() toolchain.Options {
	return toolchain.Options{Ecosystems: all.Ecosystems(), Environ: b.machine.Environ, Repo: b.repo.Root, Forbidden: []string{b.machine.Store.Home, b.machine.Store.Cache}, Cache: b.machine.Store.Cache}
}

// command runs a stage that has no agent to its end, and leaves nothing of it behind.
func (b *Sandboxes) command(ctx context.Context, s request, spec sandbox.Spec) (sandbox.Exit, error) {
	defer func() { _ = overlay.RemoveAll(spec.Scratch) }() // The job's scratch folder goes at the end in any case.
	spec.Discard = true
	gateways, err := b.openGateways(ctx, s, &spec, nil)
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer gateways.close()
	box, err := sandbox.Start(ctx, spec)
	if err != nil {
		return sandbox.Exit{}, err
	}
	exit, err := box.Wait()
	b.seen.addControls(box.Controls()...)
	return exit, err
}

// shellLine runs a line for sh in a stage's sandbox.
func (b *Sandboxes) shellLine(ctx context.Context, s request, line string, complete func(*sandbox.Spec)) (sandbox.Exit, error) {
	spec, err := b.spec(s)
	if err != nil {
		return sandbox.Exit{}, err
	}
	spec.Command = []string{"/bin/sh", "-c", line}
	complete(&spec)
	return b.command(ctx, s, spec)
}

// appendTo opens a log in the run's folder.
func (b *Sandboxes) appendTo(name string) (*os.File, error) {
	path := b.run.Path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}
