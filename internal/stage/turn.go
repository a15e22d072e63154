package stage

import (
	"context"
	"io"
	"path"
	"time"

	"github.com/runwarrant/runwarrant/internal/agent"
	"github.com/runwarrant/runwarrant/internal/deps"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// Tree is the revision with the work so far over it. The zero Tree is the revision.
type Tree struct {
	layers       []string
	dependencies *deps.Dependencies
}

// TreeOf lays a change, which may be nil, over the revision.
func (b *Sandboxes) TreeOf(ctx context.Context, change *workspace.Change) (Tree, error) {
	if change == nil {
		return Tree{}, nil
	}
	layer, err := b.tempDir("layer")
	if err != nil {
		return Tree{}, err
	}
	tree := Tree{layers: []string{layer}}
	// If its own dependencies cannot be had, the agent works with the revision's, and verification gives the reason.
	if own, err := b.dependenciesOf(ctx, change); err == nil {
		tree.dependencies = own
	}
	return tree, b.snapshot.Layer(ctx, change.Files, layer)
}

// Turn is one prompt for the agent. The caller gives the conversation's side of it; the stage adds the gateways, logs and knowledge.
type Turn struct {
	agent.Turn
	Tree Tree
	// Upper takes what is written in the workspace, and Out is the folder behind $RUNWARRANT_OUT.
	Upper, Out string
	// Used is what the run has spent before, and Auth how it has paid.
	Used event.Usage
	Auth string
	// Stop ends the run when its budget is spent.
	Stop func(event.Reason)
	// Began is called once the sandbox is up. Elapsed gives the agent's time since, without waits and pauses.
	Began func(elapsed func() time.Duration) error
}

// Outcome is how a turn ended.
type Outcome struct {
	agent.Outcome
	// Bill is nil if the turn had no model gateway.
	Bill *Bill
}

// Bill is what the model gateway counted.
type Bill struct {
	// Usage is that of the whole run.
	Usage  event.Usage
	Auth   string
	Models []string
}

// Turn runs the agent in one of its stages. With an error, the outcome still says whether there is work to keep.
func (b *Sandboxes) Turn(ctx context.Context, stage policy.Stage, turn Turn) (Outcome, error) {
	s := b.request(stage)
	s.layers, s.needs.Dependencies, s.out = turn.Tree.layers, turn.Tree.dependencies, turn.Out
	if !s.ReadOnly {
		s.upper = turn.Upper
	}
	spec, err := b.spec(s)
	if err != nil {
		return Outcome{}, err
	}
	own := b.policy.Personal()
	turn.Stage, turn.Recorder, turn.Redactor, turn.Knowledge = s.Stage, b.recorderOf(s), b.redactor, knowledge(b.snapshot, own)
	for name, log := range map[string]*io.Writer{store.StdoutFile: &turn.Stdout, store.StderrFile: &turn.Stderr} {
		if stage == policy.Blind {
			name = path.Join(store.BlindDir, name)
		}
		file, err := b.appendTo(name)
		if err != nil {
			return Outcome{}, err
		}
		defer file.Close()
		*log = file
	}
	gateways, err := b.openGateways(ctx, s, &spec, &turn)
	if err != nil {
		return Outcome{}, err
	}
	turn.Waited = withPauses(turn.Waited)
	var launched bool
	turn.Started = func(*sandbox.Box) error {
		launched = true
		waited, began := turn.Waited(), time.Now()
		return turn.Began(func() time.Duration { return time.Since(began) - (turn.Waited() - waited) })
	}
	outcome, err := agent.Run(ctx, b.policy.Agent, turn.Turn, spec)
	if outcome.Answered {
		gateways.drain(ctx, turn.Grace)
	}
	gateways.close()
	switch {
	case err == nil || outcome.Started:
		gateways.explain(&outcome)
	case launched:
		outcome.Started = true
		outcome.Reason = &event.Reason{Code: event.CodeHostFault, Verdict: event.Unanswered, Message: s.Stage + ": " + err.Error()}
	}
	outcome.Notes = append(own.Notes(), outcome.Notes...)
	return Outcome{Outcome: outcome, Bill: gateways.bill()}, err
}

// recorderOf marks the events of the blind stage, which runs beside the stage that the log is in.
func (b *Sandboxes) recorderOf(s request) event.Recorder {
	if s.Stage != agent.StageBlind {
		return b.recorder
	}
	return event.RecorderFunc(func(e event.Event) error {
		e.Stage, e.Attempt = s.Stage, 1
		return b.recorder.Record(e)
	})
}

func (g *gateways) bill() *Bill {
	if g.model == nil {
		return nil
	}
	answered, _ := g.model.Models()
	return &Bill{Usage: g.model.Usage(), Auth: g.auth, Models: answered}
}

// withPauses adds to a turn's waits the time for which its sandbox is paused.
func withPauses(waited func() time.Duration) func() time.Duration {
	before := sandbox.Paused()
	return func() time.Duration {
		if waited == nil {
			return sandbox.Paused() - before
		}
		return sandbox.Paused() - before + waited()
	}
}

// knowledge is where the agent's instructions, skills, commands and subagents come from.
func knowledge(snapshot *workspace.Snapshot, own policy.Personal) agent.Knowledge {
	return agent.Knowledge{Files: snapshot.FS(), PathsWith: snapshot.PathsWith, Instructions: own.Instructions, Skills: own.Skills}
}
