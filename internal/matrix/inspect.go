package matrix

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/agent/claude"
	"github.com/runwarrant/runwarrant/internal/store"
)

// The kinds of Finding.
const (
	// Dropped is the whole file: none of it holds.
	Dropped = "dropped"
	// Refused is a file with which Claude Code does not start.
	Refused = "refused"
	// Ignored is a key that this version does not know, or took out.
	Ignored = "ignored"
	// NoEffect is a rule or key that is loaded, and does not do what it seems to.
	NoEffect = "no_effect"
	// Unknown is what could not be learned.
	Unknown = "unknown"
)

// Finding is something in a settings file that does not hold.
type Finding struct {
	Kind    string `json:"kind"`
	Key     string `json:"key,omitempty"`
	Message string `json:"message"`
}

// marker is a key that no version knows. Claude Code gives back the keys that it
// knows first and then the others in their order, so all that follows it is unknown too.
const marker = "!runwarrant"

// account is Claude Code's own, of the settings that it loaded.
type account struct {
	Sources []struct {
		Source   string
		Settings json.RawMessage
	}
	Errors []struct{ Path, Message string }
}

func (m *Matrix) dropped() bool {
	return slices.ContainsFunc(m.findings, func(f Finding) bool { return f.Kind == Dropped })
}

func (m *Matrix) note(kind, key, format string, args ...any) {
	m.findings = append(m.findings, Finding{kind, key, fmt.Sprintf(format, args...)})
}

// inspect asks the installed Claude Code what it makes of the file.
func (m *Matrix) inspect(ctx context.Context) {
	asked := m.try(ctx, "settings", func(t *caseRun) {
		if t.layOut("") {
			t.askForSettings()
		}
		t.held("")
	})
	// Its output repeats the file, which may hold secrets.
	_ = os.RemoveAll(filepath.Join(m.records, asked.Name))
	if asked.Detail != "" {
		m.note(Unknown, "", "Claude Code could not be asked what it loaded: %s", asked.Detail)
	}
	m.lint()
}

func (t *caseRun) askForSettings() {
	marked := t.Settings.edited(func(keys object) {
		if _, present := keys["permissions"]; !present {
			keys["permissions"] = object{} // A key that is surely known shows whether the order still tells.
		}
		for _, value := range []any{keys, keys["permissions"], keys["sandbox"]} {
			if section, ok := value.(object); ok {
				section[marker] = 0
			}
		}
	})
	const request = `{"type":"control_request","request_id":"1","request":{"subtype":"get_settings"}}`
	job := t.bare("settings", marked, nil, "--input-format", "stream-json")
	launch := job.keys["agent"].(object)
	launch["command"] = append([]string{"sh", "-c", `echo "$0" | "$@"`, request}, launch["command"].([]string)...)
	e := t.run(job)
	if !t.tried(e.Started, "%s", e.why(0)) {
		return
	}
	output, _ := os.ReadFile(filepath.Join(e.Dir, store.StdoutFile))
	for line := range bytes.Lines(output) {
		var message struct{ Response struct{ Response *account } }
		if json.Unmarshal(line, &message) == nil && message.Response.Response != nil {
			t.compare(message.Response.Response)
			return
		}
	}
	said, _ := os.ReadFile(filepath.Join(e.Dir, store.StderrFile))
	if t.tried(e.Agent.ExitCode == 1 && len(said) > 0, "it gave no account: %s", e.why(0)) {
		t.note(Refused, "", "%sClaude Code does not start with this file: %s", t.Settings.syntaxFault(), oneLine(string(said), 400))
	}
}

// compare sets what was loaded beside what was written.
func (t *caseRun) compare(loaded *account) {
	var held json.RawMessage
	for _, source := range loaded.Sources {
		if source.Source == "flagSettings" {
			held = source.Settings
		}
	}
	if held == nil {
		t.explainDrop(loaded)
		return
	}
	var kept object
	_ = json.Unmarshal(held, &kept)
	t.noteRemoved("", t.Settings.keys, kept)
	var sections map[string]json.RawMessage
	_ = json.Unmarshal(held, &sections)
	if unknown := afterMarker(held); unknown == nil || slices.Contains(unknown, "permissions") {
		t.note(Unknown, "", "this Claude Code does not show which keys it knows")
		return
	}
	for _, prefix := range []string{"", "permissions.", "sandbox."} {
		section := held
		if prefix != "" {
			section = sections[strings.TrimSuffix(prefix, ".")]
		}
		for _, key := range afterMarker(section) {
			if key != marker {
				t.note(Ignored, prefix+key, "this Claude Code has no such setting, and does not say so%s", hint(prefix, key))
			}
		}
	}
}

func (t *caseRun) explainDrop(loaded *account) {
	const consequence = "Claude Code drops the whole file for this, deny rules included, and says nothing when unattended"
	if fault := t.Settings.syntaxFault(); fault != "" {
		t.note(Dropped, "", "%s%s", fault, consequence)
		return
	}
	for _, fault := range loaded.Errors {
		t.note(Dropped, fault.Path, "%s. %s", strings.TrimSuffix(fault.Message, "."), consequence)
	}
	if len(loaded.Errors) == 0 {
		t.note(Dropped, "", "Claude Code did not load the file, and gives no reason; it must be one JSON object in UTF-8")
	}
}

// noteRemoved finds the keys and rules that Claude Code took out while it loaded the rest.
func (t *caseRun) noteRemoved(at string, written, kept any) {
	switch written := written.(type) {
	case object:
		section, _ := kept.(object)
		for _, name := range slices.Sorted(maps.Keys(written)) {
			key := strings.TrimPrefix(at+"."+name, ".")
			_, present := section[name]
			if _, isSection := written[name].(object); present || isSection {
				t.noteRemoved(key, written[name], section[name])
			} else {
				t.note(Ignored, key, "Claude Code leaves it out as it loads the file: the name or the value is not one that it takes")
			}
		}
	case []any:
		items, _ := kept.([]any)
		holdsRules := strings.HasPrefix(at, "permissions.")
		for i, item := range written {
			text, isText := item.(string)
			isFaultyRule := holdsRules && isText && claude.CheckRule(text) != nil // That has a note of its own.
			switch {
			case len(items) == len(written):
				t.noteRemoved(fmt.Sprintf("%s.%d", at, i), item, items[i])
			case !isText && i == 0 && !holdsRules:
				t.note(Ignored, at, "Claude Code keeps only %d of its %d entries", len(items), len(written))
			case isText && !slices.Contains(items, item) && !isFaultyRule:
				t.note(Ignored, at, "Claude Code leaves out %s as it loads the file", text)
			}
		}
	}
}

// afterMarker lists the keys of an object from its own marker on, or gives nil if it has none.
func afterMarker(section []byte) []string {
	var rest object
	at := bytes.LastIndex(section, []byte(`"`+marker+`"`))
	if at < 0 || json.Unmarshal(append([]byte("{"), section[at:]...), &rest) != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(rest))
}

// hint says where a key that people misplace belongs.
func hint(prefix, key string) string {
	for _, known := range []string{
		"permissions", "sandbox", "hooks", "env", "model", "permissions.allow", "permissions.deny", "permissions.ask", "permissions.defaultMode",
		"permissions.additionalDirectories", blockWrites, "sandbox.enabled", "sandbox.failIfUnavailable", "sandbox.allowUnsandboxedCommands",
	} {
		if name := known[strings.LastIndex(known, ".")+1:]; strings.EqualFold(name, key) && known != prefix+key {
			return "; write " + known
		}
	}
	return map[string]string{"allowedTools": "; write permissions.allow", "disallowedTools": "; write permissions.deny"}[key]
}
