package scripted

import (
	"cmp"
	"net/http"
	"strconv"
	"time"
)

// faultSoFar is how a step's fault has gone until now.
type faultSoFar struct {
	began    time.Time
	requests int
}

// lasts is how long the step's fault does, or zero if no clock ends it.
func (s Step) lasts() time.Duration { return cmp.Or(s.For, s.RetryAfter, s.Resets) }

func (s Step) faultIsOver(so faultSoFar) bool {
	if s.Times > 0 {
		return so.requests > s.Times
	}
	return s.lasts() > 0 && time.Since(so.began) >= s.lasts()
}

func (s Step) withoutFault() Step {
	s.Status, s.StreamError, s.Stall, s.Drop, s.Cut = 0, 0, false, false, false
	return s
}

// refuse answers with the step's HTTP error.
func refuse(w http.ResponseWriter, api dialect, step Step) {
	if step.Times == 0 && step.lasts() == 0 {
		w.Header().Set("X-Should-Retry", "false") // waiting would change nothing
	}
	body := api.failure(step.Status, statusWords(step.Status))
	if step.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.FormatInt(wholeSeconds(step.RetryAfter), 10))
	}
	if step.Resets > 0 {
		api.quotaSpent(w.Header(), body["error"].(object), step.Resets)
	}
	writeJSON(w, step.Status, body)
}

func statusWords(status int) string {
	return "scripted: " + cmp.Or(http.StatusText(status), "Overloaded")
}

func wholeSeconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }

// unixAfter is the first whole second by which d has passed.
func unixAfter(d time.Duration) int64 { return time.Now().Add(d).Unix() + 1 }
