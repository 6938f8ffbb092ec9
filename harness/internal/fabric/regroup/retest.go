package regroup

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// A healthy host is slower than all controls in six runs once in 924
	// times, and slower than three quarters of them in twelve once in 30,000. The
	// threshold shrinks both further.
	earlyRuns, mostRuns = 6, 12
	// A failure is no matter of degree, and each may cost a whole time-out.
	failureRuns = 3
	// Where healthy groups fail too, it takes more: enough that the chance of
	// blaming a healthy host of the fleet is under this.
	falseAlarmChance = 0.001
	// An early end also needs this many standard deviations between the
	// suspect's groups and the usual figure.
	earlyMargin = 3
	// Suspects run among themselves until this many rounds in a row clear none.
	idleRounds = 4
)

// try runs each suspect among cleared hosts, until its retest ends.
func (s *search) try(ctx context.Context) {
	// The more suspects there are, the likelier it is that one is slow by chance.
	extra := bits.Len(uint(len(s.in(Suspect)) / 8))
	ranTogether := false
	for suspects := s.in(Suspect); len(suspects) > 0 && s.out.Stopped == nil; suspects = s.in(Suspect) {
		slices.SortStableFunc(suspects, func(a, b int) int { return len(s.states[a].Retest) - len(s.states[b].Retest) })
		if len(s.states[suspects[0]].Retest) > 0 { // all have been tried
			if !ranTogether {
				ranTogether = true
				s.runTogether(ctx, suspects)
				continue
			}
			s.scale.Outnumbered = s.outnumbered(suspects)
			if s.scale.Outnumbered {
				return
			}
		}
		fillers := s.in(Cleared)
		control := [][]int{fillers[:s.size]}
		groups := s.fillGroups(suspects, 1, fillers[s.size:])
		var readings []Reading
		if len(groups) > 0 {
			readings = s.run(ctx, append(control, groups...))
		} else { // the fleet is too small for both at once
			groups = s.fillGroups(suspects, 1, fillers)
			readings = append(s.run(ctx, control), s.run(ctx, groups)...)
		}
		if s.out.Stopped != nil {
			return
		}
		s.scale.Controls = append(s.scale.Controls, readings[0])
		healthy := s.speeds(s.healthy())
		all := len(healthy)
		s.failing = 1 - float64(len(slices.DeleteFunc(healthy, func(speed float64) bool { return speed == 0 })))/float64(all)
		for _, r := range readings[1:] {
			h := &s.states[r.Hosts[0]]
			h.Retest = append(h.Retest, r)
			h.State = s.stateAfter(h.Retest, extra)
		}
	}
}

// runTogether runs the suspects among themselves, if they are many and not far
// behind. The cleared hosts may be faster only for sharing a switch, and the
// suspects then do as well with their own neighbours.
func (s *search) runTogether(ctx context.Context, suspects []int) {
	var speeds []float64
	for _, host := range suspects {
		speeds = append(speeds, s.speed(s.states[host].Retest[0]))
	}
	if len(suspects) < s.size || 4*len(suspects) <= len(s.members) || 2*stats.Median(speeds) <= s.usual {
		return
	}
	slices.Sort(suspects) // usually the order of the racks
	for idle := 0; idle < idleRounds && len(suspects) >= s.size; idle++ {
		s.run(ctx, s.chunks(suspects))
		s.clear()
		before := len(suspects)
		if suspects = s.in(Suspect); len(suspects) < before {
			idle, s.scale.Controls = -1, nil // the controls so far were of too few hosts
		}
	}
}

// outnumbered reports whether the slow hosts are so many that they may be the
// normal ones. A majority is at fault only if it is twice as slow as more than a
// quarter of the fleet. Every suspect must have been tried.
func (s *search) outnumbered(suspects []int) bool {
	if len(s.scale.Controls) == 0 {
		return false
	}
	usual := stats.Median(s.speeds(s.scale.Controls))
	var slow []float64
	for _, host := range suspects {
		if best := slices.Max(s.speeds(s.states[host].Retest)); best > 0 && best < s.bar()*usual {
			slow = append(slow, best)
		}
	}
	return 4*len(slow) >= 3*len(s.members) || 2*len(slow) > len(s.members) && 2*stats.Median(slow) > usual
}

// stateAfter weighs a retest so far. Noise slows a group far more often than it
// speeds one up, so one fast group clears the host.
func (s *search) stateAfter(retest []Reading, extra int) State {
	speeds := s.speeds(retest)
	best, controls := slices.Max(speeds), s.speeds(s.scale.Controls[max(0, len(s.scale.Controls)-mostRuns-extra):])
	switch n := len(retest); {
	case best >= math.Sqrt(s.bar())*s.usual:
		return Cleared
	case best == 0 && n >= failureRuns && math.Pow(s.failing, float64(n))*float64(len(s.members)) < falseAlarmChance:
		return Faulty
	case best == 0 && n < mostRuns+extra:
		return Suspect
	case best == 0:
		return Unclear
	case n >= earlyRuns+extra && best < s.bar()*slices.Min(controls) && best < s.usual*math.Exp(-earlyMargin*s.noise):
		return Faulty
	case n < mostRuns+extra:
		return Suspect
	case stats.Median(speeds) >= s.bar()*stats.Median(controls) && stats.Median(controls) > 0:
		return Cleared
	case best < stats.Quantile(controls, 0.25):
		return Faulty
	}
	return Unclear
}
