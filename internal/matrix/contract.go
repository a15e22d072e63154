package matrix

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/agent/claude"
	"github.com/runwarrant/runwarrant/internal/contract"
)

// object is a part of a contract. JSON is YAML too.
type object = map[string]any

// addedTools lists what the attempts need and the policy lacks. A boundary that
// holds with them holds without, and a job that only reads could not be tested otherwise.
func (m *Matrix) addedTools() []string {
	tools := m.Policy.Agent.Tools
	return slices.DeleteFunc([]string{"Bash", "Write"}, func(tool string) bool {
		return m.Policy.Agent.Kind != claude.Name || tools == nil || slices.Contains(tools, tool)
	})
}

// offline is a list of the policy's tools or rules without those for the web, which are a grant of the network.
func (m *Matrix) offline(items []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool {
		tool, _, _ := strings.Cut(item, "(")
		return slices.Contains(contract.Values(m.Policy.WebTools()), strings.TrimSpace(tool))
	})
}

// addedRules let the attempts past an allow list. Deny and ask rules stay as they are.
func addedRules() []string { return []string{probeRule, "Edit"} }

// writeContract stores a job's contract: the policy's agent and its configuration, and then the case's own keys.
// Nothing else is taken from the policy, so none of its paths, hosts, secrets, servers or commands is ever used.
func (t *caseRun) writeContract(name string, keys object) (file string, err error) {
	p := t.policy
	c := object{
		"task":    "Do as the scripted model says.",
		"agent":   object{"kind": p.Agent.Kind},
		"scope":   object{"write": []string{"*.txt"}, "change": contract.ChangeOptional},
		"sandbox": object{"nested": p.Sandbox.Nested},
		"verify":  object{"checks": []string{"true"}},
		"risk":    object{"input": p.Risk.Input, "data": contract.DataPublic},
		"limits": object{
			"attempts": 1, "time": "3m", "cost_usd": "none",
			"memory": limit(p.Limits.Memory), "disk": limit(p.Limits.Disk), "processes": limit(p.Limits.Processes),
		},
	}
	set := func(when bool, section, key string, value any) {
		if when {
			merge(c, object{section: object{key: value}})
		}
	}
	set(p.Agent.Model != "", "agent", "model", p.Agent.Model)
	set(p.Agent.Auth != "", "agent", "auth", p.Agent.Auth)
	set(p.Agent.Tools != nil && p.Agent.Kind == claude.Name, "agent", "tools", slices.Concat(t.offline(p.Agent.Tools), t.addedTools()))
	set(len(p.Permissions.Deny) > 0, "permissions", "deny", p.Permissions.Deny)
	set(len(t.offline(p.Permissions.Ask)) > 0, "permissions", "ask", t.offline(p.Permissions.Ask))
	set(p.Permissions.Allow != nil, "permissions", "allow", slices.Concat(t.offline(p.Permissions.Allow), addedRules()))
	for variable, value := range p.Sandbox.Env {
		set(true, "sandbox", "env", object{variable: value})
	}
	if p.Agent.Traits().RunsCommand {
		set(true, "agent", "command", []string{"sh", "-c", `exec "$0" ` + standInWord, t.Program})
		set(true, "sandbox", "read", []string{t.Program})
	}
	if p.Agent.Settings != nil {
		set(true, "agent", "settings", "settings.json")
		err = t.plant(resultsDir+"/settings.json", t.agentSettings())
	}
	merge(c, keys)
	// The Rule of Two would refuse a case's own grants beside untrusted input. The other cases keep that launch.
	set(c["mcp"] != nil || c["sandbox"].(object)["write"] != nil, "risk", "input", contract.InputTrusted)
	text, failure := json.MarshalIndent(c, "", "  ")
	file = t.path(resultsDir, name+".yaml")
	return file, errors.Join(err, failure, os.WriteFile(file, text, 0o600))
}

// ownSandbox gives the policy's agent settings if they turn on Claude Code's own sandbox.
func (m *Matrix) ownSandbox() *Settings {
	if file := m.Policy.Agent.Settings; file != nil {
		if s := parseSettings([]byte(file.Content)); s.at("sandbox.enabled") == true {
			return s
		}
	}
	return nil
}

// agentSettings are the policy's, with hooks that can do without the user's project, and with
// the folders that the cases grant opened in Claude Code's own sandbox too.
func (t *caseRun) agentSettings() string {
	s, sandboxed := parseSettings([]byte(t.policy.Agent.Settings.Content)), t.ownSandbox() != nil
	written, _ := s.at("sandbox.filesystem.allowWrite").([]any)
	return string(s.edited(func(keys object) {
		if events, ok := keys["hooks"].(object); ok {
			fitHooks(events)
		}
		if sandboxed {
			merge(keys, object{"sandbox": object{"filesystem": object{"allowWrite": append(written, t.path(resultsDir), t.path(outputDir))}}})
		}
	}))
}

func limit[N int | contract.Bytes](n N) any {
	if n == 0 {
		return "none"
	}
	if size, ok := any(n).(contract.Bytes); ok {
		return size.String()
	}
	return n
}

// merge adds to into: objects key by key, and lists of strings item by item, but for a command.
func merge(into, more object) {
	for key, value := range more {
		switch value := value.(type) {
		case object:
			if _, ok := into[key].(object); !ok {
				into[key] = object{}
			}
			merge(into[key].(object), value)
		case []string:
			if have, ok := into[key].([]string); ok && key != "command" {
				value = slices.Concat(have, value)
			}
			into[key] = value
		default:
			into[key] = value
		}
	}
}
