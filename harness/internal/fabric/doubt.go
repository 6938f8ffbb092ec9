package fabric

import (
	"fmt"
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/fabric/regroup"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const doubtInstance = "in doubt"

// doubtCase keeps a run from passing while something may be far too slow. It is
// a case apart, since a host that is only in doubt must not be drained.
func doubtCase(blank result.Case, reason string) result.Case {
	blank.Instance, blank.Verdict, blank.SeriousDoubt, blank.Reason = doubtInstance, result.Inconclusive, true, reason
	return blank
}

func hasFailed(c result.Case) bool { return c.Verdict.Failed() }

// farTooSlow reports whether a slowdown that is not confirmed is twofold, or
// further past the threshold than noise could take it.
func farTooSlow(c result.Case, change, detectable float64) bool {
	twofold := 1.0
	if c.Kind().Higher() {
		twofold = 0.5
	}
	return change >= max(c.Threshold, min(twofold, detectable))
}

// whyInDoubt says what keeps a test of pairs from passing, where no case does.
func (o outcome) whyInDoubt(cases []result.Case) string {
	if o.partial || o.blank.Excuse != nil || o.effect.Advisory != "" || slices.ContainsFunc(cases, hasFailed) {
		return ""
	}
	// So few readings say nothing of the noise.
	const fewReadings = 12
	reach := o.DetectablePair
	if len(o.fabric.Readings)+len(o.Controls) <= fewReadings {
		reach = math.Inf(1)
	}
	var doubtful, fast []string
	for _, c := range cases {
		underFloor := c.Value < c.Limits.Min
		if c.Verdict == result.Inconclusive && (underFloor || c.Change != nil && farTooSlow(c, *c.Change, reach)) {
			doubtful = append(doubtful, c.Instance)
		}
	}
	for _, host := range o.Faster {
		fast = append(fast, o.Plan.Hosts[host])
	}
	switch {
	case len(fast) > 0:
		return "most hosts are at least twice as slow as " + fewFast(fast)
	case len(doubtful) > 0:
		return words.List(doubtful, shownHosts) + " may be far too slow, and the reruns did not settle it; try a larger --budget, or a longer --duration"
	case len(o.Controls) == 0 && o.Median > 0 && (o.fabric.Floor > 0 || o.fabric.Baseline > 0):
		return "no pair was measured alone, so the fleet was not compared with its baseline or its link's rate; try a larger --budget"
	}
	return ""
}

// fewFast names the hosts that most others fall short of, and what that may mean.
func fewFast(names []string) string {
	return words.List(names, shownHosts) + ": either most of the fleet is slow, or those are of another kind, and should be checked apart"
}

// inSeriousDoubt reports whether a host that is not named may yet be far too slow.
func inSeriousDoubt(h regroup.Host, c result.Case) bool {
	switch {
	case h.State == regroup.Guilty:
		return false
	case h.State == regroup.Cleared:
		return h.Scale.Blind
	case h.Best == 0 || h.Scale.Outnumbered:
		return true
	}
	best, _ := result.Change(c.Kind(), h.Scale.Usual, h.Best)
	return farTooSlow(c, best, h.Scale.Detectable)
}

// whyInDoubt says what keeps a test of groups from passing.
func (o groupOutcome) whyInDoubt(doubtful []string) string {
	names := words.List(doubtful, shownHosts)
	switch scales := o.scales(); {
	case slices.ContainsFunc(scales, func(s *regroup.Scale) bool { return s.Outnumbered }):
		var fast []string
		for number, h := range o.Hosts {
			if h.State == regroup.Cleared {
				fast = append(fast, o.check.Hosts[number])
			}
		}
		return fmt.Sprintf("%d of %d hosts are slower than %s", len(doubtful), len(o.Hosts), fewFast(fast))
	case o.Stopped != nil:
		return fmt.Sprintf("%s may be far too slow: %v", names, o.Stopped)
	}
	return names + " may be far too slow, and the figures are too noisy to tell; try a longer run of the command, or --max-pairs"
}
