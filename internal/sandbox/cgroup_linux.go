package sandbox

import (
	"errors"
	"strconv"

	"github.com/runwarrant/runwarrant/internal/sandbox/spawn"
)

// initMemory is allowed on top of the limit, since init lives in the group too.
const initMemory = 8 << 20

// cgroup has the kernel hold a sandbox to its memory and process limits. A nil one
// does nothing, and the limits are then polled.
type cgroup spawn.Cgroup

// hold reports whether the kernel took the limits.
func (g *cgroup) hold(limits Limits) bool {
	if g == nil {
		return false
	}
	var err error
	if limits.Memory > 0 {
		_ = writeAt(g.FD, "memory.swap.max", "0", 0) // Absent where swap is not counted.
		err = errors.Join(writeAt(g.FD, "memory.max", strconv.FormatInt(limits.Memory+initMemory, 10), 0), writeAt(g.FD, "memory.oom.group", "1", 0))
	}
	if err == nil && limits.Processes > 0 {
		err = writeAt(g.FD, "pids.max", strconv.Itoa(limits.Processes+taskHeadroom+initHeadroom), 0)
	}
	return err == nil
}

// passed returns the limit that the kernel has had to hold.
func (g *cgroup) passed() string {
	switch {
	case g == nil:
	case field(readAt(g.FD, "memory.events"), "oom ") > 0:
		return LimitMemory
	case field(readAt(g.FD, "pids.events"), "max ") > 0:
		return LimitProcesses
	}
	return ""
}
