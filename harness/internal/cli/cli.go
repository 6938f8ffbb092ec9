// Package cli is the wiregauge command line: one file a command, each of which
// reads flags, calls the package that does the work, and prints.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
)

// exitError ends the program with a status other than that of bad usage,
// which is what any other error gets.
type exitError struct {
	code int
	err  error // nil where the cause has been printed
}

func (e exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit status %d", e.code)
	}
	return e.err.Error()
}

func (e exitError) Unwrap() error { return e.err }

// exit turns a status whose cause has been printed into a command's result.
func exit(code int) error {
	if code == result.ExitOK {
		return nil
	}
	return exitError{code: code}
}

// Main runs the command line and gives the exit status.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	secret.LearnCommand(args)
	stdout, stderr = secret.Writer{To: stdout}, secret.Writer{To: stderr}
	root := newRoot()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := clearReports(root, args)
	if err == nil {
		err = root.ExecuteContext(ctx)
	}
	if err == nil {
		return result.ExitOK
	}
	ended := exitError{code: result.ExitUsage, err: err}
	errors.As(err, &ended)
	if ended.err != nil {
		fmt.Fprintf(stderr, "wiregauge: %v\n", err)
	}
	return ended.code
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "wiregauge",
		Short: "A performance gate for communication software",
		Long: `wiregauge fails a pull request that makes communication software slower, and
says why. It also finds the slow host or link of a cluster.

Where to start:
  to gate a project     run 'wiregauge init' in its repository
  to see it work        run 'wiregauge check', which needs no set-up
  to check a cluster    see 'wiregauge fabric run --help'
  to read the manual    open share/wiregauge/README.md in the installation

` + exitStatusHelp + `

` + environmentHelp,
		Example: `  # Write a suite and a CI job for this repository.
  wiregauge init

  # Compare the working tree with the last commit.
  wiregauge check --suite perf.yaml --base-ref HEAD \
      --build 'make install PREFIX={prefix}'`,
		Version:       record.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	wrapFlagHelp(root)
	root.SetVersionTemplate("wiregauge {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	root.AddCommand(
		baselineCommand(), bisectCommand(), calibrateCommand(), checkCommand(), explainCommand(), fabricCommand(),
		historyCommand(), initCommand(), observeCommand(), parseCommand(), publishCommand(), topoCommand(),
	)
	return root
}

// group makes a command that only holds others. Cobra would exit 0 on a
// mistyped subcommand, which would leave a CI job green.
func group(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:                        use,
		Short:                      short,
		SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.Join(cmd.Help(), exit(result.ExitUsage))
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return fmt.Errorf("unknown command %q; did you mean '%s %s'?", args[0], cmd.CommandPath(), near[0])
			}
			return fmt.Errorf("unknown command %q; see '%s --help'", args[0], cmd.CommandPath())
		},
	}
	cmd.AddCommand(children...)
	return cmd
}
