// Package telemetry receives an agent's own OpenTelemetry events on the job's
// loopback, and exports a run as a trace. What it receives comes from inside
// the sandbox: it corroborates, and never decides.
//
// A Collector turns what the agent sends into events of the log. An Account sets those beside the tool calls in
// the agent's output, and judges whether a boundary held, was never tried, or has lost its evidence.
package telemetry

import (
	"cmp"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"mime"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/runwarrant/runwarrant/internal/event"
)

const (
	maxBodyBytes   = 4 << 20
	maxConnections = 16
	maxValueBytes  = 128

	// probeEvent is the synthetic event that shows that the collector works.
	probeEvent = "runwarrant.probe"
	// exportEvent stands for a request that could not be read.
	exportEvent = "export"
	// safetyEvent is the agent's own word that a safeguard of its acted.
	safetyEvent = "safety_event"
)

// metadata lists the attributes that are kept. Others may hold prompts, commands or a person's identity.
var metadata = []string{
	"decision", "source", "tool_name", "permission_mode", "success", "error_type", "duration_ms", "model", "status_code", "event.sequence",
}

// Collector takes OTLP over HTTP, as JSON, and records each log event's metadata.
type Collector struct {
	recorder event.Recorder
	server   *http.Server
	// prefix is taken off the names of events.
	prefix string
	// nonce tells our probe from one that the agent makes up.
	nonce string
	// decoding lets one body at a time take memory.
	decoding sync.Mutex
}

// New makes a collector that records to recorder the events of an agent whose names start with prefix.
func New(recorder event.Recorder, prefix string) *Collector {
	c := &Collector{recorder: recorder, prefix: prefix, nonce: rand.Text()}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/logs", c.receive)
	routes.HandleFunc("POST /v1/metrics", acknowledge)
	routes.HandleFunc("POST /v1/traces", acknowledge)
	c.server = &http.Server{Handler: routes, ReadTimeout: 30 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	return c
}

// Serve sends the synthetic event, then answers on l until Close or until l is closed.
func (c *Collector) Serve(l net.Listener) error {
	c.probe()
	return c.server.Serve(netutil.LimitListener(l, maxConnections))
}

// Close ends every connection.
func (c *Collector) Close() error { return c.server.Close() }

func acknowledge(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, "{}")
}

func (c *Collector) receive(w http.ResponseWriter, r *http.Request) {
	status, err := c.store(w, r)
	if err != nil {
		// The loss is an event, so that no one reads the silence as peace.
		_ = c.recorder.Record(event.Event{Kind: event.KindTelemetry, Inside: true, Subject: exportEvent, Outcome: event.Failed, Message: http.StatusText(status)})
		http.Error(w, err.Error(), status)
		return
	}
	acknowledge(w, r)
}

func (c *Collector) store(w http.ResponseWriter, r *http.Request) (status int, err error) {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return http.StatusUnsupportedMediaType, errors.New("set OTEL_EXPORTER_OTLP_PROTOCOL=http/json")
	}
	c.decoding.Lock()
	defer c.decoding.Unlock()
	body := r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		body, err = gzip.NewReader(body)
		if err != nil {
			return http.StatusBadRequest, err
		}
	}
	var request logsRequest
	if err := json.NewDecoder(http.MaxBytesReader(w, body, maxBodyBytes)).Decode(&request); err != nil {
		return http.StatusBadRequest, err
	}
	for _, resource := range request.ResourceLogs {
		for _, scope := range resource.ScopeLogs {
			for _, record := range scope.LogRecords {
				if e := c.toEvent(record); e.Subject != "" {
					if err := c.recorder.Record(e); err != nil {
						return http.StatusServiceUnavailable, err
					}
				}
			}
		}
	}
	return http.StatusOK, nil
}

func (c *Collector) toEvent(record logRecord) event.Event {
	words := map[string]string{}
	for _, attribute := range record.Attributes {
		if value := attribute.Value.text(); isWord(attribute.Key) && isWord(value) {
			words[attribute.Key] = value
		}
	}
	name := strings.TrimPrefix(cmp.Or(words["event.name"], record.EventName), c.prefix)
	if !isWord(name) {
		return event.Event{}
	}
	e := event.Event{Kind: event.KindTelemetry, Inside: true, Subject: name, ID: words["tool_use_id"], Data: words}
	maps.DeleteFunc(e.Data, func(key, _ string) bool {
		// A safety event's attributes are not published. Those about the person and the session have a dot.
		isSafetyDetail := name == safetyEvent && !strings.Contains(key, ".") && !strings.Contains(key, "prompt")
		return !slices.Contains(metadata, key) && !isSafetyDetail
	})
	switch {
	case e.Subject == probeEvent && e.ID == c.nonce:
		return event.Event{Kind: event.KindTelemetry, Subject: probeEvent, Outcome: event.Done}
	case e.Data["decision"] == "accept":
		e.Outcome = event.Allowed
	case e.Data["decision"] == "reject":
		e.Outcome = event.Denied
	case e.Data["success"] == "true":
		e.Outcome = event.Done
	case e.Data["success"] == "false":
		e.Outcome = event.Failed
	}
	return e
}

// isWord keeps prose out, whatever attribute it comes in.
func isWord(value string) bool {
	return value != "" && len(value) <= maxValueBytes && !strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' })
}
