package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/tasklist"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

func newSubmitCommand(settings *settings) *cobra.Command {
	var (
		out       printer
		opts      contract.Options
		inputs    []string
		list      string
		wait      bool
		lostAfter time.Duration
	)
	cmd := &cobra.Command{
		Use:   "submit [FILE...]",
		Short: "Send jobs to the workers of a bundle",
		Long: `Send each contract, with its inputs, to the workers of its bundle. The job runs on
the commit that the contract's revision is here, so push that first. Exit 0 means
only that the jobs are queued; with --wait it means that all were accepted.`,
		Example: `  runwarrant-fleet submit --bundle team --task "Fix X" --wait
  runwarrant-fleet submit jobs/*.yaml --json`,
		RunE: settings.with(func(cmd *cobra.Command, s *session, files []string) (err error) {
			ctx := cmd.Context()
			if opts.Inputs, err = contract.ParseInputs(inputs); err != nil {
				return err
			}
			if lostAfter < 2*time.Second {
				return errors.New("--lost-after must be 2s or more")
			}
			tasks := []tasklist.Task{{Text: opts.Task}}
			if cmd.Flags().Changed("tasks") {
				if len(files) > 1 || opts.Task != "" {
					return errors.New("--tasks takes one contract for all its tasks, and no --task")
				}
				if tasks, err = tasklist.Open(list, cmd.InOrStdin()); err != nil {
					return err
				}
				// The longest, so that the contract is refused now if any would be.
				longest := slices.MaxFunc(tasks, func(a, b tasklist.Task) int { return len(a.Text) - len(b.Text) })
				opts.Task, opts.TaskPlace = longest.Text, longest.Place
			}
			contracts, err := s.load(ctx, files, opts)
			if err != nil {
				return err
			}
			var jobs []status
			for _, c := range contracts {
				for _, task := range tasks {
					queued, err := s.submit(ctx, c, task.Text, lostAfter)
					if err != nil {
						return errors.Join(err, out.print(cmd, jobs...))
					}
					jobs = append(jobs, queued)
				}
			}
			if !wait {
				return out.print(cmd, jobs...)
			}
			return s.follow(cmd, out, jobs...)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.Bundle, "bundle", "", "the bundle's `NAME`, unless the contract has it")
	flags.StringVar(&opts.Task, "task", "", "what to do, in place of the contract's task")
	flags.StringVar(&list, "tasks", "", "one job for each unchecked item of the Markdown list in `FILE`; - is standard input")
	flags.StringArrayVar(&inputs, "input", nil, "a file or folder to send along, as `NAME=PATH`")
	flags.BoolVar(&wait, "wait", false, "wait until each job has ended or parked, and exit by the worst verdict")
	flags.DurationVar(&lostAfter, "lost-after", time.Minute, "how long a worker may be silent before it counts as lost")
	out.addFlags(cmd)
	return cmd
}

// load reads all the contracts, so that none is sent if one is invalid.
func (s *session) load(ctx context.Context, files []string, opts contract.Options) (contracts []*contract.Contract, err error) {
	opts.Found = len(files) == 0
	if opts.Found {
		repo, err := workspace.Open(ctx, s.host.Dir)
		if err != nil {
			return nil, err
		}
		files = []string{filepath.Join(repo.Root, contract.FileName)}
	}
	for _, file := range files {
		c, err := contract.Load(file, opts)
		if err != nil {
			return nil, err
		}
		if c.Bundle == "" {
			return nil, c.Errorf("bundle", "workers run only what a bundle allows; name one here, or with --bundle")
		}
		if len(c.After) > 0 {
			return nil, c.Errorf("after", "a fleet runs each job by itself; submit this one once the others are pushed, or use `runwarrant run`")
		}
		for _, file := range c.Source.Extended {
			if !c.Beside(file.Path) {
				return nil, c.Errorf(contract.ExtendsKey, "%s would not reach the worker, which gets only files in the contract's own folder or beneath it", file.Path)
			}
		}
		// A stranger's contract must not send away files of the person who submits it.
		for _, input := range c.InputPaths() {
			if opts.Found && c.Place(input.Key) != "--input" {
				return nil, c.Errorf(input.Key, "this would send %s to the fleet; to allow that, name the contract on the command line", input.Value)
			}
		}
		contracts = append(contracts, c)
	}
	return contracts, nil
}

func (s *session) submit(ctx context.Context, c *contract.Contract, task string, lostAfter time.Duration) (queued status, err error) {
	repo, err := workspace.Open(ctx, cmp.Or(c.Repo, s.host.Dir))
	if err != nil {
		return queued, err
	}
	dir, err := hostpath.TempDir("runwarrant-parcel-")
	if err != nil {
		return queued, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := makeParcel(ctx, dir, c, repo, task); err != nil {
		return queued, err
	}
	sub := submission{Version: formatVersion, Name: c.Name, LostAfter: lostAfter}
	if sub.Parcel, err = s.storage.put(ctx, dir); err != nil {
		return queued, err
	}
	id := "job-" + time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:8])
	queued = status{Version: formatVersion, Job: id, Name: c.Name, outcome: outcome{Verdict: event.Running}}
	_, err = s.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: id, TaskQueue: queueOf(c.Bundle), Memo: map[string]any{memoStatus: queued},
	}, workflowName, sub)
	return queued, err
}
