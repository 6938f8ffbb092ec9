package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"
)

// wild is symmetric noise with three modes and a heavy tail.
func wild(rng *rand.Rand) float64 {
	return 0.03*rng.NormFloat64()/math.Sqrt(rng.Float64()) + [10]float64{1.2, -1.2}[rng.IntN(10)]
}

func TestStrategiesShareOneUnitOfWealth(t *testing.T) {
	if got := new(Bet).Evidence(); math.Abs(got-1) > 1e-12 {
		t.Errorf("a new bet has evidence %g", got)
	}
}

func TestBetIsFairWhateverCameBefore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var b Bet
		for _, x := range rapid.SliceOfN(rapid.Float64Range(-2, 2), 0, 30).Draw(t, "past") {
			b.Add(x)
		}
		x := rapid.Float64Range(0, 2).Draw(t, "x")
		heads, tails := b, b
		heads.Add(x)
		tails.Add(-x)
		if mean := (heads.Evidence() + tails.Evidence()) / 2; math.Abs(mean/b.Evidence()-1) > 1e-9 {
			t.Fatalf("evidence %g is expected to become %g", b.Evidence(), mean)
		}
	})
}

func TestBoundsHoldWhenLookedAtAgainAndAgain(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	const runs, centre = 200, 0.07
	missed := 0
	var width float64
	for range runs {
		var xs []float64
		var low, high float64
		ever := false
		for len(xs) < 120 {
			for range 20 {
				xs = append(xs, centre+wild(rng))
			}
			low, high, _ = Bounds(xs, 40)
			ever = ever || low > centre || high < centre
		}
		if width += (high - low) / runs; ever {
			missed++
		}
	}
	if missed > runs/20 || width > 0.12 {
		t.Errorf("%d of %d runs ever missed the centre; the bounds end %.3f apart", missed, runs, width)
	}
	if _, _, ok := Bounds([]float64{1, 1, 1}, 40); ok {
		t.Error("three values gave bounds")
	}
}

func TestSpreadGivesTheMidmeansStandardError(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	var estimates, claimed []float64
	for range 1000 {
		xs := make([]float64, 100)
		for i := range xs {
			xs[i] = wild(rng)
		}
		estimates, claimed = append(estimates, Midmean(xs)), append(claimed, Spread(xs)/10)
	}
	if ratio := Median(claimed) / stat.StdDev(estimates, nil); ratio < 0.8 || ratio > 1.2 {
		t.Errorf("the claimed standard error is %.2f of the true one", ratio)
	}
}

func TestEstimators(t *testing.T) {
	xs := []float64{1000, 2, 4, 3, 1, 5, 7, 6}
	if Median(xs) != 4.5 || Midmean(xs) != 4.5 || Quantile(xs, 0) != 1 || Midmean([]float64{1, 99, 2}) != 2 || xs[0] != 1000 {
		t.Errorf("median %g, midmean %g of %v", Median(xs), Midmean(xs), xs)
	}
	if got := Thin(xs, 2); len(got) != 2 || got[1] != 1 {
		t.Errorf("thinned to %v", got)
	}
}
