// Package mcp stands between an agent and its MCP servers. To the agent it is a
// server that has only the listed tools; to each server it is a client that holds
// the credentials and offers nothing back. The contract's class for a tool, never
// the server's hint, decides whether a call is repeated, sent once, or put to a person.
//
// It cannot know what a tool does: one that is listed as read and writes is retried like any read.
//
// A front is the server that the agent sees, and an upstream the real one behind it. A flight is one sending of a
// call. The journal records each write before it is sent, so that no later walk of the run sends it again.
package mcp

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/runwarrant/runwarrant/internal/dial"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/gateway"
	"github.com/runwarrant/runwarrant/internal/redact"
)

// The classes of a tool.
const (
	Read       = "read"
	Idempotent = "idempotent"
	Write      = "write"
	Ask        = "ask"
)

// Server is one upstream server and the tools of it that exist.
type Server struct {
	Name string
	// URL is a remote server's address, and Token its bearer token, from the variable TokenEnv.
	URL, Token, TokenEnv string
	// Launch starts a local server. It is called again if that one dies.
	Launch func(ctx context.Context) (Process, error)
	// Credentials takes the server's secrets out of all that it says.
	Credentials *redact.Redactor
	// Tools maps a name to its class.
	Tools map[string]string
}

// Process is a local server's standard input and output. Close ends all that it started.
type Process interface {
	io.ReadWriteCloser
	// Ending says, after Close, how it ended, and what it last wrote to standard error.
	Ending() (how, stderr string)
}

// Config is what a Gateway enforces.
type Config struct {
	// CallIDKeys are the keys of a request's _meta that may hold the agent's own id for the call.
	CallIDKeys []string
	Servers    []Server
	// Journal is the file that remembers writes between attempts and restarts.
	Journal string
	// ReadOnly leaves only the read tools.
	ReadOnly bool
	// Ask puts a call of an ask tool to a person.
	Ask      func(ctx context.Context, id, tool, summary string) (allow bool, message string)
	Dialer   *dial.Dialer
	Recorder event.Recorder
	// Redactor is for what is stored or shown to a person.
	Redactor *redact.Redactor
	// Version is runwarrant's own, which both sides are told.
	Version string
}

// Gateway serves the listed tools.
type Gateway struct {
	config    Config
	upstreams []*upstream
	journal   *journal
	server    *gateway.Server
	transport *dial.Transport
	events    *gateway.Bounded
	bodies    *gateway.Bodies
	activity  gateway.Activity
	asking    atomic.Int32
	// confirmWait is how long a server has to answer a call that it was told to cancel.
	confirmWait time.Duration

	// life ends at Close and cancels every call. asks ends at Drain already.
	life, asks       context.Context
	endLife, endAsks context.CancelFunc

	mu sync.Mutex
	// writes holds those under way, by key, so that a repeat waits for the first.
	writes map[string]*pendingWrite
	// turns holds a *sync.Mutex by key: equal idempotent calls share a state in the journal, so they take turns.
	turns sync.Map
}

// Start connects to every server and finds its listed tools. A server's fault is an event.Reason.
func Start(ctx context.Context, config Config) (_ *Gateway, err error) {
	g := &Gateway{
		config: config, transport: config.Dialer.Transport(dial.Anywhere), bodies: gateway.NewBodies(maxMessage),
		events: gateway.NewBounded(config.Recorder, event.KindMCP), writes: map[string]*pendingWrite{}, confirmWait: time.Second,
	}
	g.journal, err = openJournal(config.Journal)
	if err != nil {
		return nil, err
	}
	g.life, g.endLife = context.WithCancel(context.WithoutCancel(ctx))
	g.asks, g.endAsks = context.WithCancel(g.life)
	routes := http.NewServeMux()
	g.server = gateway.NewServer(routes)
	starting, ctx := errgroup.WithContext(ctx)
	for _, server := range config.Servers {
		u := &upstream{Server: server, gateway: g}
		g.upstreams = append(g.upstreams, u)
		starting.Go(func() error {
			front, err := u.start(ctx)
			if err == nil {
				routes.Handle("/"+url.PathEscape(u.Name), front)
			}
			return err
		})
	}
	if err := starting.Wait(); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// Serve answers on the listener in the background, until Close.
func (g *Gateway) Serve(l net.Listener) { g.server.Serve(l) }

// URLs gives each server's address under the gateway's origin.
func (g *Gateway) URLs(origin string) map[string]string {
	urls := map[string]string{}
	for _, u := range g.upstreams {
		urls[u.Name] = fmt.Sprintf("%s/%s", origin, url.PathEscape(u.Name))
	}
	return urls
}

// LastActivity is when a call last began, advanced or ended. To wait for a person is not to be idle.
func (g *Gateway) LastActivity() time.Time {
	if g.asking.Load() > 0 {
		return time.Now()
	}
	return g.activity.LastActivity()
}

// Drain waits, until ctx ends, for the answers to writes that the agent did not wait for.
func (g *Gateway) Drain(ctx context.Context) {
	g.endAsks()
	for _, w := range g.pendingWrites() {
		select {
		case <-w.done:
		case <-ctx.Done():
		}
	}
}

// Close cancels what is in flight and ends every connection and local server.
func (g *Gateway) Close() {
	g.endLife()
	g.server.Close()
	var closing sync.WaitGroup
	for _, u := range g.upstreams {
		closing.Go(u.close)
	}
	closing.Wait()
	g.transport.Close()
	g.journal.close()
	g.events.Flush()
}
