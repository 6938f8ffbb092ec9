package rails

import "math"

// falseAlarms is how often a fair random selector may fail the whole test.
const falseAlarms = 1e-6

// fairRange gives the fewest and the most of n operations that one of so many
// rails gets from a fair random selector, except with probability alpha. It is
// the exact two-sided binomial test: the usual chi-square is only approximate,
// and worst in the far tail that matters here.
func fairRange(n int64, rails int, alpha float64) (fewest, most int64) {
	p := 1 / float64(rails)
	chance := func(k int64) float64 {
		return math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) +
			float64(k)*math.Log(p) + float64(n-k)*math.Log1p(-p))
	}
	for tail := chance(0); tail <= alpha/2; tail += chance(fewest) {
		fewest++
	}
	most = n
	for tail := chance(n); tail <= alpha/2; tail += chance(most) {
		most--
	}
	return fewest, most
}

func logFactorial(n int64) float64 {
	v, _ := math.Lgamma(float64(n) + 1)
	return v
}
