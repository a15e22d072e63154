// Package egress decides which hosts a sandbox may connect to. Programs reach
// it as an HTTP proxy or, if they know of no proxy, by the addresses that its
// name server gives out. Either way the same list decides, and says so in the log.
//
// It does not decrypt TLS, so an allowed host can receive anything that the
// sandbox can read, and so can another site that the host lets a request name.
//
// A door is such an address: it lies inside the sandbox, and stands for one listed host or wildcard.
package egress

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/runwarrant/runwarrant/internal/dial"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/gateway"
)

// Config is what a Gateway enforces.
type Config struct {
	// Allow holds dial.ParseRule's entries.
	Allow []string
	// Never is refused whatever Allow says: the model's providers.
	Never    []dial.Endpoint
	Dialer   *dial.Dialer
	Recorder event.Recorder
	// Key and Written are the contract's key for Allow and its entries as they stand
	// there, for the line that a refusal suggests. Key is empty where no list applies.
	Key     string
	Written []string
	// Line puts a list of entries at Key, as a contract has it.
	Line func(list string) string
}

// Gateway is one sandbox's way to other hosts.
type Gateway struct {
	config    Config
	rules     []dial.Rule
	doors     []door
	policy    dial.Policy
	server    *gateway.Server
	transport *dial.Transport
	plain     *httputil.ReverseProxy
	events    *gateway.Bounded
	slots     chan struct{}

	mu      sync.Mutex
	reached map[string]bool
}

// New makes a gateway.
func New(config Config) (*Gateway, error) {
	g := &Gateway{
		config: config, reached: map[string]bool{},
		events: gateway.NewBounded(config.Recorder, event.KindEgress),
		slots:  make(chan struct{}, gateway.MaxConnections),
	}
	for _, entry := range config.Allow {
		rule, err := dial.ParseRule(entry)
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", config.Key, entry, err)
		}
		g.rules = append(g.rules, rule)
	}
	g.doors = doorsFor(g.rules)
	g.policy = config.Dialer.Listed(g.rules)
	g.transport = config.Dialer.Transport(g.policy)
	g.plain = g.newPlainProxy()
	g.server = gateway.NewServer(http.HandlerFunc(g.handle))
	return g, nil
}

// Serve is the proxy on the listener, in the background, until Close.
func (g *Gateway) Serve(l net.Listener) { g.accept(l, g.greet) }

// Env gives the variables that send programs to the proxy on that port, for all but the sandbox's own loopback.
func Env(port int) []string {
	proxy := "http://127.0.0.1:" + strconv.Itoa(port)
	const own = "localhost,.localhost,127.0.0.1,::1,0.0.0.0,127.0.0.0/8,sandbox"
	return []string{
		"HTTP_PROXY=" + proxy, "HTTPS_PROXY=" + proxy, "NO_PROXY=" + own,
		"http_proxy=" + proxy, "https_proxy=" + proxy, "no_proxy=" + own,
	}
}

// Close ends every connection.
func (g *Gateway) Close() {
	g.server.Close()
	g.transport.Close()
	g.events.Flush()
}

// Covers reports whether the endpoint is a provider's: the same host, on the same port or on the web's other one.
// In a provider's host, * stands for any region or resource.
func Covers(providers []dial.Endpoint, e dial.Endpoint) bool {
	return slices.ContainsFunc(providers, func(p dial.Endpoint) bool {
		matched, _ := path.Match(p.Entry(), e.Entry())
		return matched || p.Entry() == e.Entry() // the brackets of an IPv6 address are no pattern
	})
}

// decide applies the list to a name and port. Its error is a *dial.Refusal.
func (g *Gateway) decide(e dial.Endpoint) error {
	if Covers(g.config.Never, e) {
		return &dial.Refusal{Message: e.Host + " is a model provider, which is reached only through the model gateway"}
	}
	if slices.ContainsFunc(g.rules, func(r dial.Rule) bool { return r.Match(e) }) {
		return nil
	}
	return g.unlisted(e)
}

func (g *Gateway) unlisted(e dial.Endpoint) *dial.Refusal {
	if g.config.Key == "" {
		return &dial.Refusal{Message: "this stage has no network"}
	}
	if _, err := dial.ParseRule(e.Entry()); err != nil {
		return &dial.Refusal{Message: err.Error()}
	}
	return &dial.Refusal{Message: e.Entry() + " is not in " + g.config.Key, Entry: e.Entry()}
}

// open decides, connects and records. No byte passes before the record is made.
func (g *Gateway) open(ctx context.Context, e dial.Endpoint) (net.Conn, error) {
	if err := g.decide(e); err != nil {
		return nil, err
	}
	conn, err := g.config.Dialer.Tunnel(ctx, e, g.policy)
	if err != nil {
		return nil, err
	}
	if err := g.allowed(e); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (g *Gateway) allowed(e dial.Endpoint) error {
	if err := g.events.Record(event.Event{Subject: e.String(), Outcome: event.Allowed}); err != nil {
		return fmt.Errorf("the connection could not be recorded: %w", err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.reached) < gateway.MaxEvents {
		g.reached[e.String()] = true
	}
	return nil
}

// Reached lists, in order, each host and port that a connection was made to.
func (g *Gateway) Reached() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Sorted(maps.Keys(g.reached))
}

// report records why a connection was not made: Denied for a *dial.Refusal, and Failed for all else.
func (g *Gateway) report(ctx context.Context, subject string, err error) event.Event {
	e := event.Event{Subject: subject, Outcome: event.Failed, Message: err.Error()}
	if refusal, denied := errors.AsType[*dial.Refusal](err); denied {
		e.Outcome, e.Message = event.Denied, refusal.Message
		if refusal.Entry != "" {
			e.Fix = g.line(refusal.Entry)
		}
	} else if ctx.Err() != nil {
		return e // the client left, or the stage ended: nothing failed
	}
	_ = g.events.Record(e) // the connection is refused either way
	return e
}

// line is the contract's line with one more entry.
func (g *Gateway) line(entry string) string {
	entries := append(slices.Clone(g.config.Written), entry)
	for i, entry := range entries {
		if strings.ContainsAny(entry, "*:[") {
			entries[i] = strconv.Quote(entry)
		}
	}
	return g.config.Line("[" + strings.Join(entries, ", ") + "]")
}
