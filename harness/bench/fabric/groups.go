package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"text/tabwriter"

	"github.com/wiregauge/wiregauge/harness/internal/fabric/regroup"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/simulate"
)

// benchGroups uses other seeds than the tests do.
func benchGroups() error {
	const runs, firstSeed, slowHosts = 100, 1000, 3
	fmt.Printf("\nGroup tests with %d slow hosts and a threshold of 10%%, %d simulated fleets a row (target: at most 20 rounds for 1,024 hosts)\n", slowHosts, runs)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "hosts\tgroup\tslower by\tnoise\tmost rounds\tslow hosts named\thealthy hosts named\t")
	for _, row := range []struct {
		hosts, size int
		loss, noise float64
	}{
		{64, 8, 0.3, 0.02}, {1024, 8, 0.3, 0.02}, {4096, 8, 0.3, 0.02}, {1024, 64, 0.3, 0.02}, {1024, 256, 0.3, 0.02},
		{1024, 8, 0.15, 0.02}, {1024, 8, 0.3, 0.1}, {1024, 8, 0.15, 0.1},
	} {
		var rounds, found, wronged int
		for seed := range uint64(runs) {
			keeps := make(map[int]float64)
			for _, host := range rand.New(rand.NewPCG(firstSeed+seed, 7)).Perm(row.hosts)[:slowHosts] {
				keeps[host] = 1 - row.loss
			}
			cluster := simulate.Cluster{Hosts: row.hosts, Noise: row.noise, Seed: firstSeed + seed}
			outcome := regroup.Search(context.Background(), cluster.Groups(row.size, keeps))
			rounds = max(rounds, outcome.Rounds)
			for number, host := range outcome.Hosts {
				if host.State == regroup.Guilty && keeps[number] > 0 {
					found++
				} else if host.State == regroup.Guilty {
					wronged++
				}
			}
		}
		fmt.Fprintf(table, "%d\t%d\t%.0f%%\t%.0f%%\t%d\t%d of %d\t%d\t\n", row.hosts, row.size, 100*row.loss, 100*row.noise, rounds, found, runs*slowHosts, wronged)
	}
	return table.Flush()
}
