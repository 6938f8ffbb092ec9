package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// reportFlags are the flags of every command that writes reports.
type reportFlags struct {
	out   string
	extra []string
}

func (r *reportFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&r.out, "out", report.DefaultFolder, "write the reports into `DIR`, in place of the last run's; start with report.html")
	cmd.Flags().StringSliceVar(&r.extra, "report", nil, "also write these `FORMATS`, with commas between them: tap, plot (for Jenkins's Plot plugin) or gobench (for benchstat)")
	writesReports(cmd)
}

const reportsAnnotation = "writes reports"

// writesReports marks a command whose --out names a folder of reports.
func writesReports(cmd *cobra.Command) { cmd.Annotations = map[string]string{reportsAnnotation: ""} }

// clearReports comes before the command line is checked, so that not even a bad
// flag leaves an old report to be read as new.
func clearReports(root *cobra.Command, args []string) error {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") && args[0] != "-h" && args[0] != "--help" {
		args = args[1:] // cobra would take the command's name for this flag's value
	}
	cmd, args, _ := root.Find(args)
	if _, writes := cmd.Annotations[reportsAnnotation]; !writes {
		return nil
	}
	out := cmd.Flags().Lookup("out").DefValue
	var inputs []string
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case arg == "-h" || arg == "--help":
			return nil
		case name == "--out" && joined:
			out = value
		case name == "--out" && i+1 < len(args):
			out = args[i+1]
		}
		// Any argument may name a file to read, as FILE, --results=FILE or TEST=FILE.
		_, last, _ := strings.Cut(value, "=")
		if inputs = append(inputs, arg, value, last); arg == "--" {
			break
		}
	}
	if out == "" {
		return nil
	}
	// From here on a report is owed, even if whoever reads the log goes away.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return report.Clear(out, inputs...)
}

// exitAfter gives the exit status of a run that has been shown, with any error from that.
func exitAfter(run *result.Run, showing error) error {
	if showing != nil {
		return exitError{cmp.Or(run.ExitCode(), result.ExitUnmeasured), showing}
	}
	return exit(run.ExitCode())
}

// show saves and prints a run. It saves first: after an abort, nobody may be
// reading the output any more.
func (r *reportFlags) show(cmd *cobra.Command, run *result.Run) error {
	run.Out = r.out
	if cmd.Flags().Lookup("db") != nil {
		run.StoreFlags = given(cmd, "db")
	}
	view := report.NewView(run)
	saving := view.Save(r.out, r.extra)
	if saving != nil {
		view.Out = ""
	}
	w := cmd.OutOrStdout()
	_ = view.Terminal(w, report.IsTerminal(w) && os.Getenv("NO_COLOR") == "")
	if saving != nil {
		return fmt.Errorf("writing the reports: %w", saving)
	}
	return nil
}
