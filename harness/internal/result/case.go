package result

import (
	"regexp"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Comparison names what a case was set against.
type Comparison string

// The comparisons.
const (
	ByLimits Comparison = "limits"
	ByStored Comparison = "stored"
	ByPairs  Comparison = "paired"
	ByFleet  Comparison = "fleet"
)

// Case is one test at one size on one instance, with its verdict.
//
// A change is a fraction of the reference, positive when worse: 0.34 is a
// latency 34% higher, or a bandwidth 34% lower.
type Case struct {
	Key
	Instance string        `json:"instance"`
	Test     string        `json:"test"`
	Row      string        `json:"row,omitempty"`
	Variant  string        `json:"variant,omitempty"`
	Size     record.Size   `json:"size,omitzero"`
	Unit     string        `json:"unit"`
	Better   record.Better `json:"better,omitempty"` // a standard metric needs none
	Value    float64       `json:"value"`
	// Reference is the median of the baseline, the base build or the fleet, as
	// it was measured. Change sets like against like, so it need not be the
	// ratio of Value to Reference.
	Reference  float64    `json:"reference,omitempty"`
	Verdict    Verdict    `json:"verdict"`
	Compared   Comparison `json:"compared"`
	Change     *float64   `json:"change"`     // nil with nothing to compare with, or from zero
	Interval   *Interval  `json:"interval"`   // around Change; nil where the samples give none
	Detectable *float64   `json:"detectable"` // nil where no slowdown would have been caught
	Threshold  float64    `json:"threshold"`  // after relaxation
	Limits     Limits     `json:"limits,omitzero"`
	Relaxed    []string   `json:"relaxed"`

	Reason   string   `json:"reason,omitempty"`   // the verdict's cause, in one line
	Evidence []string `json:"evidence,omitempty"` // further lines: confirmation, probes, rules
	Warnings []string `json:"warnings,omitempty"`
	Again    string   `json:"again,omitempty"`  // the shell command that repeats the case
	Output   string   `json:"output,omitempty"` // what a failed child printed, any bytes
	Seconds  float64  `json:"seconds"`
	Excuse   *Excuse  `json:"excuse,omitempty"`

	// Experiment is what the output says was run. It is stored with a baseline,
	// so that the case finds that baseline under another id.
	Experiment string `json:"experiment,omitempty"`
	// TooFew marks an Error whose only fault is that the budget gave it too few
	// launches to confirm anything.
	TooFew bool `json:"too_few_launches,omitempty"`
	// SeriousDoubt marks an Inconclusive case that may be twice as slow, or looks
	// slower in its whole interval. The run cannot be green with it.
	SeriousDoubt bool `json:"serious_doubt,omitempty"`
	// NeedsBaseline marks an Error whose only fault is that it has no baseline.
	NeedsBaseline bool `json:"needs_baseline,omitempty"`
	// Optional marks a case of a test that may be skipped.
	Optional bool `json:"optional,omitempty"`
	// Missing marks a case that the suite, the base or the baseline has, and that
	// the candidate did not measure.
	Missing     bool         `json:"missing,omitempty"`
	Band        *Band        `json:"band,omitempty"`
	Explanation *Explanation `json:"explanation,omitempty"`

	Baseline *Baseline          `json:"baseline,omitempty"`
	History  []Point            `json:"history,omitempty"`
	Others   map[string]float64 `json:"others,omitempty"` // medians of the metrics that are not gated
	// OtherUnits gives the unit of each of Others.
	OtherUnits map[string]string `json:"other_units,omitempty"`
	// ReferenceSamples holds the base build's launches, pair by pair, or some
	// of the baseline's.
	ReferenceSamples []record.Sample `json:"reference_samples,omitempty"`
	Samples          []record.Sample `json:"samples"`
}

// Kind gives the metric that the case is judged on.
func (c *Case) Kind() record.Metric { return record.NewMetric(c.Metric, c.Unit, c.Better) }

// Key is what must match for two sets of samples to be comparable.
type Key = record.Key

// Interval bounds a change.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Band is a range of neighbouring sizes that became worse together.
type Band struct {
	From   record.Size `json:"from"`
	To     record.Size `json:"to"`
	Change float64     `json:"change"` // the median of its sizes' changes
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

// Excuse is a mute or a waiver that covers a case.
type Excuse struct {
	Kind    string    `json:"kind"` // muted or waived
	Author  string    `json:"author"`
	Reason  string    `json:"reason"`
	Commit  string    `json:"commit,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// Matches reports whether a pattern from a waiver or a mute names a case. A
// pattern is an id or its leading parts, and * stands for any text.
func Matches(pattern, id string) bool {
	quoted := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(pattern, "/")), `\*`, `.*`)
	matched, err := regexp.MatchString(`(?s)^`+quoted+`(/|$)`, id)
	return err == nil && matched
}
