package fabric

import (
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/regroup"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

const doubtInstance = "in doubt"

// doubtCase keeps a run from passing while something may be far too slow. It is
// a case apart, since a host that is only in doubt must not be drained.
func doubtCase(f gate.Facts, doubt cause.Cause) result.Case {
	f.Instance, f.Finding, f.Serious, f.Cause = doubtInstance, judge.Unclear, true, doubt
	return f.Case()
}

func hasFailed(c result.Case) bool { return c.Verdict.Failed() }

// farTooSlow reports whether a slowdown that is not confirmed is twofold, or
// further past the threshold than noise could take it.
func farTooSlow(c result.Case, change, detectable float64) bool {
	return change >= c.Threshold && (change >= detectable || result.TimesAsLong(c.Kind(), change) >= 2)
}

// whyInDoubt says what keeps a test of pairs from passing, where no case does.
func (d diagnosed) whyInDoubt(cases []result.Case) (doubt cause.Cause) {
	if d.partial || d.blank.Policy.Mute != nil || d.relaxation.Advisory != nil || slices.ContainsFunc(cases, hasFailed) {
		return doubt
	}
	// So few readings say nothing of the noise.
	const fewReadings = 12
	reach := d.DetectablePair
	if len(d.fabric.Readings)+len(d.Controls) <= fewReadings {
		reach = math.Inf(1)
	}
	var doubtful, fast []string
	for _, c := range cases {
		underFloor := c.Value < c.Limits.Min
		if c.Verdict == result.Inconclusive && (underFloor || c.Change != nil && farTooSlow(c, *c.Change, reach)) {
			doubtful = append(doubtful, c.Instance)
		}
	}
	for _, host := range d.Faster {
		fast = append(fast, d.Plan.Hosts[host])
	}
	switch {
	case len(fast) > 0:
		return cause.Cause{Kind: cause.MostHostsSlower, Names: fast}
	case len(doubtful) > 0:
		return cause.Cause{Kind: cause.UnsettledPairs, Names: doubtful}
	case len(d.Controls) == 0 && d.Median > 0 && (d.fabric.Floor > 0 || d.fabric.Baseline > 0):
		return cause.Cause{Kind: cause.FleetNotCompared}
	}
	return doubt
}

// inSeriousDoubt reports whether a host that is not named may yet be far too slow.
func inSeriousDoubt(h regroup.Host, c result.Case) bool {
	switch {
	case h.State == regroup.Faulty:
		return false
	case h.State == regroup.Cleared:
		return h.Scale.TooNoisy
	case h.Best == 0 || h.Scale.Outnumbered:
		return true
	}
	best, _ := result.Change(c.Kind(), h.Scale.Usual, h.Best)
	return farTooSlow(c, best, h.Scale.Detectable)
}

// whyInDoubt says what keeps a test of groups from passing.
func (g searched) whyInDoubt(doubtful []string) cause.Cause {
	if !slices.ContainsFunc(g.scales(), func(s *regroup.Scale) bool { return s.Outnumbered }) {
		return cause.Cause{Kind: cause.UnsettledGroups, Names: doubtful, Text: g.whyStopped()}
	}
	most := cause.Cause{Kind: cause.MostHostsSlower, Count: len(doubtful), Total: len(g.Hosts)}
	for number, h := range g.Hosts {
		if h.State == regroup.Cleared {
			most.Names = append(most.Names, g.check.Plan.Hosts[number])
		}
	}
	return most
}
