package record

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Size is a message size. Its zero value means that there is none, as for a
// barrier; that differs from Bytes(0), which some benchmarks measure.
type Size struct {
	n     int64
	known bool
}

// Bytes makes a Size.
func Bytes(n int64) Size { return Size{n: n, known: true} }

// Known reports whether there is a size.
func (s Size) Known() bool { return s.known }

// Int64 gives the size in bytes, or 0 where there is none.
func (s Size) Int64() int64 { return s.n }

// Digits gives the size in bytes as a decimal number.
func (s Size) Digits() string { return strconv.FormatInt(s.n, 10) }

var sizeUnits = []string{"B", "KiB", "MiB", "GiB", "TiB"}

// String gives the size in the largest binary unit that divides it: "64 KiB".
func (s Size) String() string {
	if !s.known {
		return "no size"
	}
	n, unit := s.n, 0
	for n != 0 && n%1024 == 0 && unit < len(sizeUnits)-1 {
		n /= 1024
		unit++
	}
	return fmt.Sprintf("%d %s", n, sizeUnits[unit])
}

// MarshalJSON writes the number of bytes, or null.
func (s Size) MarshalJSON() ([]byte, error) {
	if !s.known {
		return []byte("null"), nil
	}
	return []byte(s.Digits()), nil
}

// UnmarshalJSON reads a whole number of bytes, or null.
func (s *Size) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		*s = Size{}
		return nil
	}
	v, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !wholeBytes(v) {
		return fmt.Errorf("size %s is not a whole number of bytes", text)
	}
	*s = Bytes(int64(v))
	return nil
}

// A bare K, M or G is binary, as in ucx_perftest and perftest.
var sizeScales = map[string]float64{
	"": 1, "b": 1,
	"k": 1 << 10, "kib": 1 << 10, "m": 1 << 20, "mib": 1 << 20, "g": 1 << 30, "gib": 1 << 30,
}

// ParseSize reads "8", "4KiB", "4 k" or "1.5MiB". It refuses KB, MB and GB,
// which mean 10^3 to some benchmarks and 2^10 to others.
func ParseSize(text string) (Size, error) {
	number, unit := splitUnit(text)
	v, err := strconv.ParseFloat(number, 64)
	unit = strings.ToLower(unit)
	scale, ok := sizeScales[unit]
	switch {
	case err == nil && (unit == "kb" || unit == "mb" || unit == "gb"):
		return Size{}, fmt.Errorf("size %q could be decimal or binary; write %s%siB, or the number of bytes",
			text, number, strings.ToUpper(unit[:1]))
	case err != nil || !ok || !wholeBytes(v*scale):
		return Size{}, fmt.Errorf("%q is not a size; write whole bytes, such as 8, 4KiB or 1MiB", text)
	}
	return Bytes(int64(v * scale)), nil
}

func wholeBytes(v float64) bool {
	return v >= 0 && v <= 1<<53 && v == math.Trunc(v)
}
