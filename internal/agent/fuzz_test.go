//go:build linux

package agent_test

import (
	"bytes"
	"testing"

	"github.com/runwarrant/runwarrant/internal/agent"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/redact"
	"github.com/runwarrant/runwarrant/internal/sandbox"
)

// Any process in the sandbox can write to the agent's output.
func FuzzDialogues(f *testing.F) {
	f.Add([]byte(`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"a","name":"Bash","input":{"command":"ls a-secret"}}]}}
{"type":"control_request","request_id":"1","request":{"subtype":"can_use_tool","tool_name":"Bash","input":{"command":"ls"}}}
{"type":"control_response","response":{"request_id":"settings","subtype":"success","response":{}}}
{"type":"result","structured_output":{"status":"done","summary":"a-secret"}}`))
	f.Add([]byte(`{"type":"item.completed","item":{"id":"1","type":"agent_message","text":"{\"summary\":\"a-secret\"}"}}
{"type":"turn.completed"}`))
	f.Add([]byte(`{"type":"message","role":"assistant","content":"{\"summary\":\"a-secret\"}"}
{"type":"result","status":"success"}`))
	turn := agent.Turn{Stage: agent.StageWork, Recorder: event.Discard, Redactor: redact.New(map[string]string{"A": "a-secret"})}
	agents := map[string]agent.Agent{}
	for name, adapter := range adapters {
		var config agent.Config
		if name == "command" {
			config.Command = []string{"true"}
		}
		var err error
		if agents[name], err = adapter(config); err != nil {
			f.Fatal(err)
		}
	}
	f.Fuzz(func(t *testing.T, output []byte) {
		for name, a := range agents {
			dialogue, err := a.Prepare(turn, sandbox.Spec{Dir: "/repository"})
			if err != nil {
				t.Fatal(err)
			}
			outcome := agent.Replay(t.Context(), dialogue, turn, bytes.NewReader(output))
			if outcome.Answered == (outcome.Reason != nil) || bytes.Contains(agent.JSON(outcome.Handoff), []byte("a-secret")) {
				t.Errorf("%s ends with %s", name, agent.JSON(outcome))
			}
		}
	})
}
