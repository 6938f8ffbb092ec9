package history

import (
	"math"
	"slices"
)

const (
	// shortestFlat is how many runs must agree before a new level is believed.
	shortestFlat = 3
	// shortestSlope keeps a step with one stray run from passing for a drift.
	shortestSlope = 6
)

// stretch is a run of levels [from, to) with the line that fits them.
type stretch struct {
	from, to    int
	mean, slope float64
}

// at gives the line's height at an index.
func (s stretch) at(i float64) float64 { return s.mean + s.slope*(i-float64(s.from+s.to-1)/2) }

// sums holds running totals, from which any stretch is fitted in constant time.
type sums struct{ y, yy, xy []float64 }

func sumsOf(levels []float64) sums {
	s := sums{[]float64{0}, []float64{0}, []float64{0}}
	for i, y := range levels {
		s.y, s.yy, s.xy = append(s.y, s.y[i]+y), append(s.yy, s.yy[i]+y*y), append(s.xy, s.xy[i]+float64(i)*y)
	}
	return s
}

// fit gives the least-squares line through [from, to), and the squared error
// that is left without its slope and with it.
func (s sums) fit(from, to int) (line stretch, flatError, slopeError float64) {
	n, sum := float64(to-from), s.y[to]-s.y[from]
	line = stretch{from: from, to: to, mean: sum / n}
	flatError = s.yy[to] - s.yy[from] - sum*line.mean
	if n < 2 {
		return line, flatError, flatError
	}
	covariance := s.xy[to] - s.xy[from] - sum*float64(from+to-1)/2
	line.slope = covariance / (n * (n*n - 1) / 12)
	return line, flatError, flatError - line.slope*covariance
}

// partition cuts the levels into the stretches with the least squared error,
// where each cut and each slope costs the penalty. It is exact, by dynamic
// programming.
func (s sums) partition(penalty float64) []stretch {
	n := len(s.y) - 1
	cost, last := make([]float64, n+1), make([]stretch, n+1)
	// This loop is most of the time that a long history takes, so it does fit's
	// sums with the divisions worked out beforehand.
	perMean, perSlope := make([]float64, n+1), make([]float64, n+1)
	for length := shortestFlat; length <= n; length++ {
		l := float64(length)
		if perMean[length] = 1 / l; length >= shortestSlope {
			perSlope[length] = 12 / (l * (l*l - 1))
		}
	}
	for to := 1; to <= n; to++ {
		least, start := math.Inf(1), 0
		y, yy, xy := s.y[to], s.yy[to], s.xy[to]
		for from := 0; from <= to-shortestFlat; from++ {
			sum := y - s.y[from]
			covariance := xy - s.xy[from] - sum*float64(from+to-1)/2
			total := cost[from] + yy - s.yy[from] - sum*sum*perMean[to-from]
			if gain := covariance*covariance*perSlope[to-from] - penalty; gain > 0 {
				total -= gain
			}
			if total < least {
				least, start = total, from
			}
		}
		line, flatError, slopeError := s.fit(start, to)
		if to-start < shortestSlope || slopeError+penalty >= flatError {
			line.slope = 0
		}
		cost[to], last[to] = least+penalty, line
	}
	var stretches []stretch
	for to := n; to > 0; to = last[to].from {
		stretches = append(stretches, last[to])
	}
	slices.Reverse(stretches)
	return stretches
}

// plausibleCuts gives the first and last place for the cut between two
// stretches that explain the levels nearly as well as the chosen one.
func (s sums) plausibleCuts(a, b stretch, slack float64) (first, last int) {
	errorOf := func(like stretch, from, to int) float64 {
		_, flatError, slopeError := s.fit(from, to)
		if like.slope != 0 {
			return slopeError
		}
		return flatError
	}
	errorAt := func(cut int) float64 { return errorOf(a, a.from, cut) + errorOf(b, cut, b.to) }
	first, last = a.to, a.to
	for cut, limit := a.from+1, errorAt(a.to)+slack; cut < b.to; cut++ {
		if errorAt(cut) <= limit {
			first, last = min(first, cut), max(last, cut)
		}
	}
	return first, last
}
