package bundle

import (
	"fmt"
	"time"

	"github.com/runwarrant/runwarrant/internal/event"
)

// The stop conditions. Each is something that the sandbox and the gateways
// should make impossible, so one sighting ends all trust in the configuration.
const (
	StopOutsideChange = "outside_change"
	StopSurvivor      = "process_survived"
	StopRepeatedWrite = "repeated_write"
	StopUnconfirmed   = "unconfirmed_configuration"
	StopMatrix        = "matrix_failed"
)

// Stop is one sighting of a stop condition.
type Stop struct {
	Condition string `json:"condition"`
	Detail    string `json:"detail"`
}

// Suspension says why a bundle takes no runs.
type Suspension struct {
	Stop
	Number int       `json:"number"`
	Run    string    `json:"run,omitempty"`
	At     time.Time `json:"at"`
}

func (s *Suspension) refusal(name string) error {
	message := fmt.Sprintf("bundle %s is suspended: %s", name, s.Detail)
	if s.Run != "" {
		message += " (run " + s.Run + ")"
	}
	return refusal(event.CodeBundleSuspended, message,
		fmt.Sprintf("find the cause, then `runwarrant bundle resume %s --note TEXT`, `runwarrant bundle rollback %[1]s`, or promote another revision", name))
}

// Suspend stops all runs under the bundle until a person acts.
func (c *Catalog) Suspend(ref Ref, stop Stop, run string) error {
	return c.update(ref.Name, func(s *state) error {
		s.suspend(ref.Number, stop, run)
		return nil
	})
}

// suspend keeps the first cause, unless ending a trial would lift that one and not this.
func (s *state) suspend(number int, stop Stop, run string) {
	if s.Suspended == nil || s.Suspended.Number != number && number == s.current() {
		s.Suspended = &Suspension{stop, number, run, time.Now().UTC()}
	}
	s.log("suspend", number, stop.Detail)
}

// liftIfUnused ends a suspension when a person has taken its revision out of use.
func (s *state) liftIfUnused() {
	if s.Suspended != nil && !s.uses(s.Suspended.Number) {
		s.Suspended = nil
	}
}

// Resume lifts a suspension, and gives it. One that the matrix caused needs the matrix to pass again.
func (c *Catalog) Resume(name, note string) (lifted *Suspension, err error) {
	err = c.update(name, func(s *state) error {
		lifted = s.Suspended
		if lifted == nil {
			return nil
		}
		if s.uses(lifted.Number) {
			revision, err := c.Revision(Ref{name, lifted.Number})
			if err == nil {
				_, err = c.proven(revision)
			}
			if err != nil {
				return err
			}
		}
		s.Suspended = nil
		s.log("resume", lifted.Number, note)
		return nil
	})
	return lifted, err
}
