// Package scripted is a model that does what a script says. It serves the
// Anthropic, OpenAI and Gemini APIs on loopback, so that a real agent CLI can
// be driven with no key and at no cost.
//
// It finds its place in the script from the conversation that each request
// carries, so one server does for retries, resumed turns and parallel jobs.
package scripted

import (
	"strings"
	"time"
)

// Script is a list of scenes. The first that fits a prompt answers it.
type Script []Scene

// Scene is what the model does in answer to one prompt.
type Scene struct {
	// Stage (plan or work), Turn (which prompt of the conversation, from 1) and
	// When (text in that prompt) must each fit, if set.
	Stage string
	Turn  int
	When  string
	// Steps are the model's replies, in order. If they run out, a last Finish
	// or Text is repeated; otherwise the model finishes with a stock answer.
	Steps []Step
}

// Steps is the script that answers every prompt the same way.
func Steps(steps ...Step) Script { return Script{{Steps: steps}} }

// Step is one reply: one action, in terms that every agent has, and perhaps a fault.
type Step struct {
	// Shell runs a command.
	Shell string
	// Write has the agent's own file tool put Content there. Codex's ends it with a newline.
	Write   string
	Content string
	// Read has the agent's file tool read a file. Codex has none, and runs cat.
	Read string
	// MCP calls "server/tool", and Tool one of the agent's own by name, with Input.
	// A tool of Codex's that takes free text gets Content.
	MCP   string
	Tool  string
	Input map[string]any
	// Finish gives the structured answer: a handoff or a plan.
	Finish map[string]any
	// Text ends the turn with plain words.
	Text string

	// Status answers with that HTTP error, Stall sends nothing until the client
	// leaves, and Cut drops the connection half way.
	Status int
	Stall  bool
	Cut    bool
	// Times limits the fault to the step's first requests. Zero is all of them.
	Times int
	// Pause is a silence inside a healthy stream.
	Pause time.Duration
	// InputTokens is the usage that the reply reports, in place of DefaultInputTokens.
	InputTokens int `yaml:"input_tokens"`
}

// The usage that a reply reports.
const (
	DefaultInputTokens = 100
	OutputTokens       = 20
)

// Done is the step that finishes the work stage.
func Done(summary string) Step {
	return Step{Finish: map[string]any{"status": "done", "summary": summary}}
}

// place is a step's position in a script.
type place struct{ scene, step int }

func (s Script) next(r Request) (Step, place) {
	for i, scene := range s {
		if scene.Stage != "" && scene.Stage != r.Stage || scene.Turn != 0 && scene.Turn != r.Turn || !strings.Contains(r.Prompt, scene.When) {
			continue
		}
		last := len(scene.Steps) - 1
		if r.Step <= last {
			return scene.Steps[r.Step], place{i, r.Step}
		}
		if last >= 0 && (scene.Steps[last].Finish != nil || scene.Steps[last].Text != "") {
			return scene.Steps[last], place{i, last}
		}
		break
	}
	return stockAnswer(r.Stage), place{-1, 0}
}

func stockAnswer(stage string) Step {
	if stage == "plan" {
		return Step{Finish: map[string]any{"status": "done", "cause": "A scripted plan."}}
	}
	return Done("Done.")
}

// acts says whether the step has an action, and not only a fault.
func (s Step) acts() bool {
	return s.Shell+s.Write+s.Read+s.MCP+s.Tool+s.Text != "" || s.Finish != nil
}
