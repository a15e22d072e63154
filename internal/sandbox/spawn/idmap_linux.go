package spawn

import (
	"os"
	"strconv"
	"sync"
	"syscall"
)

// UnusedID is the host's user and group for the jobs of root. It lies above the
// ranges that useradd and systemd hand out.
const UnusedID = 2_000_000_000

// mappings are kept for the life of the process, since each takes a child to make.
var mappings = struct {
	sync.Mutex
	byOwner map[[2]int]int
}{byOwner: map[[2]int]int{}}

// MappingOf returns an open user namespace that maps the user and group to UnusedID.
func MappingOf(uid, gid int) (namespace int, err error) {
	mappings.Lock()
	defer mappings.Unlock()
	owner := [2]int{uid, gid}
	namespace, known := mappings.byOwner[owner]
	if !known {
		if namespace, err = newMapping(owner); err == nil {
			mappings.byOwner[owner] = namespace
		}
	}
	return namespace, err
}

// placeholderName is argv[0] of a process that exists only so that its user namespace does.
const placeholderName = "runwarrant-userns"

func init() {
	if len(os.Args) == 1 && os.Args[0] == placeholderName {
		os.Exit(0) // It gets here only if it could not be held, and is not killed first.
	}
}

// startPlaceholder starts it as a traced child if isHeld, which stops before its first instruction.
func startPlaceholder(isHeld bool) (pid int, err error) {
	attr := &syscall.ProcAttr{Sys: &syscall.SysProcAttr{Cloneflags: newUser, Ptrace: isHeld}}
	return syscall.ForkExec(selfPath, []string{placeholderName}, attr)
}

func newMapping(owner [2]int) (int, error) {
	// Left to run, it would take a core from the launch to start the whole program for nothing.
	pid, err := startPlaceholder(true)
	if err != nil { // The machine forbids tracing, or a debugger already does it.
		pid, err = startPlaceholder(false)
	}
	if err != nil {
		return -1, err
	}
	_ = syscall.Kill(pid, syscall.SIGKILL)
	// Its namespace can be reached until it is reaped.
	awaitDeath(pid)
	defer func() { _, _ = syscall.Wait4(pid, nil, 0, nil) }()
	if err := writeIDMaps(pid, owner, [2]int{UnusedID, UnusedID}); err != nil {
		return -1, err
	}
	return syscall.Open(procPath(pid, "ns/user"), syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
}

// writeIDMaps gives the user namespace of a process its one user and group.
func writeIDMaps(pid int, inside, outside [2]int) error {
	for i, name := range []string{"uid_map", "gid_map"} {
		if err := writeProc(pid, name, strconv.Itoa(inside[i])+" "+strconv.Itoa(outside[i])+" 1"); err != nil {
			return err
		}
	}
	return nil
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func writeProc(pid int, name, text string) error {
	return os.WriteFile(procPath(pid, name), []byte(text), 0)
}
