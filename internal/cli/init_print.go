package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/runwarrant/runwarrant/internal/detect"
	"github.com/runwarrant/runwarrant/internal/onboard"
	"github.com/runwarrant/runwarrant/internal/phrase"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

const (
	// failureLines is how much of a failed command's output init shows.
	failureLines = 12
	// namedByInit is how many tests or files it names in one list.
	namedByInit = 10
)

// printInit reports whether the contract's checks can run.
func printInit(w io.Writer, done *onboard.Initialized) (ready bool) {
	found := ""
	if len(done.Found) > 0 {
		found = " for " + strings.Join(done.Found, ", ")
	}
	fmt.Fprintf(w, "Wrote %s%s.\n", safetext.Line(done.Path), found)
	ready = done.NotTried == nil
	for _, tryout := range done.Tryouts {
		printTryout(w, tryout)
		ready = ready && (tryout.Ran || tryout.LeftOut)
	}
	if done.Borrows != "" {
		why, output, _ := strings.Cut(done.Borrows, "\n")
		fmt.Fprintf(w, "\nIt relies on what you have installed, so a change to the dependencies may be unverified.\nA fresh install was tried, but %s\n", safetext.Line(why))
		printFailure(w, output)
	}
	printOffers(w, done)
	if len(done.Trusted) > 0 {
		fmt.Fprintln(w, "\nIt is trusted as it stands, with:")
		printGrants(w, done.Trusted)
	}
	switch {
	case slices.ContainsFunc(done.Tryouts, func(tryout onboard.Tryout) bool { return len(tryout.Wants) > 0 && !tryout.Passed }):
		fmt.Fprintln(w, "\nNext: add sandbox.include to the contract, then: runwarrant trust")
	case ready:
		fmt.Fprintln(w, "\nNext: runwarrant run --task \"...\"")
		if len(done.Registries) > 0 {
			fmt.Fprintf(w, "If the task needs a new dependency from %s, add --add-deps.\n", phrase.Or(done.Registries))
		}
	default:
		fmt.Fprintln(w, "\nThe checks are not proven. Mend the cause, then: runwarrant init --force")
	}
	return ready
}

func printTryout(w io.Writer, tryout onboard.Tryout) {
	fmt.Fprintf(w, "  %s: %s\n    %s\n", tryout.Name, safetext.Line(tryout.Command), safetext.Line(tryoutVerdict(tryout)))
	if !tryout.Passed && !tryout.LeftOut {
		printFailure(w, tryout.Output)
	}
	switch {
	case tryout.Outside != nil:
		printComparison(w, tryout)
	case len(tryout.Skipped) > 0:
		printTests(w, "These tests are skipped. `runwarrant init --force --compare` shows whether they run outside:", tryout.Skipped)
	}
}

func tryoutVerdict(tryout onboard.Tryout) string {
	wants := "for want of an ignored file: " + phrase.Few(tryout.Wants, namedByInit)
	switch {
	case tryout.Passed && len(tryout.Wants) > 0:
		return "passes in the sandbox, but skips tests " + wants
	case tryout.Passed:
		return "passes in the sandbox (" + tryout.Duration.Round(100*time.Millisecond).String() + ")"
	case tryout.FailsAnyway:
		return "fails in the sandbox (" + tryout.Ending + "), partly " + wants
	case len(tryout.Wants) > 0:
		return "fails in the sandbox (" + tryout.Ending + ") " + wants
	case tryout.LeftOut && !tryout.Ran:
		return "is not installed, so it is left out"
	case tryout.LeftOut:
		return "fails already (" + tryout.Ending + "), so it is left out"
	case !tryout.Ran:
		return "cannot run: a program that it needs is missing (" + tryout.Ending + ")"
	case tryout.Outside != nil && tryout.Outside.Passed:
		return "fails only in the sandbox (" + tryout.Ending + ")"
	}
	return "runs in the sandbox, but already fails on this revision (" + tryout.Ending + ")"
}

func printComparison(w io.Writer, tryout onboard.Tryout) {
	outside := tryout.Outside
	printTests(w, "These tests run outside, and are skipped in the sandbox:", outside.SkipInside)
	printTests(w, "These tests pass outside, and fail in the sandbox:", outside.FailInside)
	switch {
	case !outside.Ran:
		fmt.Fprintf(w, "    cannot run in your checkout (%s), so nothing was compared\n", outside.Ending)
	case len(outside.SkipInside)+len(outside.FailInside) > 0 || outside.Passed && !tryout.Passed:
		fmt.Fprintln(w, "    Give the check what they use outside: `services` or its own `network` for a server, `sandbox.env` for a")
		fmt.Fprintln(w, "    variable, `sandbox.read` for a file, or `sockets: [PATH]` for a container engine, which is usually root on the host.")
	case outside.Passed == tryout.Passed:
		fmt.Fprintln(w, "    does the same outside")
	default:
		fmt.Fprintf(w, "    fails in your checkout (%s)\n", outside.Ending)
	}
}

func printTests(w io.Writer, heading string, names []string) {
	if len(names) == 0 {
		return
	}
	fmt.Fprintln(w, "   ", heading)
	for _, name := range names[:min(len(names), namedByInit)] {
		fmt.Fprintln(w, "     ", safetext.Line(name))
	}
	if len(names) > namedByInit {
		fmt.Fprintf(w, "      and %d more\n", len(names)-namedByInit)
	}
}

var errorLine = textmatch.Pattern(`(?i)error\b|not found|no such file|cannot find|panic:`)

// printFailure shows the end of a command's output, and its first error if a runner's summary has pushed that out.
func printFailure(w io.Writer, output string) {
	output = strings.TrimSpace(output)
	if output == "" {
		return
	}
	lines := strings.Split(output, "\n")
	start := max(len(lines)-failureLines, 0)
	shown := lines[start:]
	if first := slices.IndexFunc(lines[:start], errorLine().MatchString); first >= 0 {
		shown = append([]string{lines[first], "..."}, shown...)
	}
	for _, line := range shown {
		fmt.Fprintln(w, "    |", safetext.Block(line))
	}
}

func printOffers(w io.Writer, done *onboard.Initialized) {
	offer := func(why, key string, paths []string) {
		if len(paths) > namedByInit {
			fmt.Fprintf(w, "\n%s\n  sandbox.%s, whose %d paths stand in the contract as a comment\n", why, key, len(paths))
		} else if len(paths) > 0 {
			fmt.Fprintf(w, "\n%s\n  sandbox:\n    %s: %s\n", why, key, safetext.Line(detect.List(paths)))
		}
	}
	if slices.ContainsFunc(done.Tryouts, func(tryout onboard.Tryout) bool { return len(tryout.Wants) > 0 }) {
		offer("A job has no ignored files. If a command makes these from the sources, put it in setup.run.\nOtherwise, if the agent may read them, add:", "include", done.Include)
	} else {
		offer(".worktreeinclude lists ignored files, which a job does not have. If the agent may read them, add:", "include", done.Include)
	}
	offer("Some tracked files look like credentials, and the agent can read them. To hide them, add:", "hide", done.Hide)
}
