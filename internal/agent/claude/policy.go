package claude

import (
	"fmt"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/agent"
)

// policy is the contract's permissions. The CLI applies deny rules by itself,
// and brings us the calls that it would ask about.
//
// An allow list cannot be left to it, since it runs whatever it takes for
// read-only. So with one, it is told to ask about every command.
type policy struct {
	deny, ask, allow []rule
	// listed is set when the contract has an allow list, even an empty one.
	listed bool
	// withSubcommands is the Config's, for suggest.
	withSubcommands []string
}

func newPolicy(config agent.Config, tools []string) (policy, error) {
	p := policy{listed: config.Allow != nil, withSubcommands: config.WithSubcommands}
	for _, list := range []struct {
		key   string
		texts []string
		into  *[]rule
	}{{"deny", config.Deny, &p.deny}, {"ask", config.Ask, &p.ask}, {"allow", config.Allow, &p.allow}} {
		for i, text := range list.texts {
			r, err := parseRule(text)
			switch {
			case err != nil:
			case list.key != "deny" && !r.governs(tools):
				err = fmt.Errorf("%s does nothing: the job has no %s tool; add it to agent.tools", r, r.tool)
			case list.key == "allow" && strings.Contains(r.tool, "*") && !isMCP(r.tool):
				err = fmt.Errorf("%s does nothing: an allow rule must name its tool; to allow everything, leave permissions.allow out", r)
			}
			if err != nil {
				return p, &agent.ConfigError{Key: fmt.Sprintf("permissions.%s.%d", list.key, i), Message: err.Error()}
			}
			*list.into = append(*list.into, r)
		}
	}
	return p, nil
}

func (p policy) mode() string {
	if p.listed {
		return "default"
	}
	return "bypassPermissions"
}

// rules are the lists that the CLI is given, by their keys in its settings.
type rules map[string][]string

// rules gives them for a job whose artifacts go to the folder out.
func (p policy) rules(out string) rules {
	given := rules{}
	add := func(key string, list ...rule) {
		for _, r := range list {
			given[key] = append(given[key], r.String())
		}
	}
	add("deny", p.deny...)
	add("ask", p.ask...)
	if p.listed {
		add("ask", rule{tool: "Bash"})
		add("allow", slices.DeleteFunc(slices.Clone(p.allow), func(r rule) bool { return r.tool == "Bash" || r.namesOthers() })...)
		if out != "" {
			add("allow", rule{"Edit", "/" + out + "/**"})
		}
	}
	return given
}

// adopt takes in the ask rules that the CLI holds beyond those it was given,
// which are an organisation's, so that they are not taken for our own.
func (p *policy) adopt(held []string, given rules) {
	for _, text := range held {
		if r, err := parseRule(text); err == nil && !slices.Contains(given["ask"], text) {
			p.ask = append(slices.Clip(p.ask), r)
		}
	}
}

// decision is what becomes of a call that the CLI asks about.
type decision int

const (
	allow decision = iota
	ask
	deny
)

// permissionRequest is the CLI's question.
type permissionRequest struct {
	Subtype   string    `json:"subtype"`
	Tool      string    `json:"tool_name"`
	ToolUseID string    `json:"tool_use_id"`
	Input     toolInput `json:"input"`
	// Why is rule, hook, subcommandResults, or one of the CLI's own cautions.
	Why     string    `json:"decision_reason_type"`
	AskRule *struct{} `json:"matched_ask_rule"`
	// HookAsked is set when a hook of the user's wants a person, beside any other reason.
	HookAsked bool `json:"hook_asked"`
}

// decide also gives, for a denial, the allow rule that is lacking.
func (p policy) decide(r permissionRequest) (decision, string) {
	if r.Tool == answerTool {
		return allow, ""
	}
	partMayAsk := r.Why == "subcommandResults" && len(p.ask) > 0 // The CLI does not say which command of the line it was.
	asked := r.Why == "rule" || r.AskRule != nil || partMayAsk
	if runsCommand := r.Tool == "Bash" || r.Tool == "Monitor" || r.Tool == "PowerShell"; runsCommand {
		own, lacking := p.decideCommand(r.Input.Command)
		if own != allow {
			return own, lacking
		}
		asked = asked && (!p.listed || r.Tool != "Bash") // with a list, it was our own rule that asked
	}
	if asked || r.Why == "hook" || r.HookAsked {
		return ask, ""
	}
	// What fits an allow rule never gets here, but for paths such as .git that the CLI guards.
	if governing := family(r.Tool); (governing == "Edit" || governing == "WebFetch") && p.narrows(governing) {
		return deny, governing
	}
	return allow, ""
}

// narrows says whether the allow list admits only some calls of a tool.
func (p policy) narrows(tool string) bool {
	some := slices.ContainsFunc(p.allow, func(r rule) bool { return r.tool == tool })
	return some && !slices.Contains(p.allow, rule{tool: tool})
}

func (p policy) decideCommand(line string) (decision, string) {
	found, readable := commands(line)
	if !readable || slices.Contains(slices.Concat(p.allow, p.ask), rule{"Bash", strings.TrimSpace(line)}) {
		// Only a rule for every command, or for just this line, can speak for it as a whole.
		whole := func(r rule) bool { return r == rule{tool: "Bash"} || r == rule{"Bash", strings.TrimSpace(line)} }
		switch {
		case p.listed && !slices.ContainsFunc(slices.Concat(p.allow, p.ask), whole):
			return deny, "Bash"
		case slices.ContainsFunc(p.ask, whole) || !readable && len(p.ask) > 0:
			return ask, ""
		}
		p.listed = false
	}
	verdict := allow
	for _, c := range found {
		// By itself cd does nothing, and models put it before most commands.
		harmless := len(c.words) > 0 && c.words[0] == "cd" && !c.redirected
		isCovered := harmless || c.is(p.allow) || c.is(p.ask)
		if p.listed && !isCovered {
			return deny, p.suggest(c)
		}
		if c.mayBe(p.ask) {
			verdict = ask
		}
	}
	return verdict, ""
}
