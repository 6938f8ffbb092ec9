package fabric

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
	"github.com/wiregauge/wiregauge/harness/internal/host"
)

// AllDevices stands for the fleet's RDMA adapters.
const AllDevices = "all"

// fleet is the hosts of a run, connected. It checks that they all have the same
// programs, and runs flows that start together.
type fleet struct {
	Options
	links    []Links // the fleet's main kind comes first
	warnings []string
	hosts    []*host.Host // nil for one that is not wanted
	dialer   host.Dialer
	token    string
}

// connect starts an agent on each wanted host. A host that cannot be reached is no
// error: it is lost. The fleet must be closed, even after an error.
func connect(ctx context.Context, o Options, wanted []bool) (*fleet, error) {
	f := &fleet{Options: o, hosts: make([]*host.Host, len(wanted)), token: rand.Text()}
	f.dialer = host.Dialer{Launcher: o.Launcher, Timeout: o.Timeout}
	for _, test := range o.Tests {
		if !slices.Contains(f.dialer.Query.Programs, test.program()) {
			f.dialer.Query.Programs = append(f.dialer.Query.Programs, test.program())
		}
	}
	if !slices.Contains(o.Plan.options.Devices, AllDevices) {
		f.dialer.Query.Devices = o.Plan.options.Devices
	}
	var names []string
	var numbers []int
	for i, name := range o.Plan.Hosts {
		if wanted[i] {
			names, numbers = append(names, name), append(numbers, i)
		}
	}
	for i, h := range f.dialer.Connect(ctx, names) {
		f.hosts[numbers[i]] = h
	}
	if ctx.Err() != nil {
		return f, context.Cause(ctx)
	}
	return f, f.chooseAdapters(o.Plan.options.Devices)
}

// close ends every agent and whatever it runs.
func (f *fleet) close() { host.CloseAll(f.hosts) }

// lost gives the reason why a host no longer answers, or nil.
func (f *fleet) lost(number int) *flow.Failure {
	h := f.hosts[number]
	if h == nil || h.Lost() == nil {
		return nil
	}
	return &flow.Failure{Cause: h.Lost().Cause, Output: h.Lost().Output}
}
