package store

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/runwarrant/runwarrant/internal/event"
)

// branchesFile starts with a dot, so it is no evidence, and can be written once the run is signed.
const (
	branchesFile    = ".placed"
	branchesVersion = 1
)

// Branch is a branch on which apply or land has put a run's change.
type Branch struct {
	Name string `json:"branch"`
	// Commit is the branch's tip, as they left it.
	Commit string `json:"commit"`
	// Landing is the run that land made, if it was land.
	Landing string `json:"landing,omitempty"`
	// Earlier are the commits at which they had that branch before.
	Earlier []string `json:"earlier,omitempty"`
}

type storedBranches struct {
	Version  int      `json:"version"`
	Branches []Branch `json:"placed"`
}

// Branches gives every branch that has been given the run's change, the latest first.
func (r *Run) Branches() ([]Branch, error) {
	var all storedBranches
	if err := r.ReadJSON(branchesFile, &all); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if all.Version != branchesVersion {
		return nil, unknownVersion(r.Path(branchesFile), all.Version, branchesVersion)
	}
	return all.Branches, nil
}

// LatestBranch gives the latest of the Branches, or nil.
func (r *Run) LatestBranch() (*Branch, error) {
	all, err := r.Branches()
	if len(all) == 0 {
		return nil, err
	}
	return &all[0], nil
}

// RecordBranch records that a branch has the run's change.
func (r *Run) RecordBranch(b Branch) error {
	all, err := r.Branches()
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(all, func(old Branch) bool { return old.Name == b.Name })
	return r.WriteJSON(branchesFile, storedBranches{branchesVersion, append([]Branch{b}, others...)})
}

// Ancestors gives the run that a result revises, the one that that revises, and so on, as far as they can be read.
func (s *Store) Ancestors(result *event.Result) (runs []*Run) {
	for result.Parent != "" && !slices.ContainsFunc(runs, func(seen *Run) bool { return seen.ID == result.Parent }) {
		run, err := s.Find(result.Parent)
		if err != nil {
			break
		}
		runs = append(runs, run)
		if result, err = run.Result(); err != nil {
			break
		}
	}
	return runs
}
