package mcp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runwarrant/runwarrant/internal/event"
)

// operationKey is the member of a call's _meta that holds its operation id.
const operationKey = "runwarrant/operationId"

// The values of an event's "cancellation".
const (
	confirmed   = "confirmed"
	unconfirmed = "unconfirmed"
	tooLate     = "too_late"
)

// flight is one sending of a call.
type flight struct {
	*call
	// id is guarded by the link's lock.
	id jsonrpc.ID
	// reached is set once the server may have the call.
	reached atomic.Bool
	answer  atomic.Pointer[answer]
}

type flightKey struct{}

func (f *flight) progressed(p *sdk.ProgressNotificationParams) {
	f.gateway.activity.Touch()
	if f.progress != nil {
		f.progress(p)
	}
}

// reply is what became of a flight: an answer, or the error that says why there is none.
type reply struct {
	answer *answer
	err    error
	// reached is set if the server may have had the call, and refused if it turned it away unread.
	reached, refused bool
	cancellation     string
}

func (r reply) outcome() event.Outcome {
	switch {
	case r.answer != nil:
		return r.answer.outcome()
	case r.reached && !r.refused:
		return event.Unknown
	}
	return event.Failed
}

// send sends the call once. When ctx ends, it cancels the call at the server.
func (c *call) send(ctx context.Context) reply {
	l, err := c.link(ctx)
	if err == nil {
		err = ctx.Err()
	}
	if err != nil {
		return reply{err: err}
	}
	f, token := &flight{call: c}, rand.Text()
	l.mu.Lock()
	l.flights[token] = f
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.flights, token)
		delete(l.flights, f.id)
	}()
	params := &sdk.CallToolParams{Name: c.tool, Arguments: c.arguments, Meta: sdk.Meta{"progressToken": token}}
	if c.operation != "" {
		params.Meta[operationKey] = c.operation
	}
	flying, abandon := context.WithCancel(context.WithValue(context.WithoutCancel(ctx), flightKey{}, f))
	defer abandon()
	ended := make(chan error, 1)
	go func() {
		_, err := l.session.CallTool(flying, params)
		ended <- err
	}()
	select {
	case err := <-ended:
		return f.reply(l, err)
	case <-ctx.Done():
		return f.cancel(l, ended)
	}
}

func (f *flight) reply(l *link, err error) reply {
	r := reply{answer: f.answer.Load(), reached: f.reached.Load()}
	if r.answer == nil {
		r.err = err
		if status, ok := errors.AsType[*statusError](err); ok {
			r.err, r.refused = status, status.refused()
		} else if errors.Is(err, sdk.ErrConnectionClosed) {
			l.broken.Store(true)
		}
	} else if kind := r.answer.head().Type; kind != "" && kind != "complete" {
		f.deny(f.tool, "the server asked for input in place of answering", "")
		r.answer = say(true, "the server asked for sampling, roots or a person's input in place of answering, and none is given")
	}
	return r
}

// cancel tells the server to stop. The protocol has no confirmation of that; a
// server that then answers the call with an error is taken to have given one.
func (f *flight) cancel(l *link, ended <-chan error) reply {
	ctx, stop := context.WithTimeout(context.Background(), f.gateway.confirmWait)
	defer stop()
	l.mu.Lock()
	id := f.id
	l.mu.Unlock()
	// Without sessions, closing the HTTP stream is the whole signal, and the caller does that.
	if id.IsValid() && (l.process != nil || *l.version.Load() < firstWithout) {
		params, _ := json.Marshal(&sdk.CancelledParams{RequestID: id.Raw(), Reason: "the job no longer waits for it"})
		go func() {
			_ = l.Connection.Write(ctx, &jsonrpc.Request{Method: "notifications/cancelled", Params: params})
		}()
		select {
		case <-ended:
		case <-ctx.Done():
		}
	}
	switch said := f.answer.Load(); {
	case said == nil:
		return reply{reached: true, cancellation: unconfirmed, err: errors.New("it was cancelled, and the server did not confirm that")}
	case said.outcome() == event.Failed:
		return reply{reached: true, cancellation: confirmed, err: errors.New("it was cancelled, and the server confirmed that it stopped")}
	}
	r := f.reply(l, nil)
	r.cancellation = tooLate
	return r
}
