package judge

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wiregauge/wiregauge/engine/record"
)

const sweepSizes = 20

// sweep judges a curve whose launches have noise of their own, besides that of
// each size. Without bands, each size stands alone.
func sweep(seed uint64, budget int, bands bool, factor func(size int) float64) []Comparison {
	rng, s := rand.New(rand.NewPCG(seed, 3)), spec(sweepSizes)
	if s.Paired = true; bands {
		s.Curve = new(Curve)
	}
	trials := make([]*Trial, sweepSizes)
	for size := range trials {
		s.Size = record.Bytes(1 << size)
		trials[size] = NewTrial(s)
	}
	for range budget {
		shared := 0.07 * rng.NormFloat64()
		for size, trial := range trials {
			trial.Add(pair(1, factor(size)*math.Exp(shared+0.08*rng.NormFloat64())))
		}
	}
	cases := make([]Comparison, sweepSizes)
	for size, trial := range trials {
		cases[size] = trial.Compare(0)
	}
	return cases
}

func failed(c Comparison) bool { return c.Finding == Worse }

func TestABandIsCaughtAndKeepsToItsSizes(t *testing.T) {
	inBand := func(size int) bool { return size >= 6 && size <= 10 }
	slower := func(size int) float64 { return map[bool]float64{false: 1, true: 1.1}[inBand(size)] }
	var exact, alone, swallowed int
	for seed := range uint64(30) {
		cases := sweep(seed, 50, true, slower)
		if !slices.ContainsFunc(cases[6:11], func(c Comparison) bool { return !failed(c) }) && !failed(cases[5]) && !failed(cases[11]) {
			exact++
		}
		for size, c := range cases {
			if failed(c) && !inBand(size) {
				swallowed++
			}
		}
		if !slices.ContainsFunc(sweep(seed, 50, false, slower)[6:11], func(c Comparison) bool { return !failed(c) }) {
			alone++
		}
	}
	if exact < 25 || alone > 15 || swallowed > 1 {
		t.Errorf("of 30 bands, %d were found exactly and %d size by size; %d healthy sizes failed", exact, alone, swallowed)
	}
}

func TestHarmlessCurvesRarelyFail(t *testing.T) {
	for name, factor := range map[string]func(int) float64{
		"slower by half the threshold": func(int) float64 { return 1.025 },
		"faster but for a band":        func(size int) float64 { return map[bool]float64{false: 0.8, true: 1}[size/5 == 1] },
	} {
		red := 0
		for seed := range uint64(40) {
			if slices.ContainsFunc(sweep(seed, 50, true, factor), failed) {
				red++
			}
		}
		if red > 1 {
			t.Errorf("%s: %d of 40 curves failed", name, red)
		}
	}
}
