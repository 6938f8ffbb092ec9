package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/diagnose"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/traffic"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// outcome is one test's diagnosis, to be worded as cases.
type outcome struct {
	*check
	diagnose.Diagnosis
	test    traffic.Test
	fabric  diagnose.Fabric
	blank   result.Case
	stored  result.Stored
	ports   ports
	partial bool // the run was stopped
}

const (
	fleetInstance = "fleet"
	// A run is noisy if it is sure to see only this many times the threshold.
	noisy = 2
)

// cases gives the fleet's case, each host's, and one for each other culprit.
func (o outcome) cases() []result.Case {
	cases := []result.Case{o.fleetCase()}
	for host := range o.Plan.Hosts {
		cases = append(cases, o.hostCase(host, cases[0].Verdict))
	}
	blamed := make(map[int]bool)
	for _, finding := range o.Findings {
		at := 1 + finding.Part.A
		if !finding.Part.OnHost() {
			instance := o.instance(finding.Part)
			if at = slices.IndexFunc(cases, func(c result.Case) bool { return c.Instance == instance }); at < 0 {
				at, cases = len(cases), append(cases, o.blank)
				cases[at].Instance = instance
			}
		}
		o.blame(&cases[at], finding, blamed[at])
		blamed[at] = true
		if finding.Part.Kind == diagnose.Link {
			cases[at].Evidence = slices.Concat(cases[at].Evidence, o.ports.remarks(finding.Part.A), o.ports.remarks(finding.Part.B))
		}
	}
	for i := range cases {
		o.effect.Enforce(&cases[i])
	}
	// This comes last, since a link that went down is no slowdown to be excused.
	for host := range o.Plan.Hosts {
		o.ports.attach(&cases[1+host], host)
	}
	if reason := o.whyInDoubt(cases); reason != "" {
		cases = append(cases, doubtCase(o.blank, reason))
	}
	return cases
}

// instance names a culprit that is not on a host, the same in both directions.
func (o outcome) instance(p diagnose.Part) string {
	switch {
	case p.Kind == diagnose.Switch, p.Kind == diagnose.Cable && p.B == diagnose.Uplinks:
		return "switch " + o.fabric.Topology.Switches()[p.A]
	case p.Kind == diagnose.Cable:
		names := []string{o.fabric.Topology.Switches()[p.A], o.fabric.Topology.Switches()[p.B]}
		return "link " + slices.Min(names) + " - " + slices.Max(names)
	case p.Kind == diagnose.Link:
		return "link " + o.Plan.Hosts[p.A] + " - " + o.Plan.Hosts[p.B]
	case p.Kind == diagnose.Rail:
		return "adapter " + o.fabric.Adapters[p.B]
	case p.Kind == diagnose.Pairs:
		return "other pairs"
	}
	return fleetInstance
}

// fleetCase sets healthy pairs that ran alone against the link's rate and the
// baseline. It is the only case with samples, so a faulty host never becomes
// part of a baseline.
func (o outcome) fleetCase() result.Case {
	c := o.blank
	c.Instance, c.Compared = fleetInstance, result.ByStored
	for _, control := range o.Controls {
		c.Samples = append(c.Samples, record.Sample{Value: control.Value})
	}
	if len(c.Samples) == 0 {
		c.Verdict, c.Reason = result.Skipped, "no healthy pair was run alone"
		return c
	}
	c.Value = stats.Median(judge.Values(c.Samples))
	if len(o.stored.Samples) > 0 {
		o.compareWithBaseline(&c)
	} else if c.Verdict, c.Reason = result.NoBaseline, o.stored.Missing; o.RequireBaseline || o.Baselines.Expected(o.stored) {
		c.Verdict, c.NeedsBaseline = result.Error, true
	}
	if o.fabric.Floor > 0 {
		o.compareWithFloor(&c)
	}
	return c
}

// compareWithFloor gives a verdict on the first day, when a fleet that is slow
// as a whole has nothing else to be slower than.
func (o outcome) compareWithFloor(c *result.Case) {
	const fewestToConfirm = 4
	c.Limits.Min = o.fabric.Floor
	share := fmt.Sprintf("typical pairs reach %s alone, and the floor is %s", o.shareOfLink(c.Value), words.Percent(o.fabric.Floor/o.fabric.LinkRate))
	switch {
	case c.Value < o.fabric.Floor && len(c.Samples) >= fewestToConfirm && stats.Quantile(judge.Values(c.Samples), 0.75) < o.fabric.Floor:
		c.Verdict, c.Reason = result.Regression, "the whole fleet is slow: "+share
		c.Evidence = append(c.Evidence, "look for what all hosts share, such as the PCIe slot, the MTU or the firmware; --min-link-share sets the floor")
	case c.Verdict == result.Regression || c.Verdict == result.Error:
		c.Evidence = append(c.Evidence, share)
		return
	case c.Value < o.fabric.Floor:
		c.Verdict, c.Reason = result.Inconclusive, "too few or too noisy readings to confirm it, but "+share
	case c.Verdict == result.NoBaseline:
		c.Verdict, c.Reason, c.Evidence = result.Pass, share, []string{c.Reason}
	default:
		c.Evidence = append(c.Evidence, share)
		return
	}
	c.Compared, c.Reference, c.Change, c.Interval, c.Detectable = result.ByLimits, 0, nil, nil, nil
}

func (o outcome) shareOfLink(value float64) string {
	return fmt.Sprintf("%s of the link's %s", words.Percent(value/o.fabric.LinkRate), traffic.RateText(o.fabric.LinkRate))
}

func (o outcome) compareWithBaseline(c *result.Case) {
	judged := judge.Compare(o.stored, c.Samples, c.Kind(), c.Threshold, len(o.Tests))
	c.Verdict, c.Reference, c.Baseline, c.History = judged.Verdict, judged.Reference, o.stored.Baseline, o.stored.History
	c.Change, c.Interval, c.Detectable, c.ReferenceSamples = judged.Change, judged.Interval, judged.Detectable, o.stored.Samples
	c.Reason = fmt.Sprintf("on %d runs of typical pairs alone: ", len(c.Samples))
	// No probe tells what state the hosts were in, so the scatter between the
	// pairs of this run stands for how far two runs may differ by themselves.
	if c.Verdict != result.Pass && c.Change != nil && max(*c.Change, -*c.Change) < o.Detectable {
		c.Verdict = result.Inconclusive
	}
	if c.Detectable != nil {
		c.Detectable = detectable(max(*c.Detectable, o.Detectable))
	}
	c.Reason += map[result.Verdict]string{
		result.Pass:         "the fleet is as fast as its baseline",
		result.Improved:     "the fleet is faster than its baseline",
		result.Regression:   "the whole fleet is slower than its baseline; look for what all hosts share, such as firmware, a driver or the MTU",
		result.Inconclusive: "too noisy to tell the fleet from its baseline; the hosts are still judged against each other",
	}[c.Verdict]
}

// hostCase is for a host that no finding names; blame overrides it.
func (o outcome) hostCase(host int, fleet result.Verdict) result.Case {
	c, summary := o.blank, o.Hosts[host]
	c.Instance, c.Verdict = o.Plan.Hosts[host], result.Skipped
	switch {
	case !o.paired[host]:
		c.Reason = "it is in no pair of the plan"
	case summary.Readings == 0 && o.partial:
		c.Reason = "the run was stopped before it was measured"
	case summary.Readings == 0:
		c.Reason = "not judged: all its flows pass through a fault that another case names"
	default:
		o.setValue(&c, summary.Value)
		c.Verdict, c.Detectable = result.Pass, detectable(o.Detectable)
		c.Reason = fmt.Sprintf("no fault in %d flows", summary.Readings)
		if o.fabric.Floor > 0 {
			c.Reason += ", at " + o.shareOfLink(c.Value)
		}
	}
	if summary.Cleared > 0 {
		c.Evidence = []string{fmt.Sprintf("%d of its flows were slow or failed in their round, but not when tried alone", summary.Cleared)}
	}
	switch {
	case c.Verdict != result.Pass:
	case o.partial:
		c.Verdict, c.Reason = result.Inconclusive, fmt.Sprintf("the run was stopped after %d of its flows", summary.Readings)
	case *c.Change >= c.Threshold && o.Detectable > noisy*c.Threshold:
		c.Verdict, c.Reason = result.Inconclusive, "slow in its rounds, but no fault could be confirmed amid the noise"
	case !fleet.Judged() && o.measuredHosts() < 3:
		c.Verdict, c.Reason = result.Inconclusive, "two hosts are no fleet to compare with: make a baseline, or add a host"
	}
	return c
}

// detectable is nil past a tenfold latency, where the figure only shows that
// the noise is too wild to be estimated.
func detectable(slowdown float64) *float64 {
	if slowdown > 9 {
		return nil
	}
	return &slowdown
}

func (o outcome) measuredHosts() (n int) {
	for _, summary := range o.Hosts {
		if summary.Readings+summary.Explained > 0 {
			if n++; n > 2 {
				break
			}
		}
	}
	return n
}

func (o outcome) setValue(c *result.Case, value float64) {
	c.Value, c.Reference, c.Change = value, 0, nil
	if value > 0 {
		change, _ := result.Change(c.Kind(), o.Median, value)
		c.Reference, c.Change = o.Median, &change
	}
}

// blame writes a finding into a case. A case with several, such as a host that
// is slow in both directions, tells of all and takes the worst verdict.
func (o outcome) blame(c *result.Case, f diagnose.Finding, again bool) {
	verdict := map[diagnose.Symptom]result.Verdict{
		diagnose.Slow: result.Regression, diagnose.Failed: result.Error, diagnose.Corrupt: result.Corrupt,
	}[f.Symptom]
	if f.Symptom == diagnose.Slow && !f.Confirmed {
		verdict = result.Inconclusive
	}
	if again {
		c.Reason += "; " + f.Summary
	} else {
		c.Reason, c.Evidence, c.Detectable = f.Summary, nil, nil
	}
	c.Evidence, c.Output = append(c.Evidence, f.Evidence...), cmp.Or(c.Output, f.Output)
	if f.Alone > 0 && o.fabric.Floor > 0 {
		c.Evidence = append(c.Evidence, "alone, that is "+o.shareOfLink(f.Alone))
	}
	if f.Alone > 0 && o.fabric.Baseline > 0 {
		c.Baseline = o.stored.Baseline
		c.Evidence = append(c.Evidence, fmt.Sprintf("alone, that is %.0f%% of the baseline's %s",
			100*f.Alone/o.fabric.Baseline, record.FormatValue(o.fabric.Baseline, c.Unit)))
	}
	if !again || slices.Index(result.WorstFirst, verdict) < slices.Index(result.WorstFirst, c.Verdict) {
		c.Verdict, c.Again = verdict, o.again(f)
		o.setValue(c, f.Value)
	}
}

// again gives a command that runs a finding's flows, and healthy ones to set
// them against, one at a time.
func (o outcome) again(f diagnose.Finding) string {
	const healthy = 6
	flows := slices.Clone(f.Flows)
	for _, control := range o.Controls[:min(healthy, len(o.Controls))] {
		flows = append(flows, control.Flow)
	}
	var rounds []string
	for _, one := range flows {
		if o.test.Pulls() {
			one = one.Reversed()
		}
		if round := fmt.Sprintf("%d,%d", one.To, one.From); !slices.Contains(rounds, round) {
			rounds = append(rounds, round)
		}
	}
	if len(f.Flows) == 0 {
		return ""
	}
	return fmt.Sprintf(`printf '%%s\n' %s | %s --test %s --config /dev/stdin`, strings.Join(rounds, " "), o.Command, o.test.Name)
}

func (o outcome) warnings() (warnings []string) {
	if o.Cleared > 0 {
		warnings = append(warnings, fmt.Sprintf("%s: %d of %d flows were slow or failed in their round but not alone: congestion, not a fault; --max-pairs runs fewer at once",
			o.blank.ID, o.Cleared, len(o.fabric.Readings)))
	}
	if o.DetectablePair > noisy*o.Threshold {
		warnings = append(warnings, fmt.Sprintf("%s: the readings are noisy: a host would have to be %s slower to be sure of being named, and a single link %s; try a longer --duration, or idle hosts",
			o.blank.ID, words.Percent(o.Detectable), words.Percent(o.DetectablePair)))
	}
	return warnings
}

// heatMaps gives one for each adapter.
func (o outcome) heatMaps() []result.HeatMap {
	maps := make([]result.HeatMap, len(o.fabric.Adapters))
	for i, adapter := range o.fabric.Adapters {
		maps[i] = result.HeatMap{Title: o.blank.ID + " " + o.blank.Metric, Unit: o.blank.Unit, Median: o.Median, Hosts: o.Plan.Hosts}
		if adapter != "" {
			maps[i].Title += " on " + adapter
		}
	}
	for _, r := range o.fabric.Readings {
		cell := result.Cell{From: r.From, To: r.To, Value: o.credited(r)}
		cells := &maps[r.Adapter].Cells
		if *cells = append(*cells, cell); o.test.Bidirectional {
			*cells = append(*cells, result.Cell{From: r.To, To: r.From, Value: cell.Value})
		}
	}
	return slices.DeleteFunc(maps, func(m result.HeatMap) bool { return len(m.Cells) == 0 })
}
