package history

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/store"
)

// The functions here read what the gate found when each run was recorded.

// standingRuns is how many of the newest runs give a case's distance from its baseline.
const standingRuns = 3

// mark names a case's run by when it was measured.
type mark struct {
	key      record.Key
	measured int64
}

// marksOf finds the runs with which a case began to fail, as Slow, or ceased to, as Recovered.
func marksOf(ctx context.Context, l *store.Ledger) (map[mark]baselines.Kind, error) {
	marks := make(map[mark]baselines.Kind)
	for _, v := range l.Versions {
		if v.Kind != baselines.Slow && v.Kind != baselines.Recovered || l.Undone(v) {
			continue
		}
		contents, err := l.Contents(ctx, v)
		if err != nil {
			return nil, err
		}
		for _, s := range contents {
			for _, s.ID = range l.LaterNames(s.ID) {
				marks[mark{s.Key, v.Measured.UnixNano()}] = v.Kind
			}
		}
	}
	return marks, nil
}

// failingSince gives the run since which the gate has failed the case, or -1.
func (c *Case) failingSince() int {
	since := -1
	for i := range c.Runs {
		if !c.Runs[i].leavesFailing(since >= 0) {
			since = -1
		} else if since < 0 {
			since = i
		}
	}
	return since
}

// addGateFindings adds the changes that failed a build, ended that, or moved the
// baseline. A failure that still stands is added however small it is.
func (c *Case) addGateFindings(threshold float64) {
	stillFailing, failing := c.failingSince(), false
	// behind is the last distance that could fail. A later run may have been compared
	// with a baseline that was then rolled back.
	var behind Change
	for i := range c.Runs {
		run, before := &c.Runs[i], &c.Runs[max(i-1, 0)]
		var f Finding
		switch {
		case run.Distance == nil, before.InForce == nil, i == 0 && !run.leavesFailing(false):
		case run.mark == baselines.Recovered:
			// A case that hovers at its threshold has not recovered.
			if *run.Distance < behind/2 {
				f = c.finding(Step, c.figureAt(before.InForce, behind, i-1), c.figureAt(before.InForce, *run.Distance, i), i-1, i)
			}
		case !failing && (run.mark == baselines.Slow || run.Baseline != nil):
			f = c.originOf(i)
		}
		if f.mark = run.mark; math.Abs(float64(f.Change)) >= threshold || i == stillFailing && f.Change > 0 {
			c.merge(f)
		}
		failing = run.leavesFailing(failing)
		if run.Distance != nil && (run.mark == baselines.Slow || float64(*run.Distance) >= threshold) {
			behind = *run.Distance
		}
	}
	slices.SortStableFunc(c.Findings, func(a, b Finding) int { return cmp.Compare(a.Last, b.Last) })
}

// originOf says how a run came to be as far from its baseline as it is: by the step
// that made up most of the distance or, if there was none, by a drift.
func (c *Case) originOf(last int) Finding {
	baseline, distance := c.Runs[max(last-1, 0)].InForce, *c.Runs[last].Distance
	first := max(baseline.Run, -1)
	distanceAt := func(i int) Change {
		if i == first || c.Runs[i].Distance == nil {
			return 0
		}
		return *c.Runs[i].Distance
	}
	at := last
	for at > first+1 && distanceAt(at-1)/distance > 0.5 {
		at--
	}
	after := c.figureAt(baseline, distance, last)
	if (distanceAt(at)-distanceAt(at-1))/distance > mostOfIt {
		return c.finding(Step, c.figureAt(baseline, distanceAt(at-1), at-1), after, at-1, at)
	}
	return c.finding(Drift, baseline.Value, after, first, last)
}

// figureAt gives the figure of a run that is at a distance from a baseline.
func (c *Case) figureAt(b *Baseline, distance Change, run int) float64 {
	if b.Value == 0 && distance != 0 {
		return c.Runs[run].Value // no fraction leads away from zero
	}
	return Worsened(c.Kind(), b.Value, float64(distance))
}

// Worsened gives the figure that is worse than another by a fraction of it.
func Worsened(kind record.Metric, figure, by float64) float64 {
	if kind.Higher() {
		return figure * (1 - by)
	}
	return figure * (1 + by)
}

// merge adds one of the gate's findings, unless the levels show it too. It may
// still tell more exactly where their step lies.
func (c *Case) merge(f Finding) {
	for i := range slices.Backward(c.Findings) {
		known := &c.Findings[i]
		if (known.Change > 0) != (f.Change > 0) || known.Last <= f.First || f.Last <= known.First {
			continue
		}
		if known.mark = cmp.Or(f.mark, known.mark); known.Shape == Step && f.Shape == Step {
			c.place(known, f.First, f.Last)
		}
		return
	}
	c.Findings = append(c.Findings, f)
}

// Standing is how a case stands to the baseline in force.
type Standing struct {
	Baseline *Baseline `json:"-"`
	Distance Change    `json:"distance"`
	// Paired says that the distance is the gate's, from a baseline with a kept build.
	// The store does not tell whether a check had to fall back to the figures.
	Paired  bool `json:"paired"`
	Failing bool `json:"failing"` // the gate has failed the case, and has not passed it since
}

// standing takes the median of the newest runs since the baseline and the last change. It
// goes by what the gate found of them or, if it compared none, by their levels.
func (c *Case) standing() *Standing {
	baseline := c.Runs[len(c.Runs)-1].InForce
	if baseline == nil {
		return nil
	}
	s := &Standing{Baseline: baseline, Failing: c.failingSince() >= 0}
	first := max(0, baseline.Run+1, len(c.Runs)-standingRuns)
	if n := len(c.Findings); n > 0 {
		first = max(first, c.Findings[n-1].Last)
	}
	var distances, figures []float64
	for _, run := range c.Runs[first:] {
		// A run from before the baseline was made was compared with another.
		if figures = append(figures, run.Figure()); run.Distance != nil && run.Time.After(baseline.Time) {
			distances = append(distances, float64(*run.Distance))
		}
	}
	switch {
	case distances != nil && baseline.Value != 0:
		s.Distance, s.Paired = Change(median(distances)), baseline.Kept
	case figures != nil:
		s.Distance = Change(store.Change(c.Kind(), baseline.Value, median(figures)))
	}
	return s
}
