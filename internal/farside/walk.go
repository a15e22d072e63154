package farside

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/job/control"
	"github.com/runwarrant/runwarrant/internal/machine"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/provider"
	"github.com/runwarrant/runwarrant/internal/remote"
	"github.com/runwarrant/runwarrant/internal/store"
)

// walk is the run at work, or a command, which has only stop. The server's lock covers its fields.
type walk struct {
	run    *store.Run
	stop   context.CancelCauseFunc
	events []event.Event
	ended  bool
	err    error
}

// followWalk starts the walk unless it is under way, and sends its events until it ends.
func (s *server) followWalk(ctx context.Context, stream *remote.Stream, order remote.Order) error {
	w, err := s.ensureWalk(order)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { s.update(func() {}) })()
	for sent, ended := 0, false; !ended; {
		var news []event.Event
		// A signal ends the context too, and then the walk, whose end the near side must hear of.
		isGone := func() bool { return ctx.Err() != nil && s.ctx.Err() == nil }
		s.await(func() bool {
			news, ended = w.events[sent:], w.ended
			return len(news) > 0 || ended || isGone()
		})
		if isGone() {
			return ctx.Err()
		}
		sent += len(news)
		for _, e := range news {
			if e.Seq != 0 && e.Seq <= order.Seen {
				continue
			}
			if err := stream.Send(remote.Progress{Event: &e}); err != nil {
				return err
			}
		}
	}
	if w.err != nil {
		return w.err
	}
	return stream.Send(remote.Progress{Ended: true, Unstored: w.run.HasUnfrozen()})
}

func (s *server) ensureWalk(order remote.Order) (*walk, error) {
	run, err := s.machine.Store.Find(s.run)
	if errors.Is(err, store.ErrNotFound) {
		return nil, event.Reason{Code: event.CodeBadReturn, Verdict: event.Unverified,
			Message: "the far machine no longer has the run, so what was done there is lost",
			Fix:     "`runwarrant resume " + s.run + "` does that part again"}
	} else if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancelCause(s.ctx)
	fresh := &walk{run: run, stop: stop}
	var w *walk
	s.update(func() {
		if s.walk == nil {
			s.walk = fresh
		}
		w = s.walk
	})
	if order.Stop != nil {
		w.stop(*order.Stop)
	}
	if w == fresh {
		s.spawn(func() {
			err := s.walkRun(ctx, w, order)
			s.update(func() { w.ended, w.err = true, err })
		})
	}
	return w, nil
}

func (s *server) walkRun(ctx context.Context, w *walk, order remote.Order) error {
	host := &job.Host{Machine: s.machineFor(order.Caller)}
	host.Watch = func(e event.Event) { s.update(func() { w.events = append(w.events, e) }) }
	if order.Attended {
		// The near side asks the person, and their answer comes as a decision.
		host.Confirm = func(ctx context.Context, _ string) (bool, error) {
			<-ctx.Done()
			return false, ctx.Err()
		}
	}
	leave, err := s.waitUntilFree(ctx, order.Alone, host.Watch)
	if err != nil {
		return err
	}
	defer leave()
	return host.Visit(ctx, w.run, s.repo(), order)
}

// waitUntilFree returns once the machine has room for the job, or the job is stopped.
func (s *server) waitUntilFree(ctx context.Context, alone bool, watch func(event.Event)) (leave func(), err error) {
	lock := flock.New(s.folders.path("machine.lock"))
	try, message := lock.TryRLock, "waiting for a high-risk job that has the machine to itself"
	if alone {
		try, message = lock.TryLock, "waiting for the machine's other jobs to end"
	}
	for told := false; ctx.Err() == nil; told = true {
		if got, err := try(); got || err != nil {
			return func() { _ = lock.Close() }, err
		}
		if !told {
			watch(event.Event{Kind: event.KindNote, Message: message})
		}
		time.Sleep(100 * time.Millisecond)
	}
	return func() {}, nil
}

// machineFor is this machine as the caller's job sees it: with their secrets, instructions and skills, and not this account's.
func (s *server) machineFor(caller remote.Caller) *machine.Machine {
	m, own := new(*s.machine), s.machine.Config
	m.Config = &contract.UserConfig{Path: own.Path, CacheSize: own.CacheSize, Secrets: map[string]contract.SecretSource{}}
	m.Config.Instructions, _ = filepath.Glob(s.extras(remote.ExtraInstructions, "*", "*"))
	if skills, _ := filepath.Glob(s.extras(remote.ExtraSkills, "*")); len(skills) > 0 {
		m.Config.Skills = []string{s.extras(remote.ExtraSkills)}
	}
	m.Environ = slices.Clone(m.Environ)
	if caller.Relayed {
		m.ReachModel = s.reachModel
		m.Environ = slices.DeleteFunc(m.Environ, func(variable string) bool {
			name, _, _ := strings.Cut(variable, "=")
			return provider.OwnsVariable(name) || slices.Contains(provider.ModelVariables(), name)
		})
	}
	for name, source := range own.Secrets {
		if !caller.Relayed && provider.OwnsVariable(name) {
			m.Config.Secrets[name] = source
		}
	}
	m.Environ = slices.Concat(m.Environ, caller.Variables, []string{machine.OnVariable + "=" + machine.Here})
	return m
}

// underWay waits for the walk, since a call about it can overtake the one that starts it. It is nil if the connection ends first.
func (s *server) underWay(ctx context.Context) (w *walk) {
	defer context.AfterFunc(ctx, func() { s.update(func() {}) })()
	s.await(func() bool {
		w = s.walk
		return w != nil || ctx.Err() != nil
	})
	return w
}

func (s *server) stopWalk(ctx context.Context, stream *remote.Stream, reason event.Reason) error {
	if w := s.underWay(ctx); w != nil {
		w.stop(reason)
	}
	return stream.Send(nil)
}

func (s *server) decide(ctx context.Context, stream *remote.Stream, decision event.Decision) error {
	w := s.underWay(ctx)
	if w == nil {
		return ctx.Err()
	}
	recorded, err := control.Send(w.run.Scratch, decision)
	if err != nil {
		return err
	}
	return stream.Send(recorded)
}

func (s *server) tellRuntime(ctx context.Context, stream *remote.Stream, question remote.RuntimeQuestion) error {
	runtime, err := policy.FarRuntime(ctx, s.machine, *question.Policy, question.WithAgent)
	if err != nil {
		return err
	}
	return stream.Send(runtime)
}

func (s *server) tellReady(ctx context.Context, stream *remote.Stream, agent contract.Agent) error {
	host := &job.Host{Machine: s.machineFor(remote.Caller{})}
	if err := host.CanPay(ctx, agent); err != nil {
		return err
	}
	return stream.Send(nil)
}
