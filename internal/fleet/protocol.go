// Package fleet runs jobs on many machines. Temporal keeps each job's place
// and its wait for a person; a worker runs runwarrant as a child for one step
// at a time; and the run's folder travels through shared storage.
//
// Start with jobWorkflow. The types in this file are all that enters Temporal's
// history: names and digests, never a key, a task or a file.
package fleet

import (
	"time"

	"github.com/runwarrant/runwarrant/internal/event"
)

// formatVersion is that of a submission, its parcel and a status.
const formatVersion = 1

// The names by which Temporal knows the parts.
const (
	workflowName    = "runwarrant.job"
	activityAdvance = "runwarrant.advance"
	activityRecord  = "runwarrant.record"
	signalDecide    = "decide"
	memoStatus      = "status"
)

func queueOf(bundle string) string { return "runwarrant." + bundle }

// submission starts a job.
type submission struct {
	Version int    `json:"version"`
	Name    string `json:"name,omitempty"`
	// Parcel is the stored contract, task and inputs.
	Parcel string `json:"parcel"`
	// LostAfter is how long a worker may be silent before it counts as lost.
	LostAfter time.Duration `json:"lost_after_ns"`
}

// step is one stretch of a job between two waits for a person: its start, or a decision on its parked run.
type step struct {
	Submission submission `json:"submission"`
	Parked     *outcome   `json:"parked,omitempty"`
	Decision   *decision  `json:"decision,omitempty"`
	// Once says that Temporal will not try this step again, so it may act outside.
	Once bool `json:"once,omitempty"`
}

// outcome is how a step ended.
type outcome struct {
	Verdict event.Verdict  `json:"verdict,omitempty"`
	Reasons []event.Reason `json:"reasons,omitempty"`
	// Run is the run's id, and Archive its stored folder.
	Run     string `json:"run,omitempty"`
	Archive string `json:"archive,omitempty"`
	Worker  string `json:"worker,omitempty"`
	// ActsOutside means that nothing was run: the step must be given again, as Once.
	ActsOutside bool `json:"acts_outside,omitempty"`
	// Refusal says why a decision could not be carried out. The run is still parked.
	Refusal string `json:"refusal,omitempty"`
}

// decision is a person's, about the ending that they were shown.
type decision struct {
	event.Decision
	// Ending counts the job's endings so far, so that a late decision cannot fall on a later one.
	Ending int `json:"ending"`
}

// recordRequest asks for a signed run that says why a job has none of its own.
type recordRequest struct {
	Name     string          `json:"name,omitempty"`
	Parent   string          `json:"parent,omitempty"`
	Reason   event.Reason    `json:"reason"`
	Decision *event.Decision `json:"decision,omitempty"`
}

// status is a job as `status` shows it. It is kept in the workflow's memo, so reading it needs no worker.
type status struct {
	Version int    `json:"version"`
	Job     string `json:"job"`
	Name    string `json:"name,omitempty"`
	// Endings counts the times that the job has parked or ended.
	Endings int `json:"endings"`
	// outcome's verdict is running while the job is queued or at work.
	outcome
}
