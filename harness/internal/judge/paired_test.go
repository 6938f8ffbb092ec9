package judge

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

func pairs(m *machine, factor float64, budget int) Comparison {
	s := spec(20)
	s.Paired = true
	return try(s, budget, func(int) Step { return Step{Candidate: m.launch(factor), Base: m.launch(1)} })
}

func TestPairedVerdicts(t *testing.T) {
	want(t, pairs(newMachine(1, 0.01, 0.05), 1, 500), Same, cause.Confirmed)
	want(t, pairs(newMachine(1, 0, 0), 1.04, 500), Same, cause.Confirmed)
	want(t, pairs(newMachine(1, 0, 0), 1.05, 500), Worse, cause.Confirmed)
	want(t, pairs(newMachine(1, 0.01, 0.05), 0.8, 500), Better, cause.Confirmed)
	want(t, pairs(newMachine(1, 0.3, 0.3), 1, 30), Unclear, cause.BudgetEnded)
	want(t, pairs(newMachine(1, 0.005, 0), 1, 4), Same, cause.Confirmed)
	want(t, pairs(newMachine(1, 0, 0), 100, 3), Unclear, cause.TooFewLaunches)
	want(t, pairs(newMachine(1, 0, 0), 1, 3), Unclear, cause.TooFewLaunches)

	c := pairs(newMachine(2, 0.02, 0.05), 1.3, 500)
	if c.Finding != Worse || c.Interval.Low > 0.3 || c.Interval.High < 0.3 || math.Abs(*c.Change-0.3) > 0.04 {
		t.Errorf("a 30%% slowdown is %d: %g in %v", c.Finding, *c.Change, *c.Interval)
	}
	if c.Reference != stats.Median(Values(c.ReferenceSamples)) {
		t.Errorf("the reference %g is not the base build's median", c.Reference)
	}
}

func TestALargeChangeTakesFewPairs(t *testing.T) {
	for _, c := range []struct {
		factor, noise, slow float64
		pairs               int
	}{{2, 0.03, 0, 4}, {1.3, 0.03, 0, 8}, {100, 0.3, 0.4, 4}} {
		for seed := range uint64(50) {
			want(t, pairs(newMachine(seed, c.noise, c.slow), c.factor, c.pairs), Worse, cause.Confirmed)
		}
	}
}

func TestATenfoldSlowdownOutweighsAChangeOfState(t *testing.T) {
	s := spec(100)
	s.Paired = true
	bases := []float64{1, 3, 1.1, 0.9}
	want(t, try(s, 4, func(i int) Step { return pair(bases[i], 10+float64(i)) }), Worse, cause.Confirmed)
}

func TestAColdFirstLaunchHidesNoTenfoldSlowdown(t *testing.T) {
	s := spec(1)
	s.Paired = true
	want(t, try(s, 6, func(i int) Step {
		if i == 0 {
			return pair(110, 100)
		}
		return pair(1, 100)
	}), Worse, cause.Confirmed)
}

func TestFourUnluckyStatesAreNoRegression(t *testing.T) {
	s, fast, slow := spec(20), newMachine(1, 0.01, 0), newMachine(2, 0.01, 1)
	s.Paired = true
	want(t, try(s, 4, func(int) Step { return Step{Candidate: slow.launch(1), Base: fast.launch(1)} }), Unclear, cause.BudgetEnded)
}

func TestSlicesAreComparedOneByOne(t *testing.T) {
	// The machine changes state in mid-launch, one slice later for either build.
	s, rng := spec(20), rand.New(rand.NewPCG(1, 1))
	s.Paired = true
	sliced := func(int) (l Step) {
		turn, late := 4+rng.IntN(4), rng.IntN(2)
		for i := range 12 {
			l.BaseSlices = append(l.BaseSlices, map[bool]float64{true: 1, false: 3}[i < turn+late])
			l.CandidateSlices = append(l.CandidateSlices, map[bool]float64{true: 1.06, false: 3.18}[i < turn+1-late])
		}
		l.Base.Value, l.Candidate.Value = stats.Midmean(l.BaseSlices), stats.Midmean(l.CandidateSlices)
		return l
	}
	if c := try(s, 12, sliced); c.Finding != Worse || *c.Change != 0.06 {
		t.Errorf("got %d, change %g", c.Finding, *c.Change)
	}
}

func TestNoAbsurdDetectableStandsBesideAPass(t *testing.T) {
	for seed := range uint64(50) {
		if c := pairs(newMachine(seed, 0.01, 0), 1, 4); c.Finding == Same && c.Detectable != nil && *c.Detectable > 0.25 {
			t.Fatalf("seed %d: %g is detectable", seed, *c.Detectable)
		}
	}
}

func TestABandwidthsChangeIsItsFall(t *testing.T) {
	s := spec(1)
	s.Metric, s.Paired = bandwidth, true
	if c := try(s, 100, func(int) Step { return pair(100e9, 66e9) }); c.Finding != Worse || *c.Change != 0.34 {
		t.Errorf("got %d, change %g", c.Finding, *c.Change)
	}
}

// failedBuilds counts the builds of twenty cases, launched in turn, that fail.
func failedBuilds(builds, budget int, noise, slow, factor float64) (failed int) {
	for seed := range builds {
		s, m := spec(20), newMachine(uint64(seed), noise, slow)
		s.Paired = true
		trials := make([]*Trial, s.Build.Cases)
		for i := range trials {
			trials[i] = NewTrial(s)
		}
		for range budget {
			for _, trial := range trials {
				trial.Add(Step{Candidate: m.launch(factor), Base: m.launch(1)})
			}
		}
		if slices.ContainsFunc(trials, func(t *Trial) bool { return t.reference.(*paired).finding == Worse }) {
			failed++
		}
	}
	return failed
}

func TestHarmlessBuildsRarelyFail(t *testing.T) {
	for name, failed := range map[string]int{
		"noisy":                        failedBuilds(200, 40, 0.15, 0.3, 1),
		"two tight states, few pairs":  failedBuilds(200, 6, 0.005, 0.5, 1),
		"slower by half the threshold": failedBuilds(200, 60, 0.04, 0, 1.025),
	} {
		if failed > 2 {
			t.Errorf("%s: %d of 200 builds failed", name, failed)
		}
	}
}

func TestDetectableIsCaught(t *testing.T) {
	for _, c := range []struct {
		noise, slow float64
		budget      int
	}{{0.005, 0.05, 150}, {0.05, 0.05, 150}, {0.15, 0.05, 150}, {0.01, 0, 6}} {
		var caught, promised int
		for seed := range uint64(60) {
			m := newMachine(seed, c.noise, c.slow)
			if detectable := pairs(m, 1, c.budget).Detectable; detectable != nil {
				if promised++; pairs(m, 1+*detectable, c.budget).Finding == Worse {
					caught++
				}
			}
		}
		if promised < 20 || 100*caught < 85*promised {
			t.Errorf("%+v: caught %d of %d", c, caught, promised)
		}
	}
}

func TestACountThatNeverVariesIsJudgedExactly(t *testing.T) {
	for _, c := range []struct {
		base, candidate float64
		finding         Finding
		change          *float64
	}{
		{0, 1, Worse, nil}, {0, 0, Same, new(0.0)}, {3, 0, Better, new(-1.0)},
		{100, 105, Worse, new(0.05)}, {100, 104, Same, new(0.04)},
	} {
		paired, stored, saved := spec(20), spec(20), spec(20)
		paired.Paired, saved.Saved = true, true
		saved.Stored.Samples = []record.Sample{{Value: c.base}}
		stored.Stored.Samples = slices.Repeat(saved.Stored.Samples, 30)
		for budget, s := range map[int]Spec{99: paired, 98: stored, 1: saved} {
			s.Metric = allocations
			got := try(s, budget, func(int) Step { return pair(c.base, c.candidate) })
			want(t, got, c.finding, cause.Exact)
			if got.Grounds.Launches > FewestLaunches || (got.Change == nil) != (c.change == nil) || c.change != nil && *got.Change != *c.change {
				t.Errorf("%g to %g: got %+v", c.base, c.candidate, got)
			}
		}
	}
}

func TestACountThatIsSometimesZeroIsStillJudged(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	flaky := func() float64 { return float64(rng.IntN(2)) }
	paired, stored := spec(1), spec(1)
	paired.Metric, paired.Paired, stored.Metric = allocations, true, allocations
	for range 100 {
		stored.Stored.Samples = append(stored.Stored.Samples, record.Sample{Value: flaky()})
	}
	for _, s := range []Spec{paired, stored} {
		want(t, try(s, 100, func(int) Step { return pair(flaky(), 1000+flaky()) }), Worse, cause.Confirmed)
		if got := try(s, 100, func(int) Step { return pair(flaky(), flaky()) }); got.Finding == Worse {
			t.Errorf("an unchanged count failed: %+v", got.Grounds)
		}
	}
}

func TestRoundingIsNoRegression(t *testing.T) {
	s := spec(1)
	s.Paired, s.Resolution = true, 0.01
	want(t, try(s, 99, func(int) Step { return pair(0.01, 0.02) }), Unclear, cause.TooFewDigits)
	want(t, try(s, 99, func(int) Step { return pair(0.01, 0.03) }), Worse, cause.Confirmed)
	want(t, try(s, 99, func(int) Step { return pair(0.01, 0.01) }), Same, cause.Confirmed)
}
