package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/runwarrant/runwarrant/evidence"
	"github.com/runwarrant/runwarrant/internal/bundle"
	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/remote"
	"github.com/runwarrant/runwarrant/internal/report"
	"github.com/runwarrant/runwarrant/internal/store"
)

const bundleExits = "Exits 0 when done, 2 for wrong use, and 3 if policy refuses."

func newBundleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bundle",
		Short: "Release a tested configuration that contracts inherit",
		Long: `A bundle is a numbered, immutable record of everything about a job but its task:
the policy, the verifier, the agent's exact version and the managed settings.
A revision is promoted only once the matrix has passed for it. A contract with
"bundle: NAME" inherits the promoted revision, and may only narrow it.

` + bundleExits,
		Example: `  runwarrant bundle create team policy.yaml
  runwarrant matrix --bundle team@1
  runwarrant bundle promote team@1
  runwarrant bundle diff team@1 team@2
  runwarrant bundle promote team@2 --trial 10`,
	}
	cmd.AddCommand(newBundleCreate(), newBundlePromote(), newBundleRollback(), newBundleResume(),
		newBundleList(), newBundleDiff(), newBundleExport(), newBundleImport())
	for _, sub := range cmd.Commands() {
		sub.Long = cmp.Or(sub.Long, sub.Short+".") + "\n\n" + bundleExits
	}
	return cmd
}

// withHost makes a command's RunE of a function that needs the host.
func withHost(run func(cmd *cobra.Command, host *job.Host, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		host, err := job.ThisHost()
		if err != nil {
			return err
		}
		return run(cmd, host, args)
	}
}

// findRevision reads NAME@N, or the newest for NAME.
func findRevision(host *job.Host, text string) (*bundle.Revision, error) {
	ref, err := bundle.ParseRef(text)
	if err != nil {
		return nil, err
	}
	return host.Bundles().Revision(ref)
}

func newBundleCreate() *cobra.Command {
	var platforms []string
	cmd := &cobra.Command{
		Use: "create NAME FILE", Short: "Record a contract and this machine's agent as the next revision", Args: takes(2, 2),
		Example: "  runwarrant bundle create team policy.yaml",
		RunE: withHost(func(cmd *cobra.Command, host *job.Host, args []string) error {
			var far policy.AskRuntime
			if host.On() != "" {
				link, err := remote.Dial(cmd.Context(), host.Machine, host.On(), "", nil)
				if err != nil {
					return err
				}
				defer link.Close()
				far = link.Runtime
			}
			r, err := policy.CreateBundle(cmd.Context(), host.Machine, args[0], args[1], platforms, far)
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Created %s for %s.\nNext: runwarrant matrix --bundle %[1]s\n", r.Ref, strings.Join(r.Platforms, " and "))
			}
			return err
		}),
	}
	addOnFlag(cmd)
	cmd.Flags().StringSliceVar(&platforms, "platform", nil, "where it is to run, as `linux/amd64,linux/arm64`; by default, this machine's")
	return cmd
}

func newBundlePromote() *cobra.Command {
	var trialRuns int
	cmd := &cobra.Command{
		Use: "promote NAME@N", Short: "Put a revision in use, once its matrix has passed", Args: takes(1, 1),
		Example: "  runwarrant bundle promote team@2 --trial 10",
		RunE: withHost(func(cmd *cobra.Command, host *job.Host, args []string) error {
			r, err := findRevision(host, args[0])
			switch {
			case err != nil:
				return err
			case !strings.Contains(args[0], "@"):
				return fmt.Errorf("name the revision to promote; the newest is %s", r.Ref)
			case cmd.Flags().Changed("trial") && trialRuns < 1:
				return fmt.Errorf("--trial is %d; it must be 1 or more", trialRuns)
			}
			before, err := host.Bundles().Status(r.Name)
			if err == nil {
				err = host.Bundles().Promote(r, trialRuns)
			}
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			if trialRuns > 0 {
				fmt.Fprintf(out, "%s is on trial for the next %d low-risk runs.\nSee how they go: runwarrant bundle list %s\n", r.Ref, trialRuns, r.Name)
				return nil
			}
			fmt.Fprintf(out, "%s is promoted.\n", r.Ref)
			printTrial(out, before)
			return nil
		}),
	}
	cmd.Flags().IntVar(&trialRuns, "trial", 0, "give it only the next `N` low-risk runs")
	return cmd
}

func newBundleRollback() *cobra.Command {
	return &cobra.Command{
		Use: "rollback NAME", Short: "End a trial, or return to the revision promoted before", Args: takes(1, 1),
		Example: "  runwarrant bundle rollback team",
		RunE: withHost(func(cmd *cobra.Command, host *job.Host, args []string) error {
			name, err := contract.BundleName(args[0])
			if err != nil {
				return err
			}
			from, to, err := host.Bundles().Rollback(name)
			if err != nil {
				return err
			}
			now := "no revision is promoted"
			if to != 0 {
				now = fmt.Sprintf("%s@%d is promoted", name, to)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s@%d is out of use; %s.\n", name, from, now)
			return nil
		}),
	}
}

func newBundleResume() *cobra.Command {
	var note string
	cmd := &cobra.Command{
		Use: "resume NAME", Short: "Lift a suspension, once its cause is understood", Args: takes(1, 1),
		Example: "  runwarrant bundle resume team --note \"The disk was full\"",
		RunE: withHost(func(cmd *cobra.Command, host *job.Host, args []string) error {
			name, err := contract.BundleName(args[0])
			if err != nil {
				return err
			}
			lifted, err := host.Bundles().Resume(name, note)
			switch {
			case err != nil:
			case lifted == nil:
				fmt.Fprintf(cmd.OutOrStdout(), "Bundle %s is not suspended.\n", name)
			default:
				fmt.Fprintf(cmd.OutOrStdout(), "Bundle %s takes runs again.\n", name)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&note, "note", "", "what you found, for the bundle's history")
	return cmd
}

func newBundleExport() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use: "export NAME[@N] [FILE]", Short: "Write a revision and its signed results, for another machine", Args: takes(1, 2),
		Example: "  runwarrant bundle export team@2 team.json",
		RunE: withHost(func(cmd *cobra.Command, host *job.Host, args []string) error {
			r, err := findRevision(host, args[0])
			if err != nil {
				return err
			}
			data, err := host.Bundles().Export(r)
			if err != nil {
				return err
			}
			if file := cmp.Or(strings.Join(args[1:], ""), output); file != "-" {
				return renameio.WriteFile(file, data, 0o600)
			}
			_, err = cmd.OutOrStdout().Write(data)
			return err
		}),
	}
	cmd.Flags().StringVarP(&output, "output", "o", "-", "the `FILE` to write; - is standard output")
	return cmd
}

func newBundleImport() *cobra.Command {
	var keyFiles []string
	cmd := &cobra.Command{
		Use: "import [FILE]", Short: "Store an exported revision and its results; it promotes nothing", Args: takes(0, 1),
		Example: "  runwarrant bundle import team.json --key laptop.pub",
		RunE: withHost(func(cmd *cobra.Command, host *job.Host, args []string) error {
			var keys []evidence.PublicKey
			for _, path := range keyFiles {
				more, err := store.ReadPublicKeys(path)
				if err != nil {
					return err
				}
				keys = append(keys, more...)
			}
			name, from := "standard input", cmd.InOrStdin()
			if len(args) == 1 && args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				name, from = args[0], file
			} else if len(args) == 0 && atTerminal() {
				return errors.New("name the file that `runwarrant bundle export` wrote")
			}
			r, untrusted, err := host.Bundles().Import(from, keys)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			printImported(cmd.OutOrStdout(), r, host.Bundles().PlatformResults(r), untrusted)
			return nil
		}),
	}
	cmd.Flags().StringArrayVar(&keyFiles, "key", nil, "trust the public key in the file `PUB` for this bundle's matrix results")
	return cmd
}

func printImported(w io.Writer, r *bundle.Revision, platforms []bundle.PlatformResult, untrusted int) {
	fmt.Fprintf(w, "Imported %s.\n", r.Ref)
	report.Rows(w, [][]string{{"matrix", matrixText(platforms)}})
	if untrusted > 0 {
		fmt.Fprintf(w, "%d of its matrix results were left out: no trusted key signed them as they stand.\n"+
			"Get the signer's public key with `runwarrant key` there, and import again with --key PUB.\n", untrusted)
	}
}
