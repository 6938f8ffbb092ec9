// Package regroup finds the slow hosts of a fleet from the figures of groups,
// each of which is as slow as its slowest host. It does no I/O of its own.
//
// All groups have one size, since a collective's figures are comparable only
// then. The fleet is first split at random, a few times over. Every host of a
// fast group is cleared. The others are then spread over new groups that are
// filled up with cleared hosts, ever more thinly, which takes a number of
// rounds that grows with the logarithm of the group's size. Last, each host that
// is left runs several times as the only suspect of its group, each time with
// other hosts, and beside a group of cleared ones.
package regroup

import (
	"context"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// Reading is one run of one group.
type Reading struct {
	Hosts   []int
	Value   float64
	Failure *flow.Failure // set where there is no value
}

// Fleet is the hosts, and the means to measure groups of them.
type Fleet struct {
	Hosts     int
	Size      int // of a group: at least 2, and less than Hosts
	Threshold float64
	// Higher reports whether a higher figure is better. It is asked only once a
	// round has given a figure.
	Higher func() bool
	// Round runs groups at once. No host is in two of them. An error ends the search.
	Round func(ctx context.Context, groups [][]int) ([]Reading, error)
	// Screened, if set, is called when every host has been measured.
	Screened func()
}

// State is what is known of a host.
type State int

// The states.
const (
	Suspect State = iota // it has been in no fast group, and its trial did not end
	Cleared
	Guilty
	Unclear // its trial ended without an answer
)

// Host is the finding for one host.
type Host struct {
	State  State
	Groups int       // how many it was in
	Best   float64   // the figure of the best of them
	Trial  []Reading // the groups in which it was the only suspect
}

// Outcome is what the search found.
type Outcome struct {
	Hosts []Host
	Usual float64 // the figure of a group of cleared hosts; 0 if no group gave one
	// Detectable is the smallest slowdown of a host that would be found nine times in ten.
	Detectable float64
	Readings   []Reading
	Controls   []Reading // the groups of cleared hosts that ran beside the trials
	Rounds     int
	Stopped    error
}

const (
	// A small fleet is split more often, since with few groups each of them may
	// hold a slow host, and then none stands out.
	fewestSplits, mostSplits, groupsWanted = 2, 8, 16
	// A healthy host is slower than all controls in six trials once in 924
	// times, and slower than three quarters of them in twelve once in 30,000. The
	// threshold shrinks both further.
	earlyTrials, mostTrials = 6, 12
	// A failure is no matter of degree, and each may cost a whole time-out.
	failureTrials = 3
	// Where healthy groups fail too, it takes more: enough that the chance of
	// blaming a healthy host of the fleet is under this.
	wrongfulChance = 0.001
	// An early verdict also needs this many standard deviations between the
	// suspect's groups and the usual figure.
	earlyMargin = 3
	// A slow host must lie this many standard deviations past the threshold, if
	// none of its groups is to clear it by luck.
	trialMargin = 2.6
)

type search struct {
	Fleet
	Outcome
	random  *rand.Rand
	states  []Host
	usual   float64 // as a speed
	noise   float64 // the spread of a healthy group's logarithm
	failing float64 // the share of healthy groups that fail
	bar     float64 // the threshold, as a share of the usual speed
}

// Search measures groups until every host is cleared or has stood trial.
func Search(ctx context.Context, f Fleet) Outcome {
	s := &search{Fleet: f, random: rand.New(rand.NewPCG(1, 2)), states: make([]Host, f.Hosts)}
	s.screen(ctx)
	if s.clear(); s.usual > 0 {
		if f.Screened != nil {
			f.Screened()
		}
		s.narrow(ctx)
		s.try(ctx)
		s.Usual = s.speed(Reading{Value: s.usual}) // a speed and a figure turn into each other alike
		least := s.bar * math.Exp(-trialMargin*s.noise)
		if s.Detectable = 1/least - 1; f.Higher() {
			s.Detectable = 1 - least
		}
	}
	for _, r := range s.Readings {
		for _, host := range r.Hosts {
			h := &s.states[host]
			if h.Groups++; s.speed(r) > s.speed(Reading{Value: h.Best}) {
				h.Best = r.Value
			}
		}
	}
	s.Outcome.Hosts = s.states
	return s.Outcome
}

func (s *search) run(ctx context.Context, groups [][]int) []Reading {
	if s.Stopped != nil {
		return nil
	}
	readings, err := s.Round(ctx, groups)
	if s.Stopped = err; err != nil {
		return nil
	}
	s.Rounds, s.Readings = s.Rounds+1, append(s.Readings, readings...)
	return readings
}

// speed is a figure turned so that more is better. A failure has none.
func (s *search) speed(r Reading) float64 {
	if r.Failure != nil || r.Value == 0 {
		return 0
	}
	if s.Higher() {
		return r.Value
	}
	return 1 / r.Value
}

func (s *search) speeds(readings []Reading) []float64 {
	speeds := make([]float64, len(readings))
	for i, r := range readings {
		speeds[i] = s.speed(r)
	}
	return speeds
}

// in lists the hosts that are in a state, in random order.
func (s *search) in(state State) []int {
	return slices.DeleteFunc(s.random.Perm(len(s.states)), func(host int) bool { return s.states[host].State != state })
}

// screen splits the fleet at random. Hosts that one split leaves over go first
// in the next.
func (s *search) screen(ctx context.Context) {
	groups := len(s.states) / s.Size
	times := make([]int, len(s.states))
	for range min(max((groupsWanted+groups-1)/groups, fewestSplits), mostSplits) {
		order := s.in(Suspect)
		slices.SortStableFunc(order, func(a, b int) int { return times[a] - times[b] })
		order = order[:groups*s.Size]
		s.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		for _, host := range order {
			times[host]++
		}
		s.run(ctx, slices.Collect(slices.Chunk(order, s.Size)))
	}
}

// clear works out the usual speed, and who has reached it. It starts from the
// fastest groups, since most may hold a slow host. Those were also lucky, so it
// goes on to the median of all groups of the hosts that they cleared.
func (s *search) clear() {
	working := slices.DeleteFunc(s.speeds(s.Readings), func(speed float64) bool { return speed == 0 })
	if len(working) == 0 {
		return
	}
	if s.bar = 1 / (1 + s.Threshold); s.Higher() {
		s.bar = 1 - s.Threshold
	}
	s.usual = stats.Quantile(working, 0.95)
	const passes = 4
	for range passes {
		for host := range s.states {
			s.states[host].State = Suspect
		}
		for _, r := range s.Readings {
			if s.speed(r) >= math.Sqrt(s.bar)*s.usual {
				for _, host := range r.Hosts {
					s.states[host].State = Cleared
				}
			}
		}
		var logs []float64
		for _, r := range s.healthy() {
			if r.Failure == nil {
				logs = append(logs, math.Log(s.speed(r)))
			}
		}
		s.usual, s.noise = math.Exp(stats.Median(logs)), stats.Spread(logs)
	}
}

// healthy gives the readings of the groups whose hosts are all cleared.
func (s *search) healthy() []Reading {
	return slices.DeleteFunc(slices.Clone(s.Readings), func(r Reading) bool {
		return slices.ContainsFunc(r.Hosts, func(host int) bool { return s.states[host].State != Cleared })
	})
}

// deal makes groups of so many suspects each, as far as the fillers go.
func (s *search) deal(suspects []int, each int, fillers []int) (groups [][]int) {
	for some := range slices.Chunk(suspects, each) {
		need := s.Size - len(some)
		if need > len(fillers) {
			break
		}
		groups, fillers = append(groups, slices.Concat(some, fillers[:need])), fillers[need:]
	}
	return groups
}

// narrow spreads the suspects over all groups, and more thinly than that when
// it clears few, until a group needs to hold only one.
func (s *search) narrow(ctx context.Context) {
	all := len(s.states) / s.Size
	for each := s.Size; s.Stopped == nil; {
		suspects := s.in(Suspect)
		if each = min(each, (len(suspects)+all-1)/all); each <= 1 {
			return
		}
		groups := s.deal(suspects, each, s.in(Cleared))
		s.run(ctx, groups)
		s.clear()
		if cleared := len(suspects) - len(s.in(Suspect)); 8*cleared < min(len(suspects), len(groups)*each) {
			each /= 2
		}
	}
}

// try runs each suspect among cleared hosts, until its trial ends.
func (s *search) try(ctx context.Context) {
	// The more suspects there are, the likelier it is that chance is hard on one.
	extra := bits.Len(uint(len(s.in(Suspect)) / 8))
	for suspects := s.in(Suspect); len(suspects) > 0 && s.Stopped == nil; suspects = s.in(Suspect) {
		fillers := s.in(Cleared)
		control := [][]int{fillers[:s.Size]}
		groups := s.deal(suspects, 1, fillers[s.Size:])
		var readings []Reading
		if len(groups) > 0 {
			readings = s.run(ctx, append(control, groups...))
		} else { // the fleet is too small for both at once
			groups = s.deal(suspects, 1, fillers)
			readings = append(s.run(ctx, control), s.run(ctx, groups)...)
		}
		if s.Stopped != nil {
			return
		}
		s.Controls = append(s.Controls, readings[0])
		healthy := s.speeds(s.healthy())
		all := len(healthy)
		s.failing = 1 - float64(len(slices.DeleteFunc(healthy, func(speed float64) bool { return speed == 0 })))/float64(all)
		for _, r := range readings[1:] {
			h := &s.states[r.Hosts[0]]
			h.Trial = append(h.Trial, r)
			h.State = s.verdict(h.Trial, extra)
		}
	}
}

// verdict weighs a trial so far. Noise slows a group far more often than it
// speeds one up, so one fast group acquits.
func (s *search) verdict(trial []Reading, extra int) State {
	speeds := s.speeds(trial)
	best, controls := slices.Max(speeds), s.speeds(s.Controls[max(0, len(s.Controls)-mostTrials-extra):])
	switch n := len(trial); {
	case best >= math.Sqrt(s.bar)*s.usual:
		return Cleared
	case best == 0 && n >= failureTrials && math.Pow(s.failing, float64(n))*float64(len(s.states)) < wrongfulChance:
		return Guilty
	case best == 0 && n < mostTrials+extra:
		return Suspect
	case best == 0:
		return Unclear
	case n >= earlyTrials+extra && best < s.bar*slices.Min(controls) && best < s.usual*math.Exp(-earlyMargin*s.noise):
		return Guilty
	case n < mostTrials+extra:
		return Suspect
	case stats.Median(speeds) >= s.bar*stats.Median(controls) && stats.Median(controls) > 0:
		return Cleared
	case best < stats.Quantile(controls, 0.25):
		return Guilty
	}
	return Unclear
}
