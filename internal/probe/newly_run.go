package probe

import (
	"context"
	"os"
	"slices"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/overlay"
)

// NewlyRun is what new tests hold of the unchanged code that only they run.
type NewlyRun struct {
	// Held counts the mutants that they catch, and Missed those that they do not.
	Held, Missed int
	// Doubts name the first few that they miss.
	Doubts []event.Doubt
}

// ProbeNewlyRun alters the code in those files that a check runs with the new tests and not with the old.
// The files have no Old side. Without old tests, before is nil.
func ProbeNewlyRun(ctx context.Context, ecosystems ecosystem.Set, files []File, before *Check, after Check, scratch string) (found NewlyRun) {
	c := Read(ecosystems, files)
	c.hunks = nil
	var old reach
	if before != nil {
		var passed bool
		if old, passed = c.reachOf(ctx, *before, scratch); !passed {
			return found
		}
	}
	now, _ := c.reachOf(ctx, after, scratch)
	c.sites = where(c.sites, func(s *site) bool { return now.ran(s) && !old.ran(s) })
	for i, s := range c.sites {
		s.id = i + 1
	}
	c.Probe(ctx, after, scratch)
	for _, s := range c.sites {
		switch {
		case s.result == held:
			found.Held++
		case s.result == survived && !s.isAside():
			found.Missed++
			found.Doubts = append(found.Doubts, s.doubt(event.CodeNotHeld, "only the new tests run this line, and they still pass "+s.alteration()+along(s.others)))
		}
	}
	found.Doubts = slices.Clip(found.Doubts[:min(len(found.Doubts), mostOfAKind)])
	return found
}

// reachOf runs a whole check with marks, and gives the sites that ran.
func (c *Change) reachOf(ctx context.Context, check Check, scratch string) (_ reach, passed bool) {
	dir, err := os.MkdirTemp(scratch, "probes")
	if err != nil {
		return nil, false
	}
	// What cannot be removed now goes with the run's scratch folder.
	defer func() { _ = overlay.RemoveAll(dir) }()
	check.Likely = nil
	s := &search{change: c, check: check, dir: dir, turns: make(chan struct{}, 1), sites: where(c.sites, (*site).hasMark)}
	if s.tools, err = writeTools(c.ecosystems, dir); err != nil {
		return nil, false
	}
	in := s.firstControl(ctx)
	if in == nil {
		return nil, false
	}
	return in.reach, true
}
