// Package traffic makes hosts talk: it reaches each through its agent, checks
// that they all have the same programs, and runs flows that start together.
package traffic

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wiregauge/wiregauge/harness/internal/fabric/agent"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
	"github.com/wiregauge/wiregauge/harness/internal/remote"
)

// AllDevices stands for the fleet's RDMA adapters.
const AllDevices = "all"

const (
	// dialsAtOnce spares the head node, and stays under sshd's MaxStartups.
	dialsAtOnce = 64
	// A pair's time-out may be short; reaching a host, or giving one up for
	// dead, must not be.
	leastDial     = 20 * time.Second
	leastPatience = 5 * time.Second
)

// Options says which hosts to use, and how.
type Options struct {
	Launcher  remote.Launcher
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
	// Adapters has one name, which is empty, where no device was asked for.
	Adapters []string
	Warnings []string
	hosts    []host
	token    string
}

type host struct {
	conn  *agent.Conn        // nil for one that is not wanted
	about *agent.Description // nil for one that was never reached
}

// Connect starts an agent on each host. A host that cannot be reached is no
// error: it is Lost. The fleet must be closed, even after an error.
func Connect(ctx context.Context, o Options) (*Fleet, error) {
	f := &Fleet{Options: o, hosts: make([]host, len(o.Hosts)), token: rand.Text()}
	var query agent.Query
	for _, test := range o.Tests {
		if !slices.Contains(query.Programs, test.Program()) {
			query.Programs = append(query.Programs, test.Program())
		}
	}
	if !slices.Contains(o.Devices, AllDevices) {
		query.Devices = o.Devices
	}
	var dials errgroup.Group
	dials.SetLimit(dialsAtOnce)
	for i := range o.Hosts {
		if o.Wanted(i) {
			dials.Go(func() error { return f.dial(ctx, i, query) })
		}
	}
	if err := errors.Join(dials.Wait(), context.Cause(ctx)); err != nil {
		return f, err
	}
	return f, f.chooseAdapters()
}

// dial tries twice, since launchers that start in numbers sometimes trip over
// each other: Open MPI's race to make their session folder.
func (f *Fleet) dial(ctx context.Context, i int, query agent.Query) (err error) {
	limit := max(f.Timeout, leastDial)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer in %v", limit))
	defer cancel()
	h := &f.hosts[i]
	for try := 0; try < 2 && ctx.Err() == nil; try++ {
		if h.conn, err = agent.Dial(f.Launcher, f.Hosts[i], max(f.Timeout, leastPatience)); err != nil {
			return err
		}
		if h.about, err = h.conn.Describe(ctx, query); err == nil {
			break
		}
		h.conn.Close()
	}
	return nil
}

// Close ends every agent and whatever it runs.
func (f *Fleet) Close() {
	var closing sync.WaitGroup
	for _, h := range f.hosts {
		if h.conn != nil {
			closing.Go(h.conn.Close)
		}
	}
	closing.Wait()
}

// Lost gives the reason why a host no longer answers, or nil.
func (f *Fleet) Lost(host int) *flow.Failure {
	conn := f.hosts[host].conn
	if conn == nil || conn.Lost() == nil {
		return nil
	}
	return &flow.Failure{Cause: conn.Lost().Error(), Output: conn.Output()}
}
