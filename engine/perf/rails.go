package perf

import (
	"cmp"
	"context"
	"errors"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/internal/group"
	"github.com/wiregauge/wiregauge/engine/internal/native"
	"github.com/wiregauge/wiregauge/engine/internal/rails"
	"github.com/wiregauge/wiregauge/engine/record"
)

// AllToAllName is the Test of an [AllToAll]'s records.
const AllToAllName = catalog.AllToAll

// AllToAll checks the balancing of rails among any number of ranks. It measures
// nothing, and its ranks sleep while they wait, so they may outnumber the CPUs.
type AllToAll struct {
	// Rails and Policy are as in [Test]. With no rails there is one: the address
	// by which the ranks met.
	Rails      []string
	Policy     string
	Sizes      []int64           // 8 bytes, 4 KiB and 1 MiB
	Iterations int64             // of each size, from each rank to each other: 16
	Options    map[string]string // as in [Test]
	// Inject plants a fault, "flipped-byte" or "stuck-selector", to show that it is caught.
	Inject string
}

func (a *AllToAll) test() rails.Test {
	t := rails.Test{
		Rails: a.Rails, Policy: a.Policy, Sizes: a.Sizes, Iterations: cmp.Or(a.Iterations, 16),
		Inject: a.Inject, Options: a.Options,
	}
	if len(t.Sizes) == 0 {
		t.Sizes = []int64{8, 4 << 10, 1 << 20}
	}
	return t
}

// Check gives the [ErrRefused] that can be foreseen without the other ranks.
func (a *AllToAll) Check(ranks int) error {
	t := a.test()
	return asRefusal(t.Check(ranks))
}

// Run makes this process rank 0, and the far ends of the sessions the ranks
// from 1 on. It gives a record for each layer, in the rows data, selection and
// issue, that is verified, corrupt or skipped and has the evidence as its Reason.
func (a *AllToAll) Run(ctx context.Context, sessions ...*Session) ([]record.Record, error) {
	if err := a.Check(len(sessions) + 1); err != nil {
		return nil, err
	}
	var followers []*group.Peer
	for _, s := range sessions {
		if s.broken != nil {
			return nil, s.broken
		}
		followers = append(followers, s.peer)
	}
	for _, follower := range followers {
		defer context.AfterFunc(ctx, follower.Interrupt)()
		_ = follower.Send(request{AllToAll: a}) // the first step finds a rank that has gone
	}
	layers, err := rails.Lead(followers, a.test(), rails.Local{Prefix: sessions[0].Prefix})
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), asRefusal(err))
	}
	var records []record.Record
	for _, layer := range layers {
		records = append(records, record.Record{
			Format: record.Format, Test: AllToAllName, Row: layer.Name, Primary: true,
			Metric: record.Faults, Unit: record.Count, Value: float64(layer.Faults),
			Status: layer.Status, Reason: layer.Reason,
		})
	}
	return records, nil
}

func (e *end) followAllToAll(a *AllToAll) error {
	return broken(rails.Follow(e.peer, a.test(), rails.Local{Rails: e.Rails, Options: e.local(), Prefix: e.Prefix}))
}

func asRefusal(err error) error {
	if errors.Is(err, native.ErrUnsupported) {
		return refusal(err.Error())
	}
	return err
}

// checkRails is Check's part for the rails of an ordinary test.
func (t *Test) checkRails(kind Kind) error {
	if len(t.Rails) == 0 {
		if t.Policy != "" {
			return refusal("--policy spreads messages over rails; name them with --rails")
		}
		return nil
	}
	switch asked := cmp.Or(t.Driver, t.Transport); {
	case kind.pingPong || !native.TCPRails.Can(kind.api, kind.op):
		return refusef("rails cannot carry %s; they can carry put_bw, am_bw and %s", t.Name, AllToAllName)
	case asked != "" && asked != "tcp" && asked != "verbs":
		return refusef("rails are for tcp and verbs, not %s", clip(asked))
	case t.Device != "":
		return refusal("-d names one device and --rails several; choose one")
	}
	return asRefusal(rails.Check(t.Rails, t.Policy))
}

// takeRails finds this end's rails, which decide its driver.
func (t *trial) takeRails() error {
	names := t.test.Rails
	if !t.peer.Leader && len(t.Rails) > 0 {
		names = t.Rails
	}
	found, err := rails.Find(names)
	if err != nil {
		return err
	}
	t.driver, t.rails = rails.Driver(found, t.test.Policy)
	switch asked := cmp.Or(t.test.Driver, t.test.Transport); {
	case asked != "" && asked+"-rails" != t.driver.Name:
		return refusef("%s is not a %s rail", found[0], asked)
	case !t.driver.Can(t.kind.api, t.kind.op):
		return refusef("RDMA rails cannot carry %s; they can carry put_bw and %s", t.test.Name, AllToAllName)
	case t.peer.Leader && t.peer.SameHost && len(found) > 1 && t.driver == native.TCPRails:
		t.log("both ends are on one host, so the rails' traffic never reaches their interfaces")
	}
	return nil
}
