package gate

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// forecast notes what the user has been told of the budget, so that each thing
// is said once.
type forecast struct{ time, noise bool }

// leastBudget gives a budget that measures every job, with a quarter to spare.
func leastBudget(account Account) time.Duration {
	return max(account.Round()*judge.FewestLaunches, account.Budget) * 5 / 4
}

// foretell says, as soon as the launches show it, that the budget cannot do the job.
func (s *session) foretell() {
	a := s.account
	switch {
	case !s.forecast.time:
		// A guess from the first few jobs is trusted once they have taken a while.
		if a.Spent > a.Budget/10 || !slices.ContainsFunc(a.Tasks, func(u Usage) bool { return u.Steps == 0 }) {
			s.forecast.time = s.foretellTime() || !slices.ContainsFunc(a.Tasks, func(u Usage) bool { return u.Steps == 0 })
		}
	case !s.forecast.noise && a.Spent > max(a.Budget/10, a.Round()*judge.UsualLaunches):
		s.forecast.noise = true
		s.foretellNoise()
	}
}

// foretellTime speaks if launches are too slow for the budget, and reports whether it did.
func (s *session) foretellTime() bool {
	round := s.account.Round()
	rounds := int(math.Ceil(float64(s.Budget) / float64(round)))
	start := fmt.Sprintf("warning: launching every test once takes about %s, so the budget of %v allows about %s of each",
		words.Duration(round.Seconds()), s.Budget, report.Steps(rounds, s.paired))
	switch {
	case rounds < judge.FewestLaunches:
		s.meter.Say(fmt.Sprintf("%s. It takes %d to measure a test at all: use --budget %s or more, or shorter launches",
			start, judge.FewestLaunches, words.Duration(leastBudget(s.account).Seconds())))
	case rounds < judge.UsualLaunches:
		s.meter.Say(start + ". That can confirm a large slowdown, but seldom a small one")
	default:
		return false
	}
	s.forecast.noise = true
	return true
}

// foretellNoise speaks if the noise so far will leave many pairs of builds unsettled.
func (s *session) foretellNoise() {
	// An interval narrows with the square root of the launches.
	narrowing := math.Sqrt(float64(s.account.Spent) / float64(s.Budget))
	var left []float64
	cases := s.conclude("").Cases
	for _, c := range cases {
		if c.Verdict == result.Inconclusive && c.Compared == result.ByPairs && c.Interval != nil && len(c.Samples) > judge.FewestLaunches {
			if width := narrowing * (c.Interval.High - c.Interval.Low) / 2; width > c.Threshold {
				left = append(left, width)
			}
		}
	}
	if 10*len(left) > len(cases) {
		s.meter.Say(fmt.Sprintf("warning: with this much noise, the budget will probably leave %d of %s inconclusive. "+
			"In those it can rule out a slowdown of about %s", len(left), words.Count(len(cases), "case"), words.Percent(1.5*stats.Median(left))))
	}
}
