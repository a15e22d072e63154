package sandbox

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/runwarrant/runwarrant/internal/hostpath"
)

// madeFiles holds the files and masks that have to be mounted where they belong.
const madeFiles = "/dev/.made"

var errThroughLink = errors.New("the path leads through a symbolic link")

// placeAll places each node after those that it lies in.
func (r *root) placeAll(nodes []*node) error {
	slices.SortStableFunc(nodes, func(a, b *node) int { return strings.Count(a.target, "/") - strings.Count(b.target, "/") })
	for _, n := range nodes {
		if err := r.place(n); err != nil && (!n.optional || !isAbsent(err)) {
			return fmt.Errorf("cannot mount %s: %w", n.target, err)
		}
	}
	return nil
}

// placeSystemPath places a path of the host's system, which is yet to be made read-only. It
// takes half the calls of place, and there are dozens of them.
func (r *root) placeSystemPath(n *node) error {
	if n.kind == kindLink {
		return r.place(n)
	}
	var stat unix.Stat_t
	if err := unix.Stat(n.target, &stat); err != nil {
		return err
	}
	create := makeFile
	if fileType(&stat) == unix.S_IFDIR {
		create = makeFolder
	}
	if err := inFolder(n.path(), func() error { return create(unix.AT_FDCWD, n.path()) }); err != nil {
		return err
	}
	if err := unix.Mount(n.target, n.path(), "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	r.mounted = append(r.mounted, n)
	return nil
}

// place puts a node at its target.
func (r *root) place(n *node) error {
	parent, rest := r.enclosing(n.target)
	switch n.kind {
	case kindFolder:
		if parent.jobWritten() {
			return nil
		}
		return makeFolders(n.path())
	case kindLink:
		return placeLink(n, parent, rest)
	case kindFile:
		fitsRoot := parent == nil && !n.writable
		inOwnFolder := parent != nil && parent.private && parent.writable
		fitsOwnFolder := inOwnFolder && n.writable && rest != ""
		// A plain file is cheaper than a mount, and a program can replace it by renaming.
		if fitsRoot || fitsOwnFolder {
			return put(n, parent, rest, func(dir int, name string) error { return writeAt(dir, name, n.text, unix.O_CREAT|unix.O_EXCL) })
		}
		if err := r.make(n, false); err != nil {
			return err
		}
	}

	point, err := r.mountPoint(n, parent, rest)
	if n.kind == kindMask && isAbsent(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer closeAll(point)
	if n.kind == kindMask {
		if err := r.make(n, typeOf(point) == unix.S_IFDIR); err != nil {
			return err
		}
	}
	if err := unix.MoveMount(n.tree, "", point, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH); err != nil {
		if typeOf(point) == unix.S_IFLNK {
			return errThroughLink
		}
		if (typeOf(point) == unix.S_IFDIR) != (typeOf(n.tree) == unix.S_IFDIR) {
			return errors.New("one of it and what is there already is a folder, and the other is not")
		}
		return err
	}
	r.mounted = append(r.mounted, n)
	return nil
}

// enclosing returns the mount that target lies in, or nil for the root, and the path within it.
func (r *root) enclosing(target string) (*node, string) {
	for _, n := range slices.Backward(r.mounted) {
		if rest, ok := hostpath.Rel(target, n.target); ok {
			return n, rest
		}
	}
	return nil, target
}

// jobWritten reports whether a repository or a job chose what is in the mount, links included.
func (n *node) jobWritten() bool {
	if n == nil {
		return false
	}
	isWritableGrant := n.kind == kindBind && n.writable && !n.private
	return n.kind == kindOverlay || n.copied || isWritableGrant
}

// placeLink keeps what a bind has brought along from the host, and replaces anything else.
func placeLink(n, parent *node, rest string) error {
	var stat unix.Stat_t
	isInBind := parent != nil && parent.kind == kindBind
	fromHost := isInBind && !parent.private && !parent.copied
	if unix.Lstat(n.path(), &stat) == nil && (fromHost || fileType(&stat) == unix.S_IFDIR) {
		return nil
	}
	return put(n, parent, rest, func(dir int, name string) error { return unix.Symlinkat(n.text, dir, name) })
}

// put has create make the node's target, in place of a file or link that is there.
func put(n, parent *node, rest string, create func(dir int, name string) error) error {
	replace := func(dir int, name string) error {
		if err := create(dir, name); !errors.Is(err, unix.EEXIST) {
			return err
		}
		if err := unix.Unlinkat(dir, name, 0); err != nil {
			return err
		}
		return create(dir, name)
	}
	if !parent.jobWritten() {
		return inFolder(n.path(), func() error { return replace(unix.AT_FDCWD, n.path()) })
	}
	dir, err := parent.walk(path.Dir(rest), makeFolder)
	if err != nil {
		return err
	}
	defer closeAll(dir)
	parent.noteMade(rest, false)
	return replace(dir, path.Base(rest))
}

// make gives the node a new file or folder to mount.
func (r *root) make(n *node, folder bool) (err error) {
	r.made++
	name := madeFiles + "/" + strconv.Itoa(r.made)
	if folder {
		err = makeFolders(name)
	} else {
		err = inFolder(name, func() error { return writeAt(unix.AT_FDCWD, name, n.text, unix.O_CREAT) })
	}
	if err == nil {
		n.tree, err = cloneTree(name, 0)
	}
	return err
}

// mountPoint opens what the node is to cover, and makes it if need be, though not for a mask.
func (r *root) mountPoint(n, parent *node, rest string) (int, error) {
	create := makeFile
	if n.kind == kindMask {
		create = nil
	} else if typeOf(n.tree) == unix.S_IFDIR {
		create = makeFolder
	}
	if parent.jobWritten() && rest != "" {
		return parent.walk(rest, create)
	}
	point, err := unix.Open(n.path(), openPath, 0)
	if !errors.Is(err, unix.ENOENT) || create == nil {
		return point, err
	}
	if err := inFolder(n.path(), func() error { return create(unix.AT_FDCWD, n.path()) }); err != nil {
		return -1, err
	}
	return unix.Open(n.path(), openPath, 0)
}

// walk opens a path in the node's mount and follows no link. Given create, it
// makes the folders that are missing, and has create make the last name.
func (n *node) walk(rest string, create func(dir int, name string) error) (int, error) {
	dir, err := unix.Openat(n.tree, ".", openPath, 0)
	if err != nil {
		return -1, err
	}
	names := strings.Split(rest, "/")
	for i, name := range names {
		if typeOf(dir) == unix.S_IFLNK {
			closeAll(dir)
			return -1, errThroughLink
		}
		next, err := unix.Openat(dir, name, openPath|unix.O_NOFOLLOW, 0)
		if errors.Is(err, unix.ENOENT) && create != nil {
			if i < len(names)-1 {
				err = makeFolder(dir, name)
			} else {
				err = create(dir, name)
			}
			if err == nil {
				n.noteMade(path.Join(names[:i+1]...), isFolderAt(dir, name))
				next, err = unix.Openat(dir, name, openPath|unix.O_NOFOLLOW, 0)
			}
		}
		closeAll(dir)
		if err != nil {
			return -1, err
		}
		dir = next
	}
	return dir, nil
}

// noteMade has the supervisor take a path of ours out of the caller's folder afterwards.
func (n *node) noteMade(rest string, isFolder bool) {
	made := report{kind: reportMountPoint, number: n.index, text: rest}
	if isFolder {
		made.subject = madeFolder
	}
	if !n.private {
		made.send()
	}
}

func makeFolder(dir int, name string) error { return unix.Mkdirat(dir, name, 0o755) }

func makeFile(dir int, name string) error { return unix.Mknodat(dir, name, unix.S_IFREG|0o644, 0) }

// inFolder calls create, which makes name, and makes name's folder first if that is missing.
func inFolder(name string, create func() error) error {
	if err := create(); !errors.Is(err, unix.ENOENT) {
		return err
	}
	if err := makeFolders(path.Dir(name)); err != nil {
		return err
	}
	return create()
}

func makeFolders(name string) error {
	if err := inFolder(name, func() error { return unix.Mkdir(name, 0o755) }); !errors.Is(err, unix.EEXIST) {
		return err
	}
	return nil
}
