package diagnose

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// maxExamples is how many flows a finding lists.
const maxExamples = 5

// describe words a finding. Of all the part's readings, affected are those
// that have the symptom, worst first.
func (d *diagnoser) describe(p Part, symptom Symptom, affected, all []int, t retest) Finding {
	f := Finding{Part: p, Symptom: symptom, Confirmed: t.conclusion == foundFaulty}
	var examples []string
	for _, i := range affected[:min(len(affected), maxExamples)] {
		f.Flows, examples = append(f.Flows, d.Readings[i].Flow), append(examples, d.readingText(d.Readings[i]))
	}
	if more := len(affected) - len(examples); more > 0 {
		examples = append(examples, fmt.Sprintf("and %d more", more))
	}
	subject, extent := d.subject(p, affected), d.extent(p, affected, all)
	if symptom == Slow {
		speeds := make([]float64, len(affected))
		for n, i := range affected {
			speeds[n] = d.relative[i]
		}
		f.Value = d.value(stats.Median(speeds))
		if alone := values(t.probes); len(alone) > 0 {
			f.Alone = stats.Median(alone)
		}
		f.Summary = subject + " " + d.slowness(p, stats.Median(speeds)) + extent
	} else {
		failure := d.commonest(affected)
		verb := map[Symptom]string{Failed: "fails", Corrupt: "corrupts data"}[symptom]
		if p.OnHost() {
			verb += map[Side]string{Sending: " in sending", Receiving: " in receiving"}[p.Side]
		}
		f.Summary, f.Output = fmt.Sprintf("%s %s%s: %s", subject, verb, extent, failure.Cause), failure.Output
	}
	if symptom == Slow && !f.Confirmed {
		f.Summary = "in doubt: " + f.Summary
	}
	f.Evidence = slices.DeleteFunc([]string{
		d.retestText(symptom, t), "in the rounds: " + strings.Join(examples, ", "), d.alternatives(p, affected),
	}, func(line string) bool { return line == "" })
	return f
}

func (d *diagnoser) describeLost(p Part, failure *flow.Failure, failed []int) Finding {
	f := Finding{
		Part: p, Symptom: Failed, Confirmed: true, Output: failure.Output,
		Summary:  d.Hosts[p.A] + " " + failure.Cause,
		Evidence: []string{fmt.Sprintf("%d of its %d flows were not measured", len(failed), len(d.parts.ofHost(p.A)))},
	}
	for _, i := range failed[:min(len(failed), maxExamples)] {
		f.Flows = append(f.Flows, d.Readings[i].Flow)
	}
	return f
}

func (d *diagnoser) subject(p Part, readings []int) string {
	switch p.Kind {
	case Adapter:
		return fmt.Sprintf("adapter %s of %s", d.Adapters[p.B], d.Hosts[p.A])
	case Host:
		return d.Hosts[p.A]
	case Switch:
		return "switch " + d.Topology.Switches()[p.A]
	case Cable:
		return d.cableName(p)
	case Rail:
		return fmt.Sprintf("adapter %s, on every host,", d.Adapters[p.B])
	case Link:
		return d.linkName(p, readings)
	case Pairs:
		return "the fabric"
	}
	return "the test"
}

func (d *diagnoser) cableName(p Part) string {
	names := d.Topology.Switches()
	if p.B == Uplinks {
		return map[Side]string{BothWays: "the uplink of", Sending: "the uplink out of", Receiving: "the uplink into"}[p.Side] + " switch " + names[p.A]
	}
	format := map[Side]string{
		BothWays:  "the link between switches %[1]s and %[2]s",
		Sending:   "the link from switch %[1]s to %[2]s",
		Receiving: "the link from switch %[2]s to %[1]s",
	}[p.Side]
	ends := [2]string{names[p.A], names[p.B]}
	for i, port := range p.Ports {
		if port > 0 {
			ends[i] += " port " + strconv.Itoa(port)
		}
	}
	return fmt.Sprintf(format, ends[0], ends[1])
}

func (d *diagnoser) linkName(p Part, readings []int) string {
	first := d.Readings[readings[0]]
	name := fmt.Sprintf("the link from %s to %s", d.Hosts[first.From], d.Hosts[first.To])
	if d.Symmetric || slices.ContainsFunc(readings, func(i int) bool { return d.Readings[i].From != first.From }) {
		name = fmt.Sprintf("the link between %s and %s", d.Hosts[p.A], d.Hosts[p.B])
	}
	if len(d.Adapters) > 1 && !slices.ContainsFunc(readings, func(i int) bool { return d.Readings[i].Adapter != first.Adapter }) {
		name += " on " + d.Adapters[first.Adapter]
	}
	return name
}

func (d *diagnoser) slowness(p Part, relative float64) string {
	if !d.higher {
		return fmt.Sprintf("has %.2f times the fleet's median latency", 1/relative)
	}
	verb := "runs"
	if p.OnHost() && p.Side != BothWays {
		verb = map[Side]string{Sending: "sends", Receiving: "receives"}[p.Side]
	}
	share := fmt.Sprintf("%.0f%%", 100*relative)
	if relative < 0.0995 {
		share = fmt.Sprintf("%.2g%%", 100*relative)
	}
	return fmt.Sprintf("%s at %s of the fleet median", verb, share)
}

// extent says how much of the part's traffic has the symptom.
func (d *diagnoser) extent(p Part, affected, all []int) string {
	switch {
	case p.Kind == Link:
		return ""
	case p.Kind == Pairs:
		return fmt.Sprintf(" in %d of %d flows that no one host or known switch accounts for", len(affected), len(d.Readings))
	case !p.OnHost():
		return " in " + portion(len(affected), len(all)) + " flows"
	}
	preposition := map[Side]string{BothWays: " with ", Sending: " to ", Receiving: " from "}[p.Side]
	if d.peers(p, all) == 1 {
		return preposition + d.Hosts[p.peer(d.Readings[all[0]].Flow)] + ", and alone" + preposition + "other peers too"
	}
	return preposition + portion(d.peers(p, affected), d.peers(p, all)) + " peers"
}

func portion(some, all int) string {
	if some == all && all == 2 {
		return "both"
	}
	if some == all {
		return fmt.Sprintf("all %d", all)
	}
	return fmt.Sprintf("%d of %d", some, all)
}

func (d *diagnoser) readingText(r flow.Reading) string {
	text := d.Hosts[r.From] + " to " + d.Hosts[r.To]
	if len(d.Adapters) > 1 {
		text += " on " + d.Adapters[r.Adapter]
	}
	if r.Failure == nil {
		text += " " + record.FormatValue(r.Value, d.Unit)
	}
	return text
}

// commonest picks the failure whose cause most readings share, and of those
// the first, which was really run.
func (d *diagnoser) commonest(readings []int) *flow.Failure {
	times := make(map[string]int)
	for _, i := range readings {
		if failure := d.Readings[i].Failure; !failure.NotRun {
			times[failure.Cause]++
		}
	}
	return d.Readings[slices.MaxFunc(readings, func(a, b int) int {
		return times[d.Readings[a].Failure.Cause] - times[d.Readings[b].Failure.Cause]
	})].Failure
}

func (d *diagnoser) retestText(symptom Symptom, t retest) string {
	switch {
	case t.conclusion == undecided && t.cutShort != nil:
		return "not confirmed: " + t.cutShort.Error()
	case len(t.probes) == 0 && t.conclusion == undecided:
		return "not confirmed: its flows failed when run again alone"
	case len(t.probes) == 0:
		return ""
	case symptom == Failed:
		return fmt.Sprintf("confirmed: it failed again in %d runs alone", len(t.probes))
	}
	opening := "confirmed alone, so not congestion"
	if t.conclusion == undecided {
		opening = "too noisy to confirm alone"
	}
	return fmt.Sprintf("%s: %s in %d runs, by turns with healthy pairs at %s",
		opening, RangeText(values(t.probes), d.Unit), len(t.probes), RangeText(values(t.controls), d.Unit))
}

// RangeText gives the least and the greatest of some figures.
func RangeText(values []float64, unit string) string {
	if len(values) == 0 {
		return "no figure"
	}
	return strings.Join(slices.Compact([]string{
		record.FormatValue(slices.Min(values), unit),
		record.FormatValue(slices.Max(values), unit),
	}), " to ")
}

func values(readings []flow.Reading) []float64 {
	list := make([]float64, len(readings))
	for i, r := range readings {
		list[i] = r.Value
	}
	return list
}

// alternatives names the other switches and cables that carry exactly the same
// flows, which no measurement of those flows can tell apart.
func (d *diagnoser) alternatives(p Part, readings []int) string {
	if p.Kind != Switch && p.Kind != Cable {
		return ""
	}
	crossings := make([]int, len(d.parts.parts))
	for _, i := range readings {
		d.parts.each(d.Readings[i].Flow, func(part int) { crossings[part]++ })
	}
	var names []string
	for n, other := range d.parts.parts {
		if other != p && !other.OnHost() && other.Kind != Rail && crossings[n] == len(readings) && len(d.parts.members[n]) == len(d.parts.of(p)) {
			names = append(names, d.subject(other, readings))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "the same flows also cross " + strings.Join(names, ", and ")
}
