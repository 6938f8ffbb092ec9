package native

// #include "meter.h"
import "C"

import (
	"math"
	"slices"
	"unsafe"
)

// Distribution is the times of the operations that some endpoints have timed.
type Distribution []*Endpoint

// Median gives the seconds that an operation typically took: the median over
// spans of a few microseconds, for the reason that meter.h gives.
func (d Distribution) Median() float64 {
	h := d.sum(func(m *C.struct_wg_meter) *C.struct_wg_histogram { return &m.spans })
	return h.Seconds(0.5)
}

// Singles gives the times of single operations, which show the tail.
func (d Distribution) Singles() Histogram {
	return d.sum(func(m *C.struct_wg_meter) *C.struct_wg_histogram { return &m.singles })
}

// Reset forgets the operations timed so far.
func (e *Endpoint) Reset() { *e.meter = C.struct_wg_meter{} }

// Histogram holds times as the bins that are not empty, in order.
type Histogram []bin

// Plus gives the times of both histograms.
func (h Histogram) Plus(o Histogram) Histogram {
	all := slices.Concat(h, o)
	slices.SortFunc(all, func(a, b bin) int { return a.index - b.index })
	var sum Histogram
	for _, b := range all {
		if last := len(sum) - 1; last >= 0 && sum[last].index == b.index {
			sum[last].count += b.count
		} else {
			sum = append(sum, b)
		}
	}
	return sum
}

// Seconds gives the time within which a fraction of the operations ended.
func (h Histogram) Seconds(fraction float64) float64 { return h.quantile(fraction) / ticksPerSecond() }

type bin struct {
	index int
	count float64
}

func (d Distribution) sum(of func(*C.struct_wg_meter) *C.struct_wg_histogram) (h Histogram) {
	for _, e := range d {
		var own Histogram
		for i, n := range unsafe.Slice((*uint64)(unsafe.Pointer(of(e.meter))), C.WG_BINS) {
			if n > 0 {
				own = append(own, bin{i, float64(n)})
			}
		}
		h = h.Plus(own)
	}
	return h
}

// quantile gives ticks, taking the operations in a bin to be spread evenly over
// it. It gives 0 for an empty histogram.
func (h Histogram) quantile(q float64) float64 {
	var rank float64
	for _, b := range h {
		rank += b.count
	}
	rank *= q
	for _, b := range h {
		if rank <= b.count {
			low, high := binStart(b.index), binStart(b.index+1)
			return low + (high-low)*rank/b.count
		}
		rank -= b.count
	}
	return 0
}

func binStart(index int) float64 {
	return float64(math.Float32frombits(uint32(index+C.WG_FIRST_BIN) << C.WG_BIN_SHIFT))
}
