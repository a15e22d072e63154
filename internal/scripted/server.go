package scripted

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/runwarrant/runwarrant/internal/provider"
)

// Key is the made-up key that Env sets.
const Key = "scripted-key-that-opens-nothing"

const maxBody = 64 << 20

type object = map[string]any

// dialect is one provider's API.
type dialect interface {
	// read fills in the request from its path and body.
	read(r *Request) error
	// reply gives the events of a stream, or one whole answer.
	reply(r Request, step Step, id string) []object
	failure(status int, message string) object
	// streamFailure is that failure as an event of a stream.
	streamFailure(status int, message string) object
	// quotaSpent makes an error say that a limit lifts after that time.
	quotaSpent(header http.Header, failure object, after time.Duration)
}

// Server is a running scripted model.
type Server struct {
	// URL is its origin. Any path prefix may be added to it.
	URL string

	script Script
	server *http.Server

	mu       sync.Mutex
	requests []Request
	faults   map[position]faultSoFar
}

// Start serves the script on a free loopback port.
func Start(script Script) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "http://" + listener.Addr().String(), script: script, faults: map[position]faultSoFar{}}
	s.server = &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.server.Serve(listener) }()
	return s, nil
}

// Close stops the server and ends its connections.
func (s *Server) Close() { _ = s.server.Close() }

// Env gives the variables that send all three providers' traffic to the model at url.
func Env(url string) (env []string) {
	for _, p := range provider.All {
		env = append(env, p.BaseVariable+"="+url+p.Root, p.Keys[0].Variable+"="+Key)
	}
	return env
}

// Requests returns the requests for a reply so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// ServeHTTP lets the same model be served on another listener too.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var api dialect
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/messages/count_tokens"):
		writeJSON(w, http.StatusOK, object{"input_tokens": DefaultInputTokens})
		return
	case strings.HasSuffix(path, ":countTokens"):
		writeJSON(w, http.StatusOK, object{"totalTokens": DefaultInputTokens})
		return
	case strings.HasSuffix(path, "/v1/messages"):
		api = anthropic{}
	case strings.HasSuffix(path, "/responses"):
		api = openAI{}
	case strings.HasSuffix(path, ":streamGenerateContent"), strings.HasSuffix(path, ":generateContent"):
		api = google{}
	default:
		http.NotFound(w, r)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	request := Request{Path: r.URL.Path, Header: r.Header.Clone(), Body: string(body)}
	if err == nil {
		err = api.read(&request)
	}
	if err != nil {
		writeJSON(w, http.StatusBadRequest, api.failure(http.StatusBadRequest, err.Error()))
		return
	}
	step := s.take(request)
	switch {
	case step.Status != 0:
		refuse(w, api, step)
	case step.Stall:
		<-r.Context().Done()
	case step.Drop:
		panic(http.ErrAbortHandler)
	case step.StreamError != 0:
		begun := api.reply(request, step, rand.Text())
		begun = begun[:min(1, len(begun)-1)]
		send(w, r, request.stream, step, append(begun, api.streamFailure(step.StreamError, statusWords(step.StreamError))))
	default:
		send(w, r, request.stream, step, api.reply(request, step, rand.Text()))
	}
}

// take records the request and returns its step, without a fault that is used up.
func (s *Server) take(r Request) Step {
	step, at := s.script.next(r)
	if !step.acts() {
		step.Finish = stockAnswer(r.Stage).Finish
	}
	var context Context
	if at.scene >= 0 {
		context = s.script[at.scene].Context
	}
	step.Model, step.Usage = cmp.Or(step.Model, r.Model), step.usage(r, context)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	so := s.faults[at]
	if so.requests++; so.requests == 1 {
		so.began = time.Now()
	}
	s.faults[at] = so
	if step.faultIsOver(so) {
		step = step.withoutFault()
	}
	return step.within(r.MaxOutput)
}

func send(w http.ResponseWriter, r *http.Request, stream bool, step Step, events []object) {
	if w.Header().Set("Content-Type", "application/json"); stream {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	for i, e := range events {
		if i == min(1, len(events)-1) {
			_ = http.NewResponseController(w).Flush()
			select {
			case <-time.After(step.Pause):
			case <-r.Context().Done():
				return
			}
			if step.Cut {
				panic(http.ErrAbortHandler)
			}
		}
		switch kind, named := e["type"]; {
		case !stream:
			fmt.Fprintln(w, encode(e))
		case named:
			fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, encode(e))
		default:
			fmt.Fprintf(w, "data: %s\n\n", encode(e))
		}
	}
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintln(w, encode(body))
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // a script holds only what JSON can
	}
	return string(data)
}

// arguments is a call's input, which is never null.
func arguments(input object) object {
	if input == nil {
		return object{}
	}
	return input
}

// over lays the step's Input over a call's usual arguments.
func (s Step) over(usual object) object {
	maps.Copy(usual, s.Input)
	return usual
}

// words is the step as the text of a last message.
func (s Step) words() string {
	if s.Finish != nil {
		return encode(s.Finish)
	}
	return s.Text
}
