// Package diagnose turns the readings of a fabric into culprits.
//
// The rounds only raise doubt. A reading is set against the fleet's median, and
// each part of the fabric (an adapter, a host, a switch, a cable) is scored by
// how many doubtful readings it would explain, less the healthy ones that pass
// through it. The best-scoring part is then retested: some of its flows (the probes)
// run again alone, by turns with healthy ones (the controls). If they are still slow
// it is a culprit, and all its readings are explained; if not, that was congestion.
// This repeats until only single pairs are left, which are tried one by one.
//
// Flows that failed or carried wrong bytes are explained in the same way.
package diagnose

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/ibnet"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// Fabric is one test's readings, and the means to take more.
type Fabric struct {
	Hosts    []string
	Adapters []string       // at least one; its name may be empty
	Topology *ibnet.Network // nil where it is not known
	Unit     string
	// Symmetric says that a reading depends on both directions, as a round
	// trip does.
	Symmetric bool
	Threshold float64
	// Baseline is the stored figure of a pair that runs alone, or 0.
	Baseline float64
	// Floor is the least bandwidth that any adapter must reach alone, or 0.
	// LinkRate is what it is a share of.
	Floor, LinkRate float64
	Readings        []flow.Reading
	// Alone measures a flow while nothing else runs. After an error, such as
	// the end of the budget, the remaining doubts stay unconfirmed.
	Alone func(context.Context, flow.Flow) (flow.Reading, error)
	// Lost gives the reason why a host no longer answers, or nil.
	Lost func(host int) *flow.Failure
}

// Diagnosis is what the readings say.
type Diagnosis struct {
	Median float64 // the fleet's
	// Credit is what a bandwidth was multiplied by for having shared an end.
	Credit map[flow.Others]float64
	// Detectable is the smallest slowdown of a host, and DetectablePair of a
	// single pair, that would be found nine times in ten.
	Detectable, DetectablePair float64
	// Controls are healthy flows that ran alone. They stand for the fleet in
	// a baseline, since they depend on neither the pattern nor the cap.
	Controls []flow.Reading
	// Faster lists the few hosts, if any, that are twice as fast as the median,
	// which is then itself in doubt.
	Faster   []int
	Findings []Finding
	Hosts    []HostSummary
	Cleared  int // readings that were slow or failed in their round, but not alone
	Reruns   int
}

// HostSummary describes a host's readings that no finding explains.
type HostSummary struct {
	Readings, Cleared int
	Explained         int     // the others
	Value             float64 // the median of its worse direction
}

// Symptom is what is wrong with a reading.
type Symptom int

// The symptoms, mildest first.
const (
	Slow Symptom = iota
	Failed
	Corrupt
)

// Finding is one culprit.
type Finding struct {
	Part    Part
	Symptom Symptom
	// Confirmed is false where the retest was cut short or undecided.
	Confirmed bool
	Value     float64 // of a slow part: the median of its readings
	Alone     float64 // and of its probes, if it had any
	Summary   string
	Evidence  []string
	Output    string      // of a failed flow
	Flows     []flow.Flow // some that show it
}

// state is how far a reading has been accounted for.
type state uint8

const (
	open      state = iota
	cleared         // it was congestion, or did not happen again
	explained       // by a finding
)

type diagnoser struct {
	Fabric
	scale
	parts    *index
	states   []state
	random   *rand.Rand
	healthy  []flow.Flow // what controls are drawn from
	controls []float64   // relative speeds, oldest first
	stopped  error
	out      Diagnosis
}

// Run diagnoses a fabric. It may replace failed readings by their reruns.
func Run(ctx context.Context, f Fabric) Diagnosis {
	d := &diagnoser{Fabric: f, states: make([]state, len(f.Readings)), random: rand.New(rand.NewPCG(1, 2))}
	d.scale = newScale(&d.Fabric)
	d.parts = newIndex(&d.Fabric)
	d.blameLost()
	if d.chooseHealthy() {
		d.takeControls(ctx)
		d.explain(ctx, Failed)
		d.explain(ctx, Slow)
		d.findUnderFloor(ctx)
		d.findFaster(ctx)
		d.blameLost() // some may have gone during the retests
	} else {
		d.blameEverything()
	}
	d.explain(ctx, Corrupt)
	d.summarise()
	return d.out
}

// shows reports whether a reading has a symptom, whether or not it is explained.
func (d *diagnoser) shows(i int, symptom Symptom) bool {
	if failure := d.Readings[i].Failure; failure != nil {
		return symptom == Corrupt && failure.Corrupt || symptom == Failed && !failure.Corrupt
	}
	return symptom == Slow && d.relative[i] < d.bar
}

// blameLost needs no retest: the host's own silence is the evidence.
func (d *diagnoser) blameLost() {
	for host := range d.Hosts {
		failure, part := d.Lost(host), Part{Kind: Host, A: host}
		if failure == nil || slices.ContainsFunc(d.out.Findings, func(f Finding) bool { return f.Part == part && f.Symptom == Failed }) {
			continue
		}
		failed := slices.DeleteFunc(d.parts.ofHost(host), func(i int) bool { return !d.shows(i, Failed) })
		for _, i := range failed {
			d.states[i] = explained
		}
		d.out.Findings = append(d.out.Findings, d.describeLost(part, failure, failed))
	}
}

// blameEverything is for a run in which no flow gave a figure.
func (d *diagnoser) blameEverything() {
	var failed []int
	for i := range d.Readings {
		if d.states[i] == open && d.shows(i, Failed) {
			failed, d.states[i] = append(failed, i), explained
		}
	}
	if len(failed) > 0 {
		d.out.Findings = append(d.out.Findings, d.describe(Part{Kind: Fleet}, Failed, failed, failed, retest{conclusion: foundFaulty}))
	}
}

func (d *diagnoser) summarise() {
	d.out.Median, d.out.Credit = d.value(1), d.credit
	d.out.Hosts = make([]HostSummary, len(d.Hosts))
	for host := range d.Hosts {
		summary, worse := &d.out.Hosts[host], math.Inf(1)
		var sides [2][]float64
		for _, i := range d.parts.ofHost(host) {
			if d.states[i] == explained || d.Readings[i].Failure != nil {
				summary.Explained++
				continue
			}
			summary.Readings++
			if d.states[i] == cleared {
				summary.Cleared++
			}
			if d.Readings[i].From == host || d.Symmetric {
				sides[0] = append(sides[0], d.relative[i])
			} else {
				sides[1] = append(sides[1], d.relative[i])
			}
		}
		for _, side := range sides {
			if len(side) > 0 {
				worse = min(worse, stats.Median(side))
				summary.Value = d.value(worse)
			}
		}
		d.out.Cleared += summary.Cleared
	}
	d.out.Cleared /= 2 // each was counted at both its ends

	// A fault must show in its round, and then in every one of up to ten probes.
	noise := max(d.noise, spread(d.controls))
	d.out.Detectable = d.change(d.bar * math.Exp(-probeMargin*noise))
	d.out.DetectablePair = max(d.out.Detectable, d.change(d.outlierBar()*math.Exp(-readingMargin*d.noise)))
}

// These are in standard deviations. Nine in ten normal readings lie under 1.3,
// and nine in ten sets of ten under 2.3; the rest allows for the error in the
// noise's own estimate.
const (
	readingMargin = 1.8
	probeMargin   = 3.1
)
