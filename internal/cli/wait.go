package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/lookup"
	"github.com/runwarrant/runwarrant/internal/queue"
	"github.com/runwarrant/runwarrant/internal/report"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/store"
)

func newWaitCommand() *cobra.Command {
	var all, asJSON bool
	cmd := &cobra.Command{
		Use:   "wait RUN...",
		Short: "Wait for runs, then print and exit as run would have",
		Long: `Wait until each run has ended or parked, then print and exit as 'run' would
have: for several, by the worst verdict. Ctrl-C ends the wait and not the runs.
If their worker has died, and you have the keys that they were queued with,
another is started.

` + exitCodes,
		Example:           "  runwarrant wait last\n  runwarrant wait --all --json",
		Args:              runsOrAll(&all),
		ValidArgsFunction: completeRun,
		RunE: func(cmd *cobra.Command, refs []string) error {
			host, err := job.ThisHost()
			if err != nil {
				return err
			}
			runs, err := findRuns(cmd.Context(), host.Machine, refs, lookup.ToRead)
			if all {
				runs, err = newestBatches(host.Store)
			}
			if err != nil {
				return err
			}
			return waitFor(cmd, host, runs, asJSON)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "wait for the newest detached batch, and for every other that is not finished")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each result as one line of JSON")
	return cmd
}

func runsOrAll(all *bool) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case !*all:
			return someRuns(cmd, args)
		case len(args) > 0:
			return errors.New("give either --all or runs")
		}
		return nil
	}
}

// newestBatches gives whole batches, so that the exit code does not depend on which jobs ended before the wait began.
func newestBatches(s *store.Store) (runs []*store.Run, err error) {
	entries, err := s.Entries(store.Filter{}, false)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e store.Entry) bool { return e.Batch == "" })
	if len(entries) == 0 {
		return nil, errors.New("no run has been detached; queue some with `runwarrant run --detach`")
	}
	wanted := map[string]bool{entries[0].Batch: true}
	for _, e := range entries {
		wanted[e.Batch] = wanted[e.Batch] || e.Verdict.Pending()
	}
	for _, e := range slices.Backward(entries) {
		if wanted[e.Batch] {
			runs = append(runs, s.Run(e.ID))
		}
	}
	return runs, nil
}

func waitFor(cmd *cobra.Command, host *job.Host, runs []*store.Run, asJSON bool) error {
	out, stderr := cmd.OutOrStdout(), cmd.ErrOrStderr()
	wait := func(ctx context.Context, run *store.Run) (*event.Result, error) {
		return queue.Wait(ctx, host, run, func(n int) {
			fmt.Fprintf(stderr, "runwarrant: the worker was gone; another has taken %d of its runs\n", n)
		})
	}
	var table *report.Batch
	if len(runs) > 1 {
		table = report.NewBatch(stderr, titlesOf(runs))
		defer table.Close()
		out, stderr = table.Above(out), table.Above(stderr)
	}
	var reasons []event.Reason
	for i, run := range runs {
		result, err := wait(cmd.Context(), run)
		if err != nil {
			return err
		}
		reasons = append(reasons, result.Reasons...)
		if result.Verdict != event.Accepted {
			reasons = append(reasons, event.Reason{Verdict: result.Verdict}) // No file that lacks its reasons exits 0.
		}
		if table != nil {
			table.Finish(i, result, nil)
		}
		if asJSON {
			err = printJSON(out, result)
		} else if table == nil {
			err = report.Terminal(out, run, result)
		}
		if err != nil {
			fmt.Fprintf(stderr, "runwarrant: printing run %s: %v\n", run.ID, err)
		}
	}
	return exit{code: event.Decide(reasons).ExitCode()}
}

func titlesOf(runs []*store.Run) []string {
	const longest = 40
	titles := make([]string, len(runs))
	for i, run := range runs {
		if result, err := run.Result(); err == nil {
			titles[i] = safetext.Clip(cmp.Or(result.Title, result.Name), longest)
		}
	}
	return titles
}

func newWorkerCommand() *cobra.Command {
	return &cobra.Command{
		Use: queue.WorkerCommand + " [RUN]", Short: "Give detached jobs their turns, or take one", Hidden: true, Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				s, err := openStore()
				if err != nil {
					return err
				}
				return queue.Work(cmd.Context(), s)
			}
			host, err := job.ThisHost()
			if err != nil {
				return err
			}
			return queue.TakeTurn(cmd.Context(), host, args[0], cmd.InOrStdin())
		},
	}
}
