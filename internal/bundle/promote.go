package bundle

import (
	"fmt"
	"strings"
	"time"

	"github.com/runwarrant/runwarrant/internal/event"
)

// Promote puts a revision in use, if the matrix has passed for it on every
// platform that it targets. With trialRuns, it gets only that many low-risk runs.
func (c *Catalog) Promote(r *Revision, trialRuns int) error {
	return c.update(r.Name, func(s *state) error {
		next, err := c.proven(r)
		switch {
		case err != nil:
			return err
		case s.isSuspended(r.Number), trialRuns > 0 && s.isSuspended(s.current()): // A trial is measured against the current one.
			return s.Suspended.refusal(r.Name)
		case trialRuns > 0 && s.current() == r.Number:
			return fmt.Errorf("%s is promoted already, so there is nothing to try it against", r.Ref)
		case trialRuns > 0:
			s.Trial = &trial{release: next, Since: time.Now().UTC(), Runs: trialRuns}
			s.log("trial", r.Number, fmt.Sprintf("%d runs", trialRuns))
		default:
			if s.current() == r.Number {
				s.Promoted = s.Promoted[:len(s.Promoted)-1]
			}
			s.Promoted, s.Trial = append(s.Promoted, next), nil
			s.log("promote", r.Number, "")
		}
		s.liftIfUnused()
		return nil
	})
}

func (c *Catalog) proven(r *Revision) (release, error) {
	next := release{Number: r.Number, Digest: r.Digest, Tested: map[string]Runtime{}}
	var missing []string
	for _, tested := range c.PlatformResults(r) {
		next.Tested[tested.Platform] = tested.runtime
		if !tested.Passed {
			missing = append(missing, fmt.Sprintf("%s (%s)", tested.Platform, tested.Detail))
		}
	}
	if missing != nil {
		return next, refusal(event.CodeBundleUnproven, fmt.Sprintf("%s has no passing matrix on %s", r.Ref, strings.Join(missing, " and ")),
			fmt.Sprintf("run `runwarrant matrix --bundle %s` there; `bundle export` and `bundle import` carry the revision and its results between machines", r.Ref))
	}
	return next, nil
}

// Rollback ends the bundle's trial if it has one, and otherwise returns to the
// revision that was promoted before. It gives the numbers left and now in use.
func (c *Catalog) Rollback(name string) (from, to int, err error) {
	err = c.update(name, func(s *state) error {
		switch {
		case s.Trial != nil:
			from, s.Trial = s.Trial.Number, nil
		case len(s.Promoted) < 2:
			return refusal(event.CodeBundleNotPromoted, "bundle "+name+" has no earlier promoted revision to return to", "promote another revision instead")
		default:
			from, s.Promoted = s.current(), s.Promoted[:len(s.Promoted)-1]
		}
		to = s.current()
		s.log("rollback", to, "from "+Ref{name, from}.String())
		s.liftIfUnused()
		return nil
	})
	return from, to, err
}

// Released is a revision that runs may use.
type Released struct {
	*Revision
	tested map[string]Runtime
}

// Admits refuses a machine that differs from the one of its platform on which the matrix passed.
// A command that starts no agent does not mind which is installed.
func (r *Released) Admits(now Runtime, withAgent bool) error {
	expected, tested := r.tested[now.Platform]
	if !tested {
		expected = r.Runtime
	}
	if !withAgent {
		now.AgentVersion, now.AgentDigest, now.Managed = expected.AgentVersion, expected.AgentDigest, expected.Managed
	}
	return r.admits(expected, now)
}

// InUse gives what a new run may use: the promoted revision, and one on trial
// that has runs left. Either may be nil.
func (c *Catalog) InUse(name string) (promoted, onTrial *Released, err error) {
	s, err := c.usable(name)
	if err != nil {
		return nil, nil, err
	}
	if s.current() != 0 {
		if promoted, err = c.released(s, Ref{name, s.current()}); err != nil {
			return nil, nil, err
		}
	}
	if s.Trial != nil && s.Trial.Taken < s.Trial.Runs {
		onTrial, err = c.released(s, Ref{name, s.Trial.Number})
	}
	return promoted, onTrial, err
}

// NotPromoted is the refusal of a run for which InUse has nothing.
func NotPromoted(name string) error {
	return refusal(event.CodeBundleNotPromoted, "bundle "+name+" has no promoted revision",
		fmt.Sprintf("test one with `runwarrant matrix --bundle %s@N`, then `runwarrant bundle promote %[1]s@N`", name))
}

// Released gives the revision under which a stored run began, unless it was rolled back since.
func (c *Catalog) Released(ref Ref) (*Released, error) {
	s, err := c.usable(ref.Name)
	if err != nil {
		return nil, err
	}
	return c.released(s, ref)
}

func (c *Catalog) usable(name string) (*state, error) {
	if _, err := c.existing(name); err != nil {
		return nil, err
	}
	s, err := c.state(name)
	if err == nil && s.Suspended != nil {
		err = s.Suspended.refusal(name)
	}
	return s, err
}

func (c *Catalog) released(s *state, ref Ref) (*Released, error) {
	release, ok := s.releaseOf(ref.Number)
	if !ok {
		return nil, refusal(event.CodeBundleNotPromoted, ref.String()+" is no longer in use", "start the job again, under the promoted revision")
	}
	revision, err := c.Revision(ref)
	if err != nil {
		return nil, err
	}
	if revision.Digest != release.Digest {
		return nil, refusal(event.CodeBundleUnusable, c.revisionPath(ref)+" was altered after it was promoted", "restore it, or create and promote the next revision")
	}
	return &Released{revision, release.Tested}, nil
}

// TakeTrialRun takes one of the trial's runs, and gives its number and how many
// there are. The number is 0 if other runs were quicker.
func (c *Catalog) TakeTrialRun(ref Ref) (nth, of int, err error) {
	err = c.update(ref.Name, func(s *state) error {
		if t := s.Trial; t != nil && t.Number == ref.Number && t.Taken < t.Runs {
			t.Taken++
			nth, of, s.changed = t.Taken, t.Runs, true
		}
		return nil
	})
	return nth, of, err
}

// ReturnTrialRun gives back what TakeTrialRun took, for a run that never started.
func (c *Catalog) ReturnTrialRun(ref Ref) error {
	return c.update(ref.Name, func(s *state) error {
		if t := s.Trial; t != nil && t.Number == ref.Number && t.Taken > 0 {
			t.Taken--
			s.changed = true
		}
		return nil
	})
}
