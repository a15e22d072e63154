package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/runwarrant/runwarrant/evidence"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/matrix"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/store"
)

// auditOutput is what audit --json prints.
type auditOutput struct {
	Passed    bool           `json:"passed"`
	Error     string         `json:"error,omitempty"`
	Evidence  string         `json:"evidence,omitempty"`
	Key       string         `json:"key,omitempty"`
	Files     int            `json:"files,omitempty"`
	Envelopes int            `json:"envelopes,omitempty"`
	LeftOut   []string       `json:"left_out,omitempty"`
	Run       *evidence.Run  `json:"run,omitempty"`
	Matrix    *matrix.Report `json:"matrix,omitempty"`

	audited *evidence.Audited
}

func newAuditCommand() *cobra.Command {
	var keyFiles []string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "audit RUN|DIR",
		Short: "Check a run's signature and hashes, offline",
		Long: `Check that a run was signed by a trusted key, and that no file was added,
removed or altered since. Without --key, the trusted keys are this machine's own
and those in keys/trusted under the state folder. DIR may also be the folder of
a matrix's result.

It exits 0 if the run is as it was signed, whatever its verdict, and 1 if not.`,
		Example: `  runwarrant audit last
  runwarrant audit ./run --key worker1.pub --key worker2.pub`,
		Args:              oneRun,
		ValidArgsFunction: completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			out, err := audit(args[0], keyFiles)
			if err != nil {
				if asJSON {
					_ = printJSON(cmd.OutOrStdout(), auditOutput{Error: err.Error()})
				}
				return exit{code: 1, cause: fmt.Errorf("the audit failed: %w", err)}
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), out)
			}
			if out.Matrix == nil {
				printAudit(cmd.OutOrStdout(), out.audited)
				return nil
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Audit passed: this matrix is as it was signed, by the key %s.\n", out.Key)
			printMatrix(cmd.OutOrStdout(), out.Matrix)
			return nil
		},
	}
	cmd.Flags().StringArrayVar(&keyFiles, "key", nil, "trust only the public keys in this `file`; repeat it for several")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the outcome and the signed facts as JSON")
	return cmd
}

func audit(ref string, keyFiles []string) (*auditOutput, error) {
	s, err := openStore()
	if err != nil {
		return nil, err
	}
	var keys []evidence.PublicKey
	if len(keyFiles) == 0 {
		if keys, err = s.TrustedKeys(); err != nil {
			return nil, err
		}
	}
	for _, file := range keyFiles {
		more, err := store.ReadPublicKeys(file)
		if err != nil {
			return nil, err
		}
		keys = append(keys, more...)
	}
	var audited *evidence.Audited
	dir, isFolder := namedFolder(s, ref)
	if _, absent := os.Lstat(filepath.Join(dir, matrix.EnvelopeFile)); isFolder && absent == nil {
		var signed *evidence.Signed[matrix.Report]
		if signed, err = matrix.Audit(dir, keys...); err == nil {
			return &auditOutput{Passed: true, Evidence: signed.Digest, Key: signed.Key.ID(), Files: len(signed.Subject), Matrix: &signed.Predicate}, nil
		}
	} else if isFolder {
		audited, err = evidence.Audit(dir, keys...)
	} else {
		var run *store.Run
		if run, err = findRun(s, ref); err == nil {
			audited, err = run.Audit(keys)
		}
	}
	if errors.Is(err, evidence.ErrUntrusted) {
		err = fmt.Errorf("%w; if another machine signed it, give --key what `runwarrant key` prints there", err)
	}
	if err != nil {
		return nil, err
	}
	return &auditOutput{
		Passed: true, Evidence: audited.Digest, Key: audited.Key.ID(), Files: audited.Files,
		Envelopes: len(audited.Earlier) + 1, LeftOut: audited.LeftOut, Run: &audited.Predicate, audited: audited,
	}, nil
}

func printAudit(w io.Writer, a *evidence.Audited) {
	row := func(label, value string) {
		if value != "" {
			fmt.Fprintf(w, "  %-9s %s\n", label, safetext.Line(value))
		}
	}
	run := a.Predicate
	fmt.Fprintf(w, "Audit passed: run %s is as it was signed.\n", safetext.Line(run.ID))
	row("verdict", run.Verdict)
	row("revision", run.Revision)
	row("tree", run.Tree)
	if p := run.Proof; p != nil {
		row("lines", fmt.Sprintf("%d changed: %d held, %d only run, %d never run, %d untried", p.Lines, p.Held, p.Run, p.Unseen, p.Untried))
	}
	for _, d := range run.Doubts {
		row("doubt", signedDoubt(d))
	}
	row("files", fmt.Sprint(a.Files))
	if a.LeftOut != nil {
		row("left out", "the "+strings.Join(a.LeftOut, " and the ")+", which this copy does not have")
	}
	row("key", a.Key.ID())
	row("evidence", a.Digest)
	for _, earlier := range a.Earlier {
		row("earlier", earlier.Digest+" "+earlier.Predicate.Verdict)
	}
}

func signedDoubt(d evidence.Doubt) string {
	text := d.Code
	if d.Path != "" {
		text += " in " + event.Doubt{Path: d.Path, Line: d.Line}.Place()
	}
	if d.Grave {
		text += " (grave)"
	}
	return text
}
