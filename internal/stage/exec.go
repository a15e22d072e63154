package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/machine"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// Command is a person's command, to run in the job's sandbox.
type Command struct {
	// File is the contract; empty means the repository's, if it has one.
	File string
	// Args is the command; empty means a shell.
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Terminal       bool
	// Watch, if set, sees each event.
	Watch func(event.Event)
}

// Exec runs the command and discards its changes.
func Exec(ctx context.Context, m *machine.Machine, cmd Command) (sandbox.Exit, error) {
	p, err := policy.Open(ctx, m, cmd.File, policy.ToExec, contract.Options{})
	if err != nil {
		return sandbox.Exit{}, err
	}
	return ExecUnder(ctx, m, p, cmd)
}

// ExecUnder is Exec, for a contract that is settled.
func ExecUnder(ctx context.Context, m *machine.Machine, p *policy.Policy, cmd Command) (sandbox.Exit, error) {
	u, err := openUnrecorded(ctx, m, p, Work{}, cmd)
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer u.Close()
	return u.Sandboxes.exec(ctx, Tree{}, cmd)
}

// Work is a run's revision, with its change if it has one.
type Work struct {
	Revision, Tree string
	// Packs bring both back.
	Packs []string
	// OwnInputs says that the contract's inputs are the run's copies.
	OwnInputs bool
}

// ExecOn is Exec under that policy, and on that work.
func ExecOn(ctx context.Context, m *machine.Machine, p *policy.Policy, work Work, cmd Command) (sandbox.Exit, error) {
	u, err := openUnrecorded(ctx, m, p, work, cmd)
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer u.Close()
	var change *workspace.Change
	if work.Tree != "" {
		if change, err = u.Snapshot.FromTree(ctx, work.Tree); err != nil {
			return sandbox.Exit{}, err
		}
	}
	tree, err := u.Sandboxes.TreeOf(ctx, change)
	if err != nil {
		return sandbox.Exit{}, err
	}
	return u.Sandboxes.exec(ctx, tree, cmd)
}

func (b *Sandboxes) exec(ctx context.Context, tree Tree, cmd Command) (sandbox.Exit, error) {
	serviceLog := &safetext.Tail{Size: OutputTail}
	s := b.request(policy.Shell)
	s.layers, s.needs.Dependencies, s.serviceLog = tree.layers, tree.dependencies, serviceLog
	if tree.layers == nil {
		s.scratch = b.scratch // Nothing comes after this sandbox, so it needs no folder of its own.
	}
	spec, err := b.spec(s)
	if err != nil {
		return sandbox.Exit{}, err
	}
	spec.Command, spec.Terminal, spec.Grace = cmd.Args, cmd.Terminal, b.contract.Limits.Grace
	if len(cmd.Args) == 0 {
		spec.Command = []string{b.shell()}
	}
	if cmd.Terminal {
		spec.Env = append(spec.Env, "TERM="+cmp.Or(b.machine.Getenv("TERM"), "dumb"))
	}
	spec.Dir = b.startingFolder()
	spec.Stdin, spec.Stdout, spec.Stderr = cmd.Stdin, cmd.Stdout, cmd.Stderr
	// Not at a terminal, where holding back what could start a secret would hide what is typed.
	if len(s.Secrets) > 0 && !cmd.Terminal {
		stdout, stderr := b.redactor.Writer(cmd.Stdout), b.redactor.Writer(cmd.Stderr)
		defer stdout.Close()
		defer stderr.Close()
		spec.Stdout, spec.Stderr = stdout, stderr
	}
	exit, err := b.command(ctx, s, spec)
	if unavailable, ok := errors.AsType[*sandbox.UnavailableError](err); ok {
		err = fmt.Errorf("%w; %s", err, unavailable.Fix)
	} else if _, ok := errors.AsType[*sandbox.ServiceError](err); ok && serviceLog.String() != "" {
		err = fmt.Errorf("%w:\n%s", err, b.redactor.String(strings.TrimSpace(serviceLog.String())))
	}
	return exit, err
}

// shell is the caller's own, if every sandbox has it.
func (b *Sandboxes) shell() string {
	if shell := filepath.Clean(b.machine.Getenv("SHELL")); sandbox.IsSystem(shell) {
		return shell
	}
	return "/bin/sh"
}

// startingFolder is where the caller stands, if that is in the repository.
func (b *Sandboxes) startingFolder() string {
	if dir, err := filepath.EvalSymlinks(b.machine.Dir); err == nil && strings.HasPrefix(dir, b.repo.Root+"/") {
		return dir
	}
	return b.repo.Root
}
