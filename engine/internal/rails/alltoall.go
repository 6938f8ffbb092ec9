package rails

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/internal/group"
	"github.com/wiregauge/wiregauge/engine/internal/native"
	"github.com/wiregauge/wiregauge/engine/pattern"
)

// The faults that can be planted, at the last rank, to see a layer fail.
const (
	FlippedByte   = "flipped-byte"
	StuckSelector = "stuck-selector"
)

// The limits of the all-to-all test.
const (
	MaxRanks      = 1024
	maxSizes      = 32
	maxSize       = 64 << 20
	maxIterations = 10_000
)

// Test describes the all-to-all test.
type Test struct {
	Rails      []string // none is one rail: the address by which the ranks met
	Policy     string
	Sizes      []int64
	Iterations int64
	Inject     string
	Options    map[string]string // the verbs driver's
}

// Check refuses a test that no machine could run among so many ranks.
func (t *Test) Check(ranks int) error {
	switch {
	case ranks < 2 || ranks > MaxRanks:
		return refusef("alltoall takes 2 to %d ranks, not %d", MaxRanks, ranks)
	case len(t.Sizes) < 1 || len(t.Sizes) > maxSizes || slices.Min(t.Sizes) < 1 || slices.Max(t.Sizes) > maxSize:
		return refusef("alltoall takes up to %d sizes, each of 1 byte to %d MiB", maxSizes, maxSize>>20)
	case t.Iterations < 1 || t.Iterations > maxIterations:
		return refusef("alltoall takes 1 to %d iterations, not %d", maxIterations, t.Iterations)
	case t.Inject != "" && t.Inject != FlippedByte && t.Inject != StuckSelector:
		return refusef("--inject takes %s or %s, not %.40q", FlippedByte, StuckSelector, t.Inject)
	}
	return Check(t.Rails, t.Policy)
}

// Local is what a rank decides for itself.
type Local struct {
	Rails   []string          // in place of the test's
	Options map[string]string // likewise
	Prefix  string
}

// seating is rank 0's first word to each rank.
type seating struct {
	Rank, Ranks int
	Key         native.Key
	Home        string // the address of rank 0's host that every rank can reach
}

// Lead runs the test as rank 0, with followers that are calling Follow.
func Lead(followers []*group.Peer, t Test, local Local) ([]Layer, error) {
	seat := seating{Ranks: len(followers) + 1, Home: followers[0].LocalHost}
	_, _ = rand.Read(seat.Key[:]) // it never fails
	if i := slices.IndexFunc(followers, func(p *group.Peer) bool { return !p.SameHost }); i >= 0 {
		seat.Home = followers[i].LocalHost
	}
	for i, follower := range followers {
		theirs := seat
		theirs.Rank = i + 1
		_ = follower.Send(theirs) // the first step finds a rank that has gone
	}
	r := newRank(t, local, seat, followers[0].Timeout)
	r.star.followers = followers
	reports, err := r.run()
	switch {
	case errors.Is(err, native.ErrUnavailable):
		return skipAll(err.Error()), nil
	case err != nil:
		return nil, err
	}
	return judge(t, reports), nil
}

// Follow runs the test as any other rank. It gives an error only if it has lost rank 0.
func Follow(leader *group.Peer, t Test, local Local) error {
	var seat seating
	if err := leader.Recv(&seat); err != nil {
		return err
	}
	if err := t.Check(seat.Ranks); err != nil {
		return err
	}
	if seat.Rank < 1 || seat.Rank >= seat.Ranks {
		return fmt.Errorf("the peer calls this end rank %d of %d", seat.Rank, seat.Ranks)
	}
	if !leader.SameHost {
		seat.Home = leader.LocalHost
	}
	r := newRank(t, local, seat, leader.Timeout)
	r.star.leader = leader
	if _, err := r.run(); !errors.Is(err, errStopped) {
		return err
	}
	return nil
}

// rank is one process's part in the test.
type rank struct {
	seating
	test    Test
	prefix  string
	timeout time.Duration
	star    star

	driver native.Driver
	params native.RailParams
	hosts  []int // for each rank, the first that shares its network interfaces
	report report
}

func newRank(t Test, local Local, seat seating, timeout time.Duration) *rank {
	switch {
	case len(local.Rails) > 0:
		t.Rails = local.Rails
	case len(t.Rails) == 0:
		t.Rails = []string{seat.Home}
	}
	options := map[string]string{}
	maps.Copy(options, t.Options)
	maps.Copy(options, local.Options)
	t.Options = options
	// A step moves at most 16 MiB, or one message; allow for 1 MiB/s.
	transfer := time.Duration(max(slices.Max(t.Sizes)>>20, 16)) * time.Second
	return &rank{seating: seat, test: t, prefix: local.Prefix, timeout: timeout, star: star{patience: 2*timeout + transfer}}
}

// run gives every rank's report, at rank 0.
//
// Ranks meet in pairs, round by round, so that a rank's memory and connections
// do not grow with their number. Its one selection counter runs on throughout.
func (r *rank) run() ([]report, error) {
	rails, err := Find(r.test.Rails)
	r.driver, r.params = Driver(rails, r.test.Policy)
	r.params.Stuck = r.injects(StuckSelector)
	r.report = newReport(rails)
	before := make([]count, len(rails))
	for i, rail := range rails {
		before[i] = rail.sent()
	}
	if r.hosts, err = relay(&r.star, introduce(rails, r.driver), err, seatByHost); err != nil {
		return nil, err
	}
	if len(r.hosts) != r.Ranks {
		return nil, fmt.Errorf("the peer listed the hosts of %d ranks, not %d", len(r.hosts), r.Ranks)
	}
	for round := range pattern.OneToOne(r.Ranks) {
		partners := partnersIn(round, r.Ranks)
		for _, size := range r.test.Sizes {
			if err := r.exchange(partners, size); err != nil {
				return nil, err
			}
		}
	}
	return r.finish(rails, before)
}

func (r *rank) injects(fault string) bool { return r.test.Inject == fault && r.Rank == r.Ranks-1 }

// partnersIn gives each rank's partner, which is itself for one that rests.
func partnersIn(round pattern.Round, ranks int) []int {
	partners := make([]int, ranks)
	for i := range partners {
		partners[i] = i
	}
	for _, pair := range round {
		partners[pair.Server], partners[pair.Client] = pair.Client, pair.Server
	}
	return partners
}

// introduction is what ranks compare before they start.
type introduction struct {
	Network string // the same where they share interfaces, and so counters
	Driver  string
	Rails   int
}

func introduce(rails []Rail, driver native.Driver) introduction {
	name, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/net")
	return introduction{read("/proc/sys/kernel/random/boot_id") + name + namespace, driver.Name, len(rails)}
}

func seatByHost(all []introduction) ([][]int, error) {
	hosts := make([]int, len(all))
	for i, in := range all {
		if in.Driver != all[0].Driver || in.Rails != all[0].Rails {
			return nil, refusef("the rails of ranks 0 and %d differ in number or in kind", i)
		}
		hosts[i] = slices.IndexFunc(all, func(other introduction) bool { return other.Network == in.Network })
	}
	return slices.Repeat([][]int{hosts}, len(all)), nil
}

// finish reads the kernel's counters, and brings the reports to rank 0.
func (r *rank) finish(rails []Rail, before []count) (reports []report, err error) {
	due, err := relay(&r.star, r.report, nil, func(all []report) ([][]traffic, error) {
		if err := checkReports(all); err != nil {
			return nil, err
		}
		reports = all
		return chargeHosts(reports, r.hosts), nil
	})
	if err != nil {
		return nil, err
	}
	if len(due) != len(rails) {
		return nil, fmt.Errorf("the peer accounted for %d rails, not %d", len(due), len(rails))
	}
	_, err = relay(&r.star, sentSince(rails, before, due), nil, func(all [][]count) ([]bool, error) {
		for i, moved := range all {
			for j := range min(len(moved), len(rails)) {
				reports[i].Rails[j].moved = moved[j]
			}
		}
		return make([]bool, len(all)), nil
	})
	return reports, err
}
