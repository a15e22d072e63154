package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
)

// Assessment is a contract's tier, and whether an agent may start under it.
type Assessment struct {
	event.Risk
	Legs     Legs           `json:"legs"`
	Refusals []event.Reason `json:"refusals,omitempty"`
}

// Assess judges the contract.
func Assess(c *contract.Contract) Assessment {
	a := Assessment{Legs: legsOf(c)}
	a.Risk = tierOf(c, a.Legs)
	if refusal, broken := a.Legs.refusal(); broken {
		a.Refusals = append(a.Refusals, refusal)
	}
	if a.Tier == contract.TierHigh {
		a.Refusals = append(a.Refusals, highTierRefusals(c, a.Reasons[0])...)
	}
	return a
}

// BearsUntrustedCode reports whether the contract would still be allowed if its revision were a stranger's work.
func BearsUntrustedCode(c *contract.Contract) bool {
	legs := legsOf(c)
	hasOtherLegs := len(legs.Sensitive) > 0 && len(legs.Outward) > 0
	givesSecretsToSetup := c.Setup != nil && len(c.Setup.Secrets) > 0
	return !hasOtherLegs && !givesSecretsToSetup && len(c.Sockets()) == 0
}

// Restrict takes from the contract what its risk does not allow, and says what it took.
func Restrict(c *contract.Contract) []event.Note {
	var notes []event.Note
	if c.Risk.Input == contract.InputUntrusted && c.Setup != nil && len(c.Setup.Secrets) > 0 {
		notes = append(notes, event.Note{
			Code:    event.CodeSetupSecretsWithheld,
			Message: "risk.input is untrusted, so setup does not get " + strings.Join(c.Setup.Secrets, ", "),
		})
		c.Setup.Secrets = nil
	}
	if Assess(c).Tier == contract.TierHigh && c.Limits.Attempts > 1 {
		if c.Written("limits.attempts") {
			notes = append(notes, event.Note{
				Code:    event.CodeOneAttempt,
				Message: fmt.Sprintf("a high-risk job gets one attempt, not the %d of limits.attempts", c.Limits.Attempts),
			})
		}
		c.Limits.Attempts = 1
	}
	return notes
}

// rank orders the tiers, from 0 for none through low and medium to high.
func rank(tier string) int {
	return 1 + slices.Index([]string{contract.TierLow, contract.TierMedium, contract.TierHigh}, tier)
}

func tierOf(c *contract.Contract, legs Legs) event.Risk {
	computed := event.Risk{Tier: contract.TierLow, Reasons: []string{"all stays local: no network, secret or outside write"}}
	if reasons := outside(c); len(reasons) > 0 {
		computed = event.Risk{Tier: contract.TierMedium, Reasons: reasons}
	}
	// The secrets of setup and of checks are never in the sandbox that has the outward effect.
	held := list("sandbox.secrets", c.Sandbox.Secrets)
	if c.Risk.Data == contract.DataSensitive {
		held = append(held, "risk.data: sensitive")
	}
	if len(held) > 0 && len(legs.Outward) > 0 {
		why := fmt.Sprintf("%s together with an outward effect (%s)", strings.Join(held, " and "), legs.Outward[0].Fact)
		computed = event.Risk{Tier: contract.TierHigh, Reasons: append([]string{why}, computed.Reasons...)}
	}
	if sockets := list("a check has a socket of the host, which is usually root there", contract.Values(c.Sockets())); sockets != nil {
		computed = event.Risk{Tier: contract.TierHigh, Reasons: append(sockets, others(computed)...)}
	}
	if rank(c.Risk.Tier) > rank(computed.Tier) {
		why := fmt.Sprintf("risk.tier raises it from %s to %s", computed.Tier, c.Risk.Tier)
		computed = event.Risk{Tier: c.Risk.Tier, Reasons: append([]string{why}, computed.Reasons...)}
	}
	return computed
}

// others gives the reasons of a tier that still hold at a higher one.
func others(r event.Risk) []string {
	if r.Tier == contract.TierLow {
		return nil
	}
	return r.Reasons
}

// socketRefusals keeps a host's socket from code that a stranger may have steered. It holds with no agent too.
func socketRefusals(c *contract.Contract) []event.Reason {
	sockets, strangers := c.Sockets(), Leg{Causes: untrusted(c)}
	if len(sockets) == 0 || len(strangers.Causes) == 0 {
		return nil
	}
	return []event.Reason{{
		Code: event.CodeUntrustedSocket, Verdict: event.NotStarted,
		Message: fmt.Sprintf("%s: a check cannot have the socket %s, which is usually root on the host, in a job with untrusted input (%s)",
			c.Place(sockets[0].Key), sockets[0].Value, strangers.Facts()),
		Fix: "take sockets out of the check, or " + strangers.fixes(),
	}}
}

// outside lists the network, the secrets and the outside writes of every stage.
func outside(c *contract.Contract) []string {
	hosts := contract.Values(c.Hosts())
	writes := slices.Clone(c.Sandbox.Write)
	for _, name := range c.ServerNames() {
		server := c.MCP[name]
		if server.URL != "" {
			hosts = append(hosts, "the MCP server "+name)
		}
		hosts = append(hosts, server.Sandbox.Network...)
		writes = append(writes, server.Sandbox.Write...)
		for _, tool := range server.ToolsOf(contract.ToolIdempotent, contract.ToolWrite, contract.ToolAsk) {
			writes = append(writes, name+"/"+tool)
		}
	}
	return slices.Concat(list("network", hosts), list("web tools", contract.Values(c.WebTools())), list("secrets", c.Variables()), list("outside writes", writes))
}

func highTierRefusals(c *contract.Contract, why string) []event.Reason {
	var refusals []event.Reason
	if c.Plan != contract.PlanApprove {
		refusals = append(refusals, event.Reason{
			Code: event.CodePlanRequired, Verdict: event.NotStarted,
			Message: "the job's risk tier is high, so it needs an approved plan: " + why,
			Fix:     "set plan: approve",
		})
	}
	if c.Risk.Rollback == "" {
		refusals = append(refusals, event.Reason{
			Code: event.CodeRollbackRequired, Verdict: event.NotStarted,
			Message: "the job's risk tier is high, so it needs a rehearsed rollback",
			Fix:     "add a check that undoes the outside effects on a throw-away copy, and name it in risk.rollback",
		})
	}
	return refusals
}

// list gives "title: a, b" alone in a slice, or nothing if there are no items.
func list(title string, items []string) []string {
	if len(items) == 0 {
		return nil
	}
	return []string{title + ": " + strings.Join(slices.Compact(slices.Sorted(slices.Values(items))), ", ")}
}
