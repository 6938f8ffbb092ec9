package judge

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
)

// machine makes launches of a latency that follows a two-state probe.
type machine struct {
	rng   *rand.Rand
	noise float64
	slow  float64 // the share of launches in the slow state, where all takes three times as long
	drag  float64 // a factor on the probe and the case alike
	load  float64
	at    float64
}

func newMachine(seed uint64, noise, slow float64) *machine {
	return &machine{rng: rand.New(rand.NewPCG(seed, 7)), noise: noise, slow: slow, drag: 1}
}

func (m *machine) launch(factor float64) record.Sample {
	state := m.drag
	if m.rng.Float64() < m.slow {
		state *= 3
	}
	probe := func() record.Probe { return record.Probe{PingPong: 70e-9 * state * math.Exp(0.01*m.rng.NormFloat64())} }
	m.at += 0.2
	return record.Sample{
		Value: 100e-9 * state * factor * math.Exp(m.noise*m.rng.NormFloat64()), At: m.at, Load: m.load,
		Conditions: record.Conditions{Before: probe(), After: probe()},
	}
}

func (m *machine) launches(n int, factor float64) []record.Sample {
	samples := make([]record.Sample, n)
	for i := range samples {
		samples[i] = m.launch(factor)
	}
	return samples
}

var (
	latency, _   = record.Known(record.Latency)
	bandwidth, _ = record.Known(record.Bandwidth)
	allocations  = record.NewMetric("allocs/op", "allocs/op", record.Lower)
)

func spec(cases int) Spec { return Spec{Build: &Build{Cases: cases}, Metric: latency, Threshold: 0.05} }

func try(s Spec, budget int, next func(i int) Step) Comparison {
	t := NewTrial(s)
	for i := 0; i < budget && t.State() != Settled; i++ {
		t.Add(next(i))
	}
	return t.Compare(budget)
}

func pair(base, candidate float64) Step {
	return Step{Base: record.Sample{Value: base}, Candidate: record.Sample{Value: candidate}}
}

func want(t *testing.T, j Comparison, finding Finding, kind cause.Kind) {
	t.Helper()
	if j.Finding != finding || j.Cause.Kind != kind {
		t.Errorf("got %d for cause %d after %d launches, want %d for cause %d", j.Finding, j.Cause.Kind, j.Grounds.Launches, finding, kind)
	}
}
