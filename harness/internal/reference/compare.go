package reference

import (
	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// Change gives how much worse one figure is than another, as a fraction of it.
func Change(old, now float64, unit string) float64 {
	if record.HigherIsBetter(unit) {
		return 1 - now/old
	}
	return now/old - 1
}

func compare(series baselines.Series, stored result.Stored, threshold float64, cases int) Move {
	m := Move{Series: series, From: stored.Baseline, Verdict: result.NoBaseline}
	if stored.Baseline != nil {
		m.Old = baselines.Series{Samples: stored.Samples}.Median()
		m.Change, m.Verdict = Change(m.Old, series.Median(), series.Unit), result.Inconclusive
	}
	return m
}
