// Package simulate makes up the readings of a fabric with known faults, so that
// the diagnosis can be tried at sizes that no test machine has.
package simulate

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/pattern"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/diagnose"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/ibnet"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/regroup"
)

// What a healthy flow achieves.
const (
	Bandwidth  = 24e9
	hopLatency = 0.3e-6
	withinLeaf = 1.5 // how much faster a group is that needs no spine
)

// Fault gives the share of its speed that a flow keeps. Zero fails the flow,
// and less than zero corrupts its data.
type Fault func(f flow.Flow, alone bool) float64

// Where makes a fault of the flows that match, in a round or alone.
func Where(keeps float64, matches func(flow.Flow) bool) Fault {
	return func(f flow.Flow, _ bool) float64 {
		if matches(f) {
			return keeps
		}
		return 1
	}
}

// Cluster is a two-level tree of switches. Its hosts are node0, node1 and so
// on; its switches leaf0, spine0 and so on; its adapters mlx5_0 and so on.
type Cluster struct {
	Hosts, Adapters int
	PerLeaf, Spines int     // with a PerLeaf of 0 the topology is not known
	Routed          bool    // the forwarding tables are known too
	Latency         bool    // in place of bandwidth
	Noise           float64 // the standard deviation of a reading's logarithm
	Seed            uint64
	Faults          []Fault
}

// Measure runs a plan in both directions. It writes the topology file in dir.
func (c Cluster) Measure(plan pattern.Plan, dir string) (diagnose.Fabric, error) {
	f := diagnose.Fabric{
		Unit: record.BytesPerSecond, Threshold: 0.1, Symmetric: c.Latency,
		Lost: func(int) *flow.Failure { return nil },
	}
	if c.Latency {
		f.Unit = record.Seconds
	}
	for host := range c.Hosts {
		f.Hosts = append(f.Hosts, fmt.Sprintf("node%d", host))
	}
	for adapter := range max(1, c.Adapters) {
		f.Adapters = append(f.Adapters, fmt.Sprintf("mlx5_%d", adapter))
	}
	random := rand.New(rand.NewPCG(c.Seed, 0))
	for round := range plan {
		var out, back []flow.Flow
		for _, pair := range round {
			for adapter := range f.Adapters {
				one := flow.Flow{From: pair.Client, To: pair.Server, Adapter: adapter}
				out, back = append(out, one), append(back, one.Reversed())
			}
		}
		for _, r := range append(flow.Together(out), flow.Together(back)...) {
			f.Readings = append(f.Readings, c.read(r, false, random))
		}
	}
	f.Alone = func(_ context.Context, one flow.Flow) (flow.Reading, error) {
		return c.read(flow.Reading{Flow: one}, true, random), nil
	}
	if c.PerLeaf == 0 {
		return f, nil
	}
	path := filepath.Join(dir, "ibnetdiscover.txt")
	if err := os.WriteFile(path, []byte(c.Discover()), 0o644); err != nil {
		return f, err
	}
	var err error
	if f.Topology, err = ibnet.Read(path, "", f.Hosts); err != nil || !c.Routed {
		return f, err
	}
	path = filepath.Join(dir, "dump_fts.txt")
	if err := os.WriteFile(path, []byte(c.tables()), 0o644); err != nil {
		return f, err
	}
	_, err = f.Topology.ReadRoutes(path)
	return f, err
}

// Groups gives a fleet whose groups are as fast as their slowest host. A host in
// keeps has that share of its speed; with a share of 0, its groups fail. As in a
// collective, a smaller group is faster, and so is one that shares a leaf.
func (c Cluster) Groups(size int, keeps map[int]float64) regroup.Fleet {
	random := rand.New(rand.NewPCG(c.Seed, 1))
	read := func(hosts []int) regroup.Reading {
		slowest := 1.0
		for _, host := range hosts {
			if share, slow := keeps[host]; slow {
				slowest = min(slowest, share)
			}
		}
		speed := slowest * math.Exp(c.Noise*random.NormFloat64()) / math.Log2(float64(len(hosts)))
		if c.PerLeaf > 0 && slices.Min(hosts)/c.PerLeaf == slices.Max(hosts)/c.PerLeaf {
			speed *= withinLeaf
		}
		switch {
		case speed == 0:
			return regroup.Reading{Hosts: hosts, Failure: &flow.Failure{Cause: "simulated"}}
		case c.Latency:
			return regroup.Reading{Hosts: hosts, Value: hopLatency / speed}
		default:
			return regroup.Reading{Hosts: hosts, Value: Bandwidth * speed}
		}
	}
	return regroup.Fleet{
		Hosts: c.Hosts, Size: size, Threshold: 0.1, Higher: func() bool { return !c.Latency },
		Round: func(_ context.Context, groups [][]int) (readings []regroup.Reading, _ error) {
			for _, hosts := range groups {
				readings = append(readings, read(hosts))
			}
			return readings, nil
		},
	}
}

// Spine gives the spine that carries traffic to a host from another leaf, or -1
// from its own. As in a subnet manager's fat tree, the destination decides.
func (c Cluster) Spine(from, to int) int {
	if from/c.PerLeaf == to/c.PerLeaf {
		return -1
	}
	return to % c.Spines
}

// tables describes the routes in the form of dump_fts's output.
func (c Cluster) tables() string {
	var text strings.Builder
	table := func(guid string, port func(host int) int) {
		fmt.Fprintf(&text, "Unicast lids [0x0-0x%x] of switch Lid 0 guid 0x%s (simulated):\n", c.Hosts, guid)
		for host := range c.Hosts {
			fmt.Fprintf(&text, "0x%04x %03d\n", host+1, port(host))
		}
	}
	for spine := range c.Spines {
		table(fmt.Sprintf("2%015x", spine), func(host int) int { return host/c.PerLeaf + 1 })
	}
	for leaf := range (c.Hosts + c.PerLeaf - 1) / c.PerLeaf {
		table(fmt.Sprintf("1%015x", leaf), func(host int) int {
			if spine := c.Spine(leaf*c.PerLeaf, host); spine >= 0 {
				return spine + 1
			}
			return c.Spines + 1 + host%c.PerLeaf
		})
	}
	return text.String()
}

func (c Cluster) read(r flow.Reading, alone bool, random *rand.Rand) flow.Reading {
	speed := math.Exp(c.Noise * random.NormFloat64())
	for _, fault := range c.Faults {
		speed *= fault(r.Flow, alone)
	}
	switch {
	case speed <= 0:
		r.Failure = &flow.Failure{Cause: "simulated", Corrupt: speed < 0}
	case !c.Latency:
		r.Value = Bandwidth * speed / r.Others.Sharers()
	case c.PerLeaf > 0 && r.From/c.PerLeaf != r.To/c.PerLeaf:
		r.Value = 4 * hopLatency / speed
	default:
		r.Value = 2 * hopLatency / speed
	}
	return r
}

// Discover describes the cabling in the form of ibnetdiscover's output.
func (c Cluster) Discover() string {
	var text strings.Builder
	for spine := range c.Spines {
		fmt.Fprintf(&text, "Switch 256 \"S-2%015x\" # \"spine%d\"\n", spine, spine)
	}
	for leaf := range (c.Hosts + c.PerLeaf - 1) / c.PerLeaf {
		fmt.Fprintf(&text, "Switch 256 \"S-1%015x\" # \"leaf%d\"\n", leaf, leaf)
		for spine := range c.Spines {
			fmt.Fprintf(&text, "[%d] \"S-2%015x\"[%d]\n", spine+1, spine, leaf+1)
		}
	}
	for host := range c.Hosts {
		fmt.Fprintf(&text, "Ca 1 \"H-%016x\" # \"node%d mlx5_0\"\n[1] \"S-1%015x\"[%d] # lid %d\n",
			host+1, host, host/c.PerLeaf, c.Spines+1+host%c.PerLeaf, host+1)
	}
	return text.String()
}
