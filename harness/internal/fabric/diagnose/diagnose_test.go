package diagnose_test

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/engine/pattern"
	"github.com/wiregauge/wiregauge/harness/bench/simulate"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/diagnose"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
)

type faults = []simulate.Fault

func sends(host int, keeps float64) simulate.Fault {
	return simulate.Where(keeps, func(f flow.Flow) bool { return f.From == host })
}

func receives(host int, keeps float64) simulate.Fault {
	return simulate.Where(keeps, func(f flow.Flow) bool { return f.To == host })
}

func link(a, b int, keeps float64) simulate.Fault {
	return simulate.Where(keeps, func(f flow.Flow) bool { return f.From == a && f.To == b || f.From == b && f.To == a })
}

// onLeaves is for clusters with four hosts to a leaf.
func onLeaves(keeps float64, matches func(from, to int) bool) simulate.Fault {
	return simulate.Where(keeps, func(f flow.Flow) bool { return matches(f.From/4, f.To/4) })
}

func inRounds(fault simulate.Fault) simulate.Fault {
	return func(f flow.Flow, alone bool) float64 {
		if alone {
			return 1
		}
		return fault(f, alone)
	}
}

func measure(t *testing.T, c simulate.Cluster, plan func(hosts int) pattern.Plan) diagnose.Fabric {
	t.Helper()
	var dir string
	if c.PerLeaf > 0 {
		dir = t.TempDir()
	}
	f, err := c.Measure(plan(c.Hosts), dir)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func confirmed(d diagnose.Diagnosis) (summaries []string) {
	for _, f := range d.Findings {
		if f.Confirmed {
			summaries = append(summaries, f.Summary)
		}
	}
	slices.Sort(summaries)
	return summaries
}

func expect(t *testing.T, d diagnose.Diagnosis, want ...string) {
	t.Helper()
	matches := func(got, want string) bool { return regexp.MustCompile("^" + want + "$").MatchString(got) }
	if got := confirmed(d); len(d.Findings) != len(want) || !slices.EqualFunc(got, want, matches) {
		t.Fatalf("%d findings, of which confirmed: %q\nwant %q", len(d.Findings), got, want)
	}
}

func oneRound(hosts int) pattern.Plan {
	return slices.Values(slices.Collect(pattern.OneToOne(hosts))[:1])
}

func TestOneCulpritIsOneFinding(t *testing.T) {
	flat, tree := simulate.Cluster{Hosts: 16}, simulate.Cluster{Hosts: 24, PerLeaf: 4, Spines: 2}
	wide := simulate.Cluster{Hosts: 8, Adapters: 4}
	const at = ` at \d\d% of the fleet median`
	for name, c := range map[string]struct {
		cluster simulate.Cluster
		plan    func(int) pattern.Plan
		faults  faults
		want    []string
	}{
		"healthy":                             {flat, pattern.OneToOne, nil, nil},
		"a sender":                            {flat, pattern.OneToOne, faults{sends(7, 0.41)}, []string{"node7 sends at 4[012]% of the fleet median to all 15 peers"}},
		"a receiver, just past the threshold": {flat, pattern.OneToOne, faults{receives(3, 0.86)}, []string{"node3 receives" + at + " from all 15 peers"}},
		"a host within the threshold":         {flat, pattern.OneToOne, faults{sends(3, 0.93)}, nil},
		"one host of three":                   {simulate.Cluster{Hosts: 3}, pattern.OneToOne, faults{sends(1, 0.5), receives(1, 0.5)}, []string{"node1 receives.*", "node1 sends.*"}},
		"one way between two hosts":           {simulate.Cluster{Hosts: 2}, pattern.OneToOne, faults{sends(1, 0.5)}, []string{"the link from node1 to node0 runs" + at}},
		"most of the fleet": {
			simulate.Cluster{Hosts: 8}, pattern.OneToOne, faults{simulate.Where(0.5, func(f flow.Flow) bool { return f.From < 5 })},
			[]string{"node0 sends.*", "node1 sends.*", "node2 sends.*", "node3 sends.*", "node4 sends.*"},
		},
		"a link":              {flat, pattern.OneToOne, faults{link(2, 9, 0.5)}, []string{"the link between node2 and node9 runs" + at}},
		"two links of a host": {simulate.Cluster{Hosts: 4}, pattern.OneToOne, faults{link(0, 1, 0.5), link(0, 2, 0.5)}, []string{"the link between node0 and node1.*", "the link between node0 and node2.*"}},
		"a sender that holds up a peer's acknowledgements": {flat, pattern.OneToOne, faults{sends(7, 0.4), link(7, 2, 0.5)}, []string{"node7 sends.*"}},
		"half of a bond":        {flat, pattern.OneToOne, faults{simulate.Where(0.5, func(f flow.Flow) bool { return f.From == 0 && f.To%2 == 0 })}, []string{"node0 sends" + at + " to 7 of 15 peers"}},
		"an adapter":            {wide, pattern.OneToOne, faults{simulate.Where(0.5, func(f flow.Flow) bool { return f.From == 5 && f.Adapter == 2 })}, []string{"adapter mlx5_2 of node5 sends" + at + " to all 7 peers"}},
		"three adapters":        {wide, pattern.OneToOne, faults{simulate.Where(0.5, func(f flow.Flow) bool { return f.From == 5 && f.Adapter > 0 })}, []string{"adapter mlx5_1 .*", "adapter mlx5_2 .*", "adapter mlx5_3 .*"}},
		"all a host's adapters": {wide, pattern.OneToOne, faults{sends(5, 0.5)}, []string{"node5 sends" + at + " to all 7 peers"}},
		"one of two rails":      {simulate.Cluster{Hosts: 8, Adapters: 2}, pattern.OneToOne, faults{simulate.Where(0.5, func(f flow.Flow) bool { return f.Adapter == 1 })}, []string{"adapter mlx5_1, on every host, runs" + at + " in all 56 flows"}},
		"a switch":              {tree, pattern.OneToOne, faults{onLeaves(0.5, func(a, b int) bool { return a == 2 || b == 2 })}, []string{"switch leaf2 runs" + at + " in all 172 flows"}},
		"an uplink":             {tree, pattern.OneToOne, faults{onLeaves(0.5, func(a, b int) bool { return (a == 2) != (b == 2) })}, []string{"the uplink of switch leaf2 runs.*"}},
		"a cable, one way":      {simulate.Cluster{Hosts: 24, PerLeaf: 4, Spines: 1}, pattern.OneToOne, faults{onLeaves(0.5, func(a, b int) bool { return a != 2 && b == 2 })}, []string{"the link from switch spine0 to leaf2 runs.*"}},
		"most hosts of a leaf":  {tree, pattern.OneToOne, faults{sends(4, 0.5), sends(5, 0.5), sends(6, 0.5)}, []string{"node4 sends.*", "node5 sends.*", "node6 sends.*"}},
		"one spine of many":     {simulate.Cluster{Hosts: 64, PerLeaf: 4, Spines: 16}, pattern.OneToOne, faults{simulate.Where(0.5, func(f flow.Flow) bool { return (f.From+f.To)%16 == 9 && f.From/4 != f.To/4 })}, []string{"the fabric runs" + at + " in 240 of 4032 flows that no one host .*"}},
		"congestion":            {tree, pattern.OneToOne, faults{inRounds(onLeaves(0.3, func(a, b int) bool { return a != b && a < 2 }))}, nil},
		"a fault amid congestion": {
			tree, pattern.OneToOne, faults{inRounds(onLeaves(0.5, func(a, b int) bool { return a != b && a < 2 })), sends(1, 0.3)},
			[]string{"node1 sends.*"},
		},
		"the quick pattern":                  {simulate.Cluster{Hosts: 257}, pattern.Quick, faults{receives(200, 0.5)}, []string{"node200 receives" + at + " from all [34] peers"}},
		"a host with one peer":               {flat, oneRound, faults{sends(7, 0.5)}, []string{"node7 sends" + at + " to node8, and alone to other peers too"}},
		"one-to-many, under a cap":           {simulate.Cluster{Hosts: 8}, func(n int) pattern.Plan { return pattern.Split(pattern.OneToMany(n), 3, 1) }, faults{sends(7, 0.5)}, []string{"node7 sends" + at + " to all 7 peers"}},
		"many-to-one, a host slow both ways": {simulate.Cluster{Hosts: 8}, func(n int) pattern.Plan { return pattern.Split(pattern.ManyToOne(n), 3, 1) }, faults{sends(7, 0.5), receives(7, 0.5)}, []string{"node7 receives.*", "node7 sends.*"}},
		"latency, by distance":               {simulate.Cluster{Hosts: 12, PerLeaf: 10, Spines: 1, Latency: true}, pattern.OneToOne, faults{sends(3, 0.5), receives(3, 0.5)}, []string{`node3 has (1.9|2.0)\d times the fleet's median latency with all 11 peers`}},
		"a host that cannot send":            {flat, pattern.OneToOne, faults{sends(4, 0), sends(9, 0.5)}, []string{"node4 fails in sending to all 15 peers: simulated", "node9 sends.*"}},
		"a dead switch":                      {tree, pattern.OneToOne, faults{onLeaves(0, func(a, b int) bool { return a == 2 || b == 2 })}, []string{"switch leaf2 fails in all 172 flows: simulated"}},
		"a failure that is gone":             {flat, pattern.OneToOne, faults{inRounds(sends(4, 0))}, nil},
		"a failure that hid a slow link":     {flat, pattern.OneToOne, faults{inRounds(link(1, 2, 0)), link(1, 2, 0.5)}, []string{"the link between node1 and node2 runs" + at}},
		"nothing works":                      {flat, pattern.OneToOne, faults{simulate.Where(0, func(flow.Flow) bool { return true })}, []string{"the test fails in all 240 flows: simulated"}},
		"wrong bytes, only once":             {flat, pattern.OneToOne, faults{inRounds(link(1, 2, -1))}, []string{"the link between node1 and node2 corrupts data: simulated"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.cluster.Faults, c.cluster.Noise = c.faults, 0.01
			for c.cluster.Seed = range 10 {
				expect(t, diagnose.Run(t.Context(), measure(t, c.cluster, c.plan)), c.want...)
			}
		})
	}
}

func TestAFewFastHostsPutTheMedianInDoubt(t *testing.T) {
	for name, c := range map[string]struct {
		fault simulate.Fault
		want  []int
	}{
		"28 of 32 are slow":     {simulate.Where(0.1, func(f flow.Flow) bool { return max(f.From, f.To) >= 4 }), []int{0, 1, 2, 3}},
		"only in sending":       {simulate.Where(0.1, func(f flow.Flow) bool { return f.From >= 2 }), []int{0, 1}},
		"neighbours are faster": {onLeaves(0.3, func(a, b int) bool { return a != b }), nil},
		"congestion":            {inRounds(simulate.Where(0.1, func(f flow.Flow) bool { return max(f.From, f.To) >= 4 })), nil},
	} {
		cluster := simulate.Cluster{Hosts: 32, Noise: 0.02, Faults: faults{c.fault}}
		if d := diagnose.Run(t.Context(), measure(t, cluster, pattern.OneToOne)); !slices.Equal(d.Faster, c.want) {
			t.Errorf("%s: %v", name, d.Faster)
		}
	}
}

func TestThreeFaultsAmong1024Hosts(t *testing.T) {
	c := simulate.Cluster{Hosts: 1024, PerLeaf: 32, Spines: 8, Noise: 0.02, Faults: faults{
		sends(707, 0.41), link(12, 900, 0.6),
		simulate.Where(0.7, func(f flow.Flow) bool { return f.From/32 == 5 || f.To/32 == 5 }),
	}}
	d := diagnose.Run(t.Context(), measure(t, c, pattern.OneToOne))
	expect(t, d, "node707 sends at 41% .*", "switch leaf5 runs at 70% .*", "the link between node12 and node900 .*")
	if d.Reruns > 100 {
		t.Errorf("%d reruns", d.Reruns)
	}
}

func TestNoiseAloneSeldomNamesACulprit(t *testing.T) {
	for _, hosts := range []int{2, 4, 8} {
		for _, noise := range []float64{0.05, 0.15, 0.5} {
			c, alarms := simulate.Cluster{Hosts: hosts, Noise: noise}, 0
			for c.Seed = range 1000 {
				alarms += min(1, len(confirmed(diagnose.Run(t.Context(), measure(t, c, pattern.OneToOne)))))
			}
			t.Logf("%d hosts, noise %v: %d of 1000 healthy fabrics failed", hosts, noise, alarms)
			if alarms > 10 {
				t.Fail()
			}
		}
	}
}

func TestASlowdownAsLargeAsDetectableIsCaught(t *testing.T) {
	for _, noise := range []float64{0.01, 0.05, 0.3} {
		c, hosts, pairs := simulate.Cluster{Hosts: 8, Noise: noise}, 0, 0
		catches := func(c simulate.Cluster, fault simulate.Fault) int {
			c.Faults, c.Seed = faults{fault}, c.Seed+1000
			return min(1, len(confirmed(diagnose.Run(t.Context(), measure(t, c, pattern.OneToOne)))))
		}
		for c.Seed = range 300 {
			d := diagnose.Run(t.Context(), measure(t, c, pattern.OneToOne))
			hosts += catches(c, sends(2, 1-d.Detectable))
			pairs += catches(c, link(2, 5, 1-d.DetectablePair))
		}
		t.Logf("noise %v: of 300, caught %d hosts and %d links", noise, hosts, pairs)
		if min(hosts, pairs) < 270 {
			t.Fail()
		}
	}
}

func TestAHostIsJudgedAgainstTheBaselineToo(t *testing.T) {
	// 7% under a fleet that is 7% under the baseline: neither is past 10%.
	c := simulate.Cluster{Hosts: 8, Noise: 0.003, Faults: faults{sends(2, 0.93)}}
	f := measure(t, c, pattern.OneToOne)
	expect(t, diagnose.Run(t.Context(), f))
	f.Baseline = simulate.Bandwidth / 0.93
	expect(t, diagnose.Run(t.Context(), f), "node2 sends at 93% .*")
}

func TestALostHostExplainsItsFailures(t *testing.T) {
	f := measure(t, simulate.Cluster{Hosts: 8, Faults: faults{sends(2, 0), receives(2, 0)}}, pattern.OneToOne)
	f.Lost = func(host int) *flow.Failure {
		if host == 2 {
			return &flow.Failure{Cause: "is gone"}
		}
		return nil
	}
	d := diagnose.Run(t.Context(), f)
	expect(t, d, "node2 is gone")
	if got := d.Hosts[3]; got.Readings != 12 || got.Explained != 2 || got.Value != simulate.Bandwidth {
		t.Errorf("a peer of the lost host: %+v", got)
	}
}

func TestAShortBudgetGoesToTheSlowestHost(t *testing.T) {
	f := measure(t, simulate.Cluster{Hosts: 512, Noise: 0.15, Faults: faults{sends(400, 0.2)}}, pattern.Quick)
	alone, left := f.Alone, 20
	f.Alone = func(ctx context.Context, one flow.Flow) (flow.Reading, error) {
		if left--; left < 0 {
			return flow.Reading{}, errors.New("no time")
		}
		return alone(ctx, one)
	}
	if got := confirmed(diagnose.Run(t.Context(), f)); len(got) != 1 || !strings.HasPrefix(got[0], "node400 sends") {
		t.Error(got)
	}
}

func TestWithoutRerunsNothingIsConfirmed(t *testing.T) {
	f := measure(t, simulate.Cluster{Hosts: 8, Faults: faults{sends(2, 0.5), link(4, 5, 0.5)}}, pattern.OneToOne)
	f.Alone = func(context.Context, flow.Flow) (flow.Reading, error) { return flow.Reading{}, errors.New("no time") }
	d := diagnose.Run(t.Context(), f)
	if len(d.Findings) != 2 || len(confirmed(d)) != 0 || d.Findings[0].Evidence[0] != "not confirmed: no time" {
		t.Errorf("%+v", d.Findings)
	}
}
