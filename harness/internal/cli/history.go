package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/harness/internal/history"
	"github.com/wiregauge/wiregauge/harness/internal/reference"
	"github.com/wiregauge/wiregauge/harness/internal/reference/display"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

func init() { commands = append(commands, historyCommand) }

func historyCommand() *cobra.Command {
	var v viewFlags
	var opt history.Options
	var threshold string
	var runs bool
	cmd := &cobra.Command{
		Use:   "history [CASE...]",
		Short: "Show each case over commits, with its steps and slow drift",
		Long: `Show each case over the runs that 'baseline record' has kept, find where it
stepped or drifted, and name the range of commits. A CASE is an id or its
leading parts; naming one also lists its runs.`,
		Example: `  wiregauge history
  wiregauge history shm/put_lat/8 --last 50`,
	}
	cmd.Flags().IntVar(&opt.Last, "last", 500, "look at the newest `N` runs of each case")
	cmd.Flags().StringVar(&threshold, "threshold", "3%", "the smallest `CHANGE` to report; noise may raise it")
	cmd.Flags().BoolVar(&runs, "runs", false, "list every run")
	return v.withJSON(v.command(cmd, func(l *reference.Ledger, args []string) (err error) {
		if opt.Last < 1 || opt.Last > history.MaxRuns {
			return fmt.Errorf("--last must be from 1 to %d", history.MaxRuns)
		}
		if opt.Threshold, err = suite.ParseThreshold(threshold); err != nil {
			return fmt.Errorf("--threshold: %w", err)
		}
		if opt.Want, err = v.wanted(args); err != nil {
			return err
		}
		cases, err := history.Read(cmd.Context(), l, opt)
		switch {
		case err != nil:
			return err
		case len(cases) == 0:
			return errors.New(v.nothingStored(l, args, "runs"))
		case v.asJSON:
			return printJSON(cmd, cases)
		}
		return printText(cmd, display.History(cases, runs || len(args) > 0 || len(cases) == 1))
	}))
}
