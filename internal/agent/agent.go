// Package agent runs one turn of a coding agent in a sandbox and keeps its
// clock. An adapter (claude, codex, gemini, command) knows how to start one
// program and how to talk to it; Run does everything that they share.
// Each adapter also describes itself as a Kind, and agent/all lists those, so
// that no other package needs to know an agent by name.
//
// A turn is one prompt and all that follows until the answer. The adapter's
// side of it is a Dialogue, which gives the Launch, talks over a Link, and
// reports an Ending. Run ranks what it saw from outside above that.
//
// All that an adapter reads comes from inside the sandbox. It can say that the
// agent did not answer, and never that the work is right.
package agent

import (
	"context"
	"io"
	"time"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/redact"
	"github.com/runwarrant/runwarrant/internal/sandbox"
)

// Agent is one kind of agent, configured for a job.
type Agent interface {
	// Provider names the model API that it speaks: anthropic, openai or google.
	// It is empty for an agent that may speak any.
	Provider() string
	// Programs lists what must be runnable inside: names on PATH, or absolute paths.
	Programs() []string
	// Identify finds the program. A missing one is an event.Reason.
	Identify(ctx context.Context) (Identity, error)
	// Prepare is for Run: it sets up a turn for the sandbox that spec describes.
	Prepare(turn Turn, spec sandbox.Spec) (Dialogue, error)
}

// Config is the part of a contract that an adapter honours, or refuses.
type Config struct {
	Model string
	// Tools is nil for the default set. Allow is nil when the contract has none.
	Tools, Deny, Ask, Allow []string
	Command                 []string
	Settings, AnswerSchema  []byte
	// Instructions loads the repository's CLAUDE.md and its kin, its skills, commands and subagents.
	Instructions bool
	// Nested says that the job may start sandboxes of its own.
	Nested bool
	// Cache is a folder in which to remember a program's version and digest.
	Cache string
	// WithSubcommands are the programs of which a suggested rule allows one subcommand, not all.
	WithSubcommands []string
	// KindWithRules is the agent to recommend for settings, tools or rules that this one refuses. agent/all sets it.
	KindWithRules string
}

// ConfigError is a contract key that the agent cannot honour.
type ConfigError struct {
	// Key is dotted, as in permissions.deny.0.
	Key     string
	Message string
}

func (e *ConfigError) Error() string { return e.Key + ": " + e.Message }

// The stages in which an agent runs.
const (
	StagePlan = "plan"
	StageWork = "work"
	// StageBlind is that of a second agent, which writes tests and never sees the change.
	StageBlind = "blind"
)

// OwesAnswer reports whether the contract's answer schema holds in that stage.
func OwesAnswer(stage string) bool { return stage != StagePlan && stage != StageBlind }

// Turn is one prompt, and all that the agent does until it answers.
type Turn struct {
	Stage   string
	Attempt int
	Prompt  string
	// Task is the user's own part of the prompt. One that starts with a command of the repository's is expanded.
	Task string
	// Knowledge counts only with Config.Instructions.
	Knowledge Knowledge
	// Session is the conversation to carry on; empty starts one.
	Session string
	// State is the host folder that keeps the conversation between turns. Run
	// creates it, and leaves only redacted, regular files there.
	State string
	// Written, if set, is the host folder that takes what the turn adds to the conversation, until that is
	// moved to State. By default it lies in the sandbox's scratch folder. See KeepConversation.
	Written string

	// ModelEnv holds the providers' variables, pointed at the model gateway.
	ModelEnv []string
	// MCP maps a server's name to its URL inside.
	MCP          map[string]string
	TelemetryURL string

	// A zero Time or Idle is no limit.
	Time, Idle, Grace time.Duration
	// Activity, if set, says when a gateway last saw work.
	Activity func() time.Time
	// Waited, if set, says how long this turn has waited for the model's provider so far, with a wait that
	// is still going on. That is no part of Time, of Idle or of the outcome's Duration. It is called often.
	Waited func() time.Duration

	// Stdout and Stderr are the logs. Run redacts them and keeps each under MaxLog.
	Stdout, Stderr io.Writer
	Recorder       event.Recorder
	Redactor       *redact.Redactor

	// Ask puts a call to a person and records the answer. Without it such calls are denied.
	Ask func(context.Context, Request) (allow bool, message string)
	// Started, if set, is called once the sandbox is up and before the prompt is sent.
	Started func(*sandbox.Box) error
	// InSession, if set, is told the conversation's id as soon as the agent names it, so that a
	// supervisor that is killed leaves it behind. It is called from another goroutine than Run's.
	InSession func(session string)
}

// Request is a tool call that waits for a person.
type Request struct {
	ID, Tool string
	// Summary is what the call would do: the whole command, or the file.
	Summary string
}

// Outcome is how a turn ended.
type Outcome struct {
	Started, Answered bool
	// Reason is set exactly when Answered is not.
	Reason *event.Reason
	// Handoff is the answer of the work stage, and Plan that of the plan stage.
	// An agent that is blocked in either has a Handoff with a Question.
	Handoff *event.Handoff
	Plan    *event.Plan

	// Session is empty when there is no conversation to carry on.
	Session, Model string
	// Launch is the exact start: the adapter's variables as NAME=value, then the command.
	Launch   []string
	ExitCode int
	Duration time.Duration
	Controls []event.Control
	// Notes tell of what the user configured and the turn could not use.
	Notes []event.Note
}

// Dialogue is an adapter's side of one turn.
type Dialogue interface {
	Launch() Launch
	// Talk sends the prompt and reads the agent's output until it ends.
	Talk(*Link)
	// End is called when Talk has returned and every process is dead.
	End(exitCode int) Ending
}

// Launch is what an adapter adds to the sandbox.
type Launch struct {
	// Name is what people call the program.
	Name string
	// Env overrides the variables of the same names.
	Command, Env []string
	Mounts       []sandbox.Mount
	// Conversation is the folder inside whose files are kept in Turn.State.
	Conversation string
	Notes        []event.Note
}

// Add gives the launch those copies.
func (l *Launch) Add(copies *Copies) {
	l.Mounts, l.Notes = append(l.Mounts, copies.Mounts...), append(l.Notes, copies.Notes...)
}

// Ending is what the agent's output came to. With neither an answer nor a
// Reason, Run explains the ending by the exit code and standard error.
type Ending struct {
	Answer
	Reason         *event.Reason
	Session, Model string
	// Unstarted is set if the program ended before it could be given the prompt.
	Unstarted bool
	Notes     []event.Note
}

// Answer is what the agent said last.
type Answer struct {
	Handoff *event.Handoff
	Plan    *event.Plan
}

// Given says whether there is an answer.
func (a Answer) Given() bool { return a.Handoff != nil || a.Plan != nil }

// Patience replaces each timeout of a CLI's own, so that only the contract's limits end a wait.
// It stays under the 2^31 milliseconds past which a JavaScript timer fires at once.
const Patience = 20 * 24 * time.Hour

// Folder is where an agent's own files lie inside the sandbox. It is not under
// the home folder, where a contract may mount the user's own ~/.claude.
const Folder = "/run/runwarrant/agent"
