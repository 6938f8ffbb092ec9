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
	Setting, Summary string
	Distance         distance
	Chart            template.HTML
	Pairs            template.HTML // empty unless some runs were paired with a kept build
	Changes          []story
	Baselines        []baseline // the newest few, newest first
}

// change is a finding in words.
type change struct {
	history.Effect
	Tone          tone
	Label         string // its state
	Size, Figures string
}

// baseline is a baseline in words.
type baseline struct {
	*history.Baseline
	Figure string
	At     link
}

func changeOf(e history.Effect) change {
	c := change{
		Effect: e, Tone: tones[e.State], Label: string(e.State), Size: report.HistoryChange(e.Case, e.Change),
		Figures: record.FormatValue(e.Before, e.Case.Unit) + " → " + record.FormatValue(e.After, e.Case.Unit),
	}
	if e.State == history.Open && e.Case.Muted != nil {
		c.Label = "muted"
	} else if e.Failing() {
		c.Label = "fails the gate"
	}
	return c
}

// story is a change of one case, with its commits.
type story struct {
	change
	Cause   cause
	Mending *cause
}

func (s *site) mendingOf(f *history.Finding) *cause {
	if f.MendedBy == nil {
		return nil
	}
	return new(s.causeOf(f.MendedBy.Shape, f.MendedBy.FromCommit, f.MendedBy.ToCommit))
}

func (s *site) casePageOf(cases []*history.Case) casePage {
	page := casePage{ID: cases[0].ID}
	if name := s.sweeps[page.ID]; name != "" {
		page.Sweep = link{name, sweepFileOf(name)}
	}
	for _, c := range cases {
		l := line{Case: c, Setting: setting(c), Summary: report.HistorySummary(c), Distance: s.distanceOf(c)}
		l.Chart, l.Pairs = s.chartsOf(c)
		for i := range c.Findings {
			f := &c.Findings[i]
			l.Changes = append(l.Changes, story{changeOf(history.Effect{Finding: f, Case: c}), s.causeOf(f.Shape, f.FromCommit, f.ToCommit), s.mendingOf(f)})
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
