package sandbox

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/runwarrant/runwarrant/internal/sandbox/spawn"
)

const (
	dockerFix = "start the container with --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined; it needs no --privileged and no added capability"
	procFix   = "start the container with --security-opt systempaths=unconfined (Docker), --security-opt unmask=ALL (Podman) or procMount: Unmasked (Kubernetes); in a systemd unit, turn off ProtectKernelTunables, ProtectKernelLogs and ProcSubset"
	kernelFix = "use Linux 5.19 or later"
)

// machine is what decides why namespaces were refused.
type machine struct {
	// setting returns the value of a sysctl, or "".
	setting                  func(name string) string
	program                  string
	root                     bool
	filtered, contained, own bool
}

func thisMachine() machine {
	read := func(path string) string { return strings.TrimSpace(readAt(unix.AT_FDCWD, path)) }
	exists := func(path string) bool { return unix.Access(path, unix.F_OK) == nil }
	program, _ := os.Executable()
	return machine{
		setting:   func(name string) string { return read("/proc/sys/" + strings.ReplaceAll(name, ".", "/")) },
		program:   program,
		root:      os.Geteuid() == 0,
		filtered:  field(read("/proc/self/status"), "Seccomp:") != 0,
		contained: exists("/.dockerenv") || exists("/run/.containerenv") || os.Getenv("KUBERNETES_SERVICE_HOST") != "",
		own:       read("/proc/1/cmdline") == spawn.Name+"\x00",
	}
}

// diagnose turns a layer's failure into its likely cause and the narrowest fix.
func diagnose(layer string, errno unix.Errno, what string) error {
	return thisMachine().diagnose(layer, errno, what)
}

func (m machine) diagnose(layer string, errno unix.Errno, what string) *UnavailableError {
	because := func(cause, fix string) *UnavailableError {
		if cause != "" {
			cause = fmt.Sprintf("%s (%s)", cause, what)
		} else {
			cause = what
		}
		return &UnavailableError{Layer: layer, Cause: cause, Fix: fix}
	}
	denied := errno == unix.EPERM || errno == unix.EACCES
	switch {
	case layer == LayerNesting:
		return because("", "run as an ordinary user (in Docker, with --user), or leave sandbox.nested off")
	case layer == LayerLandlock:
		return because("", kernelFix+" with landlock in the lsm= list of its command line; a container's seccomp profile must allow the landlock calls")
	case layer == LayerProc && denied:
		return because("parts of /proc are masked, as in a container, so the kernel will not mount a new one", procFix)
	case errno == unix.EAGAIN || errno == unix.ENOMEM || errno == unix.EMFILE:
		return because("the machine is short of processes, memory or open files", "run fewer jobs at once, or raise the ulimit")
	case m.own && layer == LayerNamespaces:
		return because("this is already inside a sandbox that allows no user namespaces", "set sandbox.nested: true in the outer job's contract")
	case errno == unix.ENOSPC:
		name := "user.max_user_namespaces"
		for _, kind := range []string{"mnt", "pid", "net", "ipc", "uts", "cgroup", "user"} {
			if setting := "user.max_" + kind + "_namespaces"; m.setting(setting) == "0" {
				name = setting
			}
		}
		return because(fmt.Sprintf("user namespaces are restricted: none is left under %s = %s", name, m.setting(name)),
			"raise it: sudo sysctl -w "+name+"=15000, and keep that in /etc/sysctl.d")
	case denied && !m.root && m.setting("kernel.unprivileged_userns_clone") == "0":
		return because("user namespaces are restricted to root", "allow them: sudo sysctl -w kernel.unprivileged_userns_clone=1, and keep that in /etc/sysctl.d")
	case denied && m.contained && m.filtered:
		return because("the container's seccomp or AppArmor profile restricts user namespaces", dockerFix)
	case denied && m.setting("kernel.apparmor_restrict_unprivileged_userns") == "1" && !m.contained:
		return because("AppArmor restricts user namespaces, as on Ubuntu 24.04, and has no profile for "+m.program,
			"allow them for this program alone: runwarrant doctor --apparmor | sudo tee /etc/apparmor.d/runwarrant && sudo apparmor_parser -r /etc/apparmor.d/runwarrant")
	case denied && m.filtered:
		return because("a seccomp filter restricts user namespaces", "in a systemd unit, turn off RestrictNamespaces and allow @mount in SystemCallFilter; in a container, "+dockerFix)
	case denied && m.contained:
		return because("the container restricts user namespaces", dockerFix)
	case denied:
		return because("user namespaces are restricted", "run outside any chroot, and look in the audit log for a denial by SELinux or AppArmor")
	case errno == unix.ENOENT:
		return because("", "mount /proc")
	}
	return because("", kernelFix+", built with user namespaces and seccomp; on Windows, WSL 2 and not WSL 1")
}
