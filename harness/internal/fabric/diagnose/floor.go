package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// findUnderFloor finds the adapters that are within the threshold of the fleet and
// yet under the floor. A fleet that is under it as a whole is one finding, and
// its caller's.
func (d *diagnoser) findUnderFloor(ctx context.Context) {
	if d.Floor == 0 || len(d.out.Controls) == 0 {
		return
	}
	// The floor as a relative speed, so that congestion in the rounds raises no doubt.
	bar := d.Floor / stats.Median(values(d.out.Controls))
	if bar > 1 {
		return
	}
	for host := range d.Hosts {
		for adapter := range d.Adapters {
			for _, side := range []Side{Sending, Receiving} {
				part := d.parts.narrowest(host, adapter, side)
				open := slices.DeleteFunc(d.parts.of(part), func(i int) bool { return d.states[i] == explained || d.Readings[i].Failure != nil })
				if len(open) > 0 && !slices.ContainsFunc(open, func(i int) bool { return d.relative[i] >= bar }) {
					d.tryFloor(ctx, part, open)
				}
			}
		}
	}
}

// tryFloor runs a part alone with several peers. Reaching the floor once clears it.
func (d *diagnoser) tryFloor(ctx context.Context, part Part, readings []int) {
	slices.SortFunc(readings, func(a, b int) int { return cmp.Compare(d.relative[a], d.relative[b]) })
	flows := d.withHealthyPeer(part, d.probes(readings))
	var probes []flow.Reading
	for n := range earlyProbes {
		probe, ran := d.alone(ctx, flows[n%len(flows)])
		if probe.Value >= d.Floor {
			return
		} else if ran && probe.Failure == nil {
			probes = append(probes, probe)
		}
	}
	f := Finding{Part: part, Symptom: Slow, Confirmed: len(probes) == earlyProbes, Flows: flows}
	f.Value = d.value(d.relative[readings[len(readings)/2]])
	f.Summary = fmt.Sprintf("%s %s under the floor of %s of the link's rate", d.subject(part, readings),
		map[Side]string{Sending: "sends", Receiving: "receives"}[part.Side], words.Percent(d.Floor/d.LinkRate))
	if f.Confirmed {
		f.Alone = stats.Median(values(probes))
		f.Evidence = []string{fmt.Sprintf("confirmed alone, so not congestion: %s in %d runs", RangeText(values(probes), d.Unit), len(probes))}
	} else {
		f.Summary, f.Evidence = "in doubt: "+f.Summary, []string{d.retestText(Slow, retest{cutShort: d.stopped})}
	}
	for _, i := range readings {
		d.states[i] = explained
	}
	d.out.Findings = append(d.out.Findings, f)
}
