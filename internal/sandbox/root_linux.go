package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/runwarrant/runwarrant/internal/hostpath"
)

// node is an entry on its way into the root.
type node struct {
	entry
	// index is its place in the plan, if it is a grant.
	index int
	// tree is its mount, or -1 if it has none.
	tree   int
	layers []int
}

// path is the node's place from the working directory, which is the top of the new root.
func (n *node) path() string { return "." + n.target }

// root is the sandbox's file tree while init builds it.
type root struct {
	top, proc int
	// base is what every sandbox has, and grants are open and wait for their places.
	base   []entry
	grants []*node
	// mounted lists the attached nodes, each after those that it lies in.
	mounted []*node
	made    int
}

// staging is a folder that every host has and that no grant lies in. Mounts that
// must be attached before they can be used go there, and vanish with the old root.
const staging = "/proc/fs"

// newRoot is init's first use of its namespaces, and so where a machine that restricts them says so.
func newRoot() (r *root, err error) {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, unavailable(LayerNamespaces, "mount in the new namespaces", err)
	}
	r = &root{}
	// The kernel gives a new /proc only while the old one is in sight.
	if r.proc, err = newFilesystem("proc", unix.MOUNT_ATTR_NODEV|unix.MOUNT_ATTR_NOEXEC); err != nil {
		return nil, unavailable(LayerProc, "mount a private /proc", err)
	}
	const top = staging + "/top"
	if r.top, err = newFilesystem("tmpfs", unix.MOUNT_ATTR_NODEV, "mode", "0755"); err == nil {
		err = cmp.Or(unix.Mount("tmpfs", staging, "tmpfs", 0, ""), unix.Mkdir(top, 0o700), attach(r.top, top), unix.Fchdir(r.top))
	}
	if err != nil {
		return nil, unavailable(LayerRoot, "mount a tmpfs", err)
	}
	return r, nil
}

// placeStandardEntries places what every sandbox has. Until the pivot its links lead to the
// host, so no entry here may lie beneath another that can be a link.
func (r *root) placeStandardEntries() error {
	system, own := systemEntries(), ownEntries()
	r.base = slices.Concat(system, own)
	for _, e := range system {
		if err := r.placeSystemPath(&node{entry: e, tree: -1}); err != nil && !isAbsent(err) {
			return fmt.Errorf("cannot mount %s: %w", e.target, err)
		}
	}
	readOnly := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV}
	if err := cmp.Or(unix.MountSetattr(r.top, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &readOnly),
		unix.MountSetattr(r.top, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})); err != nil {
		return unavailable(LayerRoot, "make the system folders read-only", err)
	}
	nodes, err := openNodes(own)
	if err != nil {
		return err
	}
	return r.placeAll(nodes)
}

// build leaves the host's tree, and only then places the grants: from there no
// link in a repository can lead to the host.
func (r *root) build(p *plan) error {
	// What a grant would cover goes on top of it again.
	covered := slices.DeleteFunc(r.base, func(e entry) bool {
		return !slices.ContainsFunc(p.entries, func(over entry) bool { return e.target != over.target && hostpath.Within(e.target, over.target) })
	})
	nodes, err := openNodes(append(covered, madeEntries(p)...))
	if err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return unavailable(LayerRoot, "change to a new root", err)
	}
	if err := cmp.Or(unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/")); err != nil {
		return unavailable(LayerRoot, "leave the host's root", err)
	}
	if err := r.placeAll(append(nodes, r.grants...)); err != nil {
		return err
	}
	if err := r.mountProc(p.nested); err != nil {
		return err
	}
	if err := r.seal(); err != nil {
		return unavailable(LayerRoot, "make the root read-only", err)
	}
	report{kind: reportControl, subject: LayerRoot, text: describeRoot(p)}.send()
	return nil
}

func describeRoot(p *plan) string {
	text := "only system folders and what was granted; a private home and /tmp"
	if slices.ContainsFunc(p.entries, func(e entry) bool { return e.copied }) {
		text += "; " + CopyNote
	}
	return text
}

func isAbsent(err error) bool {
	return slices.Contains([]unix.Errno{unix.ENOENT, unix.ENOTDIR, unix.EACCES, unix.EROFS}, errnoOf(err))
}

// mountProc comes last, so that no target could be reached through its links to open files.
func (r *root) mountProc(nested bool) error {
	if err := errors.Join(unix.Mkdir("/proc", 0o555), attach(r.proc, "/proc")); err != nil {
		return unavailable(LayerProc, "mount a private /proc", err)
	}
	report{kind: reportProc}.send(r.proc)
	sendSegments(r.proc)
	if !nested {
		if err := writeAt(r.proc, "sys/user/max_user_namespaces", "0", 0); err != nil {
			return unavailable(LayerPrivileges, "forbid user namespaces", err)
		}
	}
	// The ports are the job's own, so a test that passes as root may serve on 80 here too.
	_ = writeAt(r.proc, "sys/net/ipv4/ip_unprivileged_port_start", "0", 0)

	if errors.Is(unix.Faccessat(r.proc, "sys/kernel/panic", unix.W_OK, 0), unix.EACCES) {
		return nil
	}
	// The host takes the job for user 0, and the kernel's settings go by that alone.
	// A nested sandbox could mount them anew.
	if nested {
		return &report{kind: reportUnavailable, subject: LayerNesting, text: "root's files cannot be id-mapped here, and with sandbox.nested a job of user 0 could change the kernel's settings"}
	}
	for _, name := range namesAt(r.proc, ".") {
		var stat unix.Stat_t
		if isPID(name) || unix.Fstatat(r.proc, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil || fileType(&stat) == unix.S_IFLNK {
			continue
		}
		cover := node{entry: entry{sources: []source{{path: "/proc/" + name}}}}
		err := cover.open()
		if err == nil {
			err = attach(cover.tree, "/proc/"+name)
			closeAll(cover.tree)
		}
		if err != nil {
			return unavailable(LayerProc, "make /proc/"+name+" read-only", err)
		}
	}
	return nil
}

// seal makes read-only what had to stay writable for the mount points in it.
func (r *root) seal() error {
	readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	for _, n := range r.mounted {
		if n.kind == kindTmpfs {
			report{kind: reportTmpfs}.send(n.tree)
		}
		madeWritable := n.copied || slices.Contains([]entryKind{kindOverlay, kindMask, kindFile}, n.kind)
		if !n.writable && madeWritable {
			if err := unix.MountSetattr(n.tree, "", unix.AT_EMPTY_PATH, readOnly); err != nil {
				return err
			}
		}
	}
	return unix.MountSetattr(r.top, "", unix.AT_EMPTY_PATH, readOnly)
}

func (r *root) close() {
	closeAll(r.top, r.proc)
	for _, n := range r.mounted {
		closeAll(n.tree)
	}
}
