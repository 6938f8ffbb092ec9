package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/build"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/explain"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/layout"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func checkCommand() *cobra.Command {
	var c checkFlags
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Run the benchmarks, and fail if any became slower",
		Long: `Check runs a suite of benchmarks, and says which of its cases became slower. A
case is one test at one size, such as shm/put_lat/8. Each is held to its limits,
and is compared with one of these:

  the merge base      --build makes both builds, and they run in turns
  another build       --base and --candidate name them
  another setting     --base-env or --candidate-env gives it
  a stored baseline   with none of these flags; see 'wiregauge baseline --help'

Clear cases stop early, and doubtful ones get the rest of the budget. Check
never writes to the store. 'wiregauge --help' lists the environment variables.

` + exitStatusHelp,
		Example: `  # Try the built-in suite on this machine.
  wiregauge check

  # Compare the working tree with the commit at which it left main.
  wiregauge check --suite perf.yaml --base-ref main \
      --build 'make install PREFIX={prefix}'

  # Compare two builds that are installed.
  wiregauge check --suite perf.yaml --base ./install-main --candidate ./install

  # Compare one build under two settings.
  wiregauge check --suite perf.yaml --candidate ./install \
      --candidate-env UCX_RNDV_THRESH=128k

  # Judge what a benchmark has already printed.
  wiregauge check --results osu_bw.log`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			run, err := c.check(cmd, explain.Regressions)
			if run == nil {
				return err
			}
			return exitAfter(run, err)
		},
	}
	c.register(cmd)
	cmd.Flags().BoolVar(&c.noExplain, "no-explain", false, "after a regression, do not profile the two builds to find its cause")
	return cmd
}

// explainer adds to a run why its worst cases are slower.
type explainer func(ctx context.Context, plan *gate.Plan, run *result.Run, out string)

// check is the whole of a check. With no run, the error is bad input. With one, it
// says that the reports could not be saved.
func (c *checkFlags) check(cmd *cobra.Command, explainWorst explainer) (*result.Run, error) {
	ctx, began := cmd.Context(), time.Now()
	if err := report.CheckRoom(c.out, c.extra, false); err != nil {
		return nil, err
	}
	opt, warnings, err := c.options(cmd)
	if err != nil {
		return nil, err
	}
	var rebuild layout.Rebuild
	if c.build != "" {
		builder, err := build.New(ctx, build.Options{Command: c.build, Source: opt.Source, Log: opt.Log, LogFile: report.BuildLog(c.out)})
		if err != nil {
			return nil, err
		}
		defer builder.Close()
		opt.Base, opt.Candidate, err = builder.Pair(ctx)
		if failed, ok := errors.AsType[*build.Error](err); ok {
			run := unbuilt(failed, opt.Source, began)
			return run, c.show(cmd, run)
		} else if err != nil {
			return nil, err
		}
		warnings = append(warnings, builder.Warnings...)
		rebuild = func(alignment int) (string, string, error) { return builder.Aligned(alignment).Pair(ctx) }
	}

	// 1. Plan the launches, and read what is in force in the store.
	plan, err := gate.NewPlan(ctx, opt)
	if err != nil {
		return nil, errors.Join(err, report.Clear(c.out, c.results...))
	}
	defer plan.Close()

	// 2. Launch whichever case is most in doubt, until all are clear or the budget ends.
	// The reports are saved on the way, in case the harness is killed.
	err = plan.Launch(ctx, func(sofar *result.Run) { _ = report.NewView(sofar).Save(c.out, nil) })
	if err != nil {
		return nil, errors.Join(err, report.Clear(c.out, c.results...))
	}

	// 3. Compare each case's launches with its base, its baseline and its limits. A
	// slowdown in code that only moved is measured again, in another layout.
	facts := plan.Compare()
	layout.Examine(ctx, plan, facts, rebuild)
	if c.brokenSuite != nil {
		facts = append(facts, gate.Unmeasured("suite", cause.Cause{Kind: cause.SuiteBroken, Text: c.brokenSuite.Error()}))
	}

	// 4. Decide each case's verdict, from those facts and the policy.
	run := plan.Decide(facts)
	run.Warnings = append(warnings, run.Warnings...)

	// 5. Explain the worst findings, by launching again from the same plan.
	if c.noExplain {
		explainWorst = explain.Counts
	}
	explainWorst(ctx, plan, run, c.out)

	// 6. Report.
	return run, c.show(cmd, run)
}

// unbuilt is the run of a check whose build failed.
func unbuilt(failed *build.Error, src result.Source, began time.Time) *result.Run {
	f := gate.Unmeasured("build", cause.Cause{Kind: cause.BuildFailed, Text: failed.Error(), Output: failed.Output})
	f.Compared = result.ByPairs
	return &result.Run{
		Schema: result.Schema, Version: record.Version(), Started: began.UTC(), Seconds: time.Since(began).Seconds(), Source: src,
		Cases: []result.Case{f.Case()},
	}
}
