package record

import (
	"cmp"
	"math"
	"strings"
)

// The standard metrics. A name that extends one with a suffix, as latency_p99
// does, shares its unit. Any other metric brings its own unit and direction.
const (
	Latency   = "latency"
	Bandwidth = "bandwidth"
	Rate      = "rate"
)

// Faults is the metric of a correctness check: how many things were wrong.
const Faults = "faults"

// Better says which way a figure improves.
type Better string

// The two directions, and what a reader gives where its log does not tell which holds.
const (
	Lower   Better = "lower"
	Higher  Better = "higher"
	Unknown Better = "unknown"
)

// Metric says what a figure is.
type Metric struct {
	Name   string
	Unit   string // a base unit, or any other text, such as allocs/op
	Better Better
}

// NewMetric fills in what is left empty: the unit from a standard name, and
// the direction from the unit.
func NewMetric(name, unit string, better Better) Metric {
	m := Metric{name, cmp.Or(unit, UnitOf(name)), cmp.Or(better, Lower)}
	if better == "" && HigherIsBetter(m.Unit) {
		m.Better = Higher
	}
	return m
}

// Known gives the metric that a standard name stands for.
func Known(name string) (m Metric, ok bool) {
	return NewMetric(name, "", ""), UnitOf(name) != ""
}

// Higher reports whether a higher figure is a better one.
func (m Metric) Higher() bool { return m.Better == Higher }

// Standard reports whether m is a latency, a bandwidth or a rate.
func (m Metric) Standard() bool { return m.Unit != Count && m.Unit != "" && m.Unit == UnitOf(m.Name) }

// Timed reports whether a clock measures m. Any other figure counts something, and may be exact.
func (m Metric) Timed() bool { return m.Unit == Seconds || HigherIsBetter(m.Unit) }

// Accepts reports whether v can be a figure of this metric. Zero can, except
// for a latency, a bandwidth or a rate, where it means that nothing was timed.
func (m Metric) Accepts(v float64) bool {
	return Usable(v) || v == 0 && !m.Standard()
}

// UnitOf gives a standard metric's base unit, or "" for any other name.
func UnitOf(metric string) string {
	family, _, _ := strings.Cut(metric, "_")
	switch family {
	case Latency:
		return Seconds
	case Bandwidth:
		return BytesPerSecond
	case Rate:
		return PerSecond
	case Faults:
		return Count
	}
	return ""
}

// HigherIsBetter reports which way a figure in the given unit improves, where
// its metric does not say.
func HigherIsBetter(unit string) bool {
	return unit == BytesPerSecond || unit == PerSecond
}

// Usable reports whether v can be a latency, a bandwidth or a rate.
func Usable(v float64) bool {
	return v > 0 && !math.IsInf(v, 0)
}
