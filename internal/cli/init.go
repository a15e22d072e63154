package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/safetext"
)

// failureLines is how much of a failed check's output init shows.
const failureLines = 12

func newInitCommand() *cobra.Command {
	var req job.InitRequest
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a contract for this project, and try its checks",
		Long: `Read the committed files, find the checks that the project uses, try each in the
sandbox, and write warrant.yaml at the repository's root. Dependencies that are
not installed get a setup section, which may reach your own package registry.

Exits 0 if the checks run, even if they fail already; 2 if nothing was written;
3 if the contract was written but its checks cannot run.`,
		Example: `  runwarrant init
  runwarrant init --check 'sh scripts/verify.sh'`,
		Args: takes(0, 0),
		RunE: withHost(func(cmd *cobra.Command, host *job.Host, _ []string) error {
			host.Watch = remarks(os.Stderr)
			done, err := host.Init(cmd.Context(), req)
			if err != nil {
				return err
			}
			if !printInit(cmd.OutOrStdout(), done) {
				return exit{code: event.NotStarted.ExitCode(), cause: done.Unproven}
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&req.Force, "force", false, "replace a warrant.yaml that is there")
	cmd.Flags().StringArrayVar(&req.Checks, "check", nil, "use this `COMMAND` as a check, in place of those found (repeatable)")
	return cmd
}

// printInit reports whether the contract is ready for a job.
func printInit(w io.Writer, done *job.Initialized) (ready bool) {
	found := ""
	if len(done.Found) > 0 {
		found = " for " + strings.Join(done.Found, ", ")
	}
	fmt.Fprintf(w, "Wrote %s%s.\n", safetext.Line(done.Path), found)
	ready = done.Unproven == nil
	for _, proof := range done.Proofs {
		verdict := "passes in the sandbox (" + proof.Duration.Round(100*time.Millisecond).String() + ")"
		switch {
		case proof.Passed:
		case proof.LeftOut:
			verdict = "fails already (" + proof.Ending + "), so it is left out"
		case proof.Ran:
			verdict = "runs in the sandbox, but already fails on this revision (" + proof.Ending + ")"
		default:
			ready, verdict = false, "cannot run: a program that it needs is missing ("+proof.Ending+")"
		}
		fmt.Fprintf(w, "  %s: %s\n    %s\n", proof.Name, safetext.Line(proof.Command), verdict)
		if lines := strings.Split(strings.TrimSpace(proof.Output), "\n"); !proof.Passed && !proof.LeftOut && lines[0] != "" {
			for _, line := range lines[max(len(lines)-failureLines, 0):] {
				fmt.Fprintln(w, "    |", safetext.Block(line))
			}
		}
	}
	if len(done.Trusted) > 0 {
		fmt.Fprintln(w, "\nIt is trusted as it stands, with:")
		printGrants(w, done.Trusted)
	}
	if ready {
		fmt.Fprintln(w, "\nNext: runwarrant run --task \"...\"")
	} else {
		fmt.Fprintln(w, "\nThe checks are not proven. Mend the cause, then: runwarrant init --force")
	}
	return ready
}
