package fabric

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/diagnose"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// diagnosed is one test's diagnosis, from which the facts of its cases are taken.
type diagnosed struct {
	*check
	diagnose.Diagnosis
	test    Test
	fabric  diagnose.Fabric
	blank   gate.Facts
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
func (d diagnosed) cases() []result.Case {
	all := []gate.Facts{d.wholeFleet()}
	fleetJudged := gate.Decide(all[0]).Verdict.Judged()
	for host := range d.Plan.Hosts {
		all = append(all, d.host(host, fleetJudged))
	}
	blamed := make(map[int][]diagnose.Finding)
	for _, finding := range d.Findings {
		at := 1 + finding.Part.A
		if !finding.Part.OnHost() {
			instance := d.instance(finding.Part)
			at = slices.IndexFunc(all, func(f gate.Facts) bool { return f.Instance == instance })
			if at < 0 {
				at, all = len(all), append(all, d.blank)
				all[at].Instance = instance
			}
		}
		blamed[at] = append(blamed[at], finding)
	}
	for at, findings := range blamed {
		d.blame(&all[at], findings)
	}
	for host := range d.Plan.Hosts {
		d.ports.attach(&all[1+host], host)
	}
	cases := make([]result.Case, len(all))
	for i, f := range all {
		cases[i] = f.Case()
	}
	if doubt := d.whyInDoubt(cases); doubt.Is() {
		cases = append(cases, doubtCase(d.blank, doubt))
	}
	return cases
}

// instance names a culprit that is not on a host, the same in both directions.
func (d diagnosed) instance(p diagnose.Part) string {
	switch {
	case p.Kind == diagnose.Switch, p.Kind == diagnose.Cable && p.B == diagnose.Uplinks:
		return "switch " + d.fabric.Topology.Switches()[p.A]
	case p.Kind == diagnose.Cable:
		names := []string{d.fabric.Topology.Switches()[p.A], d.fabric.Topology.Switches()[p.B]}
		return "link " + slices.Min(names) + " - " + slices.Max(names)
	case p.Kind == diagnose.Link:
		return "link " + d.Plan.Hosts[p.A] + " - " + d.Plan.Hosts[p.B]
	case p.Kind == diagnose.Rail:
		return "adapter " + d.fabric.Adapters[p.B]
	case p.Kind == diagnose.Pairs:
		return "other pairs"
	}
	return fleetInstance
}

// wholeFleet sets healthy pairs that ran alone against the link's rate and the baseline.
// It is the only case with samples, so a faulty host never becomes part of a baseline.
func (d diagnosed) wholeFleet() gate.Facts {
	f := d.blank
	f.Instance, f.Compared = fleetInstance, result.ByStored
	for _, control := range d.Controls {
		f.Samples = append(f.Samples, record.Sample{Value: control.Value})
	}
	if len(f.Samples) == 0 {
		f.Event.Kind = cause.NoPairAlone
		return f
	}
	f.Value, f.Lack = stats.Median(judge.Values(f.Samples)), d.stored.Lack
	f.Policy.BaselineExpected, f.Policy.BaselineRequired = d.Baselines.Expected(f.Lack), d.RequireBaseline
	if len(d.stored.Samples) > 0 {
		d.compareWithBaseline(&f)
	}
	if d.fabric.Floor > 0 {
		d.compareWithFloor(&f)
	}
	return f
}

func (d diagnosed) compareWithBaseline(f *gate.Facts) {
	f.Comparison = judge.Compare(d.stored, f.Samples, f.Kind(), f.Threshold, len(d.Tests))
	f.Cause.Kind, f.History, f.ReferenceSamples = cause.FleetAgainstBaseline, d.stored.History, d.stored.Samples
	f.Serious = false // whyInDoubt weighs that for the whole test
	// No probe tells what state the hosts were in, so the scatter between the
	// pairs of this run stands for how far two runs may differ by themselves.
	if f.Finding != judge.Same && f.Change != nil && math.Abs(*f.Change) < d.Detectable {
		f.Finding = judge.Unclear
	}
	if f.Detectable != nil {
		f.Detectable = detectable(max(*f.Detectable, d.Detectable))
	}
}

// compareWithFloor gives a finding on the first day, when a fleet that is slow
// as a whole has nothing else to be slower than.
func (d diagnosed) compareWithFloor(f *gate.Facts) {
	const fewestToConfirm = 4
	floor := d.fabric.Floor
	f.Limits.Min = floor
	share := cause.Cause{Kind: cause.FleetOverFloor, Because: d.shareOfLink(f.Value), Value: floor / d.fabric.LinkRate}
	switch {
	case f.Value < floor && len(f.Samples) >= fewestToConfirm && stats.Quantile(judge.Values(f.Samples), 0.75) < floor:
		f.Finding, f.Cause = judge.Worse, cause.Cause{Kind: cause.FleetUnderFloor, Because: &share}
		f.Notes = []cause.Cause{{Kind: cause.LookAtWhatIsShared}}
	case f.Value < floor && f.Finding != judge.Worse:
		f.Finding, f.Cause = judge.Unclear, cause.Cause{Kind: cause.FleetNearFloor, Because: &share}
	case f.Finding == judge.NoFinding:
		f.Finding, f.Cause = judge.Same, share
	default:
		f.Notes = []cause.Cause{share}
		return
	}
	f.Compared, f.Reference, f.Change, f.Interval, f.Detectable = result.ByLimits, 0, nil, nil, nil
}

// shareOfLink is nil where the test does not fill a link of a known rate.
func (d diagnosed) shareOfLink(value float64) *cause.Cause {
	if d.fabric.Floor == 0 {
		return nil
	}
	return &cause.Cause{Kind: cause.ShareOfLink, Value: value, Reference: d.fabric.LinkRate}
}

// host is for a host that no finding names; blame overrides it.
func (d diagnosed) host(host int, fleetJudged bool) gate.Facts {
	f, summary := d.blank, d.Hosts[host]
	f.Instance = d.Plan.Hosts[host]
	switch {
	case !d.paired[host]:
		f.Event.Kind = cause.NotInPlan
	case summary.Readings == 0 && d.partial:
		f.Event.Kind = cause.HostNotReached
	case summary.Readings == 0:
		f.Event.Kind = cause.HostBehindFault
	}
	if f.Event.Is() {
		return f
	}
	setValue(&f, summary.Value, d.Median)
	f.Finding, f.Detectable, f.Cause.Count = judge.Unclear, detectable(d.Detectable), summary.Readings
	if summary.Cleared > 0 {
		f.Notes = []cause.Cause{{Kind: cause.ClearedAlone, Count: summary.Cleared}}
	}
	switch {
	case d.partial:
		f.Cause.Kind = cause.HostInterrupted
	case *f.Change >= f.Threshold && d.Detectable > noisy*f.Threshold:
		f.Cause.Kind = cause.HostInNoise
	case !fleetJudged && d.measuredHosts() < 3:
		f.Cause.Kind = cause.TwoHosts
	default:
		f.Finding, f.Cause.Kind, f.Cause.Because = judge.Same, cause.HostHealthy, d.shareOfLink(f.Value)
	}
	return f
}

// detectable is nil past a tenfold latency, where the figure only shows that
// the noise is too wild to be estimated.
func detectable(slowdown float64) *float64 {
	if slowdown > 9 {
		return nil
	}
	return &slowdown
}

func (d diagnosed) measuredHosts() (n int) {
	for _, summary := range d.Hosts {
		if summary.Readings+summary.Explained > 0 {
			if n++; n > 2 {
				break
			}
		}
	}
	return n
}

// setValue sets a figure, if there is one, against the fleet's.
func setValue(f *gate.Facts, value, usual float64) {
	f.Value, f.Reference, f.Change = value, 0, nil
	if value > 0 {
		change, _ := result.Change(f.Kind(), usual, value)
		f.Reference, f.Change = usual, &change
	}
}

// severity orders findings as their verdicts will be: a confirmed slowdown outranks a
// flow that failed.
func severity(f diagnose.Finding) int {
	switch {
	case f.Symptom == diagnose.Corrupt:
		return 3
	case f.Symptom == diagnose.Failed:
		return 1
	case f.Confirmed:
		return 2
	}
	return 0
}

// blame writes a part's findings into its facts. One with several, such as a host that
// is slow in both directions, tells of all, and the most severe decides.
func (d diagnosed) blame(f *gate.Facts, findings []diagnose.Finding) {
	var summaries []string
	why := cause.Cause{Kind: cause.PartSlow}
	f.Notes, f.Detectable, f.Lack, f.Event = nil, nil, cause.Cause{}, cause.Cause{}
	for _, finding := range findings {
		summaries, why.Output = append(summaries, finding.Summary), cmp.Or(why.Output, finding.Output)
		d.addEvidence(f, finding)
	}
	why.Text = strings.Join(summaries, "; ")
	worst := slices.MaxFunc(findings, func(a, b diagnose.Finding) int { return severity(a) - severity(b) })
	setValue(f, worst.Value, d.Median)
	f.Finding, f.Cause, f.Again = judge.Unclear, why, d.again(worst)
	switch {
	case worst.Symptom == diagnose.Corrupt:
		f.Event = cause.Cause{Kind: cause.PartCorrupt, Text: why.Text, Output: why.Output}
	case worst.Symptom == diagnose.Failed:
		f.Event = cause.Cause{Kind: cause.PartFailed, Text: why.Text, Output: why.Output}
	case worst.Confirmed:
		f.Finding = judge.Worse
	}
}

func (d diagnosed) addEvidence(f *gate.Facts, finding diagnose.Finding) {
	f.Evidence = append(f.Evidence, finding.Evidence...)
	if finding.Part.Kind == diagnose.Link {
		f.Evidence = slices.Concat(f.Evidence, d.ports.remarks(finding.Part.A), d.ports.remarks(finding.Part.B))
	}
	if finding.Alone > 0 && d.fabric.Floor > 0 {
		f.Notes = append(f.Notes, cause.Cause{Kind: cause.Alone, Because: d.shareOfLink(finding.Alone)})
	}
	if finding.Alone > 0 && d.fabric.Baseline > 0 {
		share := &cause.Cause{Kind: cause.ShareOfBaseline, Value: finding.Alone, Reference: d.fabric.Baseline, Name: f.Unit}
		f.Baseline, f.Notes = d.stored.Baseline, append(f.Notes, cause.Cause{Kind: cause.Alone, Because: share})
	}
}

// again gives a command that runs a finding's flows, and healthy ones to set
// them against, one at a time.
func (d diagnosed) again(f diagnose.Finding) string {
	if len(f.Flows) == 0 {
		return ""
	}
	const healthy = 6
	flows := slices.Clone(f.Flows)
	for _, control := range d.Controls[:min(healthy, len(d.Controls))] {
		flows = append(flows, control.Flow)
	}
	var rounds []string
	for _, one := range flows {
		if d.test.pulls() {
			one = one.Reversed()
		}
		if round := fmt.Sprintf("%d,%d", one.To, one.From); !slices.Contains(rounds, round) {
			rounds = append(rounds, round)
		}
	}
	return fmt.Sprintf(`printf '%%s\n' %s | %s --test %s --config /dev/stdin`, strings.Join(rounds, " "), d.Command, d.test.Name)
}

func (d diagnosed) warnings() (warnings []string) {
	if d.Cleared > 0 {
		warnings = append(warnings, fmt.Sprintf("%s: %d of %d flows were slow or failed in their round but not alone: congestion, not a fault; --max-pairs runs fewer at once",
			d.blank.ID, d.Cleared, len(d.fabric.Readings)))
	}
	if d.DetectablePair > noisy*d.Threshold {
		warnings = append(warnings, fmt.Sprintf("%s: the readings are noisy: a host would have to be %s slower to be sure of being named, and a single link %s; try a longer --duration, or idle hosts",
			d.blank.ID, words.Percent(d.Detectable), words.Percent(d.DetectablePair)))
	}
	return warnings
}

// heatMaps gives one for each adapter.
func (d diagnosed) heatMaps() []result.HeatMap {
	maps := make([]result.HeatMap, len(d.fabric.Adapters))
	for i, adapter := range d.fabric.Adapters {
		maps[i] = result.HeatMap{Title: d.blank.ID + " " + d.blank.Metric, Unit: d.blank.Unit, Median: d.Median, Hosts: d.Plan.Hosts}
		if adapter != "" {
			maps[i].Title += " on " + adapter
		}
	}
	for _, r := range d.fabric.Readings {
		cell := result.Cell{From: r.From, To: r.To, Value: d.credited(r)}
		cells := &maps[r.Adapter].Cells
		if *cells = append(*cells, cell); d.test.Bidirectional {
			*cells = append(*cells, result.Cell{From: r.To, To: r.From, Value: cell.Value})
		}
	}
	return slices.DeleteFunc(maps, func(m result.HeatMap) bool { return len(m.Cells) == 0 })
}
