package judge

import (
	"testing"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func TestLimits(t *testing.T) {
	limited := func(metric record.Metric, budget int, values ...float64) Comparison {
		s := spec(10)
		if s.Metric, s.Limits = metric, (result.Limits{Min: 2, Max: 4}); metric == allocations {
			s.Limits = result.Limits{Zero: true}
		}
		return try(s, budget, func(i int) Step { return pair(0, values[min(i, len(values)-1)]) })
	}
	want(t, limited(latency, 99, 4), Same, cause.Confirmed)
	want(t, limited(latency, 99, 50, 50, 50, 3), Same, cause.Confirmed)
	want(t, limited(latency, 99, 4.1), Worse, cause.Confirmed)
	want(t, limited(bandwidth, 4, 1), Worse, cause.Confirmed)
	want(t, limited(latency, 4, 330, 990, 340, 320), Worse, cause.Confirmed)
	want(t, limited(latency, 3, 330), Unclear, cause.TooFewLaunches)
	want(t, limited(latency, 4, 3, 3, 900, 80), Unclear, cause.BudgetEnded)
	want(t, limited(allocations, 99, 0), Same, cause.Confirmed)
	want(t, limited(allocations, 99, 1), Worse, cause.Exact)
	if c := limited(latency, 99, 1); c.Finding != Same || !c.Grounds.Limit.Better {
		t.Errorf("better than the range: got %+v", c)
	}
}

func TestOtherLoadExcusesOnlyALimitThatSomeLaunchMet(t *testing.T) {
	loaded := func(best float64) Comparison {
		s := spec(10)
		s.Limits.Max = 4
		return try(s, 1000, func(i int) Step {
			return Step{Candidate: record.Sample{Value: [5]float64{900, 900, 900, 900, best}[i%5], At: float64(i), Load: 1}}
		})
	}
	want(t, loaded(3), Unclear, cause.OtherLoad)
	want(t, loaded(5), Worse, cause.Confirmed)
}
