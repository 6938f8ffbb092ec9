package report

import (
	"fmt"
	"html/template"
	"math"
	"slices"
	"strconv"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/report/chart"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// A plot has room for this many points of one kind.
const (
	plottedLaunches = 200
	plottedRuns     = 60
)

// picture is a chart with its caption.
type picture struct {
	Caption string
	SVG     template.HTML
}

func nonEmpty(pictures ...picture) []picture {
	return slices.DeleteFunc(pictures, func(p picture) bool { return p.SVG == "" })
}

var colours = map[result.Verdict]chart.Colour{
	result.Corrupt: chart.Red, result.Regression: chart.Red, result.Error: chart.Purple,
	result.Advisory: chart.Amber, result.Inconclusive: chart.Amber,
	result.NoBaseline: chart.Grey, result.Skipped: chart.Grey,
	result.Improved: chart.Blue, result.Pass: chart.Green,
}

// sides names what a case was set against, and the case itself.
func sides(c *result.Case) (reference, subject string) {
	switch c.Compared {
	case result.ByPairs:
		return "base", "candidate"
	case result.ByFleet:
		return "fleet", "measured"
	}
	return "baseline", "this run"
}

func limitLevel(c *result.Case) chart.Level {
	limit, _ := c.Limits.Worst(c.Kind())
	return chart.Level{Name: "limit", Y: limit, Colour: chart.Red}
}

// launchPicture shows the launches in their order, since a machine's changes
// of state show as steps that a histogram would hide.
func launchPicture(c *result.Case) picture {
	if len(c.Samples)+len(c.ReferenceSamples) < 2 {
		return picture{}
	}
	reference, subject := sides(c)
	plot := chart.Plot{Title: "the launches of " + caseName(c), Unit: c.Unit}
	plot.Series = []chart.Series{
		launchSeries(reference, chart.Grey, c.ReferenceSamples, c.Kind()),
		launchSeries(subject, chart.Blue, c.Samples, c.Kind()),
	}
	plot.Levels = []chart.Level{{Y: c.Reference, Colour: chart.Grey}, {Y: c.Value, Colour: chart.Blue}, limitLevel(c)}
	last := max(len(c.Samples), len(c.ReferenceSamples))
	plot.Ticks = []chart.Tick{{X: 1, Label: "launch 1"}, {X: float64(last), Label: strconv.Itoa(last)}}
	return picture{"Launches", plot.SVG()}
}

func launchSeries(name string, colour chart.Colour, samples []record.Sample, m record.Metric) chart.Series {
	s := chart.Series{Name: fmt.Sprintf("%s (%d)", name, len(samples)), Colour: colour}
	for i := 0; i < len(samples); i += (len(samples) + plottedLaunches - 1) / plottedLaunches {
		if v := samples[i].Value; m.Accepts(v) {
			s.Points = append(s.Points, chart.Point{X: float64(i + 1), Y: v, Tip: figure(v, m.Unit)})
		}
	}
	return s
}

// historyPicture shows the earlier runs, then this one.
func historyPicture(c *result.Case) picture {
	history := slices.DeleteFunc(slices.Clone(c.History), func(p result.Point) bool { return !c.Kind().Accepts(p.Value) })
	history = history[max(0, len(history)-plottedRuns):]
	if len(history) == 0 {
		return picture{}
	}
	plot := chart.Plot{Title: "the history of " + caseName(c), Unit: c.Unit}
	plot.EventName = "baseline moved"
	runs := chart.Series{Name: "runs", Colour: chart.Grey, Line: true}
	for i, p := range history {
		when := words.Printable(join(" ", day(p.Time), words.ShortID(p.Commit)))
		runs.Points = append(runs.Points, chart.Point{X: float64(i), Y: p.Value, Tip: when + ": " + figure(p.Value, c.Unit)})
		if p.Baseline {
			plot.Events = append(plot.Events, chart.Tick{X: float64(i), Label: "baseline moved: " + when})
		}
	}
	plot.Ticks = []chart.Tick{{Label: day(history[0].Time)}}
	if now := float64(len(history)); measured(c) {
		runs.Points = append(runs.Points, chart.Point{X: now, Y: c.Value, Tip: "this run: " + figure(c.Value, c.Unit), Colour: colours[c.Verdict]})
		plot.Ticks = append(plot.Ticks, chart.Tick{X: now, Label: "this run"})
	}
	plot.Series, plot.Levels = []chart.Series{runs}, []chart.Level{limitLevel(c)}
	return picture{"History", plot.SVG()}
}

// curvePicture shows the sizes of one test, with those that got worse shaded.
func curvePicture(caption string, sizes []*result.Case) picture {
	sizes = slices.DeleteFunc(slices.Clone(sizes), func(c *result.Case) bool { return !measured(c) || !c.Size.Known() })
	if len(sizes) < 2 {
		return picture{}
	}
	worst := finding(sizes).worst()
	reference, subject := sides(worst)
	before := chart.Series{Name: reference, Colour: chart.Grey, Line: true}
	after := chart.Series{Name: subject, Colour: chart.Blue, Line: true}
	plot := chart.Plot{Title: words.Printable(seriesName(worst)) + " over message size", Unit: worst.Unit}
	for i, c := range sizes {
		x := math.Log2(max(float64(c.Size.Int64()), 0.5)) // 0 B goes one step before 1 B
		at := chart.Point{X: x, Y: c.Value, Tip: fmt.Sprintf("%s: %s", c.Size, Movement(c))}
		if labels[c.Verdict] != "" {
			at.Colour = colours[c.Verdict]
		}
		switch {
		case !c.Verdict.Failed():
		case i > 0 && sizes[i-1].Verdict.Failed():
			plot.Alarms[len(plot.Alarms)-1].To = x
		default:
			plot.Alarms = append(plot.Alarms, chart.Span{From: x, To: x})
		}
		after.Points = append(after.Points, at)
		if hasReference(c) {
			before.Points = append(before.Points, chart.Point{X: x, Y: c.LikeForLike(c.Kind()), Tip: at.Tip})
		}
		plot.Ticks = append(plot.Ticks, chart.Tick{X: x, Label: c.Size.String()})
	}
	// The last size is labelled ahead of those in the middle.
	plot.Ticks = slices.Insert(plot.Ticks, 0, plot.Ticks[len(sizes)-1])
	plot.Series = []chart.Series{before, after}
	return picture{caption, plot.SVG()}
}

func gaugeChange(c *result.Case) chart.Change {
	change := chart.Change{Estimate: *c.Change, Low: *c.Change, High: *c.Change, Threshold: c.Threshold}
	if c.Interval != nil {
		change.Low, change.High = c.Interval.Low, c.Interval.High
	}
	return change
}

// gaugeRow draws the change against the threshold or, for a case that has only
// a limit, the figure against that.
func gaugeRow(gauge chart.Gauge, c *result.Case) template.HTML {
	if c.Change != nil {
		return gauge.Row(gaugeChange(c), colours[c.Verdict], figuresLine(c))
	}
	limit := limitLevel(c).Y
	if !measured(c) || limit <= 0 {
		return ""
	}
	used := c.Value / limit
	if c.Kind().Higher() {
		used = 1 / used
	}
	label := words.Percent(c.Value/limit-1) + " inside the limit"
	switch {
	case used > 1:
		label = words.Percent(pastLimit(c)) + " past the limit"
	case used == 0:
		label = "inside the limit"
	case used < 0.5:
		label = fmt.Sprintf("%.0f× inside the limit", math.Floor(1/used))
	}
	return chart.Allowance(used, colours[c.Verdict], label)
}
