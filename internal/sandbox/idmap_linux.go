package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// unusedID is the host's user and group for the jobs of root. It lies above the
// ranges that useradd and systemd hand out.
const unusedID = 2_000_000_000

// mapSources lets a job of root run as unusedID and still own what it is given.
// It returns the entries with an id-mapped mount for each source. That takes real
// root and file systems that support it; ok is false where it cannot be done.
func mapSources(entries []entry, files *inheritance) (mapped []entry, ok bool) {
	mapped = slices.Clone(entries)
	for i := range mapped {
		e := &mapped[i]
		e.sources = slices.Clone(e.sources)
		for j := range e.sources {
			tree, err := mappedTree(e, j)
			if err != nil {
				return nil, false
			}
			e.sources[j].tree = files.add(tree)
		}
	}
	return mapped, true
}

// mappedTree shows the files of a source's owner as the job's.
func mappedTree(e *entry, index int) (int, error) {
	path, recursive := e.sources[index].path, uint(unix.AT_RECURSIVE)
	owned := path
	if e.kind == kindOverlay {
		if recursive = 0; index == 0 {
			owned = e.upperPath()
		}
	}
	var stat unix.Stat_t
	if err := unix.Stat(owned, &stat); err != nil {
		return -1, err
	}
	tree, err := cloneTree(path, recursive)
	if err != nil {
		return -1, err
	}
	mapping, err := mappingOf([2]uint32{stat.Uid, stat.Gid})
	if err == nil {
		// A clone starts as a peer of the host's mount, and would hand init's mounts back to it.
		attr := unix.MountAttr{Propagation: unix.MS_PRIVATE}
		plain := attr
		attr.Attr_set, attr.Userns_fd = unix.MOUNT_ATTR_IDMAP, uint64(mapping)
		err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|recursive, &attr)
		if err != nil && e.kind == kindBind && !e.writable && stat.Mode&0o004 != 0 {
			// What anyone may read needs no mapping, and should not cost the job its own id.
			err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|recursive, &plain)
		}
	}
	if err != nil {
		closeAll(tree)
		return -1, err
	}
	return tree, nil
}

// writesInPublic reports whether other users of the host can reach what the job
// writes in a bind. There, a set-user-id file of root's would be theirs to run.
func writesInPublic(e entry) bool {
	if e.kind != kindBind || !e.writable || e.private || e.copied {
		return false
	}
	path, err := filepath.EvalSymlinks(e.sources[0].path)
	// The source's own mode does not count: the job can change it.
	for err == nil && path != filepath.Dir(path) {
		path = filepath.Dir(path)
		var stat unix.Stat_t
		if unix.Stat(path, &stat) == nil && stat.Uid == 0 && stat.Mode&0o011 == 0 {
			return false
		}
	}
	return true
}

// mappings are kept for the life of the process, since each takes a child to make.
var mappings = struct {
	sync.Mutex
	byOwner map[[2]uint32]int
}{byOwner: map[[2]uint32]int{}}

func mappingOf(owner [2]uint32) (namespace int, err error) {
	mappings.Lock()
	defer mappings.Unlock()
	namespace, known := mappings.byOwner[owner]
	if !known {
		if namespace, err = newMapping(owner); err == nil {
			mappings.byOwner[owner] = namespace
		}
	}
	return namespace, err
}

// newMapping returns a user namespace that maps the owner to unusedID.
func newMapping(owner [2]uint32) (int, error) {
	// The child has nothing to do. Its namespace can be reached until it is reaped.
	pid, err := syscall.ForkExec(selfPath, []string{initName}, &syscall.ProcAttr{Sys: &syscall.SysProcAttr{Cloneflags: newUser}})
	if err != nil {
		return -1, err
	}
	_ = unix.Kill(pid, unix.SIGKILL)
	defer func() { _ = retry(func() error { _, err := unix.Wait4(pid, nil, 0, nil); return err }) }()
	if err := writeIDMaps(pid, [2]int{int(owner[0]), int(owner[1])}, [2]int{unusedID, unusedID}); err != nil {
		return -1, err
	}
	return unix.Open("/proc/"+strconv.Itoa(pid)+"/ns/user", unix.O_RDONLY|unix.O_CLOEXEC, 0)
}

// writeIDMaps gives the user namespace of a process its one user and group.
func writeIDMaps(pid int, inside, outside [2]int) error {
	for i, name := range []string{"/uid_map", "/gid_map"} {
		if err := writeAt(unix.AT_FDCWD, "/proc/"+strconv.Itoa(pid)+name, fmt.Sprintf("%d %d 1", inside[i], outside[i]), 0); err != nil {
			return err
		}
	}
	return nil
}
