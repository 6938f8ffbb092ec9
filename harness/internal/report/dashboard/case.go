package dashboard

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strconv"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/history"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/report/chart"
	"github.com/wiregauge/wiregauge/harness/internal/store"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// shownBaselines is how many of a case's baselines are listed under its chart.
const shownBaselines = 5

// tone is a style class, which says how a change should be taken.
type tone string

const (
	worse    tone = "worse"
	accepted tone = "accepted"
	better   tone = "better"
	steady   tone = "steady"
)

var colours = map[tone]chart.Colour{worse: chart.Red, accepted: chart.Amber, better: chart.Green, steady: chart.Grey}

// casePage is the page of one case id.
type casePage struct {
	ID, File string
	Newest   time.Time
	Retired  string // the reason
	Lines    []line
}

// line is one history of a case, with its chart.
type line struct {
	*history.Case
	Summary   string
	Replaced  bool // the case has been measured in another way since
	Chart     template.HTML
	Changes   []change
	Baselines []string // the newest few, newest first
}

// change is a finding in words.
type change struct {
	history.Finding
	Number         int
	Tone           tone
	From, To, Size string
	When           string
	Commits        commitRange
}

func casePageOf(cases []history.Case, commits *commits) casePage {
	newest := func(c *history.Case) time.Time { return c.Runs[len(c.Runs)-1].Time }
	page := casePage{ID: cases[0].ID, File: fileOf(cases[0].ID)}
	slices.SortStableFunc(cases, func(a, b history.Case) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Metric, b.Metric), cmp.Compare(a.Branch, b.Branch),
			cmp.Compare(a.Placement, b.Placement), newest(&b).Compare(newest(&a)))
	})
	for i := range cases {
		c := &cases[i]
		l := line{Case: c, Summary: report.HistorySummary(c)}
		if i > 0 {
			o := &cases[i-1]
			l.Replaced = o.Class == c.Class && o.Metric == c.Metric && o.Branch == c.Branch && o.Placement == c.Placement
		}
		for n, f := range c.Findings {
			l.Changes = append(l.Changes, changeOf(c, f, n+1, commits))
		}
		for _, run := range slices.Backward(c.Runs) {
			if b := run.Baseline; b != nil && len(l.Baselines) < shownBaselines {
				l.Baselines = append(l.Baselines, fmt.Sprintf("Baseline version %d, %s, by %s on %s: %s",
					b.Version, record.FormatValue(run.Value, c.Unit), b.Author, day(b.Time), b.Reason))
			}
		}
		l.Chart = l.draw()
		if page.Lines = append(page.Lines, l); newest(c).After(page.Newest) {
			page.Newest = newest(c)
		}
	}
	return page
}

func changeOf(c *history.Case, f history.Finding, number int, commits *commits) change {
	ch := change{
		Finding: f, Number: number, Tone: worse, Size: report.ChangeText(float64(f.Change)),
		From: record.FormatValue(f.Before, c.Unit), To: record.FormatValue(f.After, c.Unit),
		When: day(c.Runs[f.Last].Time), Commits: commits.between(f.FromCommit, f.ToCommit),
	}
	if f.Shape == history.Drift {
		// No one commit is to blame for it.
		ch.When, ch.Commits = day(c.Runs[f.First].Time)+" to "+ch.When, ch.Commits.Newest(0)
	}
	if f.Change < 0 {
		ch.Tone = better
	} else if f.Accepted != nil {
		ch.Tone = accepted
	}
	return ch
}

func (l line) draw() template.HTML {
	const ticks, mostTips = 8, 120
	format := func(v float64) string { return words.Printable(record.FormatValue(v, l.Unit)) }
	t := chart.Timeline{Title: words.Printable(l.ID + " " + l.Metric), Unit: l.Unit, Points: make([]chart.Point, 0, len(l.Runs))}
	for i, run := range l.Runs {
		if run.Level == nil && run.Baseline == nil {
			continue
		}
		p := chart.Point{X: float64(i), Y: *cmp.Or(run.Level, &l.Runs[i].Value)}
		if len(l.Runs) <= mostTips || run.Baseline != nil {
			p.Tip = fmt.Sprintf("%s on %s %s", format(p.Y), day(run.Time), words.ShortID(run.Commit))
		}
		if b := run.Baseline; b != nil {
			p.Colour, p.Tip = chart.Purple, words.Printable(fmt.Sprintf("%s; baseline version %d: %s", p.Tip, b.Version, b.Reason))
		}
		t.Points = append(t.Points, p)
	}
	for n := range ticks + 1 {
		i := n * (len(l.Runs) - 1) / ticks
		if label := day(l.Runs[i].Time); n == 0 || label != t.Ticks[len(t.Ticks)-1].Label {
			t.Ticks = append(t.Ticks, chart.Tick{X: float64(i), Label: label})
		}
	}
	for _, c := range l.Changes {
		t.Spans = append(t.Spans, chart.Stretch{
			Span: chart.Span{From: float64(c.First), To: float64(c.Last)}, Colour: colours[c.Tone], Label: strconv.Itoa(c.Number), Tip: c.Size,
		})
	}
	return t.SVG()
}

// rows gives the index's row for each history that is still being added to.
func (p casePage) rows() (rows []row) {
	for i, l := range p.Lines {
		if l.Replaced {
			continue
		}
		levels := report.Trend(l.Levels(), 50)
		r := row{
			ID: p.ID, Metric: l.Metric, Class: l.Class, Branch: l.Branch, Link: fmt.Sprintf("%s/%s#line%d", casesDir, p.File, i),
			Runs: len(l.Runs), Newest: l.Runs[len(l.Runs)-1].Time, Now: record.FormatValue(levels[len(levels)-1], l.Unit),
			Tone: steady, Summary: l.Summary, Changes: l.Changes,
		}
		if n := len(l.Changes); p.Retired != "" {
			r.Summary, r.Changes = "retired: "+p.Retired, nil
		} else if n > 0 {
			r.setNet(l.Kind(), l.Smallest)
		}
		r.Trend = chart.Sparkline(levels, colours[r.Tone])
		rows = append(rows, r)
	}
	return rows
}

// setNet sums up a row's changes. A slowdown that was since fixed counts as no change.
func (r *row) setNet(kind record.Metric, smallest float64) {
	first, last := r.Changes[0], r.Changes[len(r.Changes)-1]
	r.Net = store.Change(kind, first.Before, last.After)
	r.Was, r.Now, r.Summary = first.From, last.To, report.ChangeText(r.Net)
	switch {
	case len(r.Changes) > 1 && r.Net < smallest && r.Net > -smallest/(1+smallest):
		r.Net, r.Was, r.Summary = 0, "", words.Count(len(r.Changes), "change")+", and back where it was"
		r.Changes = nil
	case r.Net < 0:
		r.Tone = better
	case last.Accepted != nil:
		r.Tone = accepted
	default:
		r.Tone = worse
	}
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }
