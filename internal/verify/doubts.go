package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/redact"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/testreport"
)

// Limits on the doubts of one change.
const (
	maxDoubts       = 50
	maxDoubtMessage = 400
	maxDoubtDetail  = 2 << 10
)

// inquiry is what the sources of doubts may use: a change whose checks have passed. They change nothing in it.
type inquiry struct {
	opts       Options
	submission Submission
	change     *change
	checks     []judgedCheck
	lab        Lab
	// early is nil if no probes were started beside the checks.
	early *earlyProbes
}

// wantsDoubts reports whether a change with these reasons is looked at further.
func (q *inquiry) wantsDoubts(reasons []event.Reason) bool {
	return q.change.seeksDoubts && len(q.change.files) > 0 && findings{reasons: reasons}.mayPass()
}

// addDoubts asks every source, and parks the change for the doubts that the contract says.
func (q *inquiry) addDoubts(ctx context.Context, j Judgement) Judgement {
	var compared []event.Doubt
	var beside sync.WaitGroup
	beside.Go(func() { compared = doubtsByComparing(ctx, q) })
	read := doubtsByReading(q)
	ran := doubtsByRunning(ctx, q)
	beside.Wait()
	if err := ctx.Err(); err != nil {
		j.Reasons = append(j.Reasons, failure("look for what the checks do not hold", err))
		return j
	}
	j.Proof = ran.proof
	j.Doubts = fitToShow(weighByIntent(ctx, q, ran, slices.Concat(read, compared, ran.doubts)), q.opts.Redactor)
	j.Reasons = append(j.Reasons, doubted(q.opts.Contract.Verify.Doubts, j.Doubts)...)
	return j
}

// fitToShow puts the grave doubts first, and bounds and redacts them all.
func fitToShow(doubts []event.Doubt, redactor *redact.Redactor) []event.Doubt {
	rank := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(doubts, func(a, b event.Doubt) int {
		return cmp.Or(cmp.Compare(rank[a.Grave], rank[b.Grave]), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line))
	})
	doubts = slices.Compact(doubts)
	doubts = doubts[:min(len(doubts), maxDoubts)]
	for i := range doubts {
		d := &doubts[i]
		d.Path = redactor.String(safetext.Path(d.Path))
		d.Message = safetext.Clip(redactor.String(d.Message), maxDoubtMessage)
		d.Detail = testreport.Shorten(redactor.String(d.Detail), maxDoubtDetail)
	}
	return doubts
}

// doubted gives the reason for the doubts that wait for a person under a value of verify.doubts.
func doubted(setting string, doubts []event.Doubt) []event.Reason {
	parking := where(doubts, func(d event.Doubt) bool {
		return setting == contract.DoubtsAll || d.Grave && setting != contract.DoubtsShow
	})
	if len(parking) == 0 {
		return nil
	}
	r := event.Reason{Code: event.CodeDoubted, Verdict: event.NeedsHuman, Message: "the checks pass, but leave a doubt: "}
	if len(parking) > 1 {
		r.Message = fmt.Sprintf("the checks pass, but leave %d doubts; the first: ", len(parking))
	}
	if first := parking[0]; first.Line > 0 {
		r.Message += fmt.Sprintf("%s:%d: ", first.Path, first.Line)
	} else if first.Path != "" {
		r.Message += first.Path + ": "
	}
	r.Message += parking[0].Message
	for _, d := range parking {
		if d.Path != "" && !slices.Contains(r.Paths, d.Path) {
			r.Paths = append(r.Paths, d.Path)
		}
	}
	return []event.Reason{r}
}
