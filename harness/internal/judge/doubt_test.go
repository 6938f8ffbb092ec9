package judge

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func wantDoubt(t *testing.T, j Comparison, kind cause.Kind, serious bool) {
	t.Helper()
	if want(t, j, Unclear, kind); j.Serious != serious {
		t.Errorf("serious doubt is %v, with the interval %+v", j.Serious, j.Interval)
	}
}

func TestWhichDoubtIsSerious(t *testing.T) {
	paired := spec(30)
	paired.Paired = true
	cycle := func(figures ...float64) func(int) Step {
		return func(i int) Step { return pair(100, figures[i%len(figures)]) }
	}
	wantDoubt(t, try(paired, 6, cycle(85, 100, 120)), cause.BudgetEnded, false)
	wantDoubt(t, try(paired, 6, cycle(25, 100, 400)), cause.BudgetEnded, true)
	wantDoubt(t, try(paired, 6, cycle(115, 125, 135)), cause.BudgetEnded, true)

	calm, crowded := newMachine(1, 0.01, 0).launches(200, 1), newMachine(2, 0.01, 0)
	crowded.load = 1
	wantDoubt(t, against(calm, crowded, 10, 400), cause.OtherLoad, true)
	wantDoubt(t, against(calm, newMachine(2, 0.01, 1), 1, 400), cause.UnknownState, true)
	// A fivefold slowdown hides behind a baseline that the crowd made ten times slower.
	wantDoubt(t, against(crowded.launches(200, 10), newMachine(3, 0.01, 0), 5/1.1, 400), cause.CrowdedBaseline, true)
}

func TestAQuotaDoesNotBreakALimit(t *testing.T) {
	s, m := spec(1), newMachine(1, 0.05, 0)
	s.Limits.Max = 200e-9
	c := try(s, 400, func(int) Step { return Step{Candidate: m.launch(4), Quota: 0.25} })
	if wantDoubt(t, c, cause.OtherLoad, true); c.Grounds.Quota != 0.25 {
		t.Errorf("the quota is given as %g", c.Grounds.Quota)
	}
	want(t, try(s, 400, func(int) Step { return Step{Candidate: m.launch(4)} }), Worse, cause.Confirmed)
}

func TestStallsOfTheCandidateAlone(t *testing.T) {
	m := newMachine(1, 0.01, 0)
	stalling := func(every int, factor float64) func(int) Step {
		return func(i int) Step {
			l := Step{Base: m.launch(1), Candidate: m.launch(1)}
			if i%every == every-1 {
				l.Candidate.Value *= factor
			}
			return l
		}
	}
	paired, stored := spec(1), spec(1)
	paired.Paired, stored.Stored.Samples = true, m.launches(160, 1)
	for _, s := range []Spec{paired, stored} {
		want(t, try(s, 400, stalling(5, 20)), Worse, cause.Stalls)
		want(t, try(s, 400, stalling(10, 2)), Worse, cause.Stalls)
		wantDoubt(t, try(s, 12, stalling(5, 20)), cause.Stalls, true)
		once := try(s, 400, func(i int) Step { return stalling(1000, 20)(i + 996) })
		want(t, once, Same, cause.Confirmed)
	}
}

// Runs that differ by more than their launches do must still widen the noise.
func TestTheNoiseBetweenRunsIsLearnt(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	run := func() []record.Sample { return []record.Sample{{Value: 100 * math.Exp(0.1*rng.NormFloat64())}} }
	failed := 0
	for range 500 {
		baseline := result.Stored{Samples: run()}
		for range 10 {
			baseline.Runs = append(baseline.Runs, run())
		}
		if saved(baseline, run(), latency).Finding == Worse {
			failed++
		}
	}
	if failed > 10 {
		t.Errorf("%d of 500 unchanged runs failed", failed)
	}
}
