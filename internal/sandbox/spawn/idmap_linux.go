package spawn

import (
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"unsafe"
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

// cloneAndExit makes a child that ends at once, and returns its id or the negated
// errno. It is assembly because the child is on the caller's stack, and may not touch it.
func cloneAndExit(flags uintptr) int

// cloneWithoutSignals keeps Go's handlers from running in that child.
func cloneWithoutSignals(flags uintptr) int {
	const setMask = 2
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	all, before := ^uint64(0), uint64(0)
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, setMask, uintptr(unsafe.Pointer(&all)), uintptr(unsafe.Pointer(&before)), 8, 0, 0)
	pid := cloneAndExit(flags)
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, setMask, uintptr(unsafe.Pointer(&before)), 0, 8, 0, 0)
	return pid
}

func newMapping(owner [2]int) (int, error) {
	pid := cloneWithoutSignals(newUser | syscall.CLONE_FILES | uintptr(syscall.SIGCHLD))
	if pid < 0 {
		return -1, syscall.Errno(-pid)
	}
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
