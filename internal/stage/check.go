package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/deps"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/verify"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// Run runs one check, for the verifier.
func (b *Sandboxes) Run(ctx context.Context, launch verify.Launch) (sandbox.Exit, error) {
	check := launch.Check
	s := b.request(policy.Check(check))
	s.layers, s.out, s.serviceLog = launch.Layers, launch.Out, launch.ServiceLog
	return b.runCheck(ctx, s, launch, func(spec *sandbox.Spec) {
		if launch.Starting != nil {
			launch.Starting()
		}
		spec.Command, spec.Stdout, spec.Stderr = []string{"/bin/sh", "-c", launch.Command}, launch.Stdout, launch.Stderr
		spec.Observe = launch.Observe
		spec.Mounts = slices.Concat(spec.Mounts, launch.Mounts, socketMounts(s.Sockets))
		b.seen.addPossibleEffects("host_path", s.Sockets)
		if service := check.Service; service != nil {
			spec.Services = append(spec.Services, sandbox.Service{
				Name: check.Name, Run: service.Run, Ready: service.Ready, Timeout: cmp.Or(launch.ServiceTimeout, check.Timeout), Log: launch.ServiceLog,
			})
		}
	})
}

// Prepare gets the dependencies of a change ahead of its checks, whose time limits are their own.
// If that fails, the checks will say so.
func (b *Sandboxes) Prepare(ctx context.Context, change *workspace.Change) {
	_, _ = b.dependenciesOf(ctx, change)
}

// runCheck runs one check with the dependencies of its tree, and keeps the caches of one that may warm them.
func (b *Sandboxes) runCheck(ctx context.Context, s request, launch verify.Launch, complete func(*sandbox.Spec)) (exit sandbox.Exit, err error) {
	s.needs.IsCheck = true
	if s.needs.Dependencies, err = b.dependenciesOf(ctx, launch.Change); err != nil {
		return exit, err
	}
	if launch.Part != nil {
		s.needs.Dependencies, err = b.project.DependenciesOfPart(ctx, s.needs.Dependencies, launch.Part)
		// Setup works on the whole change, so it is this part that does not build.
		if failure, failed := errors.AsType[deps.Failure](err); failed {
			_, err = fmt.Fprintf(launch.Stderr, "%s\n%s\n", verify.SetupFailed, failure.Detail)
			return sandbox.Exit{Code: 1}, err
		} else if err != nil {
			return exit, err
		}
	}
	b.shareStandardLibrary(ctx)
	if launch.Warm && len(s.layers)+len(s.Network)+len(s.Secrets) == 0 {
		dir, err := b.tempDir("warm")
		if err == nil {
			s.needs.Writes, err = deps.NewWrites(dir)
		}
		if err != nil {
			return exit, err
		}
	}
	s.needs.Built = launch.Built
	if launch.KeepBuilt != "" {
		s.needs.Writes = &deps.Writes{Home: launch.KeepBuilt + ".home"}
	}
	spec, err := b.spec(s)
	if err != nil {
		return exit, err
	}
	complete(&spec)
	explain := b.project.Watch(s.needs.Dependencies, &spec)
	if exit, err = b.command(ctx, s, spec); err != nil || ctx.Err() != nil || exit.Limit != "" {
		return exit, err
	}
	err = explain(launch.Check.Name, exit.Code != 0)
	// Only the speed of later runs depends on what is kept.
	switch {
	case s.needs.Writes == nil || err != nil:
	case launch.KeepBuilt != "":
		_ = b.project.TakeBuilds(s.needs.Writes.Home, launch.KeepBuilt)
	default:
		_ = b.project.Keep(*s.needs.Writes)
	}
	return exit, err
}

// shareStandardLibrary gives the project a sandbox that holds only the caller's tools.
func (b *Sandboxes) shareStandardLibrary(ctx context.Context) {
	checks, _ := variables(b.machine, b.contract.Sandbox.Env, nil)
	for _, check := range b.contract.Verify.Checks {
		checks = append(checks, check.Run)
	}
	b.project.ShareStandardLibrary(ctx, strings.Join(checks, "\n"), func(command []string, home sandbox.Mount) bool {
		s := b.request(policy.Offline)
		spec, err := b.baseSpec(s)
		if err != nil {
			return false
		}
		spec.Command, spec.Dir, spec.Nested, spec.Mounts = command, "/tmp", false, append(spec.Mounts, home)
		exit, err := b.command(ctx, s, spec)
		return err == nil && exit.Code == 0
	})
}
