package chart

import (
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// scale maps values onto pixels.
type scale struct {
	low, high float64
	from, to  float64
	log       bool
}

// at gives a value's pixel. One that is out of range lies on the edge.
func (s scale) at(v float64) float64 {
	low, high := s.low, s.high
	v = min(max(v, low), high)
	if s.log {
		v, low, high = math.Log(v), math.Log(low), math.Log(high)
	}
	share := (v - low) / (high - low)
	if math.IsNaN(share) {
		share = 0.5
	}
	return s.from + share*(s.to-s.from)
}

func (s scale) holds(v float64) bool { return v >= s.low && v <= s.high }

// valueScale fits values of zero or more with a margin. It spans at least a tenth of
// their size, or noise of 0.1% would look like an event; and it is logarithmic
// where they span more than a factor of ten.
func valueScale(low, high, from, to float64) scale {
	if high == 0 {
		return scale{0, 1, from, to, false}
	}
	if low > 0 && high > 10*low {
		return scale{low / 1.4, min(high*1.4, math.MaxFloat64), from, to, true}
	}
	margin := max((high-low)*0.1, (high*0.1-(high-low))/2)
	return scale{max(low-margin, 0), min(high+margin, math.MaxFloat64), from, to, false}
}

const maxTicks = 6

// ticks gives values within the range that are round when printed in a unit.
func (s scale) ticks(unit string) []float64 {
	base, prefix := 10.0, 1.0
	if unit == record.Byte {
		base, prefix = 4, math.Pow(1024, math.Floor(math.Log2(max(s.high, 1))/10))
	}
	var ticks []float64
	if s.log {
		first, last := math.Ceil(math.Log(s.low)/math.Log(base)), math.Floor(math.Log(s.high)/math.Log(base))
		for i, step := 0.0, math.Ceil((last-first+1)/maxTicks); i < maxTicks && first+i*step <= last; i++ {
			ticks = append(ticks, math.Pow(base, first+i*step))
		}
		return ticks
	}
	step := prefix * roundStep((s.high-s.low)/(maxTicks-1)/prefix)
	for i := range maxTicks {
		if v := (math.Ceil(s.low/step) + float64(i)) * step; v <= s.high {
			ticks = append(ticks, v)
		}
	}
	return ticks
}

func figure(v float64, unit string) string { return words.Printable(record.FormatValue(v, unit)) }

// Span is a stretch of an axis.
type Span struct{ From, To float64 }

// labelRow keeps the labels along an axis from overlapping.
type labelRow []Span

// take makes room for a label around centre, and reports whether there was any.
func (r *labelRow) take(centre float64, label string) bool {
	half := textWidth(label)/2 + 5
	if slices.ContainsFunc(*r, func(taken Span) bool { return centre-half < taken.To && taken.From < centre+half }) {
		return false
	}
	*r = append(*r, Span{centre - half, centre + half})
	return true
}

// roundStep rounds up to 1, 2 or 5 times a power of ten.
func roundStep(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, digit := range []float64{1, 2, 5} {
		if digit*power >= least {
			return digit * power
		}
	}
	return 10 * power
}
