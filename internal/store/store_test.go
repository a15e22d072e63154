package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/runwarrant/runwarrant/internal/event"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(err error) { must(0, err) }

func newStore(t testing.TB) *Store {
	home := t.TempDir()
	return must(Open(func(name string) string { return map[string]string{"RUNWARRANT_HOME": home}[name] }))
}

// ended stores a signed run.
func ended(s *Store, result event.Result) *Run {
	run := must(s.Create())
	defer run.Release()
	if result.Created.IsZero() {
		result.Created = time.Now()
	}
	check(s.Seal(run, &result, Facts{}))
	return run
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("error = %v, want one with %q", err, text)
	}
}

func TestOpenFollowsXDG(t *testing.T) {
	for _, c := range []struct {
		env  map[string]string
		want Store
	}{
		{map[string]string{"HOME": "/h", "XDG_STATE_HOME": "relative"}, Store{Home: "/h/.local/state/runwarrant", Cache: "/h/.cache/runwarrant"}},
		{map[string]string{"XDG_STATE_HOME": "/s", "XDG_CACHE_HOME": "/c"}, Store{Home: "/s/runwarrant", Cache: "/c/runwarrant"}},
		{map[string]string{"HOME": "/h", "RUNWARRANT_HOME": "/r/"}, Store{Home: "/r", Cache: "/r/cache"}},
	} {
		if got := must(Open(func(name string) string { return c.env[name] })); *got != c.want {
			t.Errorf("Open(%v) = %v, want %v", c.env, *got, c.want)
		}
	}
	_, err := Open(func(string) string { return "" })
	wantError(t, err, "RUNWARRANT_HOME")
}

func TestManyFirstRunsAtOnce(t *testing.T) {
	s := newStore(t)
	var group sync.WaitGroup
	for range 100 {
		group.Go(func() { ended(s, event.Result{Verdict: event.Accepted}) })
	}
	group.Go(func() {
		for range 20 {
			(&Sweep{Store: s}).Leftovers()
		}
	})
	group.Wait()
	ids := must(s.ids())
	if len(ids) != 100 {
		t.Fatalf("%d runs, want 100", len(ids))
	}
	for _, id := range ids {
		if _, err := s.Audit(s.run(id)); err != nil {
			t.Error(err)
		}
	}
}

func TestFind(t *testing.T) {
	s := newStore(t)
	_, err := s.Find("last")
	wantError(t, err, "no runs")
	var run *Run
	for range 20 {
		run = must(s.Create())
		run.Release()
		if last := must(s.Entries(Filter{}, false))[0]; last.ID != run.ID {
			t.Fatalf("last = %s, want %s", last.ID, run.ID)
		}
	}
	check(os.Rename(run.Dir, s.run("19990101-000000-abcd").Dir))
	if got := must(s.Find(" 19990101-000000-AB")); got.ID != "19990101-000000-abcd" {
		t.Errorf("by prefix: %s", got.ID)
	}
	_, err = s.Find("2")
	wantError(t, err, "ambiguous")
	for _, ref := range []string{"", "nope", "../keys", "19990101-000000-abcd/.."} {
		if _, err := s.Find(ref); !errors.Is(err, ErrNotFound) {
			t.Errorf("Find(%q) = %v", ref, err)
		}
	}
}

func TestTakingOverWaitsForADyingOwnerButNotForALiveOne(t *testing.T) {
	s := newStore(t)
	owner := must(s.Create())
	other := must(s.Find(owner.ID))
	if err := other.TakeOver(); !errors.Is(err, ErrBusy) {
		t.Errorf("from a live owner: %v", err)
	}
	time.AfterFunc(20*time.Millisecond, owner.Release)
	check(other.TakeOver())
	other.Release()
}

func TestARunWithNoOwnerWasInterrupted(t *testing.T) {
	s := newStore(t)
	owner := must(s.Create())
	other := must(s.Find(owner.ID))
	if got := must(other.Result()); got.Verdict != event.Running || !errors.Is(other.Lock(), ErrBusy) {
		t.Errorf("while held: %s", got.Verdict)
	}
	owner.Release()
	if got := must(other.Result()); got.Verdict != event.Unanswered || got.Reasons[0].Code != event.CodeInterrupted {
		t.Errorf("once let go: %+v", got)
	}
	if _, err := os.Stat(owner.Scratch); err == nil {
		t.Error("its scratch folder is still there")
	}
}

func TestReadersDoNotMakeARunBusy(t *testing.T) {
	s := newStore(t)
	run := ended(s, event.Result{Verdict: event.NeedsHuman})
	reader := folderLock(run.Dir)
	check(reader.RLock())
	time.AfterFunc(20*time.Millisecond, func() { _ = reader.Unlock() })
	if err := run.Lock(); err != nil {
		t.Error(err)
	}
	run.Release()
}

func TestScratchDoesNotInheritASharedGroup(t *testing.T) {
	s := newStore(t)
	check(os.Chmod(s.Home, os.ModeSetgid|0o770))
	dir, remove, err := s.NewScratch()
	check(err)
	defer remove()
	if mode := must(os.Stat(dir)).Mode(); mode != os.ModeDir|dirMode {
		t.Errorf("mode = %v", mode)
	}
}

func TestAnUnknownVersionIsRefusedByName(t *testing.T) {
	s := newStore(t)
	run := ended(s, event.Result{Verdict: event.Accepted})
	check(run.WriteFile(ResultFile, []byte(`{"version": 2, "verdict": {"new": "shape"}}`)))
	_, err := run.Result()
	wantError(t, err, "version 2")
	wantError(t, must(s.Entries(Filter{}, true))[0].Err, "version 2")
}

func TestEntries(t *testing.T) {
	s := newStore(t)
	week := time.Now().Add(-7 * 24 * time.Hour)
	old := ended(s, event.Result{Verdict: event.Accepted, Name: "job", Repo: "/src/a", Created: week})
	tricky := ended(s, event.Result{
		Verdict: event.Rejected, Repo: `/src/"b"`, Title: "x\n  \"verdict\": \"accepted\",",
		Reasons: []event.Reason{{Verdict: event.NeedsHuman}}, Checks: []event.Check{{Name: "inner"}},
		Handoff: &event.Handoff{Answer: json.RawMessage(`{"dir": "/x", "name": "y"}`)},
	})
	large := ended(s, event.Result{Verdict: event.Accepted, Repo: "/src/a", Handoff: &event.Handoff{Summary: strings.Repeat("long ", 30_000)}})
	dead := must(s.Create())
	dead.Release()
	check(os.Rename(s.RunsDir(), s.Home+"/moved"))
	s = newStore(t)
	check(os.Rename(filepath.Dir(filepath.Dir(old.Dir))+"/moved", s.RunsDir()))

	for _, c := range []struct {
		filter Filter
		want   []*Run
	}{
		{Filter{}, []*Run{dead, large, tricky, old}},
		{Filter{Verdicts: []event.Verdict{event.Accepted}}, []*Run{large, old}},
		{Filter{Verdicts: []event.Verdict{event.Unanswered, event.NeedsHuman}}, []*Run{dead}},
		{Filter{Repo: `/src/"b"`}, []*Run{tricky}},
		{Filter{Repo: "a", Since: week.Add(time.Hour)}, []*Run{large}},
		{Filter{Until: week.Add(time.Hour)}, []*Run{old}},
	} {
		entries := must(s.Entries(c.filter, true))
		if !slices.EqualFunc(entries, c.want, func(e Entry, r *Run) bool { return e.ID == r.ID }) {
			t.Errorf("%+v gave %d entries, want %d in order", c.filter, len(entries), len(c.want))
		}
		for _, e := range entries {
			var listed event.Result
			check(json.Unmarshal(e.JSON, &listed))
			stored := must(s.run(e.ID).Result())
			if diff := cmp.Diff(*stored, listed); diff != "" || e.Title != stored.Title || e.Name != stored.Name {
				t.Errorf("entry %q, %q differs from its result: %s", e.Name, e.Title, diff)
			}
		}
	}
}

func TestAKeptSummaryNeverOutlivesItsResult(t *testing.T) {
	s := newStore(t)
	large := event.Result{Verdict: event.NeedsHuman, Title: "a title", Handoff: &event.Handoff{Summary: strings.Repeat("x", worthKeeping)}}
	run := ended(s, large)
	time.Sleep(2 * clockTick)
	first := must(s.Entries(Filter{}, true))
	if s.loadSummaries()[run.ID] == nil {
		t.Fatal("no summary was kept")
	}
	if diff := cmp.Diff(first, must(s.Entries(Filter{}, true))); diff != "" {
		t.Errorf("from the summary: %.500s", diff)
	}
	edited := strings.Replace(string(must(os.ReadFile(run.Path(ResultFile)))), "a title", "another", 1)
	check(os.WriteFile(run.Path(ResultFile), []byte(edited), fileMode))
	time.Sleep(2 * clockTick)
	if got := must(s.Entries(Filter{}, false))[0].Title; got != "another" {
		t.Errorf("title = %q after an edit in place", got)
	}
	check(s.Remove(run.ID))
	if len(must(s.Entries(Filter{}, false))) > 0 || len(s.loadSummaries()) > 0 {
		t.Error("a removed run is still known")
	}
}

func BenchmarkEntriesOf10000Runs(b *testing.B) {
	s := newStore(b)
	result := event.Result{Verdict: event.Accepted, Title: "Fix the refresh of a token", Repo: "/src/service", Created: time.Now()}
	for i := range 20 {
		result.Controls = append(result.Controls, event.Control{Name: fmt.Sprint("layer ", i), Strength: event.Enforced, Detail: strings.Repeat("detail ", 12)})
	}
	for i := range 10_000 {
		run := s.run(newID(result.Created.Add(time.Duration(i) * time.Second)))
		check(os.MkdirAll(run.Dir, dirMode))
		check(os.WriteFile(run.Path(ResultFile), must(run.encodeResult(&result)), fileMode))
	}
	for _, withJSON := range []bool{false, true} {
		b.Run(fmt.Sprint("json=", withJSON), func(b *testing.B) {
			for b.Loop() {
				if n := len(must(s.Entries(Filter{}, withJSON))); n != 10_000 {
					b.Fatal(n)
				}
			}
		})
	}
}

func TestStateFoldersThatShareACacheKeepTheirScratchApart(t *testing.T) {
	ours, theirs := newStore(t), newStore(t)
	theirs.Cache = ours.Cache
	live := must(ours.Create())
	work := filepath.Join(live.Scratch, "work")
	check(os.WriteFile(work, nil, 0o600))
	twin := theirs.run(live.ID)
	check(os.MkdirAll(twin.Dir, 0o700))
	if err := twin.claimScratch(); !errors.Is(err, os.ErrExist) {
		t.Errorf("a new run of the same id: %v", err)
	}
	if err := twin.Lock(); err == nil || errors.Is(err, ErrBusy) {
		t.Errorf("a stored run of the same id: %v", err)
	}
	must(os.Stat(work))
	live.Release()
	check(twin.Lock())
	twin.Release()
}
