package dashboard

import (
	"fmt"
	"html/template"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/history"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/report/chart"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
	"github.com/wiregauge/wiregauge/harness/internal/store"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const (
	// bandCells is the most parts that time is cut into.
	bandCells = 40
	// curveRuns is how many runs a curve is the median of.
	curveRuns = 3
	// faintest is the least change that is shaded, and strongest is shaded in full.
	faintest, strongest = 0.03, 0.4
)

// curveColours go from the oldest curve to the newest.
var curveColours = []chart.Colour{"#c3cad4", "#9db8e6", "#6690da", chart.Blue}

// cutSize splits an id that ends in a size. A store does not say whether a final number
// is a size or part of a benchmark's name, so it is taken for a size.
func cutSize(id string) (sweep string, size record.Size) {
	at := strings.LastIndexByte(id, '/')
	bytes, err := strconv.ParseUint(id[at+1:], 10, 63)
	if at <= 0 || err != nil {
		return "", record.Size{}
	}
	return id[:at], record.Bytes(int64(bytes))
}

// sweepsOf gives the sweep of each id that differs from another only in its size.
func sweepsOf(ids []string) map[string]string {
	nameOf := func(id string) string {
		name, _ := cutSize(id)
		return name
	}
	sweeps := make(map[string]string)
	for _, sizes := range splitBy(ids, nameOf) {
		for _, id := range sizes {
			if len(sizes) > 1 {
				sweeps[id] = nameOf(id)
			}
		}
	}
	return sweeps
}

// point is what a sweep keeps of a run.
type point struct {
	measured int64
	figure   float64
	commit   string
}

func (p point) time() time.Time { return time.Unix(0, p.measured) }

func pointsOf(c *history.Case) []point {
	points := make([]point, 0, len(c.Runs))
	for i := range c.Runs {
		if run := &c.Runs[i]; run.Level != nil {
			points = append(points, point{run.Time.UnixNano(), *run.Level, run.Commit})
		}
	}
	return points
}

// sweepPage is the page of one test at several sizes.
type sweepPage struct {
	Name     string
	Sections []sweepSection
}

// sweepSection is one metric of a sweep, in one setting.
type sweepSection struct {
	*history.Case // of any size
	Rows          []*row
	Curve, Bands  template.HTML
	Legend        []legendEntry
}

type legendEntry struct {
	Swatch template.HTML
	Date   string
	Commit link
}

type sectionKey struct{ sweep, metric, unit, setting string }

func sectionOf(r *row) sectionKey { return sectionKey{r.sweep, r.Metric, r.Unit, r.Setting()} }

// sweepPageOf takes rows in order of size.
func (s *site) sweepPageOf(rows []*row) sweepPage {
	page := sweepPage{Name: rows[0].sweep}
	for _, sizes := range splitBy(rows, sectionOf) {
		section, g := sweepSection{Case: sizes[0].Case, Rows: sizes}, gridOf(sizes)
		section.Curve, section.Legend = s.curveOf(g)
		section.Bands = s.bandsOf(g)
		page.Sections = append(page.Sections, section)
	}
	return page
}

// grid sets the runs of a sweep's sizes side by side.
type grid struct {
	rows    []*row
	runs    []point     // those of the size that has most
	figures [][]float64 // by row and run; NaN where a size was not measured
}

func gridOf(rows []*row) grid {
	g := grid{rows: rows, runs: slices.MaxFunc(rows, func(a, b *row) int { return len(a.points) - len(b.points) }).points}
	place := make(map[int64]int, len(g.runs))
	for i, run := range g.runs {
		place[run.measured] = i
	}
	for _, r := range rows {
		figures := slices.Repeat([]float64{math.NaN()}, len(g.runs))
		for _, p := range r.points {
			if i, ok := place[p.measured]; ok {
				figures[i] = p.figure
			}
		}
		g.figures = append(g.figures, figures)
	}
	return g
}

// median gives a size's figure over the runs [from, to), if it has one.
func (g grid) median(row, from, to int) (float64, bool) {
	known := slices.DeleteFunc(slices.Clone(g.figures[row][from:to]), math.IsNaN)
	if len(known) == 0 {
		return 0, false
	}
	return stats.Median(known), true
}

// curveOf draws the figure over sizes, at a few times from the first runs to the newest.
func (s *site) curveOf(g grid) (template.HTML, []legendEntry) {
	const mostTicks = 7
	c := g.rows[0].Case
	t := chart.Timeline{Title: words.Printable(g.rows[0].sweep + " over sizes"), Unit: c.Unit}
	var legend []legendEntry
	tips := make([]string, len(g.rows))
	times := min(len(curveColours), max(1, len(g.runs)/curveRuns))
	for n := range times {
		to := len(g.runs) - (times-1-n)*(len(g.runs)-curveRuns)/max(1, times-1)
		trace := chart.Trace{Colour: curveColours[len(curveColours)-times+n], Dots: to == len(g.runs)}
		date := day(g.runs[to-1].time())
		for i := range g.rows {
			if figure, ok := g.median(i, max(0, to-curveRuns), to); ok {
				trace.Points = append(trace.Points, chart.XY{X: float64(i), Y: figure})
				tips[i] += "\n" + date + ": " + words.Printable(record.FormatValue(figure, c.Unit))
			}
		}
		t.Traces, legend = append(t.Traces, trace), append(legend, legendEntry{chart.Swatch(trace.Colour), date, s.commitOf(g.runs[to-1].commit).ID})
	}
	every := (len(g.rows) + mostTicks - 1) / mostTicks
	for i, r := range g.rows {
		x := float64(i)
		t.Columns = append(t.Columns, chart.Column{Span: chart.Span{From: x - 0.5, To: x + 0.5}, Tip: r.Size().String() + tips[i], URL: r.Page})
		if i%every == 0 {
			t.Ticks = append(t.Ticks, chart.Tick{X: x, Label: r.Size().String()})
		}
	}
	return t.SVG(), legend
}

// bandsOf shades each size wherever it differed from its own first runs.
func (s *site) bandsOf(g grid) template.HTML {
	b := chart.Bands{Title: words.Printable(g.rows[0].sweep + " over time"), Length: len(g.runs)}
	b.Ticks = timeTicks(len(g.runs), func(i int) time.Time { return g.runs[i].time() })
	width := (len(g.runs) + bandCells - 1) / bandCells
	for i, r := range g.rows {
		band := chart.Band{Label: r.Size().String(), URL: r.Page}
		var first []float64
		for _, p := range r.points[:min(len(r.points), max(width, curveRuns))] {
			first = append(first, p.figure)
		}
		for from := 0; from < len(g.runs); from += width {
			to := min(from+width, len(g.runs))
			figure, ok := g.median(i, from, to)
			change := store.Change(r.Kind(), stats.Median(first), figure)
			// A noisy case would be shaded all over.
			if !ok || math.Abs(change) < max(faintest, r.Smallest/2) {
				continue
			}
			last := s.commitOf(g.runs[to-1].commit)
			cell := chart.BandCell{
				Span: chart.Span{From: float64(from), To: float64(to)}, Colour: chart.Red, Strength: 0.15 + 0.8*min(1, math.Abs(change)/strongest), URL: r.Page,
				Tip: fmt.Sprintf("%s: %s by %s\n%s", band.Label, report.HistoryChange(r.Case, history.Change(change)), day(g.runs[to-1].time()), last.tip),
			}
			if change < 0 {
				cell.Colour = chart.Blue
			}
			band.Cells = append(band.Cells, cell)
		}
		b.Rows = append(b.Rows, band)
	}
	return b.SVG()
}
