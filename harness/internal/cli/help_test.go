package cli

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
)

func commandsUnder(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		if !child.Hidden {
			all = append(all, commandsUnder(child)...)
		}
	}
	return all
}

func TestHelpFitsATerminal(t *testing.T) {
	t.Setenv("WIREGAUGE_DB", "") // it is shown as a default
	for _, cmd := range commandsUnder(newRoot()) {
		var help bytes.Buffer
		if code := Main(t.Context(), append(strings.Fields(cmd.CommandPath())[1:], "--help"), nil, &help, &help); code != 0 {
			t.Errorf("%s --help exits %d", cmd.CommandPath(), code)
		}
		for line := range strings.Lines(help.String()) {
			if len(strings.TrimSpace(line)) > 0 && len(line) > helpWidth+1 {
				t.Errorf("%s: this line is too long:\n%s", cmd.CommandPath(), line)
			}
		}
	}
}

func TestEveryCommandHasExamplesThatItTakes(t *testing.T) {
	for _, cmd := range commandsUnder(newRoot()) {
		examples := 0
		for line := range strings.Lines(strings.ReplaceAll(cmd.Example, "\\\n", "")) {
			if strings.HasPrefix(strings.TrimSpace(line), "#") {
				continue
			}
			words, err := shellquote.Split(line)
			if at := slices.Index(words, "wiregauge"); at >= 0 {
				examples++
				err = takes(words[at+1:])
			}
			if err != nil {
				t.Errorf("%s: %v", strings.TrimSpace(line), err)
			}
		}
		if examples == 0 {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	}
}

// takes checks a command line's flags and arguments, and runs nothing.
func takes(args []string) error {
	cmd, args, err := newRoot().Find(args)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(args); err != nil {
		return err
	}
	if cmd.HasSubCommands() {
		return cobra.NoArgs(cmd, cmd.Flags().Args())
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}
