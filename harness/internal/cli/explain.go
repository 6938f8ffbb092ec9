package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/harness/internal/explain"
	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// explainBudget is enough to find the worst cases, which is all that the
// measuring is for here.
const explainBudget = 20 * time.Second

func explainCommand() *cobra.Command {
	var c checkFlags
	cmd := &cobra.Command{
		Use:   "explain",
		Short: "Say why one build is slower than another",
		Long: `Explain compares two builds as check does, and then looks into the three worst
cases, whether or not they fail. It says which functions took longer for each
operation, which system calls were added, and what differs besides the code. It
saves a profile of each build for pprof, and draws a flame graph in report.html.

Exit status:
  0  something was explained, whatever the verdicts
  2  bad usage or input
  3  no case could be measured in both builds`,
		Example: `  # Look into what the working tree has changed since it left main.
  wiregauge explain --suite perf.yaml --base-ref main \
      --build 'make install PREFIX={prefix}'

  # Look into one size, in two builds that are installed.
  wiregauge explain --suite perf.yaml --filter '/65536$' \
      --base ./install-main --candidate ./install`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.explain(cmd) },
	}
	c.register(cmd)
	// These are check's flags for stored baselines, saved output and verdicts.
	for _, name := range []string{"results", "format", "db", "require-baseline", "require-all", "strict"} {
		_ = cmd.Flags().MarkHidden(name)
	}
	cmd.Flags().Lookup("budget").Usage = fmt.Sprintf("the longest `TIME` to measure before explaining (default %v)", explainBudget)
	return cmd
}

func (c *checkFlags) explain(cmd *cobra.Command) error {
	if !slices.ContainsFunc([]string{"base", "build", "base-env", "candidate-env"}, cmd.Flags().Changed) {
		return errors.New("explain needs two builds; give --base and --candidate, or --build, or one build with --candidate-env")
	}
	if !cmd.Flags().Changed("budget") {
		c.budget = explainBudget
	}
	run, err := c.check(cmd, explain.Worst)
	switch {
	case run == nil:
		return err
	case err != nil:
		return exitError{result.ExitUnmeasured, err}
	case !slices.ContainsFunc(run.Cases, explained):
		return exitError{result.ExitUnmeasured, errors.New("no case could be launched in both builds, so nothing was explained")}
	}
	return nil
}

// explained reports whether a case was profiled in both builds, or is a count that needs no profile.
func explained(c result.Case) bool {
	return c.Explanation != nil && c.Explanation.Commands.Base != nil || c.Method == catalog.CountingMethod && len(c.ReferenceSamples) > 0
}

// observeCommand is the wrapper that explaining puts around each end of a launch.
func observeCommand() *cobra.Command {
	var request observe.Request
	cmd := &cobra.Command{
		Use:    observe.Command + " -- PROGRAM [ARGUMENT...]",
		Hidden: true,
		Args:   cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, argv []string) error {
			code, err := observe.Run(request, argv)
			if err != nil {
				return exitError{result.ExitUnmeasured, err}
			}
			return exit(code)
		},
	}
	cmd.Flags().BoolVar(&request.MayPause, "may-pause", false, "where sampling is forbidden, pause the program to see where it is")
	cmd.Flags().DurationVar(&request.Period, "period", time.Millisecond, "the CPU `TIME` between samples")
	cmd.Flags().DurationVar(&request.Trace, "trace", 0, "trace system calls until that has added this `TIME`")
	cmd.Flags().StringVar(&request.Keep, "keep", "", "link the programs that 'go test' would delete into `DIR`")
	return cmd
}
