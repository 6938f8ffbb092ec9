package suite

import (
	"maps"
	"slices"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func isCount(metric string) bool { return slices.Contains(catalog.Counts(), metric) }

// namedMetrics gives those that the test gates or limits.
func (t *Test) namedMetrics() []string {
	return slices.Concat(t.Metrics, slices.Collect(maps.Keys(t.Limits)))
}

// counts reports whether the test asks the engine for an exact count.
func (t *Test) counts() bool {
	return t.Engine != nil && slices.ContainsFunc(t.namedMetrics(), isCount)
}

// Parts gives the test as it is launched. The engine cannot time a launch that it
// counts, so a test that asks for both has a part for each.
func (t *Test) Parts() []*Test {
	switch {
	case !t.counts():
		return []*Test{t}
	case t.Metrics != nil && !slices.ContainsFunc(t.namedMetrics(), func(metric string) bool { return !isCount(metric) }):
		return []*Test{t.part(true)}
	}
	return []*Test{t.part(false), t.part(true)}
}

// part gives the test with only its counts, or only its other metrics.
func (t *Test) part(counted bool) *Test {
	part := *t
	part.Counted, part.Limits = counted, maps.Clone(t.Limits)
	maps.DeleteFunc(part.Limits, func(metric string, _ result.Limits) bool { return isCount(metric) != counted })
	if t.Metrics != nil || counted {
		part.Metrics = slices.DeleteFunc(append([]string{}, t.Metrics...), func(metric string) bool { return isCount(metric) != counted })
	}
	return &part
}
