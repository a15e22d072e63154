package sandbox

import (
	"context"
	"sync"
	"time"
)

// The limits are kept by the supervisor, so a sandbox must not run while that is stopped: by Ctrl-Z,
// SIGSTOP, SIGTTOU or a debugger. Not all of those can be caught. The supervisor therefore sends
// each init a heartbeat, and an init that hears none pauses all its processes until the next.
const (
	beatEvery  = 200 * time.Millisecond
	pauseAfter = time.Second
)

// heart is this process's heartbeat. It starts with the first sandbox.
var heart struct {
	sync.Mutex
	last   time.Time
	paused time.Duration
	// listeners are called at each beat.
	listeners map[*func()]bool
}

// onEachBeat has beat called, which must not block, until stop is.
func onEachBeat(beat func()) (stop func()) {
	heart.Lock()
	defer heart.Unlock()
	if heart.listeners == nil {
		heart.listeners, heart.last = map[*func()]bool{}, time.Now()
		go keepBeating()
	}
	heart.listeners[&beat] = true
	return func() {
		heart.Lock()
		defer heart.Unlock()
		delete(heart.listeners, &beat)
	}
}

func keepBeating() {
	for range time.Tick(beatEvery) {
		heart.Lock()
		heart.paused, heart.last = pausedSoFar(), time.Now()
		for beat := range heart.listeners {
			(*beat)()
		}
		heart.Unlock()
	}
}

// pausedSoFar includes a pause that has only just ended, since a timer may fire before the next beat.
func pausedSoFar() time.Duration {
	if heart.last.IsZero() {
		return 0
	}
	return heart.paused + max(time.Since(heart.last)-pauseAfter, 0)
}

// Paused is how long, in all, this process's sandboxes have stood still because it was stopped.
func Paused() time.Duration {
	heart.Lock()
	defer heart.Unlock()
	return pausedSoFar()
}

// Timer is a time.Timer for a limit on a sandbox: it stands still while sandboxes are paused.
type Timer struct {
	mu    sync.Mutex
	timer *time.Timer
	// counted is how much of Paused the timer has allowed for.
	counted time.Duration
	stopped bool
}

// AfterFunc calls f once sandboxes have run for d.
func AfterFunc(d time.Duration, f func()) *Timer {
	t := &Timer{counted: Paused()}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer = time.AfterFunc(d, func() {
		if t.isDue() {
			f()
		}
	})
	return t
}

// isDue sets the timer again if some of its time went by in a pause.
func (t *Timer) isDue() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	owed := Paused() - t.counted
	t.counted += owed
	if owed > 0 && !t.stopped {
		t.timer.Reset(owed)
	}
	return owed <= 0 && !t.stopped
}

// Reset starts the timer anew.
func (t *Timer) Reset(d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counted, t.stopped = Paused(), false
	t.timer.Reset(d)
}

// Stop keeps the timer from firing.
func (t *Timer) Stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
	t.timer.Stop()
}

// WithTimeout is context.WithTimeout by a Timer. When the time is up, the cause is context.DeadlineExceeded.
func WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := AfterFunc(d, func() { cancel(context.DeadlineExceeded) })
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}
