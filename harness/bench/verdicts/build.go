package main

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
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
func (s subject) next(rng *rand.Rand) judge.Step {
	l := judge.Step{Candidate: s.launch()}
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

// timesAsLong gives the change of a case whose work takes a multiple of its time.
func timesAsLong(factor float64, metric record.Metric) float64 {
	if metric.Higher() {
		return 1 - 1/factor
	}
	return factor - 1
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
	slowdown    float64
	stalls      bool // one launch in five, at random, takes 20 times as long
	rng         *rand.Rand
	steps       *time.Duration // the build's clock, which counts steps
	maxLaunches int
}

func (r *replayed) Step(context.Context) (setup time.Duration) {
	l := r.next(r.rng)
	l.Candidate = slowed(l.Candidate, r.metric, r.slowdown)
	if r.stalls && r.rng.IntN(5) == 0 {
		l.Candidate = slowed(l.Candidate, r.metric, timesAsLong(20, r.metric))
	}
	r.Add(l)
	*r.steps++
	return 0
}

func (r *replayed) conclude() result.Case {
	subject := result.Subject{Key: result.Key{Metric: r.metric.Name}, Unit: r.metric.Unit}
	return gate.Facts{Subject: subject, Comparison: r.Compare(r.maxLaunches)}.Case()
}

// open starts a build in which every case has the same slowdown.
func (b bench) open(slowdown float64) (cases []*replayed) {
	build, clock := &judge.Build{Cases: len(b.subjects)}, new(time.Duration)
	for _, s := range b.subjects {
		trial := judge.NewTrial(judge.Spec{
			Build: build, Metric: s.metric, Threshold: threshold, Paired: s.baseline == nil, Stored: result.Stored{Samples: s.baseline},
		})
		cases = append(cases, &replayed{subject: s, Trial: trial, slowdown: slowdown, rng: b.rng, steps: clock})
	}
	return cases
}

// play spends a budget of steps on a build, and gives the cases back.
func play(ctx context.Context, cases []*replayed, budget int, stepped func(gate.Account)) []*replayed {
	jobs := make([]gate.Task, len(cases))
	for i, c := range cases {
		jobs[i] = c
	}
	account := gate.Schedule(ctx, jobs, time.Duration(budget), func() time.Duration { return *cases[0].steps }, stepped)
	for i, c := range cases {
		c.maxLaunches = account.MaxLaunches(i)
	}
	return cases
}

// victim gives the verdict on the first case, when it alone is slower.
func (b bench) victim(ctx context.Context, slowdown float64) result.Verdict {
	cases := b.open(0)
	cases[0].slowdown = slowdown
	return verdictOfFirst(ctx, cases)
}

func verdictOfFirst(ctx context.Context, cases []*replayed) result.Verdict {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	play(ctx, cases, replayBudget, func(gate.Account) {
		if cases[0].State() == judge.Settled {
			stop()
		}
	})
	return cases[0].conclude().Verdict
}

func anyFailed(cases []*replayed) bool {
	return slices.ContainsFunc(cases, func(c *replayed) bool { return c.conclude().Verdict.Failed() })
}

// exitCode gives the status with which the build would end.
func exitCode(cases []*replayed) int {
	var run result.Run
	for _, c := range cases {
		run.Cases = append(run.Cases, c.conclude())
	}
	return run.ExitCode()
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
	notGreen                              rate
	stallsCaught, stallsPassed            rate
	caught5, caught10                     rate
	caught25, missed10                    rate
	caughtDetectable                      rate
	detectable                            []float64
	steps                                 int

	// These are of builds with a few pairs or launches for each case.
	fewAlarms            rate
	fewNotGreen          rate
	doubled, doubledCalm rate
	thirty, thirtyCalm   rate
}

// countAlarms judges the harmless builds.
func (b bench) countAlarms(ctx context.Context, s *score) (detectable *float64) {
	cases := play(ctx, b.open(0), replayBudget, nil)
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
	s.notGreen.add(exitCode(cases) != result.ExitOK)
	s.steps += int(*cases[0].steps)

	s.halfAlarms.add(anyFailed(play(ctx, b.open(threshold/2), replayBudget, nil)))
	for _, each := range []int{4, 6, 8} {
		code := exitCode(play(ctx, b.open(0), each*len(b.subjects), nil))
		s.fewAlarms.add(code == result.ExitFailed)
		s.fewNotGreen.add(code != result.ExitOK)
	}
	return detectable
}

// countCatches judges builds in which one case is slower.
func (b bench) countCatches(ctx context.Context, s *score, detectable *float64) {
	s.caught5.add(b.victim(ctx, threshold).Failed())
	ten := b.victim(ctx, 0.10)
	s.caught10.add(ten.Failed())
	s.missed10.add(ten == result.Pass || ten == result.Improved)
	s.caught25.add(b.victim(ctx, 0.25).Failed())
	if detectable != nil {
		s.caughtDetectable.add(b.victim(ctx, *detectable).Failed())
	}
	b.inFew(ctx, 4, timesAsLong(2, b.subjects[0].metric), &s.doubled, &s.doubledCalm)
	b.inFew(ctx, 8, 0.3, &s.thirty, &s.thirtyCalm)

	cases := b.open(0)
	cases[0].stalls = true
	stalling := verdictOfFirst(ctx, cases)
	s.stallsCaught.add(stalling.Failed())
	s.stallsPassed.add(stalling == result.Pass || stalling == result.Improved)
}

// inFew judges twenty rows that are each launched n times, of which the first is
// slower. Calm counts only the builds in which its launches agree within 5%.
func (b bench) inFew(ctx context.Context, n int, slowdown float64, all, calm *rate) {
	b.subjects = b.subjects[:20]
	rows := b.open(0)
	rows[0].slowdown = slowdown
	for range n {
		for _, row := range rows {
			row.Step(ctx)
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
