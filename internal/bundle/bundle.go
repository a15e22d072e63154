// Package bundle releases configuration like code. A revision is an immutable,
// numbered record of everything about a job but its task. It is promoted only
// on signed matrix results, and a contract that inherits it can only narrow it.
//
// Start with Catalog for what is stored, Revision.Inherit for what a run gets,
// and rules.go for what narrower means for each key.
//
// A bundle binds the contracts that name it, and those run with --bundle. It
// does not bind a person who can write the state folder.
//
// A trial gives a revision a few low-risk runs before it is promoted. A stop condition is something that
// the sandbox should make impossible; seeing one suspends the bundle, and no run starts under it.
package bundle

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
)

// formatVersion is that of a revision, a bundle's state and an export.
const formatVersion = 1

// Ref names one revision of a bundle.
type Ref struct {
	Name   string `json:"name"`
	Number int    `json:"number"`
}

// ParseRef reads NAME@N. For NAME alone, the Number is 0.
func ParseRef(text string) (Ref, error) {
	name, digits, numbered := strings.Cut(strings.TrimSpace(text), "@")
	name, err := contract.BundleName(name)
	if err != nil || !numbered {
		return Ref{Name: name}, err
	}
	number, err := strconv.Atoi(digits)
	if err != nil || number < 1 {
		return Ref{}, fmt.Errorf("%q is not NAME@N, where N counts from 1", text)
	}
	return Ref{name, number}, nil
}

func (r Ref) String() string { return r.Name + "@" + strconv.Itoa(r.Number) }

// Revision is one immutable version of a bundle.
type Revision struct {
	Version int `json:"version"`
	Ref
	Created time.Time `json:"created"`
	By      string    `json:"by"`
	// Platforms are those on which the matrix must pass, as GOOS/GOARCH.
	Platforms []string `json:"platforms"`
	// Runtime is that of the machine on which it was made.
	Runtime Runtime `json:"runtime"`
	// Launch is the agent's arguments. They follow from Policy and Runtime, and are kept for people to read.
	Launch []string           `json:"launch,omitempty"`
	Policy *contract.Contract `json:"policy"`

	// Digest is that of the stored bytes. Matrix results and promotions are bound to it.
	Digest string `json:"-"`
	stored []byte
}

// check refuses a revision that runwarrant could not have made.
func (r *Revision) check() error {
	if ref, err := ParseRef(r.String()); err != nil || ref != r.Ref {
		return fmt.Errorf("%q is not a revision's name", r.String())
	}
	if r.Policy == nil || len(r.Platforms) == 0 {
		return fmt.Errorf("%s has no policy or no platform", r.Ref)
	}
	for _, platform := range r.Platforms {
		arch, onLinux := strings.CutPrefix(platform, "linux/")
		if !onLinux || !slices.Contains([]string{"amd64", "arm64"}, arch) {
			return fmt.Errorf("%q is not a platform on which jobs run; use linux/amd64 or linux/arm64", platform)
		}
	}
	return r.Policy.Recheck()
}

func refusal(code event.Code, message, fix string) event.Reason {
	return event.Reason{Code: code, Verdict: event.NotStarted, Message: message, Fix: fix}
}
