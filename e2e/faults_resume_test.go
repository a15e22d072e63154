package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/overlay"
	"github.com/runwarrant/runwarrant/internal/store"
)

// writeFiles has the agent write files and artifacts whose names no other turn will choose. Only once
// both are written does it put the name in its job's ledger, which lies outside all that runwarrant keeps.
const writeFiles = `for _ in 1 2 3; do f=$(mktemp work/XXXXXXXXXX) && n=${f#work/} && echo $n > $f && echo $n > $RUNWARRANT_OUT/$n && ` +
	`echo $n >> ../ledger/$2 || exit 1; sleep 0.005; done; `

// ledgerJob gives the command of a job that writes files and then runs the line. With two attempts, its first is rejected.
func (s *faultSite) ledgerJob(value string, attempts int, line string) []string {
	line = writeFiles + line + fmt.Sprintf("test $RUNWARRANT_ATTEMPT = %d || exit 0", attempts)
	return s.run(faultJob{value: value, line: line, attempts: attempts, top: "sandbox: {write: [ledger]}"})
}

// mostlyRight leaves some wrong work among the rest, which no fault may get accepted.
func (s *faultSite) mostlyRight() string {
	if s.random.IntN(8) == 0 {
		return "wrong"
	}
	return "right"
}

// written lists what the ledger has of a job.
func (s *faultSite) written(job string) []string {
	names, _ := os.ReadFile(filepath.Join(s.dir, "ledger", job))
	return strings.Fields(string(names))
}

// checkNothingLost requires each run to have the verdict that its work deserves, with every file of its ledger.
func (s *faultSite) checkNothingLost() {
	ledgers, _ := filepath.Glob(filepath.Join(s.dir, "ledger", "job-*"))
	files, approved := 0, 0
	withRun := map[string]bool{}
	for _, result := range s.runs() {
		withRun[result.Title] = true
		want, artifacts := event.Accepted, "out"
		if result.Name == "wrong" {
			want, artifacts = event.Rejected, "out.incomplete"
		}
		if result.Verdict != want {
			s.t.Errorf("run %s, whose work is %s, is %s after resume: %v", result.ID, result.Name, result.Verdict, result.Reasons)
			continue
		}
		for _, decision := range result.Decisions {
			if decision.Action == event.ActionApprove {
				approved++
				if fmt.Sprint(decision.About) != "["+string(event.CodeUnknownOutcome)+"]" {
					s.t.Errorf("run %s had to be approved for %v", result.ID, decision.About)
				}
			}
		}
		dir := filepath.Join(s.dir, "home/state/runs", result.ID)
		patch, _ := os.ReadFile(filepath.Join(dir, "change.patch"))
		for _, name := range s.written(result.Title) {
			files++
			artifact, _ := os.ReadFile(filepath.Join(dir, artifacts, name))
			if inPatch := strings.Contains(string(patch), "\n+"+name+"\n"); !inPatch || string(artifact) != name+"\n" {
				s.t.Errorf("run %s has lost %s: in the patch %v, as an artifact %q", result.ID, name, inPatch, artifact)
			}
		}
	}
	for _, ledger := range ledgers {
		if !withRun[filepath.Base(ledger)] {
			s.t.Errorf("%s wrote files, and has no run", filepath.Base(ledger))
		}
	}
	s.t.Logf("%d files and as many artifacts kept; %d runs waited for a person, since the answer to an MCP write was lost", files, approved)
}

func TestFaultKilledAtAnyMoment(t *testing.T) {
	s := newFaultSite(t)
	cold := s.timed(s.ledgerJob("right", 2, "")...)
	warm, afterWriting := cold, 0
	s.untilHit(*faultRounds, func(hits int) bool {
		span := &warm
		if hits%4 == 0 {
			s.must("runwarrant", "gc", "--cache-size", "0") // So that some die while they fill the cache.
			span = &cold
		}
		hit := s.signalWithin(span, syscall.SIGKILL, s.ledgerJob(s.mostlyRight(), 1+s.random.IntN(2), "")...)
		if hit && len(s.written(fmt.Sprint("job-", s.jobs))) > 0 {
			afterWriting++
		}
		resuming := warm
		switch s.random.IntN(6) {
		case 0, 1:
			s.signalWithin(&resuming, syscall.SIGKILL, "runwarrant", "resume", "last")
		case 2:
			resuming /= 3
			s.signalWithin(&resuming, syscall.SIGKILL, "runwarrant", "cancel", "last")
		case 3:
			s.awaitQuiet()
			s.must("runwarrant", "gc")
			if err := overlay.RemoveAll(filepath.Join(s.dir, "home/state/cache")); err != nil {
				t.Fatal(err)
			}
		}
		resume := s.command("runwarrant", "resume", "last")
		said, _ := resume.CombinedOutput()
		if strings.Contains(string(said), store.ErrBusy.Error()) {
			t.Errorf("resume took a dead supervisor for a live one: %s", said)
		}
		if code := resume.ProcessState.ExitCode(); code == event.NeedsHuman.ExitCode() || code == 2 {
			s.timed("runwarrant", "approve", "last")
		}
		s.awaitQuiet()
		return hit
	})
	t.Logf("%d kills, %d of them after the agent had written", *faultRounds, afterWriting)
	s.checkNothingLost()
	s.checkSound()
}

// The state lies on a small file system that bubblewrap makes, with more room left each round.
// It is full before the job starts, or it fills as the agent ends.
func TestFaultFullDisk(t *testing.T) {
	s := newFaultSite(t)
	state, kept := filepath.Join(s.dir, "home/state"), filepath.Join(s.dir, "kept")
	script := `set -e; fill() { cat /dev/zero > "$RUNWARRANT_HOME/filler" 2>/dev/null || truncate -s "-$1" "$RUNWARRANT_HOME/filler"; }
mend() { rm -f "$RUNWARRANT_HOME/filler"; runwarrant resume last && echo resumed >> ../met || runwarrant approve last || true; }
`
	script += strings.Join(s.job("right"), " ") + "\n"
	rounds := *faultRounds / 2
	for round := range rounds {
		const mostRoom = 360 << 10
		room := round*mostRoom/rounds + s.random.IntN(16<<10)
		before, line := fmt.Sprintf("fill %d; ", room), ""
		if round%2 == 1 {
			before, line = "", fmt.Sprintf("mkdir ../ledger/filled-$2 && { cat /dev/zero > /tmp/filler; truncate -s -%d /tmp/filler; }; ", room/8)
		}
		script += before + strings.Join(s.ledgerJob(s.mostlyRight(), 1, line), " ") + " || true; mend\n"
	}
	script += strings.Join(s.job("right"), " ") + "\nrm -rf \"$RUNWARRANT_HOME/cache\"; cp -a \"$RUNWARRANT_HOME\" " + kept
	s.write("home/state/.keep", "")
	s.must("bwrap", "--dev-bind", "/", "/", "--size", fmt.Sprint(24<<20+rounds*128<<10), "--tmpfs", state, "sh", s.write("full.sh", script))
	s.must("sh", "-c", `rm -r "$0" && mv "$1" "$0"`, state, kept)
	met, err := os.ReadFile(filepath.Join(s.dir, "met"))
	if err != nil {
		t.Error("no run met the full disk")
	}
	t.Logf("%d full disks, after %d of which resume had work to do and ended in accepted", rounds, strings.Count(string(met), "\n"))
	s.checkNothingLost()
	s.checkSound()
}
