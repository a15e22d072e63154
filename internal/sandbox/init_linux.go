package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/runwarrant/runwarrant/internal/sandbox/spawn"
)

// Main becomes the subject of Examine's self-tests when the program was started as one, and otherwise returns.
func Main() {
	if len(os.Args) == 4 && os.Args[0] == subjectPath {
		runSubject(os.Args[1], os.Args[2], os.Args[3])
		os.Exit(0)
	}
}

// A program that was started as a sandbox's init becomes it here, and not in
// Main, so that no launch waits for the packages that are set up after this one.
func init() {
	if len(os.Args) != 1 || os.Args[0] != spawn.Name || os.Getpid() != 1 {
		return
	}
	// Restrictions belong to a thread. This one takes them all on, and starts every child.
	runtime.LockOSThread()
	if err := runInit(); err != nil {
		failure := &report{kind: reportFailed, text: err.Error()}
		errors.As(err, &failure)
		failure.send()
	}
	unix.Exit(0) // The kernel now kills whatever is left in the namespace.
}

// runInit is the life of process 1, in order.
func runInit() error {
	if err := cmp.Or(takeIdentity(), shieldInit()); err != nil {
		return err
	}
	root, err := newRoot()
	if err != nil {
		return err
	}
	// What every sandbox has is put in place while the plan arrives, and its overlays wait for the disk.
	var p *plan
	granted := make(chan error, 1)
	go func() {
		err := raiseLoopback()
		if err == nil {
			openDials()
			p, err = receivePlan()
		}
		if err == nil {
			err = root.openGrants(p)
		}
		granted <- err
	}()
	if err := cmp.Or(root.placeStandardEntries(), <-granted); err != nil {
		return err
	}
	children := &family{plan: p, statuses: map[int]int{}}
	proceed := make(chan struct{})
	go children.obey(proceed)

	// First, so that the supervisor's answer is here when it is needed.
	if err := openNetwork(p); err != nil {
		return err
	}
	if err := root.build(p); err != nil {
		return err
	}
	if slices.Contains(p.stdio[:], ptyStream) {
		if children.terminal, err = openTerminal(); err != nil {
			return err
		}
	}
	if err := confine(p, root); err != nil {
		return err
	}
	root.close()
	if err := unix.Chdir(p.dir); err != nil {
		return pathError("cannot work in", p.dir, err)
	}
	report{kind: reportBuilt}.send()
	<-proceed

	if err := children.startServices(); err != nil {
		return err
	}
	command, err := children.startUnlessStopped()
	if err != nil {
		return err
	}
	report{kind: reportStarted}.send()
	children.awaitEnd(command)
	return nil
}

func receivePlan() (*plan, error) {
	var files []int
	for order := make([]byte, 1); order[0] != orderPlan; {
		_, fds, err := receive(spawn.ControlFD, order)
		if err != nil {
			return nil, fmt.Errorf("cannot receive the sandbox's plan: %w", err)
		}
		files = append(files, fds...)
	}
	file := files[len(files)-1]
	defer closeAll(file)
	var stat unix.Stat_t
	if err := unix.Fstat(file, &stat); err != nil {
		return nil, os.NewSyscallError("fstat", err)
	}
	data := make([]byte, stat.Size)
	if _, err := unix.Pread(file, data, 0); err != nil {
		return nil, os.NewSyscallError("read", err)
	}
	p := &plan{}
	decode(data, files, p.visit)
	if stderr := p.stdio[2]; stderr > 0 {
		_ = unix.Dup3(stderr, 2, 0) // Should init crash, its trace is kept.
	}
	return p, nil
}

// takeIdentity waits until init has a user and a group in its namespace.
func takeIdentity() error {
	var order [1]byte
	if _, _, err := receive(spawn.ControlFD, order[:]); err != nil {
		return fmt.Errorf("cannot hear from the supervisor: %w", err)
	}
	_ = writeAt(unix.AT_FDCWD, "/proc/self/comm", spawn.Name, 0) // Or ps would call it "exe".
	// When the host runs out of memory, the job goes first. Only a dumpable process may say so.
	_ = writeAt(unix.AT_FDCWD, "/proc/self/oom_score_adj", "1000", 0)
	if order[0] == spawn.OrderKeepID {
		return nil
	}
	groups, err := syscall.Getgroups()
	if len(groups) > 0 { // Each of these calls stops every thread.
		err = syscall.Setgroups(nil)
	}
	// The change clears the signal for the supervisor's death. Should that come meanwhile, the socket tells.
	err = cmp.Or(err, syscall.Setgid(spawn.RootsStandIn), syscall.Setuid(spawn.RootsStandIn),
		unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0))
	if err != nil {
		return unavailable(LayerNamespaces, "leave the host's user 0", err)
	}
	return nil
}

// shieldInit puts init and what it holds out of the job's reach.
func shieldInit() error {
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return unavailable(LayerPrivileges, "hide init", err)
	}
	// This covers descriptors that the supervisor's own caller leaked.
	if err := unix.CloseRange(spawn.ControlFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return unavailable(LayerPrivileges, "close descriptors", err)
	}
	// Process 1 gets no signal from its namespace for which it has no handler, so
	// those that Go would die of are reset. Children inherit no ignored signal either.
	var byDefault [4]uint64
	for signal := unix.Signal(1); signal < 32; signal++ {
		if signal != unix.SIGURG {
			_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&byDefault)), 0, 8, 0, 0)
		}
	}
	unix.Umask(0o022)
	return nil
}

// unavailable is the report of a layer that the machine would not give.
func unavailable(layer, action string, err error) error {
	return &report{kind: reportUnavailable, subject: layer, number: int(errnoOf(err)), text: fmt.Sprintf("cannot %s: %v", action, err)}
}

// family is init's children.
type family struct {
	plan     *plan
	terminal int
	// statuses holds the children that init started: running, or how they ended.
	statuses map[int]int
	stopping atomic.Bool
	// paused is how long they have been paused, in nanoseconds.
	paused atomic.Int64
	// starting makes an order to stop come before the command's start or after it.
	starting sync.Mutex
}

const running = -1

// obey follows the supervisor's orders, and ends the sandbox if the supervisor is gone.
func (f *family) obey(proceed chan<- struct{}) {
	for {
		f.awaitOrder()
		var order [1]byte
		n, err := unix.Read(spawn.ControlFD, order[:])
		switch {
		case errors.Is(err, unix.EINTR):
		case n <= 0:
			unix.Exit(1)
		case order[0] == orderProceed:
			close(proceed)
		case order[0] == orderStop:
			f.askToStop()
		}
	}
}

// askToStop asks once: a second signal makes many programs give up tidying.
func (f *family) askToStop() {
	f.starting.Lock()
	defer f.starting.Unlock()
	if !f.stopping.Swap(true) {
		_ = unix.Kill(-1, unix.SIGTERM)
		_ = unix.Kill(-1, unix.SIGCONT)
	}
}

func (f *family) startUnlessStopped() (int, error) {
	f.starting.Lock()
	defer f.starting.Unlock()
	if f.stopping.Load() {
		return 0, errors.New("the sandbox was stopped before the command started")
	}
	return f.startCommand()
}

// reap collects one child, orphans included. It returns 0 if WNOHANG found none dead, and -1 if none is left.
func (f *family) reap(options int) (pid int) {
	var status syscall.WaitStatus
	if retry(func() (err error) { pid, err = syscall.Wait4(-1, &status, options|unix.WALL, nil); return err }) != nil {
		return -1
	}
	if f.statuses[pid] == running && (status.Exited() || status.Signaled()) {
		f.statuses[pid] = exitCode(status)
	}
	return pid
}

// reapDead collects all that have ended, and reports whether any process is left.
func (f *family) reapDead() (othersLive bool) {
	for {
		if pid := f.reap(unix.WNOHANG); pid <= 0 {
			return pid == 0
		}
	}
}

func (f *family) awaitEnd(command int) {
	for f.statuses[command] == running {
		if f.reap(0) < 0 {
			unix.Exit(1)
		}
	}
	end := report{kind: reportExited, number: f.statuses[command]}
	if !f.reapDead() {
		report{kind: reportAlone}.send()
	} else if f.plan.processes > 0 {
		// A shell that can fork no more gives up at once, before the supervisor's next look.
		if proc, err := unix.Open("/proc", openFolder, 0); err == nil && takeCensus(proc).tasks > f.plan.processes {
			end.text = LimitProcesses
		}
	}
	end.send()
	// The others were asked to stop too, and have the rest of the grace period.
	for f.stopping.Load() {
		if f.reap(0) < 0 {
			return
		}
	}
}
