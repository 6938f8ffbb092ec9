package gate

import (
	"maps"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// The functions here find the exact counts that changed, whether or not they are gated.

// mostCountedPairs bounds the pairs that are made only to see a count repeat.
const mostCountedPairs = 8

// counts is what one case's launches show of them.
type counts struct {
	launches int
	ungated  map[string]*judge.Tally // by metric
	sites    result.Sites
}

// takeCounts adds one launch of the candidate and, of a pair, the base's.
func (t *plannedTarget) takeCounts(c *trackedCase, candidate, base *table) {
	own := &c.counts
	own.launches++
	own.sites.Candidate = own.sites.Candidate.OrFewer(candidate.sites)
	if base == nil {
		return
	}
	own.sites.Base = own.sites.Base.OrFewer(base.sites)
	for metric, f := range candidate.figures[c.at.place] {
		at := cell{c.at.place, metric}
		reference, _ := base.reference(at)
		if !c.hasOthers || !judge.MayBeExact(f.kind) || f.status != record.Measured || reference == nil || t.comparesPairs(at) {
			continue
		}
		if own.ungated == nil {
			own.ungated = make(map[string]*judge.Tally)
		}
		if own.ungated[metric] == nil {
			own.ungated[metric] = &judge.Tally{Metric: f.kind, Counted: c.spec.Counted}
		}
		tally := own.ungated[metric]
		tally.Base = append(tally.Base, stats.Median(reference.values))
		tally.Candidate = append(tally.Candidate, stats.Median(f.values))
	}
}

// comparesPairs reports whether a cell has a case of its own that sets it against the base.
func (t *plannedTarget) comparesPairs(at cell) bool {
	return t.byCell[at] != nil && t.byCell[at].spec.Paired
}

// unsteady reports whether another pair may show which value a count has.
func (c *counts) unsteady() bool {
	for _, tally := range c.ungated {
		if c.launches < mostCountedPairs && !tally.Steady() {
			return true
		}
	}
	return false
}

// changed gives the counts that differ from their reference.
func (c *counts) changed(spec judge.Spec, compared judge.Comparison) (changed []result.CountChange) {
	add := func(m record.Metric, reference *float64, value float64) {
		changed = append(changed, result.CountChange{Metric: m.Name, Unit: m.Unit, Reference: reference, Value: value, Counted: spec.Counted, Sites: c.sites})
	}
	own := judge.Tally{Metric: spec.Metric, Counted: spec.Counted, Base: judge.Values(compared.ReferenceSamples), Candidate: judge.Values(compared.Samples)}
	switch was, now, differs := own.Change(); {
	case differs:
		add(spec.Metric, &was, now)
	case len(own.Base) > 0 && compared.Value != compared.Reference && (compared.Cause.Is(cause.Exact) || spec.Counted && compared.Finding == judge.Worse):
		add(spec.Metric, new(compared.Reference), compared.Value)
	}
	for _, metric := range slices.Sorted(maps.Keys(c.ungated)) {
		if was, now, differs := c.ungated[metric].Change(); differs {
			add(c.ungated[metric].Metric, &was, now)
		}
	}
	isOwn := func(count result.CountChange) bool { return count.Metric == spec.Metric.Name }
	if spec.Counted && compared.Finding == judge.Worse && !slices.ContainsFunc(changed, isOwn) { // past its limit
		add(spec.Metric, nil, compared.Value)
		changed[len(changed)-1].Sites.Base = nil
	}
	return changed
}
