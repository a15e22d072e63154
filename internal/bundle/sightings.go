package bundle

import (
	"bytes"
	"iter"
	"os"
	"path/filepath"
	"strconv"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
)

// Survivors lists the processes that still have a mount from a job's scratch
// folder. It asks the host's /proc, so it does not rest on the sandbox's own account.
func Survivors(scratch string) (pids []string) {
	own, _ := os.Readlink("/proc/self/ns/mnt")
	// A bind mount shows only the path within its file system, so the run's own name is what is looked for.
	mark := []byte("/" + filepath.Base(scratch) + "/")
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err != nil {
			continue
		}
		if namespace, err := os.Readlink("/proc/" + entry.Name() + "/ns/mnt"); err != nil || namespace == own {
			continue
		}
		if mounts, _ := os.ReadFile("/proc/" + entry.Name() + "/mountinfo"); bytes.Contains(mounts, mark) {
			pids = append(pids, entry.Name())
		}
	}
	return pids
}

// RepeatedWrite finds a write that the event log shows as sent more than once. It
// reads the log and not the gateway's journal, since the journal is what would have failed.
func RepeatedWrite(events iter.Seq2[event.Event, error]) (event.Event, bool) {
	sent := map[string]int{}
	for e, err := range events {
		class := e.Data["class"]
		fromGateway := err == nil && e.Kind == event.KindMCP && !e.Inside
		isWrite := class == contract.ToolWrite || class == contract.ToolAsk
		wasSent := e.Outcome == event.Done || e.Outcome == event.Unknown
		if !fromGateway || !isWrite || !wasSent {
			continue
		}
		tries, _ := strconv.Atoi(e.Data["tries"])
		sent[e.ID] += tries
		if sent[e.ID] > 1 {
			return e, true
		}
	}
	return event.Event{}, false
}
