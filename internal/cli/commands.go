package cli

import "github.com/spf13/cobra"

type listedCommand struct {
	group, name string
	build       func() *cobra.Command
}

// commands are in the order that help shows them.
func commands() []listedCommand {
	return []listedCommand{
		{"Start", "demo", newDemoCommand},
		{"Start", "init", newInitCommand},
		{"Start", "check", newCheckCommand},
		{"Start", "doctor", newDoctorCommand},

		{"Run", "run", newRunCommand},
		{"Run", "revise", newReviseCommand},
		{"Run", "resume", newResumeCommand},
		{"Run", "verify", newVerifyCommand},
		{"Run", "exec", newExecCommand},

		{"Read", "list", newListCommand},
		{"Read", "show", newShowCommand},
		{"Read", "diff", newDiffCommand},
		{"Read", "logs", newLogsCommand},
		{"Read", "audit", newAuditCommand},
		{"Read", "export", newExportCommand},
		{"Read", "key", newKeyCommand},

		{"Decide", "approve", newApproveCommand},
		{"Decide", "deny", newDenyCommand},
		{"Decide", "cancel", newCancelCommand},
		{"Decide", "trust", newTrustCommand},
		{"Decide", "apply", newApplyCommand},

		{"Maintain", "matrix", newMatrixCommand},
		{"Maintain", "bundle", newBundleCommand},
		{"Maintain", "gc", newGCCommand},
		{"Maintain", "schema", newSchemaCommand},
	}
}

// addCommands adds the command that the arguments start with, or else all of them.
func addCommands(root *cobra.Command, args []string) {
	listed := commands()
	for _, c := range listed {
		if len(args) > 0 && args[0] == c.name {
			listed = []listedCommand{c}
		}
	}
	for _, c := range listed {
		if !root.ContainsGroup(c.group) {
			root.AddGroup(&cobra.Group{ID: c.group, Title: c.group + ":"})
		}
		command := c.build()
		command.GroupID = c.group
		root.AddCommand(command)
	}
}
