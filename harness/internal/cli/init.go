package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/wiregauge/wiregauge/harness/internal/build"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
	"github.com/wiregauge/wiregauge/harness/internal/setup"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

func initCommand() *cobra.Command {
	var opt setup.Options
	var try bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a first suite and a CI job for this repository",
		Long: `Init looks at the repository for its build system, its benchmarks and its CI
system. It writes the suite perf.yaml and the file for a CI job, and says what
to do next. It also writes perf.schema.json, with which an editor completes the
suite; after an upgrade, run init again to renew that. It overwrites nothing
that you wrote.

If you agree, it builds the last commit and runs the benchmarks, so that the
suite holds only tests that have run. They run in a temporary copy, but with
your rights. It asks at a terminal. Elsewhere it runs none of the project's code
without --try, and the suite is a guess from the source.

Exit status:
  0  the files were written, or were there already
  2  bad usage or input
  3  the build failed, and nothing was written`,
		Example: `  wiregauge init
  wiregauge init --try
  wiregauge init --ci gitlab --build 'make install PREFIX={prefix}'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opt.Log = cmd.ErrOrStderr()
			opt.MayTry = func(command string, programs []string) bool {
				if try {
					fmt.Fprint(opt.Log, planOf("will", command, programs))
				}
				return try || !cmd.Flags().Changed("try") && ask(cmd, planOf("can", command, programs))
			}
			outcome, err := setup.Run(cmd.Context(), opt)
			failed, unbuilt := errors.AsType[*build.Error](err)
			w := cmd.OutOrStdout()
			for _, line := range outcome.Done {
				fmt.Fprintln(w, line)
			}
			switch {
			case unbuilt:
				lines := strings.Split(strings.TrimSpace(failed.Output), "\n")
				for _, line := range lines[max(0, len(lines)-20):] {
					fmt.Fprintln(opt.Log, words.Printable(words.NoColour(line)))
				}
				outcome.Next = append(outcome.Next, "Mend the build, or give its command with --build, and run this again. --try=false builds nothing.")
				err = exitError{result.ExitUnmeasured, fmt.Errorf("%w; nothing was written", err)}
			case err != nil:
				return err
			}
			fmt.Fprintln(w, "\nNext:")
			for i, step := range outcome.Next {
				fmt.Fprintf(w, "%d. %s\n", i+1, strings.ReplaceAll(step, "\n", "\n     "))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&opt.CI, "ci", "", "the CI `SYSTEM`: "+strings.Join(setup.Systems(), ", ")+" (default: the one that the repository uses)")
	cmd.Flags().StringVar(&opt.Build, "build", "", "the shell `COMMAND` that builds the project and installs it into {prefix} (default: guessed)")
	cmd.Flags().BoolVar(&try, "try", false, "build the project and run its benchmarks, without asking; --try=false neither asks nor runs")
	return cmd
}

// planOf words what init will, or can, run. With no command, the build has been made.
func planOf(verb, command string, programs []string) string {
	plan := fmt.Sprintf("To write a suite that runs, init %s build a copy of the last commit with\n  %s\n", verb, words.Printable(command))
	switch {
	case command == "":
		plan = fmt.Sprintf("The build has more programs that are named like benchmarks, which init %s run:\n", verb)
	case programs != nil:
		plan += "and run these programs of that build:\n"
	}
	for _, program := range programs {
		plan += "  " + words.Printable(program) + "\n"
	}
	return plan
}

// ask asks whoever is at the terminal. With nobody there, the answer is no.
func ask(cmd *cobra.Command, plan string) bool {
	for _, stream := range []any{cmd.InOrStdin(), secret.Bare(cmd.ErrOrStderr())} {
		if f, isFile := stream.(*os.File); !isFile || !term.IsTerminal(int(f.Fd())) {
			return false
		}
	}
	fmt.Fprint(cmd.ErrOrStderr(), plan+"Go ahead? [Y/n] ")
	yes := make(chan bool, 1)
	go func() {
		answer, err := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		yes <- err == nil && slices.Contains([]string{"", "y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
	}()
	select {
	case answer := <-yes:
		return answer
	case <-cmd.Context().Done():
		return false
	}
}
