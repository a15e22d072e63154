// Package contract reads a warrant: what a job may touch and what done means.
// A loaded Contract is whole: defaults are filled in, host paths are absolute,
// globs are normalised and the small files that it names are held by content.
//
// keys.go is the one table of keys. Each key has a shape, which says how its value may be written, and a
// narrowing, which says what a contract may make of a bundle's value. Decoding, the JSON Schema and --set
// all read that table, so a key is added in one place.
//
// Load, where to start, reads the YAML with its line numbers (document.go), decodes it by the table
// (decode.go), lays it over the file that it extends (extends.go), and then fills in the defaults and checks
// what concerns several keys (complete.go). Every error names the key's place: its file and line, or its flag.
package contract

import (
	"cmp"
	"encoding/json"
	"errors"
	"time"

	"github.com/runwarrant/runwarrant/internal/agent"
	agents "github.com/runwarrant/runwarrant/internal/agent/all"
)

// FileName is the contract that is looked for at a repository's root.
const FileName = "warrant.yaml"

// Contract is a job's policy. Its JSON form is stored with each run.
type Contract struct {
	Version     int                  `json:"version"`
	Extends     string               `json:"extends,omitempty"`
	Name        string               `json:"name,omitempty"`
	Task        string               `json:"task,omitempty"`
	Inputs      map[string]string    `json:"inputs,omitempty"`
	Repo        string               `json:"repo,omitempty"`
	Revision    string               `json:"revision,omitempty"`
	Bundle      string               `json:"bundle,omitempty"`
	Plan        string               `json:"plan,omitempty"`
	Intent      string               `json:"intent,omitempty"`
	After       []string             `json:"after,omitempty"`
	Agent       Agent                `json:"agent"`
	Permissions Permissions          `json:"permissions"`
	Scope       Scope                `json:"scope"`
	Sandbox     Sandbox              `json:"sandbox"`
	Setup       *Setup               `json:"setup,omitempty"`
	Services    map[string]Service   `json:"services,omitempty"`
	MCP         map[string]MCPServer `json:"mcp,omitempty"`
	Limits      Limits               `json:"limits"`
	Verify      Verify               `json:"verify"`
	Risk        Risk                 `json:"risk"`

	// Source is where the contract was read from.
	Source Source `json:"source"`
}

// Source records where a contract and each of its keys came from.
type Source struct {
	Path   string `json:"path,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Extended lists the files that it starts from, the nearest first.
	Extended []Extended `json:"extended,omitempty"`
	// List is the file of tasks that its task was taken from, if it was.
	List string `json:"list,omitempty"`
	// Found marks a contract that was found in a repository, not named by the caller.
	Found bool `json:"found,omitempty"`
	// Bundle is the revision that it inherited, as NAME@N.
	Bundle string `json:"bundle,omitempty"`
	// Origins maps a dotted key to "FILE:LINE", "--flag" or "bundle NAME@N". Absent keys are defaults.
	Origins map[string]string `json:"origins,omitempty"`
}

// The values of the keys that take one of a few words.
const (
	PlanNone    = "none"
	PlanRecord  = "record"
	PlanApprove = "approve"

	IntentFix      = "fix"
	IntentFeature  = "feature"
	IntentRefactor = "refactor"
	IntentTests    = "tests"
	IntentDocs     = "docs"

	DoubtsOff   = "off"
	DoubtsShow  = "show"
	DoubtsGrave = "grave"
	DoubtsAll   = "all"

	ChangeRequired = "required"
	ChangeOptional = "optional"

	ExpectPass       = "pass"
	ExpectRedGreen   = "red_green"
	ExpectSameOutput = "same_output"

	OldFailuresReject = "reject"
	OldFailuresAllow  = "allow"

	ToolRead       = "read"
	ToolIdempotent = "idempotent"
	ToolWrite      = "write"
	ToolAsk        = "ask"

	InputTrusted   = "trusted"
	InputUntrusted = "untrusted"

	DataPublic    = "public"
	DataPrivate   = "private"
	DataSensitive = "sensitive"

	TierLow    = "low"
	TierMedium = "medium"
	TierHigh   = "high"

	MachineOwn = "own"
)

// Agent says which program does the work and which tools exist.
type Agent struct {
	Kind     string `json:"kind"`
	Model    string `json:"model,omitempty"`
	Auth     string `json:"auth,omitempty"`
	Settings *File  `json:"settings,omitempty"`
	// Tools is nil for the agent's default set, and empty for none.
	Tools   []string `json:"tools"`
	Command []string `json:"command,omitempty"`
}

// Permissions are the agent's own rules for which calls go ahead.
type Permissions struct {
	Deny []string `json:"deny,omitempty"`
	Ask  []string `json:"ask,omitempty"`
	// Allow is nil when absent; once present, other commands are denied.
	Allow []string `json:"allow"`
}

// Scope is what the change may touch.
type Scope struct {
	Write    Globs  `json:"write,omitempty"`
	Change   string `json:"change"`
	Protect  Globs  `json:"protect,omitempty"`
	MaxFiles int    `json:"max_files,omitempty"`
	MaxLines int    `json:"max_lines,omitempty"`
}

// Sandbox is what the operating system lets the whole process tree do.
type Sandbox struct {
	Read    []string          `json:"read,omitempty"`
	Write   []string          `json:"write,omitempty"`
	Hide    Globs             `json:"hide,omitempty"`
	Include []string          `json:"include,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Secrets []string          `json:"secrets,omitempty"`
	Network []string          `json:"network,omitempty"`
	Nested  bool              `json:"nested,omitempty"`
}

// Setup installs dependencies, with no agent.
type Setup struct {
	Run     string   `json:"run"`
	Network []string `json:"network,omitempty"`
	Secrets []string `json:"secrets,omitempty"`
}

// Service is a program that is started inside a sandbox before its command.
type Service struct {
	Run   string `json:"run"`
	Ready string `json:"ready,omitempty"`
}

// MCPServer is a server whose listed tools the agent may call.
type MCPServer struct {
	URL      string            `json:"url,omitempty"`
	Command  []string          `json:"command,omitempty"`
	TokenEnv string            `json:"token_env,omitempty"`
	Trusted  bool              `json:"trusted,omitempty"`
	Tools    map[string]string `json:"tools"`
	// Sandbox holds a local server's own grants.
	Sandbox Grants `json:"sandbox,omitzero"`
}

// Grants is what a local MCP server's sandbox may reach.
type Grants struct {
	Read    []string          `json:"read,omitempty"`
	Write   []string          `json:"write,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Secrets []string          `json:"secrets,omitempty"`
	Network []string          `json:"network,omitempty"`
}

// Limits bound a job. A zero token, cost, memory, process or disk limit is no limit.
type Limits struct {
	Time      time.Duration `json:"time"`
	Idle      time.Duration `json:"idle"`
	Grace     time.Duration `json:"grace"`
	Approval  time.Duration `json:"approval"`
	Wait      time.Duration `json:"wait,omitempty"`
	Attempts  int           `json:"attempts"`
	Tokens    int64         `json:"tokens"`
	CostUSD   float64       `json:"cost_usd"`
	Memory    Bytes         `json:"memory"`
	Processes int           `json:"processes"`
	Disk      Bytes         `json:"disk"`
}

// Verify says what done means.
type Verify struct {
	Tests        Globs      `json:"tests,omitempty"`
	Checks       []Check    `json:"checks,omitempty"`
	Artifacts    []Artifact `json:"artifacts,omitempty"`
	AnswerSchema *File      `json:"answer_schema,omitempty"`
	// Doubts is empty for the default, which is DoubtsGrave.
	Doubts string `json:"doubts,omitempty"`
	Blind  bool   `json:"blind,omitempty"`
}

// DoubtsOrDefault says which doubts wait for a person. The default is not filled in, so
// that a stored contract without the key keeps its digest.
func (v Verify) DoubtsOrDefault() string { return cmp.Or(v.Doubts, DoubtsGrave) }

// Check is a command that judges the change. Its Name is unique once loaded.
type Check struct {
	Name        string        `json:"name"`
	Run         string        `json:"run"`
	Expect      string        `json:"expect"`
	OldFailures string        `json:"old_failures"`
	Timeout     time.Duration `json:"timeout"`
	Report      string        `json:"report,omitempty"`
	Service     *Service      `json:"service,omitempty"`
	Network     []string      `json:"network,omitempty"`
	Secrets     []string      `json:"secrets,omitempty"`
	Sockets     []string      `json:"sockets,omitempty"`
	Files       string        `json:"files,omitempty"`
	MaxRatio    float64       `json:"max_ratio,omitempty"`
}

// Artifact is a file that the agent owes under $RUNWARRANT_OUT.
type Artifact struct {
	Path     string   `json:"path"`
	Contains []string `json:"contains,omitempty"`
	Schema   *File    `json:"schema,omitempty"`
}

// Risk is what the contract's author declares about the job.
type Risk struct {
	Input        string   `json:"input"`
	Data         string   `json:"data"`
	TrustedHosts []string `json:"trusted_hosts,omitempty"`
	Tier         string   `json:"tier,omitempty"`
	Machine      string   `json:"machine,omitempty"`
	Rollback     string   `json:"rollback,omitempty"`
}

// Clone copies a contract through its stored form.
func (c *Contract) Clone() *Contract {
	copied := &Contract{Source: Source{Origins: map[string]string{}}}
	data, err := json.Marshal(c)
	if err := errors.Join(err, json.Unmarshal(data, copied)); err != nil {
		panic(err) // A contract holds nothing that JSON cannot.
	}
	return copied
}

// Traits is what the agent of that kind says of itself.
func (a Agent) Traits() agent.Kind { return agents.Find(a.Kind) }
