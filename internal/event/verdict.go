// Package event is the vocabulary of what happened in a run: its events, the
// reasons for its verdict, and its result. Progress, reports, the matrix and
// the evidence all read these types and nothing else.
//
// An Event is one line of a run's log. A Reason keeps a run from being accepted, and carries a verdict;
// Decide gives the worst of them. A gap, a Note and a Doubt only inform. Each of those has a Code
// from the table in codes_*.go, which also makes docs/reasons.md. A Result is result.json.
package event

// Verdict is how a run ended.
type Verdict string

// The verdicts. Queued and Running are what a stored result says until the run ends.
const (
	Accepted   Verdict = "accepted"
	Rejected   Verdict = "rejected"
	NotStarted Verdict = "not_started"
	Unanswered Verdict = "unanswered"
	NeedsHuman Verdict = "needs_human"
	Unverified Verdict = "unverified"
	Running    Verdict = "running"
	Queued     Verdict = "queued"
)

// Pending reports whether the run has yet to end.
func (v Verdict) Pending() bool { return v == Queued || v == Running }

// Verdicts lists the endings, each outranking those after it.
var Verdicts = []Verdict{NotStarted, Unanswered, Rejected, Unverified, NeedsHuman, Accepted}

// ExitCode is the process's exit status for the verdict. Only Accepted gives 0.
func (v Verdict) ExitCode() int {
	switch v {
	case Accepted:
		return 0
	case Rejected:
		return 1
	case NotStarted:
		return 3
	case Unanswered:
		return 4
	case NeedsHuman:
		return 5
	default:
		return 6
	}
}

// Reason is one thing that keeps a run from being accepted. It is an error, so
// a step can return one and have it reach the result unchanged.
type Reason struct {
	// Code is a stable snake_case name for scripts.
	Code    Code    `json:"code"`
	Verdict Verdict `json:"verdict"`
	// Message is one line for a person.
	Message string   `json:"message"`
	Paths   []string `json:"paths,omitempty"`
	Check   string   `json:"check,omitempty"`
	Tests   []string `json:"tests,omitempty"`
	// Detail is a bounded excerpt: the failing output, or the edits in question.
	Detail string `json:"detail,omitempty"`
	// Fix is what a person can do about it.
	Fix string `json:"fix,omitempty"`
	// Set is a KEY=VALUE for `resume --set` that raises the limit which ended the run.
	Set string `json:"set,omitempty"`
}

func (r Reason) Error() string {
	if r.Fix == "" {
		return r.Message
	}
	return r.Message + "; " + r.Fix
}

// Decide gives the highest-ranking verdict among the reasons, and Accepted if
// there are none. A reason that names no ending counts as Unverified.
func Decide(reasons []Reason) Verdict {
	if len(reasons) == 0 {
		return Accepted
	}
	found := map[Verdict]bool{}
	for _, r := range reasons {
		if r.Verdict.ExitCode() == Unverified.ExitCode() || r.Verdict == Accepted {
			found[Unverified] = true
		} else {
			found[r.Verdict] = true
		}
	}
	for _, v := range Verdicts {
		if found[v] {
			return v
		}
	}
	return Unverified
}
