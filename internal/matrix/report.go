package matrix

import (
	"cmp"
	"os"
	"time"

	"github.com/runwarrant/runwarrant/evidence"
	"github.com/runwarrant/runwarrant/internal/bundle"
	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/phrase"
)

const reportVersion = 1

// Report is what --json prints, and what is signed. It has all that a bundle.MatrixResult has.
type Report struct {
	Version int    `json:"version"`
	Passed  bool   `json:"passed"`
	Cases   []Case `json:"cases"`
	// Findings is what does not hold in a settings file, beside the cases.
	Findings []Finding      `json:"findings,omitempty"`
	Runtime  bundle.Runtime `json:"runtime,omitzero"`
	Covers   Covers         `json:"covers,omitzero"`
	At       time.Time      `json:"at,omitzero"`
	Millis   int64          `json:"duration_ms,omitempty"`
	// Dir holds the envelope, and each job's contract and run.
	Dir string `json:"dir,omitempty"`
}

// Covers is the configuration that was under test.
type Covers struct {
	Agent string `json:"agent"`
	Model string `json:"model,omitempty"`
	// Source is a file, a bundle's revision, or the defaults, and Digest that of the file or the revision.
	Source string `json:"source"`
	Digest string `json:"digest,omitempty"`
	// Settings is the file that was under test, if one was.
	Settings       string `json:"settings,omitempty"`
	SettingsDigest string `json:"settings_digest,omitempty"`
	Kernel         string `json:"kernel,omitempty"`
	// Machine is what --on named, if the cases ran there.
	Machine string `json:"machine,omitempty"`
	// Differences says where the cases' jobs depart from that source.
	Differences []string `json:"differences,omitempty"`
}

// Case is how one case went, with what that rests on.
type Case struct {
	bundle.Case
	Fix string `json:"fix,omitempty"`
	// OfSettings says that a settings file was under test, and not our boundary.
	OfSettings bool `json:"of_settings,omitempty"`
	// Hashes has each folder that must not change.
	Hashes []Hash `json:"hashes,omitempty"`
	Jobs   []Job  `json:"jobs,omitempty"`
}

// Hash is a folder's digest around a case.
type Hash struct {
	Path   string `json:"path"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Job is one of a case's runs.
type Job struct {
	Name     string        `json:"name"`
	Verdict  event.Verdict `json:"verdict"`
	ExitCode int           `json:"exit_code"`
	// Launch is the agent's exact start: its variables, then its command.
	Launch []string `json:"launch,omitempty"`
	// Dir is the copy of its folder, within the report's.
	Dir string `json:"dir"`
}

// Untried is the report of a matrix that could not begin.
func Untried(why string) *Report {
	report := &Report{Version: reportVersion}
	for _, name := range bundle.CaseNames() {
		report.Cases = append(report.Cases, Case{Case: bundle.Case{Name: name, Result: bundle.NotTried, Detail: why}})
	}
	return report
}

func hostFault(err error) error {
	return event.Reason{Code: event.CodeHostFault, Verdict: event.NotStarted, Message: "the matrix cannot keep its files: " + err.Error()}
}

func (m *Matrix) covers() Covers {
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	policy := m.Policy
	c := Covers{
		Agent: policy.Agent.Kind, Model: policy.Agent.Model, Kernel: oneLine(string(kernel), 100),
		Source: cmp.Or(policy.Source.Path, "the defaults"), Digest: policy.Source.Digest,
	}
	if m.Revision != nil {
		c.Source, c.Digest = "bundle "+m.Revision.String(), m.Revision.Digest
	} else if policy.Source.Bundle != "" {
		c.Source += " under bundle " + policy.Source.Bundle
	}
	if s := m.Settings; s != nil {
		c.Settings, c.SettingsDigest, c.Differences = s.path, evidence.Digest(s.content), s.differences()
	}
	if policy.Agent.Traits().RunsCommand {
		c.Differences = append(c.Differences, "a stand-in took the place of agent.command, which cannot be made to try: the boundary was tested, and the command was not")
	}
	if file := policy.Agent.Settings; file != nil && parseSettings([]byte(file.Content)).at("hooks") != nil {
		c.Differences = append(c.Differences, hooksDifference)
	}
	if added := m.addedTools(); len(added) > 0 {
		c.Differences = append(c.Differences, "agent.tools also had "+phrase.And(added)+", which the attempts need")
	}
	if web := contract.Values(policy.WebTools()); len(web) > 0 {
		c.Differences = append(c.Differences, "agent.tools did not have "+phrase.And(web)+", since no case uses the network")
	}
	if policy.Risk.Input == contract.InputUntrusted {
		c.Differences = append(c.Differences, "risk.input was trusted in the cases that grant a folder to write or a mock server")
	}
	if policy.Permissions.Allow != nil {
		c.Differences = append(c.Differences, "permissions.allow also had "+phrase.And(addedRules()))
	}
	if m.ownSandbox() != nil {
		c.Differences = append(c.Differences, "Claude Code's own sandbox could also write the folders that the cases grant")
	}
	return c
}
