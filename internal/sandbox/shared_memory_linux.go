package sandbox

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Shared memory stays in use while no process has it mapped, and then shows in no census.
// Each function here gives the bytes in one kind of it.

func tmpfsUse(mounts []int) (used int64) {
	for _, fd := range mounts {
		var stat unix.Statfs_t
		if unix.Fstatfs(fd, &stat) == nil {
			// An empty file costs the kernel about a kilobyte.
			used += int64(stat.Blocks-stat.Bfree)*stat.Bsize + int64(stat.Files-stat.Ffree)<<10
		}
	}
	return used
}

// memfdUse counts each memfd once, however many descriptors lead to it.
func memfdUse(proc int, pids []string) int64 {
	const linkStart = "/memfd:"
	t := tally{counted: map[[2]uint64]bool{}}
	for _, pid := range pids {
		for _, fd := range namesAt(proc, pid+"/fd") {
			// The link comes first, since a stat of any other file may wait for its disk.
			var link [len(linkStart)]byte
			if _, err := unix.Readlinkat(proc, pid+"/fd/"+fd, link[:]); err != nil || string(link[:]) != linkStart {
				continue
			}
			var stat unix.Stat_t
			if unix.Fstatat(proc, pid+"/fd/"+fd, &stat, 0) == nil {
				t.addOnce(&stat)
			}
		}
	}
	return t.bytes
}

// sendSegments gives the supervisor the list of System V segments, which shows those of whoever opened it.
// A kernel with no such list has no such memory.
func sendSegments(proc int) {
	if list, err := unix.Openat(proc, "sysvipc/shm", unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
		report{kind: reportSegments}.send(list)
		closeAll(list)
	}
}

func segmentUse(list int) (used int64) {
	const residentColumn, swappedColumn = 14, 15
	if _, err := unix.Seek(list, 0, 0); err != nil {
		return 0
	}
	for line := range strings.Lines(readRest(list)) {
		if columns := strings.Fields(line); len(columns) > swappedColumn {
			// The heading's words count as 0.
			resident, _ := strconv.ParseInt(columns[residentColumn], 10, 64)
			swapped, _ := strconv.ParseInt(columns[swappedColumn], 10, 64)
			used += resident + swapped
		}
	}
	return used
}
