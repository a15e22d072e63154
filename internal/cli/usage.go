package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// plainUsage fits the help to 80 columns, and puts cobra's own errors in words that say what to type.
func plainUsage(root *cobra.Command) {
	root.SetUsageFunc(wrapFlags(root.UsageFunc()))
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		problem, _, _ := strings.Cut(err.Error(), ": strconv.")
		return fmt.Errorf("%s; see `%s --help`", problem, cmd.CommandPath())
	})
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch {
		case cmd.Name() == "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error { _, _, err := root.Find(topic); return err }
		case cmd.HasSubCommands():
			cmd.Args = knownSubcommand
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
}

// wrapFlags does without a usage template, which would make the linker keep every method of the program.
func wrapFlags(usage func(*cobra.Command) error) func(*cobra.Command) error {
	return func(cmd *cobra.Command) error {
		var text strings.Builder
		out := cmd.OutOrStderr()
		cmd.SetOut(&text)
		err := usage(cmd)
		cmd.SetOut(out)
		flags := cmd.LocalFlags()
		fmt.Fprint(out, strings.Replace(text.String(), flags.FlagUsages(), flags.FlagUsagesWrapped(80), 1))
		return err
	}
}

func knownSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	return fmt.Errorf("`%s` has no %q; choose one of %s", cmd.CommandPath(), args[0], strings.Join(names, ", "))
}

// takes is the rule for a command with that many arguments.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		usage := fmt.Sprintf("usage: %s; see `%s --help`", cmd.Parent().CommandPath()+" "+cmd.Use, cmd.CommandPath())
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; %s", usage)
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q; %s", args[most], usage)
		}
		return nil
	}
}

// exclusive lets a command take at most one of these flags.
func exclusive(cmd *cobra.Command, flags ...string) {
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if given := slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return !cmd.Flags().Changed(flag) }); len(given) > 1 {
			return fmt.Errorf("give only one of --%s", strings.Join(given, " and --"))
		}
		return nil
	}
}
