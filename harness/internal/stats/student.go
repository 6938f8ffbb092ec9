package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Estimate is a centre whose error follows Student's t. Unlike a Bet it uses the
// size of the values, and it holds only for one look at them.
type Estimate struct {
	Centre float64
	Error  float64 // the standard error
	DF     int     // its degrees of freedom
}

// Mean estimates the centre of two or more values from normal noise, whose
// standard deviation is taken to be at least floor.
func Mean(xs []float64, floor float64) Estimate {
	mean, sd := stat.MeanStdDev(xs, nil)
	return Estimate{mean, max(sd, floor) / math.Sqrt(float64(len(xs))), len(xs) - 1}
}

// Less gives the difference between the means of two equally many values.
func (e Estimate) Less(other Estimate) Estimate {
	return Estimate{e.Centre - other.Centre, math.Hypot(e.Error, other.Error), e.DF + other.DF}
}

// Robust estimates the centre of sorted values, of which there must be six or
// more, by their midmean.
func Robust(sorted []float64) Estimate {
	n := len(sorted)
	return Estimate{Midmean(sorted), Spread(sorted) / math.Sqrt(float64(n)), n - 2*(n/4) - 1}
}

// Margin gives how far the estimate lies above the truth with probability p.
func (e Estimate) Margin(p float64) float64 {
	return -e.Error * distuv.StudentsT{Sigma: 1, Nu: float64(e.DF)}.Quantile(p)
}

// Chance gives the probability of so high an estimate if the truth were centre.
func (e Estimate) Chance(centre float64) float64 {
	if e.Error < tie {
		if e.Centre > centre+tie {
			return 0
		}
		return 1
	}
	return distuv.StudentsT{Sigma: 1, Nu: float64(e.DF)}.Survival((e.Centre - centre) / e.Error)
}
