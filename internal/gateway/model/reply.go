package model

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"time"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/provider"
	"github.com/runwarrant/runwarrant/internal/redact"
)

// try sends the call, reads the reply into the outbox, and concludes.
func (x *exchange) try(r *http.Request) {
	trace := &httptrace.ClientTrace{WroteRequest: func(info httptrace.WroteRequestInfo) { x.sent.Store(info.Err == nil) }}
	response, err := x.gateway.send(x.call, r.WithContext(httptrace.WithClientTrace(r.Context(), trace)))
	if err != nil {
		f := x.broken(r, err)
		if f.final {
			writeError(&x.out, http.StatusForbidden, f.Message)
		} else {
			writeError(&x.out, http.StatusBadGateway, f.Message)
		}
		x.conclude(f)
		return
	}
	defer response.Body.Close()
	x.gateway.activity.Touch()
	x.gateway.config.Addresses.note(x.credential.base.Host)
	x.status, x.out.status = response.StatusCode, response.StatusCode
	for name, values := range response.Header {
		if provider.PassesDown(strings.ToLower(name)) {
			x.out.header[name] = values
		}
	}
	if x.status/100 != 2 {
		x.relayError(response)
		return
	}
	x.waiter.count(false)
	x.shared.answered()
	kind := response.Header.Get("Content-Type")
	if strings.HasPrefix(kind, "text/event-stream") || x.stream && !strings.HasPrefix(kind, "application/json") {
		err = x.relayStream(response.Body)
	} else {
		err = x.relayWhole(response.Body)
	}
	if err == nil {
		return
	}
	if x.conclude(x.broken(r, err)); !x.again {
		// A body that just ended would pass for a whole answer with some agents.
		_ = x.out.flush()
		panic(http.ErrAbortHandler)
	}
}

func (x *exchange) relayError(response *http.Response) {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // the status says enough if this fails
	body = []byte(x.scrub(string(body)))
	f := x.faultOf(x.status, response.Header, readError(body))
	if x.status/100 == 3 {
		writeError(&x.out, http.StatusForbidden, f.Message)
	} else {
		_, _ = x.out.Write(body)
	}
	x.conclude(f)
}

// scrub takes the key out of an error, since some providers quote what they were sent.
func (x *exchange) scrub(text string) string {
	return redact.New(x.credential.secrets()).String(text)
}

func (x *exchange) relayWhole(from io.Reader) error {
	body, err := io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(from), maxBody))
	x.meter.bytes = int64(len(body))
	if err != nil {
		return err
	}
	x.dialect.read(bytes.TrimSpace(body), &x.meter)
	x.meter.complete, x.out.held = true, body
	x.done()
	return nil
}

// holdsWhole reports whether a stream is kept from the agent until its end,
// so that it can be asked for again if it breaks off or its share is too small.
func (x *exchange) holdsWhole() bool {
	g := x.gateway
	if x.hold != nil && x.hold.share {
		return true
	}
	return g.config.Wait > 0 && (g.config.KnownAgent || g.waitClock.shaky.Load())
}

// relayStream passes each line on as soon as it is whole, once the outbox is open.
func (x *exchange) relayStream(from io.Reader) error {
	whole := x.holdsWhole()
	if !whole && x.gateway.config.Wait == 0 {
		x.commit()
	}
	lines := bufio.NewScanner(flushFirst{from, &x.out})
	lines.Buffer(make([]byte, 8<<10), maxBody)
	lines.Split(splitLines)
	var data, unsent []byte
	endEvent := func() {
		x.meter.readEvent(x.dialect, bytes.TrimSpace(data))
		switch {
		case x.meter.finished:
			x.done() // before the agent can act on the reply's end
		case x.meter.begun && !whole:
			x.commit()
		}
		data = data[:0]
		if x.meter.usageOnly && x.ownUsage {
			unsent = unsent[:0]
		}
	}
	for !x.again && lines.Scan() && len(data) < maxBody {
		x.gateway.activity.Touch()
		if len(x.out.held) > maxBody {
			x.commit()
		}
		unsent = append(unsent, lines.Bytes()...)
		if part, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:")); isData {
			data = append(data, part...)
			if x.ownUsage {
				continue
			}
		} else if len(data) > 0 && len(bytes.TrimSpace(lines.Bytes())) == 0 {
			endEvent()
		}
		if _, err := x.out.Write(unsent); err != nil {
			return err
		}
		unsent = unsent[:0]
	}
	if len(data) > 0 {
		endEvent()
	}
	if !x.meter.complete {
		return errors.Join(errors.New("the stream was cut before its last event"), lines.Err())
	}
	x.done()
	_, err := x.out.Write(unsent)
	return err
}

// splitLines is bufio.ScanLines that keeps the line's ending.
func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.IndexByte(data, '\n') + 1
	if end == 0 && atEOF {
		end = len(data)
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

// done concludes a reply that came to its end.
func (x *exchange) done() {
	if x.meter.failure == nil {
		x.conclude(nil)
		return
	}
	x.meter.failure.Message = x.scrub(x.meter.failure.Message)
	f := x.faultOf(http.StatusOK, nil, x.meter.failure)
	if f.passing {
		x.gateway.waitClock.shaky.Store(true)
	}
	x.conclude(f)
}

// faultOf is the fault of a provider's error.
func (x *exchange) faultOf(status int, header http.Header, e *apiError) *fault {
	f := &fault{after: askedWait(header, e, time.Now())}
	f.Reason, f.final = x.credential.explain(status, e)
	hopeless := header.Get("X-Should-Retry") == "false" && f.after == 0
	f.passing = !f.final && !hopeless && mayPass(status, e)
	return f
}

// broken is the fault of an exchange whose connection failed.
func (x *exchange) broken(r *http.Request, err error) *fault {
	if r.Context().Err() != nil {
		return &fault{Reason: event.Reason{Message: "the agent left before the reply's end"}}
	}
	if reason, noCredential := errors.AsType[event.Reason](err); noCredential {
		return &fault{Reason: reason, final: true}
	}
	host, cause := x.credential.base.Host, x.scrub(strings.ReplaceAll(err.Error(), "\n", ": "))
	if x.status != 0 {
		x.gateway.waitClock.shaky.Store(true)
		return &fault{passing: true, Reason: event.Reason{Code: event.CodeModelError, Verdict: event.Unanswered,
			Message: fmt.Sprintf("the reply from %s broke off: %s", host, cause)}}
	}
	return &fault{passing: true, Reason: event.Reason{Code: event.CodeModelUnreachable, Verdict: event.Unanswered,
		Message: fmt.Sprintf("the model at %s could not be reached: %s", host, cause),
		Fix:     "check the network, the proxy variables and " + x.credential.provider.BaseVariable}}
}
