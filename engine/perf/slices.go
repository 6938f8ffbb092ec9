package perf

import (
	"math"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/internal/native"
)

// The sliced method. A stream settles into a rhythm between its two ends, which
// differs each time it starts, so it gets more slices than a ping-pong. A test
// that lasts longer than usualTime gets more slices, and not longer ones.
//
// Slices cannot average out what is fixed at set-up. Small messages over shared
// memory differ by 2 to 3% from one launch to the next, though the slices of one
// launch agree to about 1%. Only more launches help there.
const (
	latencySlices = 12
	streamSlices  = 32
	usualTime     = 4 * time.Millisecond
	mostSlices    = 100
	// Large messages make each slice overrun. Their set-up is slow too, so a short test
	// goes on to leastTime, and any has fewestSlices.
	leastTime    = 10 * time.Millisecond
	fewestSlices = 3
)

// leadSlices is the timed part of the sliced method. Each slice has a turn and a
// warm-up of its own, since another launch may have had the CPUs in between.
func (t *trial) leadSlices() (measurement, error) {
	warmup, limit := t.test.limits()
	n := min(t.sliceCount(), limit.Count)
	var taken []measurement
	var spent time.Duration
	for i := uint64(0); i < n && (i < fewestSlices || spent < max(limit.Time, leastTime)); i++ {
		slice := native.Limit{Count: limit.Count, Time: max(limit.Time/time.Duration(n), 1)}
		if limit.Count != math.MaxUint64 {
			slice.Count = (limit.Count + i) / n // these add up to the count
		}
		t.takeTurn()
		for _, l := range t.lanes {
			l.Reset()
			l.timed = 0
		}
		total, err := t.leadRounds(warmup, slice)
		if err != nil {
			return measurement{}, err
		}
		taken = append(taken, t.measurement(total))
		// A slice that ran a little over is not held against the others.
		spent += max(seconds(total.overall[0].Seconds)/2, min(seconds(total.overall[0].Seconds), slice.Time))
		warmup.Count, warmup.Time = min(warmup.Count, max(slice.Count/10, 1)), min(warmup.Time, slice.Time/4)
	}
	return t.combine(taken), nil
}

func (t *trial) sliceCount() uint64 {
	usual := float64(streamSlices)
	if t.kind.Metric == latency {
		usual = latencySlices
	}
	return uint64(min(usual*max(float64(t.test.Duration)/float64(usualTime), 1), mostSlices))
}

// combine makes one measurement of the slices. The latency is the mean of the
// middle half. A stream's averages leave out only the rare slice that the
// scheduler spoiled, so that a stall which keeps coming back still counts.
func (t *trial) combine(taken []measurement) (m measurement) {
	var means, intervals []float64
	for _, slice := range taken {
		m.overall, m.singles = m.overall.plus(slice.overall), m.singles.Plus(slice.singles)
		m.medians, means, intervals = append(m.medians, slice.median), append(means, slice.Latency), append(intervals, 1/slice.Rate)
	}
	m.recent = m.overall
	m.median = trimmedMean(m.medians, len(taken)/4)
	m.Latency, m.Rate = trimmedMean(means, len(taken)/16), 1/trimmedMean(intervals, len(taken)/16)
	m.Bandwidth = m.Rate * float64(t.test.Bytes())
	return m
}

// trimmedMean gives the geometric mean without so many values at each end.
func trimmedMean(values []float64, trim int) float64 {
	values = slices.Sorted(slices.Values(values))[trim : len(values)-trim]
	var sum float64
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}
