package judge

import (
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// noticeable is a change that the figures beside a kept build can show: about 30%.
const noticeable = 0.26

// keptBuild sets a kept build against its own stored figures. Pairs cancel a change in
// the machine, so this is the only check on that. A nil one finds nothing.
type keptBuild struct {
	scale     scale
	baseline  *baseline
	usualLoad float64
	// slowdowns holds, sorted, what the machine's state does not explain of each launch.
	slowdowns   []float64
	first, last float64
}

func newKeptBuild(spec Spec) *keptBuild {
	s := scaleOf(spec.Metric).fitted(spec.Stored.Samples)
	return &keptBuild{scale: s, baseline: newBaseline(pointsOf(s, spec.Stored.Samples)), usualLoad: UsualLoad(spec.Stored.Samples)}
}

func (k *keptBuild) add(l Step) {
	if k == nil || (l.Base.Load > k.usualLoad+crowded || l.Quota > 0) && !k.baseline.constant {
		return
	}
	p := point{k.scale.cost(l.Base.Value), machineStateOf(l.Base)}
	var slowdown float64
	if m, ok := k.baseline.match(p, 0, 0); ok {
		slowdown = m.unexplained()
	} else {
		slowdown = k.baseline.surplus(p)
	}
	if len(k.slowdowns) == 0 {
		k.first = l.Base.At
	}
	k.slowdowns, k.last = stats.Insert(k.slowdowns, slowdown), l.Base.At
}

// slowerBy reports whether three launches in four are so much slower.
func (k *keptBuild) slowerBy(cost float64) bool {
	return k != nil && len(k.slowdowns) >= FewestLaunches && stats.Quantile(k.slowdowns, 0.25) >= cost
}

// state asks for launches until a passing disturbance would have passed.
func (k *keptBuild) state() State {
	if k.slowerBy(twofold) && !k.baseline.constant && k.last-k.first < freshSeconds {
		return Suspect
	}
	return Settled
}

// overrule puts a comparison in serious doubt if the machine has changed, and notes a
// lesser change.
func (k *keptBuild) overrule(c *Comparison) {
	if !k.slowerBy(noticeable) {
		return
	}
	slower := cause.Cause{Kind: cause.KeptBuildSlower, Value: k.scale.change(stats.Midmean(k.slowdowns))}
	if k.slowerBy(twofold) {
		c.Finding, c.Serious, c.Cause = Unclear, true, slower
	} else {
		slower.Kind = cause.KeptBuildDrifted
		c.Notes = append(c.Notes, slower)
	}
}
