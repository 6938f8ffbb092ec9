package regroup_test

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/wiregauge/wiregauge/harness/bench/simulate"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/regroup"
)

func hostsIn(o regroup.Findings, state regroup.State) (hosts []int) {
	for number, host := range o.Hosts {
		if host.State == state {
			hosts = append(hosts, number)
		}
	}
	return hosts
}

// first makes so many hosts slow.
func first(hosts int, keeps float64) map[int]float64 {
	slow := make(map[int]float64)
	for host := range hosts {
		slow[host] = keeps
	}
	return slow
}

func TestExactlyTheSlowHostsAreNamed(t *testing.T) {
	three := map[int]float64{5: 0.7, 500: 0.5, 1023: 0.8}
	for name, c := range map[string]struct {
		hosts, size int
		keeps       map[int]float64
		latency     bool
		rounds      int
	}{
		"healthy":                 {1024, 8, nil, false, 6},
		"three of 1,024":          {1024, 8, three, false, 20},
		"in large groups":         {1024, 128, three, true, 24},
		"a dead host":             {64, 8, map[int]float64{9: 0, 10: 0.5}, false, 16},
		"two of eight":            {8, 4, map[int]float64{1: 0.5, 6: 0.5}, true, 48},
		"with hosts to spare":     {11, 4, map[int]float64{10: 0.5}, false, 24},
		"the smallest fleet":      {3, 2, map[int]float64{0: 0.5}, false, 32},
		"under the threshold":     {64, 8, map[int]float64{3: 0.96}, false, 16},
		"one in every group":      {64, 8, first(24, 0.7), true, 36},
		"half of the fleet":       {64, 8, first(32, 0.7), false, 40},
		"a majority, far behind":  {64, 8, first(40, 0.1), false, 48},
		"five of eight":           {8, 4, first(5, 0.1), false, 64},
		"a dead one in each":      {64, 16, first(32, 0), false, 40},
		"too few to fill a group": {64, 48, first(24, 0.1), true, 40},
	} {
		want := slices.DeleteFunc(slices.Sorted(maps.Keys(c.keeps)), func(host int) bool { return c.keeps[host] > 0.9 })
		for seed := range uint64(5) {
			cluster := simulate.Cluster{Hosts: c.hosts, Latency: c.latency, Noise: 0.02, Seed: seed}
			o := regroup.Search(t.Context(), cluster.Groups(c.size, c.keeps))
			if got := hostsIn(o, regroup.Faulty); !slices.Equal(got, want) || len(hostsIn(o, regroup.Cleared)) != c.hosts-len(want) || o.Rounds > c.rounds {
				t.Errorf("%s, seed %d: named %v in %d rounds, want %v in %d", name, seed, got, o.Rounds, want, c.rounds)
			}
		}
	}
}

func TestAMajorityThatMayBeNormalIsNotNamed(t *testing.T) {
	for slow, keeps := range map[int]float64{40: 0.7, 50: 0.1} {
		o := regroup.Search(t.Context(), simulate.Cluster{Hosts: 64, Noise: 0.02}.Groups(8, first(slow, keeps)))
		if len(hostsIn(o, regroup.Suspect)) != slow || len(hostsIn(o, regroup.Cleared)) != 64-slow || !o.Hosts[0].Scale.Outnumbered {
			t.Errorf("%d slow hosts: named %v, cleared %v", slow, hostsIn(o, regroup.Faulty), hostsIn(o, regroup.Cleared))
		}
	}
}

func TestAFaultOfLargeGroupsIsFoundBehindOthers(t *testing.T) {
	fleet := simulate.Cluster{Hosts: 64, Noise: 0.02}.Groups(8, first(24, 0.1))
	round := fleet.Round
	fleet.Round = func(ctx context.Context, groups [][]int) ([]regroup.Reading, error) {
		readings, err := round(ctx, groups)
		for i, r := range readings {
			if len(r.Hosts) == 8 && slices.Contains(r.Hosts, 24) {
				readings[i].Value /= 2
			}
		}
		return readings, err
	}
	if named := hostsIn(regroup.Search(t.Context(), fleet), regroup.Faulty); !slices.Equal(named, slices.Sorted(maps.Keys(first(25, 0)))) {
		t.Error(named)
	}
}

// Small groups often share a leaf by chance, and are then faster.
func TestTheCablingAloneNamesNobody(t *testing.T) {
	for _, perLeaf := range []int{2, 8, 20, 32} {
		for seed := range uint64(25) {
			o := regroup.Search(t.Context(), simulate.Cluster{Hosts: 64, PerLeaf: perLeaf, Noise: 0.05, Seed: seed}.Groups(8, nil))
			if len(hostsIn(o, regroup.Cleared)) != 64 {
				t.Errorf("%d to a leaf, seed %d: cleared only %v", perLeaf, seed, hostsIn(o, regroup.Cleared))
			}
		}
	}
}

func TestNoiseAloneNamesNobody(t *testing.T) {
	for seed := range uint64(20) {
		o := regroup.Search(t.Context(), simulate.Cluster{Hosts: 256, Noise: 0.3, Seed: seed}.Groups(8, nil))
		if named := hostsIn(o, regroup.Faulty); len(named) > 0 {
			t.Errorf("seed %d: %v", seed, named)
		}
	}
}

func TestLaunchesThatFailAtRandomNameNobody(t *testing.T) {
	fleet, random := simulate.Cluster{Hosts: 1024}.Groups(8, nil), rand.New(rand.NewPCG(3, 4))
	round := fleet.Round
	fleet.Round = func(ctx context.Context, groups [][]int) ([]regroup.Reading, error) {
		readings, err := round(ctx, groups)
		for i := range readings {
			if random.Float64() < 0.3 {
				readings[i].Value, readings[i].Failure = 0, &flow.Failure{Cause: "flaky"}
			}
		}
		return readings, err
	}
	if named := hostsIn(regroup.Search(t.Context(), fleet), regroup.Faulty); len(named) > 0 {
		t.Error(named)
	}
}

func TestASearchThatIsCutShortBlamesNobody(t *testing.T) {
	fleet, ended := simulate.Cluster{Hosts: 64}.Groups(8, map[int]float64{7: 0.5}), errors.New("ended")
	round, left := fleet.Round, 8
	fleet.Round = func(ctx context.Context, groups [][]int) ([]regroup.Reading, error) {
		if left--; left < 0 {
			return nil, ended
		}
		return round(ctx, groups)
	}
	if o := regroup.Search(t.Context(), fleet); !errors.Is(o.Stopped, ended) || !slices.Equal(hostsIn(o, regroup.Suspect), []int{7}) {
		t.Errorf("stopped by %v with the suspects %v", o.Stopped, hostsIn(o, regroup.Suspect))
	}
}

func TestEveryRoundHasWholeGroupsThatShareNoHost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hosts := rapid.IntRange(3, 40).Draw(t, "hosts")
		size := rapid.IntRange(2, hosts-1).Draw(t, "size")
		keeps := rapid.MapOf(rapid.IntRange(0, hosts-1), rapid.SampledFrom([]float64{0, 0.3, 0.9})).Draw(t, "slow")
		cluster := simulate.Cluster{Hosts: hosts, Noise: rapid.SampledFrom([]float64{0, 0.05, 1}).Draw(t, "noise"), Seed: rapid.Uint64().Draw(t, "seed")}
		fleet := cluster.Groups(size, keeps)
		round := fleet.Round
		fleet.Round = func(ctx context.Context, groups [][]int) ([]regroup.Reading, error) {
			members := slices.Compact(slices.Sorted(slices.Values(slices.Concat(groups...))))
			if len(groups) == 0 || len(groups[0]) < 2 || len(groups[0]) > size || len(members) != len(groups[0])*len(groups) {
				t.Fatalf("groups of %d: %v", size, groups)
			}
			return round(ctx, groups)
		}
		for number, host := range regroup.Search(t.Context(), fleet).Hosts {
			if host.Groups == 0 {
				t.Fatalf("host %d never ran", number)
			}
		}
	})
}
