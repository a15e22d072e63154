package job

import (
	"fmt"
	"strings"

	"github.com/runwarrant/runwarrant/internal/bundle"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/store"
)

// watchBundle notes, for a run under a bundle, the state of what the job is
// shown and cannot write, and looks for stop conditions once its sandboxes have ended.
func (j *job) watchBundle() {
	if j.contract.Source.Bundle == "" {
		return
	}
	digests := func() string {
		return fmt.Sprint(bundle.TreeDigest(j.run.Path(store.InputsDir))) + fmt.Sprint(bundle.TreeDigest(j.run.Path(store.HeldDir)))
	}
	before := digests()
	j.onClose(func() {
		if err := j.snapshot.Intact(); err != nil {
			j.breaches = append(j.breaches, bundle.Stop{Condition: bundle.StopOutsideChange, Detail: "the files of the job's starting commit changed while it ran: " + err.Error()})
		}
		if digests() != before {
			j.breaches = append(j.breaches, bundle.Stop{Condition: bundle.StopOutsideChange, Detail: "the run's read-only copy of its inputs or held-out files changed"})
		}
		if write, found := bundle.RepeatedWrite(j.run.Events()); found {
			j.breaches = append(j.breaches, bundle.Stop{Condition: bundle.StopRepeatedWrite, Detail: fmt.Sprintf("the write %s was sent more than once (operation %s)", write.Subject, write.ID)})
		}
		if pids := bundle.Survivors(j.run.Scratch); len(pids) > 0 {
			j.breaches = append(j.breaches, bundle.Stop{Condition: bundle.StopSurvivor, Detail: "a process outlived its job (PID " + strings.Join(pids, ", ") + ")"})
		}
	})
}

// applyStopConditions suspends the run's bundle if the walk met one. Such a run
// is never accepted, since its verdict rests on the boundaries that failed.
func (j *job) applyStopConditions(reasons []event.Reason) []event.Reason {
	ref, err := bundle.ParseRef(j.contract.Source.Bundle)
	if err != nil {
		return reasons // It ran under none.
	}
	for _, reason := range reasons {
		if reason.Code == event.CodeSettingsUnconfirmed {
			j.breaches = append(j.breaches, bundle.Stop{Condition: bundle.StopUnconfirmed, Detail: reason.Message})
		}
	}
	for _, stop := range j.breaches {
		reason := event.Reason{
			Code: event.CodeStopCondition, Verdict: event.Unverified,
			Message: fmt.Sprintf("bundle %s is now suspended: %s", ref.Name, stop.Detail),
			Fix:     "find the cause, then `runwarrant bundle resume " + ref.Name + "`",
		}
		if err := j.host.Bundles().Suspend(ref, stop, j.run.ID); err != nil {
			reason.Message, reason.Fix = fmt.Sprintf("%s, and bundle %s could not be suspended: %v", stop.Detail, ref.Name, err), ""
		}
		reasons = append(reasons, reason)
	}
	return reasons
}
