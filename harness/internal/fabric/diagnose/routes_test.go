package diagnose_test

import (
	"testing"

	"github.com/wiregauge/wiregauge/engine/pattern"
	"github.com/wiregauge/wiregauge/harness/bench/simulate"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/diagnose"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
)

func TestForwardingTablesNameTheSpineOrItsCable(t *testing.T) {
	small := simulate.Cluster{Hosts: 64, PerLeaf: 16, Spines: 16, Routed: true, Noise: 0.02}
	large, latency := small, small
	large.Hosts, large.PerLeaf, latency.Latency = 1024, 32, true
	through := func(c simulate.Cluster, spine int) func(flow.Flow) bool {
		return func(f flow.Flow) bool { return c.Spine(f.From, f.To) == spine }
	}
	nine := through(small, 9)
	for name, c := range map[string]struct {
		cluster simulate.Cluster
		plan    func(int) pattern.Plan
		slow    func(flow.Flow) bool
		want    []string
	}{
		"healthy":              {small, pattern.OneToOne, func(flow.Flow) bool { return false }, nil},
		"one spine of 16":      {small, pattern.OneToOne, nine, []string{"switch spine9 runs at .* in all 192 flows"}},
		"in a few rounds":      {large, pattern.Quick, through(large, 3), []string{"switch spine3 runs at .*"}},
		"on the way, or back":  {latency, pattern.OneToOne, func(f flow.Flow) bool { return nine(f) || nine(f.Reversed()) }, []string{"switch spine9 has .*"}},
		"a host, not its path": {small, pattern.OneToOne, func(f flow.Flow) bool { return f.To == 25 }, []string{"node25 receives .*"}},
		"a cable": {
			small, pattern.OneToOne, func(f flow.Flow) bool { return nine(f) && (f.From/16 == 2 || f.To/16 == 2) },
			[]string{"the link between switches leaf2 port 10 and spine9 port 3 runs .*"},
		},
		"all uplinks": {
			small, pattern.OneToOne, func(f flow.Flow) bool { return (f.From/16 == 2) != (f.To/16 == 2) },
			[]string{"the uplink of switch leaf2 runs .*"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.cluster.Faults = faults{simulate.Where(0.5, c.slow)}
			for c.cluster.Seed = range 3 {
				expect(t, diagnose.Run(t.Context(), measure(t, c.cluster, c.plan)), c.want...)
			}
		})
	}
}
