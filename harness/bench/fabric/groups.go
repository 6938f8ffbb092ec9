package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/wiregauge/wiregauge/harness/bench/simulate"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/regroup"
)

// benchGroups uses other seeds than the tests do.
func benchGroups() error {
	const runs, firstSeed = 100, 1000
	fmt.Printf("\nGroup tests with a threshold of 10%%, %d simulated fleets a row (target: at most 20 rounds for three slow hosts of 1,024)\n", runs)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "hosts\tgroup\tslow hosts\tslower by\tnoise\tmost rounds\tslow hosts named\thealthy hosts named\tall cleared\t")
	for _, row := range []struct {
		hosts, size, slow int
		loss, noise       float64
	}{
		{8, 4, 0, 0, 0.02}, {64, 8, 0, 0, 0.02}, {1024, 8, 0, 0, 0.02},
		{64, 8, 3, 0.3, 0.02}, {1024, 8, 3, 0.3, 0.02}, {4096, 8, 3, 0.3, 0.02}, {1024, 64, 3, 0.3, 0.02}, {1024, 256, 3, 0.3, 0.02},
		{1024, 8, 3, 0.15, 0.02}, {1024, 8, 3, 0.3, 0.1}, {1024, 8, 3, 0.15, 0.1},
		{64, 8, 24, 0.3, 0.02}, {64, 8, 32, 0.3, 0.02}, {1024, 8, 384, 0.3, 0.02},
		{64, 8, 40, 0.3, 0.02}, {64, 8, 40, 0.9, 0.02}, {64, 8, 48, 0.9, 0.02}, {64, 8, 56, 0.9, 0.02},
	} {
		var rounds, found, misnamed, cleared int
		for seed := range uint64(runs) {
			keeps := make(map[int]float64)
			for _, host := range rand.New(rand.NewPCG(firstSeed+seed, 7)).Perm(row.hosts)[:row.slow] {
				keeps[host] = 1 - row.loss
			}
			cluster := simulate.Cluster{Hosts: row.hosts, Noise: row.noise, Seed: firstSeed + seed}
			outcome := regroup.Search(context.Background(), cluster.Groups(row.size, keeps))
			rounds = max(rounds, outcome.Rounds)
			if !slices.ContainsFunc(outcome.Hosts, func(h regroup.Host) bool { return h.State != regroup.Cleared }) {
				cleared++
			}
			for number, host := range outcome.Hosts {
				if host.State == regroup.Faulty && keeps[number] > 0 {
					found++
				} else if host.State == regroup.Faulty {
					misnamed++
				}
			}
		}
		fmt.Fprintf(table, "%d\t%d\t%d\t%.0f%%\t%.0f%%\t%d\t%d of %d\t%d\t%d\t\n",
			row.hosts, row.size, row.slow, 100*row.loss, 100*row.noise, rounds, found, runs*row.slow, misnamed, cleared)
	}
	return table.Flush()
}
