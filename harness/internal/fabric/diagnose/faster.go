package diagnose

import (
	"context"
	"maps"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
)

// findFaster looks for the healthy hosts of a fleet that is mostly slow. They
// are too few to set the median, and so no flow is slower than it.
func (d *diagnoser) findFaster(ctx context.Context) {
	far := max(2, 1/d.bar)
	adapter := d.Readings[slices.Index(d.relative, slices.Max(d.relative))].Adapter
	from, to := make(map[int]bool), make(map[int]bool)
	for i, r := range d.Readings {
		if d.relative[i] >= far && r.Adapter == adapter {
			from[r.From], to[r.To] = true, true
		}
	}
	senders, receivers := slices.Sorted(maps.Keys(from)), slices.Sorted(maps.Keys(to))
	few := senders
	if len(receivers) < len(senders) {
		few = receivers
	}
	if len(few) == 0 || 4*len(few) > len(d.Hosts) {
		return
	}
	// The hosts are paired anew, since neighbours on a switch are fast only with each other.
	for probes := 0; probes < earlyProbes; {
		f := flow.Flow{From: senders[d.random.IntN(len(senders))], To: receivers[d.random.IntN(len(receivers))], Adapter: adapter}
		if f.From == f.To {
			continue
		}
		if probe, ran := d.alone(ctx, f); !ran || d.relate(probe) < far*d.usualAlone() {
			return
		}
		probes++
	}
	d.out.Faster = few
}
