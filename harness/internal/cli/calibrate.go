package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

func calibrateCommand() *cobra.Command {
	var m measureFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "calibrate",
		Short: "Find out how small a slowdown this machine can show",
		Long: `Calibrate runs a build against itself, to help you choose a threshold and a
budget. For each case it gives the noise, the smallest slowdown that a check of
this length would confirm, and the time that the case's threshold needs. It ends
with what would lower the noise.

Exit status:
  0  cases were measured, however noisy they are
  1  a benchmark reported wrong data
  2  bad usage or input
  3  a case could not be measured`,
		Example: `  wiregauge calibrate
  wiregauge calibrate --suite perf.yaml --candidate ./install --budget 3m`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opt, err := m.options(cmd)
			if err != nil {
				return err
			}
			cal, err := gate.Calibrate(cmd.Context(), opt)
			if err != nil {
				return err
			}
			if asJSON {
				err = json.NewEncoder(cmd.OutOrStdout()).Encode(cal)
			} else {
				err = printCalibration(cmd.OutOrStdout(), cal)
			}
			if err != nil {
				return err
			}
			return exit(cal.Exit)
		},
	}
	m.registerLaunch(cmd)
	cmd.Flags().Lookup("budget").Usage = "the longest `TIME` to go on launching (default 1m)"
	cmd.Flags().StringVar(&m.candidate, "candidate", "", "the folder `PREFIX` in which the build is installed; the suite calls it {prefix}")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object in place of the table")
	return cmd
}

func printCalibration(w io.Writer, cal *gate.Calibration) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CASE\tMETRIC\tVALUE\tPAIRS\tNOISE\tRUN TO RUN\tDETECTABLE\tTHRESHOLD\tTIME NEEDED")
	var total float64
	var problems []string
	for _, c := range cal.Cases {
		name := words.Printable(strings.TrimSpace(c.ID + " " + c.Instance))
		if c.Problem != "" {
			problems = append(problems, fmt.Sprintf("%s: %s\n", name, words.Printable(c.Problem)))
			continue
		}
		detectable := "none"
		if c.Detectable > 0 {
			detectable = words.Percent(c.Detectable)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%s\t%s\t%s\t%v\n", name, c.Metric, record.FormatValue(c.Value, c.Unit), c.Pairs,
			words.Percent(c.Noise), words.Percent(c.Run), detectable, words.ExactPercent(c.Threshold), roundedDuration(c.Seconds))
		total += c.Seconds
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintf(w, `%s
NOISE is one launch's spread. A baseline of figures alone needs a threshold of about twice RUN TO RUN.
DETECTABLE is the smallest threshold at which a paired run of %v confirms a slowdown of that size nine times in ten.
TIME NEEDED confirms a slowdown of the threshold's size: %v for all cases at once.
`, strings.Join(problems, ""), roundedDuration(cal.Budget), roundedDuration(total))
	if len(cal.Advice) == 0 {
		_, err := fmt.Fprintln(w, "\nThe governor, SMT siblings and other load were checked; none adds noise here.")
		return err
	}
	_, err := fmt.Fprintf(w, "\nWhat would help:\n- %s\n", strings.Join(cal.Advice, "\n- "))
	return err
}

func roundedDuration(seconds float64) time.Duration {
	d := time.Duration(seconds * float64(time.Second))
	if d < 10*time.Second {
		return max(d.Round(100*time.Millisecond), 100*time.Millisecond)
	}
	return d.Round(time.Second)
}
