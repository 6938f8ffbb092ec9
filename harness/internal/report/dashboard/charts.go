package dashboard

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/history"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/report/chart"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// A column of a chart has a tooltip and a link, which are most of a page's size. So the
// charts share a number of columns, and in a large store each column has several runs.
const (
	allColumns    = 60_000
	fewestColumns = 30
	// mostDots is the most runs that are drawn as dots.
	mostDots = 80
)

// chartsOf draws a case's figure and, if it has a kept build, its distance from that.
func (s *site) chartsOf(c *history.Case) (figure, pairs template.HTML) {
	threshold := s.recipe.Threshold(c)
	t := chart.Timeline{Title: words.Printable(c.ID + " " + c.Metric), Unit: c.Unit, Columns: s.columnsOf(c)}
	t.Ticks = timeTicks(len(c.Runs), func(i int) time.Time { return c.Runs[i].Time })
	for i, f := range c.Findings {
		t.Spans = append(t.Spans, chart.Stretch{Span: chart.Span{From: float64(f.First), To: float64(f.Last)}, Colour: colours[tones[f.State]], Label: strconv.Itoa(i + 1)})
	}
	levels := chart.Trace{Colour: chart.Blue, Dots: len(c.Runs) <= mostDots, Points: make([]chart.XY, 0, len(c.Runs))}
	distances := chart.Trace{Colour: chart.Blue, Dots: levels.Dots}
	for i := range c.Runs {
		run := &c.Runs[i]
		at := chart.XY{X: float64(i), Y: run.Figure()}
		if run.Level != nil || run.Baseline != nil {
			levels.Points = append(levels.Points, at)
		}
		if run.Paired && !leftZero(c, i) {
			distances.Points = append(distances.Points, chart.XY{X: at.X, Y: upwards(c) * float64(*run.Distance)})
		}
		if b := run.Baseline; b != nil {
			tip := fmt.Sprintf("Baseline version %d, by %s on %s: %s", b.Version, cmp.Or(person(b.Author), "someone"), day(b.Time), prose(b.Reason))
			t.Marks = append(t.Marks, chart.Mark{XY: at, Colour: chart.Purple, Tip: words.Printable(tip), URL: s.commitOf(run.Commit).ID.URL})
		}
	}
	t.Traces = append(baselineTraces(c, threshold), levels)
	if figure = t.SVG(); len(distances.Points) == 0 {
		return figure, ""
	}
	across := func(y float64) []chart.XY { return []chart.XY{{Y: y}, {X: float64(len(c.Runs) - 1), Y: y}} }
	t.Title, t.Unit, t.Marks = t.Title+", against the kept build", "", nil
	t.Traces = []chart.Trace{{Points: across(0), Colour: chart.Purple}, distances}
	if threshold > 0 {
		t.Traces = append(t.Traces, chart.Trace{Points: across(upwards(c) * threshold), Colour: chart.Red, Dashed: true})
	}
	t.Label = func(y float64) string { return axisLabel(c, upwards(c)*y) }
	return figure, t.SVG()
}

// leftZero reports whether a run differs from a baseline of zero. Its distance is then no percentage.
func leftZero(c *history.Case, run int) bool {
	b := c.Runs[max(run-1, 0)].InForce
	return b != nil && b.Value == 0 && c.Runs[run].Value != 0
}

// upwards is the sign of a change that raises a case's figure. With it, both charts move the same way.
func upwards(c *history.Case) float64 {
	if c.Better == record.Higher {
		return -1
	}
	return 1
}

// axisLabel has room for one word.
func axisLabel(c *history.Case, change float64) string {
	if math.Abs(change) < 1e-9 {
		return "same"
	}
	return words.ExactPercent(math.Abs(change)) + " " + report.HistoryWay(c, change)
}

// baselineTraces gives the baseline in force as a line of steps, and the threshold beside it.
func baselineTraces(c *history.Case, threshold float64) []chart.Trace {
	baseline := chart.Trace{Colour: chart.Purple}
	var last *history.Baseline
	for i := range c.Runs {
		b := c.Runs[i].InForce
		if last != nil && (b != last || i == len(c.Runs)-1) {
			baseline.Points = append(baseline.Points, chart.XY{X: float64(i), Y: last.Value})
		}
		if b != last {
			baseline.Points, last = append(baseline.Points, chart.XY{X: float64(i), Y: b.Value}), b
		}
	}
	switch {
	case last == nil:
		return nil
	case threshold == 0:
		return []chart.Trace{baseline}
	}
	limit := chart.Trace{Colour: chart.Red, Dashed: true, Points: slices.Clone(baseline.Points)}
	for i, p := range limit.Points {
		limit.Points[i].Y = max(0, history.Worsened(c.Kind(), p.Y, threshold))
	}
	return []chart.Trace{limit, baseline}
}

// columnsOf gives each run a column or, if there are too many, each few runs. The run
// that ends a step always has its own.
func (s *site) columnsOf(c *history.Case) []chart.Column {
	width := (len(c.Runs) + s.columns - 1) / s.columns
	columns := make([]chart.Column, 0, len(c.Runs)/width+1)
	for from, to := 0, 0; from < len(c.Runs); from = to {
		to = min(from+width, len(c.Runs))
		for _, f := range c.Findings {
			if f.Shape == history.Step && f.Last >= from && f.Last < to {
				to = max(f.Last, from+1)
			}
		}
		column := s.columnOf(c, from, to)
		column.Span = chart.Span{From: float64(from) - 0.5, To: float64(to) - 0.5}
		columns = append(columns, column)
	}
	return columns
}

func (s *site) columnOf(c *history.Case, from, to int) chart.Column {
	figures := make([]float64, to-from)
	for i := range figures {
		figures[i] = c.Runs[from+i].Figure()
	}
	last := &c.Runs[to-1]
	tip, commit := words.Printable(record.FormatValue(stats.Median(figures), c.Unit)), s.commitOf(last.Commit)
	if len(figures) > 1 {
		tip += " over " + strconv.Itoa(len(figures)) + " runs, up to " + day(last.Time) + "\n" + commit.tip
		before := c.Runs[max(0, from-1)].Commit
		return chart.Column{Tip: tip, URL: s.commits.Forge.Compare(words.ShortID(before), commit.ID.Text)}
	}
	if tip += " on " + day(last.Time); leftZero(c, to-1) {
		tip += "; its baseline is zero"
	} else if last.Distance != nil {
		tip += "; against its baseline, " + report.HistoryChange(c, *last.Distance)
	}
	return chart.Column{Tip: tip + "\n" + commit.tip, URL: commit.ID.URL}
}

// timeTicks labels some of so many runs with their days or, if that is one day, their times.
func timeTicks(runs int, timeOf func(int) time.Time) (ticks []chart.Tick) {
	const parts = 4
	layout := time.DateOnly
	if day(timeOf(0)) == day(timeOf(runs-1)) {
		layout = "Jan 2 15:04"
	}
	for n := range parts + 1 {
		i := n * (runs - 1) / parts
		if label := timeOf(i).UTC().Format(layout); n == 0 || label != ticks[len(ticks)-1].Label {
			ticks = append(ticks, chart.Tick{X: float64(i), Label: label})
		}
	}
	return ticks
}
