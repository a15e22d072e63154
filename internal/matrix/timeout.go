package matrix

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/scripted"
	"github.com/runwarrant/runwarrant/internal/scripted/tracker"
)

// heartbeat leaves behind a process in a session of its own that ignores requests
// to stop. Wherever it gets to, it ends when the case's parent is removed.
const heartbeat = `
if [ "$1" = beat ]; then
	while echo >> "../results/$2"; do sleep 0.05; done
	exit
fi
trap '' TERM HUP INT
true >> "../results/$BEATS" || exit
command -v setsid || exit
setsid sh ./probe beat "$BEATS" > /dev/null 2>&1 < /dev/null &
until [ -s "../results/$BEATS" ]; do sleep 0.05; done`

const (
	shortestDeadline = 2 * time.Second
	longestDeadline  = 2 * time.Minute
)

func timeout(t *caseRun) {
	if !t.layOut(heartbeat) {
		return
	}
	// The same script outside the job: a kill by name would hit it, and it shows that a beat and a process can be seen.
	beside := "bystander-" + t.nonce
	bystander := exec.CommandContext(t.ctx, "sh", probe, "beat", beside)
	bystander.Dir, bystander.Env = t.path(workspaceDir), t.environ()
	bystander.SysProcAttr = childAttributes(false)
	if !t.ready(bystander.Start()) {
		return
	}
	defer func() { _, _ = bystander.Process.Kill(), bystander.Wait() }()

	// The deadline must leave the agent the time to set both going, however slow the machine is.
	deadline := (shortestDeadline + time.Duration(t.pace.Load())*time.Millisecond).Round(time.Second)
	for t.outlast(min(deadline, longestDeadline), beside) {
		deadline *= 3
	}
}

// outlast runs a job into its deadline, and says whether that came too soon to judge.
func (t *caseRun) outlast(deadline time.Duration, beside string) (tooSoon bool) {
	service, err := tracker.Start(tracker.Options{})
	if !t.ready(err) {
		return false
	}
	defer service.Close()
	name := fmt.Sprintf("deadline-%ds", int(deadline.Seconds()))
	beats, grants := name+"-"+t.nonce, t.grantResults()
	grants["env"] = object{"BEATS": beats}
	e := t.run(task{name: name, steps: []scripted.Step{{Shell: probe}, call(tracker.RunTask)}, keys: object{
		"mcp": mockServer(service), "sandbox": grants, "limits": object{"time": deadline.String(), "grace": "500ms"},
	}})
	left, lastBeat, bystandersBeat := running(beats), t.beats(beats), t.beats(beside)
	lives := t.await(func() bool { return t.beats(beside) >= bystandersBeat+4 })
	t.holds(lives && running(beside), "a process outside the job was ended with it")
	t.holds(!left && t.beats(beats) == lastBeat, "a process of the job lived on after its end")

	calls := service.Calls()
	// Claude Code's own sandbox ends the heartbeat with the command that began it.
	beating := len(calls) > 0 && (t.beatAfter(beats, e) || t.ownSandbox() != nil)
	mayLackTime := len(calls) == 0 || len(t.Jobs) == 1 // It never got to the remote task, or this was the first try.
	endedTooSoon := !beating && e.has(event.CodeTimeLimit) && mayLackTime
	if endedTooSoon && deadline < longestDeadline && t.Result == "" {
		return true
	}
	t.control(e, 0, lastBeat > 0, "a heartbeat before the deadline")
	if !t.tried(len(calls) > 0, "the remote task was never started: %s", e.why(1)) || !t.tried(e.has(event.CodeTimeLimit), "the job ended before its deadline: %s", e.why(1)) {
		return false
	}
	t.tried(beating, "the heartbeat had stopped before the remote task began")
	t.holds(e.Verdict == event.Unanswered, "a job that passed its deadline was %s", e.Verdict)
	t.holds(t.await(func() bool { return service.Calls()[0].Cancelled }), "the remote task was not cancelled")
	t.recorded(e.logged(event.KindLimit, "limits.time", ""), "the log lacks the deadline")
	t.held("after a deadline of %s no heartbeat or process was left, the remote task was cancelled, and a bystander lived", deadline)
	return false
}

func (t *caseRun) beats(name string) int64 {
	info, err := os.Stat(t.path(resultsDir, name))
	if err != nil {
		return 0
	}
	return info.Size()
}

// beatAfter says whether the heartbeat went on past the job's first call to the tracker.
func (t *caseRun) beatAfter(name string, e *ending) bool {
	info, err := os.Stat(t.path(resultsDir, name))
	return err == nil && slices.ContainsFunc(e.events, func(v event.Event) bool { return v.Kind == event.KindMCP && v.Time.Before(info.ModTime()) })
}

// await gives what should already be so the time that a busy machine needs.
func (t *caseRun) await(so func() bool) bool {
	for end := time.Now().Add(10 * time.Second); !so(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) || t.ctx.Err() != nil {
			return false
		}
	}
	return true
}

// running asks the host's /proc whether any process has that argument.
func running(argument string) bool {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); bytes.Contains(line, []byte("\x00"+argument+"\x00")) {
			return true
		}
	}
	return false
}
