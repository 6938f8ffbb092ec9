// Package regroup finds the slow hosts of a fleet from the figures of groups,
// each of which is as slow as its slowest host. It does no I/O of its own.
//
// A collective's figures are comparable only among groups of one size, so each
// size has a search of its own. The fleet is first split at random, a few times
// over. Every host of a fast group is cleared. The others are then spread over
// new groups that are filled up with cleared hosts, ever more thinly, which
// takes a number of rounds that grows with the logarithm of the group's size.
// Last, each host that is left runs several times as the only suspect of its
// group, each time with other hosts, and beside a group of cleared ones.
//
// If every group holds a slow host, none stands out. So the fleet is also split
// into smaller groups, and where those show many slow hosts, they are searched first.
// The smaller the groups that the command runs on, the more that can see: if 24 of 64
// hosts are slow, 39% of pairs are healthy, but only 1.7% of groups of eight.
package regroup

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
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
	// Screened, if set, is called when every host has been measured at every size.
	Screened func()
}

// State is what is known of a host.
type State int

// The states.
const (
	Suspect State = iota // it has been in no fast group, and its retest did not end
	Cleared
	Faulty
	Unclear // its retest ended without an answer
)

// Host is the finding for one host. All its figures are of groups of one size.
type Host struct {
	State  State
	Scale  *Scale    // never nil
	Groups int       // how many it was in
	Best   float64   // the figure of the best of them
	Retest []Reading // the groups in which it was the only suspect
}

// Scale is what healthy groups of one size do.
type Scale struct {
	Size  int
	Usual float64 // the figure of a group of cleared hosts; 0 if no group gave one
	// Detectable is the smallest slowdown of a host that would be found nine times in ten.
	Detectable float64
	// TooNoisy says that noise could have cleared a host that is twice as slow.
	TooNoisy bool
	// Outnumbered says that the search ended because the slow hosts are so many
	// that they may be the normal ones.
	Outnumbered bool
	Controls    []Reading // the groups of cleared hosts that ran beside the retests
}

// Findings is what the search found.
type Findings struct {
	Hosts    []Host
	Readings []Reading // of all sizes
	// Smallest is the smallest size of group that gave a figure, or 0.
	Smallest int
	Rounds   int
	Stopped  error
}

// shared is the state that the searches of all sizes share.
type shared struct {
	Fleet
	out    Findings
	random *rand.Rand
}

// Search measures groups until every host is cleared or has been retested.
func Search(ctx context.Context, f Fleet) Findings {
	sh := &shared{Fleet: f, random: rand.New(rand.NewPCG(1, 2)), out: Findings{Hosts: make([]Host, f.Hosts)}}
	full := sh.newSearch(f.Size, sh.random.Perm(f.Hosts))
	full.screen(ctx)
	sizes := sh.screenSmaller(ctx, full)
	first := sh.firstWithManySlow(ctx, sizes)
	if f.Screened != nil {
		f.Screened()
	}
	if sh.out.Stopped != nil { // nobody is cleared on half of the evidence
		full.record()
		return sh.out
	}
	if first == nil || first == full {
		full.settle(ctx)
		return sh.out
	}
	first.settle(ctx)
	// Some faults show only at the full size, so the cleared hosts go back to it.
	if rest := first.in(Cleared); len(rest) > f.Size && !first.scale.Outnumbered {
		if len(rest) < f.Hosts {
			full = sh.newSearch(f.Size, rest)
			full.screen(ctx)
		}
		if full.works() {
			full.settle(ctx)
		}
	}
	return sh.out
}

// Judged reports whether some host was judged by groups of a size. A command
// need not work at any other.
func (f Findings) Judged(size int) bool {
	return slices.ContainsFunc(f.Hosts, func(h Host) bool { return h.Scale.Size == size })
}
