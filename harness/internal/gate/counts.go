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
		if len(tally.Base) == c.launches && !tally.Settled() { // unless the base has dropped out
			return true
		}
	}
	return false
}

// changed gives the counts that differ from their reference.
func (c *counts) changed(spec judge.Spec, compared judge.Comparison) (changed []result.CountChange) {
	own := judge.Tally{Metric: spec.Metric, Counted: spec.Counted, Base: judge.Values(compared.ReferenceSamples), Candidate: judge.Values(compared.Samples)}
	count, differs := own.Change()
	failed := spec.Counted && compared.Finding == judge.Worse
	if !differs && (failed || compared.Cause.Is(cause.Exact)) { // the judge needs fewer launches to be sure
		count.Reference, count.Value = new(compared.Reference), compared.Value
		differs = len(own.Base) > 0 && compared.Value != compared.Reference
	}
	if differs {
		changed = append(changed, count)
	}
	for _, metric := range slices.Sorted(maps.Keys(c.ungated)) {
		if other, moved := c.ungated[metric].Change(); moved {
			changed, differs = append(changed, other), differs || metric == spec.Metric.Name
		}
	}
	for i := range changed {
		changed[i].Sites = c.sites
	}
	if failed && !differs { // it is only past its limit
		count.Reference, count.Sites.Candidate = nil, c.sites.Candidate
		changed = append(changed, count)
	}
	return changed
}
