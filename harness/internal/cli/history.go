package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/history"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/report/dashboard"
	"github.com/wiregauge/wiregauge/harness/internal/store"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

func historyCommand() *cobra.Command {
	var v viewFlags
	var opt history.Options
	var threshold, dir string
	var runs bool
	cmd := &cobra.Command{
		Use:   "history [CASE...]",
		Short: "Show each case over commits, with its steps and slow drift",
		Long: `Show each case over the runs that 'baseline record' has kept, find where it
stepped or drifted, and name the range of commits. A CASE is an id or its
leading parts; naming one also lists its runs. With --html, write all this
as a dashboard of static pages.`,
		Example: `  wiregauge history
  wiregauge history shm/put_lat/8 --last 50
  wiregauge history --html public`,
	}
	cmd.Flags().IntVar(&opt.Last, "last", 500, "look at the newest `N` runs of each case; with --html the default is 1000")
	cmd.Flags().StringVar(&dir, "html", "", "write a dashboard into `DIR`")
	cmd.Flags().StringVar(&threshold, "threshold", "3%", "the smallest `CHANGE` to report; noise may raise it")
	cmd.Flags().BoolVar(&runs, "runs", false, "list every run")
	return v.withJSON(v.command(cmd, func(l *store.Ledger, args []string) (err error) {
		if opt.Last < 1 || opt.Last > history.MaxRuns {
			return fmt.Errorf("--last must be from 1 to %d", history.MaxRuns)
		}
		if opt.Threshold, err = suite.ParseThreshold(threshold); err != nil {
			return fmt.Errorf("--threshold: %w", err)
		}
		matches, err := v.matcher(args)
		if err != nil {
			return err
		}
		opt.Branch, opt.Want = v.branch, func(key record.Key) bool { return strings.Contains(key.Class, v.class) && matches(key.ID) }
		if cmd.Flags().Changed("html") {
			return v.writeDashboard(cmd, l, args, dir, opt)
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
		return printText(cmd, report.History(cases, runs || len(args) > 0 || len(cases) == 1))
	}))
}

func (v *viewFlags) writeDashboard(cmd *cobra.Command, l *store.Ledger, patterns []string, dir string, opt history.Options) error {
	switch {
	case dir == "":
		return errors.New("--html is empty; give the folder to write the dashboard into")
	case v.asJSON:
		return errors.New("give --html or --json, not both")
	case !cmd.Flags().Changed("last"):
		opt.Last = 1000
	}
	written, err := dashboard.Write(cmd.Context(), dir, l, opt)
	switch {
	case err != nil:
		return err
	case written.Cases == 0:
		return errors.New(v.nothingStored(l, patterns, "runs"))
	}
	return printText(cmd, fmt.Sprintf("wrote the history of %s; open %s\n",
		words.Count(written.Cases, "case"), filepath.Join(dir, dashboard.IndexName)), written.Warnings...)
}
