package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowapi "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/safetext"
)

func newStatusCommand(settings *settings) *cobra.Command {
	var (
		out   printer
		wait  bool
		limit int
	)
	cmd := &cobra.Command{
		Use:   "status [JOB...]",
		Short: "Show jobs, or the latest ones",
		Example: `  runwarrant-fleet status
  runwarrant-fleet status JOB --wait`,
		RunE: settings.with(func(cmd *cobra.Command, s *session, ids []string) (err error) {
			jobs := make([]status, len(ids))
			for i, id := range ids {
				if jobs[i], err = s.status(cmd.Context(), id); err != nil {
					return err
				}
			}
			switch {
			case len(ids) == 0 && wait:
				return errors.New("name the jobs to wait for")
			case wait:
				return s.follow(cmd, out, jobs...)
			case len(ids) == 0:
				jobs, err = s.latest(cmd.Context(), limit)
			}
			return errors.Join(err, out.print(cmd, jobs...))
		}),
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "wait until each job has ended or parked, and exit by the worst verdict")
	cmd.Flags().IntVar(&limit, "limit", 50, "how many of the latest jobs to show")
	out.addFlags(cmd)
	return cmd
}

func (s *session) status(ctx context.Context, id string) (status, error) {
	described, err := s.client.DescribeWorkflow(ctx, id, "")
	if _, unknown := errors.AsType[*serviceerror.NotFound](err); unknown {
		return status{}, fmt.Errorf("there is no job %s; `runwarrant-fleet status` lists the latest", id)
	} else if err != nil {
		return status{}, err
	}
	return statusOf(described.RawResponse.GetWorkflowExecutionInfo())
}

func (s *session) latest(ctx context.Context, limit int) (jobs []status, err error) {
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: fmt.Sprintf("WorkflowType = %q", workflowName), PageSize: int32(min(limit, 1000))}
	for len(jobs) < limit {
		page, err := s.client.ListWorkflow(ctx, request)
		if err != nil {
			return jobs, err
		}
		for _, info := range page.GetExecutions() {
			job, err := statusOf(info)
			if err != nil {
				return jobs, err
			}
			jobs = append(jobs, job)
		}
		request.NextPageToken = page.GetNextPageToken()
		if len(request.NextPageToken) == 0 {
			break
		}
	}
	return jobs[:max(0, min(limit, len(jobs)))], nil
}

func statusOf(info *workflowapi.WorkflowExecutionInfo) (job status, err error) {
	err = converter.GetDefaultDataConverter().FromPayload(info.GetMemo().GetFields()[memoStatus], &job)
	if err != nil || job.Version != formatVersion {
		return job, fmt.Errorf("%s is not a job of format version %d", info.GetExecution().GetWorkflowId(), formatVersion)
	}
	if state := info.GetStatus(); state != enums.WORKFLOW_EXECUTION_STATUS_RUNNING && state != enums.WORKFLOW_EXECUTION_STATUS_COMPLETED {
		job.Verdict = event.Unanswered
		job.Reasons = []event.Reason{{Code: event.CodeWorkflowEnded, Verdict: event.Unanswered, Message: "Temporal ended the job: " + state.String()}}
	}
	return job, nil
}

// await gives the job's next ending, or its present one if it is not running.
func (s *session) await(ctx context.Context, job status) (status, error) {
	endings := job.Endings
	for pause := 50 * time.Millisecond; job.Verdict == event.Running; pause = min(pause*5/4, 5*time.Second) {
		now, err := s.status(ctx, job.Job)
		endedAgain := now.Endings > endings && now.Verdict != event.Running
		if err != nil || endedAgain || now.Verdict == event.Unanswered {
			return now, err
		}
		select {
		case <-ctx.Done():
			return job, fmt.Errorf("no longer waiting for %s, which goes on", job.Job)
		case <-time.After(pause):
		}
	}
	return job, nil
}

// follow prints each job once it has ended or parked, and exits by the worst verdict.
func (s *session) follow(cmd *cobra.Command, out printer, jobs ...status) error {
	var worst []event.Reason
	for _, job := range jobs {
		job, err := s.await(cmd.Context(), job)
		if err != nil {
			return err
		}
		if err := out.print(cmd, job); err != nil {
			return err
		}
		if job.Verdict != event.Accepted {
			worst = append(worst, event.Reason{Verdict: job.Verdict})
		}
	}
	return exit(event.Decide(worst).ExitCode())
}

// printer prints jobs, as text or as one line of JSON each.
type printer struct{ asJSON bool }

func (p *printer) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&p.asJSON, "json", false, "print one line of JSON for each job")
}

func (p printer) print(cmd *cobra.Command, jobs ...status) error {
	w := cmd.OutOrStdout()
	for _, job := range jobs {
		if p.asJSON {
			if err := json.NewEncoder(w).Encode(job); err != nil {
				return err
			}
			continue
		}
		fmt.Fprintln(w, safetext.Line(fmt.Sprintf("%s  %-11s  %s", job.Job, job.Verdict, job.Name)))
		for _, reason := range job.Reasons {
			fmt.Fprintln(w, "  "+safetext.Line(reason.Error()))
		}
		if job.Refusal != "" {
			fmt.Fprintln(w, "  the last decision was refused by "+safetext.Line(job.Refusal))
		}
	}
	return nil
}
