package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/store"
)

// runFlags are the flags of the commands that put a whole run in the store.
type runFlags struct {
	measureFlags
	changeFlags
	keepBuild bool
}

func (f *runFlags) register(cmd *cobra.Command) {
	f.measureFlags.register(cmd)
	cmd.Flags().Lookup("budget").Usage = "the `TIME` to sample for where no build is kept, such as 90s (default: 160 launches and 40s, but at most 5m)"
	f.registerSigned(cmd)
	f.registerBranch(cmd)
}

func (c *changeFlags) registerBranch(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.Branch, "branch", "", "store the figures for the branch `NAME` (default: the one that was measured)")
}

func refreshCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "refresh --reason TEXT [RESULTS.json]",
		Short: "Measure, and make the result the baseline",
		Long: `Refresh measures the suite, and stores the figures as its baselines. Cases that
are not measured, as with --filter, keep theirs. Given --results, or the
results.json of an earlier run, it launches nothing.

The build is kept too, so that a check can run in turns with it. That is the
files of --candidate that the suite opens or, with no --candidate, the engine.

If the store cannot be written, the run is kept in a file, and the error gives
the command that stores it.

Exit status:
  0  the baselines were stored
  1  nothing was stored: a case is confirmed worse, or its data is corrupt
  2  bad usage or input, or the store cannot be written
  3  nothing was stored: a case failed or reads far worse, or it was stopped`,
		Example: `  wiregauge baseline refresh --reason 'first baseline'

  # Measure some of a project's cases again, even if they are slower now.
  wiregauge baseline refresh --suite perf.yaml --candidate ./install \
      --filter '/65536$' --force --reason 'new firmware'

  # Store what a benchmark has already printed.
  wiregauge baseline refresh --results osu_bw.log --reason 'acceptance run'`,
		Args: needArgs(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			w := f.writer(cmd)
			if err := w.NeedReason(); err != nil {
				return err
			}
			run, err := f.runToStore(cmd, w, args)
			if err != nil {
				return err
			}
			if !f.keepBuild {
				run.Build = nil
			}
			u, err := w.Refresh(cmd.Context(), run)
			return printUpdate(cmd, w, u, keepUnstored(cmd, w, run, err))
		},
	}
	f.register(cmd)
	cmd.Flags().BoolVar(&f.keepBuild, "keep-build", true, "keep the build beside its figures; give =false for a test of the hardware itself, since a slower adapter slows both builds alike")
	cmd.Flags().BoolVar(&f.Force, "force", false, "store a case even if it is worse than its baseline, or replaces that of a run with other settings")
	cmd.Flags().BoolVar(&f.Partial, "partial", false, "store the cases that were measured even if others failed")
	return cmd
}

func recordCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "record [RESULTS.json]",
		Short: "Add a run of main to the history, and let baselines follow it",
		Long: `Record adds a run of the main branch to the history: the one in a results.json,
or else a new measurement. Run it after each check of main, whether or not that
passed. Recorded runs show how much unchanged runs differ, and are what
'wiregauge history' reads.

The results.json of a check also makes these moves, each as a version that can
be rolled back:
  a new case gets its first baseline;
  a waived slowdown or removal, once merged, becomes the baseline;
  any other slowdown is noted, so that pull requests are not blamed for it;
  a gain becomes the baseline once three commits have confirmed it.

It exits 3 if the run needed a store that is gone, and does not make that again.`,
		Example: `  wiregauge baseline record wiregauge-out/results.json
  wiregauge baseline record --results osu_bw.log`,
		Args: needArgs(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			w := f.writer(cmd)
			w.Hold()
			defer w.Release()
			run, err := f.runToStore(cmd, w, args)
			if err != nil {
				return err
			}
			run.Source.Author = cmp.Or(f.author, run.Source.Author)
			u, err := w.Record(cmd.Context(), run)
			if run.Source.PullRequest == "" { // a pull request's run is never recorded
				err = keepUnstored(cmd, w, run, err)
			}
			return printUpdate(cmd, w, u, err)
		},
	}
	f.register(cmd)
	return cmd
}

// runToStore gives an earlier run, or a new measurement.
func (f *runFlags) runToStore(cmd *cobra.Command, w store.Writer, args []string) (*result.Run, error) {
	if len(args) > 0 && f.results != nil {
		return nil, errors.New("give a results.json or --results, not both; several files need a --results each")
	}
	opt, err := f.options(cmd)
	if err != nil {
		return nil, err
	}
	if err := w.Check(cmd.Context()); err != nil {
		return nil, err
	}
	var run *result.Run
	switch {
	case len(args) > 0:
		run, err = report.Load(args[0])
	case len(f.results) == 1:
		run, err = loadIfRun(f.results[0])
	}
	if err != nil {
		return nil, err
	}
	if run == nil {
		if f.results == nil {
			w.Release() // the store may change during a measurement
		}
		opt.Source, opt.KeepBuild = w.Source, f.keepBuild
		if f.keepBuild && !f.Force && f.results == nil {
			opt.DB = w.Path // to pair the new build with the one that it replaces
		}
		run, err = gate.Sample(cmd.Context(), opt)
		if cmd.Context().Err() != nil {
			return nil, exitError{result.ExitUnmeasured, errors.New("nothing was stored: the run was interrupted")}
		}
		return run, err
	}
	run = store.Earlier(run, func(c result.Case) bool { return opt.Filter.Matches(c.Test, c.ID) })
	if len(run.Cases) == 0 && opt.Filter != nil {
		return nil, fmt.Errorf("--filter %q matches no case of the run", opt.Filter)
	}
	return run, nil
}

// loadIfRun reads a results.json, and gives nil for a benchmark's own output.
func loadIfRun(path string) (*result.Run, error) {
	// A pipe can be read only once.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() && !info.IsDir() {
		return nil, nil
	}
	run, err := report.Load(path)
	if err != nil && filepath.Base(path) != report.ResultsName {
		return nil, nil
	}
	return run, err
}

func acceptCommand() *cobra.Command {
	var c changeFlags
	var choice caseChoice
	var from string
	var all bool
	cmd := &cobra.Command{
		Use:   "accept [RESULTS.json] CASE... --reason TEXT",
		Short: "Make chosen cases of a finished run the baseline",
		Long: `Accept takes chosen cases from a run's results.json as their new baselines, as
after an intended slowdown. It launches nothing. A pull request's run is
accepted for its target branch.

` + caseHelp + `

Exit status:
  0  the baselines were stored
  1  nothing was stored: a case's data is corrupt
  2  bad usage or input
  3  nothing was stored: a chosen case was not measured`,
		Example: `  # Take one test's cases from the last check.
  wiregauge baseline accept shm/put_lat --reason 'bounds checks, as agreed'

  # Take every case of the run in a file.
  wiregauge baseline accept wiregauge-out/results.json --all --reason 'new gcc'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && strings.HasSuffix(args[0], ".json") && !cmd.Flags().Changed("results") {
				from, args = args[0], args[1:]
			}
			matches, err := choice.matcher(args)
			if err != nil {
				return err
			}
			run, err := report.Load(from)
			if err != nil {
				return err
			}
			if err := checkChoice(run, args, all || choice.filter != ""); err != nil {
				return fmt.Errorf("%s: %w", from, err)
			}
			w := c.writer(cmd)
			u, err := w.Accept(cmd.Context(), run, matches)
			return printUpdate(cmd, w, u, err)
		},
	}
	c.registerSigned(cmd)
	c.registerBranch(cmd)
	choice.register(cmd)
	cmd.Flags().StringVar(&from, "results", filepath.Join(report.DefaultFolder, report.ResultsName), "the `FILE` of the run, if no RESULTS.json is given")
	cmd.Flags().BoolVar(&all, "all", false, "accept every case of the run")
	cmd.Flags().BoolVar(&c.Partial, "partial", false, "store the chosen cases that were measured even if others failed")
	return cmd
}

// checkChoice refuses to guess which cases are meant, and catches a mistyped one.
func checkChoice(run *result.Run, patterns []string, chosenOtherwise bool) error {
	for _, pattern := range patterns {
		if !slices.ContainsFunc(run.Cases, func(c result.Case) bool { return result.Matches(pattern, c.ID) }) {
			return fmt.Errorf("the run has no case %q; a case is an id, as the report shows it, or its leading parts", pattern)
		}
	}
	if len(patterns) > 0 || chosenOtherwise {
		return nil
	}
	advice := "choose the cases to accept, by name or with --filter or --all"
	if i := slices.IndexFunc(run.Cases, func(c result.Case) bool { return c.Verdict == result.Regression }); i >= 0 {
		advice += fmt.Sprintf("; %q, for one, regressed", run.Cases[i].ID)
	}
	return errors.New(advice)
}

// printUpdate shows what became of a run, and gives the exit status.
func printUpdate(cmd *cobra.Command, w store.Writer, u *store.Update, err error) error {
	if u != nil {
		err = errors.Join(err, printText(cmd, report.StoreUpdate(u), u.Warnings...))
	}
	if refusal, ok := errors.AsType[*store.Refusal](err); ok {
		if refusal.Found {
			return exitError{result.ExitFailed, refusal}
		}
		return exitError{result.ExitUnmeasured, refusal}
	} else if err != nil {
		return err
	}
	return printText(cmd, report.UpdateStored(u, w))
}
