package model

import (
	"cmp"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/provider"
)

// exchange is one try at a call.
type exchange struct {
	*call
	gateway *Gateway
	waiter  *waiter
	shared  *sharedPause
	out     outbox
	meter   meter
	started time.Time
	// sent is set once the provider has the whole request, and status once it has answered.
	sent   atomic.Bool
	status int

	concluded bool
	// again is set if the reply is thrown away and the call is tried anew, after the pause.
	again bool
	pause time.Duration
}

// fault is why a try failed. One with no code is the agent's own doing.
type fault struct {
	event.Reason
	// final ends the job. passing may be mended by a wait, of at least after.
	final, passing bool
	after          time.Duration
}

// forward tries the call until there is something to give the agent.
func (g *Gateway) forward(w http.ResponseWriter, r *http.Request, c *call) {
	waiter := &waiter{waitClock: &g.waitClock}
	defer waiter.count(false)
	shared := g.pauseFor(c)
	for {
		if !shared.await(r.Context(), waiter) {
			g.release(c)
			panic(http.ErrAbortHandler)
		}
		x := &exchange{call: c, gateway: g, waiter: waiter, shared: shared, out: outbox{to: w, header: http.Header{}}, started: time.Now()}
		if x.try(r); !x.again {
			return
		}
		if x.pause > 0 && !waiter.sleep(r.Context(), x.pause) {
			panic(http.ErrAbortHandler)
		}
		g.activity.Touch()
		if refused := g.readmit(r, c); refused != nil {
			writeError(w, refused.status, refused.message)
			return
		}
	}
}

// readmit reserves and records a further try, as admit does the first.
func (g *Gateway) readmit(r *http.Request, c *call) *refusal {
	if refused := g.reserve(r, c); refused != nil {
		return refused
	}
	return g.recordSending(c)
}

// recordSending comes before every try, so that nothing is sent unrecorded.
func (g *Gateway) recordSending(c *call) *refusal {
	if err := g.config.Recorder.Record(event.Event{Kind: event.KindModel, ID: c.id, Subject: c.model, Outcome: event.Allowed}); err != nil {
		g.release(c)
		return &refusal{status: http.StatusInternalServerError, message: "the request could not be recorded: " + err.Error()}
	}
	return nil
}

// conclude decides, once, what becomes of the try: it is made again, or the agent gets what came. f is nil if that came whole.
func (x *exchange) conclude(f *fault) {
	if x.concluded {
		return
	}
	x.concluded = true
	switch {
	case f != nil && f.passing:
		x.pause, x.again = x.worthWaiting(f)
		x.shared.failed(max(x.pause, f.after))
	case f == nil && x.outgrewItsShare():
		x.again, x.demand.needsAll = true, true
	}
	x.settle(f)
	if x.again {
		return
	}
	if f != nil && f.final {
		x.out.header.Set("X-Should-Retry", "false")
	}
	x.commit()
}

// commit lets the reply through to the agent. There can be no other try after it.
func (x *exchange) commit() {
	if !x.out.isOpen {
		x.original.body, x.original.root = nil, nil
		x.dropBody()
		x.out.open()
	}
}

// cutByBound reports whether the reply ended early because the gateway bounded its output.
func (x *exchange) cutByBound() bool {
	if _, isChat := x.dialect.(chat); isChat && x.maxOutput == 0 && x.bound() > chatOutput {
		return false // the API's own bound was the lower
	}
	return x.meter.truncated && x.bound() > 0
}

// billed reports whether the provider is taken to charge for the try. It does for work
// that it began. A failure that comes at once and with no output must not eat the budget while it is waited out.
func (x *exchange) billed() bool {
	const atOnce = 5 * time.Second
	switch {
	case x.status == 0 && !x.sent.Load(), x.status >= http.StatusMultipleChoices:
		return false
	case x.pause > 0:
		return x.meter.begun || time.Since(x.started) > atOnce
	}
	return true
}

// answeredBy is the model that the reply names, or else the one that was asked for.
func (x *exchange) answeredBy() string { return cmp.Or(x.meter.model, x.model) }

// charge puts the try in the ledger, and gives a reason if the budget allows no more.
func (x *exchange) charge(e *event.Event) *event.Reason {
	var used tokens
	if x.billed() {
		used = x.meter.charge(x.hold.prompt, x.hold.output, time.Since(x.started))
		if used != x.meter.tokens {
			e.Data["estimated"] = "true"
		}
	}
	usd := x.demand.cost(used)
	if name := x.answeredBy(); name != x.model && provider.HasPrice(name) {
		usd = priceOf(name).cost(used) * x.premium
	}
	over := x.gateway.ledger.settle(x.hold, used, usd)
	if over == nil && x.cutByBound() && !x.hold.share {
		return x.gateway.ledger.tooSmall()
	}
	return over
}

// settle charges and records the try.
func (x *exchange) settle(f *fault) {
	g, e := x.gateway, x.event(f)
	switch {
	case f == nil && !x.free:
		g.failure.Store(nil)
		g.models.note(x.call, x.answeredBy())
		if waited := g.waitClock.recovered(); waited > 0 {
			g.tell("the model answers again, after a wait of " + brief(waited))
		}
	case f == nil:
		g.failure.Store(nil)
	case f.Code != "":
		g.failure.Store(&f.Reason)
	}
	var over *event.Reason
	g.ledger.settling.Lock()
	if x.hold != nil {
		over = x.charge(&e)
	}
	e.Usage = new(g.ledger.usage())
	_ = g.config.Recorder.Record(e) // if the log is broken, the next request is refused
	g.ledger.settling.Unlock()
	switch {
	case f != nil && f.final:
		g.stop(f.Reason)
	case over != nil:
		g.stop(*over)
	}
}

func (x *exchange) event(f *fault) event.Event {
	millis := func(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
	e := event.Event{Kind: event.KindModel, ID: x.id, Subject: x.model, Outcome: event.Done,
		Data: map[string]string{"provider": x.provider, "duration_ms": millis(time.Since(x.started))}}
	if x.status != 0 {
		e.Data["status"] = strconv.Itoa(x.status)
	}
	switch {
	case x.pause > 0:
		e.Outcome, e.Message, e.Data["wait_ms"] = event.Waiting, "next try in "+brief(x.pause)+": "+f.Message, millis(x.pause)
	case f != nil:
		e.Outcome, e.Message = event.Failed, f.Message
	case x.again:
		e.Outcome, e.Message = event.Waiting, "the reply needs more than its share of the budget, and is asked for again"
	case !x.free:
		e.Data["answered_by"] = x.answeredBy()
	}
	return e
}

// outgrewItsShare reports whether the reply was cut at its share of the budget, before the agent saw any of it.
func (x *exchange) outgrewItsShare() bool { return x.cutByBound() && x.hold.share && !x.out.isOpen }
