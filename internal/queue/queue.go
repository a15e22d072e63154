// Package queue runs many jobs: at once in the caller's process (Run), or later and with no terminal (Submit).
// Both put their jobs in a schedule, which keeps the order of after, the bound on jobs, a batch's
// budget and a provider's pause. Start with schedule.go.
//
// There is no daemon. A queued job is a run's folder with the verdict queued, and nothing else.
// The first submission starts a worker, which ends with the last job. Each submitter hands it
// their variables through a socket; it keeps them in memory, and starts a process with them for each
// job whose turn comes. Those processes die with it. All else is in the runs' folders, so
// CarryOn needs only a person's variables to take up what a killed worker or a reboot has left.
package queue

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/phrase"
	"github.com/runwarrant/runwarrant/internal/policy"
)

// DefaultJobs is how many jobs run at once, unless the caller says otherwise.
const DefaultJobs = 4

// Order is the jobs of one command.
type Order struct {
	Requests []job.Request
	// Jobs is how many of them may run at once, and BudgetUSD what they may spend together. Zero sets no bound of its own.
	Jobs      int
	BudgetUSD float64
}

// plan is an order with its contracts settled. Its lists follow the requests.
type plan struct {
	jobs []*job.Settled
	// faults has the error of each job that is nil.
	faults []error
	// after has, for each job, those that it builds on.
	after [][]int
	// sequence lists the jobs so that each follows those that it builds on.
	sequence []int
	// steered keeps the answers of isSteered.
	steered map[int]bool
}

func (o Order) settle(ctx context.Context, host *job.Host) *plan {
	n := len(o.Requests)
	p := &plan{jobs: make([]*job.Settled, n), faults: make([]error, n), after: make([][]int, n), steered: map[int]bool{}}
	settler := host.Settler()
	for i, req := range o.Requests {
		if o.sharesRequest(i) && p.jobs[i-1] != nil {
			p.jobs[i] = p.jobs[i-1].WithTask(req.Task, req.TaskPlace)
		}
		if p.jobs[i] == nil {
			p.jobs[i], p.faults[i] = settler.Settle(ctx, req)
		}
	}
	p.link()
	return p
}

// sharesRequest reports whether job i differs from the one before it in its task alone, as those of one list do.
func (o Order) sharesRequest(i int) bool {
	return i > 0 && o.Requests[i].TaskPlace != "" && o.Requests[i].File == o.Requests[i-1].File
}

// link finds the jobs that each after names, and refuses a job that names none, several, or in the end itself.
func (p *plan) link() {
	named := map[string][]int{}
	for i, s := range p.jobs {
		if s != nil {
			named[nameOf(s.Contract())] = append(named[nameOf(s.Contract())], i)
		}
	}
	visiting, visited := map[int]bool{}, map[int]bool{}
	var visit func(i int)
	visit = func(i int) {
		if visited[i] {
			return
		}
		visited[i], visiting[i] = true, true
		defer func() { visiting[i], p.sequence = false, append(p.sequence, i) }()
		if p.jobs[i] == nil {
			return
		}
		c := p.jobs[i].Contract()
		for _, name := range c.After {
			switch others := named[name]; {
			case len(others) == 0:
				p.refuse(i, c.Errorf("after", "no job of this batch is named %q%s", name, namesIn(named)))
			case len(others) > 1:
				p.refuse(i, c.Errorf("after", "%d jobs of this batch are named %q; give each its own name", len(others), name))
			case visiting[others[0]]:
				p.refuse(i, c.Errorf("after", "%q in turn waits for this job, so neither could start", name))
			default:
				visit(others[0])
				p.buildOn(i, others[0], name)
			}
		}
	}
	for i := range p.jobs {
		visit(i)
	}
}

// buildOn keeps the Rule of Two across jobs: no person reads the one's work before the other runs on it.
func (p *plan) buildOn(i, other int, name string) {
	if p.jobs[i] == nil || slices.Contains(p.after[i], other) {
		return
	}
	c := p.jobs[i].Contract()
	if p.jobs[other] == nil {
		p.refuse(i, c.Errorf("after", "the job %q cannot run", name))
		return
	}
	if p.isSteered(other) && !policy.BearsUntrustedCode(c) {
		p.refuse(i, c.Errorf("after", "the work of %q may be steered by untrusted input, and this job grants more than such code may have; run it once you have read and landed that work", name))
		return
	}
	p.after[i] = append(p.after[i], other)
}

// isSteered reports whether a job, or one that it builds on, has untrusted input.
func (p *plan) isSteered(i int) bool {
	if _, known := p.steered[i]; !known {
		p.steered[i] = len(policy.Assess(p.jobs[i].Contract()).Legs.Untrusted) > 0 || slices.ContainsFunc(p.after[i], p.isSteered)
	}
	return p.steered[i]
}

func (p *plan) refuse(i int, err error) {
	if p.jobs[i] != nil {
		p.jobs[i].Drop()
		p.jobs[i], p.faults[i], p.after[i] = nil, err, nil
	}
}

// drop gives up the jobs of a plan that will not run.
func (p *plan) drop() {
	for i := range p.jobs {
		p.refuse(i, nil)
	}
}

// nameOf is what after knows a job by: its name or, without one of its own, its file's.
func nameOf(c *contract.Contract) string {
	if c.Name != "" && !c.IsWrittenIn("name", c.Paths()[1:]) {
		return c.Name
	}
	file := filepath.Base(c.Source.Path)
	return strings.TrimSuffix(file, filepath.Ext(file))
}

func namesIn(named map[string][]int) string {
	var names []string
	for name := range named {
		names = append(names, name)
	}
	if len(names) < 2 {
		return "; name its contract in the same command"
	}
	slices.Sort(names)
	return fmt.Sprintf("; there are %s", phrase.Few(names, 8))
}

// maySpend is what a job's own limit still allows.
func maySpend(c *contract.Contract, spentUSD float64) float64 {
	if c.Limits.CostUSD == 0 {
		return math.MaxFloat32
	}
	return max(c.Limits.CostUSD-spentUSD, leastShareUSD)
}
