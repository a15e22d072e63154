package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/sandbox/spawn"
)

const defaultServiceTimeout = time.Minute

// Box is a running sandbox. Its methods may be called from any goroutine.
type Box struct {
	layout    *layout
	init      *initProcess
	streams   *streams
	watch     *watch
	listeners map[string]net.Listener
	resolver  net.PacketConn
	dials     *dials
	// stopBeats ends the heartbeat, without which init pauses the sandbox.
	stopBeats func()
	controls  []event.Control

	done chan struct{}
	exit Exit
	err  error
}

// Start builds a sandbox and returns once the command runs in it. The end of ctx
// stops everything inside. Beside plain errors it gives an
// *UnavailableError, a *CommandError or a *ServiceError.
func Start(ctx context.Context, spec Spec) (*Box, error) {
	process := spawn.Take()
	layout, err := newLayout(&spec)
	if err != nil {
		process.End()
		return nil, err
	}
	for ; ; process = spawn.Take() {
		b := &Box{layout: layout, init: &initProcess{Init: process}, listeners: map[string]net.Listener{}, done: make(chan struct{})}
		err := b.launch(ctx, &spec)
		if err == nil {
			go b.supervise(ctx, spec.Grace, spec.Discard)
			return b, nil
		}
		var refusal *report
		if errors.As(err, &refusal) && refusal.kind == reportOverlayRefused {
			err = layout.copyInstead(ctx, refusal.number)
		}
		if err != nil {
			_ = layout.close(false)
			return nil, err
		}
	}
}

func (b *Box) launch(ctx context.Context, spec *Spec) (err error) {
	b.streams = &streams{outputs: map[int]io.Writer{}}
	b.watch, b.stopBeats = newWatch(spec.Limits, b.layout), func() {}
	defer func() {
		if err != nil {
			_ = b.release(ctx)
			b.err = err
			close(b.done)
		}
	}()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := cmp.Or(b.layout.renewWorkFolders(), b.layout.noteUnfinished()); err != nil {
		return err
	}
	if err := b.instruct(spec); err != nil {
		return err
	}
	b.stopBeats = onEachBeat(func() { b.init.Order(orderBeat) })
	// With its grace, since the command runs a moment before we hear of that.
	defer context.AfterFunc(ctx, func() { b.Stop(spec.Grace) })()
	if err := b.awaitStart(spec); err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}
	b.streams.feed(spec.Stdin)
	return nil
}

// instruct gives init its plan.
func (b *Box) instruct(spec *Spec) error {
	var files inheritance
	defer files.close()
	entries := b.layout.entries
	if b.init.UID == spawn.UnusedID {
		if mapped, ok := mapSources(entries, &files); ok && b.init.awaitFork() == nil {
			entries = mapped
		} else {
			files.close()
			b.init.End()
			b.init.Init = spawn.Start(false)
		}
	}
	if index, found := b.layout.unfitOverlay(b.init.UID == spawn.UnusedID); found {
		return &report{kind: reportOverlayRefused, number: index}
	}
	b.controls = append(b.controls, namespacesControl(b.init.UID))
	p := &plan{
		command: spec.Command, env: environment(spec, b.layout.home), dir: cmp.Or(spec.Dir, b.layout.home), home: b.layout.home,
		entries: entries, listen: listenAddresses(spec), resolver: spec.Resolver, nested: spec.Nested, processes: spec.Limits.Processes,
		noSetID: os.Geteuid() == 0 && slices.ContainsFunc(entries, writesInPublic),
	}
	b.streams.files, b.streams.unusedID = &files, b.init.UID == spawn.UnusedID
	p.stdio = b.streams.connect(spec)
	if spec.Observe != nil {
		p.observeDir, p.observeTo = spec.Observe.Dir, b.streams.output(spec.Observe)
	}
	for _, s := range spec.Services {
		timeout := int(cmp.Or(s.Timeout, defaultServiceTimeout).Milliseconds())
		p.services = append(p.services, plannedService{s.Name, s.Run, s.Ready, timeout, b.streams.output(s.Log)})
	}
	if err := cmp.Or(b.init.awaitFork(), b.streams.setupErr); err != nil {
		return err
	}
	if group := (*cgroup)(b.init.Group); group.hold(spec.Limits) {
		b.watch.group = group
	}
	return b.init.sendPlan(p, &files)
}

// awaitStart acts on init's reports until the command runs or cannot.
func (b *Box) awaitStart(spec *Spec) error {
	for {
		r, fd, err := b.init.nextReport()
		if errors.Is(err, io.EOF) {
			<-b.init.Dead
			if limit := b.watch.finish(); limit != "" {
				return fmt.Errorf("the sandbox passed its %s limit before the command started", limit)
			}
			return fmt.Errorf("the sandbox ended with status %d before the command started", exitCode(b.init.Status))
		}
		if err != nil {
			return fmt.Errorf("cannot hear from the sandbox: %w", err)
		}
		if r.kind == reportStarted {
			return nil
		}
		if err := b.handle(spec, r, fd); err != nil {
			return err
		}
	}
}

func (b *Box) handle(spec *Spec, r report, fd int) error {
	switch r.kind {
	case reportListener:
		listener, err := adopt(fd, net.FileListener)
		if err != nil {
			return err
		}
		b.listeners[r.subject] = listener
	case reportResolver:
		var err error
		b.resolver, err = adopt(fd, net.FilePacketConn)
		return err
	case reportDials:
		b.dials = watchDials(fd, spec)
	case reportProc:
		b.watch.proc = fd
	case reportSegments:
		b.watch.segments = fd
	case reportTmpfs:
		b.watch.tmpfs = append(b.watch.tmpfs, fd)
	case reportTerminal:
		if err := b.streams.attachTerminal(fd, spec); err != nil {
			return err
		}
		b.init.Order(orderProceed)
	case reportMountPoint:
		b.layout.mountPoints = append(b.layout.mountPoints, r)
	case reportControl:
		b.controls = append(b.controls, event.Control{Name: r.subject, Strength: event.Enforced, Detail: r.text})
	case reportListening:
		if spec.Listening != nil {
			if err := spec.Listening(b); err != nil {
				return err
			}
		}
		if !spec.Terminal {
			b.init.Order(orderProceed)
		}
	case reportBuilt:
		b.watch.start(b.init.Kill)
	case reportUnavailable:
		return diagnose(r.subject, unix.Errno(r.number), r.text)
	case reportBadCommand:
		return &CommandError{Command: spec.Command[0], Cause: r.text, NotFound: unix.Errno(r.number) == unix.ENOENT}
	case reportBadService:
		return &ServiceError{Name: r.subject, Cause: r.text}
	default:
		return &r
	}
	return nil
}

// supervise waits for the command's end, and then for everything else's.
func (b *Box) supervise(ctx context.Context, grace time.Duration, discard bool) {
	defer close(b.done)
	defer context.AfterFunc(ctx, func() { b.Stop(grace) })()
	r, _, err := b.init.nextReport()
	if r.kind == reportAlone {
		// This need not wait for the kernel to take the namespaces down.
		if discard && len(b.layout.kept) == 0 && b.watch.finish() == "" {
			b.layout.discard()
		} else {
			b.layout.removeWorkFolders()
		}
		r, _, err = b.init.nextReport()
	}
	<-b.init.Dead
	b.exit = Exit{Code: exitCode(b.init.Status), Limit: b.watch.finish()}
	if err == nil && r.kind == reportExited {
		b.exit = Exit{Code: r.number, Limit: cmp.Or(b.exit.Limit, r.text)}
	} else if !b.init.Status.Signaled() {
		b.err = fmt.Errorf("the sandbox's init failed with status %d", b.exit.Code)
	}
	if b.exit.Limit != "" && b.exit.Code == 0 {
		b.exit.Code = 128 + int(unix.SIGKILL) // Whether a look came in time must not decide success.
	}
	b.err = errors.Join(b.err, b.release(ctx), b.layout.close(true))
}

// release ends the sandbox and gives back what the supervisor held for it.
func (b *Box) release(ctx context.Context) error {
	b.stopBeats()
	b.watch.close()
	b.init.End()
	b.dials.close()
	for _, listener := range b.listeners {
		_ = listener.Close()
	}
	if b.resolver != nil {
		_ = b.resolver.Close()
	}
	return b.streams.drain(ctx)
}

// Listener returns the listener on a port of Spec.Listen. It is closed when the sandbox ends.
func (b *Box) Listener(port int) net.Listener { return b.ListenerAt(loopback(port)) }

// ListenerAt is Listener for an address of Spec.ListenAt.
func (b *Box) ListenerAt(address netip.AddrPort) net.Listener { return b.listeners[address.String()] }

// Resolver returns the socket that the sandbox's DNS queries arrive at, if Spec.Resolver is set.
func (b *Box) Resolver() net.PacketConn { return b.resolver }

// Stop sends SIGTERM to every process inside, and kills those that are left after grace.
// It returns when all are dead.
func (b *Box) Stop(grace time.Duration) {
	if grace > 0 {
		b.init.Order(orderStop)
	}
	defer time.AfterFunc(grace, b.init.Kill).Stop()
	<-b.init.Dead
}

// Wait returns when the command has ended, every other process inside is dead, the
// output is delivered and each Upper is complete. A sandbox that was killed exits 137.
func (b *Box) Wait() (Exit, error) {
	<-b.done
	return b.exit, b.err
}

// Controls lists the layers that hold this sandbox.
func (b *Box) Controls() []event.Control {
	return append(b.controls[:len(b.controls):len(b.controls)], b.watch.controls(b.init.UID)...)
}

func namespacesControl(hostUID int) event.Control {
	detail := "user, mount, process, network, IPC, host name and cgroup; "
	switch hostUID {
	case spawn.UnusedID:
		detail += "an unused user id on the host"
	case 0:
		detail += "the caller's user id 0 on the host, since its files could not be id-mapped"
	default:
		detail += "the caller's user id on the host"
	}
	return event.Control{Name: LayerNamespaces, Strength: event.Enforced, Detail: detail}
}
