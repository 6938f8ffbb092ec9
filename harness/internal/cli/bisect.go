package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/harness/internal/bisect"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

type bisectFlags struct {
	measureFlags
	bisect.Options
}

func bisectCommand() *cobra.Command {
	var b bisectFlags
	cmd := &cobra.Command{
		Use:   "bisect --good COMMIT --bad COMMIT --build COMMAND",
		Short: "Find the commit that made a case slower",
		Long: `Bisect builds commits between a good and a bad one, and measures each against
the good one. It skips those that do not build or run, looks inside merged
branches, confirms the culprit against its parent, and says why it is slower. If
--filter chooses several cases, it follows the one that slowed down most.

The suite is read once, from your checkout, so every commit gets the same tests.
Your checkout is left as it is. Builds are cached in $WIREGAUGE_CACHE.

Exit status:
  0  a commit is named and confirmed
  2  bad usage or input
  3  no one commit can be named, and the answer says why`,
		Example: `  wiregauge bisect --good v1.2 --bad main --suite perf.yaml \
      --build 'make install PREFIX={prefix}' --filter '/65536$'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return b.run(cmd) },
	}
	f := cmd.Flags()
	f.StringVar(&b.Good, "good", "", "a `COMMIT`, branch or tag that is fast, in the history of --bad (required)")
	f.StringVar(&b.Bad, "bad", "HEAD", "a later `COMMIT`, branch or tag that is slow")
	f.StringVar(&b.Command, "build", "", "the shell `COMMAND` that builds a commit and installs it into {prefix} (required)")
	b.registerLaunch(cmd)
	f.Lookup("budget").Usage = "the `TIME` for one comparison; one that ends in doubt gets three times more (default 30s)"
	f.StringVar(&b.Out, "out", "", "write the reports and profiles of the deciding comparison into `DIR` (default: none are written)")
	f.BoolVar(&b.NoExplain, "no-explain", false, "do not profile the culprit and its parent, which saves up to 15s")
	writesReports(cmd)
	return cmd
}

func (b *bisectFlags) run(cmd *cobra.Command) (err error) {
	if b.Good == "" || b.Command == "" {
		return errors.New("bisect needs --good and --build; see 'wiregauge bisect --help'")
	}
	if b.Gate, err = b.options(cmd); err != nil {
		return err
	}
	b.Gate.Flags = given(cmd, "suite", "build", "cpus", "sysroot")
	if b.Out != "" {
		if err := report.CheckRoom(b.Out, nil, false); err != nil {
			return err
		}
	}
	answer, err := bisect.Run(cmd.Context(), b.Options)
	switch unmeasured, isUnmeasured := errors.AsType[*bisect.Unmeasured](err); {
	case err != nil && cmd.Context().Err() != nil:
		return exitError{result.ExitUnmeasured, errors.New("interrupted; the builds so far are cached for the next try")}
	case isUnmeasured:
		fmt.Fprint(cmd.ErrOrStderr(), unmeasured.Output)
		return exitError{result.ExitUnmeasured, fmt.Errorf("%w; both --good and --bad must build and run", err)}
	case err != nil:
		return err
	}
	fmt.Fprint(cmd.OutOrStdout(), answer)
	if b.Out != "" {
		if err := report.NewView(answer.Evidence).Save(b.Out, nil); err != nil {
			return err
		}
	}
	if !answer.Found() {
		return exit(result.ExitUnmeasured)
	}
	return nil
}
