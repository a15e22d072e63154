package sandbox

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// confine restricts the calling thread, and so every process that it starts.
// Init's other threads keep their capabilities, over the sandbox's namespaces only,
// to serve renames.
func confine(p *plan, r *root) error {
	if err := dropPrivileges(); err != nil {
		return unavailable(LayerPrivileges, "drop capabilities", err)
	}
	detail := "no capabilities, and no way to gain any"
	if p.nested {
		detail = "no capabilities, except over namespaces that the job makes"
	}
	report{kind: reportControl, subject: LayerPrivileges, text: detail}.send()
	if err := applyLandlock(p.nested, r); err != nil {
		return unavailable(LayerLandlock, "apply Landlock", err)
	}
	// A nested sandbox cannot have a listener of its own, so ours serves its overlays too.
	renames := p.nested || slices.ContainsFunc(p.entries, func(e entry) bool { return e.kind == kindOverlay && e.writable })
	options := filterOptions{nested: p.nested, noSetID: p.noSetID, observer: newObserver(p)}
	options.renames = renames || options.observer != nil
	if err := applySeccomp(options); err != nil {
		return unavailable(LayerSeccomp, "install the system call filter", err)
	}
	return nil
}

func dropPrivileges() error {
	for capability := uintptr(0); ; capability++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) && capability > 0 {
			break
		} else if err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return err
	}
	return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
}

const (
	// Before this version, Landlock refuses every move of a file between folders.
	landlockMinimum = 2
	landlockScopes  = 6

	accessRead   = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	accessWrite  = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	accessSocket = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
)

// knownAccess returns the rights over files that a version of Landlock knows.
func knownAccess(version int) uint64 {
	access := uint64(unix.LANDLOCK_ACCESS_FS_REFER<<1 - 1)
	if version >= 3 {
		access |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if version >= 5 {
		access |= unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	}
	if version >= 9 {
		access |= accessSocket
	}
	return access
}

// applyLandlock repeats the mounts' rules in a second mechanism, and closes what they
// leave open: the host's sockets in a granted folder. Rules on paths forbid
// mounting, so a nested sandbox gets only the scopes.
func applyLandlock(nested bool, r *root) error {
	answer, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	version := int(answer)
	switch {
	case nested && (errno != 0 || version < landlockScopes):
		return nil
	case errno != 0:
		return errno
	case version < landlockMinimum:
		return fmt.Errorf("the kernel has version %d of it, and %d is needed", version, landlockMinimum)
	}
	var attr unix.LandlockRulesetAttr
	detail := fmt.Sprintf("version %d:", version)
	if !nested {
		attr.Handled_access_fs = knownAccess(version)
		detail += " paths,"
	}
	if attr.Handled_access_fs&accessSocket != 0 {
		detail += " the host's named sockets,"
	}
	if version >= landlockScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL
		detail += " abstract sockets, signals,"
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	defer closeAll(int(ruleset))
	for _, rule := range r.pathRules() {
		rule.Allowed_access &= attr.Handled_access_fs
		if rule.Allowed_access == 0 {
			continue
		}
		if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
			return errno
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	report{kind: reportControl, subject: LayerLandlock, text: detail[:len(detail)-1]}.send()
	return nil
}

func (r *root) pathRules() []unix.LandlockPathBeneathAttr {
	rules := []unix.LandlockPathBeneathAttr{
		{Allowed_access: accessRead, Parent_fd: int32(r.top)},
		{Allowed_access: accessWrite, Parent_fd: int32(r.proc)},
	}
	for _, n := range r.mounted {
		var access uint64
		switch {
		case n.kind == kindDevice || n.kind == kindDevpts:
			access = accessWrite | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
		case !n.writable:
			continue
		case typeOf(n.tree) == unix.S_IFDIR:
			// The job's own sockets need no right, so withholding it shuts out only the host's.
			access = ^uint64(accessSocket | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)
		default:
			access = accessWrite | accessSocket
		}
		rules = append(rules, unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(n.tree)})
	}
	return rules
}
