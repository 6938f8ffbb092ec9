package format

import (
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

// A unit is a printed unit: the family of metrics that it measures, and the
// factor to that family's base unit.
type unit struct {
	family string
	scale  float64
}

// megabyte is what a program means by "MB", on which they disagree.
type megabyte float64

const (
	decimalMB megabyte = 1e6
	binaryMB  megabyte = 1 << 20
)

// otherUnits lists the spellings that only some benchmark has.
var otherUnits = map[string]unit{
	"msgs/s": {record.Rate, 1}, "Messages/s": {record.Rate, 1}, "Million ops/s": {record.Rate, 1e6}, "Mxfers/s": {record.Rate, 1e6},
	"usec/xfer": {record.Latency, 1e-6},
	"bytes/s":   {record.Bandwidth, 1}, "bits/s": {record.Bandwidth, 1.0 / 8}, "Kb/s": {record.Bandwidth, 1e3 / 8},
}

var families = map[string]string{record.Seconds: record.Latency, record.BytesPerSecond: record.Bandwidth, record.PerSecond: record.Rate}

// lookupUnit reads the name of a unit of time, bandwidth or rate.
func lookupUnit(name string, mb megabyte) (unit, bool) {
	name = strings.Replace(strings.Replace(strings.TrimSpace(name), "/Sec", "/s", 1), "/sec", "/s", 1)
	if name == "MB/s" || name == "Mbytes/s" {
		return unit{record.Bandwidth, float64(mb)}, true
	}
	if u, ok := otherUnits[name]; ok {
		return u, true
	}
	base, scale := record.BaseUnit(name)
	return unit{families[base], scale}, families[base] != ""
}
