package main

import (
	"golang.org/x/perf/benchmath"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// peer is another gate's rule for failing a case.
type peer func(base, candidate []float64, metric record.Metric) bool

func worseBy(base, candidate []float64, metric record.Metric) float64 {
	change := stats.Median(candidate)/stats.Median(base) - 1
	if metric.Higher() {
		return -change
	}
	return change
}

func fixedRule(base, candidate []float64, metric record.Metric) bool {
	return worseBy(base, candidate, metric) >= threshold
}

// benchstat is its default test: Mann-Whitney U at 5%, for each case alone.
func benchstat(base, candidate []float64, metric record.Metric) bool {
	sample := func(values []float64) *benchmath.Sample {
		return benchmath.NewSample(append([]float64(nil), values...), &benchmath.DefaultThresholds)
	}
	c := benchmath.AssumeNothing.Compare(sample(base), sample(candidate))
	return c.P < c.Alpha && worseBy(base, candidate, metric) > 0
}

// runPeer judges one build with a peer, which spends the whole budget evenly.
func (b bench) runPeer(fails peer, s *score) {
	var failed, halfFailed bool
	for i, subject := range b.subjects {
		base := subject.baseline
		var candidate []record.Sample
		for range replayBudget / buildCases {
			l := subject.next(b.rng)
			if candidate = append(candidate, l.Candidate); subject.baseline == nil {
				base = append(base, l.Base)
			}
			s.steps++
		}
		failsAt := func(slowdown float64) bool {
			values := make([]float64, len(candidate))
			for k, sample := range candidate {
				values[k] = slowed(sample, subject.metric, slowdown).Value
			}
			return fails(judge.Values(base), values, subject.metric)
		}
		failed = failed || failsAt(0)
		halfFailed = halfFailed || failsAt(threshold/2)
		if i == 0 {
			s.caught5.add(failsAt(threshold))
			s.caught10.add(failsAt(0.10))
			s.missed10.add(!failsAt(0.10))
			s.caught25.add(failsAt(0.25))
		}
	}
	s.falseAlarms.add(failed)
	s.halfAlarms.add(halfFailed)
}
