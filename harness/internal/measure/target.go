package measure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// Target is what one launch runs: a test, at one size, with one binding. On
// other hosts, the binding is that of the client's.
type Target struct {
	Test     *suite.Test
	Size     record.Size
	Instance string
	Binding
	Skip string // if set, why it cannot run here

	runner *Runner
	// ends has one entry for a test on this machine, or else one for each of
	// the test's hosts, in their order.
	ends      []end
	portNamed bool                     // the suite gave the adapter with a port
	sides     map[side]provenance.Side // after each build's first launch
	opened    *opened                  // nil until a launch has been surveyed
	narrow    *narrowing               // nil for a whole launch
	habit     *Habit                   // of the test's server
}

// side tells the builds of a run apart.
type side struct{ role, prefix string }

func (b Build) side() side { return side{b.Role, b.Prefix} }

// end is a host's part in a target.
type end struct {
	host    *host.Host
	cpus    []int // the real ones that its programs may use; nil for any
	adapter catalog.Adapter
	gpu     *topo.GPU
}

// The two ends, in the order of a test's hosts.
const (
	serverEnd = iota
	clientEnd
)

func (t *Target) server() end { return t.ends[serverEnd] }
func (t *Target) client() end { return t.ends[min(clientEnd, len(t.ends)-1)] }

// Remote reports whether the test names its hosts.
func (t *Target) Remote() bool { return t.Test.Hosts != nil }

// Targets gives one for each size of each test, on each of its adapters.
func (r *Runner) Targets(ctx context.Context, tests []*suite.Test) (all []*Target, err error) {
	for _, test := range tests {
		targets, err := r.targetsOf(ctx, test)
		if err != nil {
			return nil, err
		}
		all = append(all, targets...)
	}
	return all, nil
}

func (r *Runner) targetsOf(ctx context.Context, test *suite.Test) ([]*Target, error) {
	instances := r.localInstances
	if test.Hosts != nil {
		instances = r.remoteInstances
	}
	all, err := instances(ctx, test)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", test.Where, err)
	}
	var targets []*Target
	habit := new(Habit)
	for _, size := range test.EachSize() {
		for _, t := range all {
			t.Test, t.Size, t.runner, t.sides, t.habit = test, size, r, make(map[side]provenance.Side), habit
			if test.Uses(suite.GPU) {
				t.claimGPU()
			}
			if test.OverMPI() {
				t.seatRanks()
			}
			targets = append(targets, &t)
		}
	}
	return targets, nil
}

// seatRanks settles what the CPUs of this machine have to do with an MPI job.
func (t *Target) seatRanks() {
	e, ranks := t.client(), t.Test.Engine.Ranks
	switch {
	case t.Test.Spread():
		// No placement describes several machines.
		t.Placement = topo.Unknown
		t.Rules = slices.DeleteFunc(slices.Clone(t.Rules), func(rule topo.Rule) bool { return rule.Name == topo.RuleFarSocket })
		return
	case ranks <= 2:
		return
	case t.runner.realCPUs == nil: // a sysroot's CPUs are not this machine's
		e.cpus = t.runner.Machine.MoreCPUs(t.pinned(), t.runner.among, ranks)
		t.ends = []end{e}
	}
	if have := len(e.cpus); ranks > have {
		t.runner.warn("%s: %d ranks take turns on %d CPUs, so a collective's figures show the scheduler too; give it a CPU for each rank", t.Test.Name, ranks, have)
	}
}

// claimGPU puts the GPU's model in the target's class, or skips a target that has none.
func (t *Target) claimGPU() {
	for _, e := range t.ends {
		if why := e.host.WhyNoGPU(e.gpu); why != "" && e.host.Lost() == nil && t.Skip == "" {
			t.Skip = cmp.Or(e.host.Name, "this machine") + " " + why
		}
	}
	if t.GPU != nil {
		t.Class += "+" + t.GPU.Model
	}
}

// localInstances gives a Target, still without its test and size, for each adapter.
func (r *Runner) localInstances(_ context.Context, test *suite.Test) ([]Target, error) {
	names := test.Devices
	switch {
	case names == nil:
		return []Target{r.local(r.Default)}, nil
	case names[0] == suite.AllDevices:
		names = nil
		for _, adapter := range r.Machine.Adapters() {
			if adapter.LeftOut == "" {
				names = append(names, adapter.Name)
			}
		}
		if names == nil {
			return []Target{{Binding: r.Default, Skip: "this machine has no RDMA adapter"}}, nil
		}
	}
	var all []Target
	for _, name := range names {
		dev := host.FindDevice(r.Machine, name, r.among)
		t := Target{Binding: r.Default, Skip: dev.Error}
		if dev.Error == "" {
			t = r.local(dev.Binding)
		}
		if t.Instance = cmp.Or(dev.Name, name); len(dev.Ports) > 1 {
			t.Instance = dev.Label()
		}
		if t.portNamed = strings.Contains(name, ":"); dev.Warning != "" && dev.Error == "" {
			r.warn("%s", dev.Warning)
		}
		if !slices.ContainsFunc(all, func(other Target) bool { return other.Instance == t.Instance }) {
			all = append(all, t)
		}
	}
	return all, nil
}

// local gives a target on this machine. It may use all the CPUs that --cpus
// names, so that a command can have more than two.
func (r *Runner) local(b Binding) Target {
	cpus := b.CPUs
	if r.realCPUs != nil {
		cpus = r.realCPUs
	} else if r.among != nil && b.Device == "" {
		cpus = r.among
	}
	return Target{Binding: b, ends: []end{{r.here, cpus, b.Adapter, b.GPU}}}
}

// pinned gives the real CPUs that the engine and the probe use on the client's host.
func (t *Target) pinned() []int {
	if cpus := t.client().cpus; len(cpus) <= 2 {
		return cpus
	}
	return t.CPUs
}
