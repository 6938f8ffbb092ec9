package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/harness/internal/explain"
	"github.com/wiregauge/wiregauge/harness/internal/progress"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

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
	if err := errors.Join(report.Clear(r.out), explain.Clear(r.out)); err != nil {
		return err
	}
	return report.CheckFormats(r.extra)
}

// publish shows a run, and gives its exit status.
func (r *reportFlags) publish(cmd *cobra.Command, run *result.Run) error {
	if err := r.show(cmd, run); err != nil {
		return exitError{cmp.Or(run.ExitCode(), result.ExitUnmeasured), err}
	}
	return exit(run.ExitCode())
}

// show saves and prints a run. It saves first: after an abort, nobody may be
// reading the output any more.
func (r *reportFlags) show(cmd *cobra.Command, run *result.Run) error {
	saving := report.Save(r.out, run, r.extra)
	w := cmd.OutOrStdout()
	_ = report.Terminal(w, run, progress.IsTerminal(w) && os.Getenv("NO_COLOR") == "")
	if saving != nil {
		return fmt.Errorf("writing the reports: %w", saving)
	}
	fmt.Fprintln(w, "Reports are in", r.out)
	return nil
}
