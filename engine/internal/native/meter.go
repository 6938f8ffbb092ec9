package native

// #include "meter.h"
import "C"

import (
	"math"
	"unsafe"
)

// Distribution is the times of the operations that some endpoints have timed.
type Distribution []*Endpoint

// Median gives the seconds that an operation typically took: the median over
// spans of a few microseconds, for the reason that meter.h gives.
func (d Distribution) Median() float64 {
	h := d.sum(func(m *C.struct_wg_meter) *C.struct_wg_histogram { return &m.spans })
	return h.quantile(0.5) / ticksPerSecond()
}

// Quantiles gives the seconds within which each fraction of the operations ended.
func (d Distribution) Quantiles(fractions ...float64) []float64 {
	h := d.sum(func(m *C.struct_wg_meter) *C.struct_wg_histogram { return &m.singles })
	seconds := make([]float64, len(fractions))
	for i, q := range fractions {
		seconds[i] = h.quantile(q) / ticksPerSecond()
	}
	return seconds
}

// Reset forgets the operations timed so far.
func (e *Endpoint) Reset() { *e.meter = C.struct_wg_meter{} }

// histogram is the bins that are not empty, in order.
type histogram []bin

type bin struct {
	index int
	count float64
}

func (d Distribution) sum(of func(*C.struct_wg_meter) *C.struct_wg_histogram) (h histogram) {
	var all [][]uint64
	for _, e := range d {
		all = append(all, unsafe.Slice((*uint64)(unsafe.Pointer(of(e.meter))), C.WG_BINS))
	}
	for i := range C.WG_BINS {
		var n uint64
		for _, bins := range all {
			n += bins[i]
		}
		if n > 0 {
			h = append(h, bin{i, float64(n)})
		}
	}
	return h
}

// quantile gives ticks, taking the operations in a bin to be spread evenly over
// it. It gives 0 for an empty histogram.
func (h histogram) quantile(q float64) float64 {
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
