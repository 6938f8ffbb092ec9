package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// plotUnits are fixed, unlike those printed for people, since a series must
// keep its name and its scale from build to build.
var plotUnits = map[string]fixedUnit{
	record.Seconds:        {"us", 1e-6},
	record.BytesPerSecond: {"GB/s", 1e9},
	record.PerSecond:      {"M/s", 1e6},
}

// writePlot writes what Jenkins's Plot plugin reads: a row of series names and
// a row of numbers. A case without a figure is left out, not drawn as zero.
func writePlot(w io.Writer, run *View) error {
	var names, values []string
	for _, c := range run.plottable() {
		unit := unitOf(c, plotUnits)
		// The plugin's CSV reader takes a backslash for an escape.
		name := strings.ReplaceAll(testName(c), `\`, "/") + " (" + words.Printable(unit.name) + ")"
		if strings.ContainsAny(name[:1], "=+-@") {
			name = "'" + name // or a spreadsheet would run it as a formula
		}
		names = append(names, name)
		values = append(values, unit.digits(c.Value))
	}
	if len(names) == 0 {
		return nil
	}
	return csv.NewWriter(w).WriteAll([][]string{unique(names), values})
}

// unitOf chooses from units for a standard metric. Any other keeps its base unit.
func unitOf(c *result.Case, units map[string]fixedUnit) fixedUnit {
	if c.Kind().Standard() {
		return units[c.Unit]
	}
	return fixedUnit{c.Unit, 1}
}

func (run *View) plottable() []*result.Case {
	return slices.DeleteFunc(slices.Clone(run.cases), func(c *result.Case) bool {
		return c.Metric == record.Faults || !measured(c) || c.Verdict == result.Corrupt || c.Verdict == result.Error
	})
}
