package sandbox

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/runwarrant/runwarrant/internal/sandbox/spawn"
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

// initProcess is the supervisor's end of the talk with init.
type initProcess struct {
	*spawn.Init
	inbox [3 * maxReportText]byte
}

func (p *initProcess) awaitFork() error {
	if err := p.AwaitFork(); err != nil {
		return diagnose(LayerNamespaces, errnoOf(err), "cannot make namespaces: "+err.Error())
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
		err = cmp.Or(err, send(p.Control, []byte{orderFiles}, fds...))
	}
	if err == nil {
		err = send(p.Control, []byte{orderPlan}, file)
	}
	if errors.Is(err, unix.EPIPE) || errors.Is(err, unix.ECONNRESET) {
		return nil
	}
	return os.NewSyscallError("sendmsg", err)
}

// exitCode is a status as a shell gives it.
func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
