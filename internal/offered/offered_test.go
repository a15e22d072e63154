package offered

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/runwarrant/runwarrant/internal/contract"
)

func TestSurveyFollowsNoLinkOut(t *testing.T) {
	dir := t.TempDir()
	repo := filepath.Join(dir, "repo")
	servers := []byte("\ufeff" + `{"mcpServers": {"db": {}}}`)
	for _, err := range []error{
		os.MkdirAll(filepath.Join(repo, ".gemini"), 0o755),
		os.WriteFile(filepath.Join(dir, "private.json"), servers, 0o644),
		os.Symlink("../private.json", filepath.Join(repo, ".mcp.json")),
		os.WriteFile(filepath.Join(repo, ".gemini/settings.json"), servers, 0o644),
		os.WriteFile(filepath.Join(repo, "CLAUDE.md"), []byte("a\r\nb\r\n"), 0o644),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	want := Offered{
		Executable:   []Offer{{Path: ".mcp.json", Detail: "configuration"}, {Path: ".gemini/settings.json", Detail: "settings with MCP servers (db)"}},
		Instructions: []Instructions{{Path: "CLAUDE.md", Lines: 2, Loading: Loading{Why: "it is not committed"}}},
		Definitions:  []Offer{},
	}
	if diff := cmp.Diff(want, Scan(repo, Revision{List: func() ([]string, error) { return nil, nil }}, contract.Default())); diff != "" {
		t.Error(diff)
	}
}

func TestARevisionIsListedOnlyWhenItMustBe(t *testing.T) {
	listed := 0
	revision := Revision{Commit: "one", Cache: t.TempDir(), List: func() ([]string, error) {
		listed++
		return []string{"web/AGENTS.md", "docs/style.md", "web/.claude/skills/a/SKILL.md"}, nil
	}}
	committedIn(revision)
	again := committedIn(revision)
	if !again.has("web/AGENTS.md") || !again.has("web/.claude") || listed != 1 {
		t.Errorf("the notable files are %q after %d listings, want both after one", again.notable, listed)
	}
	if !again.has("docs/style.md") || again.has("docs/other.md") || listed != 2 {
		t.Errorf("other files are not told apart by one more listing: %d in all", listed)
	}
	revision.Commit = "two"
	committedIn(revision)
	if listed != 3 {
		t.Error("another commit got the first one's answer")
	}
}
