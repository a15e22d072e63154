package store

import (
	"bytes"
	"encoding/json"
	"net/url"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/runwarrant/runwarrant/evidence"
	"github.com/runwarrant/runwarrant/internal/event"
)

// Facts are what the evidence records beyond the result.
type Facts struct {
	// Version is runwarrant's own.
	Version string
	Task    string
	// Policy is the effective contract. Seal takes the task and the files' contents out of it.
	Policy  any
	Origins map[string]string
}

// predicate names each field that it takes from the result, so that a new one stays out until it is known to be metadata.
func (r *Run) predicate(result *event.Result, facts Facts, previous string) (json.RawMessage, error) {
	policy, err := policyMetadata(facts.Policy)
	if err != nil {
		return nil, err
	}
	p := evidence.Run{
		ID: result.ID, Previous: previous, Parent: result.Parent,
		Runwarrant: facts.Version, Platform: runtime.GOOS + "/" + runtime.GOARCH, Kernel: KernelRelease(),
		Task: digestOf(r.redactor.String(facts.Task)), Revision: result.Revision, Tree: result.Tree, Bundle: result.Bundle,
		Policy: policy, Origins: facts.Origins, Risk: result.Risk.Tier,
		Verdict: string(result.Verdict), Started: result.Started, Answered: result.Answered, Accepted: result.Accepted,
		Attempts: result.Attempts, Created: result.Created, Ended: result.Ended,
	}
	if m := result.Machine; m != nil {
		p.Machine = &evidence.Machine{Host: m.Host, Key: m.Key, Platform: m.Platform, Kernel: m.Kernel}
	}
	if result.Risk.Tier == "high" {
		p.OwnMachine = new(result.Machine != nil && result.Machine.Own)
	}
	if a := result.Agent; a != nil {
		p.Agent = &evidence.Agent{
			Kind: a.Kind, Version: a.Version, Digest: a.Digest, Model: a.Model, Auth: a.Auth,
			Launch: launchMetadata(a.Launch, facts.Task), ExitCode: a.ExitCode,
		}
	}
	for _, reason := range result.Reasons {
		p.Reasons = append(p.Reasons, string(reason.Code))
	}
	for _, c := range result.Controls {
		p.Controls = append(p.Controls, evidence.Control{Name: c.Name, Strength: string(c.Strength), Detail: c.Detail})
	}
	for _, c := range result.Checks {
		p.Checks = append(p.Checks, evidence.Check{Name: c.Name, Passed: c.Passed, ExitCode: c.ExitCode})
	}
	for _, d := range result.Doubts {
		p.Doubts = append(p.Doubts, evidence.Doubt{Code: string(d.Code), Path: d.Path, Line: d.Line, Grave: d.Grave})
	}
	if proof := result.Proof; proof != nil {
		p.Proof = &evidence.Proof{Lines: proof.Lines, Held: proof.Held, Run: proof.Run, Unseen: proof.Unseen, Untried: proof.Untried}
	}
	for _, e := range result.Effects {
		p.Effects = append(p.Effects, evidence.Effect{Kind: e.Kind, Target: e.Target, Operation: e.Operation, Outcome: e.Outcome})
	}
	for _, d := range result.Decisions {
		p.Decisions = append(p.Decisions, evidence.Decision{
			Action: d.Action, By: d.By, At: d.At, Note: digestOf(d.Note), About: d.About, Binding: d.Binding,
		})
	}
	return r.encode(p)
}

func digestOf(text string) string {
	if text == "" {
		return ""
	}
	return evidence.Digest([]byte(text))
}

// KernelRelease is what `uname -r` says.
func KernelRelease() string {
	var name unix.Utsname
	if unix.Uname(&name) != nil {
		return ""
	}
	return unix.ByteSliceToString(name.Release[:])
}

// launchMetadata puts digests in the place of prompts, settings and schemas, given alone or as --flag=VALUE.
func launchMetadata(launch []string, task string) []string {
	task = strings.TrimSpace(task)
	launch = slices.Clone(launch)
	for i, arg := range launch {
		flag, value := "", arg
		if name, rest, found := strings.Cut(arg, "="); found && strings.HasPrefix(name, "-") && !strings.ContainsAny(name, " \n") {
			flag, value = name+"=", rest
		}
		quotesTask := strings.Contains(task, " ") && strings.Contains(value, task) // A single word may be there by chance.
		isTask := task != "" && (value == task || quotesTask)
		isJSON := strings.HasPrefix(value, "{") && json.Valid([]byte(value))
		if isTask || strings.Contains(value, "\n") || isJSON {
			launch[i] = flag + digestOf(value)
		}
	}
	return launch
}

func policyMetadata(policy any) (json.RawMessage, error) {
	data, err := json.Marshal(policy)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var keys map[string]any
	if err := decoder.Decode(&keys); err != nil || keys == nil {
		return nil, err
	}
	delete(keys, "task")
	if source, ok := keys["source"].(map[string]any); ok {
		delete(source, "origins") // The predicate has them beside the policy.
	}
	withoutContents(keys)
	return json.Marshal(keys)
}

// withoutContents finds the files that a contract holds by content, and the passwords and queries of its addresses.
func withoutContents(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			withoutContents(item)
		}
	case map[string]any:
		if content, ok := value["content"].(string); ok && value["path"] != nil {
			delete(value, "content")
			value["digest"] = evidence.Digest([]byte(content))
		}
		if text, ok := value["url"].(string); ok {
			if address, err := url.Parse(text); err == nil && address.Host != "" {
				address.User, address.RawQuery = nil, ""
				value["url"] = address.String()
			}
		}
		for _, item := range value {
			withoutContents(item)
		}
	}
}
