package result

import (
	"math"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Figures is what was measured of a case, and how that compares.
//
// A change is a fraction of the reference, positive when worse: 0.34 is a
// latency 34% higher, or a bandwidth 34% lower.
type Figures struct {
	Value float64 `json:"value"`
	// Reference is the median of the baseline, the base build or the fleet, as
	// it was measured. Change sets like against like, so it need not be the
	// ratio of Value to Reference.
	Reference  float64   `json:"reference,omitempty"`
	Compared   Against   `json:"compared"`
	Change     *float64  `json:"change"`     // nil with nothing to compare with, or from zero
	Interval   *Interval `json:"interval"`   // around Change; nil where the samples give none
	Detectable *float64  `json:"detectable"` // nil where no slowdown would have been caught
	Threshold  float64   `json:"threshold"`  // after relaxation
	Limits     Limits    `json:"limits,omitzero"`

	Baseline *Baseline          `json:"baseline,omitempty"`
	History  []Point            `json:"history,omitempty"`
	Others   map[string]float64 `json:"others,omitempty"` // medians of the metrics that are not gated
	// OtherUnits gives the unit of each of Others.
	OtherUnits map[string]string `json:"other_units,omitempty"`
	// Counts holds the exact counts that changed: the case's own, and those beside it
	// that are not gated.
	Counts []CountChange `json:"counts,omitempty"`
	// ReferenceSamples holds the base build's launches, pair by pair, or some
	// of the baseline's.
	ReferenceSamples []record.Sample `json:"reference_samples,omitempty"`
	Samples          []record.Sample `json:"samples"`
	// WholeSamples is set if some of Samples come from narrowed launches, and holds the others.
	WholeSamples []record.Sample `json:"whole_samples,omitempty"`
}

// Paired reports whether two builds were measured in turns.
func (f *Figures) Paired() bool {
	return f.Compared == ByPairs || f.Compared == ByStored && f.Baseline != nil && f.Baseline.Build != ""
}

// Loss gives how much worse the figure is than its reference or its limit, whichever
// is more. No fraction describes a rise from zero, so that counts as 100% a unit.
func (f *Figures) Loss(m record.Metric) (loss float64) {
	worseThan := func(reference float64) float64 {
		change, ok := Change(m, reference, f.Value)
		if !ok && !m.Higher() {
			return max(1, f.Value)
		}
		return change
	}
	if f.Change != nil {
		loss = *f.Change
	} else if len(f.ReferenceSamples) > 0 {
		loss = worseThan(f.Reference)
	}
	if limit, ok := f.Limits.Worst(m); ok {
		loss = max(loss, worseThan(limit))
	}
	return loss
}

// LikeForLike gives the reference to show beside Value and Change, so that the three
// agree. That is Reference, unless the two medians tell another story than the change, as
// when the machine's speed moved and more of one side's launches met its slow state.
// Then it is the figure that the change implies.
func (f *Figures) LikeForLike(m record.Metric) float64 {
	const unnoticed = 0.002
	if f.Change == nil || f.Reference == 0 || f.Value == 0 {
		return f.Reference
	}
	implied := f.Value / (1 + *f.Change)
	if m.Higher() {
		implied = f.Value / (1 - *f.Change)
	}
	if !record.Usable(implied) || math.Abs(implied/f.Reference-1) < unnoticed {
		return f.Reference
	}
	return implied
}

// MessagesIn gives about how many of the candidate's messages fit into some time, or 0
// if that is not known.
func (f *Figures) MessagesIn(length time.Duration, of *Subject) int {
	var perSecond float64
	switch mean := f.Others[record.Latency+"_mean"]; {
	case mean > 0:
		perSecond = 1 / mean
	case of.Unit == record.Seconds:
		perSecond = 1 / f.Value
	case of.Unit == record.PerSecond:
		perSecond = f.Value
	case of.Unit == record.BytesPerSecond:
		perSecond = f.Value / float64(of.Size.Int64())
	}
	if !record.Usable(perSecond) {
		return 0
	}
	return int(length.Seconds()*perSecond) + 1
}

// TimesAsLong turns a change into the factor by which the same work takes longer,
// which puts a time and a bandwidth on one scale.
func TimesAsLong(m record.Metric, change float64) float64 {
	if m.Higher() {
		return 1 / max(1-change, 1e-9)
	}
	return 1 + change
}

// Interval bounds a change.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Change gives how much worse value is than reference, as a fraction of the
// reference. No fraction describes a move away from zero.
func Change(m record.Metric, reference, value float64) (change float64, ok bool) {
	switch {
	case reference == 0:
		return 0, value == 0
	case m.Higher():
		return 1 - value/reference, true
	}
	return value/reference - 1, true
}

// Limits is an absolute range, after relaxation. A Min or Max of 0 leaves that
// side open.
type Limits struct {
	Min  float64 `json:"min,omitempty"`
	Max  float64 `json:"max,omitempty"`
	Zero bool    `json:"zero,omitempty"` // the figure must be zero
	Unit string  `json:"-"`              // the base unit that the suite wrote them in, if any
}

// Worst gives the end of the range that a figure fails by passing.
func (l Limits) Worst(m record.Metric) (limit float64, ok bool) {
	if m.Higher() {
		return l.Min, l.Min > 0
	}
	return l.Max, l.Max > 0 || l.Zero
}

// Best gives the other end, which only draws a warning.
func (l Limits) Best(m record.Metric) (limit float64, ok bool) {
	if m.Higher() {
		return l.Max, l.Max > 0 || l.Zero
	}
	return l.Min, l.Min > 0
}
