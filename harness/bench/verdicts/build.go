package main

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/schedule"
)

const (
	buildCases = 30
	threshold  = 0.05
)

// subject is one case of an unchanged program, played from a recording.
type subject struct {
	metric   record.Metric
	launch   func() record.Sample
	baseline []record.Sample // nil in a paired build
}

// next gives one launch, or a pair in random order.
func (s subject) next(rng *rand.Rand) judge.Launch {
	l := judge.Launch{Candidate: s.launch()}
	if s.baseline == nil {
		if l.Base = s.launch(); rng.IntN(2) == 0 {
			l.Base, l.Candidate = l.Candidate, l.Base
		}
	}
	return l
}

// slowed gives a sample as a build that is slower by change would have given it.
func slowed(s record.Sample, metric record.Metric, change float64) record.Sample {
	if metric.Higher() {
		s.Value *= max(1-change, 0.001)
	} else {
		s.Value *= 1 + change
	}
	return s
}

// bench is the subjects of a build.
type bench struct {
	subjects []subject
	rng      *rand.Rand
}

// replayed is a subject in a build, as the gate's own judge and schedule see it.
type replayed struct {
	subject
	*judge.Trial
	slowdown float64
	rng      *rand.Rand
	steps    *time.Duration // the build's clock, which counts steps
	reach    int
}

func (r *replayed) Step(context.Context) {
	l := r.next(r.rng)
	l.Candidate = slowed(l.Candidate, r.metric, r.slowdown)
	r.Add(l)
	*r.steps++
}

func (r *replayed) conclude() (c result.Case) {
	r.Conclude(&c, r.reach)
	return c
}

// play judges a build of so many steps, in which each case has its slowdown.
func (b bench) play(ctx context.Context, budget int, slowdown func(i int) float64) (cases []*replayed, steps int) {
	build, clock := &judge.Build{Cases: len(b.subjects)}, new(time.Duration)
	var jobs []schedule.Job
	for i, s := range b.subjects {
		trial := judge.NewTrial(judge.Spec{
			Build: build, Metric: s.metric, Threshold: threshold, Paired: s.baseline == nil, Stored: result.Stored{Samples: s.baseline},
		})
		cases = append(cases, &replayed{subject: s, Trial: trial, slowdown: slowdown(i), rng: b.rng, steps: clock})
		jobs = append(jobs, cases[i])
	}
	account := schedule.Run(ctx, jobs, time.Duration(budget), func() time.Duration { return *clock }, nil)
	for i, c := range cases {
		c.reach = account.Reach(i)
	}
	return cases, int(*clock)
}

func everyCase(slowdown float64) func(int) float64 { return func(int) float64 { return slowdown } }

// victim gives the verdict on the first case, when it alone is slower.
func (b bench) victim(ctx context.Context, budget int, slowdown float64) result.Case {
	cases, _ := b.play(ctx, budget, func(i int) float64 {
		if i == 0 {
			return slowdown
		}
		return 0
	})
	return cases[0].conclude()
}

func anyFailed(cases []*replayed) bool {
	return slices.ContainsFunc(cases, func(c *replayed) bool { return c.conclude().Verdict.Failed() })
}

// rate counts how often something happened.
type rate struct{ hits, of int }

func (r *rate) add(hit bool) {
	r.of++
	if hit {
		r.hits++
	}
}

// score is how a method did over many builds.
type score struct {
	falseAlarms, halfAlarms, inconclusive rate
	caught5, caught10                     rate
	caught25, missed10                    rate
	caughtDetectable                      rate
	detectable                            []float64
	steps                                 int

	// These are of builds with a few pairs or launches for each case.
	fewAlarms            rate
	doubled, doubledCalm rate
	thirty, thirtyCalm   rate
}

// countAlarms judges the harmless builds.
func (b bench) countAlarms(ctx context.Context, s *score) (detectable *float64) {
	cases, steps := b.play(ctx, replayBudget, everyCase(0))
	failed := false
	for i, played := range cases {
		c := played.conclude()
		failed = failed || c.Verdict.Failed()
		s.inconclusive.add(c.Verdict == result.Inconclusive)
		if c.Detectable != nil {
			s.detectable = append(s.detectable, *c.Detectable)
		}
		if i == 0 {
			detectable = c.Detectable
		}
	}
	s.falseAlarms.add(failed)
	s.steps += steps

	cases, _ = b.play(ctx, replayBudget, everyCase(threshold/2))
	s.halfAlarms.add(anyFailed(cases))
	for _, each := range []int{4, 6, 8} {
		cases, _ = b.play(ctx, each*len(b.subjects), everyCase(0))
		s.fewAlarms.add(anyFailed(cases))
	}
	return detectable
}

// countCatches judges builds in which one case is slower.
func (b bench) countCatches(ctx context.Context, s *score, detectable *float64) {
	s.caught5.add(b.victim(ctx, replayBudget, threshold).Verdict.Failed())
	ten := b.victim(ctx, replayBudget, 0.10).Verdict
	s.caught10.add(ten.Failed())
	s.missed10.add(ten == result.Pass || ten == result.Improved)
	s.caught25.add(b.victim(ctx, replayBudget, 0.25).Verdict.Failed())
	if detectable != nil {
		s.caughtDetectable.add(b.victim(ctx, replayBudget, *detectable).Verdict.Failed())
	}
	twice := 1.0
	if b.subjects[0].metric.Higher() {
		twice = 0.5
	}
	b.inFew(4, twice, &s.doubled, &s.doubledCalm)
	b.inFew(8, 0.3, &s.thirty, &s.thirtyCalm)
}

// inFew judges twenty rows that are each launched n times, of which the first is
// slower. Calm counts only the builds in which its launches agree within 5%.
func (b bench) inFew(n int, slowdown float64, all, calm *rate) {
	b.subjects = b.subjects[:20]
	rows, _ := b.play(context.Background(), 0, everyCase(0))
	rows[0].slowdown = slowdown
	for range n {
		for _, row := range rows {
			row.Step(context.Background())
		}
	}
	c := rows[0].conclude()
	all.add(c.Verdict.Failed())
	logs := make([]float64, len(c.Samples))
	for i, sample := range c.Samples {
		if logs[i] = math.Log(sample.Value); c.Compared == result.ByPairs {
			logs[i] -= math.Log(c.ReferenceSamples[i].Value)
		}
	}
	if slices.Max(logs)-slices.Min(logs) <= 2*0.05 {
		calm.add(c.Verdict.Failed())
	}
}
