package regroup

import (
	"context"
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// The smallest groups are the last chance to see a healthy one. If a quarter
	// of the hosts are healthy, 96 pairs hold six healthy pairs on average, and
	// seven splits are every pair of eight hosts.
	smallestGroups, smallestSplits = 96, 7
	// A size that seems to show many slow hosts gets this many groups.
	closerGroups = 320
	// Fast hosts must beat the others in this many rounds running.
	contrastRounds = 3
)

// screenSmaller halves the groups down to pairs. Where the command fails on a
// size, it bisects for the smallest that works. It gives the searches that have
// a figure, smallest first.
func (sh *shared) screenSmaller(ctx context.Context, full *search) (sizes []*search) {
	if full.works() {
		sizes = append(sizes, full)
	}
	for tooSmall, above := 1, full.size; above-tooSmall > 1; {
		s := sh.newSearch((tooSmall+above)/2, sh.shuffled(full.members))
		switch s.split(ctx); {
		case s.works():
			sizes, above = slices.Insert(sizes, 0, s), s.size
		case len(sizes) == 0: // every group so far may have held a dead host
			above = s.size
		default:
			tooSmall = s.size
		}
	}
	if len(sizes) > 0 {
		sizes[0].splitInto(ctx, smallestGroups, smallestSplits)
		sh.out.Smallest = sizes[0].size
	}
	return sizes
}

// firstWithManySlow gives the smallest search which shows that most groups of the
// full size hold a slow or a dead host, or nil.
func (sh *shared) firstWithManySlow(ctx context.Context, sizes []*search) *search {
	if len(sizes) > 0 && sizes[len(sizes)-1].size < sh.Size {
		return sizes[0]
	}
	for _, s := range sizes {
		if !s.hasFasterHosts(ctx, sizes, s.fastest(), 1) {
			continue
		}
		// A few fast groups may all be on one switch. More of them will not be.
		s.splitInto(ctx, closerGroups, s.splits+smallestSplits)
		if fast := s.fastest(); s.hasFasterHosts(ctx, sizes, fast, contrastRounds) {
			// The fast groups were also lucky, so their hosts' speed is taken from new ones.
			if again := s.run(ctx, s.chunks(s.shuffled(fast))); len(again) > 0 {
				s.proven = stats.Quantile(s.speeds(again), 0.25)
			}
			return s
		}
	}
	return nil
}

// hasFasterHosts tries the hosts of the fastest groups in the largest groups
// that they can fill, which are the nearest to what was asked for.
func (s *search) hasFasterHosts(ctx context.Context, sizes []*search, fast []int, rounds int) bool {
	largest := s
	for _, other := range sizes {
		if other.size <= len(fast) {
			largest = other
		}
	}
	return len(fast) > 0 && largest.fasterThanRest(ctx, fast, rounds)
}

// fastest gives the hosts of the groups that are within the threshold of the
// best. It gives none if the other groups are too few
// to have slowed most groups of the full size.
func (s *search) fastest() (hosts []int) {
	all := s.speeds(s.readings)
	line := s.bar() * slices.Max(all)
	var fast []float64
	for i, r := range s.readings {
		if all[i] >= line {
			hosts, fast = append(hosts, r.Hosts...), append(fast, all[i])
		}
	}
	hosts = slices.Compact(slices.Sorted(slices.Values(hosts)))
	slowShare := 1 - float64(len(fast))/float64(len(all))
	switch {
	case 2*slowShare*float64(s.Hosts/s.size) <= float64(s.Hosts/s.Size), len(hosts) == s.Hosts:
		return nil
	case stats.Median(fast) >= 2*stats.Quantile(all, 0.25):
	case s.size > s.out.Smallest, len(hosts) == s.size && 4*len(hosts) <= s.Hosts:
		// A group can be somewhat faster just for sharing a switch. That is the
		// likelier cause if it is the only one, or if smaller groups showed no slow hosts.
		return nil
	}
	return hosts
}

// fasterThanRest reports whether groups drawn from some hosts are faster than those
// drawn from all. Hosts that were fast by luck, or for being neighbours, are not.
func (s *search) fasterThanRest(ctx context.Context, fast []int, rounds int) bool {
	// These groups are not random, so they say nothing of the usual speed.
	earlier := s.readings
	defer func() { s.readings = earlier }()
	for range rounds {
		chosen := s.shuffled(fast)[:s.size]
		rest := slices.DeleteFunc(s.shuffled(s.members), func(host int) bool { return slices.Contains(chosen, host) })
		readings := s.run(ctx, s.chunks(slices.Concat(chosen, rest)))
		if len(readings) == 0 {
			return false
		}
		others := readings[1:]
		if len(others) == 0 { // the fleet is too small for two groups at once
			others = earlier
		}
		if stats.Median(s.speeds(others)) >= math.Sqrt(s.bar())*s.speed(readings[0]) {
			return false
		}
	}
	return true
}
