// Package traffic makes hosts talk: it reaches each, checks
// that they all have the same programs, and runs flows that start together.
package traffic

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
	"github.com/wiregauge/wiregauge/harness/internal/host"
)

// AllDevices stands for the fleet's RDMA adapters.
const AllDevices = "all"

// Options says which hosts to use, and how.
type Options struct {
	Launcher  *host.Remote
	Hosts     []string
	Wanted    func(host int) bool // the others are left alone
	Tests     []Test
	Devices   []string // none, AllDevices, or names and indexes
	Timeout   time.Duration
	FirstPort int // 0 lets each host choose
}

// Fleet is the hosts of a run, connected.
type Fleet struct {
	Options
	Links    []Links // the fleet's main kind comes first
	Warnings []string
	hosts    []*host.Host // nil for one that is not wanted
	dialer   host.Dialer
	token    string
}

// Connect starts an agent on each host. A host that cannot be reached is no
// error: it is Lost. The fleet must be closed, even after an error.
func Connect(ctx context.Context, o Options) (*Fleet, error) {
	f := &Fleet{Options: o, hosts: make([]*host.Host, len(o.Hosts)), token: rand.Text()}
	f.dialer = host.Dialer{Launcher: o.Launcher, Timeout: o.Timeout}
	dialer := &f.dialer
	for _, test := range o.Tests {
		if !slices.Contains(dialer.Query.Programs, test.Program()) {
			dialer.Query.Programs = append(dialer.Query.Programs, test.Program())
		}
	}
	if !slices.Contains(o.Devices, AllDevices) {
		dialer.Query.Devices = o.Devices
	}
	var names []string
	var numbers []int
	for i, name := range o.Hosts {
		if o.Wanted(i) {
			names, numbers = append(names, name), append(numbers, i)
		}
	}
	for i, h := range dialer.Connect(ctx, names) {
		f.hosts[numbers[i]] = h
	}
	if ctx.Err() != nil {
		return f, context.Cause(ctx)
	}
	return f, f.chooseAdapters()
}

// Close ends every agent and whatever it runs.
func (f *Fleet) Close() { host.CloseAll(f.hosts) }

// Lost gives the reason why a host no longer answers, or nil.
func (f *Fleet) Lost(number int) *flow.Failure {
	h := f.hosts[number]
	if h == nil || h.Lost() == nil {
		return nil
	}
	return &flow.Failure{Cause: h.Lost().Cause, Output: h.Lost().Output}
}
