package onboard

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	agents "github.com/runwarrant/runwarrant/internal/agent/all"
	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/machine"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/remote"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/stage"
)

// DoctorOn is Doctor for the caller's other machine. The agents must be there, and their keys here.
func DoctorOn(ctx context.Context, m *machine.Machine, tell func(string)) Diagnosis {
	var there Diagnosis
	link, err := remote.Dial(ctx, m, m.On(), "", tell)
	if err == nil {
		defer link.Close()
		defer context.AfterFunc(ctx, link.Close)()
		err = link.Ask(remote.CallDoctor, remote.Examination{Programs: needsOf(ctx, m).programs}, &there)
	}
	if err != nil {
		return Diagnosis{Machine: m.On(), Agents: []string{}, Checks: []sandbox.Finding{finding("ssh", "", sandbox.StatusFailed, err)}}
	}
	kernel := "this machine's own kernel"
	if link.HasOwnKernel() {
		kernel = "kernel " + link.Far.Kernel
	}
	checks := []sandbox.Finding{finding("ssh", fmt.Sprintf("%s is %s with %s, and has runwarrant %s", link.Host, link.Far.Platform, kernel, link.Far.Version), "", nil)}
	ready := []string{}
	for _, check := range there.Checks {
		kind, isKey := strings.CutSuffix(check.Name, keySuffix)
		if !isKey || agents.Find(kind).New == nil {
			checks = append(checks, check)
			continue
		}
		here := keyHere(m, kind)
		if check.Status == sandbox.StatusOK {
			here.Detail += "; " + link.Host + " has a key of its own, for detached jobs"
		}
		isInstalled := slices.ContainsFunc(there.Checks, func(f sandbox.Finding) bool { return f.Name == kind && f.Status == sandbox.StatusOK })
		checks = append(checks, here)
		if isInstalled && here.Status == sandbox.StatusOK {
			ready = append(ready, kind)
		}
	}
	return Diagnosis{Machine: link.Host, Passed: there.Passed, Agents: ready, Checks: checks}
}

func keyHere(m *machine.Machine, kind string) sandbox.Finding {
	c := contract.Default()
	c.Agent.Kind = kind
	adapter, err := policy.NewAgent(m, c)
	if err != nil {
		return finding(kind+keySuffix, "", sandbox.StatusWarning, err)
	}
	return examineKey(m, kind+keySuffix, adapter.Provider(), stage.KeyVariables(m.Getenv, c, adapter, ""))
}

// DoctorForCaller is the far half of DoctorOn. It also looks for the programs that the caller's project needs.
func DoctorForCaller(ctx context.Context, m *machine.Machine, programs []string) Diagnosis {
	diagnosis := Doctor(ctx, m)
	if len(programs) == 0 {
		return diagnosis
	}
	// The shell is asked, since it alone knows which names are its own.
	lacking := slices.DeleteFunc(slices.Clone(programs), func(name string) bool {
		look := exec.CommandContext(ctx, "/bin/sh", "-c", `command -v -- "$0"`, name)
		look.Env = m.Environ
		return look.Run() == nil
	})
	tools := sandbox.Finding{Name: "tools", Status: sandbox.StatusOK, Detail: "it has what the project calls: " + strings.Join(programs, ", ")}
	if len(lacking) > 0 {
		tools.Status, tools.Detail = sandbox.StatusWarning, "it lacks what the project calls: "+strings.Join(lacking, ", ")
		tools.Fix = "install what `setup` does not, on the PATH that ssh gives a command there: " + m.Getenv("PATH")
	}
	diagnosis.Checks = append(diagnosis.Checks, tools)
	return diagnosis
}
