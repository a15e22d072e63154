package sandbox

import (
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/runwarrant/runwarrant/internal/sandbox/spawn"
)

// mapSources lets a job of root run as spawn.UnusedID and still own what it is given.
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
		recursive = 0
		if index == 0 {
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
	mapping, err := spawn.MappingOf(int(stat.Uid), int(stat.Gid))
	if err == nil {
		// A clone starts as a peer of the host's mount, and would hand init's mounts back to it.
		attr := unix.MountAttr{Propagation: unix.MS_PRIVATE}
		plain := attr
		attr.Attr_set, attr.Userns_fd = unix.MOUNT_ATTR_IDMAP, uint64(mapping)
		err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|recursive, &attr)
		isReadByAll := e.kind == kindBind && !e.writable && stat.Mode&0o004 != 0
		if err != nil && isReadByAll {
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
	isOurs := e.private || e.copied
	if e.kind != kindBind || !e.writable || isOurs {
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
