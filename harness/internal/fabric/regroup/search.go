package regroup

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/engine/pattern"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// A small fleet is split more often, since with few groups each of them may
	// hold a slow host, and then none stands out.
	fewestSplits, mostSplits, groupsWanted = 2, 8, 16
	// A slow host must lie this many standard deviations past the threshold, if
	// none of its groups is to clear it by luck.
	retestMargin = 2.6
	// A run is too noisy if a host that is twice as slow needs less luck than this to be cleared.
	noisyMargin = 2
)

// search compares groups of one size.
type search struct {
	*shared
	scale    Scale
	size     int
	members  []int // the hosts that take part, in random order
	states   []Host
	readings []Reading
	splits   int
	proven   float64 // a speed that healthy groups are known to reach, or 0
	usual    float64 // as a speed
	noise    float64 // the spread of a healthy group's logarithm
	failing  float64 // the share of healthy groups that fail
}

func (sh *shared) newSearch(size int, members []int) *search {
	return &search{shared: sh, size: size, members: members, states: make([]Host, sh.Hosts)}
}

func (s *search) run(ctx context.Context, groups [][]int) []Reading {
	if s.out.Stopped != nil {
		return nil
	}
	readings, err := s.Round(ctx, groups)
	s.out.Stopped = err
	if err != nil {
		return nil
	}
	s.out.Rounds++
	s.readings, s.out.Readings = append(s.readings, readings...), append(s.out.Readings, readings...)
	return readings
}

// works reports whether any group gave a figure.
func (s *search) works() bool {
	return slices.ContainsFunc(s.readings, func(r Reading) bool { return s.speed(r) > 0 })
}

// bar is the threshold, as a share of the usual speed.
func (sh *shared) bar() float64 {
	if sh.Higher() {
		return 1 - sh.Threshold
	}
	return 1 / (1 + sh.Threshold)
}

// speed is a figure turned so that more is better. A failure has none.
func (sh *shared) speed(r Reading) float64 {
	if r.Failure != nil || r.Value == 0 {
		return 0
	}
	if sh.Higher() {
		return r.Value
	}
	return 1 / r.Value
}

func (sh *shared) speeds(readings []Reading) []float64 {
	speeds := make([]float64, len(readings))
	for i, r := range readings {
		speeds[i] = sh.speed(r)
	}
	return speeds
}

func (sh *shared) shuffled(hosts []int) []int {
	hosts = slices.Clone(hosts)
	sh.random.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	return hosts
}

// in lists the hosts that are in a state, in random order.
func (s *search) in(state State) []int {
	return slices.DeleteFunc(s.shuffled(s.members), func(host int) bool { return s.states[host].State != state })
}

// screen measures every host at least once.
func (s *search) screen(ctx context.Context) { s.splitInto(ctx, groupsWanted, mostSplits) }

// splitInto splits the fleet until there have been so many groups, or splits.
func (s *search) splitInto(ctx context.Context, groups, splits int) {
	for s.splits < fewestSplits || s.splits < splits && len(s.readings) < groups {
		s.split(ctx)
	}
}

// split runs the fleet in random groups. Hosts that one split leaves over go
// first in the next.
func (s *search) split(ctx context.Context) {
	defer func() { s.splits++ }()
	if pairs := s.freshPairs(); pairs != nil {
		s.run(ctx, pairs)
		return
	}
	times := make([]int, s.Hosts)
	for _, r := range s.readings {
		for _, host := range r.Hosts {
			times[host]++
		}
	}
	order := s.shuffled(s.members)
	slices.SortStableFunc(order, func(a, b int) int { return times[a] - times[b] })
	s.run(ctx, s.chunks(s.shuffled(order[:len(order)/s.size*s.size])))
}

// chunks cuts hosts into whole groups.
func (s *search) chunks(hosts []int) [][]int {
	return slices.Collect(slices.Chunk(hosts[:len(hosts)/s.size*s.size], s.size))
}

// freshPairs gives pairs that have not met yet, while there are any. Chance
// alone would often keep the few healthy hosts of a small fleet apart.
func (s *search) freshPairs() (pairs [][]int) {
	if s.size != 2 {
		return nil
	}
	number := 0
	for round := range pattern.OneToOne(len(s.members)) {
		if number++; number > s.splits {
			for _, pair := range round {
				pairs = append(pairs, []int{s.members[pair.Server], s.members[pair.Client]})
			}
			break
		}
	}
	return pairs
}

// settle judges the hosts, once they have been screened.
func (s *search) settle(ctx context.Context) {
	if s.works() {
		s.clear()
		s.narrow(ctx)
		s.try(ctx)
		s.scale.Usual = s.speed(Reading{Value: s.usual}) // a speed and a figure turn into each other alike
		noise := stats.Spread(s.healthyLogs())
		least := s.bar() * math.Exp(-retestMargin*noise)
		s.scale.Detectable = 1/least - 1
		if s.Higher() {
			s.scale.Detectable = 1 - least
		}
		s.scale.TooNoisy = s.bar() > 0.5 && math.Sqrt(s.bar())*math.Exp(-noisyMargin*noise) < 0.5
	}
	s.record()
}

// record makes this search's findings those of its hosts.
func (s *search) record() {
	for _, r := range s.readings {
		for _, host := range r.Hosts {
			h := &s.states[host]
			if h.Groups++; s.speed(r) > s.speed(Reading{Value: h.Best}) {
				h.Best = r.Value
			}
		}
	}
	s.scale.Size = s.size
	for _, host := range s.members {
		s.states[host].Scale = &s.scale
		s.out.Hosts[host] = s.states[host]
	}
}

// clear works out the usual speed, and who has reached it. It starts from the
// fastest groups, since most may hold a slow host. Those were also lucky, so it
// goes on to the median of all groups of the hosts that they cleared.
func (s *search) clear() {
	working := slices.DeleteFunc(s.speeds(s.readings), func(speed float64) bool { return speed == 0 })
	s.usual = cmp.Or(s.proven, stats.Quantile(working, 0.95))
	const passes = 4
	for range passes {
		for host := range s.states {
			s.states[host].State = Suspect
		}
		for _, r := range s.readings {
			if s.speed(r) >= math.Sqrt(s.bar())*s.usual {
				for _, host := range r.Hosts {
					s.states[host].State = Cleared
				}
			}
		}
		logs := s.healthyLogs()
		s.usual, s.noise = math.Exp(stats.Median(logs)), stats.Spread(logs)
	}
}

func (s *search) healthyLogs() (logs []float64) {
	for _, r := range s.healthy() {
		if r.Failure == nil {
			logs = append(logs, math.Log(s.speed(r)))
		}
	}
	return logs
}

// healthy gives the readings of the groups whose hosts are all cleared.
func (s *search) healthy() []Reading {
	return slices.DeleteFunc(slices.Clone(s.readings), func(r Reading) bool {
		return slices.ContainsFunc(r.Hosts, func(host int) bool { return s.states[host].State != Cleared })
	})
}

// fillGroups makes groups of so many suspects each, as far as the fillers go.
func (s *search) fillGroups(suspects []int, each int, fillers []int) (groups [][]int) {
	for some := range slices.Chunk(suspects, each) {
		need := s.size - len(some)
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
	all := len(s.members) / s.size
	for each := s.size; s.out.Stopped == nil; {
		suspects := s.in(Suspect)
		if each = min(each, (len(suspects)+all-1)/all); each <= 1 {
			return
		}
		groups := s.fillGroups(suspects, each, s.in(Cleared))
		s.run(ctx, groups)
		s.clear()
		if cleared := len(suspects) - len(s.in(Suspect)); 8*cleared < min(len(suspects), len(groups)*each) {
			each /= 2
		}
	}
}
