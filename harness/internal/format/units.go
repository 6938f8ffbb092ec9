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

var units = map[string]unit{
	"ns": {record.Latency, 1e-9}, "nsec": {record.Latency, 1e-9},
	"us": {record.Latency, 1e-6}, "usec": {record.Latency, 1e-6},
	"ms": {record.Latency, 1e-3}, "msec": {record.Latency, 1e-3},
	"s": {record.Latency, 1}, "sec": {record.Latency, 1},

	"B/s": {record.Bandwidth, 1}, "GB/s": {record.Bandwidth, 1e9},
	"KiB/s": {record.Bandwidth, 1 << 10}, "MiB/s": {record.Bandwidth, 1 << 20}, "GiB/s": {record.Bandwidth, 1 << 30},
	"Mb/s": {record.Bandwidth, 1e6 / 8}, "Gb/s": {record.Bandwidth, 1e9 / 8},

	"msg/s": {record.Rate, 1}, "Msg/s": {record.Rate, 1}, "msgs/s": {record.Rate, 1}, "Messages/s": {record.Rate, 1},
	"op/s": {record.Rate, 1}, "ops/s": {record.Rate, 1}, "Mpps": {record.Rate, 1e6},
}

// lookupUnit reads a unit's name. Case matters: it tells bits from bytes.
func lookupUnit(name string, mb megabyte) (unit, bool) {
	name = strings.Replace(strings.TrimSpace(name), "/sec", "/s", 1)
	if name == "MB/s" || name == "Mbytes/s" {
		return unit{record.Bandwidth, float64(mb)}, true
	}
	u, ok := units[name]
	return u, ok
}
