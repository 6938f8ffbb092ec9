package judge

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// machine makes launches of a latency that follows a two-state probe.
type machine struct {
	rng   *rand.Rand
	noise float64
	slow  float64 // the share of launches in the slow state, where all takes three times as long
	drag  float64 // a factor on the probe and the case alike
	load  float64
	at    float64
}

func newMachine(seed uint64, noise, slow float64) *machine {
	return &machine{rng: rand.New(rand.NewPCG(seed, 7)), noise: noise, slow: slow, drag: 1}
}

func (m *machine) launch(factor float64) record.Sample {
	state := m.drag
	if m.rng.Float64() < m.slow {
		state *= 3
	}
	probe := func() record.Probe { return record.Probe{PingPong: 70e-9 * state * math.Exp(0.01*m.rng.NormFloat64())} }
	m.at += 0.2
	return record.Sample{
		Value: 100e-9 * state * factor * math.Exp(m.noise*m.rng.NormFloat64()), At: m.at, Load: m.load,
		Conditions: record.Conditions{Before: probe(), After: probe()},
	}
}

func (m *machine) launches(n int, factor float64) []record.Sample {
	samples := make([]record.Sample, n)
	for i := range samples {
		samples[i] = m.launch(factor)
	}
	return samples
}

func spec(cases int) Spec {
	return Spec{Build: &Build{Cases: cases}, Unit: record.Seconds, Threshold: 0.05}
}

func try(s Spec, budget int, next func(i int) Launch) result.Case {
	t := NewTrial(s)
	for i := 0; i < budget && t.State() != Settled; i++ {
		t.Add(next(i))
	}
	var c result.Case
	t.Conclude(&c, budget)
	return c
}

func pairs(m *machine, factor float64, budget int) result.Case {
	s := spec(30)
	s.Paired = true
	return try(s, budget, func(int) Launch { return Launch{Candidate: m.launch(factor), Base: m.launch(1)} })
}

func against(baseline []record.Sample, m *machine, factor float64) result.Case {
	s := spec(30)
	s.Stored.Samples = baseline
	return try(s, 400, func(int) Launch { return Launch{Candidate: m.launch(factor)} })
}

func want(t *testing.T, c result.Case, verdict result.Verdict, says string) {
	t.Helper()
	if said := c.Reason + " " + strings.Join(c.Evidence, " "); c.Verdict != verdict || !strings.Contains(said, says) {
		t.Errorf("got %s (%s), want %s saying %q", c.Verdict, said, verdict, says)
	}
}

func TestPairedVerdicts(t *testing.T) {
	want(t, pairs(newMachine(1, 0.01, 0.05), 1, 500), result.Pass, "rule out a slowdown of 5%")
	want(t, pairs(newMachine(1, 0, 0), 1.04, 500), result.Pass, "")
	want(t, pairs(newMachine(1, 0, 0), 1.05, 500), result.Regression, "fresh pairs")
	want(t, pairs(newMachine(1, 0.01, 0.05), 0.8, 500), result.Improved, "faster")
	want(t, pairs(newMachine(1, 0.3, 0.3), 1, 30), result.Inconclusive, "can rule out only a slowdown past")
	want(t, pairs(newMachine(1, 0, 0), 2, 3), result.Inconclusive, "can rule nothing out")

	c := pairs(newMachine(2, 0.02, 0.05), 1.3, 500)
	want(t, c, result.Regression, "reference probe steady")
	if c.Interval.Low > 0.3 || c.Interval.High < 0.3 || math.Abs(*c.Change-0.3) > 0.04 || len(c.Samples) > 40 {
		t.Errorf("a 30%% slowdown is reported as %g in %v, after %d pairs", *c.Change, *c.Interval, len(c.Samples))
	}
}

func TestABandwidthsChangeIsItsFall(t *testing.T) {
	s := spec(1)
	s.Unit, s.Paired = record.BytesPerSecond, true
	c := try(s, 100, func(int) Launch {
		return Launch{Candidate: record.Sample{Value: 66e9}, Base: record.Sample{Value: 100e9}}
	})
	if c.Verdict != result.Regression || *c.Change != 0.34 || math.Abs(c.Reference/100e9-1) > 1e-9 {
		t.Errorf("got %s, change %g from %g", c.Verdict, *c.Change, c.Reference)
	}
}

func TestUnchangedBuildsRarelyFailHoweverManyCasesTheyHave(t *testing.T) {
	failed := 0
	for seed := range uint64(3000) { // a hundred builds
		m := newMachine(seed, 0.15, 0.3)
		s := spec(30)
		s.Paired = true
		trial := NewTrial(s)
		for i := 0; i < 60 && trial.State() != Settled; i++ {
			trial.Add(Launch{Candidate: m.launch(1), Base: m.launch(1)})
		}
		if trial.reference.(*paired).verdict.Failed() {
			failed++
		}
	}
	if failed > 1 {
		t.Errorf("%d false alarms in 100 builds", failed)
	}
}

func TestDetectableIsCaught(t *testing.T) {
	for _, noise := range []float64{0.005, 0.05, 0.15} {
		caught := 0
		for seed := range uint64(60) {
			m := newMachine(seed, noise, 0.05)
			if pairs(m, 1+*pairs(m, 1, 150).Detectable, 150).Verdict.Failed() {
				caught++
			}
		}
		if caught < 54 {
			t.Errorf("noise %g: caught %d of 60", noise, caught)
		}
	}
}

func TestStoredSetsLikeAgainstLike(t *testing.T) {
	mostlyFast := newMachine(1, 0.01, 0.2).launches(200, 1)
	mostlySlow := newMachine(1, 0.01, 0.8).launches(200, 1)
	want(t, against(mostlyFast, newMachine(2, 0.01, 1), 1), result.Pass, "ruled out")
	want(t, against(mostlySlow, newMachine(2, 0.01, 0), 1.1), result.Regression, "fresh launches")
	want(t, against(mostlyFast, newMachine(2, 0.01, 0.5), 0.8), result.Improved, "")
}

func TestStoredDoesNotBlameTheBuildForTheMachine(t *testing.T) {
	fast := newMachine(1, 0.01, 0).launches(200, 1)
	want(t, against(fast, newMachine(2, 0.01, 1), 1), result.Inconclusive, "the machine itself changed")
	want(t, against(fast, newMachine(2, 0.01, 0.9), 1), result.Pass, "") // a known state returns

	throttled := newMachine(2, 0.01, 0)
	throttled.drag = 1.2
	want(t, against(fast, throttled, 1), result.Inconclusive, "the machine itself changed")
	want(t, against(fast, throttled, 2), result.Regression, "")

	crowded := newMachine(2, 0.01, 0)
	crowded.load = 1
	want(t, against(fast, crowded, 1.5), result.Inconclusive, "other processes")
	want(t, against(fast, crowded, 1), result.Pass, "")
}

func TestAPassingDisturbanceIsNoRegression(t *testing.T) {
	s, m := spec(1), newMachine(2, 0.01, 0)
	s.Stored.Samples = newMachine(1, 0.01, 0).launches(200, 1)
	c := try(s, 400, func(i int) Launch {
		if i < 15 { // three seconds
			return Launch{Candidate: m.launch(1.5)}
		}
		return Launch{Candidate: m.launch(1)}
	})
	want(t, c, result.Pass, "")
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
	want(t, Stored(baseline, steady(unseen, 20, 1.1), record.Seconds, 0.05, 30), result.Regression, "")
}

func TestRecordedRunsWidenTheNoiseButCreepDoesNot(t *testing.T) {
	m := newMachine(1, 0.005, 0)
	erratic := result.Stored{Samples: m.launches(100, 1)}
	creeping := erratic
	want(t, Stored(erratic, m.launches(30, 1.08), record.Seconds, 0.05, 30), result.Regression, "")
	for i := range 10 {
		erratic.Runs = append(erratic.Runs, m.launches(30, math.Exp(0.05*m.rng.NormFloat64())))
		creeping.Runs = append(creeping.Runs, m.launches(30, math.Pow(1.01, float64(i))))
	}
	want(t, Stored(erratic, m.launches(30, 1.08), record.Seconds, 0.05, 30), result.Inconclusive, "")
	want(t, Stored(creeping, m.launches(30, 1.10), record.Seconds, 0.05, 30), result.Regression, "")
}

func TestOneSavedSample(t *testing.T) {
	one := func(v float64) []record.Sample { return []record.Sample{{Value: v}} }
	baseline := result.Stored{Samples: one(100)}
	want(t, Stored(baseline, one(66), record.BytesPerSecond, 0.05, 23), result.Regression, "5% is assumed")
	want(t, Stored(baseline, one(92), record.BytesPerSecond, 0.05, 23), result.Inconclusive, "weak evidence")
	baseline.Runs = [][]record.Sample{one(100.5), one(99.8), one(100.2), one(99.5), one(100.1)}
	want(t, Stored(baseline, one(92), record.BytesPerSecond, 0.05, 23), result.Regression, "5 earlier runs")
	want(t, Stored(baseline, one(99.9), record.BytesPerSecond, 0.05, 23), result.Pass, "weak evidence")
}

func TestLimits(t *testing.T) {
	limited := func(unit string, budget int, values ...float64) result.Case {
		s := spec(10)
		s.Unit, s.Limits = unit, result.Limits{Min: 2, Max: 4}
		return try(s, budget, func(i int) Launch { return Launch{Candidate: record.Sample{Value: values[min(i, len(values)-1)]}} })
	}
	want(t, limited(record.Seconds, 99, 4), result.Pass, "within")
	want(t, limited(record.Seconds, 99, 50, 50, 50, 3), result.Pass, "within")
	want(t, limited(record.Seconds, 99, 5), result.Regression, "25% above the limit of 4.00 s confirmed on")
	want(t, limited(record.PerSecond, 99, 1), result.Regression, "50% below the limit")
	want(t, limited(record.Seconds, 4, 3, 3, 900, 80), result.Inconclusive, "2 of 4 launches")
	if c := limited(record.Seconds, 99, 1); c.Verdict != result.Pass || len(c.Warnings) != 1 {
		t.Errorf("better than the range: got %s with warnings %q", c.Verdict, c.Warnings)
	}
}

func TestOtherLoadExcusesOnlyALimitThatSomeLaunchMet(t *testing.T) {
	for best, verdict := range map[float64]result.Verdict{3: result.Inconclusive, 5: result.Regression} {
		s := spec(10)
		s.Limits.Max = 4
		want(t, try(s, 1000, func(i int) Launch {
			return Launch{Candidate: record.Sample{Value: [5]float64{best, 900, 900, 900, 900}[i%5], At: float64(i), Load: 1}}
		}), verdict, "above the limit")
	}
}
