// Package inbox says what each run means for its owner now: whether it waits for them,
// can land, has landed or was superseded. That is never stored in a run, which is signed and
// does not change. It follows from the run's verdict, from the runs that revise it, and from the
// notes of what was put on a branch. All that shows runs in groups asks here.
package inbox

import (
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/store"
)

// Standing is where a run stands with its owner.
type Standing string

// The standings.
const (
	// Waiting is parked until a person decides.
	Waiting Standing = "waiting"
	// Landable is an agent's accepted change that is on no branch.
	Landable Standing = "landable"
	// Active is queued or running.
	Active Standing = "active"
	// Failed has ended in any other way than accepted, and nothing has taken its place.
	Failed Standing = "failed"
	// Landed was put on a branch, by land or by apply.
	Landed Standing = "landed"
	// Superseded was revised by a later run.
	Superseded Standing = "superseded"
	// Done leaves nothing to do: it changed nothing, judged a change made elsewhere, or was turned down by a person.
	Done Standing = "done"
)

// Standings lists them all, the most pressing first.
var Standings = []Standing{Waiting, Landable, Active, Failed, Landed, Superseded, Done}

// Item is a run with its standing. One that cannot be read has none.
type Item struct {
	store.Entry
	Standing Standing
}

// Read gives the runs that pass the filter, newest first.
func Read(s *store.Store, filter store.Filter, withJSON bool) ([]Item, error) {
	// A run that the filter leaves out may supersede one that it chooses.
	entries, err := s.Entries(store.Filter{}, withJSON)
	if err != nil {
		return nil, err
	}
	items := make([]Item, 0, len(entries))
	revised := map[string]revisions{}
	for _, e := range entries { // A revision is newer than its parent, and so comes first.
		if e.Err != nil {
			items = append(items, Item{Entry: e})
			continue
		}
		own := revised[e.ID]
		if e.Parent != "" {
			revised[e.Parent] = max(revised[e.Parent], own, asRevision(e.Brief))
		}
		if filter.Passes(&e) {
			items = append(items, Item{e, standingOf(e.Brief, e.IsOnBranch, own)})
		}
	}
	return items, nil
}

// landingName is the name of each run that land makes.
const landingName = "landing"

// revisions is the best that has come of revising a run, and of revising those in turn.
type revisions int

const (
	noRevision revisions = iota
	onlyFailures
	promising
)

func asRevision(run store.Brief) revisions {
	switch {
	case isPromising(run.Verdict):
		return promising
	case run.Verdict == event.NotStarted:
		return noRevision
	}
	return onlyFailures
}

func isPromising(v event.Verdict) bool {
	return v == event.Accepted || v == event.NeedsHuman || v.Pending()
}

func standingOf(run store.Brief, landed bool, revised revisions) Standing {
	switch {
	case run.Verdict.Pending():
		return Active
	case landed:
		return Landed
	// Good work is not lost from sight because a try at bettering it failed.
	case revised == promising, revised == onlyFailures && !isPromising(run.Verdict):
		return Superseded
	case run.Verdict == event.NeedsHuman:
		return Waiting
	case run.Verdict == event.Accepted && run.HasChange && run.ByAgent:
		return Landable
	case !run.ByAgent && (run.Verdict == event.Rejected || run.Name == landingName): // verify or land, which is simply given again
		return Done
	case run.Verdict == event.Accepted, run.Code == event.CodeDenied, run.Code == event.CodeCancelled:
		return Done
	}
	return Failed
}
