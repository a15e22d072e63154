package mcp

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/gateway/gatewaytest"
	"github.com/runwarrant/runwarrant/internal/scripted/tracker"
)

func TestAWriteIsSentOnce(t *testing.T) {
	eachKind(t, nil, func(t *testing.T, mock *tracker.Tracker, server Server) {
		first := newRig(t, Config{}, server)
		var all sync.WaitGroup
		for range 4 {
			for _, spelling := range []string{`{"text":"a","n":1}`, `{ "n": 1.0, "text": "\u0061" }`} {
				all.Go(func() { first.expect(tracker.AddComment, spelling, "added comment 1") })
			}
		}
		all.Wait()
		first.Close()
		restarted := newRig(t, Config{Journal: first.config.Journal}, server)
		restarted.expect(tracker.AddComment, `{"n":1,"text":"a"}`, "added comment 1")
		// These two differ only beyond what a float can hold.
		restarted.expect(tracker.AddComment, `{"n":9007199254740992}`, "added comment 2")
		restarted.expect(tracker.AddComment, `{"n":9007199254740993}`, "added comment 3")
		calls := mock.Calls()
		if len(calls) != 3 || calls[0].Operation != first.log.With(event.Done)[0].ID || calls[2].Arguments != `{"n":9007199254740993}` {
			t.Errorf("the server got %+v", calls)
		}
		if got := restarted.effects(); got != "add_comment:done add_comment:done add_comment:done" {
			t.Errorf("effects: %s", got)
		}
	})
}

func TestTheClassDecidesWhatFollowsALostAnswer(t *testing.T) {
	eachKind(t, map[string]int{tracker.GetIssue: 1, tracker.SetLabel: 1, tracker.AddComment: 1}, func(t *testing.T, mock *tracker.Tracker, server Server) {
		r := newRig(t, Config{}, server)
		r.expect(tracker.GetIssue, `{}`, "0 comments")
		r.expect(tracker.SetLabel, `{"text":"bug"}`, "labelled bug")
		r.expect(tracker.AddComment, `{}`, "the outcome is unknown")
		r.expect(tracker.AddComment, `null`, "the outcome is unknown")
		r.expect(tracker.GetIssue, `{}`, "1 comments")
		if got := fmt.Sprint(mock.Count(tracker.GetIssue), mock.Count(tracker.SetLabel), mock.Count(tracker.AddComment)); got != "3 2 1" {
			t.Errorf("reads, labels and comments: %s", got)
		}
		if got := r.effects(); got != "set_label:done add_comment:unknown" {
			t.Errorf("effects: %s", got)
		}
	})
}

func TestALostAnswerIsAskedForOnlyOnceMore(t *testing.T) {
	eachKind(t, map[string]int{tracker.GetIssue: 9, tracker.SetLabel: 2}, func(t *testing.T, mock *tracker.Tracker, server Server) {
		r := newRig(t, Config{}, server)
		r.expect(tracker.GetIssue, `{}`, "the call failed")
		r.expect(tracker.SetLabel, `{}`, "the outcome is unknown")
		if got := r.effects(); len(mock.Calls()) != 4 || got != "set_label:unknown" {
			t.Errorf("%d calls, and effects %s", len(mock.Calls()), got)
		}
		if r.expect(tracker.SetLabel, `{}`, "labelled"); r.effects() != "set_label:done" {
			t.Errorf("after an answer, effects: %s", r.effects())
		}
	})
}

// faulty carries out the first call of a tool, and answers it with fault.
func faulty(mock *tracker.Tracker, tool string, fault http.HandlerFunc) http.HandlerFunc {
	handler, happened := mock.Handler(), new(atomic.Bool)
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !bytes.Contains(body, []byte(`"name":"`+tool)) || happened.Swap(true) {
			handler.ServeHTTP(w, r)
			return
		}
		handler.ServeHTTP(httptest.NewRecorder(), r)
		fault(w, r)
	}
}

func TestNoFaultSendsAWriteAgain(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", code) }
	}
	half := func(kind, start string, cleanly bool) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", kind)
			fmt.Fprint(w, start)
			if w.(http.Flusher).Flush(); !cleanly {
				panic(http.ErrAbortHandler)
			}
		}
	}
	for name, c := range map[string]struct {
		fault http.HandlerFunc
		want  string
	}{
		"an expired session":  {status(404), "unknown"},
		"a bad gateway":       {status(502), "unknown"},
		"a server error":      {status(500), "unknown"},
		"a see-other":         {status(303), "unknown"},
		"a redirect":          {status(307), "failed"},
		"a refusal":           {status(403), "failed"},
		"an empty 202":        {status(202), "unknown"},
		"half of the JSON":    {half("application/json", `{"jsonrpc":`, false), "unknown"},
		"a page":              {half("text/html", `<p>`, true), "unknown"},
		"an empty stream":     {half("text/event-stream", ": wait\n\n", true), "unknown"},
		"half of an event":    {half("text/event-stream", `data: {"jsonrpc":`, false), "unknown"},
		"the answer of other": {half("application/json", `{"jsonrpc":"2.0","id":"other","result":{}}`, true), "unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			mock := tracker.New(tracker.Options{})
			r := newRig(t, Config{}, remote(t, faulty(mock, tracker.AddComment, c.fault)))
			r.expect(tracker.AddComment, `{}`, `"isError":true`)
			r.expect(tracker.AddComment, `{}`, "not sent again")
			r.expect(tracker.AddComment, `{"text":"another"}`, "added comment 2")
			if got := r.effects(); got != "add_comment:"+c.want+" add_comment:done" {
				t.Errorf("effects: %s, want the first %s", got, c.want)
			}
		})
	}
}

func TestAWriteThatNeverLeftMayBeTriedAgain(t *testing.T) {
	mock := tracker.New(tracker.Options{Stateless: true})
	r := newRig(t, Config{}, remote(t, mock.Handler()))
	reachable := r.config.Dialer.Connect
	r.transport.Close()
	r.config.Dialer.Connect = func(context.Context, netip.AddrPort) (net.Conn, error) { return nil, io.ErrClosedPipe }
	r.expect(tracker.AddComment, `{}`, "the call failed")
	if r.effects() != "" {
		t.Errorf("effects: %s", r.effects())
	}
	r.config.Dialer.Connect = reachable
	r.expect(tracker.AddComment, `{}`, "added comment 1")
}

func TestAnAgentThatTimesOutGetsTheFirstAnswer(t *testing.T) {
	eachKind(t, nil, func(t *testing.T, mock *tracker.Tracker, server Server) {
		r := newRig(t, Config{}, server)
		impatient, giveUp := context.WithCancel(t.Context())
		var calls sync.WaitGroup
		calls.Go(func() { r.post(impatient, callOf(tracker.RunTask, `{}`)) })
		gatewaytest.Await(t, "the task", func() bool { return mock.State().Running == 1 })
		giveUp()
		calls.Wait()
		if got := r.effects(); got != "run_task:unknown" {
			t.Errorf("a crash now would leave %q", got)
		}
		calls.Go(func() { r.expect(tracker.RunTask, `{}`, "the task is done") })
		mock.Release()
		r.Drain(t.Context())
		calls.Wait()
		if got := mock.Calls(); len(got) != 1 || got[0].Cancelled || r.effects() != "run_task:done" {
			t.Errorf("the server got %+v, and the effects are %s", got, r.effects())
		}
	})
}

func TestCloseCancelsWhatIsInFlight(t *testing.T) {
	eachKind(t, nil, func(t *testing.T, mock *tracker.Tracker, server Server) {
		r := newRig(t, Config{}, server)
		// In the revision without sessions, a server gives a cancelled call no answer.
		silent := strings.HasSuffix(t.Name(), "stateless")
		if !silent {
			r.confirmWait = time.Minute // for a busy machine
		}
		go r.post(t.Context(), callOf(tracker.RunTask, `{}`))
		gatewaytest.Await(t, "the task", func() bool { return mock.State().Running == 1 })
		r.Close()
		gatewaytest.Await(t, "its cancellation", func() bool { return mock.Calls()[0].Cancelled })
		got := r.log.With(event.Unknown)[0].Data["cancellation"]
		if (got == unconfirmed) != silent || got == tooLate || r.effects() != "run_task:unknown" {
			t.Errorf("cancellation %q, and effects %s", got, r.effects())
		}
	})
}

func TestAnAskToolIsAWriteOnceAllowed(t *testing.T) {
	mock := tracker.New(tracker.Options{})
	server := remote(t, mock.Handler())
	server.Tools = map[string]string{tracker.CloseIssue: Ask}
	var asked []string
	r := newRig(t, Config{Ask: func(_ context.Context, _, tool, summary string) (bool, string) {
		asked = append(asked, tool+" "+summary)
		return len(asked) > 1, "No."
	}}, server)
	r.expect(tracker.CloseIssue, `{"text": "\u0061"}`, "not sent. No.")
	if len(mock.Calls()) != 0 || r.effects() != "" {
		t.Fatalf("a denied call left %v and %q", mock.Calls(), r.effects())
	}
	r.expect(tracker.CloseIssue, `{"text":"a"}`, "closed")
	r.expect(tracker.CloseIssue, `{"text":"a"}`, "not sent again")
	if len(asked) != 2 || asked[0] != `s/close_issue {"text":"a"}` || len(mock.Calls()) != 1 {
		t.Errorf("asked %q, and sent %v", asked, mock.Calls())
	}
}

func TestNothingIsSentUnrecorded(t *testing.T) {
	mock := tracker.New(tracker.Options{})
	server := remote(t, mock.Handler())
	noJournal := newRig(t, Config{Journal: filepath.Join(t.TempDir(), "gone", "mcp.jsonl")}, server)
	noJournal.expect(tracker.AddComment, `{}`, "could not be recorded")
	noLog := newRig(t, Config{}, server)
	noLog.expect(tracker.GetIssue, `{}`, "0 comments")
	noLog.log.Break()
	noLog.expect(tracker.AddComment, `{}`, "could not be recorded")
	noLog.expect(tracker.GetIssue, `{}`, "could not be recorded")
	if len(mock.Calls()) != 1 {
		t.Errorf("the server got %v", mock.Calls())
	}
}

// Wherever a crash cuts the journal, a write is sent again only if its first line is not whole: then it never left.
func TestACrashThatTearsTheJournal(t *testing.T) {
	mock := tracker.New(tracker.Options{})
	server := remote(t, mock.Handler())
	r := newRig(t, Config{}, server)
	r.expect(tracker.AddComment, `{}`, "added comment 1")
	whole, _ := os.ReadFile(r.config.Journal)
	firstLine := bytes.IndexByte(whole, '\n') + 1
	for _, c := range []struct {
		size          int
		says, effects string
	}{
		{firstLine - 1, "added comment 2", "add_comment:done"},
		{firstLine, "the outcome is unknown", "add_comment:unknown"},
		{len(whole) - 1, "the outcome is unknown", "add_comment:unknown"},
		{len(whole), "added comment 1", "add_comment:done"},
	} {
		_ = os.WriteFile(r.config.Journal, whole[:c.size], 0o600)
		again := newRig(t, Config{Journal: r.config.Journal}, server)
		again.expect(tracker.AddComment, `{}`, c.says)
		again.expect(tracker.SetLabel, `{}`, "labelled")
		if got := again.effects(); got != c.effects+" set_label:done" {
			t.Errorf("cut at %d: effects %s", c.size, got)
		}
	}
	for content, want := range map[string]string{"{\n": "mcp.jsonl:1 is damaged", `{"version":2}` + "\n": "format version 2"} {
		_ = os.WriteFile(r.config.Journal, []byte(content), 0o600)
		if _, err := start(t, Config{Journal: r.config.Journal}, server); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: %v, want %q", content, err, want)
		}
	}
}
