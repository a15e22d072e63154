package cli

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/report"
	"github.com/runwarrant/runwarrant/internal/safetext"
)

func newCheckCommand() *cobra.Command {
	var (
		asJSON bool
		bundle string
		set    []string
	)
	cmd := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Validate a contract, and explain what its job could do",
		Long: `Validate a contract, then explain what a job under it could read, write and
reach, what holds it to that, and its risk. No agent starts, and no key or task
is needed. FILE is warrant.yaml at the repository's root by default.

Exit codes:
  0  the contract is valid
  2  it is invalid
  3  it is valid, but policy would keep its job from starting`,
		Example: `  runwarrant check
  runwarrant check migrate.yaml --json | jq .risk.tier`,
		Args: takes(0, 1),
		RunE: withHost(func(cmd *cobra.Command, host *job.Host, files []string) error {
			e, err := policy.Explain(cmd.Context(), host.Machine, strings.Join(files, ""), bundle, set)
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(cmd.OutOrStdout(), e)
			} else {
				printExplanation(cmd.OutOrStdout(), e)
			}
			if err == nil && !e.Admitted {
				return exit{code: event.NotStarted.ExitCode()}
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the explanation as JSON")
	cmd.Flags().StringVar(&bundle, "bundle", "", "explain the contract under the promoted revision of bundle `NAME`")
	addSetFlag(cmd, &set)
	return cmd
}

func printExplanation(w io.Writer, e *policy.Explanation) {
	report.Heading(w, "Job")
	report.Rows(w, jobRows(e))
	for _, strength := range []struct {
		is    event.Strength
		title string
	}{
		{event.Enforced, "Enforced by the kernel or a gateway"},
		{event.Polled, "Polled, so it can be overshot"},
		{event.Verified, "Verified afterwards"},
		{event.AgentsOwn, "The agent's own, so only as strong as the agent makes them"},
	} {
		var rows [][]string
		for _, control := range e.Controls {
			if control.Strength == strength.is {
				rows = append(rows, []string{control.Name, control.Detail})
			}
		}
		report.Section(w, strength.title, rows)
	}
	report.Section(w, "Stages", stageRows(e.Stages))
	report.Section(w, "The four ways it acts", wayRows(e.Ways))
	report.Section(w, "Risk: "+e.Risk.Tier, riskRows(e))
	printKnowledge(w, e)
	if len(e.Grants) > 0 {
		fmt.Fprintln(w)
		report.Heading(w, "What it needs your trust for")
		printGrants(w, e.Grants)
	}
	printEnding(w, e)
}

func jobRows(e *policy.Explanation) [][]string {
	c := e.Policy
	title, _, _ := strings.Cut(strings.TrimSpace(c.Task), "\n")
	rows := [][]string{
		{"task", cmp.Or(safetext.Clip(title, 200), "none yet; give it with --task")},
		{"agent", strings.TrimSpace(c.Agent.Kind + " " + cmp.Or(c.Agent.Model, strings.Join(c.Agent.Command, " ")))},
		{"revision", c.Revision + " of " + cmp.Or(c.Repo, e.Repo, "the repository in which it is run")},
	}
	if c.Source.Bundle != "" {
		rows = append(rows, []string{"bundle", c.Source.Bundle})
	}
	if c.Setup != nil {
		rows = append(rows, []string{"setup", strings.TrimSpace(c.Setup.Run)})
	}
	return rows
}

func stageRows(stages []policy.StageRow) [][]string {
	cell := func(items []string) string {
		if text := strings.Join(items, ", "); len(text) <= 24 {
			return cmp.Or(text, "-")
		}
		if len(items) == 1 {
			return safetext.Clip(items[0], 24)
		}
		return strconv.Itoa(len(items)) + " listed"
	}
	rows := [][]string{{"", "workspace", "host writes", "network", "secrets", "model", "MCP"}}
	for _, s := range stages {
		model := "-"
		if s.Model {
			model = "yes"
		}
		rows = append(rows, []string{s.Name, s.Workspace, cell(s.Write), cell(s.Network), cell(s.Secrets), model, cell(s.MCP)})
	}
	return rows
}

func wayRows(ways []policy.Way) (rows [][]string) {
	for _, way := range ways {
		if way.Identity == "" {
			rows = append(rows, []string{way.Name, "none: " + way.StoppedBy})
			continue
		}
		rows = append(rows, []string{way.Name, "write " + way.Writes}, []string{"", "as " + way.Identity + "; stopped by " + way.StoppedBy})
	}
	return rows
}

func riskRows(e *policy.Explanation) (rows [][]string) {
	for i, reason := range e.Risk.Reasons {
		rows = append(rows, []string{map[int]string{0: "because"}[i], reason})
	}
	for _, leg := range e.Risk.Legs.All() {
		answer := "no"
		if len(leg.Causes) > 0 {
			answer = "yes: " + leg.Facts()
		}
		rows = append(rows, []string{leg.Name, answer})
	}
	for _, note := range e.Notes {
		rows = append(rows, []string{"note", note.Message})
	}
	return rows
}

func printEnding(w io.Writer, e *policy.Explanation) {
	name := filepath.Base(e.Policy.Source.Path)
	fmt.Fprintln(w)
	switch {
	case !e.Admitted:
		report.Heading(w, name+" is valid, but its job would not start:")
	case len(e.Pending) > 0:
		report.Heading(w, name+" is valid. Before its job can start:")
	default:
		report.Heading(w, name+" is valid.")
	}
	var rows [][]string
	for _, reason := range append(e.Refusals, e.Pending...) {
		rows = append(rows, []string{"-", reason.Message})
		if reason.Fix != "" {
			rows = append(rows, []string{"", "Fix: " + reason.Fix})
		}
	}
	report.Rows(w, rows)
}
