// Package offered tells, for check, what a repository holds for agents (settings, hooks,
// instructions, skills) and which of it a job would load. It only reads, and no job depends on what it finds.
//
// An Offer is one such file or folder. Scan asks each kind of agent where it looks, and gives each Offer its Loading.
package offered

import (
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/agent"
	agents "github.com/runwarrant/runwarrant/internal/agent/all"
	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/phrase"
	"github.com/runwarrant/runwarrant/internal/safetext"
)

// Offered is what a repository holds for agents, and what a job loads of it.
type Offered struct {
	// Executable is what an agent would run, or be configured by, if it were started there by hand.
	Executable []Offer `json:"executable"`
	// Definitions are skills, commands and subagents, which are loaded without anything in them that runs.
	Definitions  []Offer        `json:"definitions"`
	Instructions []Instructions `json:"instructions"`
	// MCP is the contract's section, in YAML, that would stand for the repository's .mcp.json.
	MCP string `json:"mcp,omitempty"`
}

// Offer is a file or a folder, and what is in it.
type Offer struct {
	Path   string `json:"path"`
	Detail string `json:"detail"`
	Loading
}

// Loading says whether a job loads something, and why or how.
type Loading struct {
	Loaded bool   `json:"loaded"`
	Why    string `json:"why,omitempty"`
}

func (l Loading) String() string {
	if l.Loaded {
		return phrase.Join(", ", "loaded", l.Why)
	}
	return phrase.Join(", since ", "not loaded", l.Why)
}

// scanner looks at a checkout, and follows no link out of it.
type scanner struct {
	root      *os.Root
	contract  *contract.Contract
	committed committed
}

// Scan says what a job under the contract would load of the checkout in dir.
func Scan(dir string, revision Revision, c *contract.Contract) Offered {
	offered := Offered{Executable: []Offer{}, Definitions: []Offer{}, Instructions: []Instructions{}}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return offered
	}
	defer root.Close()
	s := scanner{root, c, committedIn(revision)}
	offered.Executable = append(offered.Executable, s.executable()...)
	offered.Definitions = append(offered.Definitions, s.definitions()...)
	offered.Instructions = append(offered.Instructions, s.instructions()...)
	offered.MCP = mcpSection(read(root, ".mcp.json"), c)
	return offered
}

func (s scanner) executable() (offers []Offer) {
	for _, kind := range agents.Kinds() {
		for _, place := range kind.Project.Settings {
			if _, err := s.root.Lstat(place.Path); err == nil {
				detail := phrase.Join(" with ", place.Holds, declared(s.Read(place.Path)))
				offers = append(offers, Offer{place.Path, detail, s.throughSettings(place)})
			}
		}
	}
	return offers
}

// throughSettings knows the one way by which something executable is loaded: the contract names it.
func (s scanner) throughSettings(place agent.SettingsPath) Loading {
	settings, path := s.contract.Agent.Settings, place.Path
	switch {
	case settings == nil:
	case hostpath.Real(settings.Path) == hostpath.Real(filepath.Join(s.root.Name(), path)):
		return Loading{true, "as agent.settings"}
	case place.Scripts && strings.Contains(settings.Content, path) && s.absent(path) == "":
		return Loading{true, "where agent.settings runs them"}
	}
	return Loading{}
}

// absent says why the job does not see a file or folder of the checkout, if it does not.
func (s scanner) absent(path string) string {
	switch parent := filepath.Dir(path); {
	case s.contract.Sandbox.Hide.Match(path):
		return "sandbox.hide hides it"
	case s.committed.has(path):
		return ""
	case parent != ".":
		if info, err := s.root.Lstat(parent); err == nil && info.Mode()&os.ModeSymlink != 0 {
			return s.absent(parent)
		}
	}
	return "it is not committed"
}

// loading judges something that those kinds of agent read.
func (s scanner) loading(kinds []string, absent string) Loading {
	switch c := s.contract; {
	case !slices.Contains(kinds, c.Agent.Kind):
		return Loading{Why: "the agent is " + c.Agent.Kind}
	case c.Risk.Input == contract.InputUntrusted:
		return Loading{Why: "the input is untrusted"}
	}
	return Loading{Loaded: absent == "", Why: absent}
}

// declared says what a JSON settings file would start or change.
func declared(data []byte) string {
	var settings map[string]json.RawMessage
	_ = json.Unmarshal(data, &settings) // A file that is not JSON is listed all the same.
	var parts []string
	for _, key := range [][2]string{{"hooks", "hooks"}, {"mcpServers", "MCP servers"}, {"enabledPlugins", "plugins"}, {"env", "variables"}} {
		var entries map[string]json.RawMessage
		if json.Unmarshal(settings[key[0]], &entries) == nil && len(entries) > 0 {
			parts = append(parts, key[1]+" ("+safetext.Clip(phrase.Join(", ", slices.Sorted(maps.Keys(entries))...), 120)+")")
		}
	}
	for _, key := range []string{"apiKeyHelper", "statusLine", "permissions"} {
		if settings[key] != nil {
			parts = append(parts, key)
		}
	}
	return phrase.Join(", ", parts...)
}

// read gives the start of a regular text file, or nothing.
func read(root *os.Root, path string) []byte {
	if info, err := root.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := root.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, contract.MaxSize))
	if text, err := safetext.Decode(data); err == nil {
		return text
	}
	return data
}
