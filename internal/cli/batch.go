package cli

import (
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/report"
)

// batchLine is one job of a batch, as --json prints it.
type batchLine struct {
	File string `json:"file"`
	*event.Result
}

// ramp lets a few jobs start at a time. Were all to start at once, they would share
// the processors until all were ready, and then leave them idle together.
type ramp chan struct{}

// longestStart is when a job that is still starting is taken to wait for something else, such as setup's network.
const longestStart = 250 * time.Millisecond

// enter waits for a place, which leave gives up. It may be called more than once.
func (r ramp) enter() (leave func()) {
	r <- struct{}{}
	leave = sync.OnceFunc(func() { <-r })
	time.AfterFunc(longestStart, leave)
	return leave
}

// runBatch runs each contract as a job of its own. The lines come in the order
// of the files, and the status is that of the worst verdict.
func runBatch(cmd *cobra.Command, req job.Request, files []string, jobs int, asJSON bool) error {
	host, err := job.ThisHost()
	if err != nil {
		return err
	}
	outliveReaders()
	table := report.NewBatch(cmd.ErrOrStderr(), files)
	defer table.Close()

	results := make([]chan *event.Result, len(files))
	for i := range results {
		results[i] = make(chan *event.Result, 1)
	}
	go func() {
		var running errgroup.Group
		running.SetLimit(jobs)
		ramp := make(ramp, 2*runtime.GOMAXPROCS(0))
		for i, file := range files {
			running.Go(func() error {
				underWay := ramp.enter()
				defer underWay()
				own, req := *host, req
				req.File, own.Watch = file, func(e event.Event) {
					if table.Observe(i, e); e.Kind == event.KindLaunch {
						underWay()
					}
				}
				ended, err := own.Run(cmd.Context(), req)
				if err != nil {
					table.Finish(i, nil, err)
					results[i] <- job.Refused(err)
				} else {
					table.Finish(i, ended.Result, nil)
					results[i] <- ended.Result
				}
				return nil // One job's error must not sink the rest.
			})
		}
	}()

	var reasons []event.Reason
	out := table.Above(cmd.OutOrStdout())
	for i, file := range files {
		result := <-results[i]
		reasons = append(reasons, result.Reasons...)
		if asJSON {
			if err := printJSON(out, batchLine{File: file, Result: result}); err != nil {
				fmt.Fprintln(cmd.ErrOrStderr(), "runwarrant:", err)
			}
		}
	}
	return exit{code: event.Decide(reasons).ExitCode()}
}
