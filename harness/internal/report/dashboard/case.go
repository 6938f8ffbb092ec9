package dashboard

import (
	"html/template"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/history"
	"github.com/wiregauge/wiregauge/harness/internal/report"
)

// shownBaselines is how many of a case's baselines are listed under its chart.
const shownBaselines = 10

// casePage is the page of one case id.
type casePage struct {
	ID    string
	Sweep link
	Lines []line
}

// line is one history of a case, with its charts.
type line struct {
	*history.Case
	Summary   string
	Distance  distance
	Chart     template.HTML
	Pairs     template.HTML // empty unless some runs were paired with a kept build
	Changes   []story
	Baselines []baseline // the newest few, newest first
}

// change is a finding in words.
type change struct {
	history.Effect
	Tone          tone
	Size, Figures string
	Dates         string
}

// baseline is a baseline in words.
type baseline struct {
	*history.Baseline
	Figure string
	At     link
}

func changeOf(e history.Effect) change {
	return change{
		Effect: e, Tone: tones[e.State], Dates: report.HistoryDates(e.Shape, e.From, e.To), Size: report.HistoryChange(e.Case, e.Change),
		Figures: record.FormatValue(e.Before, e.Case.Unit) + " → " + record.FormatValue(e.After, e.Case.Unit),
	}
}

// story is a change of one case, with its commits.
type story struct {
	change
	Cause   cause
	Sequels sequels
}

func (s *site) casePageOf(cases []*history.Case) casePage {
	page := casePage{ID: cases[0].ID}
	if name := s.sweeps[page.ID]; name != "" {
		page.Sweep = link{name, sweepFileOf(name)}
	}
	for _, c := range cases {
		l := line{Case: c, Summary: report.HistorySummary(c), Distance: s.distanceOf(c)}
		l.Chart, l.Pairs = s.chartsOf(c)
		for i := range c.Findings {
			e := history.Effect{Finding: &c.Findings[i], Case: c}
			l.Changes = append(l.Changes, story{changeOf(e), s.causeOf(e.Shape, e.FromCommit, e.ToCommit), s.sequelsOf(&history.Group{Effects: []history.Effect{e}})})
		}
		for i := range slices.Backward(c.Runs) {
			b := c.Runs[i].Baseline
			if i == 0 && b == nil {
				b = c.Runs[0].InForce // it is older than the runs that were read
			}
			if b != nil && len(l.Baselines) < shownBaselines {
				l.Baselines = append(l.Baselines, baseline{b, record.FormatValue(b.Value, c.Unit), s.commitOf(b.Commit).ID})
			}
		}
		page.Lines = append(page.Lines, l)
	}
	return page
}
