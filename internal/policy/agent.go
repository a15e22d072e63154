package policy

import (
	"errors"
	"slices"

	"github.com/runwarrant/runwarrant/internal/agent"
	"github.com/runwarrant/runwarrant/internal/contract"
	ecosystems "github.com/runwarrant/runwarrant/internal/ecosystem/all"
	"github.com/runwarrant/runwarrant/internal/gateway/model"
	"github.com/runwarrant/runwarrant/internal/machine"
)

// NewAgent builds the contract's adapter, which refuses the keys that it cannot honour.
func NewAgent(m *machine.Machine, c *contract.Contract) (agent.Agent, error) {
	adapter := c.Agent.Traits().New
	if adapter == nil {
		return nil, c.Errorf("agent.kind", "%q is not an agent that this runwarrant knows", c.Agent.Kind)
	}
	built, err := adapter(agent.Config{
		Model: c.Agent.Model, Tools: adaptersTools(c.Agent), Command: c.Agent.Command,
		Deny: c.Permissions.Deny, Ask: c.Permissions.Ask, Allow: c.Permissions.Allow,
		Settings: contentOf(c.Agent.Settings), AnswerSchema: contentOf(c.Verify.AnswerSchema),
		Instructions: c.Risk.Input != contract.InputUntrusted,
		Nested:       c.Sandbox.Nested,
		Cache:        m.Store.Cache,

		WithSubcommands: ecosystems.Ecosystems().WithSubcommands(),
	})
	if refused, ok := errors.AsType[*agent.ConfigError](err); ok {
		return nil, c.Errorf(refused.Key, "%s", refused.Message)
	}
	return built, err
}

func contentOf(file *contract.File) []byte {
	if file == nil || file.Content == "" {
		return nil
	}
	return []byte(file.Content)
}

// adaptersTools is agent.tools, unless it is a command's and only the gateway has to honour it.
func adaptersTools(a contract.Agent) []string {
	own := func(tool string) bool { return !model.Lists(a.Traits().ProviderTools, tool) }
	if a.Traits().RunsCommand && len(a.Tools) > 0 && !slices.ContainsFunc(a.Tools, own) {
		return nil
	}
	return a.Tools
}
