package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/harness/internal/setup"
)

func initCommand() *cobra.Command {
	var opt setup.Options
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a first suite and a CI job for this repository",
		Long: `Init looks at the repository for its build system, its benchmarks and its CI
system. It writes perf.yaml and the file for a CI job, and says what to do next.
It overwrites nothing, and runs none of the project's code.`,
		Example: `  wiregauge init
  wiregauge init --ci gitlab --build 'make install PREFIX={prefix}'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			outcome, err := setup.Run(cmd.Context(), opt)
			w := cmd.OutOrStdout()
			for _, line := range outcome.Done {
				fmt.Fprintln(w, line)
			}
			if err != nil {
				return err
			}
			fmt.Fprintln(w, "\nNext:")
			for i, step := range outcome.Next {
				fmt.Fprintf(w, "%d. %s\n", i+1, strings.ReplaceAll(step, "\n", "\n     "))
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&opt.CI, "ci", "", "the CI `SYSTEM`: "+strings.Join(setup.Systems(), ", ")+" (default: the one that the repository uses)")
	cmd.Flags().StringVar(&opt.Build, "build", "", "the shell `COMMAND` that builds the project and installs it into {prefix} (default: guessed)")
	return cmd
}
