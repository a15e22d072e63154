package spawn

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"syscall"
)

const (
	selfPath = "/proc/self/exe"
	// ControlFD is init's socket to the supervisor, and all that it is started with.
	ControlFD = 3
)

// One of these is the first order on that socket, once init's user and group are
// mapped. With OrderChangeID they are not yet its own.
const (
	OrderKeepID   = 'k'
	OrderChangeID = 'c'
)

// Init is the supervisor's hold on init. When it is dead, so is everything in its namespace.
type Init struct {
	// UID and GID are the host's for it.
	UID, GID int
	// Control and Group, which may be nil, are set once AwaitFork has returned.
	Control int
	Group   *Cgroup
	// Dead is closed once Status is set.
	Dead   chan struct{}
	Status syscall.WaitStatus

	forked chan struct{}
	err    error

	mu  sync.Mutex
	pid int // 0 once it may be another's
}

// spares are the inits that were started before there was work for them, as keys.
var spares sync.Map

// Prepare starts an init for a later Take. Call discard in case none took it.
func Prepare() (discard func()) {
	process := Start(os.Geteuid() == 0)
	spares.Store(process, nil)
	return func() {
		if _, unused := spares.LoadAndDelete(process); unused {
			process.End()
		}
	}
}

// Take gives a prepared init, or starts one.
func Take() *Init {
	for spare := range spares.Range {
		if _, free := spares.LoadAndDelete(spare); free {
			return spare.(*Init)
		}
	}
	return Start(os.Geteuid() == 0)
}

// Start does not wait for the process to exist.
func Start(asUnusedID bool) *Init {
	p := &Init{UID: os.Geteuid(), GID: os.Getegid(), Control: -1, forked: make(chan struct{}), Dead: make(chan struct{})}
	if asUnusedID {
		p.UID, p.GID = UnusedID, UnusedID
	}
	go func() {
		defer close(p.Dead)
		// Pdeathsig follows the thread that forked, so that thread stays until init is dead.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		pid, err := p.fork()
		if p.pid, p.err = pid, err; err == nil {
			p.err = p.giveIdentity()
		}
		close(p.forked)
		if err == nil {
			if asUnusedID {
				_, _ = MappingOf(0, os.Getegid()) // Ready for the caller, who hears of a failure.
			}
			p.reap(pid)
		}
	}()
	return p
}

func (p *Init) fork() (pid int, err error) {
	sockets, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer syscall.Close(sockets[1])
	p.Control = sockets[0]
	const closed = ^uintptr(0)
	attr := &syscall.ProcAttr{
		// The runtime would otherwise keep files of the host's cgroup open.
		Env:   []string{"GOMAXPROCS=2", "GODEBUG=containermaxprocs=0,updatemaxprocs=0"},
		Files: []uintptr{closed, closed, closed, uintptr(sockets[1])},
		Sys:   Namespaces(),
	}
	p.Group = newCgroup()
	if p.Group != nil {
		attr.Sys.UseCgroupFD, attr.Sys.CgroupFD = true, p.Group.FD
	}
	return syscall.ForkExec(selfPath, []string{Name}, attr)
}

// newUser starts a program in a new user namespace. Given the maps to write, Go
// would copy the supervisor's whole address space; without them, the child can borrow it.
const newUser = syscall.CLONE_NEWUSER | syscall.CLONE_VM | syscall.CLONE_VFORK

// Namespaces returns the attributes that put init in new ones.
func Namespaces() *syscall.SysProcAttr {
	const (
		dacOverride, fowner, setgid, setuid, setpcap = 1, 3, 6, 7, 8
		netBindService, netAdmin, netRaw             = 10, 12, 13
		sysPtrace, sysAdmin, sysResource             = 19, 21, 24
	)
	return &syscall.SysProcAttr{
		Cloneflags: newUser | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET |
			syscall.CLONE_NEWIPC | syscall.CLONE_NEWUTS | syscall.CLONE_NEWCGROUP,
		Setsid:    true,
		Pdeathsig: syscall.SIGKILL,
		// Init is not user 0 of its namespace, so only these capabilities outlive its exec.
		AmbientCaps: []uintptr{dacOverride, fowner, setgid, setuid, setpcap, netBindService, netAdmin, netRaw, sysPtrace, sysAdmin, sysResource},
	}
}

// giveIdentity maps init's one user and group, which it waits for.
func (p *Init) giveIdentity() error {
	order := byte(OrderKeepID)
	if p.UID == UnusedID {
		order = OrderChangeID
	} else if err := writeProc(p.pid, "setgroups", "deny"); err != nil {
		return err
	}
	uid, gid := Identity()
	if err := writeIDMaps(p.pid, [2]int{uid, gid}, [2]int{p.UID, p.GID}); err != nil {
		return err
	}
	p.Order(order)
	return nil
}

// AwaitFork tells whether the namespaces could be made.
func (p *Init) AwaitFork() error {
	<-p.forked
	return p.err
}

// awaitDeath leaves the child to be reaped, so that its id is still its own.
func awaitDeath(pid int) {
	const byPID = 1
	for err := error(syscall.EINTR); errors.Is(err, syscall.EINTR); {
		_, _, err = syscall.Syscall6(syscall.SYS_WAITID, byPID, uintptr(pid), 0, syscall.WEXITED|syscall.WNOWAIT, 0, 0)
	}
}

func (p *Init) reap(pid int) {
	awaitDeath(pid)
	p.mu.Lock()
	p.pid = 0
	p.mu.Unlock()
	_, _ = syscall.Wait4(pid, &p.Status, 0, nil)
}

// Kill does not wait.
func (p *Init) Kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pid != 0 {
		_ = syscall.Kill(p.pid, syscall.SIGKILL)
	}
}

// Order sends one byte, if init still runs.
func (p *Init) Order(order byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pid != 0 {
		_ = syscall.Sendto(p.Control, []byte{order}, syscall.MSG_NOSIGNAL|syscall.MSG_DONTWAIT, nil)
	}
}

// End kills init if it still runs, and returns when the namespace is empty.
func (p *Init) End() {
	<-p.forked
	p.Kill()
	<-p.Dead
	if p.Control >= 0 {
		_ = syscall.Close(p.Control)
	}
	p.Group.remove()
}
