package pattern_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/wiregauge/wiregauge/engine/pattern"
)

func ExampleOneToOne() {
	_ = pattern.Write(os.Stdout, pattern.OneToOne(4))
	// Output:
	// 0,3;1,2
	// 0,1;2,3
	// 0,2;3,1
}

func ExampleOneToMany() {
	_ = pattern.Write(os.Stdout, pattern.OneToMany(3))
	// Output:
	// 1,0;2,0
	// 0,1;2,1
	// 0,2;1,2
}

func ExampleSplit() {
	// Two adapters a host, and four pairs at once: two pairs of hosts a round.
	_ = pattern.Write(os.Stdout, pattern.Split(pattern.ManyToOne(4), 4, 2))
	// Output:
	// 0,1;0,2
	// 0,3
	// 1,0;1,2
	// 1,3
	// 2,0;2,1
	// 2,3
	// 3,0;3,1
	// 3,2
}

// peersOf checks that no host is twice in a round and that no two meet twice.
func peersOf(t *rapid.T, hosts int, rounds []pattern.Round) [][]int {
	peers := make([][]int, hosts)
	for _, round := range rounds {
		busy := make(map[int]bool)
		for _, p := range round {
			if p.Server == p.Client || busy[p.Server] || busy[p.Client] {
				t.Fatalf("a host is twice in %v", round)
			}
			if slices.Contains(peers[p.Server], p.Client) {
				t.Fatalf("%v is repeated", p)
			}
			busy[p.Server], busy[p.Client] = true, true
			peers[p.Server] = append(peers[p.Server], p.Client)
			peers[p.Client] = append(peers[p.Client], p.Server)
		}
	}
	return peers
}

func TestOneToOneHasEveryPairOnceInTheFewestRounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hosts := rapid.IntRange(2, 70).Draw(t, "hosts")
		rounds := slices.Collect(pattern.OneToOne(hosts))
		if fewest := hosts * (hosts - 1) / 2 / (hosts / 2); len(rounds) != fewest {
			t.Fatalf("%d rounds, want %d", len(rounds), fewest)
		}
		for host, peers := range peersOf(t, hosts, rounds) {
			if len(peers) != hosts-1 {
				t.Fatalf("host %d meets %v", host, peers)
			}
		}
	})
}

func TestQuickGivesEveryHostThreePeersInFourRounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hosts := rapid.IntRange(2, 1100).Draw(t, "hosts")
		rounds := slices.Collect(pattern.Quick(hosts))
		if len(rounds) > 4 {
			t.Fatalf("%d rounds", len(rounds))
		}
		for host, peers := range peersOf(t, hosts, rounds) {
			if len(peers) < min(3, hosts-1) {
				t.Fatalf("host %d meets %v", host, peers)
			}
		}
	})
}

func TestStarsHaveEveryOrderedPairOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hosts := rapid.IntRange(2, 40).Draw(t, "hosts")
		out, in := slices.Collect(pattern.OneToMany(hosts)), slices.Collect(pattern.ManyToOne(hosts))
		seen := make(map[pattern.Pair]bool)
		for hub := range hosts {
			for i, p := range out[hub] {
				if p.Client != hub || p.Server == hub || seen[p] || in[hub][i] != (pattern.Pair{Server: hub, Client: p.Server}) {
					t.Fatalf("round %d is %v and %v", hub, out[hub], in[hub])
				}
				seen[p] = true
			}
		}
		if len(seen) != hosts*(hosts-1) {
			t.Fatalf("%d pairs", len(seen))
		}
	})
}

func TestByDistanceLeavesNoTwoFreeHostsAtThatDistance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		leaf := rapid.SliceOfN(rapid.IntRange(0, 5), 2, 30).Draw(t, "leaf")
		distance := func(a, b int) int { return 2 + 2*max(leaf[a]-leaf[b], leaf[b]-leaf[a]) }
		var hosts []int
		for host := range leaf {
			hosts = append(hosts, host)
		}
		d := rapid.IntRange(1, 8).Draw(t, "distance")
		peers := peersOf(t, len(hosts), slices.Collect(pattern.ByDistance(hosts, distance, d, d)))
		for a := range hosts {
			if len(peers[a]) > 1 || len(peers[a]) == 1 && distance(a, peers[a][0]) != d {
				t.Fatalf("host %d meets %v", a, peers[a])
			}
			for b := range a {
				if len(peers[a])+len(peers[b]) == 0 && distance(a, b) == d {
					t.Fatalf("%d and %d were left out", a, b)
				}
			}
		}
	})
}

const configHosts = 12

func anyRounds() *rapid.Generator[[]pattern.Round] {
	pair := rapid.Custom(func(t *rapid.T) pattern.Pair {
		server := rapid.IntRange(0, configHosts-1).Draw(t, "server")
		return pattern.Pair{Server: server, Client: (server + rapid.IntRange(1, configHosts-1).Draw(t, "step")) % configHosts}
	})
	round := rapid.Map(rapid.SliceOfN(pair, 1, 20), func(p []pattern.Pair) pattern.Round { return p })
	return rapid.SliceOfN(round, 1, 8)
}

func TestSplitHoldsTheCapAndKeepsEveryPair(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rounds := anyRounds().Draw(t, "rounds")
		limit, adapters := rapid.IntRange(1, 24).Draw(t, "cap"), rapid.IntRange(1, 8).Draw(t, "adapters")
		parts := slices.Collect(pattern.Split(slices.Values(rounds), limit, adapters))
		for _, round := range rounds {
			var joined pattern.Round
			for len(joined) < len(round) {
				part := parts[0]
				parts, joined = parts[1:], append(joined, part...)
				if len(part) > 1 && len(part)*adapters > limit {
					t.Fatalf("%v is over the cap", part)
				}
				if len(joined) < len(round) && (len(part)+1)*adapters <= limit {
					t.Fatalf("%v had room for another pair", part)
				}
			}
			if !slices.Equal(joined, round) {
				t.Fatalf("%v became %v", round, joined)
			}
		}
		if len(parts) > 0 {
			t.Fatalf("extra rounds %v", parts)
		}
	})
}

func TestAConfigReadsBackAsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rounds := anyRounds().Draw(t, "rounds")
		var text strings.Builder
		if err := pattern.Write(&text, slices.Values(rounds)); err != nil {
			t.Fatal(err)
		}
		untidy := strings.NewReplacer(",", " , ", ";", ";\t", "\n", "; # note\r\n\r\n").Replace(text.String())
		for _, config := range []string{text.String(), untidy} {
			plan, err := pattern.Parse("config", strings.Lines(config), configHosts)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(rounds, slices.Collect(plan)); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

func TestALargeConfigReadsBackAsWritten(t *testing.T) {
	const hosts = 600
	var text, again strings.Builder
	_ = pattern.Write(&text, pattern.OneToOne(hosts))
	plan, err := pattern.Parse("config", strings.Lines(text.String()), hosts)
	if err != nil {
		t.Fatal(err)
	}
	if _ = pattern.Write(&again, plan); again.String() != text.String() {
		t.Error("the rounds changed")
	}
}

func TestABadConfigNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"0,1\n\n2,2\n":           "f:3: host 2 is paired with itself",
		"0,4":                    "f:1: host index 4 is out of range: the 4 hosts are numbered 0 to 3",
		"0,-1":                   "f:1: host index -1 is out of range",
		"0,99999999999999999999": "f:1: host index 99999999999999999999 is out of range",
		"0,1\nnode1,node2":       `f:2: "node1" is not a host index`,
		"0,1,2,3":                `f:1: "0,1,2,3" is not a pair`,
		"0;1":                    `f:1: "0" is not a pair`,
		"# nothing\n":            "f: no pairs",
	} {
		if _, err := pattern.Parse("f", strings.Lines(text), 4); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
