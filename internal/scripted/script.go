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
	// Context, if set, gives the replies a real conversation's usage.
	Context Context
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
	// Skill loads that skill. Codex has no tool for it, and reads the file under .agents/skills.
	Skill string
	// Delegate gives a subagent that prompt, which a scene's When can then answer. Input adds to the call.
	// Codex does not wait for a subagent by itself: its next step should be its tool wait_agent.
	Delegate string
	// Finish gives the structured answer: a handoff or a plan.
	Finish map[string]any
	// Text ends the turn with plain words.
	Text string

	// Status answers with that HTTP error, and StreamError puts its like in a stream that has begun.
	Status      int
	StreamError int `yaml:"stream_error"`
	// RetryAfter is the wait that the error asks for. Resets is when a subscription's
	// limit or a quota lifts, said in the provider's own way.
	RetryAfter time.Duration `yaml:"retry_after"`
	Resets     time.Duration
	// Stall sends nothing until the client leaves. Drop closes the connection with no answer, and Cut half way.
	Stall, Drop, Cut bool
	// Times limits the fault to the step's first requests. Without it the fault lasts
	// For, RetryAfter or Resets from the first request, and without those for ever.
	Times int
	For   time.Duration
	// Pause is a silence inside a healthy stream.
	Pause time.Duration

	// Model is the model that answers, if not the one that was asked for.
	Model string
	// Usage is what the reply reports. InputTokens is short for that input and OutputTokens.
	// A reply whose output the request does not allow is cut short, as a real one is.
	Usage       Usage
	InputTokens int `yaml:"input_tokens"`

	truncated bool
}

// Done is the step that finishes the work stage.
func Done(summary string) Step {
	return Step{Finish: map[string]any{"status": "done", "summary": summary}}
}

// position is a step's position in a script.
type position struct{ scene, step int }

func (s Script) next(r Request) (Step, position) {
	if r.checking {
		return Step{Text: encode(object{loopConfidence: 0, "unproductive_state_analysis": "It is getting on."})}, position{-1, -1}
	}
	for i, scene := range s {
		isOtherStage := scene.Stage != "" && scene.Stage != r.Stage
		isOtherTurn := scene.Turn != 0 && scene.Turn != r.Turn
		if isOtherStage || isOtherTurn || !strings.Contains(r.Prompt, scene.When) {
			continue
		}
		last := len(scene.Steps) - 1
		if r.Compacting {
			return Step{Text: r.summary()}, position{i, -1}
		}
		if r.Step <= last {
			return scene.Steps[r.Step], position{i, r.Step}
		}
		if last >= 0 && (scene.Steps[last].Finish != nil || scene.Steps[last].Text != "") {
			return scene.Steps[last], position{i, last}
		}
		break
	}
	return stockAnswer(r.Stage), position{-1, 0}
}

func stockAnswer(stage string) Step {
	if stage == "plan" {
		return Step{Finish: map[string]any{"status": "done", "cause": "A scripted plan."}}
	}
	return Done("Done.")
}

// acts says whether the step has an action, and not only a fault.
func (s Step) acts() bool {
	return s.Shell+s.Write+s.Read+s.MCP+s.Tool+s.Skill+s.Delegate+s.Text != "" || s.Finish != nil
}
