package job

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/lookup"
	"github.com/runwarrant/runwarrant/internal/phrase"
	"github.com/runwarrant/runwarrant/internal/store"
)

// Resume carries on a run that is unanswered or unverified, in the same conversation and with
// its work. Set holds KEY=VALUE pairs that change its contract from here on.
func (h *Host) Resume(ctx context.Context, ref string, set []string) (*Ended, error) {
	run, err := lookup.ToDecide(ctx, h.Machine, ref)
	if err == nil {
		err = run.TakeOver()
	}
	if err != nil {
		return nil, err
	}
	j, err := h.reopen(run)
	if err == nil {
		err = checkResumable(j.host.Store, j.run, j.result)
	}
	if err == nil {
		err = j.readyToGoOn(ctx, set)
	}
	if err != nil {
		run.Release()
		return nil, err
	}
	notePause(j.run, j.result)
	return j.supervise(ctx, func(ctx context.Context) ([]event.Reason, error) {
		if len(set) > 0 {
			if err := j.storeChangedContract(); err != nil {
				return nil, err
			}
		}
		return j.walk(ctx)
	})
}

func checkResumable(s *store.Store, run *store.Run, result *event.Result) error {
	switch r := result; {
	case r.Verdict.Pending(), hasCode(r.Reasons, event.CodeNoEvidence): // There is no signature to check.
		return nil
	case r.Verdict == event.NeedsHuman:
		return fmt.Errorf("run %s waits for a person, so approve or deny it", run.ID)
	case r.Verdict == event.Unanswered, r.Verdict == event.Unverified, hasCode(r.Reasons, event.CodeHostFault):
	case hasCode(r.Reasons, event.CodeBudgetSpent), hasCode(r.Reasons, event.CodeAfterNotAccepted):
	default:
		return fmt.Errorf("run %s is %s; only an unanswered or unverified run can be resumed", run.ID, r.Verdict)
	}
	_, err := audit(s, run)
	return err
}

// storeChangedContract replaces contract.json. The state knows both its versions meanwhile.
func (j *job) storeChangedContract() error {
	unseal(j.result)
	j.state.FormerTerms, j.state.Mending.TermsChanged = j.state.Terms, j.state.Mending.IsOpen()
	stored, err := encodeContract(j.contract, j.redactor, &j.state)
	if err == nil {
		err = j.save()
	}
	if err != nil {
		return err
	}
	return j.run.WriteJSON(store.ContractFile, stored)
}

// adviseResuming tells, in the fix of each reason that left the run unanswered, how to carry it on.
func adviseResuming(reasons []event.Reason, id string, limits contract.Limits, used event.Usage) {
	// One reply can cost more than the whole budget, and twice the budget would then end the run again at once.
	limits.CostUSD = max(limits.CostUSD, math.Floor(used.CostUSD*100)/100)
	limits.Tokens = max(limits.Tokens, used.Tokens())
	for i := range reasons {
		r := &reasons[i]
		if r.Verdict != event.Unanswered {
			continue
		}
		command := "runwarrant resume " + id
		r.Set = doubledLimit(*r, limits)
		if r.Set != "" {
			r.Fix = "carry on under a higher limit: " + command + " --set " + r.Set
		} else {
			r.Fix = phrase.Join(", then ", r.Fix, "carry on with: "+command)
		}
	}
}

// doubledLimit is the --set that doubles the limit which ended a run for that reason, if one did.
func doubledLimit(reason event.Reason, limits contract.Limits) string {
	// Such an ending has the code of what was waited for.
	if strings.Contains(reason.Fix, "limits.wait") {
		return "limits.wait=" + contract.FormatDuration(max(2*limits.Wait, time.Minute))
	}
	switch reason.Code {
	case event.CodeCostLimit:
		return "limits.cost_usd=" + strconv.FormatFloat(2*limits.CostUSD, 'f', -1, 64)
	case event.CodeTokenLimit:
		return fmt.Sprint("limits.tokens=", 2*limits.Tokens)
	case event.CodeTimeLimit:
		return "limits.time=" + contract.FormatDuration(2*limits.Time)
	case event.CodeIdleLimit:
		return "limits.idle=" + contract.FormatDuration(2*limits.Idle)
	case event.CodeMemoryLimit:
		return "limits.memory=" + (2 * limits.Memory).String()
	case event.CodeDiskLimit:
		return "limits.disk=" + (2 * limits.Disk).String()
	case event.CodeProcessesLimit:
		return fmt.Sprint("limits.processes=", 2*limits.Processes)
	}
	return ""
}
