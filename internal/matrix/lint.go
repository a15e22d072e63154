package matrix

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/runwarrant/runwarrant/internal/agent"
	"github.com/runwarrant/runwarrant/internal/agent/claude"
)

// lint finds what loads well and still does nothing.
func (m *Matrix) lint() {
	s := m.Settings
	if fault, ok := errors.AsType[*jsontext.SyntacticError](jsontext.NewDecoder(bytes.NewReader(s.text)).SkipValue()); ok && errors.Is(fault, jsontext.ErrDuplicateName) {
		m.note(NoEffect, strings.Join(slices.Collect(fault.JSONPointer.Tokens()), "."), "it is written twice, and only the last counts")
	}
	rules := func(list string) []any { items, _ := s.at("permissions." + list).([]any); return items }
	for _, list := range []string{"deny", "ask", "allow"} {
		for _, item := range rules(list) {
			rule, isText := item.(string)
			tool, _, _ := strings.Cut(rule, "(")
			beats := func(other string) bool {
				return slices.Contains(rules(other), any(rule)) || slices.Contains(rules(other), any(tool))
			}
			switch err := claude.CheckRule(rule); {
			case !isText:
				m.note(NoEffect, "permissions."+list, "%s does nothing: a rule is a string", bytes.TrimSpace(agent.JSON(item)))
			case err != nil && !s.projectRelative(rule):
				m.note(NoEffect, "permissions."+list, "%v", err)
			case list != "deny" && beats("deny"):
				m.note(NoEffect, "permissions."+list, "%s does nothing: a deny rule covers it, and deny comes first", rule)
			case list == "allow" && beats("ask"):
				m.note(NoEffect, "permissions.allow", "%s does nothing: an ask rule covers it, and ask comes before allow", rule)
			}
		}
	}
	if section, _ := s.at("sandbox").(object); len(section) > 0 && section["enabled"] == nil {
		m.note(NoEffect, "sandbox", "none of it holds without \"enabled\": true, here or in another settings file")
	}
}

// projectRelative says whether a rule's one leading slash is meant as it works in a project's own settings: from the project's root.
func (s *Settings) projectRelative(rule string) bool {
	tool, path, _ := strings.Cut(rule, "(/")
	first, _, _ := strings.Cut(strings.TrimSuffix(path, ")"), "/")
	takesPath := tool == "Edit" || tool == "Read"
	isProjectSettings := filepath.Base(filepath.Dir(s.path)) == ".claude"
	return takesPath && isProjectSettings && !agent.Exists("/"+first)
}

// syntaxFault is a sentence on where the file stops being JSON, or empty.
func (s *Settings) syntaxFault() string {
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(s.text, new(any)))
	if !ok {
		return ""
	}
	return fmt.Sprintf("line %d is not JSON (%v). ", 1+bytes.Count(s.text[:syntax.Offset], []byte("\n")), syntax)
}
