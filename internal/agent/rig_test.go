//go:build linux

package agent_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runwarrant/runwarrant/internal/agent"
	"github.com/runwarrant/runwarrant/internal/agent/claude"
	"github.com/runwarrant/runwarrant/internal/agent/codex"
	"github.com/runwarrant/runwarrant/internal/agent/command"
	"github.com/runwarrant/runwarrant/internal/agent/gemini"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/overlay"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/scripted"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	os.Exit(m.Run())
}

type (
	object = map[string]any
	step   = scripted.Step
)

var adapters = map[string]func(agent.Config) (agent.Agent, error){
	"claude": claude.New, "codex": codex.New, "gemini": gemini.New, "command": command.New,
}

const (
	port   = 18080
	origin = "http://127.0.0.1:18080"
	outDir = "/run/out"
)

// rig runs turns of one kind of agent in the real sandbox. Inside, one port
// serves the scripted model and an MCP server.
type rig struct {
	*testing.T
	kind   string
	config agent.Config
	turn   agent.Turn
	// The workspace is the host folder dir, seen inside at root.
	dir, root, out string
	env            []string
	mounts         []sandbox.Mount
	ctx            context.Context
	mcpDelay       time.Duration
	// hold, if set, is called before each request goes to the model, as a gateway would wait.
	hold func()
	// scenes come before the turn's own steps in the model's script.
	scenes scripted.Script

	// What the last turn left.
	requests       []scripted.Request
	stdout, stderr bytes.Buffer
	mu             sync.Mutex
	events         []event.Event
	mcpCalls       []string
}

func newRig(t *testing.T, kind string) *rig {
	t.Parallel()
	return buildRig(t, kind)
}

func buildRig(t *testing.T, kind string) *rig {
	r := &rig{T: t, kind: kind, dir: t.TempDir(), root: "/srv/project", out: t.TempDir(), ctx: t.Context()}
	r.turn = agent.Turn{
		Stage: agent.StageWork, Attempt: 1, Prompt: "Do the task.", State: filepath.Join(t.TempDir(), "conversation"),
		ModelEnv: scripted.Env(origin), Time: 5 * time.Minute, Grace: 30 * time.Second,
		Stdout: &r.stdout, Stderr: &r.stderr,
	}
	r.config.Instructions, r.turn.Knowledge = true, agent.Knowledge{Files: os.DirFS(r.dir), PathsWith: r.pathsWith}
	r.turn.Recorder = event.RecorderFunc(func(e event.Event) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, e)
		return nil
	})
	return r
}

// each runs test for those kinds of agent, or for all.
func each(t *testing.T, test func(*rig), kinds ...string) {
	t.Parallel()
	if len(kinds) == 0 {
		kinds = []string{"claude", "codex", "gemini", "command"}
	}
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) { test(newRig(t, kind)) })
	}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// plant writes files of the workspace, from names and contents in turn.
func (r *rig) plant(files ...string) {
	r.Helper()
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(r.dir, pair[0])
		r.must(os.MkdirAll(filepath.Dir(path), 0o755))
		r.must(os.WriteFile(path, []byte(pair[1]), 0o755))
	}
}

func (r *rig) pathsWith(part string) (paths []string, err error) {
	err = fs.WalkDir(os.DirFS(r.dir), ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.Contains(path, part) {
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}

func (r *rig) has(name string) bool { return agent.Exists(filepath.Join(r.dir, name)) }

func read(dir, name string) string {
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return string(data)
}

// run gives the agent one turn, in which the model takes those steps.
func (r *rig) run(steps ...step) agent.Outcome {
	r.Helper()
	config := r.config
	if r.kind == "command" && config.Command == nil {
		config.Command = []string{"sh", "-c", asShell(steps)}
	}
	a, err := adapters[r.kind](config)
	r.must(err)
	model, err := scripted.Start(slices.Concat(r.scenes, scripted.Steps(steps...)))
	r.must(err)
	defer model.Close()
	routes := http.NewServeMux()
	routes.HandleFunc("/", func(w http.ResponseWriter, q *http.Request) {
		if r.hold != nil {
			r.hold()
		}
		model.ServeHTTP(w, q)
	})
	routes.Handle("/mcp", r.mcpServer())
	server := &http.Server{Handler: routes}
	defer server.Close()

	r.events, r.mcpCalls = nil, nil
	r.stdout.Reset()
	r.stderr.Reset()
	turn := r.turn
	turn.Started = func(box *sandbox.Box) error {
		go func() { _ = server.Serve(box.Listener(port)) }()
		return nil
	}
	outcome, err := agent.Run(r.ctx, a, turn, r.spec(a))
	r.must(err)
	r.requests, r.turn.Session = model.Requests(), outcome.Session
	if (outcome.Reason == nil) != outcome.Answered {
		r.Fatalf("outcome = %+v, want exactly one of an answer and a reason", outcome)
	}
	return outcome
}

func (r *rig) spec(a agent.Agent) sandbox.Spec {
	scratch, err := os.MkdirTemp("", "agent")
	r.must(err)
	r.Cleanup(func() { r.must(overlay.RemoveAll(scratch)) })
	spec := sandbox.Spec{
		Dir: r.root, Home: "/home/person", Scratch: scratch, Listen: []int{port},
		Env: append([]string{"PATH=/run/bin:" + r.root + "/bin:/usr/bin:/bin", "RUNWARRANT_OUT=" + outDir}, r.env...),
		Mounts: []sandbox.Mount{
			{Target: r.root, Source: r.dir, Writable: r.turn.Stage == agent.StageWork},
			{Target: outDir, Source: r.out, Writable: true},
		},
	}
	for _, program := range a.Programs() {
		source, err := exec.LookPath(program)
		r.must(err)
		if program == "node" {
			spec.Mounts = append(spec.Mounts, sandbox.Mount{Target: "/run/bin/node", Source: source})
		} else if filepath.IsAbs(program) {
			spec.Mounts = append(spec.Mounts, sandbox.Mount{Target: program, Source: source})
		}
	}
	spec.Mounts = append(spec.Mounts, r.mounts...)
	return spec
}

// asShell is the command agent that takes the same steps by itself.
func asShell(steps []step) string {
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	var lines []string
	for _, s := range steps {
		switch {
		case s.Shell != "":
			lines = append(lines, "("+s.Shell+") >&2")
		case s.Write != "":
			lines = append(lines, fmt.Sprintf("printf %%s %s >%s", quote(s.Content), quote(s.Write)))
		case s.Finish != nil:
			lines = append(lines, "printf %s "+quote(string(agent.JSON(s.Finish))))
		case s.Text != "":
			lines = append(lines, "echo "+quote(s.Text))
		case s.Stall:
			lines = append(lines, "sleep 600")
		}
	}
	return strings.Join(lines, "\n")
}

func (r *rig) mcpServer() http.Handler {
	type input struct {
		Text string `json:"text"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "tracker", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "add_comment", Description: "Adds a comment."},
		func(_ context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
			time.Sleep(r.mcpDelay)
			r.mu.Lock()
			defer r.mu.Unlock()
			r.mcpCalls = append(r.mcpCalls, in.Text)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "added"}}}, nil, nil
		})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
}

// answered is run for a turn that must end with an answer.
func (r *rig) answered(steps ...step) agent.Outcome {
	r.Helper()
	outcome := r.run(steps...)
	if !outcome.Started || !outcome.Answered {
		r.Fatalf("no answer: %+v\nstdout: %s\nstderr: %s", outcome.Reason, &r.stdout, &r.stderr)
	}
	return outcome
}

// ends is run for a turn that must end with that reason.
func (r *rig) ends(verdict event.Verdict, code event.Code, steps ...step) agent.Outcome {
	r.Helper()
	outcome := r.run(steps...)
	if got := outcome.Reason; got == nil || got.Code != code || got.Verdict != verdict || outcome.Started == (verdict == event.NotStarted) {
		r.Fatalf("reason = %#v, started = %v; want %s, %s\nstdout: %s\nstderr: %s", got, outcome.Started, verdict, code, &r.stdout, &r.stderr)
	}
	return outcome
}

// sent says whether any request of the last turn held the text.
func (r *rig) sent(text string) bool {
	return slices.ContainsFunc(r.requests, func(q scripted.Request) bool { return strings.Contains(q.Body, text) })
}

func (r *rig) lastRequest() scripted.Request { return r.requests[len(r.requests)-1] }

// ended lists the recorded ends of tool calls, each as "outcome message".
func (r *rig) ended() (calls []string) {
	for _, e := range r.events {
		if e.Kind == event.KindTool && e.Outcome != "" {
			if !e.Inside || e.ID == "" || e.Subject == "" {
				r.Errorf("tool event = %+v, want it marked inside, with an id and a tool", e)
			}
			calls = append(calls, strings.TrimSpace(string(e.Outcome)+" "+e.Message))
		}
	}
	return calls
}

func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if g, w := fmt.Sprintf("%q", got), fmt.Sprintf("%q", want); g != w {
		r.Errorf("%s = %s, want %s", what, g, w)
	}
}
