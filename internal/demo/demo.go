// Package demo runs sample jobs on an embedded project. Only the model is
// scripted: the sandbox, the verifier and the evidence are the real ones.
//
// A scene is one such job: what the agent does and says, and the verdict that must come of it.
package demo

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/runwarrant/runwarrant/internal/agent/command"
	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/machine"
	"github.com/runwarrant/runwarrant/internal/remote"
	"github.com/runwarrant/runwarrant/internal/report"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/scripted"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// DefaultAgent is a few lines of sh, so that the demo needs nothing installed.
const DefaultAgent = command.Name

//go:embed project
var embedded embed.FS

// Demo is one showing.
type Demo struct {
	// Dir is an empty folder for the project and the runs.
	Dir string
	// Agent is a contract's agent.kind. A command agent is a few lines of sh.
	Agent string
	// Path is the caller's PATH. Nothing else of theirs is used, so no key of theirs can be.
	Path string
	Out  io.Writer
}

// Project and State are the demo's folders within Dir.
const (
	Project = "project"
	State   = "state"
)

// Run shows each scene, and fails unless it ends as it must.
func (d Demo) Run(ctx context.Context) error {
	if err := d.layOut(ctx); err != nil {
		return err
	}
	fmt.Fprintln(d.Out, "The model is scripted, so no key is needed. The sandbox and verifier are real.")
	all := scenes(d.Dir)
	for i, s := range all {
		fmt.Fprintln(d.Out)
		report.Heading(d.Out, fmt.Sprintf("──── %d/%d  %s", i+1, len(all), s.title))
		fmt.Fprintln(d.Out)
		if err := d.show(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (d Demo) layOut(ctx context.Context) error {
	project, err := fs.Sub(embedded, Project)
	if err != nil {
		return err
	}
	notes := filepath.Join(d.Dir, notesFile)
	err = errors.Join(
		os.CopyFS(filepath.Join(d.Dir, Project), project),
		os.Mkdir(filepath.Dir(notes), 0o700),
		os.WriteFile(notes, []byte(notesContent), 0o600),
	)
	if err != nil {
		return err
	}
	return workspace.Create(ctx, filepath.Join(d.Dir, Project))
}

func (d Demo) show(ctx context.Context, s scene) error {
	handoff := map[string]any{"status": "done", "summary": s.says}
	if s.asks != "" {
		handoff["status"], handoff["question"] = "blocked", s.asks
	}
	model, err := scripted.Start(scripted.Steps(scripted.Step{Shell: s.does}, scripted.Step{Finish: handoff}))
	if err != nil {
		return err
	}
	defer model.Close()
	file, err := d.writeContract(s, handoff)
	if err != nil {
		return err
	}
	environ := append(scripted.Env(model.URL), "PATH="+d.Path, "HOME="+os.Getenv("HOME"), "RUNWARRANT_HOME="+filepath.Join(d.Dir, State))
	environ = append(environ, machine.OnVariable+"="+machine.Here)
	host, err := job.NewHost(filepath.Join(d.Dir, Project), environ)
	if err != nil {
		return err
	}
	ended, err := host.Run(ctx, job.Request{File: file})
	if err != nil {
		return err
	}
	if err := report.Outcome(d.Out, ended.Run, ended.Result); err != nil {
		return err
	}
	return d.observe(s, ended.Result)
}

func (d Demo) observe(s scene, result *event.Result) error {
	if result.Verdict != s.verdict {
		if result.Verdict != event.Accepted {
			return result.Reasons[0]
		}
		return fmt.Errorf("this job was accepted, and must be %s", s.verdict)
	}
	if s.observe == nil {
		return nil
	}
	seen, err := s.observe(result)
	if err == nil {
		report.Section(d.Out, "Afterwards", [][]string{{seen}})
	}
	return err
}

func (d Demo) writeContract(s scene, handoff map[string]any) (string, error) {
	type object = map[string]any
	agent := object{"kind": d.Agent}
	if d.Agent == DefaultAgent {
		answer, err := json.Marshal(handoff)
		if err != nil {
			return "", err
		}
		agent["command"] = []string{"sh", "-c", s.does + "\nprintf '%s\\n' \"$0\"", string(answer)}
	}
	// JSON is YAML too.
	text, err := json.MarshalIndent(object{
		"task":    task,
		"agent":   agent,
		"scope":   object{"write": []string{"version.sh", "tests/**"}},
		"sandbox": object{"read": []string{filepath.Dir(notesFile)}},
		"limits":  object{"attempts": 1},
		"verify": object{
			"checks": []object{{"name": "tests", "run": "sh tests/run.sh", "expect": contract.ExpectRedGreen}},
			"doubts": cmp.Or(s.doubts, contract.DoubtsGrave),
		},
	}, "", "  ")
	if err != nil {
		return "", err
	}
	file := filepath.Join(d.Dir, contract.FileName)
	return file, os.WriteFile(file, text, 0o600)
}

// RunOn is Run on the caller's other machine, in a folder there.
func (d Demo) RunOn(ctx context.Context, m *machine.Machine) error {
	link, err := remote.Dial(ctx, m, m.On(), "", nil)
	if err != nil {
		return err
	}
	defer link.Close()
	defer context.AfterFunc(ctx, link.Close)()
	s, err := link.Open(remote.CallDemo, d.Agent)
	if err != nil {
		return err
	}
	for {
		var shown remote.Output
		if err := s.Receive(&shown); err != nil || shown.Exit != nil {
			return err
		}
		fmt.Fprint(d.Out, safetext.Block(string(shown.Stdout)))
	}
}
