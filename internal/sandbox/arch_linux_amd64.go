package sandbox

import "golang.org/x/sys/unix"

const (
	auditArch = unix.AUDIT_ARCH_X86_64
	sysRename = unix.SYS_RENAME
	sysRmdir  = unix.SYS_RMDIR
)

func oldModeCalls() []modeCall {
	return []modeCall{{unix.SYS_CHMOD, 1, false}, {unix.SYS_CREAT, 1, false}, {unix.SYS_MKNOD, 1, false}, {unix.SYS_OPEN, 2, true}}
}
