package sandbox

import (
	"cmp"
	"strconv"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/runwarrant/runwarrant/internal/event"
)

const (
	// shortestPause also comes before the first look, so a short command costs none.
	shortestPause = 25 * time.Millisecond
	longestPause  = time.Second
	// fastestGrowth is what a runaway is taken to gain in a second, in memory or on disk.
	fastestGrowth = 4 << 30
	// restFactor keeps looking to a small part of one processor, however much there is to look at.
	restFactor = 20
)

// watch holds a sandbox to its limits, from outside, where the job cannot slow it.
type watch struct {
	limits Limits
	group  *cgroup
	disk   *diskMeter
	// proc and tmpfs are mounts of the sandbox.
	proc  int
	tmpfs []int
	// segments is its list of System V shared memory.
	segments int

	mu     sync.Mutex
	timer  *time.Timer
	ended  bool
	passed string
}

func newWatch(limits Limits, l *layout) *watch {
	w := &watch{limits: limits, proc: -1, segments: -1}
	if limits.Disk > 0 {
		w.disk = newDiskMeter(l, limits.Disk)
	}
	return w
}

func (w *watch) start(kill func()) {
	if w.limits == (Limits{}) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(shortestPause, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.ended {
			return
		}
		var pause time.Duration
		if w.passed, pause = w.look(); w.passed != "" {
			kill()
			return
		}
		w.timer.Reset(pause)
	})
}

// look returns the limit that is passed, or else how long it is safe to look away.
func (w *watch) look() (passed string, pause time.Duration) {
	if passed := w.group.passed(); passed != "" {
		return passed, 0
	}
	began := time.Now()
	now := takeCensus(w.proc)
	if w.limits.Processes > 0 && now.tasks > w.limits.Processes {
		return LimitProcesses, 0
	}
	headroom := int64(fastestGrowth)
	if w.limits.Memory > 0 {
		files := tmpfsUse(w.tmpfs) + memfdUse(w.proc, now.pids) + segmentUse(w.segments)
		used := now.anonymous + max(now.shared, files)
		if used > w.limits.Memory {
			// Forked processes share pages. Counting each once is slow, so it is done only now.
			anonymous, shared := proportionalUse(w.proc, now.pids)
			used = anonymous + max(shared, files)
		}
		if headroom = w.limits.Memory - used; headroom < 0 {
			return LimitMemory, 0
		}
	}
	rest := min(time.Since(began)*restFactor, longestPause/4)
	if w.disk != nil {
		left := w.disk.left(w.proc, now.pids)
		if left < 0 {
			return LimitDisk, 0
		}
		headroom = min(headroom, left)
	}
	if w.limits.Processes > 0 {
		headroom = min(headroom, fastestGrowth/2) // The kernel's cap holds meanwhile.
	}
	return "", max(shortestPause, rest, time.Duration(min(headroom, fastestGrowth))*longestPause/fastestGrowth)
}

// finish is called when everything inside is dead, and returns the limit that was passed.
func (w *watch) finish() string {
	w.stop()
	w.passed = cmp.Or(w.passed, w.group.passed())
	if w.passed == "" && w.disk != nil && w.disk.endedOver() {
		w.passed = LimitDisk
	}
	return w.passed
}

func (w *watch) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended = true; w.timer != nil {
		w.timer.Stop()
	}
}

func (w *watch) close() {
	w.stop()
	closeAll(append(w.tmpfs, w.proc, w.segments)...)
}

func (w *watch) controls(hostUID int) []event.Control {
	var controls []event.Control
	add := func(name, amount, kernelsMeans string) {
		control := event.Control{Name: name, Strength: event.Polled, Detail: amount}
		if kernelsMeans != "" {
			control.Strength, control.Detail = event.Enforced, amount+", by "+kernelsMeans
		}
		controls = append(controls, control)
	}
	byGroup, byRlimit := "", ""
	if w.group != nil {
		byGroup = "cgroup v2"
	}
	if hostUID != 0 { // The kernel exempts user 0.
		byRlimit = "RLIMIT_NPROC"
	}
	if w.limits.Memory > 0 {
		add(LimitMemory, humanize.IBytes(uint64(w.limits.Memory)), byGroup)
	}
	if w.limits.Processes > 0 {
		add(LimitProcesses, strconv.Itoa(w.limits.Processes)+" processes and threads", cmp.Or(byGroup, byRlimit))
	}
	if w.limits.Disk > 0 {
		add(LimitDisk, humanize.IBytes(uint64(w.limits.Disk)), "")
	}
	return controls
}
