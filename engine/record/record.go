// Package record defines one measurement and how it is written: a JSON object
// on a line of its own, in base units. The engine and every reader of another
// benchmark produce records; the harness and the store consume them.
package record

import (
	"math"
	"strings"
)

// Format is the version of the record layout. Fields are only ever added, so
// it changes only if an older reader would misread a newer record.
const Format = 1

// The metrics that can be gated. Other figures extend one of these names with
// a suffix, as in latency_p99 or bandwidth_peak, and share its unit.
const (
	Latency   = "latency"
	Bandwidth = "bandwidth"
	Rate      = "rate"
)

// Faults is the metric of a correctness check: how many things were wrong.
const Faults = "faults"

// The base units.
const (
	Seconds        = "s"
	BytesPerSecond = "B/s"
	PerSecond      = "1/s"
	Count          = "1"
)

// Status says why a record is something other than a plain measurement.
type Status string

// The statuses. Every one but Measured comes with a Reason.
const (
	Measured Status = ""
	Skipped  Status = "skipped"  // cannot run here
	Invalid  Status = "invalid"  // the program printed a negative, zero or NaN figure, or failed this row
	Corrupt  Status = "corrupt"  // wrong bytes or wrong counters
	Verified Status = "verified" // a correctness check that held
)

// Record is one figure from one launch.
type Record struct {
	Format   int     `json:"format,omitempty"` // absent means 1
	Test     string  `json:"test"`
	Row      string  `json:"row,omitempty"`      // set where one output holds several tests
	Instance string  `json:"instance,omitempty"` // the adapter, host or rank
	Size     Size    `json:"size,omitzero"`
	Metric   string  `json:"metric"`
	Unit     string  `json:"unit"`
	Value    float64 `json:"value"`
	// Primary marks the metric that the test is about, which is the one gated
	// unless the suite says otherwise.
	Primary bool    `json:"primary,omitempty"`
	Status  Status  `json:"status,omitempty"`
	Reason  string  `json:"reason,omitempty"`
	Launch  *Launch `json:"launch,omitempty"` // on the engine's primary records
}

// CaseID joins a test, a row and a size into TEST[/ROW][/SIZE].
func CaseID(test, row string, size Size) string {
	id := test
	if row != "" {
		id += "/" + row
	}
	if size.Known() {
		id += "/" + size.Digits()
	}
	return id
}

// UnitOf gives a metric's base unit, or "" for a name it does not know.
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

// HigherIsBetter reports which way a figure in the given unit improves.
func HigherIsBetter(unit string) bool {
	return unit == BytesPerSecond || unit == PerSecond
}

// Usable reports whether v can be a latency, a bandwidth or a rate.
func Usable(v float64) bool {
	return v > 0 && !math.IsInf(v, 0)
}
