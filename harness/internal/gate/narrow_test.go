package gate_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/store"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

const goSuite = "tests: [{name: t, command: [a.test, -test.bench=.]}]"

// fourRows is a Go test binary. Its benchmark A takes one time among the others, and
// another when the launch is narrowed.
type fourRows struct {
	among, alone    float64
	broken          string // if set, what a narrowed launch prints
	whole, narrowed int
}

func (p *fourRows) run(t *measure.Target, _ int) string {
	// The noise is the same in every run, so that no test depends on luck.
	noise := math.Exp(0.01 * rand.New(rand.NewPCG(uint64(p.whole+p.narrowed), uint64(p.among))).NormFloat64())
	if t.Selection() == nil {
		p.whole++
		return times("A", p.among*noise, "B", 100, "C", 100, "D", 100)
	}
	p.narrowed++
	return cmp.Or(p.broken, times("A", p.alone*noise))
}

func filteredToA(t *testing.T, text string, base, candidate *fourRows) *fake {
	f := newFake(t, text)
	var err error
	if f.Filter, err = suite.NewFilter("BenchmarkA"); err != nil {
		t.Fatal(err)
	}
	if f.candidate = candidate.run; base != nil {
		f.base = base.run
	}
	return f
}

func TestNarrowedPairsCountOnlyWhileWholeOnesAgree(t *testing.T) {
	for name, c := range map[string]struct {
		base, candidate fourRows
		verdict         result.Verdict
		trusted         bool
	}{
		"unchanged":              {fourRows{among: 100, alone: 100}, fourRows{among: 101, alone: 101}, result.Pass, true},
		"slower":                 {fourRows{among: 100, alone: 100}, fourRows{among: 130, alone: 130}, result.Regression, true},
		"slower among others":    {fourRows{among: 100, alone: 100}, fourRows{among: 108, alone: 100}, result.Regression, false},
		"more so among others":   {fourRows{among: 100, alone: 100}, fourRows{among: 125, alone: 106}, result.Regression, false},
		"slower alone":           {fourRows{among: 100, alone: 100}, fourRows{among: 100, alone: 108}, result.Pass, false},
		"both builds need those": {fourRows{among: 100, alone: 300}, fourRows{among: 101, alone: 303}, result.Pass, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := filteredToA(t, goSuite, &c.base, &c.candidate)
			f.Base, f.Candidate = "old", "new"
			plan, err := gate.NewPlan(t.Context(), f.Options)
			if err != nil {
				t.Fatal(err)
			}
			defer plan.Close()
			run, err := checkPlan(t.Context(), plan)
			if err != nil {
				t.Fatal(err)
			}
			got := f.want(run, "t/A", c.verdict, "")
			if math.Abs(got.Value*1e9/c.candidate.among-1) > 0.03 {
				t.Errorf("the figure is %g, want that of the whole launch", got.Value)
			}
			if c.base.narrowed == 0 || c.base.narrowed != c.candidate.narrowed || c.base.whole < judge.FewestLaunches ||
				c.trusted && c.base.whole > judge.FewestLaunches || !c.trusted && got.WholeSamples != nil {
				t.Errorf("the base had %+v, and the candidate %+v", c.base, c.candidate)
			}
			if target, _ := plan.TargetOf(&got.Subject); c.verdict == result.Regression && c.trusted != (target.Selection() != nil) {
				t.Errorf("a profile would have the selection %v", target.Selection())
			}
			if kept := store.Earlier(run, func(result.Case) bool { return true }).Cases[0].Samples; len(kept) != c.candidate.whole {
				t.Errorf("a baseline would get %d samples of %d whole launches", len(kept), c.candidate.whole)
			}
		})
	}
}

func TestANarrowedLaunchThatGoesWrongIsTheLast(t *testing.T) {
	for _, output := range []string{crash, times("B", 100)} {
		for side := range 2 {
			t.Run(fmt.Sprint(strings.Fields(output)[0], side), func(t *testing.T) {
				sides := [2]fourRows{{among: 100, alone: 100}, {among: 100, alone: 100}}
				sides[side].broken = output
				f := filteredToA(t, goSuite, &sides[0], &sides[1])
				if output == crash && side == 1 {
					f.want(f.check(3), "t/A", result.Error, crash)
					return
				}
				run := f.check(0)
				if got := f.want(run, "t/A", result.Pass, ""); sides[0].narrowed != 1 || len(got.Samples) != sides[0].whole {
					t.Errorf("%d samples came from %+v", len(got.Samples), sides[0])
				}
				f.contains("the warnings", strings.Join(run.Warnings, "\n"), "later launches ran them all")
			})
		}
	}
}

func TestLaterLaunchesLeaveOutTheSettledCases(t *testing.T) {
	f := newFake(t, goSuite)
	random, whole := rand.New(rand.NewPCG(1, 2)), 0
	f.base = func(t *measure.Target, _ int) string {
		noisy := times("A", 100*math.Exp(0.08*random.NormFloat64()))
		if t.Selection() != nil {
			return noisy
		}
		whole++
		return noisy + times("B", 100, "C", 100)
	}
	f.candidate = func(t *measure.Target, _ int) string {
		if t.Selection() != nil {
			return times("A", 107)
		}
		return times("A", 107, "B", 100, "C", 100)
	}
	run := f.check(1)
	if a, b := f.want(run, "t/A", result.Regression, ""), f.want(run, "t/B", result.Pass, ""); whole != len(b.Samples) || len(a.Samples) <= whole {
		t.Errorf("in %d whole pairs, A had %d samples and B %d", whole, len(a.Samples), len(b.Samples))
	}
}

func TestFiguresThatOutliveThePairAreTakenWhole(t *testing.T) {
	for name, run := range map[string]func(t *testing.T, base, candidate *fourRows){
		"stored": func(t *testing.T, _, candidate *fourRows) {
			f := filteredToA(t, goSuite, nil, candidate)
			f.refresh()
			f.check(0)
		},
		"limits": func(t *testing.T, base, candidate *fourRows) {
			filteredToA(t, "tests: [{name: t, command: [a.test, -test.bench=.], limits: {latency: {max: 1us}}}]", base, candidate).check(0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			base, candidate := fourRows{among: 100, alone: 100}, fourRows{among: 100, alone: 100}
			if run(t, &base, &candidate); candidate.narrowed > 0 || candidate.whole == 0 {
				t.Errorf("got %+v", candidate)
			}
		})
	}
}
