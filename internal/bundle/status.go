package bundle

import (
	"slices"
	"time"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/store"
)

// comparedRuns is how many of the promoted revision's latest runs stand beside a trial's.
const comparedRuns = 100

// Status is all that is known of a bundle.
type Status struct {
	Name string `json:"name"`
	// Promoted is the number of the revision in use, or 0.
	Promoted  int          `json:"promoted"`
	Trial     *TrialReport `json:"trial,omitempty"`
	Suspended *Suspension  `json:"suspended,omitempty"`
	Revisions []Summary    `json:"revisions"`
	History   []Action     `json:"history,omitempty"`
}

// Summary is one revision, without its policy.
type Summary struct {
	Number  int              `json:"number"`
	Created time.Time        `json:"created,omitzero"`
	Agent   string           `json:"agent,omitempty"`
	Version string           `json:"agent_version,omitempty"`
	Matrix  []PlatformResult `json:"matrix,omitempty"`
	// Fault is why the revision cannot be read.
	Fault string `json:"fault,omitempty"`
}

// TrialReport sets a trial's runs beside the promoted revision's low-risk runs.
type TrialReport struct {
	Runs     int   `json:"runs"`
	Taken    int   `json:"taken"`
	Tried    Tally `json:"tried"`
	Promoted Tally `json:"promoted"`
}

// Tally sums up the ended runs of one revision. The means are for one run.
type Tally struct {
	Number       int                   `json:"number"`
	Runs         int                   `json:"runs"`
	Verdicts     map[event.Verdict]int `json:"verdicts"`
	MeanAttempts float64               `json:"mean_attempts"`
	MeanTokens   float64               `json:"mean_tokens"`
	MeanCostUSD  float64               `json:"mean_cost_usd"`
	MeanSeconds  float64               `json:"mean_agent_seconds"`
}

// Status reads a bundle's state, its revisions and, for a trial, the stored runs.
func (c *Catalog) Status(name string) (*Status, error) {
	numbers, err := c.existing(name)
	if err != nil {
		return nil, err
	}
	s, err := c.state(name)
	if err != nil {
		return nil, err
	}
	status := &Status{Name: name, Promoted: s.current(), Suspended: s.Suspended, History: s.History}
	for _, number := range numbers {
		summary := Summary{Number: number}
		if r, err := c.Revision(Ref{name, number}); err != nil {
			summary.Fault = err.Error()
		} else {
			summary.Created, summary.Agent, summary.Version, summary.Matrix = r.Created, r.Policy.Agent.Kind, r.Runtime.AgentVersion, c.PlatformResults(r)
		}
		status.Revisions = append(status.Revisions, summary)
	}
	if t := s.Trial; t != nil {
		results, err := c.store.List(store.Filter{})
		if err != nil {
			return nil, err
		}
		slices.SortFunc(results, func(a, b event.Result) int { return b.Created.Compare(a.Created) })
		status.Trial = &TrialReport{t.Runs, t.Taken,
			tally(results, Ref{name, t.Number}, t.Since, t.Runs), tally(results, Ref{name, s.current()}, time.Time{}, comparedRuns)}
	}
	return status, nil
}

func tally(newestFirst []event.Result, ref Ref, since time.Time, most int) Tally {
	t := Tally{Number: ref.Number, Verdicts: map[event.Verdict]int{}}
	for _, r := range newestFirst {
		agentEnded := r.Agent != nil && r.Started && r.Verdict != event.Running
		alike := agentEnded && r.Parent == "" && r.Risk.Tier == contract.TierLow
		ofThisRevision := r.Bundle == ref.String() && !r.Created.Before(since)
		if !alike || !ofThisRevision || t.Runs == most {
			continue
		}
		t.Runs++
		t.Verdicts[r.Verdict]++
		for mean, value := range map[*float64]float64{
			&t.MeanAttempts: float64(r.Attempts), &t.MeanTokens: float64(r.Usage.Tokens()),
			&t.MeanCostUSD: r.Usage.CostUSD, &t.MeanSeconds: float64(r.Agent.Millis) / 1000,
		} {
			*mean += (value - *mean) / float64(t.Runs)
		}
	}
	return t
}
