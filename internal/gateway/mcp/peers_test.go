package mcp

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runwarrant/runwarrant/internal/dial"
	"github.com/runwarrant/runwarrant/internal/event"
)

// tool is a program from npm that scripts/tools installs.
func tool(t *testing.T, name string, args ...string) *exec.Cmd {
	tools := os.Getenv("RUNWARRANT_TOOLS")
	return exec.CommandContext(t.Context(), filepath.Join(tools, "node22/bin/node"), append([]string{filepath.Join(tools, "mcp/node_modules/.bin", name)}, args...)...)
}

func TestTheReferenceServer(t *testing.T) {
	t.Parallel()
	server := local(func(_ context.Context, in io.ReadCloser, out io.WriteCloser) error {
		cmd := tool(t, "mcp-server-everything")
		cmd.Stdin, cmd.Stdout = in, out
		return cmd.Run()
	})
	server.Tools = map[string]string{"echo": Write, "get-tiny-image": Read, "get-structured-content": Read, "trigger-long-running-operation": Read}
	r := newRig(t, Config{}, server)
	r.expect("echo", `{"message":"hello"}`, "Echo: hello")
	r.expect("get-tiny-image", `{}`, `"mimeType":"image/png"`)
	r.expect("get-structured-content", `{"location":"Chicago"}`, `"structuredContent":{"temperature"`)
	r.expect("get-env", `{}`, "unknown tool")

	progress := make(chan any, 2)
	session := connect(t, r.url, "", &sdk.ClientOptions{ProgressNotificationHandler: func(_ context.Context, p *sdk.ProgressNotificationClientRequest) {
		progress <- p.Params.ProgressToken
	}})
	params := &sdk.CallToolParams{Name: "trigger-long-running-operation", Arguments: json.RawMessage(`{"duration":0.02,"steps":2}`)}
	params.SetProgressToken("mine")
	if _, err := session.CallTool(t.Context(), params); err != nil || <-progress != "mine" {
		t.Errorf("no progress under the agent's token: %v", err)
	}
}

// conformingServer has the tools that the suite's scenarios call.
func conformingServer(t *testing.T) Server {
	image, text := &sdk.ImageContent{MIMEType: "image/png", Data: []byte("png")}, &sdk.TextContent{Text: "text"}
	resource := &sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "test://resource", MIMEType: "text/plain", Text: "text"}}
	inner, tools := sdk.NewServer(&sdk.Implementation{Name: "s"}, nil), map[string]string{}
	for name, content := range map[string][]sdk.Content{
		"test_simple_text": {text}, "test_error_handling": {text}, "test_tool_with_progress": {text}, "json_schema_2020_12_tool": {text},
		"test_image_content": {image}, "test_audio_content": {&sdk.AudioContent{MIMEType: "audio/wav", Data: []byte("wav")}},
		"test_embedded_resource": {resource}, "test_multiple_content_types": {text, image, resource},
	} {
		tools[name] = Read
		inner.AddTool(&sdk.Tool{Name: name, Description: name, InputSchema: json.RawMessage(`{"$schema":"https://json-schema.org/draft/2020-12/schema",
			"type":"object","$defs":{"address":{"type":"object"}},"properties":{"address":{"$ref":"#/$defs/address"}},"additionalProperties":false}`)},
			func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				for step := range 3 {
					_ = request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: request.Params.GetProgressToken(), Progress: float64(50 * step), Total: 100})
				}
				return &sdk.CallToolResult{Content: content, IsError: name == "test_error_handling"}, nil
			})
	}
	server := remote(t, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return inner }, nil))
	server.Tools = tools
	return server
}

func TestConformanceAsAServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{}, conformingServer(t))
	cmd := tool(t, "conformance", "server", "--suite", "all", "--url", strings.Replace(r.url, "127.0.0.1", "localhost", 1))
	cmd.Dir = t.TempDir()
	out, _ := cmd.CombinedOutput() // it fails for the scenarios below
	refused := regexp.MustCompile(`^(resources|prompts|completion|elicitation)-|^tools-call-(sampling|elicitation|with-logging)$`)
	results := regexp.MustCompile(`(?m)^\S+ ([\w-]+): \d+ passed, (\d+) failed`).FindAllStringSubmatch(string(out), -1)
	for _, result := range results {
		if failed := result[2] != "0"; failed != refused.MatchString(result[1]) {
			t.Errorf("%s", result[0])
		}
	}
	if len(results) < 30 {
		t.Errorf("only %d scenarios ran:\n%s", len(results), out)
	}
}

func TestConformanceAsAClient(t *testing.T) {
	t.Parallel()
	for _, scenario := range []string{"initialize", "tools_call"} {
		cmd := tool(t, "conformance", "client", "--scenario", scenario, "--timeout", "120000", "--command", os.Args[0])
		cmd.Dir = t.TempDir()
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", scenario, err, out)
		}
	}
}

// TestMain is the client under test when the suite starts this program with its server's address.
func TestMain(m *testing.M) {
	scenario := os.Getenv("MCP_CONFORMANCE_SCENARIO")
	if scenario == "" {
		os.Exit(m.Run())
	}
	dialer, _ := dial.New(func(string) string { return "" })
	server := Server{Name: "s", URL: os.Args[len(os.Args)-1]}
	name := map[string]string{"tools_call": "add_numbers"}[scenario]
	if name != "" {
		server.Tools = map[string]string{name: Read}
	}
	g, err := Start(context.Background(), Config{Servers: []Server{server}, Journal: "mcp.jsonl", Dialer: dialer, Recorder: event.Discard, Version: "test"})
	if err == nil && name != "" {
		err = (&call{upstream: g.upstreams[0], tool: name, arguments: json.RawMessage(`{"a":1,"b":2}`)}).send(context.Background()).err
	}
	if err != nil {
		panic(err)
	}
	g.Close()
}
