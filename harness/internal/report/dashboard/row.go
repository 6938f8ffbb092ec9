package dashboard

import (
	"fmt"
	"html/template"
	"math"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/history"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/report/chart"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// tone is a style class, which says how a figure should be taken.
type tone string

const (
	bad    tone = "bad"
	wary   tone = "wary"
	good   tone = "good"
	steady tone = "steady"
)

var (
	colours = map[tone]chart.Colour{bad: chart.Red, wary: chart.Amber, good: chart.Green, steady: chart.Grey}
	tones   = map[history.State]tone{history.Open: bad, history.Accepted: wary, history.Mended: steady, history.Gain: good, history.Mending: good}
)

// usualThreshold sets the tone of a distance where the suite is not known.
const usualThreshold = 0.05

// distance is how far a case is from its baseline.
type distance struct {
	Text      string // empty if it has none
	From      string
	Tone      tone
	Threshold string // empty if it is not known
	Bar       template.HTML
	share     float64 // of the threshold
}

func (s *site) distanceOf(c *history.Case) distance {
	d := distance{Text: report.HistoryDistance(c), From: "baseline", Tone: steady, share: math.Inf(-1)}
	if d.Text == "" {
		return d
	}
	if c.Standing.Paired {
		d.From = "kept build"
	}
	threshold := s.recipe.Threshold(c)
	if d.share = float64(c.Standing.Distance) / usualThreshold; threshold > 0 {
		d.share = float64(c.Standing.Distance) / threshold
	}
	switch {
	case c.Standing.Failing, threshold > 0 && d.share >= 1:
		d.Tone = bad
	case d.share >= 0.5:
		d.Tone = wary
	case d.share <= -1:
		d.Tone = good
	}
	if threshold > 0 {
		d.Threshold, d.Bar = words.ExactPercent(threshold), chart.Headroom(d.share, colours[d.Tone])
	}
	return d
}

// row is what the index and a sweep's page need of one history, once its runs are dropped.
type row struct {
	*history.Case
	Page     string // in casesDir
	Now      string
	Summary  string
	Distance distance
	Trend    template.HTML

	commit string // of the newest run
	sweep  string
	points []point // only in a sweep
}

// Size gives the size of a sweep's case.
func (r *row) Size() record.Size {
	_, size := cutSize(r.ID)
	return size
}

// rowsOf leaves out the histories that others have replaced.
func (s *site) rowsOf(cases []*history.Case) (rows []*row) {
	const trendPoints = 40
	for i, c := range cases {
		if c.Replaced {
			continue
		}
		levels := c.Levels()
		r := &row{
			Case: c, Page: fmt.Sprintf("%s#line%d", fileOf(c.ID), i), Now: record.FormatValue(levels[len(levels)-1], c.Unit),
			Summary: report.HistorySummary(c), Distance: s.distanceOf(c), Trend: chart.Sparkline(report.Trend(levels, trendPoints), chart.Blue),
			commit: c.Runs[len(c.Runs)-1].Commit, sweep: s.sweeps[c.ID],
		}
		if c.Retired != nil {
			r.Summary = "retired: " + prose(c.Retired.Reason)
		}
		if r.sweep != "" {
			r.points = pointsOf(c)
		}
		rows = append(rows, r)
	}
	return rows
}
