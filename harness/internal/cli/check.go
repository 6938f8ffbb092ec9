package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/build"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/progress"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/source"
)

func init() { commands = append(commands, checkCommand) }

type checkFlags struct {
	measureFlags
	reportFlags
	db                      *string
	build, baseRef          string
	requireBaseline, strict bool
}

func checkCommand() *cobra.Command {
	var c checkFlags
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Measure, judge and report",
		Long: `Check runs a suite and judges each case against its limits, and against a stored
baseline or a base build. Clear cases stop early; doubtful ones get the rest of
the budget. It never writes to the store.

Exit status: 0 nothing failed; 1 a regression, a broken limit or corrupt data;
2 bad usage or input; 3 could not measure.`,
		Example: `  wiregauge check
  wiregauge check --suite perf.yaml --candidate ./install --require-baseline
  wiregauge check --suite perf.yaml --base /opt/ucx-main --candidate ./install
  wiregauge check --suite perf.yaml --build 'make install PREFIX={prefix}'
  wiregauge check --results osu_bw.log --results osu_latency.log`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	c.measureFlags.register(cmd)
	f := cmd.Flags()
	f.String("base", "", "pair each launch with one of the build in this `PREFIX`")
	f.StringVar(&c.build, "build", "", "build the working tree and its merge base into {prefix} with this shell `COMMAND`, and pair them")
	f.StringVar(&c.baseRef, "base-ref", "", "the `BRANCH` that this code merges into (default: the one that CI names)")
	c.db = dbFlag(cmd)
	f.BoolVar(&c.requireBaseline, "require-baseline", false, "a case with no baseline is an error")
	f.BoolVar(&c.strict, "strict", false, "exit 3 if a case is inconclusive")
	c.reportFlags.register(cmd)
	return cmd
}

func (c *checkFlags) run(cmd *cobra.Command) error {
	if err := c.clear(); err != nil {
		return err
	}
	opt, err := c.options(cmd)
	if err != nil {
		return err
	}
	var warnings []string
	opt.Source, warnings = source.Detect(cmd.Context(), "", c.baseRef)
	opt.Source.ReportURL = source.ReportURL(c.out)
	if c.build != "" {
		began := time.Now()
		opt.Base, opt.Candidate, err = build.Pair(cmd.Context(), build.Options{Command: c.build, Source: opt.Source, Log: opt.Log})
		if failed := new(build.Error); errors.As(err, &failed) {
			return c.publish(cmd, unbuilt(failed, opt.Source, began))
		} else if err != nil {
			return err
		}
	}
	// The final report says whether the folder can be written.
	opt.Interim = func(run *result.Run) { _ = report.Save(c.out, run, nil) }
	run, err := gate.Check(cmd.Context(), opt)
	if err != nil {
		return errors.Join(err, report.Clear(c.out))
	}
	run.Warnings = append(warnings, run.Warnings...)
	return c.publish(cmd, run)
}

func (c *checkFlags) options(cmd *cobra.Command) (gate.Options, error) {
	has := cmd.Flags().Changed
	switch {
	case has("build") && c.build == "":
		return gate.Options{}, errors.New("--build is empty; give the command that installs into {prefix}")
	case has("build") && (has("base") || has("candidate")):
		return gate.Options{}, errors.New("--build makes both builds; leave out --base and --candidate")
	case has("base") && !has("candidate"):
		return gate.Options{}, errors.New("--base needs --candidate, the build to compare with it")
	case has("results") && (has("base") || has("build")):
		return gate.Options{}, errors.New("--results launches nothing, so it cannot be paired; leave out --base and --build")
	}
	opt, err := c.measureFlags.options(cmd)
	if err != nil {
		return opt, err
	}
	opt.DB, opt.RequireBaseline, opt.Strict = *c.db, c.requireBaseline, c.strict
	opt.RefreshFlags = given(cmd, "suite", "candidate", "results", "format", "cpus", "sysroot", "db")
	opt.Flags = given(cmd, "suite", "base", "candidate", "build", "base-ref", "results", "format", "cpus", "sysroot", "db", "require-baseline")
	opt.Base, err = prefixFlag(cmd, "base")
	return opt, err
}

// unbuilt is the run of a check whose build failed.
func unbuilt(failed *build.Error, src result.Source, began time.Time) *result.Run {
	return &result.Run{
		Schema: result.Schema, Version: record.Version(), Started: began.UTC(), Seconds: time.Since(began).Seconds(), Source: src,
		Cases: []result.Case{{
			Key: result.Key{ID: "build"}, Test: "build", Compared: result.ByPairs,
			Verdict: result.Error, Reason: failed.Error(), Output: failed.Output,
		}},
	}
}

// reportFlags are the flags of every command that writes reports.
type reportFlags struct {
	out   string
	extra []string
}

func (r *reportFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&r.out, "out", "wiregauge-out", "write the reports into `DIR`")
	cmd.Flags().StringSliceVar(&r.extra, "report", nil, "also write these `FORMATS`: tap, plot, gobench")
}

// clear comes before all else, so that not even bad usage leaves an old report
// to be read as new.
func (r *reportFlags) clear() error {
	// From here on a report is owed, even if whoever reads the log goes away.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if err := report.Clear(r.out); err != nil {
		return err
	}
	return report.CheckFormats(r.extra)
}

// publish saves and prints a run, and gives its exit status. It saves first:
// after an abort, nobody may be reading the output any more.
func (r *reportFlags) publish(cmd *cobra.Command, run *result.Run) error {
	saving := report.Save(r.out, run, r.extra)
	w := cmd.OutOrStdout()
	_ = report.Terminal(w, run, progress.IsTerminal(w) && os.Getenv("NO_COLOR") == "")
	if saving != nil {
		code := run.ExitCode()
		if code == result.ExitOK {
			code = result.ExitUnmeasured
		}
		return exitError{code, fmt.Errorf("writing the reports: %w", saving)}
	}
	fmt.Fprintln(w, "Reports are in", r.out)
	return exit(run.ExitCode())
}
