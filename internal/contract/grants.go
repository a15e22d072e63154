package contract

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Use is one value of a contract, with the dotted key that holds it.
type Use struct {
	Key, Value string
}

// Uses pairs each value of a list with its key.
func Uses(key string, values []string) []Use {
	uses := make([]Use, len(values))
	for i, value := range values {
		uses[i] = Use{fmt.Sprintf("%s.%d", key, i), value}
	}
	return uses
}

// Values undoes Uses.
func Values(uses []Use) []string {
	var values []string
	for _, use := range uses {
		values = append(values, use.Value)
	}
	return values
}

// Section is the key without its last index: sandbox.read for sandbox.read.0.
func (u Use) Section() string {
	if before := strings.TrimRight(u.Key, "0123456789"); strings.HasSuffix(before, ".") {
		return strings.TrimSuffix(before, ".")
	}
	return u.Key
}

// Writable reports whether the use is one of the Mounts that is really written.
func (u Use) Writable() bool { return strings.HasSuffix(u.Section(), "sandbox.write") }

// ServerNames lists the MCP servers in order.
func (c *Contract) ServerNames() []string { return slices.Sorted(maps.Keys(c.MCP)) }

// Mounts lists the host paths that some sandbox of the job is given as they are.
func (c *Contract) Mounts() []Use {
	uses := slices.Concat(Uses("sandbox.read", c.Sandbox.Read), Uses("sandbox.write", c.Sandbox.Write))
	for _, name := range c.ServerNames() {
		grants, key := c.MCP[name].Sandbox, "mcp."+name+".sandbox"
		uses = slices.Concat(uses, Uses(key+".read", grants.Read), Uses(key+".write", grants.Write))
	}
	return uses
}

// InputPaths lists the host paths that are copied in at the start.
func (c *Contract) InputPaths() []Use {
	var uses []Use
	for _, name := range slices.Sorted(maps.Keys(c.Inputs)) {
		uses = append(uses, Use{"inputs." + name, c.Inputs[name]})
	}
	return uses
}

// HeldOut lists the host paths of held-out files.
func (c *Contract) HeldOut() []Use {
	var uses []Use
	for i, check := range c.Verify.Checks {
		if check.Files != "" {
			uses = append(uses, Use{CheckKey(i, "files"), check.Files})
		}
	}
	return uses
}

// Sockets lists the host's sockets that checks are given.
func (c *Contract) Sockets() []Use {
	var uses []Use
	for i, check := range c.Verify.Checks {
		uses = append(uses, Uses(CheckKey(i, "sockets"), check.Sockets)...)
	}
	return uses
}

// RunsOnce reports whether the check could act outside its sandbox, and so is run on the new code alone.
func (k *Check) RunsOnce() bool { return len(k.Network)+len(k.Secrets)+len(k.Sockets) > 0 }

// Hosts lists the network entries of the stages that have the workspace: setup, work and the checks.
func (c *Contract) Hosts() []Use {
	uses := Uses("sandbox.network", c.Sandbox.Network)
	if c.Setup != nil {
		uses = append(uses, Uses("setup.network", c.Setup.Network)...)
	}
	for i, check := range c.Verify.Checks {
		uses = append(uses, Uses(CheckKey(i, "network"), check.Network)...)
	}
	return uses
}

// Secrets lists the caller's variables that are passed to the stages that have the workspace.
func (c *Contract) Secrets() []Use {
	uses := Uses("sandbox.secrets", c.Sandbox.Secrets)
	if c.Setup != nil {
		uses = append(uses, Uses("setup.secrets", c.Setup.Secrets)...)
	}
	for i, check := range c.Verify.Checks {
		uses = append(uses, Uses(CheckKey(i, "secrets"), check.Secrets)...)
	}
	return uses
}

// Variables lists, in order, each of the caller's variables that the contract uses: its Secrets and those of its MCP servers.
func (c *Contract) Variables() []string {
	names := Values(c.Secrets())
	for _, server := range c.MCP {
		names = append(names, server.Sandbox.Secrets...)
		if server.TokenEnv != "" {
			names = append(names, server.TokenEnv)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// WebTools lists the agent's tools that search or fetch the web, or run code at the provider. None is in a default set.
func (c *Contract) WebTools() []Use {
	return slices.DeleteFunc(Uses("agent.tools", c.Agent.Tools), func(tool Use) bool {
		name := strings.ToLower(tool.Value)
		return !strings.Contains(name, "web") && !strings.Contains(name, "execution")
	})
}

// ActsOutside reports whether some stage of the job could change anything but its own sandbox.
func (c *Contract) ActsOutside() bool {
	for _, server := range c.MCP {
		if len(server.ToolsOf(ToolRead)) < len(server.Tools) || len(server.Sandbox.Network) > 0 {
			return true
		}
	}
	return len(c.Hosts())+len(c.WebTools())+len(c.Sockets()) > 0 || slices.ContainsFunc(c.Mounts(), Use.Writable)
}

// ToolsOf lists, in order, the server's tools that have one of the classes.
func (s MCPServer) ToolsOf(classes ...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Tools)), func(tool string) bool {
		return !slices.Contains(classes, s.Tools[tool])
	})
}
