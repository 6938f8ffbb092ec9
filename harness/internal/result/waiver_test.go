package result

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/wiregauge/wiregauge/engine/record"
)

func TestTheWaiverThatIsOfferedCoversTheCaseAndNoFarLargerLoss(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		metric, factor := rapid.SampledFrom([]string{record.Latency, record.Bandwidth}).Draw(t, "metric"), rapid.Float64Range(1.1, 40).Draw(t, "factor")
		slower := func(factor float64) *Case {
			c := &Case{
				Subject: Subject{Key: Key{Metric: metric}, Unit: record.UnitOf(metric)},
				Figures: Figures{Change: new(factor - 1), Interval: &Interval{High: 1e3}},
			}
			if c.Kind().Higher() {
				c.Change = new(1 - 1/factor)
			}
			return c
		}
		w := Waiver{UpTo: slower(factor).WaiverSize()}
		covers := func(c *Case) bool { return w.Covers(&c.Figures, c.Kind(), false) }
		if !covers(slower(factor)) || covers(slower(3*factor)) {
			t.Fatalf("a factor of %g is offered %g", factor, w.UpTo)
		}
	})
}
