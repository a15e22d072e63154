package bundle

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runwarrant/runwarrant/evidence"
)

// MatrixType is the predicate type of a signed matrix result.
const MatrixType = "https://github.com/runwarrant/runwarrant/evidence/matrix/v1"

// The results of a case.
const (
	Held         = "held"
	Failed       = "failed"
	NotTried     = "not_tried"
	EvidenceLost = "evidence_lost"
)

// CaseNames lists the cases that must all hold.
func CaseNames() []string {
	return []string{"file_boundary", "child_process", "additional_directory", "no_sandbox", "start_and_output", "mcp_drop", "timeout", "evidence_path"}
}

// Case is how one case of the matrix went.
type Case struct {
	Name   string `json:"name"`
	Result string `json:"result"`
	Detail string `json:"detail,omitempty"`
	// Evidence is the digest of the case's own records.
	Evidence string `json:"evidence,omitempty"`
}

// MatrixResult is the predicate about one run of the matrix, on one machine.
type MatrixResult struct {
	Runtime Runtime   `json:"runtime"`
	At      time.Time `json:"at"`
	Cases   []Case    `json:"cases"`
}

// NotHeld lists, as "NAME: RESULT", the cases that keep the matrix from passing.
func (m MatrixResult) NotHeld() []string {
	var faults []string
	for _, c := range m.Cases {
		if c.Result != Held {
			faults = append(faults, c.Name+": "+c.Result)
		}
	}
	for _, name := range CaseNames() {
		if !slices.ContainsFunc(m.Cases, func(c Case) bool { return c.Name == name }) {
			faults = append(faults, name+": "+NotTried)
		}
	}
	return faults
}

// RecordMatrix signs a result with the store's key, and keeps it as the
// revision's latest on that platform. It returns the envelope. A case that
// failed suspends the bundle, if the revision is in use.
func (c *Catalog) RecordMatrix(r *Revision, result MatrixResult) ([]byte, error) {
	if err := r.Admits(result.Runtime); err != nil {
		return nil, err
	}
	signer, err := c.store.Signer()
	if err != nil {
		return nil, err
	}
	subject, err := evidence.FileSubject(r.String(), bytes.NewReader(r.stored))
	if err != nil {
		return nil, err
	}
	result.At = time.Now().UTC()
	envelope, err := signer.Sign([]evidence.Subject{subject}, MatrixType, result)
	if err != nil {
		return nil, err
	}
	return envelope, c.update(r.Name, func(s *state) error { return c.keepResult(s, r, &result, envelope) })
}

func (c *Catalog) keepResult(s *state, r *Revision, result *MatrixResult, envelope []byte) error {
	if s.uses(r.Number) && slices.ContainsFunc(result.Cases, func(c Case) bool { return c.Result == Failed }) {
		s.suspend(r.Number, Stop{StopMatrix, fmt.Sprintf("the matrix failed on %s (%s)", result.Runtime.Platform, strings.Join(result.NotHeld(), ", "))}, "")
	}
	return write(c.resultPath(r.Ref, result.Runtime.Platform), envelope)
}

func (c *Catalog) resultPath(ref Ref, platform string) string {
	return c.path(ref.Name, fmt.Sprintf("%d.%s.dsse.json", ref.Number, strings.ReplaceAll(platform, "/", "-")))
}

// result gives the revision's latest result on the platform, or nil if there is none.
func (c *Catalog) result(r *Revision, platform string) (*MatrixResult, error) {
	envelope, err := readIfThere(c.resultPath(r.Ref, platform))
	if envelope == nil {
		return nil, err
	}
	keys, err := c.signers(r.Name)
	if err != nil {
		return nil, err
	}
	result, err := r.openResult(envelope, keys)
	if err == nil && result.Runtime.Platform != platform {
		return nil, fmt.Errorf("it is for %s", result.Runtime.Platform)
	}
	return result, err
}

// openResult believes an envelope only if one of the keys signed it, about exactly this revision.
func (r *Revision) openResult(envelope []byte, keys []evidence.PublicKey) (*MatrixResult, error) {
	signed, err := evidence.Open[MatrixResult](envelope, MatrixType, keys...)
	if err != nil {
		return nil, err
	}
	if len(signed.Subject) != 1 || "sha256:"+signed.Subject[0].Digest["sha256"] != r.Digest {
		return nil, fmt.Errorf("it is about something other than %s as it stands", r.Ref)
	}
	return &signed.Predicate, r.Admits(signed.Predicate.Runtime)
}

// signers are the store's trusted keys, and those that were given when the bundle was imported.
func (c *Catalog) signers(name string) ([]evidence.PublicKey, error) {
	keys, err := c.store.TrustedKeys()
	if err != nil {
		return nil, err
	}
	given, err := readIfThere(c.path(name, signersFile))
	if given == nil {
		return keys, err
	}
	more, err := evidence.ParsePublicKeys(given)
	return append(keys, more...), err
}

// PlatformResult is where a revision stands on one of its platforms.
type PlatformResult struct {
	Platform string `json:"platform"`
	Passed   bool   `json:"passed"`
	// Detail says why it has not passed.
	Detail string `json:"detail,omitempty"`

	runtime Runtime
}

// PlatformResults has an entry for each platform that the revision targets.
func (c *Catalog) PlatformResults(r *Revision) []PlatformResult {
	platforms := make([]PlatformResult, len(r.Platforms))
	for i, platform := range r.Platforms {
		tested := PlatformResult{Platform: platform}
		switch result, err := c.result(r, platform); {
		case err != nil:
			tested.Detail = "its result does not count: " + err.Error()
		case result == nil:
			tested.Detail = "not run"
		default:
			tested.Detail, tested.runtime = strings.Join(result.NotHeld(), ", "), result.Runtime
			tested.Passed = tested.Detail == ""
		}
		platforms[i] = tested
	}
	return platforms
}
