package land

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/digest"
	"github.com/runwarrant/runwarrant/internal/job"
)

// check is one check of the landing. Runs that have the same one, in the same surroundings, share it.
type check struct {
	contract.Check
	surroundings *surroundings
	// always marks a check of a run that is on the target already.
	always bool
}

// judges reports whether the check has a say on a tree with these members.
func (c *check) judges(members []*member) bool {
	return c.always || slices.ContainsFunc(members, c.belongsTo)
}

func (c *check) belongsTo(m *member) bool { return slices.Contains(m.checks, c) }

// surroundings are all that a contract gives its checks, besides the tree.
type surroundings struct {
	contract contract.Contract
	from     *job.Signed
	// bench is opened when it is first needed, and err is why it could not be.
	bench *job.Bench
	err   error
}

// checkList has the checks that reach outside the sandbox last, so that they meet only a tree which passes the others.
type checkList []*check

func newCheckList(members, beneath []*member) (list checkList) {
	all := slices.Concat(members, beneath)
	untrusted := slices.ContainsFunc(all, (*member).isUntrusted)
	known, checks, names := map[string]*surroundings{}, map[string]*check{}, map[string]bool{}
	for i, m := range all {
		isBeneath, aroundKey := i >= len(members), m.surroundingsKey()
		if len(m.Result.Changed) == 0 {
			continue
		}
		if known[aroundKey] == nil {
			known[aroundKey] = newSurroundings(m.Signed, untrusted)
		}
		c := &known[aroundKey].contract
		c.Scope.Write = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Scope.Write, m.Contract.Scope.Write))))
		for _, written := range m.Contract.Verify.Checks {
			written = forLanding(written, isBeneath || m.isOnTarget)
			key := aroundKey + checkKey(written)
			if checks[key] == nil {
				if names[written.Name] {
					written.Name = fmt.Sprintf("%s (of run %s)", written.Name, m.id)
				}
				names[written.Name], checks[key] = true, &check{Check: written, surroundings: known[aroundKey]}
				list, c.Verify.Checks = append(list, checks[key]), append(c.Verify.Checks, written)
			}
			checks[key].always = checks[key].always || isBeneath
			m.checks = append(m.checks, checks[key])
		}
	}
	reach := func(c *check) int { return min(len(c.Network)+len(c.Secrets)+len(c.Sockets), 1) }
	slices.SortStableFunc(list, func(a, b *check) int { return cmp.Compare(reach(a), reach(b)) })
	return list
}

func (l checkList) all() (checks []contract.Check) {
	for _, c := range l {
		checks = append(checks, c.Check)
	}
	return checks
}

// newSurroundings takes a run's contract without its checks. If one change is untrusted, so is every tree that holds it.
func newSurroundings(from *job.Signed, untrusted bool) *surroundings {
	c := *from.Contract
	c.Verify.Checks, c.Scope.Write = nil, nil
	if c.Setup != nil {
		c.Setup = new(*c.Setup)
	}
	if untrusted {
		c.Risk.Input = contract.InputUntrusted
	}
	return &surroundings{contract: c, from: from}
}

// forLanding takes from a check what its own run has shown once and for all. That a test failed before the
// change is such a thing, and for a change that the target has, so is any comparison with the code before it.
func forLanding(c contract.Check, isOnTarget bool) contract.Check {
	if c.Expect == contract.ExpectRedGreen || isOnTarget {
		c.Expect = contract.ExpectPass
	}
	if isOnTarget {
		c.MaxRatio = 0
	}
	return c
}

func (m *member) surroundingsKey() string {
	c, own := m.Contract, ""
	if len(c.Inputs)+len(m.Result.Artifacts) > 0 {
		own = m.id // Its checks can read them.
	}
	return digest.Key(own, c.Sandbox, c.Setup, c.Services, c.Limits.Memory, c.Limits.Processes, c.Limits.Disk, c.Verify.Tests, c.Source.Bundle)
}

// checkKey names a check by what it does, and its held-out files by their content, since each run has its own copy.
func checkKey(c contract.Check) string {
	var held []string
	if top := c.Files; top != "" {
		err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path)
			held = append(held, path[len(filepath.Dir(top)):], digest.Of(content))
			return err
		})
		if err != nil {
			held = []string{top} // It is then shared with no other run.
		}
	}
	c.Name, c.Files = "", ""
	return digest.Key(c, held)
}

func (m *member) isUntrusted() bool { return m.Contract.Risk.Input == contract.InputUntrusted }

// reachesOutside reports whether the run's contract gives the code under test a secret, a network or a socket.
func (m *member) reachesOutside() bool {
	c := m.Contract
	setupHasSecrets := c.Setup != nil && len(c.Setup.Secrets) > 0
	return setupHasSecrets || slices.ContainsFunc(c.Verify.Checks, func(check contract.Check) bool { return check.RunsOnce() })
}
