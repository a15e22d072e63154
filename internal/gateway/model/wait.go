package model

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// The pause between tries doubles from the first to the longest.
const (
	firstPause   = 250 * time.Millisecond
	longestPause = 16 * time.Second
	// strangersPatience is for an address that takes connections and has never answered on one.
	strangersPatience = 4 * time.Second
)

// Addresses remembers where a provider has answered. It outlives a gateway, so
// that an outage between two turns is not taken for a wrong address. Its zero value is ready.
type Addresses struct{ answered sync.Map }

func (a *Addresses) note(host string) { a.answered.LoadOrStore(host, true) }

func (a *Addresses) hasAnswered(host string) bool {
	_, found := a.answered.Load(host)
	return found
}

// waitClock keeps the time that requests wait for a provider. Waits that overlap count once.
type waitClock struct {
	// sleeping counts the requests that are between two tries.
	sleeping atomic.Int32
	// shaky is set from when a stream breaks off until a reply comes whole.
	shaky atomic.Bool

	mu      sync.Mutex
	waiting int
	since   time.Time
	before  time.Duration
	outage  *outage
}

// outage is a run of failures. All requests share it, so an agent that asks again does not begin the wait anew.
type outage struct {
	// mark is how long had been waited when it began.
	mark time.Duration
	// overdue is set once it has been given up on.
	overdue atomic.Bool
}

func (c *waitClock) total() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.totalLocked()
}

func (c *waitClock) totalLocked() time.Duration {
	if c.waiting == 0 {
		return c.before
	}
	return c.before + time.Since(c.since)
}

// recovered ends the outage, if there is one, and says how long it was waited for.
func (c *waitClock) recovered() time.Duration {
	c.shaky.Store(false)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.outage == nil {
		return 0
	}
	waited := c.totalLocked() - c.outage.mark
	c.outage = nil
	return waited
}

// waiter is one request's part in that.
type waiter struct {
	*waitClock
	joined   *outage
	tries    int
	counting bool
}

// join gives how long the request's outage has been waited for, and whether this failure began it.
func (w *waiter) join() (waited time.Duration, began bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.joined == nil {
		began = w.outage == nil
		if began {
			w.outage = &outage{mark: w.totalLocked()}
		}
		w.joined = w.outage
	}
	return w.totalLocked() - w.joined.mark, began
}

// nextPause is spread a little, so that jobs which failed together do not all come back together.
func (w *waiter) nextPause() time.Duration {
	pause := min(firstPause<<min(w.tries, 16), longestPause)
	w.tries++
	return pause - rand.N(pause/4) //nolint:gosec // Nothing depends on its being unforeseeable.
}

// count starts or stops the clock for this request. It runs on through the tries that fail.
func (w *waiter) count(on bool) {
	if w.counting == on {
		return
	}
	w.counting = on
	w.mu.Lock()
	defer w.mu.Unlock()
	w.before, w.since = w.totalLocked(), time.Now()
	if on {
		w.waiting++
	} else {
		w.waiting--
	}
}

// sleep reports false if the agent left first.
func (w *waiter) sleep(ctx context.Context, pause time.Duration) bool {
	w.count(true)
	w.sleeping.Add(1)
	defer w.sleeping.Add(-1)
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}

// worthWaiting decides on a failure that may pass. It gives the pause before
// the next try, or else false, and then the fault says why there is none.
func (x *exchange) worthWaiting(f *fault) (time.Duration, bool) {
	g := x.gateway
	limit, stranger := g.config.Wait, !g.config.Addresses.hasAnswered(x.credential.base.Host)
	switch {
	case stranger && !x.sent.Load():
		f.final = g.config.KnownAgent
		return 0, false
	case limit == 0 || x.free || x.out.isOpen:
		return 0, false
	case stranger:
		limit = min(limit, strangersPatience)
	}
	waited, began := x.waiter.join()
	if left := limit - waited; left > 0 && f.after <= left {
		if began && !stranger {
			g.tell(fmt.Sprintf("%s; waiting for up to %s (limits.wait)", f.Message, brief(limit)))
		}
		return min(max(x.waiter.nextPause(), f.after), left), true
	}
	f.final = g.config.KnownAgent
	if stranger {
		return 0, false
	}
	f.Fix = "raise " + keyWait
	if waited < limit {
		f.Message += fmt.Sprintf("; it asks for a wait of %s, which would pass %s (%s)", brief(f.after), keyWait, brief(limit))
	} else {
		f.Message += fmt.Sprintf("; it was waited for until %s (%s) ran out", keyWait, brief(limit))
	}
	if x.waiter.joined.overdue.CompareAndSwap(false, true) {
		g.noteLimit(keyWait, f.Message)
	}
	return 0, false
}

const keyWait = "limits.wait"

// brief writes a duration as a contract would: 30m, not 30m0s.
func brief(d time.Duration) string {
	if d < time.Second {
		return d.Round(time.Millisecond).String()
	}
	d = d.Round(time.Second)
	switch {
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d%time.Minute == 0:
		text := d.String()
		return text[:len(text)-len("0s")]
	}
	return d.String()
}
