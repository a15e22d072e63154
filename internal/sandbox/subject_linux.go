package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/runwarrant/runwarrant/internal/sandbox/spawn"
)

// The subject is this program, run by Examine inside a sandbox to try what must fail there.
const (
	subjectPath  = "/run/selftest/runwarrant-subject"
	subjectGrant = "/selftest/granted"
	subjectWork  = "/selftest/work"
	subjectPort  = 80
	subjectHeld  = "held"

	selfTestIsolation = "isolation"
	selfTestRename    = "rename"
)

func runSubject(selfTest, hostFile, hostPort string) {
	say := func(name string, problems ...error) {
		text := subjectHeld
		if err := errors.Join(problems...); err != nil {
			text = strings.ReplaceAll(err.Error(), "\n", "; ")
		}
		fmt.Println(name, text)
	}
	switch selfTest {
	case selfTestIsolation:
		status := readAt(unix.AT_FDCWD, "/proc/self/status")
		proc, _ := unix.Open("/proc", openFolder, 0)
		say(LayerNamespaces, expect(len(takeCensus(proc).pids) == 1 && os.Getppid() == 1, "other processes are in sight"))
		say(LayerRoot, refused("reading a file of the host", unix.Access(hostFile, unix.F_OK), unix.ENOENT),
			refused("writing to a read-only grant", unix.Mkdir(subjectGrant+"/new", 0o700), unix.EROFS),
			os.WriteFile("new", nil, 0o600))
		say(LayerNetwork, refused("reaching the host's loopback", connect(hostPort), unix.ECONNREFUSED), connect(loopback(subjectPort).String()))
		say(LayerPrivileges, expect(strings.Contains(status, "CapPrm:\t0000000000000000") && field(status, "NoNewPrivs:") == 1, "capabilities are left"),
			refused("setting the host name", unix.Sethostname([]byte("x")), unix.EPERM))
		// A read-only mount does not stop a write to a FIFO. Only Landlock does.
		_, err := unix.Open(subjectGrant+"/fifo", unix.O_RDWR, 0)
		say(LayerLandlock, refused("writing to a FIFO of the host", err, unix.EACCES))
		say(LayerSeccomp, refused("making a user namespace", unix.Unshare(unix.CLONE_NEWUSER), unix.EPERM))
		say(selfTestRename, os.Rename("folder", "renamed"))
	case LayerNesting:
		// Go writes the maps, and for that needs a child with memory of its own.
		attr := spawn.Namespaces()
		attr.Cloneflags &^= unix.CLONE_VM | unix.CLONE_VFORK
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		attr.Unshareflags = unix.CLONE_NEWNS // Go then changes a mount, before it runs the program.
		_, err := syscall.ForkExec(subjectPath, []string{subjectPath, "", "", ""}, &syscall.ProcAttr{Sys: attr})
		say(LayerNesting, err)
	case LimitMemory:
		block, _ := unix.Mmap(-1, 0, 64<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		for i := 0; i < len(block); i += 4096 {
			block[i] = 1
		}
		time.Sleep(selfTestTime)
	case LimitProcesses:
		for range 36 {
			go func() { runtime.LockOSThread(); select {} }()
		}
		time.Sleep(selfTestTime)
	case LimitDisk:
		_ = os.WriteFile("large", []byte(strings.Repeat("filling the disk", 1<<17)), 0o600)
	}
}

func connect(address string) error {
	conn, err := net.DialTimeout("tcp", address, selfTestTime)
	if err == nil {
		_ = conn.Close()
	}
	return err
}

func expect(holds bool, otherwise string) error {
	if holds {
		return nil
	}
	return errors.New(otherwise)
}

// refused wants err to be that very refusal, since another could mean that the self-test is broken.
func refused(action string, err error, want unix.Errno) error {
	if err == nil {
		return errors.New(action + " succeeded")
	}
	return expect(errors.Is(err, want), fmt.Sprintf("%s gave %q and not %q", action, err, want))
}
