package measure

import (
	"context"
	"fmt"
	"slices"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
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
	ends   []end
	method int
	// unpinned says to launch on other hosts with no pinning and no probe.
	unpinned bool
	sides    map[string]provenance.Side // by role, after its first launch
}

// end is a host's part in a target.
type end struct {
	host    *host.Host
	cpus    []int // the real ones that its programs may use; nil for any
	adapter catalog.Adapter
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

// Reproduce has the target measured as a stored baseline was, given that
// baseline's versions of the method and of the probe.
func (t *Target) Reproduce(method, probeVersion int) {
	if method > 0 && method < t.method {
		t.method = method
	}
	t.unpinned = t.Remote() && probeVersion == 0
}

// Targets lists the launches that a test stands for.
func (r *Runner) Targets(ctx context.Context, test *suite.Test) ([]*Target, error) {
	instances := r.localInstances
	if test.Hosts != nil {
		instances = r.remoteInstances
	}
	all, err := instances(ctx, test)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", test.Where, err)
	}
	sizes := test.Sizes
	if sizes == nil {
		sizes = []record.Size{{}}
	}
	var targets []*Target
	for _, size := range sizes {
		for _, t := range all {
			t.Test, t.Size, t.runner, t.method, t.sides = test, size, r, catalog.LatestMethod, make(map[string]provenance.Side)
			targets = append(targets, &t)
		}
	}
	return targets, nil
}

// localInstances gives a Target, still without its test and size, for each adapter.
func (r *Runner) localInstances(_ context.Context, test *suite.Test) ([]Target, error) {
	names := test.Devices
	switch {
	case names == nil:
		return []Target{r.local(r.Default)}, nil
	case names[0] == suite.AllDevices:
		if names = r.Machine.Devices(); len(names) == 0 {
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
		t.Instance = dev.Label(name)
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
	return Target{Binding: b, ends: []end{{r.here, cpus, b.Adapter}}}
}

// pinned gives the real CPUs that the engine and the probe use on the client's host.
func (t *Target) pinned() []int {
	if cpus := t.client().cpus; len(cpus) <= 2 {
		return cpus
	}
	return t.CPUs
}
