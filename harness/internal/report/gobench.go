package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// goUnits are those of Go's testing package, whose MB is 10^6 bytes.
var goUnits = map[string]fixedUnit{
	record.Seconds:        {"ns/op", 1e-9},
	record.BytesPerSecond: {"MB/s", 1e6},
	record.PerSecond:      {"ops/s", 1},
}

// writeGoBench writes Go's benchmark format with a line for each launch, so
// that benchstat sees the spread. The base build of a paired run comes first,
// for benchstat -col build.
func writeGoBench(w io.Writer, run *View) error {
	out := bufio.NewWriter(w)
	for _, f := range printableFacts([]fact{{Label: "cpu", Text: run.Machine.Model}, {Label: "class", Text: run.Machine.Class}}) {
		fmt.Fprintf(out, "%s: %s\n", f.Label, f.Text)
	}
	fmt.Fprintln(out, "Unit ops/s better=higher")
	list := run.plottable()
	for _, same := range grouped(list, goUnit) {
		if m := same[0].Kind(); !m.Standard() {
			fmt.Fprintf(out, "Unit %s better=%s\n", goUnit(same[0]).name, m.Better)
		}
	}
	paired := slices.DeleteFunc(slices.Clone(list), func(c *result.Case) bool { return !c.Paired() })
	if len(paired) > 0 {
		fmt.Fprintln(out, "build: base")
		for _, c := range paired {
			writeLaunches(out, c, c.ReferenceSamples)
		}
		fmt.Fprintln(out, "build: candidate")
	}
	for _, c := range list {
		if len(c.Samples) == 0 {
			writeLaunches(out, c, []record.Sample{{Value: c.Value}})
		}
		writeLaunches(out, c, c.Samples)
	}
	return out.Flush()
}

// goUnit names any other metric in its unit, as in registered-B, since the
// unit is all that tells one figure of a benchmark from another.
func goUnit(c *result.Case) fixedUnit {
	unit := unitOf(c, goUnits)
	switch {
	case c.Kind().Standard():
	case c.Unit == record.Count || strings.Contains(c.Metric, "/"):
		unit.name = oneWord(c.Metric)
	default:
		unit.name = oneWord(c.Metric + "-" + c.Unit)
	}
	return unit
}

func oneWord(text string) string { return strings.Join(strings.Fields(words.Printable(text)), "_") }

func writeLaunches(w io.Writer, c *result.Case, samples []record.Sample) {
	name, unit := benchmarkName(c), goUnit(c)
	for _, s := range samples {
		if c.Kind().Accepts(s.Value) {
			fmt.Fprintf(w, "%s 1 %s %s\n", name, unit.digits(s.Value), unit.name)
		}
	}
}

// benchmarkName puts the size and the instance in key=value parts, which
// benchstat can select and group by. The format wants a capital after
// "Benchmark", and no space.
func benchmarkName(c *result.Case) string {
	name := "BenchmarkWiregauge/" + seriesName(c) + optional("/instance=%s", c.Instance)
	if c.Size.Known() {
		name += "/size=" + c.Size.Digits()
	}
	return oneWord(name)
}
