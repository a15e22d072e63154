package cli

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/lookup"
	"github.com/runwarrant/runwarrant/internal/remote"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/stage"
)

// exitNotRun is exec's one status of its own. Every other is the command's.
const exitNotRun = 125

func newExecCommand() *cobra.Command {
	var file, run string
	cmd := &cobra.Command{
		Use:   "exec [-f FILE] [--run RUN] -- CMD...",
		Short: "Run a command in the job's sandbox, and discard its changes",
		Long: `Run a command where the agent would run: on the pinned commit, with the
contract's grants, services and limits, and without the model. What it writes in
the workspace is thrown away. It needs no contract. In a terminal, no command
means a shell.

With --run, the tree is that run's, with the work so far if it is live. The
command then has no network, secret or outside write, unless -f names a contract
that grants them.

Exits as the command did, or 125 if it could not be run.`,
		Example: `  runwarrant exec -- go test ./...
  runwarrant exec -f review.yaml -- bash
  runwarrant exec --run last`,
		RunE: func(cmd *cobra.Command, args []string) error {
			command := stage.Command{File: file, Args: args, Stdout: os.Stdout, Stderr: os.Stderr}
			if !sandbox.InBackground(os.Stdin) {
				command.Stdin = os.Stdin
				command.Terminal = term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
			}
			if len(args) == 0 && !command.Terminal {
				return exit{code: exitNotRun, cause: errors.New("name a command, as in: runwarrant exec -- go test ./...; a shell needs a terminal")}
			}
			host, err := job.ThisHost()
			if err != nil {
				return exit{code: exitNotRun, cause: err}
			}
			command.Watch = remarks(os.Stderr)
			outliveReaders()
			ended, err := execIn(cmd, host, run, command)
			switch {
			case err != nil:
				return exit{code: exitNotRun, cause: err}
			case ended.Limit != "":
				return exit{code: ended.Code, cause: fmt.Errorf("the command passed limits.%s", ended.Limit)}
			}
			return exit{code: ended.Code}
		},
	}
	cmd.Flags().StringVarP(&file, "file", "f", "", "the contract `FILE` (default: the repository's warrant.yaml, if it has one)")
	cmd.Flags().StringVar(&run, "run", "", "start from the tree of this `RUN`")
	cmd.Flags().SetInterspersed(false)
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return exit{code: exitNotRun, cause: cmd.Root().FlagErrorFunc()(cmd, err)}
	})
	return cmd
}

func execIn(cmd *cobra.Command, host *job.Host, ref string, command stage.Command) (sandbox.Exit, error) {
	switch onRun := cmd.Flags().Changed("run"); {
	case onRun && cmd.Flags().Changed("on") && host.On() != "":
		return sandbox.Exit{}, errors.New("--run opens the tree on this machine, so it cannot go with --on")
	case onRun:
	case host.On() != "":
		return remote.Exec(cmd.Context(), host.Machine, command)
	default:
		return stage.Exec(cmd.Context(), host.Machine, command)
	}
	run, err := lookup.ToRead(cmd.Context(), host.Machine, ref)
	if err != nil {
		return sandbox.Exit{}, err
	}
	return host.ExecOn(cmd.Context(), run, command)
}

// remarks tells of the few events that a person needs beside a command's own output.
func remarks(w *os.File) func(event.Event) {
	var denied sync.Map // A browser or an installer tries the same host again and again.
	return func(e event.Event) {
		if e.Outcome == event.Denied {
			if _, again := denied.LoadOrStore([2]string{e.Subject, e.Fix}, true); again {
				return
			}
		}
		remark(w, e)
	}
}

func remark(w *os.File, e event.Event) {
	var text string
	onScreen := term.IsTerminal(int(w.Fd()))
	switch {
	case e.Outcome == event.Denied:
		text = fmt.Sprintf("denied %s: %s", e.Subject, e.Message)
		if e.Fix != "" {
			e.Fix = "to allow it: " + e.Fix
		}
	case e.Kind == event.KindNote:
		text = e.Message
	case e.Kind == event.KindProgress && onScreen:
		line := fmt.Sprintf("runwarrant: %s %s/%s", e.Message, e.Data["done"], e.Data["total"])
		if e.Data["done"] == e.Data["total"] {
			line = ""
		}
		fmt.Fprint(w, "\r\x1b[K", safetext.Line(line))
		return
	default:
		return
	}
	if e.Fix != "" {
		text += "; " + e.Fix
	}
	ending := "\n"
	if onScreen {
		ending = "\r\n" // The terminal may be raw.
	}
	fmt.Fprint(w, "runwarrant: ", safetext.Line(text), ending)
}
