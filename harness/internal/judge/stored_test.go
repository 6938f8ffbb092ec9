package judge

import (
	"math"
	"testing"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func against(baseline []record.Sample, m *machine, factor float64, budget int) Comparison {
	s := spec(30)
	s.Stored.Samples = baseline
	return try(s, budget, func(int) Step { return Step{Candidate: m.launch(factor)} })
}

func saved(baseline result.Stored, samples []record.Sample, metric record.Metric) Comparison {
	s := spec(25)
	s.Metric, s.Stored, s.Saved = metric, baseline, true
	return try(s, len(samples), func(i int) Step { return Step{Candidate: samples[i]} })
}

func TestStoredSetsLikeAgainstLike(t *testing.T) {
	mostlyFast := newMachine(1, 0.01, 0.2).launches(200, 1)
	mostlySlow := newMachine(1, 0.01, 0.8).launches(200, 1)
	c := against(mostlyFast, newMachine(2, 0.01, 1), 1, 400)
	if want(t, c, Same, cause.Confirmed); math.Abs(c.Reference/300e-9-1) > 0.02 {
		t.Errorf("the reference %g is not of the state that the run met", c.Reference)
	}
	want(t, against(mostlySlow, newMachine(2, 0.01, 0), 1.1, 400), Worse, cause.Confirmed)
	want(t, against(mostlyFast, newMachine(2, 0.01, 0.5), 0.8, 400), Better, cause.Confirmed)
}

func TestStoredDoesNotBlameTheBuildForTheMachine(t *testing.T) {
	fast := newMachine(1, 0.01, 0).launches(200, 1)
	for _, budget := range []int{4, 400} {
		want(t, against(fast, newMachine(2, 0.01, 1), 1, budget), Unclear, cause.UnknownState)
		throttled := newMachine(2, 0.01, 0)
		throttled.drag = 1.2
		want(t, against(fast, throttled, 1, budget), Unclear, cause.MachineChanged)
		want(t, against(fast, throttled, 2, budget), Worse, cause.Confirmed)

		crowded := newMachine(2, 0.01, 0)
		crowded.load = 1
		want(t, against(fast, crowded, 1.5, budget), Unclear, cause.OtherLoad)
		want(t, against(fast, crowded, 1, budget), Same, cause.Confirmed)
	}
	want(t, against(fast, newMachine(2, 0.01, 0.9), 1, 400), Same, cause.Confirmed) // a known state returns
}

func TestALargeChangeTakesFewLaunchesInAnyState(t *testing.T) {
	few := newMachine(1, 0.02, 0).launches(6, 1)
	want(t, against(few, newMachine(2, 0.02, 0), 2, 4), Worse, cause.Confirmed)
	want(t, against(few, newMachine(2, 0.02, 1), 10, 4), Worse, cause.Confirmed)
	want(t, against(few, newMachine(2, 0.02, 1), 10, 400), Worse, cause.Confirmed)
	want(t, against(few, newMachine(2, 0.02, 0), 10, 3), Unclear, cause.TooFewLaunches)
	want(t, against(few, newMachine(2, 0.02, 0), 1, 3), Unclear, cause.TooFewLaunches)
}

func TestAPassingDisturbanceIsNoRegression(t *testing.T) {
	s, m := spec(1), newMachine(2, 0.01, 0)
	s.Stored.Samples = newMachine(1, 0.01, 0).launches(200, 1)
	want(t, try(s, 400, func(i int) Step {
		if i < 15 { // three seconds
			return Step{Candidate: m.launch(1.5)}
		}
		return Step{Candidate: m.launch(1)}
	}), Same, cause.Confirmed)
}

func TestACaseThatIsSteadyAcrossStatesIsJudgedInAny(t *testing.T) {
	steady := func(m *machine, n int, factor float64) []record.Sample {
		samples := m.launches(n, 1)
		for i := range samples {
			samples[i].Value = factor * math.Exp(0.005*m.rng.NormFloat64())
		}
		return samples
	}
	unseen := newMachine(2, 0, 0)
	unseen.drag = 0.4
	baseline := result.Stored{Samples: steady(newMachine(1, 0, 0.5), 200, 1)}
	want(t, saved(baseline, steady(unseen, 20, 1.1), latency), Worse, cause.Confirmed)
}

func TestRecordedRunsWidenTheNoiseButCreepDoesNot(t *testing.T) {
	m := newMachine(1, 0.005, 0)
	erratic := result.Stored{Samples: m.launches(100, 1)}
	creeping := erratic
	want(t, saved(erratic, m.launches(30, 1.08), latency), Worse, cause.Confirmed)
	for i := range 10 {
		erratic.Runs = append(erratic.Runs, m.launches(30, math.Exp(0.05*m.rng.NormFloat64())))
		creeping.Runs = append(creeping.Runs, m.launches(30, math.Pow(1.01, float64(i))))
	}
	want(t, saved(erratic, m.launches(30, 1.08), latency), Unclear, cause.TooFewSaved)
	want(t, saved(creeping, m.launches(30, 1.10), latency), Worse, cause.Confirmed)
}

func TestOneSavedSample(t *testing.T) {
	one := func(v float64) []record.Sample { return []record.Sample{{Value: v}} }
	baseline := result.Stored{Samples: one(100)}
	want(t, saved(baseline, one(66), bandwidth), Worse, cause.Confirmed)
	want(t, saved(baseline, one(92), bandwidth), Unclear, cause.TooFewSaved)
	want(t, saved(baseline, one(108), record.NewMetric("memory", record.Byte, record.Lower)), Unclear, cause.TooFewSaved)
	baseline.Runs = [][]record.Sample{one(100.5), one(99.8), one(100.2), one(99.5), one(100.1)}
	want(t, saved(baseline, one(92), bandwidth), Worse, cause.Confirmed)
	want(t, saved(baseline, one(99.9), bandwidth), Same, cause.Confirmed)
}
