package bundle

import (
	"fmt"
	"slices"
	"time"
)

// state is a bundle's state.json. Every change of it is one atomic write.
type state struct {
	Version int `json:"version"`
	// Promoted is a stack: the last is in use, and rollback drops it.
	Promoted  []release   `json:"promoted,omitempty"`
	Trial     *trial      `json:"trial,omitempty"`
	Suspended *Suspension `json:"suspended,omitempty"`
	History   []Action    `json:"history,omitempty"`

	by      string
	changed bool
}

// release is a revision as it was promoted.
type release struct {
	Number int    `json:"number"`
	Digest string `json:"digest"`
	// Tested is the runtime on which the matrix passed, by platform.
	Tested map[string]Runtime `json:"tested"`
}

type trial struct {
	release
	Since time.Time `json:"since"`
	Runs  int       `json:"runs"`
	Taken int       `json:"taken"`
}

// Action is one entry of a bundle's history.
type Action struct {
	// Action is promote, trial, rollback, suspend or resume.
	Action string    `json:"action"`
	Number int       `json:"number"`
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Note   string    `json:"note,omitempty"`
}

func (s *state) log(action string, number int, note string) {
	s.History = append(s.History, Action{action, number, s.by, time.Now().UTC(), note})
	s.changed = true
}

// current is the promoted revision's number, or 0.
func (s *state) current() int {
	if len(s.Promoted) == 0 {
		return 0
	}
	return s.Promoted[len(s.Promoted)-1].Number
}

func (s *state) uses(number int) bool {
	return s.current() == number || s.Trial != nil && s.Trial.Number == number
}

// releaseOf finds the revision among those in use and those that rollback could return to.
func (s *state) releaseOf(number int) (release, bool) {
	if s.Trial != nil && s.Trial.Number == number {
		return s.Trial.release, true
	}
	for _, r := range slices.Backward(s.Promoted) {
		if r.Number == number {
			return r, true
		}
	}
	return release{}, false
}

func (c *Catalog) state(name string) (*state, error) {
	path := c.path(name, "state.json")
	s := &state{Version: formatVersion, by: c.by}
	data, err := readIfThere(path)
	if data == nil {
		return s, err
	}
	if err := decode(data, s); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// update stores the state as change leaves it, unless that fails.
func (c *Catalog) update(name string, change func(*state) error) error {
	if _, err := c.existing(name); err != nil {
		return err
	}
	return c.locked(name, func() error {
		s, err := c.state(name)
		if err != nil {
			return err
		}
		if err := change(s); err != nil || !s.changed {
			return err
		}
		return writeJSON(c.path(name, "state.json"), s)
	})
}

func (s *state) isSuspended(number int) bool {
	return s.Suspended != nil && s.Suspended.Number == number
}
