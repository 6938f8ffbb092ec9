// Package pattern says who talks to whom, in which round.
//
// Hosts are numbered from 0. The pairs of a round run at the same time, and
// rounds run one after another. A plan is a sequence that makes each round as
// it is asked for, so its memory does not grow with the number of rounds; it
// may be walked any number of times. The patterns, their order and their text
// are SuperBench's, so that the two tools can share config files.
package pattern

import (
	"iter"
	"slices"
)

// Pair is two hosts. The client connects to the server.
type Pair struct {
	Server, Client int
}

// Round is the pairs that run at once. It is never empty.
type Round []Pair

// Plan is a sequence of rounds.
type Plan = iter.Seq[Round]

// OneToOne pairs every host with every other once, with no host twice in a
// round. That takes hosts-1 rounds, or one more for an odd count, since one
// host then rests in each; no plan has fewer.
func OneToOne(hosts int) Plan {
	return tournament(hosts, hosts)
}

// quickPeers is enough to tell a bad host, which is slow with all its peers,
// from a bad link and from a bad peer, and to spare one reading.
const quickPeers = 3

// Quick gives every host at least three different peers, where there are that
// many, in three rounds; an odd count takes four.
func Quick(hosts int) Plan {
	return tournament(hosts, quickPeers+hosts%2)
}

// tournament yields at most limit rounds of a round-robin tournament, evenly
// spaced so that a host's peers lie far apart in the host list. Host 0 keeps
// its seat at a table, the others move on by one each round, and each host
// meets the one opposite.
func tournament(hosts, limit int) Plan {
	return func(yield func(Round) bool) {
		if hosts < 2 {
			return
		}
		seats := hosts + hosts%2
		moving := seats - 1
		rounds := min(limit, moving)
		for r := range rounds {
			turn := r * moving / rounds
			round := make(Round, 0, seats/2)
			for seat := range seats / 2 {
				pair := Pair{Client: 1 + (moving-seat-1+turn)%moving}
				if seat > 0 {
					pair.Server = 1 + (seat-1+turn)%moving
				}
				if pair.Server < hosts && pair.Client < hosts {
					round = append(round, pair)
				}
			}
			if !yield(round) {
				return
			}
		}
	}
}

// OneToMany has a round for each host, in which it is the client of all others.
func OneToMany(hosts int) Plan {
	return star(hosts, func(hub, other int) Pair { return Pair{Server: other, Client: hub} })
}

// ManyToOne has a round for each host, in which it is the server of all others.
func ManyToOne(hosts int) Plan {
	return star(hosts, func(hub, other int) Pair { return Pair{Server: hub, Client: other} })
}

func star(hosts int, pair func(hub, other int) Pair) Plan {
	return func(yield func(Round) bool) {
		if hosts < 2 {
			return
		}
		for hub := range hosts {
			round := make(Round, 0, hosts-1)
			for other := range hosts {
				if other != hub {
					round = append(round, pair(hub, other))
				}
			}
			if !yield(round) {
				return
			}
		}
	}
}

// ByDistance has a round for each distance from nearest to farthest at which
// some hosts lie. Taking the hosts in the order given, it pairs each one that
// is still free with the next free one at that distance.
func ByDistance(hosts []int, distance func(a, b int) int, nearest, farthest int) Plan {
	return func(yield func(Round) bool) {
		for d := nearest; d <= farthest; d++ {
			var round Round
			free := slices.Clone(hosts)
			for len(free) > 1 {
				server := free[0]
				free = free[1:]
				if i := slices.IndexFunc(free, func(h int) bool { return distance(server, h) == d }); i >= 0 {
					round = append(round, Pair{Server: server, Client: free[i]})
					free = slices.Delete(free, i, i+1)
				}
			}
			if len(round) > 0 && !yield(round) {
				return
			}
		}
	}
}

// Split cuts each round into as few as keep at most maxPairs pairs running at
// once, where a pair of hosts counts once for each adapter. A maxPairs of 0 is
// no cap. With more adapters than the cap allows, each round holds one pair of
// hosts, and the caller must have the adapters take turns.
func Split(plan Plan, maxPairs, adapters int) Plan {
	if maxPairs <= 0 {
		return plan
	}
	width := max(1, maxPairs/max(1, adapters))
	return func(yield func(Round) bool) {
		for round := range plan {
			for part := range slices.Chunk(round, width) {
				if !yield(part) {
					return
				}
			}
		}
	}
}
