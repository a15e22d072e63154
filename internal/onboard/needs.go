package onboard

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/runwarrant/runwarrant/internal/agent"
	agents "github.com/runwarrant/runwarrant/internal/agent/all"
	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/ecosystem/all"
	"github.com/runwarrant/runwarrant/internal/lima"
	"github.com/runwarrant/runwarrant/internal/machine"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// needs is what the project in the current folder wants of a machine.
type needs struct {
	// programs are those that its contract's commands name, and the first of each of its toolchains.
	programs   []string
	toolchains []ecosystem.Toolchain
}

// needsOf reads the contract as text, and runs nothing. Outside a repository nothing is needed.
func needsOf(ctx context.Context, m *machine.Machine) (n needs) {
	repo, err := workspace.Open(ctx, m.Dir)
	if err != nil {
		return n
	}
	// One that cannot be read is for `check` to explain.
	if c, err := contract.Load(filepath.Join(repo.Root, contract.FileName), contract.Options{Found: true, NoAgent: true, NoVerify: true}); err == nil {
		n.programs = programsOf(c)
	}
	isHere := func(name string) bool {
		_, err := os.Lstat(filepath.Join(repo.Root, name))
		return err == nil
	}
	for _, e := range all.Ecosystems() {
		toolchain := e.Tools.Toolchain
		isMarked := slices.ContainsFunc(slices.Collect(e.Start.Marks.All()), isHere)
		if isMarked || slices.ContainsFunc(n.programs, toolchain.Programs.Has) {
			n.toolchains = append(n.toolchains, toolchain)
		}
		if programs := slices.Collect(toolchain.Programs.All()); isMarked && len(programs) > 0 {
			n.programs = append(n.programs, programs[0])
		}
	}
	n.programs = slices.Compact(slices.Sorted(slices.Values(n.programs)))
	return n
}

// programsOf lists what a contract's commands look for on PATH, as far as that is spelled out.
func programsOf(c *contract.Contract) (programs []string) {
	var lines []string
	if c.Setup != nil {
		lines = append(lines, c.Setup.Run)
	}
	services := slices.Collect(maps.Values(c.Services))
	for _, check := range c.Verify.Checks {
		lines = append(lines, check.Run)
		if check.Service != nil {
			services = append(services, *check.Service)
		}
	}
	for _, service := range services {
		lines = append(lines, service.Run, service.Ready)
	}
	for _, line := range lines {
		programs = append(programs, calledBy(line)...)
	}
	for _, server := range c.MCP {
		programs = append(programs, server.Command[:min(1, len(server.Command))]...)
	}
	return slices.DeleteFunc(programs, func(name string) bool { return name == "" || strings.Contains(name, "/") })
}

func calledBy(line string) (programs []string) {
	script, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil
	}
	var functions []string
	for node := range syntax.Preorder(script) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			programs = append(programs, call.Args[0].Lit())
		} else if function, ok := node.(*syntax.FuncDecl); ok && function.Name != nil {
			functions = append(functions, function.Name.Value)
		}
	}
	return slices.DeleteFunc(programs, func(name string) bool { return slices.Contains(functions, name) })
}

// FillGuest adds the agents, and the toolchains of the project in the current folder, to what a virtual machine will hold.
func FillGuest(ctx context.Context, m *machine.Machine, guest *lima.Guest) {
	for _, toolchain := range needsOf(ctx, m).toolchains {
		guest.Packages = slices.AppendSeq(guest.Packages, toolchain.Debian.All())
	}
	packages, command := agent.InstallOnDebian(agents.Installable())
	// Many a dependency is compiled as it is installed.
	guest.Packages = slices.Concat(guest.Packages, packages, []string{"build-essential"})
	guest.Commands = append(guest.Commands, command)
}
