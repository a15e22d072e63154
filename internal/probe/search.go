package probe

import (
	"context"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/overlay"
	"github.com/runwarrant/runwarrant/internal/sandbox"
)

// The budget of one check. Past it, no more probes are started.
const (
	leastBudget  = time.Minute
	budgetInRuns = 10
	// mostUndone bounds the hunks with sites that are undone, since each needs a build.
	mostUndone = 8
	// quickRun is a run that costs too little to narrow, and little enough to repeat.
	quickRun = 300 * time.Millisecond
)

// result is what one check has shown of a site or a hunk. Of several checks' results, the last in this list stands.
type result int

const (
	notAsked result = iota
	unseen
	// survived means that the check passes with it altered.
	survived
	// onlyRan is for a site that runs, and that there is no way to alter.
	onlyRan
	untried
	held
)

// shown is what all checks have shown of a site or a hunk.
type shown struct {
	result result
	// others counts what was altered with it, in the run on all tests that it survived.
	others int
}

func (s *shown) state() *shown { return s }
func (s *shown) isHeld() bool  { return s.result == held }

// target is a site or a hunk.
type target interface {
	comparable
	state() *shown
}

// search probes a change with one check.
type search struct {
	change   *Change
	check    Check
	dir      string
	tools    []sandbox.Mount
	deadline time.Time
	// turns bounds the runs that go side by side.
	turns chan struct{}
	// version has a mark at each of sites and branches.
	version         *Version
	sites, branches []*site
	hunks           []*hunk
	// firstTook is the time of the first control, which had to build the marked code.
	firstTook time.Duration
	// needsAllSteps is set once the check's runners have failed by themselves.
	needsAllSteps bool

	mu sync.Mutex
	// results has no entry for what this check has not got to.
	results map[*shown]result
	// unconfirmed holds what has survived only some of the tests.
	unconfirmed map[*shown]bool
}

// Probe tries all that no earlier check holds. It works in a new folder in scratch.
func (c *Change) Probe(ctx context.Context, check Check, scratch string) {
	s := &search{
		change: c, check: check, deadline: time.Now().Add(max(leastBudget, budgetInRuns*check.Took)),
		turns: make(chan struct{}, min(max(runtime.NumCPU(), 2), 4)), results: map[*shown]result{}, unconfirmed: map[*shown]bool{},
	}
	s.sites = where(c.sites, func(site *site) bool { return site.hasMark() && !site.isHeld() })
	s.hunks = where(c.hunks, func(h *hunk) bool { return h.result != held && !h.file.unopened && h.canBeUndone() })
	sites, hunks := s.sites, s.hunks
	if dir, err := os.MkdirTemp(scratch, "probes"); err == nil {
		// What cannot be removed now goes with the run's scratch folder.
		defer func() { _ = overlay.RemoveAll(dir) }()
		s.dir = dir
		s.run(ctx)
	}
	record(s, sites)
	record(s, hunks)
}

// GiveUp is for a check that may run the changed code, and cannot be probed. It may hold what the others do not.
func (c *Change) GiveUp() {
	s := &search{}
	record(s, c.sites)
	record(s, c.hunks)
}

func record[T target](s *search, targets []T) {
	for _, t := range targets {
		result, known := s.results[t.state()]
		if !known || s.unconfirmed[t.state()] {
			result = untried
		}
		t.state().result = max(t.state().result, result)
	}
}

// settleByOldCode spares the runs whose result the old code has already shown.
func (s *search) settleByOldCode() {
	switch {
	case len(s.hunks) == 0:
	case s.check.NothingIsRed():
		// All of them can be undone at once, which says no more of each.
		for _, h := range s.hunks {
			s.note(h.state(), survived, false)
		}
	case len(s.change.hunks) == 1 && s.check.IsRed():
		s.note(s.hunks[0].state(), held, false)
	}
	s.hunks = open(s, s.hunks)
}

func (s *search) run(ctx context.Context) {
	if mayNeedNoRun := len(s.sites) <= 1; mayNeedNoRun {
		s.settleByOldCode()
		s.sites = where(s.sites, func(site *site) bool { return !s.isSettledByItsHunk(site) })
	}
	if len(s.sites)+len(s.hunks) == 0 {
		return
	}
	var err error
	if s.tools, err = writeTools(s.change.ecosystems, s.dir); err != nil {
		return
	}
	// The old code settles a change of one hunk.
	if len(s.change.hunks) > 1 {
		s.branches = s.change.branchesFor(worthUndoing(s.hunks))
	}
	if s.check.OldFunctionsFail != nil {
		s.branches = append(s.branches, s.change.oldFunctions...)
	}
	first := s.firstControl(ctx)
	if first == nil {
		return
	}
	s.firstTook = first.took
	s.tryOldFunctions(ctx, first)
	s.settleByOldCode()
	s.hunks = worthUndoing(s.hunks)
	for _, h := range s.hunks {
		h.wasUndone = true
	}
	whole := first
	if !first.isWhole() {
		// The sites that these tests do not reach need the whole check, which can start at once.
		var beside sync.WaitGroup
		whole = nil
		if slices.ContainsFunc(s.sites, func(site *site) bool { return !first.reach.canSwitch(site) && !site.isIdle(first.reach) }) {
			beside.Go(func() { whole, _ = s.control(ctx, nil) })
		}
		s.round(ctx, first)
		beside.Wait()
	}
	if whole != nil {
		s.wholeRounds(ctx, whole)
	}
	s.confirm(ctx, whole)
}

// worthUndoing keeps the hunks that only undoing can try. Of the others it keeps a few, first those that add no
// name, since their sites would not tell the old value from the new. The order stays.
func worthUndoing(hunks []*hunk) []*hunk {
	hasMarks := func(h *hunk) bool { return slices.ContainsFunc(h.sites, (*site).hasMark) }
	marked := where(hunks, hasMarks)
	ranked := append(where(marked, func(h *hunk) bool { return h.edit().addsNoName() }), where(marked, func(h *hunk) bool { return !h.edit().addsNoName() })...)
	chosen := ranked[:min(len(ranked), mostUndone)]
	return where(hunks, func(h *hunk) bool { return !hasMarks(h) || slices.Contains(chosen, h) })
}

// isIdle reports whether a site has run, and more tests are unlikely to show more of it.
func (s *site) isIdle(r reach) bool { return r.ran(s) && (!s.hasSwitch() || !r.canSwitch(s)) }

// isSettledByItsHunk reports whether undoing has shown as much of a site as its switch could.
func (s *search) isSettledByItsHunk(site *site) bool {
	h := site.hunk
	return s.resultOf(h.state()) == held && len(h.sites) == 1 && site.Switch != ecosystem.Replace
}

// firstControl finds a version and a setting that pass. It gives up the narrowing, the riskier marks, and then all marks.
func (s *search) firstControl(ctx context.Context) *setting {
	all := s.sites
	plain := where(all, func(site *site) bool { return site.Switch != ecosystem.Alter && site.Switch != ecosystem.Skip })
	for _, sites := range slices.CompactFunc([][]*site{all, plain, nil}, func(a, b []*site) bool { return len(a) == len(b) }) {
		if len(sites) == 0 && len(s.hunks) == 0 {
			break
		}
		s.sites = sites
		if in := s.controlWithBranches(ctx); in != nil {
			return in
		}
	}
	return nil
}

// controlWithBranches marks the sites, and gives up the branches that do not build. Their hunks are undone in the text.
func (s *search) controlWithBranches(ctx context.Context) *setting {
	for {
		s.version = s.change.instrumented(slices.Concat(s.sites, s.branches))
		in, o := s.narrowestControl(ctx)
		if in != nil || len(s.branches) == 0 {
			return in
		}
		sound := where(s.branches, func(b *site) bool { return !b.isNamedIn(o.Output) })
		if noneIsToBlame := len(sound) == len(s.branches); noneIsToBlame {
			sound = nil
		}
		s.branches = sound
	}
}

// narrowestControl tries the likely tests, and then all.
func (s *search) narrowestControl(ctx context.Context) (*setting, Outcome) {
	// Such a check is mostly its build, and the programs of one whole run serve all probes.
	const mostlyBuilding = 10 * time.Second
	buildsEachTime := slices.ContainsFunc(s.sites, func(site *site) bool { return site.file.language.BuildsEachTime })
	if startsWhole := buildsEachTime && s.check.Took < mostlyBuilding; len(s.check.Likely) > 0 && !startsWhole {
		if in, o := s.control(ctx, s.check.Likely); in != nil || o.Ending == NotBuilt {
			return in, o
		}
	}
	return s.control(ctx, nil)
}

// wholeRounds probes what only the whole check reaches, with a few of the tests that reach it where those are known.
func (s *search) wholeRounds(ctx context.Context, whole *setting) {
	for _, site := range open(s, s.sites) {
		if !whole.reach.ran(site) {
			s.note(site.state(), unseen, false)
		}
	}
	for _, h := range open(s, s.hunks) {
		if !s.reaches(whole, h) {
			s.note(h.state(), unseen, false)
		}
	}
	sites := where(open(s, s.sites), func(site *site) bool { return site.hasSwitch() && whole.reach.canSwitch(site) })
	if focus := s.testsThatReach(whole, sites); len(focus) > 0 && whole.took > quickRun {
		in := s.withRestarts(ctx, whole, slices.Concat(sites, s.branchesOf(s.hunks)), focus)
		if in == nil {
			in, _ = s.control(ctx, focus)
		}
		if in != nil {
			s.round(ctx, in)
		}
	}
	s.round(ctx, whole)
}

// testsThatReach picks a few tests for each site.
func (s *search) testsThatReach(whole *setting, sites []*site) (focus []ecosystem.Test) {
	const forEachSite, most = 8, 150
	wanted := map[origin]bool{}
	for _, site := range sites {
		origins := where(whole.reach[site.id], func(o origin) bool { return o.unit != "" || o.test != "" })
		for _, from := range origins[:min(len(origins), forEachSite)] {
			from.program = ""
			if from.test != "" {
				from.unit = ""
			}
			wanted[from] = true
		}
	}
	for test := range s.check.Results.All() {
		inUnit := func() bool {
			for from := range wanted {
				if from.test == "" && test.Unit != "" && hasPathSuffix(from.unit, test.Unit) {
					return true
				}
			}
			return false
		}
		name := s.change.ecosystems.Declared(test)
		isRepeat := len(focus) > 0 && s.change.ecosystems.Declared(focus[len(focus)-1]) == name && focus[len(focus)-1].Unit == test.Unit
		if test.Status.Good() && name != "" && !isRepeat && len(focus) < most && (wanted[origin{test: name}] || inUnit()) {
			focus = append(focus, test)
		}
	}
	if len(focus) == s.check.Results.Len() {
		return nil
	}
	return focus
}

// reaches reports whether a setting may run a hunk. One with no marks may always be.
func (s *search) reaches(in *setting, h *hunk) bool {
	return len(h.sites) == 0 || slices.ContainsFunc(h.sites, func(site *site) bool { return in.reach.ran(site) || !slices.Contains(s.sites, site) })
}

func (s *search) note(t *shown, r result, unconfirmed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.results[t], s.unconfirmed[t] = r, unconfirmed
}

func (s *search) resultOf(t *shown) result {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.results[t]
}

// open gives the targets that this check has not got to.
func open[T target](s *search, targets []T) []T {
	return where(targets, func(t T) bool { return s.resultOf(t.state()) == notAsked })
}

// where gives the items that meet a condition, in a new slice.
func where[T any](items []T, meets func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !meets(item) })
}

func hasPathSuffix(path, suffix string) bool {
	return path == suffix || len(path) > len(suffix) && path[len(path)-len(suffix)-1:] == "/"+suffix
}
