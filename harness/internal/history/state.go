package history

import (
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// settle works out what has become of each finding. Levels count as alike where
// their logarithms differ by less than slack.
func (c *Case) settle(scale logScale, slack float64) {
	// cost rises as a figure gets worse.
	cost := func(figure float64) float64 {
		if c.Kind().Higher() {
			return -scale.level(figure)
		}
		return scale.level(figure)
	}
	failingSince := c.failingSince()
	var standing []*Finding
	for i := range c.Findings {
		if f := &c.Findings[i]; f.Change > 0 {
			standing = append(standing, f)
		} else {
			mend(f, standing, cost, slack)
			standing = slices.DeleteFunc(standing, func(slow *Finding) bool { return slow.MendedBy != nil })
		}
	}
	for i := range c.Findings {
		f := &c.Findings[i]
		if f.Change <= 0 {
			continue
		}
		// Whatever the levels say, a failure stands for as long as the gate finds it.
		if f.mark == baselines.Slow && failingSince >= 0 && f.MendedBy != nil && f.MendedBy.mark != baselines.Recovered && !c.failsAgain(i) {
			f.MendedBy.State, f.MendedBy = Gain, nil
		}
		switch f.Accepted = c.acceptance(f, cost); {
		case f.MendedBy != nil:
			f.State = Mended
		case f.Accepted != nil:
			f.State = Accepted
		default:
			f.State = Open
		}
	}
}

func (c *Case) failsAgain(after int) bool {
	return slices.ContainsFunc(c.Findings[after+1:], func(f Finding) bool { return f.mark == baselines.Slow })
}

// mend marks the slowdowns that a gain has undone: all that it takes the level back
// before or, failing that, the newest one of its own size, as a revert would be.
func mend(gain *Finding, standing []*Finding, cost func(float64) float64, slack float64) {
	size := func(f *Finding) float64 { return math.Abs(cost(f.After) - cost(f.Before)) }
	undone := 0.0
	for _, slow := range standing {
		back := cost(gain.After)-cost(slow.Before) < min(slack, size(slow)/2)
		if back || gain.mark == baselines.Recovered && slow.mark == baselines.Slow {
			slow.MendedBy, undone = gain, undone+size(slow)
		}
	}
	for _, slow := range slices.Backward(standing) {
		if undone == 0 && math.Abs(size(gain)-size(slow)) < min(slack, size(slow)/2) {
			slow.MendedBy, undone = gain, size(slow)
		}
	}
	if gain.State = Gain; undone > 0 && size(gain)-undone < slack {
		gain.State = Mending
	}
}

// acceptance finds the first version that moved the baseline to a slowdown's level or
// past it, before it was mended. It goes by when the version was made, because an
// accepted pull request was measured before it was merged.
func (c *Case) acceptance(f *Finding, cost func(float64) float64) (accepted *result.Baseline) {
	runs := c.Runs
	if f.MendedBy != nil {
		runs = runs[:f.MendedBy.Last]
	}
	for i := range runs {
		b := runs[i].Baseline
		if b == nil || i <= f.First && !b.Time.After(f.From) || accepted != nil && accepted.Time.Before(b.Time) {
			continue
		}
		// A baseline from after a change holds that change, whatever its own noise.
		if i >= f.Last || cost(b.Value) > (cost(f.Before)+cost(f.After))/2 && (f.Shape == Step || cost(b.Value) >= cost(f.After)) {
			accepted = &b.Baseline
		}
	}
	return accepted
}
