// Package model stands between an agent and its model's provider. It adds the
// key, which the sandbox never holds; passes only the routes that generate or
// count tokens; refuses what would make the provider act outside the sandbox;
// and keeps the budget.
//
// A request is matched to a route, which gives its dialect: the part of this
// package that reads one provider's API. The dialect screens the body. The
// ledger then holds what the request may cost, the meter counts the reply, and
// the hold is settled at that count. An exchange is one try at the provider.
//
// It does not judge what a prompt says: the provider receives all that the agent can read.
package model

import (
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/runwarrant/runwarrant/internal/dial"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/gateway"
)

// Placeholder is what the sandbox holds in place of a key.
const Placeholder = "runwarrant-placeholder"

// Config is what a Gateway enforces.
type Config struct {
	Credentials []Credential
	Dialer      *dial.Dialer
	Recorder    event.Recorder
	// Tokens and CostUSD bound Used plus all that passes. Zero is no limit.
	Tokens  int64
	CostUSD float64
	Used    event.Usage
	// Budget, if set, is shared with the gateways of agents that work at the same time.
	Budget *Budget
	Tools  Tools
	// Wait is how long an outage of the provider is waited for. Addresses, if set, is shared with the job's other gateways.
	Wait      time.Duration
	Addresses *Addresses
	// Pauses, if set, is a folder shared with other jobs, which then wait for a provider together (pause.go).
	Pauses string
	// KnownAgent is set for a CLI of which we know that it bears any silence and cannot work without its model.
	// Its replies are held until they are whole, and the job ends when the gateway gives up.
	KnownAgent bool
	// Stop is called once, when the job cannot go on. It must not wait for the gateway.
	Stop func(event.Reason)
}

// Gateway serves the model's routes.
type Gateway struct {
	config    Config
	server    *gateway.Server
	transport *dial.Transport
	refusals  *gateway.Bounded
	activity  gateway.Activity
	ledger    *ledger
	waitClock waitClock
	models    models
	bodies    *gateway.Bodies
	failure   atomic.Pointer[event.Reason]
	stopped   atomic.Pointer[event.Reason]
}

// New makes a gateway.
func New(config Config) *Gateway {
	if config.Addresses == nil {
		config.Addresses = &Addresses{}
	}
	if config.Budget == nil {
		config.Budget = &Budget{}
	}
	g := &Gateway{
		models:    models{aliases: map[string]string{}},
		config:    config,
		transport: config.Dialer.Transport(dial.Anywhere),
		refusals:  gateway.NewBounded(config.Recorder, event.KindModel),
		bodies:    gateway.NewBodies(maxBody),
		ledger:    config.Budget.open(config),
	}
	g.server = gateway.NewServer(http.HandlerFunc(g.handle))
	return g
}

// Serve answers on the listener in the background, until Close.
func (g *Gateway) Serve(l net.Listener) { g.server.Serve(l) }

// Prepare reads the certificates that the first request will need, in the background.
func (g *Gateway) Prepare() {
	for _, c := range g.config.Credentials {
		if c.unusable == nil {
			go g.transport.Prepare(c.base)
		}
	}
}

// Env gives the variables that point an agent at the gateway's origin.
func (g *Gateway) Env(origin string) []string {
	var env []string
	for _, c := range g.config.Credentials {
		env = append(env, c.env(origin)...)
	}
	return env
}

// Usage is the total so far.
func (g *Gateway) Usage() event.Usage { return g.ledger.usage() }

// LastActivity is when a request or a piece of an answer last passed. A wait between tries counts too.
func (g *Gateway) LastActivity() time.Time {
	if g.waitClock.sleeping.Load() > 0 {
		return time.Now()
	}
	return g.activity.LastActivity()
}

// Waited is the time to take off the agent's clock. It is at most Config.Wait,
// or an agent could stop its clock for ever with requests that it knows to fail.
func (g *Gateway) Waited() time.Duration { return min(g.waitClock.total(), g.config.Wait) }

// Failure is why Stop was called, which is final, or else why the latest request failed, if it did.
func (g *Gateway) Failure() (reason *event.Reason, final bool) {
	if reason := g.stopped.Load(); reason != nil {
		return reason, true
	}
	return g.failure.Load(), false
}

// Close ends every connection and waits until all are counted.
func (g *Gateway) Close() {
	g.server.Close()
	g.transport.Close()
	g.refusals.Flush()
}

// stop ends the job. No request is sent after it.
func (g *Gateway) stop(reason event.Reason) {
	if !g.stopped.CompareAndSwap(nil, &reason) {
		return
	}
	if key, isLimit := map[event.Code]string{event.CodeTokenLimit: "limits.tokens", event.CodeCostLimit: "limits.cost_usd"}[reason.Code]; isLimit {
		g.noteLimit(key, reason.Message)
	}
	g.config.Stop(reason)
}

func (g *Gateway) noteLimit(key, message string) {
	_ = g.config.Recorder.Record(event.Event{Kind: event.KindLimit, Subject: key, Message: message})
}

// tell says something to the person who is watching.
func (g *Gateway) tell(message string) {
	_ = g.config.Recorder.Record(event.Event{Kind: event.KindNote, Subject: keyWait, Message: message})
}
