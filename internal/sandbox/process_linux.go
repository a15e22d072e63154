package sandbox

import (
	"cmp"
	"errors"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	selfPath = "/proc/self/exe"
	// initName is argv[0] of init, by which it knows itself.
	initName = "runwarrant-init"
)

// inheritance collects the descriptors that go to init with its plan.
type inheritance struct{ fds []int }

// add takes over fd and returns the number by which the plan names it.
func (in *inheritance) add(fd int) int {
	in.fds = append(in.fds, fd)
	return len(in.fds)
}

func (in *inheritance) close() {
	closeAll(in.fds...)
	in.fds = nil
}

// initProcess is the supervisor's hold on init. When it is dead, so is everything in its namespace.
type initProcess struct {
	// uid and gid are the host's for it.
	uid, gid int

	// forked is closed once err, control and group are set.
	forked  chan struct{}
	err     error
	control int
	group   *cgroup
	inbox   [3 * maxReportText]byte

	dead   chan struct{}
	status unix.WaitStatus

	mu  sync.Mutex
	pid int // 0 once it may be another's
}

// spares are the inits that were started before there was a Spec for them, as keys.
var spares sync.Map

// Prepare starts on the next sandbox while the caller is still working out its Spec,
// which saves a third of the launch. Call discard in case no Start took it.
func Prepare() (discard func()) {
	process := startInit(os.Geteuid() == 0)
	spares.Store(process, nil)
	return func() {
		if _, unused := spares.LoadAndDelete(process); unused {
			process.end()
		}
	}
}

func takeInit() *initProcess {
	for spare := range spares.Range {
		if _, free := spares.LoadAndDelete(spare); free {
			return spare.(*initProcess)
		}
	}
	return startInit(os.Geteuid() == 0)
}

// startInit starts this program again, as process 1 of new namespaces, and does not wait for that.
func startInit(asUnusedID bool) *initProcess {
	p := &initProcess{uid: os.Geteuid(), gid: os.Getegid(), control: -1, forked: make(chan struct{}), dead: make(chan struct{})}
	if asUnusedID {
		p.uid, p.gid = unusedID, unusedID
	}
	go func() {
		defer close(p.dead)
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
				_, _ = mappingOf([2]uint32{0, uint32(os.Getegid())}) // Ready for mapSources, which reports a failure.
			}
			p.reap(pid)
		}
	}()
	return p
}

func (p *initProcess) fork() (pid int, err error) {
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer closeAll(sockets[1])
	p.control = sockets[0]
	const closed = ^uintptr(0)
	attr := &syscall.ProcAttr{
		// The runtime would otherwise keep files of the host's cgroup open.
		Env:   []string{"GOMAXPROCS=2", "GODEBUG=containermaxprocs=0,updatemaxprocs=0"},
		Files: []uintptr{closed, closed, closed, uintptr(sockets[1])},
		Sys:   namespaces(),
	}
	if p.group = newCgroup(); p.group != nil {
		attr.Sys.UseCgroupFD, attr.Sys.CgroupFD = true, p.group.fd
	}
	return syscall.ForkExec(selfPath, []string{initName}, attr)
}

// giveIdentity maps init's one user and group, which it waits for.
func (p *initProcess) giveIdentity() error {
	uid, gid := Identity()
	order := byte(orderKeepID)
	if p.uid == unusedID {
		order = orderChangeID
	} else if err := writeAt(unix.AT_FDCWD, "/proc/"+strconv.Itoa(p.pid)+"/setgroups", "deny", 0); err != nil {
		return err
	}
	if err := writeIDMaps(p.pid, [2]int{uid, gid}, [2]int{p.uid, p.gid}); err != nil {
		return err
	}
	p.order(order)
	return nil
}

func (p *initProcess) awaitFork() error {
	if <-p.forked; p.err != nil {
		return diagnose(LayerNamespaces, errnoOf(p.err), "cannot make namespaces: "+p.err.Error())
	}
	return nil
}

// sendPlan is silent about an init that has died, whose own report says more.
func (p *initProcess) sendPlan(plan *plan, files *inheritance) error {
	file, err := unix.MemfdCreate("plan", unix.MFD_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("memfd_create", err)
	}
	defer closeAll(file)
	_, err = unix.Pwrite(file, encode(plan.visit), 0)
	for fds := range slices.Chunk(files.fds, maxFiles) {
		err = cmp.Or(err, send(p.control, []byte{orderFiles}, fds...))
	}
	if err == nil {
		err = send(p.control, []byte{orderPlan}, file)
	}
	if errors.Is(err, unix.EPIPE) || errors.Is(err, unix.ECONNRESET) {
		return nil
	}
	return os.NewSyscallError("sendmsg", err)
}

// newUser starts a program in a new user namespace. Given the maps to write, Go
// would copy the supervisor's whole address space; without them, the child can borrow it.
const newUser = unix.CLONE_NEWUSER | unix.CLONE_VM | unix.CLONE_VFORK

// namespaces returns the attributes that put init in new ones.
func namespaces() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags: newUser | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
			unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP,
		Setsid:    true,
		Pdeathsig: unix.SIGKILL,
		// Init is not user 0 of its namespace, so only these outlive its exec.
		AmbientCaps: []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_NET_ADMIN, unix.CAP_SETUID, unix.CAP_SETGID,
			unix.CAP_NET_BIND_SERVICE, unix.CAP_NET_RAW, unix.CAP_SETPCAP, unix.CAP_SYS_RESOURCE, unix.CAP_SYS_PTRACE,
		},
	}
}

func (p *initProcess) reap(pid int) {
	_ = retry(func() error { return unix.Waitid(unix.P_PID, pid, nil, unix.WEXITED|unix.WNOWAIT, nil) })
	p.mu.Lock()
	p.pid = 0
	p.mu.Unlock()
	_, _ = unix.Wait4(pid, &p.status, 0, nil)
}

func (p *initProcess) kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pid != 0 {
		_ = unix.Kill(p.pid, unix.SIGKILL)
	}
}

func (p *initProcess) order(order byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pid != 0 {
		_ = unix.Send(p.control, []byte{order}, unix.MSG_NOSIGNAL|unix.MSG_DONTWAIT)
	}
}

// end kills init if it still runs, and returns when the namespace is empty.
func (p *initProcess) end() {
	<-p.forked
	p.kill()
	<-p.dead
	closeAll(p.control)
	p.group.remove()
}

// exitCode is a status as a shell gives it.
func exitCode(status unix.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
