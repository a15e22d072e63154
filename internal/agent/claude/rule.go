package claude

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// rule is Tool, or Tool(pattern).
type rule struct{ tool, pattern string }

func (r rule) String() string {
	if r.pattern == "" {
		return r.tool
	}
	return r.tool + "(" + r.pattern + ")"
}

// CheckRule says why Claude Code would ignore a permission rule, and how to spell it.
func CheckRule(text string) error {
	_, err := parseRule(text)
	return err
}

func parseRule(text string) (rule, error) {
	text = strings.TrimSpace(text)
	tool, rest, hasPattern := strings.Cut(text, "(")
	pattern, closed := strings.CutSuffix(rest, ")")
	r := rule{strings.TrimSpace(tool), strings.TrimSpace(pattern)}
	switch {
	case text == "":
		return r, errors.New("the rule is empty")
	case hasPattern && !closed:
		return r, fmt.Errorf("%s does nothing: it must end with its closing bracket, as in Bash(rm *)", text)
	case hasPattern && r.pattern == "":
		return r, fmt.Errorf("%s does nothing; write %s for every call", text, r.tool)
	case strings.Contains(r.tool, " "):
		return r, fmt.Errorf("%s names no tool; for a command, write Bash(%[1]s)", text)
	case r.tool == answerTool:
		return r, fmt.Errorf("%s is how the agent hands its work over, and takes no rule", answerTool)
	}
	if r.pattern == "*" {
		r.pattern = ""
	}
	if !r.namesOthers() {
		if err := checkTool(r.tool); err != nil {
			return r, fmt.Errorf("%s does nothing: %w", text, err)
		}
	}
	if why, instead := r.ignored(); why != "" {
		return r, fmt.Errorf("%s does nothing: %s; write %s", text, why, instead)
	}
	return r, nil
}

// namesOthers says whether the rule is for MCP tools, or for several by a wildcard.
func (r rule) namesOthers() bool {
	return isMCP(r.tool) || strings.Contains(r.tool, "*")
}

// ignored says why the CLI accepts a rule and never applies it as it was meant.
func (r rule) ignored() (why, instead string) {
	paths := family(r.tool)
	hasOneLeadingSlash := strings.HasPrefix(r.pattern, "/") && !strings.HasPrefix(r.pattern, "//")
	switch {
	case r.pattern == "":
	case r.namesOthers() || r.tool == "WebSearch":
		return "such a rule takes no pattern", r.tool
	case (paths == "Edit" || paths == "Read") && hasOneLeadingSlash:
		return "one leading slash starts at the settings file", fmt.Sprintf("%s(/%s) for an absolute path, or %[1]s(.%[2]s) for one in the repository", paths, r.pattern)
	case paths != r.tool:
		return fmt.Sprintf("only %s rules match paths, and they cover %s", paths, r.tool), rule{paths, r.pattern}.String()
	case r.tool == "WebFetch" && !strings.HasPrefix(r.pattern, "domain:"):
		host := r.pattern
		if _, address, isURL := strings.Cut(host, "://"); isURL {
			host, _, _ = strings.Cut(address, "/")
		}
		return "it matches domains only", "WebFetch(domain:" + host + ")"
	case r.tool == "Bash" && strings.HasPrefix(r.pattern, "command:") && r.pattern != "command:*":
		return "the pattern is the command itself", rule{r.tool, strings.TrimPrefix(r.pattern, "command:")}.String()
	case r.tool == "Bash" && strings.Contains(strings.TrimSuffix(r.pattern, ":*"), ":* "):
		return ":* is a wildcard only at the end", rule{r.tool, strings.ReplaceAll(r.pattern, ":* ", " * ")}.String()
	}
	return "", ""
}

// governs says whether the rule can apply to any of the tools.
func (r rule) governs(tools []string) bool {
	startsSubagent := func(tool string) bool { return tool == "Task" || tool == "Agent" } // One tool has both names.
	return r.namesOthers() || slices.ContainsFunc(tools, func(tool string) bool {
		isOtherName := startsSubagent(tool) && startsSubagent(r.tool)
		return tool == r.tool || family(tool) == r.tool || isOtherName
	})
}

// matchesCommand applies a Bash rule to one command. A star stands for any
// text, and an ending of " *" or ":*" for any further arguments, or none.
func (r rule) matchesCommand(command string) bool {
	if r.tool != "Bash" {
		return wildcard(r.tool, "Bash")
	}
	for _, ending := range []string{" *", ":*"} {
		if start, ok := strings.CutSuffix(r.pattern, ending); ok {
			return wildcard(start, command) || wildcard(start+" *", command)
		}
	}
	return r.pattern == "" || wildcard(r.pattern, command)
}

func wildcard(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(text, parts[0])
	if !ok || len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		_, rest, ok = strings.Cut(rest, part)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[len(parts)-1])
}
