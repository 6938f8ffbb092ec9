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
	"github.com/wiregauge/wiregauge/harness/internal/secret"
	"github.com/wiregauge/wiregauge/harness/internal/store"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

type historyFlags struct {
	viewFlags
	history.Options
	threshold, dir, suite, build string
	runs                         bool
}

func historyCommand() *cobra.Command {
	var h historyFlags
	cmd := &cobra.Command{
		Use:   "history [CASE...]",
		Short: "Show which changes made cases slower or faster",
		Long: `History reads the runs that 'baseline record' has stored. It lists each change
with the cases that it moved, starting with the slowdowns that nobody has
accepted or mended. Then it gives each case's trend, and its distance from its
baseline. With --html, it writes all this as a dashboard of static pages.

A CASE is an id or its leading parts; naming one also lists its runs. There,
MEDIAN is the figure as measured, and LEVEL is corrected for the machine's own
speed.

Run it in a clone with full history, since the commits' order, subjects and
links come from git. The store holds neither the suite nor the build command:
give --suite for the charts' thresholds, and --build too for a bisect command.`,
		Example: `  wiregauge history
  wiregauge history shm/put_lat/8 --last 50
  wiregauge history --suite perf.yaml --build 'make install PREFIX={prefix}'
  wiregauge history --suite perf.yaml --html public`,
	}
	f := cmd.Flags()
	f.IntVar(&h.Last, "last", 500, fmt.Sprintf("look at the newest `N` runs of each case, up to %d; with --html the default is 1000", history.MaxRuns))
	f.StringVar(&h.dir, "html", "", "write a dashboard into `DIR`, in place of an earlier one; other files there are left alone")
	f.StringVar(&h.threshold, "threshold", "3%", "the smallest `CHANGE` to report; noise may raise it, and a case that fails the gate is always reported")
	f.BoolVar(&h.runs, "runs", false, "list every run")
	f.StringVar(&h.suite, "suite", "", "the suite `FILE` that the runs were checked with; nothing is launched (default: the built-in suite)")
	f.StringVar(&h.build, "build", "", "the shell `COMMAND` that installs a commit into {prefix}; it is only printed, in the bisect command")
	return h.withJSON(h.command(cmd, func(l *store.Ledger, args []string) error { return h.run(cmd, l, args) }))
}

func (h *historyFlags) run(cmd *cobra.Command, l *store.Ledger, patterns []string) error {
	if err := h.settle(cmd, patterns); err != nil {
		return err
	}
	tests, err := suite.Load(h.suite)
	if err != nil {
		return err
	}
	recipe := history.NewRecipe(tests, h.build)
	reader, err := history.NewReader(cmd.Context(), l, h.Options)
	if err != nil {
		return err
	}
	// Masked, an id would choose no case in the bisect command.
	for _, id := range reader.IDs() {
		secret.Exempt(id)
	}
	if h.dir != "" {
		written, err := dashboard.Write(cmd.Context(), h.dir, reader, recipe)
		switch {
		case err != nil:
			return err
		case written.Cases == 0:
			return errors.New(h.nothingStored(l, patterns, "runs"))
		}
		return printText(cmd, fmt.Sprintf("wrote the history of %s; open %s\n",
			words.Count(written.Cases, "case"), filepath.Join(h.dir, dashboard.IndexName)), written.Warnings...)
	}
	cases, err := reader.All(cmd.Context())
	switch {
	case err != nil:
		return err
	case len(cases) == 0:
		return errors.New(h.nothingStored(l, patterns, "runs"))
	case h.asJSON:
		return printJSON(cmd, cases)
	}
	return printText(cmd, report.History(cases, reader.Commits, recipe, h.runs || len(patterns) > 0 || len(cases) == 1))
}

// settle checks the flags, and fills in the options from them.
func (h *historyFlags) settle(cmd *cobra.Command, patterns []string) (err error) {
	switch h.build = strings.TrimSpace(h.build); {
	case h.build != words.Printable(h.build):
		return errors.New("--build must be one plain line, since it is printed in a command; join its steps with &&")
	case h.Last < 1 || h.Last > history.MaxRuns:
		return fmt.Errorf("--last must be from 1 to %d", history.MaxRuns)
	case !cmd.Flags().Changed("html"):
	case h.dir == "":
		return errors.New("--html is empty; give the folder to write the dashboard into")
	case h.asJSON:
		return errors.New("give --html or --json, not both")
	case !cmd.Flags().Changed("last"):
		h.Last = 1000
	}
	if h.Threshold, err = suite.ParseThreshold(h.threshold); err != nil {
		return fmt.Errorf("--threshold: %w", err)
	}
	matches, err := h.matcher(patterns)
	h.Branch, h.Want = h.branch, func(key record.Key) bool { return strings.Contains(key.Class, h.class) && matches(key.ID) }
	return err
}
