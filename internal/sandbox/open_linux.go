package sandbox

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// openGrants opens what the plan puts in the root, while the host's tree is still in sight.
func (r *root) openGrants(p *plan) (err error) {
	if r.grants, err = openNodes(p.entries); err != nil {
		return err
	}
	var overlays sync.WaitGroup
	failures := make([]error, len(r.grants))
	for i, n := range r.grants {
		if n.kind == kindOverlay {
			overlays.Go(func() {
				if err := n.mountOverlay(); err != nil {
					failures[i] = &report{kind: reportOverlayRefused, number: n.index, text: err.Error()}
				}
			})
		}
	}
	overlays.Wait()
	return errors.Join(failures...)
}

func openNodes(entries []entry) ([]*node, error) {
	nodes := make([]*node, 0, len(entries))
	for i, e := range entries {
		n := &node{entry: e, index: i, tree: -1}
		switch err := n.open(); {
		case err == nil:
			nodes = append(nodes, n)
		case errors.Is(err, unix.ENOSYS):
			return nil, unavailable(LayerRoot, "mount "+n.target, err)
		case !n.optional || !isAbsent(err):
			return nil, fmt.Errorf("cannot mount %s: %w", n.target, err)
		}
	}
	return nodes, nil
}

func (n *node) open() (err error) {
	switch n.kind {
	case kindBind, kindDevice:
		n.tree = n.sources[0].tree
		if n.tree == 0 {
			if n.tree, err = cloneTree(n.sources[0].path, unix.AT_RECURSIVE); err != nil {
				return pathError("open", n.sources[0].path, err)
			}
		}
		flags := uint64(unix.MOUNT_ATTR_NOSUID)
		if n.kind == kindBind {
			flags |= unix.MOUNT_ATTR_NODEV
		}
		if !n.writable && !n.copied {
			flags |= unix.MOUNT_ATTR_RDONLY
		}
		return unix.MountSetattr(n.tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: flags})
	case kindOverlay:
		for _, s := range n.sources {
			layer := s.tree
			if layer == 0 {
				if layer, err = unix.Open(s.path, openPath|unix.O_DIRECTORY, 0); err != nil {
					return pathError("open", s.path, err)
				}
			}
			n.layers = append(n.layers, layer)
		}
	case kindTmpfs:
		n.tree, err = newFilesystem("tmpfs", unix.MOUNT_ATTR_NODEV)
	case kindDevpts:
		n.tree, err = newFilesystem("devpts", unix.MOUNT_ATTR_NOEXEC, "ptmxmode", "0666", "mode", "0620")
	}
	return err
}

// newFilesystem returns a detached mount. Options are keys and values in turn.
func newFilesystem(kind string, flags int, options ...string) (int, error) {
	config, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer closeAll(config)
	for pair := range slices.Chunk(append(options, "source", kind), 2) {
		if err := unix.FsconfigSetString(config, pair[0], pair[1]); err != nil {
			return -1, err
		}
	}
	if err := unix.FsconfigCreate(config); err != nil {
		return -1, err
	}
	return unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, flags|unix.MOUNT_ATTR_NOSUID)
}

func attach(tree int, path string) error {
	return unix.MoveMount(tree, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func (n *node) mountOverlay() error {
	defer func() { closeAll(n.layers...) }()
	var paths []string
	point := staging + "/" + strconv.Itoa(n.index)
	if err := unix.Mkdir(point, 0o700); err != nil {
		return err
	}
	for i, layer := range n.layers {
		if n.sources[i].tree != 0 {
			if err := attach(layer, point); err != nil {
				return err
			}
		}
		paths = append(paths, fdPath(layer))
	}
	// Volatile, or unmounting would sync the whole disk. The frozen change is what must last.
	options := "userxattr,volatile,xino=off,lowerdir=" + strings.Join(paths[1:], ":")
	for _, folder := range [][2]string{{"upperdir", n.upper}, {"workdir", n.work}} {
		fd, err := unix.Openat(n.layers[0], folder[1], openPath, 0)
		if err != nil {
			return err
		}
		n.layers = append(n.layers, fd)
		options += "," + folder[0] + "=" + fdPath(fd)
	}
	if len(options) >= unix.Getpagesize() {
		return unix.E2BIG // The kernel would cut the list short.
	}
	err := unix.Mount("overlay", point, "overlay", unix.MS_NOSUID|unix.MS_NODEV, options)
	if err != nil {
		return err
	}
	if n.tree, err = cloneTree(point, 0); err != nil {
		return err
	}
	// With a work folder that it cannot use, the kernel mounts read-only and says nothing.
	return unix.Faccessat(n.tree, ".", unix.W_OK, 0)
}
