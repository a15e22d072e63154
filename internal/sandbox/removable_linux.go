package sandbox

import (
	"slices"

	"golang.org/x/sys/unix"
)

// The kernel answers EBUSY to removing a mount point, which breaks rm -rf node_modules.
// So init sees each removal of a folder first, detaches a removable mount that has been
// emptied, and lets the call go on to the folder beneath it.

// removable holds the device and inode of each such mount's top folder, which outlast a move.
type removable [][2]uint64

func (r *root) removable() (mounts removable) {
	for _, n := range r.mounted {
		var stat unix.Stat_t
		if n.removable && unix.Fstat(n.tree, &stat) == nil {
			mounts = append(mounts, [2]uint64{stat.Dev, stat.Ino})
		}
	}
	return mounts
}

// serve readies a call that names a removable mount, or gives the error that its caller knows how to get past.
func (mounts removable) serve(call *notification) unix.Errno {
	if len(mounts) == 0 {
		return 0
	}
	a := call.arguments()
	parent, name := locate(int(call.pid), int32(a[0]), a[1])
	defer closeAll(parent)
	// By descriptor from here, so that what is detached is what was looked at.
	top, err := unix.Openat(parent, name, openPath|unix.O_NOFOLLOW, 0)
	defer closeAll(top)
	var stat unix.Stat_t
	if err != nil || unix.Fstat(top, &stat) != nil || !slices.Contains(mounts, [2]uint64{stat.Dev, stat.Ino}) {
		return 0
	}
	if !call.removes() {
		return unix.EXDEV // mv then copies the folder and removes it.
	}
	if len(namesAt(top, ".")) > 0 {
		return unix.ENOTEMPTY
	}
	_ = unix.Unmount(fdPath(top), unix.MNT_DETACH) // If not, the call fails.
	return 0
}
