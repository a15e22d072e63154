package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/runwarrant/runwarrant/internal/bundle"
	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/report"
	"github.com/runwarrant/runwarrant/internal/safetext"
)

func newBundleList() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list [NAME]", Short: "Show revisions, what is promoted, and how a trial went", Args: takes(0, 1),
		Example: "  runwarrant bundle list team",
		RunE: withHost(func(cmd *cobra.Command, host *job.Host, args []string) error {
			names, err := host.Bundles().Names()
			if len(args) == 1 {
				names = []string{""}
				names[0], err = contract.BundleName(args[0])
			}
			if err != nil {
				return err
			}
			statuses := make([]*bundle.Status, len(names))
			for i, name := range names {
				if statuses[i], err = host.Bundles().Status(name); err != nil {
					return err
				}
			}
			out := cmd.OutOrStdout()
			if asJSON {
				return printJSON(out, statuses)
			}
			if len(statuses) == 0 {
				fmt.Fprintln(out, "There are no bundles yet. Make one with: runwarrant bundle create NAME FILE")
			}
			for i, status := range statuses {
				if i > 0 {
					fmt.Fprintln(out)
				}
				printStatus(out, status, len(args) == 1)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print an array of bundles as JSON")
	return cmd
}

func printStatus(w io.Writer, s *bundle.Status, withHistory bool) {
	report.Heading(w, s.Name)
	var rows [][]string
	for _, r := range s.Revisions {
		name, use := bundle.Ref{Name: s.Name, Number: r.Number}.String(), "-"
		switch {
		case r.Fault != "":
			rows = append(rows, []string{name, "damaged", r.Fault})
			continue
		case s.Suspended != nil && s.Suspended.Number == r.Number:
			use = "suspended"
		case s.Promoted == r.Number:
			use = "promoted"
		case s.Trial != nil && s.Trial.Tried.Number == r.Number:
			use = fmt.Sprintf("trial %d/%d", s.Trial.Taken, s.Trial.Runs)
		}
		rows = append(rows, []string{name, use, r.Created.Local().Format(time.DateOnly), strings.TrimSpace(r.Agent + " " + r.Version), "matrix: " + matrixText(r.Matrix)})
	}
	report.Rows(w, rows)
	if stop := s.Suspended; stop != nil {
		rows = [][]string{{stop.Condition, stop.Detail}, {"next", "find the cause, then: runwarrant bundle resume " + s.Name + " --note TEXT"}}
		if stop.Run != "" {
			rows = append(rows, []string{"run", stop.Run})
		}
		report.Section(w, "Suspended: no run starts under "+s.Name, rows)
	}
	printTrial(w, s)
	if withHistory {
		rows = nil
		for _, a := range s.History {
			rows = append(rows, []string{a.At.Local().Format(time.DateTime), a.Action, "@" + strconv.Itoa(a.Number), a.By, a.Note})
		}
		report.Section(w, "History", rows)
	}
}

func matrixText(platforms []bundle.PlatformResult) string {
	parts := make([]string, len(platforms))
	for i, tested := range platforms {
		parts[i] = tested.Platform + " " + tested.Detail
		if tested.Passed {
			parts[i] += "passed"
		}
	}
	return strings.Join(parts, "; ")
}

func printTrial(w io.Writer, s *bundle.Status) {
	if s.Trial == nil {
		return
	}
	rows := [][]string{{"", "runs", "attempts", "tokens", "cost", "agent time", "verdicts"}}
	for _, t := range []bundle.Tally{s.Trial.Tried, s.Trial.Promoted} {
		if t.Number == 0 {
			continue
		}
		var verdicts []string
		for _, verdict := range event.Verdicts {
			if n := t.Verdicts[verdict]; n > 0 {
				verdicts = append([]string{fmt.Sprintf("%d %s", n, verdict)}, verdicts...)
			}
		}
		rows = append(rows, []string{
			bundle.Ref{Name: s.Name, Number: t.Number}.String(), strconv.Itoa(t.Runs), fmt.Sprintf("%.1f", t.MeanAttempts),
			fmt.Sprintf("%.0f", t.MeanTokens), fmt.Sprintf("$%.2f", t.MeanCostUSD), fmt.Sprintf("%.0fs", t.MeanSeconds), strings.Join(verdicts, ", "),
		})
	}
	report.Section(w, fmt.Sprintf("Trial: %d of %d runs taken. Means for a low-risk run:", s.Trial.Taken, s.Trial.Runs), rows)
}

func newBundleDiff() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "diff NAME[@N] [NAME@N]",
		Short: "Show what changed between two revisions, and what widened",
		Long: `Show what changed from the first revision to the second. With one revision, or
with a bundle's name for its newest, the first is the promoted one, or else the
one before it.`,
		Example: "  runwarrant bundle diff team@1 team@2",
		Args:    takes(1, 2),
		RunE: withHost(func(cmd *cobra.Command, host *job.Host, args []string) error {
			old, next, err := revisionsToCompare(host, args)
			if err != nil {
				return err
			}
			changes := bundle.Diff(old, next)
			if asJSON {
				return printJSON(cmd.OutOrStdout(), map[string]any{"from": old.String(), "to": next.String(), "changes": append([]bundle.Change{}, changes...)})
			}
			printChanges(cmd.OutOrStdout(), old.Ref, next.Ref, changes)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the changes as JSON")
	return cmd
}

func revisionsToCompare(host *job.Host, args []string) (old, next *bundle.Revision, err error) {
	if next, err = findRevision(host, args[len(args)-1]); err != nil {
		return nil, nil, err
	}
	if len(args) == 2 {
		old, err = findRevision(host, args[0])
		return old, next, err
	}
	status, err := host.Bundles().Status(next.Name)
	if err != nil {
		return nil, nil, err
	}
	from := status.Promoted
	if from == 0 || from == next.Number {
		from = 0
		for _, r := range status.Revisions {
			if r.Number < next.Number {
				from = r.Number
			}
		}
	}
	if from == 0 {
		return nil, nil, fmt.Errorf("%s has no revision before it to compare with; name two", next.Ref)
	}
	old, err = host.Bundles().Revision(bundle.Ref{Name: next.Name, Number: from})
	return old, next, err
}

func printChanges(w io.Writer, old, next bundle.Ref, changes []bundle.Change) {
	groups := map[bool][][]string{}
	for _, c := range changes {
		shown := func(value string) string { return safetext.Clip(bundle.Short(value), 120) }
		groups[c.Widened] = append(groups[c.Widened], []string{c.Key, shown(c.Old) + " -> " + shown(c.New)})
	}
	switch {
	case len(changes) == 0:
		fmt.Fprintf(w, "%s and %s do not differ.\n", old, next)
	case groups[true] == nil:
		fmt.Fprintf(w, "From %s to %s, nothing widens.\n", old, next)
	default:
		fmt.Fprintf(w, "From %s to %s:\n", old, next)
	}
	report.Section(w, "Widened, or not known to be narrower", groups[true])
	report.Section(w, "Narrowed or otherwise changed", groups[false])
}
