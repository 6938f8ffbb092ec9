package baselines

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/wiregauge/wiregauge/engine/record"
)

const (
	// partSize is the most launches in one part, and so in a thinned series.
	partSize    = 200
	sampleBytes = 8 * len(columns{})
)

// columns is a sample as the database and the export lay it out.
type columns [11]float64

func toColumns(s record.Sample) columns {
	return columns{
		s.Value, s.At,
		s.Before.PingPong, s.Before.Memcpy, s.Before.Socket,
		s.After.PingPong, s.After.Memcpy, s.After.Socket,
		float64(s.ContextSwitches), s.Steal, s.Load,
	}
}

func (c *columns) sample() record.Sample {
	return record.Sample{Value: c[0], At: c[1], Load: c[10], Conditions: record.Conditions{
		Before:          record.Probe{PingPong: c[2], Memcpy: c[3], Socket: c[4]},
		After:           record.Probe{PingPong: c[5], Memcpy: c[6], Socket: c[7]},
		ContextSwitches: int64(c[8]),
		Steal:           c[9],
	}}
}

func (s Series) validateSample(sample record.Sample) error {
	if !s.Kind().Accepts(sample.Value) {
		return fmt.Errorf("a value of %v cannot be a baseline: nothing can be judged against it; measure the case again", sample.Value)
	}
	for _, v := range toColumns(sample) {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return fmt.Errorf("a launch's conditions hold %v", v)
		}
	}
	return nil
}

func partCount(launches int) int { return (launches + partSize - 1) / partSize }

// pack gives one part of the samples: every so many, from the part's number.
func pack(samples []record.Sample, part int) []byte {
	data := make([]byte, 0, partSize*sampleBytes)
	for i := part; i < len(samples); i += partCount(len(samples)) {
		for _, v := range toColumns(samples[i]) {
			data = binary.LittleEndian.AppendUint64(data, math.Float64bits(v))
		}
	}
	return data
}

func unpack(data []byte) []record.Sample {
	samples := make([]record.Sample, len(data)/sampleBytes)
	for i := range samples {
		var c columns
		for j := range c {
			c[j] = math.Float64frombits(binary.LittleEndian.Uint64(data[i*sampleBytes+8*j:]))
		}
		samples[i] = c.sample()
	}
	return samples
}

// interleave puts dealt parts back in the order of launching.
func interleave(parts [][]record.Sample) []record.Sample {
	if len(parts) == 0 {
		return nil
	}
	samples := make([]record.Sample, 0, len(parts)*len(parts[0]))
	for i := range parts[0] {
		for _, part := range parts {
			if i < len(part) {
				samples = append(samples, part[i])
			}
		}
	}
	return samples
}
