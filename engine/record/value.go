package record

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

type scaled struct {
	name  string
	scale float64
}

// printed lists the units that reports use, smallest first.
var printed = map[string][]scaled{
	Seconds:        {{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}},
	BytesPerSecond: {{"B/s", 1}, {"kB/s", 1e3}, {"MB/s", 1e6}, {"GB/s", 1e9}, {"TB/s", 1e12}},
	PerSecond:      {{"/s", 1}, {"k/s", 1e3}, {"M/s", 1e6}, {"G/s", 1e9}},
}

// alsoRead lists further spellings that ParseValue takes. Bits and bytes
// differ only in case, so bandwidths are matched exactly.
var alsoRead = map[string][]scaled{
	Seconds: {{"µs", 1e-6}, {"μs", 1e-6}, {"nsec", 1e-9}, {"usec", 1e-6}, {"msec", 1e-3}, {"sec", 1}},
	BytesPerSecond: {
		{"KB/s", 1e3}, {"KiB/s", 1 << 10}, {"MiB/s", 1 << 20}, {"GiB/s", 1 << 30},
		{"kb/s", 1e3 / 8}, {"Mb/s", 1e6 / 8}, {"Gb/s", 1e9 / 8}, {"Mbps", 1e6 / 8}, {"Gbps", 1e9 / 8},
		{"Mbit/s", 1e6 / 8}, {"Gbit/s", 1e9 / 8},
	},
	PerSecond: {{"msg/s", 1}, {"kpps", 1e3}, {"Mpps", 1e6}},
}

// FormatValue prints a figure in a base unit with three significant digits:
// "187 ns", "12.4 GB/s". GB is 10^9 bytes.
func FormatValue(v float64, unit string) string {
	steps := printed[unit]
	if len(steps) == 0 {
		if unit == Count {
			unit = ""
		}
		return strings.TrimSpace(strconv.FormatFloat(v, 'g', 6, 64) + " " + unit)
	}
	step := steps[0]
	for _, s := range steps[1:] {
		if math.Abs(v) >= s.scale*0.9995 {
			step = s
		}
	}
	v /= step.scale
	decimals := 2
	switch a := math.Abs(v); {
	case a >= 99.95 || a == 0:
		decimals = 0
	case a >= 9.995:
		decimals = 1
	}
	return strconv.FormatFloat(v, 'f', decimals, 64) + " " + step.name
}

// ParseValue reads a figure such as "7.5us" or "620 MiB/s" into a base unit.
// The unit must be written, except for a rate.
func ParseValue(text, unit string) (float64, error) {
	number, name := splitUnit(text)
	v, err := strconv.ParseFloat(number, 64)
	if err == nil && name == "" && unit == PerSecond {
		return v, nil
	}
	var names []string
	for _, steps := range [][]scaled{printed[unit], alsoRead[unit]} {
		for _, s := range steps {
			if err == nil && (s.name == name || unit != BytesPerSecond && strings.EqualFold(s.name, name)) {
				return v * s.scale, nil
			}
			names = append(names, s.name)
		}
	}
	return 0, fmt.Errorf("%q is not a number with a unit; use one of %s", text, strings.Join(names, ", "))
}

var leadingNumber = regexp.MustCompile(`^[-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?`)

func splitUnit(text string) (number, unit string) {
	text = strings.TrimSpace(text)
	number = leadingNumber.FindString(text)
	return number, strings.TrimSpace(text[len(number):])
}
