package record

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// The base units.
const (
	Seconds        = "s"
	BytesPerSecond = "B/s"
	PerSecond      = "1/s"
	Byte           = "B"
	Count          = "1" // also a fraction: 50% is 0.5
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
	Byte:           {{"B", 1}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}, {"TiB", 1 << 40}},
}

// alsoRead lists further spellings of those units.
var alsoRead = map[string][]scaled{
	Seconds: {{"µs", 1e-6}, {"μs", 1e-6}, {"nsec", 1e-9}, {"usec", 1e-6}, {"msec", 1e-3}, {"sec", 1}, {"seconds", 1}, {"min", 60}},
	BytesPerSecond: {
		{"KB/s", 1e3}, {"KiB/s", 1 << 10}, {"MiB/s", 1 << 20}, {"GiB/s", 1 << 30},
		{"kb/s", 1e3 / 8}, {"Mb/s", 1e6 / 8}, {"Gb/s", 1e9 / 8}, {"Mbps", 1e6 / 8}, {"Gbps", 1e9 / 8},
		{"Mbit/s", 1e6 / 8}, {"Gbit/s", 1e9 / 8}, {"kbit/s", 1e3 / 8}, {"bit/s", 1.0 / 8}, {"Tb/s", 1e12 / 8},
	},
	PerSecond: {{"1/s", 1}, {"msg/s", 1}, {"ops/s", 1}, {"op/s", 1}, {"pps", 1}, {"kpps", 1e3}, {"Mpps", 1e6}},
	Byte:      {{"bytes", 1}, {"byte", 1}, {"kB", 1e3}, {"KB", 1e3}, {"MB", 1e6}, {"GB", 1e9}, {"TB", 1e12}},
	Count:     {{"1", 1}, {"count", 1}, {"%", 0.01}},
}

// BaseUnit gives the base unit that a unit converts to, and the factor: "MiB"
// is 1048576 "B". A unit that it does not know, such as allocs/op, is its own
// base. No unit at all is a Count.
func BaseUnit(unit string) (base string, scale float64) {
	unit = cmp.Or(strings.TrimSpace(unit), Count)
	for _, base := range []string{Seconds, BytesPerSecond, PerSecond, Byte, Count} {
		for _, s := range slices.Concat(printed[base], alsoRead[base]) {
			// Bits and bytes differ only in case.
			if s.name == unit || base != BytesPerSecond && base != Byte && strings.EqualFold(s.name, unit) {
				return base, s.scale
			}
		}
	}
	return unit, 1
}

// FormatValue prints a figure in a base unit with three significant digits:
// "187 ns", "12.4 GB/s". GB is 10^9 bytes.
func FormatValue(v float64, unit string) string {
	steps := printed[unit]
	if len(steps) == 0 {
		if unit == Count {
			unit = ""
		}
		return strings.TrimSpace(plainNumber(v) + " " + unit)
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
	case a >= 99.95 || a == 0 || step.name == Byte && a == math.Trunc(a):
		decimals = 0
	case a >= 9.995:
		decimals = 1
	}
	return strconv.FormatFloat(v, 'f', decimals, 64) + " " + step.name
}

// plainNumber keeps every digit of a count, since one more can be a regression.
func plainNumber(v float64) string {
	if v == math.Trunc(v) && math.Abs(v) < 1e15 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 6, 64)
}

// ParseValue reads a figure such as "7.5us" or "620 MiB/s" into a base unit.
// A time or a bandwidth must be written with its unit.
func ParseValue(text, unit string) (float64, error) {
	number, name := splitUnit(text)
	v, err := strconv.ParseFloat(number, 64)
	base, scale := BaseUnit(name)
	switch {
	case err == nil && name == "" && unit != Seconds && unit != BytesPerSecond:
		return v, nil
	case err == nil && base == unit:
		return v * scale, nil
	}
	var names []string
	for _, s := range slices.Concat(printed[unit], alsoRead[unit]) {
		names = append(names, s.name)
	}
	return 0, fmt.Errorf("%q is not a number with a unit; use one of %s", text, cmp.Or(strings.Join(names, ", "), unit))
}

// CutValue reads a figure whose unit is not known beforehand. It gives the
// figure in its base unit, and that unit, which is "" if none was written.
func CutValue(text string) (v float64, unit string, err error) {
	number, name := splitUnit(text)
	if v, err = strconv.ParseFloat(number, 64); err != nil {
		return 0, "", fmt.Errorf("%q is not a number; write one with its unit, such as 4MiB", text)
	}
	if name == "" {
		return v, "", nil
	}
	unit, scale := BaseUnit(name)
	return v * scale, unit, nil
}

// leadingNumber is compiled on first use, which spares every launch of the engine.
var leadingNumber = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?`)
})

func splitUnit(text string) (number, unit string) {
	text = strings.TrimSpace(text)
	number = leadingNumber().FindString(text)
	return number, strings.TrimSpace(text[len(number):])
}
