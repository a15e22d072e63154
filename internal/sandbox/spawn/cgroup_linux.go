package spawn

import (
	"bytes"
	"errors"
	"os"
	"path"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
)

const (
	cgroupMount  = "/sys/fs/cgroup"
	cgroupPrefix = "runwarrant-"
)

// Cgroup is the group that an init was born in.
type Cgroup struct {
	// FD is its open folder.
	FD   int
	path string
}

var (
	cgroupCount  atomic.Int64
	cgroupParent = sync.OnceValue(findDelegatedCgroup)
)

// findDelegatedCgroup returns where groups may be made, or "". A group with processes
// can give its children no controllers, so ours go beside the one that we are in.
func findDelegatedCgroup() string {
	const writable = 2
	membership, _ := os.ReadFile("/proc/self/cgroup")
	own, unified := bytes.CutPrefix(bytes.TrimSpace(membership), []byte("0::"))
	if !unified || string(own) == "/" {
		return ""
	}
	parent := path.Join(cgroupMount, path.Dir(string(own)))
	enabled, _ := os.ReadFile(parent + "/cgroup.subtree_control")
	if !bytes.Contains(enabled, []byte("memory")) || !bytes.Contains(enabled, []byte("pids")) || syscall.Access(parent+"/cgroup.procs", writable) != nil {
		return ""
	}
	// Root may write anywhere, so it goes by systemd's mark on what it has handed over.
	if _, err := syscall.Getxattr(parent, "user.delegate", nil); os.Geteuid() == 0 && err != nil {
		return ""
	}
	// A killed supervisor leaves an empty group. One in use cannot be removed.
	siblings, _ := os.ReadDir(parent)
	for _, sibling := range siblings {
		rest, ours := bytes.CutPrefix([]byte(sibling.Name()), []byte(cgroupPrefix))
		owner, _, _ := bytes.Cut(rest, []byte("-"))
		if pid, _ := strconv.Atoi(string(owner)); ours && pid > 0 && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			_ = syscall.Rmdir(path.Join(parent, sibling.Name()))
		}
	}
	return parent
}

// newCgroup returns nil where none is delegated.
func newCgroup() *Cgroup {
	if cgroupParent() == "" {
		return nil
	}
	name := cgroupPrefix + strconv.Itoa(os.Getpid()) + "-" + strconv.FormatInt(cgroupCount.Add(1), 10)
	g := &Cgroup{path: path.Join(cgroupParent(), name)}
	err := syscall.Mkdir(g.path, 0o755)
	if err == nil {
		g.FD, err = syscall.Open(g.path, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	}
	if err != nil {
		return nil
	}
	return g
}

func (g *Cgroup) remove() {
	if g != nil {
		_ = syscall.Close(g.FD)
		_ = syscall.Rmdir(g.path)
	}
}
