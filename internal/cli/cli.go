// Package cli is the command line: one file a command, parsing and printing, no policy.
//
// commands.go lists the commands. Each turns its flags into a request, hands that to the package that does the
// work, and prints what comes back, as text or as JSON. cli.go turns the error that it returns into the exit code.
package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/runwarrant/runwarrant/internal/cli/early"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/interrupt"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/machine"
	"github.com/runwarrant/runwarrant/internal/matrix"
	"github.com/runwarrant/runwarrant/internal/safetext"
)

// exitUsage is the status of a wrong command line or an invalid contract: nothing ran.
const exitUsage = 2

// exitCodes is the part of the help that the commands with a verdict share.
const exitCodes = `Exit codes:
  0  accepted     started, answered, and passed independent verification
  1  rejected     the work failed verification
  2               wrong command line or invalid contract; nothing ran
  3  not_started  no sandbox, agent or key, failed set-up, or a policy refusal
  4  unanswered   the agent crashed, passed a limit, or was cancelled
  5  needs_human  parked until a person approves or denies it
  6  unverified   verification itself could not be done`

// readingExits is the same for the commands that only read a run.
const readingExits = `RUN is a run's id, its start or its last four characters, "last" (this
repository's newest), or the path of its folder.
Exits 0 whatever the verdict, and 2 if the run cannot be found or read.`

// exit ends the program with a status. Its cause, if it has one, is printed first.
type exit struct {
	code  int
	cause error
}

func (e exit) Error() string { return fmt.Sprintf("exit %d: %v", e.code, e.cause) }

// Main runs the program and does not return.
func Main() {
	job.Main()
	matrix.Main()
	os.Exit(execute())
}

func execute() (status int) {
	defer early.Discard()
	ctx := interrupt.Context(job.Interrupted, func() {
		// Beside the exit, since standard error may be what the command is stuck on.
		go fmt.Fprintln(os.Stderr, "\nrunwarrant: interrupted")
		time.Sleep(50 * time.Millisecond)
		os.Exit(event.Unanswered.ExitCode())
	})
	err := NewRoot().ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	end := exitFor(err)
	if end.cause != nil {
		fmt.Fprintln(os.Stderr, "runwarrant:", safetext.Block(end.cause.Error()))
	}
	return end.code
}

// exitFor gives an error its status: its own, its verdict's, or that of wrong use.
func exitFor(err error) exit {
	if end, ok := errors.AsType[exit](err); ok {
		return end
	}
	if reason, ok := errors.AsType[event.Reason](err); ok {
		return exit{code: event.Decide([]event.Reason{reason}).ExitCode(), cause: err}
	}
	return exit{code: exitUsage, cause: err}
}

// NewRoot is the whole command line.
func NewRoot() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "runwarrant",
		Short: "Run a coding agent under a contract, and prove the result",
		Long: `runwarrant hands a coding agent a job under a contract. The kernel holds the
agent to it, an independent verifier judges the result, and you get a small
change with signed evidence, or the reason why not.

` + exitCodes,
		Example: `  runwarrant demo                  see it work, with no key
  runwarrant init                  write a contract for this repository
  runwarrant run --task "Fix X"    run a job
  runwarrant apply last            put the verified change on a branch`,
		Version:       machine.VersionLine(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	addCommands(root)
	plainUsage(root)
	return root
}

// outliveReaders keeps a closed pipe, as after `| head`, from killing a job
// before its end. Unlike ignoring the signal, this is not inherited.
func outliveReaders() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

func printJSON(w io.Writer, v any) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}
