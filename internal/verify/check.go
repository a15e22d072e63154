package verify

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/testreport"
	"github.com/runwarrant/runwarrant/internal/verify/harness"
)

// Check is one of the contract's checks, with what is the same for all attempts.
type Check struct {
	*contract.Check
	ecosystems ecosystem.Set
	// slug names its files in the run's folder.
	slug string
	// survey says what it executes on the revision, and surveyOn what it does on any tree.
	survey   func() *harness.Survey
	surveyOn func(fs.FS) *harness.Survey
	// heldOutDigest names the content of its held-out files.
	heldOutDigest func() (string, error)
	// names lets its runs share the memory that their tests' names take.
	names testreport.Names
}

func newCheck(c *contract.Contract, index int, ecosystems ecosystem.Set, revision func() fs.FS) *Check {
	check := checkOf(c, &c.Verify.Checks[index], ecosystems, revision)
	isSeparator := func(r rune) bool { return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789", r) }
	check.slug = fmt.Sprintf("%d-%.40s", index+1, strings.Join(strings.FieldsFunc(strings.ToLower(check.Name), isSeparator), "-"))
	return check
}

// checkOf makes a Check of keys that need not be the contract's. It can keep no log.
func checkOf(c *contract.Contract, keys *contract.Check, ecosystems ecosystem.Set, revision func() fs.FS) *Check {
	check := &Check{Check: keys, ecosystems: ecosystems}
	check.surveyOn = func(files fs.FS) *harness.Survey {
		knows := harness.Knowledge{Ecosystems: ecosystems, Product: soleProduct(c.Scope.Write, ecosystems)}
		return harness.Read(files, check.Run, serviceCommands(c, check.Check), knows)
	}
	check.survey = sync.OnceValue(func() *harness.Survey { return check.surveyOn(revision()) })
	check.heldOutDigest = sync.OnceValues(func() (string, error) { return digestTree(check.Files) })
	return check
}

func serviceCommands(c *contract.Contract, check *contract.Check) []string {
	var commands []string
	for _, name := range slices.Sorted(maps.Keys(c.Services)) {
		commands = append(commands, c.Services[name].Run)
	}
	if check.Service != nil {
		commands = append(commands, check.Service.Run)
	}
	return commands
}

// soleProduct gives the one path that the job may write, tests aside. A script there can only be what the job is about.
func soleProduct(write []string, ecosystems ecosystem.Set) string {
	if len(write) > 1 {
		write = slices.DeleteFunc(slices.Clone(write), ecosystems.IsTestFile)
	}
	if len(write) != 1 {
		return ""
	}
	return write[0]
}

func (c *Check) heldOut() bool { return c.Files != "" }

// comparesOutput reports whether the check is judged by what it prints, so that nothing may change its output.
func (c *Check) comparesOutput() bool { return c.Expect == contract.ExpectSameOutput || c.MaxRatio > 0 }

// onlyLintsOrBuilds reports whether the check starts tools, but none of the project's code, and reaches nothing outside.
func (c *Check) onlyLintsOrBuilds() bool {
	startsOnlyTools := c.survey().RunsTools && !c.survey().RunsCode
	return startsOnlyTools && c.Service == nil && !c.RunsOnce()
}

func (c *Check) wantsRedGreen() bool { return c.Expect == contract.ExpectRedGreen }

func (c *Check) allowsOldFailures() bool { return c.OldFailures == contract.OldFailuresAllow }

// usesProgram reports whether the check starts the program and uses it, rather than only testing its code.
func (c *Check) usesProgram() bool { return c.Service != nil || c.MaxRatio > 0 }

// skipIsInSource reports whether a skipped test is marked so in its source, and so runs on no machine.
func (c *Check) skipIsInSource(test ecosystem.Test) bool {
	return c.ecosystems.Runner(test.Runner).SkipsAreInSource
}
