package judge

import "github.com/wiregauge/wiregauge/harness/internal/stats"

const (
	// screenEvidence makes a case a suspect. An unchanged case gets that far
	// at most once in this many runs.
	screenEvidence = 5
	// rounding keeps a slowdown of exactly the threshold from slipping under it.
	rounding = 1e-9
)

// sequence screens differences for being above zero, and then confirms that on
// the fresh ones that follow. Each stage is valid whenever it is looked at, so
// the chances of getting through both by luck multiply.
type sequence struct {
	build   *Build
	amount  float64   // the estimate that a failure needs
	sorted  []float64 // every difference so far
	screen  stats.Bet
	suspect bool
	fresh   int
	confirm stats.Bet
}

func (s *sequence) add(d float64) {
	s.sorted = stats.Insert(s.sorted, d)
	if s.suspect {
		s.fresh++
		s.confirm.Add(d)
		return
	}
	s.screen.Add(d)
	s.suspect = s.screen.Evidence() >= screenEvidence
}

func (s *sequence) estimate() float64 { return stats.Midmean(s.sorted) }

func (s *sequence) large() bool { return s.estimate() >= s.amount-rounding }

func (s *sequence) confirmEvidence() float64 { return 1 / (s.build.alpha() * screenEvidence) }

func (s *sequence) confirmed() bool { return s.confirm.Evidence() >= s.confirmEvidence() }

func (s *sequence) failed() bool { return s.confirmed() && s.large() }

// fewest is the number of differences that the plainest failure takes.
func (s *sequence) fewest() int {
	return stats.Unanimous(screenEvidence) + stats.Unanimous(s.confirmEvidence())
}

func (s *sequence) openState() State {
	if s.suspect && s.large() {
		return Suspect
	}
	return Open
}
