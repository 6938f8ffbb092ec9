package diagnose

import (
	"context"
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	firstControls  = 8
	recentControls = 9
	// If a part is healthy, the chance that six of its probes are all slower
	// than six controls is 1 in 924, and that ten are all slower than the
	// controls' median about 1 in 1,000. The threshold shrinks both further.
	earlyProbes = 6
	maxProbes   = 10
	// A failure is no matter of degree, and each may cost a whole time-out.
	failureProbes = 2
)

type conclusion int

const (
	undecided conclusion = iota
	foundHealthy
	foundFaulty
)

// retest is what came of running a suspect's flows alone.
type retest struct {
	conclusion       conclusion
	probes, controls []flow.Reading
	healthy          flow.Reading // the probe that showed a part to be healthy
	cutShort         error
}

// alone runs one flow, and reports false once no more can be run.
func (d *diagnoser) alone(ctx context.Context, f flow.Flow) (flow.Reading, bool) {
	if d.stopped != nil {
		return flow.Reading{}, false
	}
	r, err := d.Alone(ctx, f)
	if d.stopped = err; err != nil {
		return r, false
	}
	d.out.Reruns++
	if r.Failure != nil && r.Failure.Corrupt { // never to be overlooked
		d.Readings, d.relative, d.states = append(d.Readings, r), append(d.relative, 0), append(d.states, open)
		d.parts.add(len(d.Readings) - 1)
	}
	return r, true
}

// chooseHealthy lists, in random order, the flows that were not slow.
func (d *diagnoser) chooseHealthy() bool {
	const enough = 4096
	for _, i := range d.random.Perm(len(d.Readings)) {
		if d.relative[i] >= d.bar {
			if d.healthy = append(d.healthy, d.Readings[i].Flow); len(d.healthy) == enough {
				break
			}
		}
	}
	return len(d.healthy) > 0
}

// control runs a healthy flow alone. It keeps off the suspect's own flows, and
// off hosts that are lost.
func (d *diagnoser) control(ctx context.Context, suspect []flow.Flow) (flow.Reading, bool) {
	for range d.healthy {
		f := d.healthy[0]
		d.healthy = append(d.healthy[1:], f)
		if slices.Contains(suspect, f) || d.Lost(f.From) != nil || d.Lost(f.To) != nil {
			continue
		}
		r, ran := d.alone(ctx, f)
		if !ran || r.Failure != nil {
			break
		}
		d.controls, d.out.Controls = append(d.controls, d.relate(r)), append(d.out.Controls, r)
		return r, true
	}
	return flow.Reading{}, false
}

// takeControls learns what a healthy flow does alone. If that has steadily
// sunk part of the way from the baseline, a flow has less far to go before it
// is past the threshold from there, so the bar is raised, by up to half.
func (d *diagnoser) takeControls(ctx context.Context) {
	for range firstControls {
		d.control(ctx, nil)
	}
	if d.Baseline <= 0 || len(d.controls) == 0 || slices.Min(d.controls) < math.Sqrt(d.bar)*slices.Max(d.controls) {
		return
	}
	if sunk := d.usualAlone() * d.fleet / d.speed(flow.Reading{Value: d.Baseline}); sunk < 1 && sunk >= d.bar {
		d.bar = min(d.bar/sunk, math.Sqrt(d.bar))
	}
}

// usualAlone follows the machine's state by using only the latest controls.
func (d *diagnoser) usualAlone() float64 {
	if len(d.controls) == 0 {
		return 1
	}
	return stats.Median(d.controls[max(0, len(d.controls)-recentControls):])
}

func (d *diagnoser) try(ctx context.Context, symptom Symptom, probes []flow.Flow) retest {
	t := retest{conclusion: foundFaulty} // wrong bytes need no second look
	switch symptom {
	case Slow:
		t = d.trySpeed(ctx, probes)
	case Failed:
		t = d.tryFailure(ctx, probes)
	}
	if t.conclusion == undecided {
		t.cutShort = d.stopped
	}
	return t
}

func (d *diagnoser) tryFailure(ctx context.Context, probes []flow.Flow) (t retest) {
	for n := range failureProbes {
		r, ran := d.alone(ctx, probes[n%len(probes)])
		if !ran {
			return t
		}
		if r.Failure == nil {
			return retest{conclusion: foundHealthy, healthy: r}
		}
		t.probes = append(t.probes, r)
	}
	t.conclusion = foundFaulty
	return t
}

// trySpeed runs probes and controls by turns. Noise slows a flow far more often
// than it speeds one up, so one healthy probe clears the part.
func (d *diagnoser) trySpeed(ctx context.Context, flows []flow.Flow) (t retest) {
	var probes, controls []float64
	for n := range maxProbes {
		probe, ran := d.alone(ctx, flows[n%len(flows)])
		if !ran {
			return t
		}
		if probe.Failure != nil {
			continue
		}
		if d.relate(probe) >= math.Sqrt(d.bar)*d.usualAlone() {
			return retest{conclusion: foundHealthy, healthy: probe}
		}
		t.probes, probes = append(t.probes, probe), append(probes, d.relate(probe))
		if control, ok := d.control(ctx, flows); ok {
			t.controls, controls = append(t.controls, control), append(controls, d.relate(control))
		}
		if len(controls) >= earlyProbes && slices.Max(probes) < d.bar*slices.Min(controls) {
			t.conclusion = foundFaulty
			return t
		}
	}
	switch {
	case len(controls) < earlyProbes:
	case stats.Median(probes) >= d.bar*stats.Median(controls):
		t.conclusion, t.healthy = foundHealthy, t.probes[0]
	case slices.Max(probes) < stats.Quantile(controls, 0.15):
		t.conclusion = foundFaulty
	}
	return t
}

// probes chooses flows from readings that are sorted worst first. The worst
// goes first: if it is healthy alone, so are the rest. The best goes next: if it
// is, the fault lies in something smaller than this part.
func (d *diagnoser) probes(readings []int) []flow.Flow {
	var flows []flow.Flow
	for _, share := range []float64{0, 1, 0.5, 0.25, 0.75} {
		if f := d.Readings[readings[int(share*float64(len(readings)-1))]].Flow; !slices.Contains(flows, f) {
			flows = append(flows, f)
		}
	}
	return flows
}

// withHealthyPeer adds a probe with a peer that is known to be healthy, so that a
// host is not blamed for having met only bad ones.
func (d *diagnoser) withHealthyPeer(p Part, probes []flow.Flow) []flow.Flow {
	if !p.OnHost() {
		return probes
	}
	others := d.toHealthyPeers(p, probes[0])
	return slices.Insert(probes, min(2, len(probes)), others[:min(1, len(others))]...)
}

// toHealthyPeers gives flows like f, with the far end replaced by healthy ones.
func (d *diagnoser) toHealthyPeers(p Part, f flow.Flow) []flow.Flow {
	var flows []flow.Flow
	for _, healthy := range d.healthy {
		other, peer := f, healthy.To
		if f.From == p.A {
			other.To = peer
		} else {
			peer = healthy.From
			other.From = peer
		}
		if healthy.Adapter == f.Adapter && peer != f.From && peer != f.To && d.Lost(peer) == nil && !slices.Contains(flows, other) {
			if flows = append(flows, other); len(flows) == earlyProbes {
				break
			}
		}
	}
	return flows
}
