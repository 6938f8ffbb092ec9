package main

import (
	"context"
	"math/rand/v2"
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

// subject is one case of an unchanged program, recorded or live.
type subject struct {
	unit     string
	launch   func() record.Sample
	baseline []record.Sample // nil in a paired build
}

// bench is a build's subjects, and the clock that their launches advance.
type bench struct {
	subjects []subject
	budget   time.Duration
	clock    func() time.Duration
	rng      *rand.Rand
}

// slowed gives a sample as a build that is slower by change would have given it.
func slowed(s record.Sample, unit string, change float64) record.Sample {
	if record.HigherIsBetter(unit) {
		s.Value *= max(1-change, 0.001)
	} else {
		s.Value *= 1 + change
	}
	return s
}

// trials feeds a subject's launches to one trial for each slowdown, through
// the gate's own judge and schedule.
type trials struct {
	subject
	rng *rand.Rand
	by  map[float64]*judge.Trial
}

func (b bench) trials(s subject, slowdowns ...float64) *trials {
	t := &trials{subject: s, rng: b.rng, by: make(map[float64]*judge.Trial)}
	for _, slowdown := range slowdowns {
		t.by[slowdown] = judge.NewTrial(judge.Spec{
			Build: &judge.Build{Cases: buildCases}, Unit: s.unit, Threshold: threshold,
			Paired: s.baseline == nil, Stored: result.Stored{Samples: s.baseline},
		})
	}
	return t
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

func (t *trials) Step(context.Context) {
	l := t.next(t.rng)
	for slowdown, trial := range t.by {
		trial.Add(judge.Launch{Candidate: slowed(l.Candidate, t.unit, slowdown), Base: l.Base})
	}
}

func (t *trials) State() judge.State {
	state := judge.Settled
	for _, trial := range t.by {
		state = max(state, trial.State())
	}
	return state
}

func (t *trials) conclude(slowdown float64, reach int) result.Case {
	var c result.Case
	t.by[slowdown].Conclude(&c, reach)
	return c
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
	falseAlarms, inconclusive rate
	caught5, caught10         rate
	caught25, missed10        rate
	caughtDetectable          rate
	detectable                []float64
	steps                     int
}

func (b bench) schedule(ctx context.Context, budget time.Duration, jobs ...schedule.Job) schedule.Account {
	began := b.clock()
	return schedule.Run(ctx, jobs, budget, func() time.Duration { return b.clock() - began })
}

// run judges one build. Every case is judged unchanged, and one of them, the
// victim, is also judged as if it were slower, out of the same budget.
func (b bench) run(ctx context.Context, s *score) {
	victim := b.rng.IntN(len(b.subjects))
	all := make([]*trials, len(b.subjects))
	jobs := make([]schedule.Job, len(b.subjects))
	for i, subject := range b.subjects {
		if all[i] = b.trials(subject, 0); i == victim {
			all[i] = b.trials(subject, 0, 0.10, 0.25)
		}
		jobs[i] = all[i]
	}
	account := b.schedule(ctx, b.budget, jobs...)
	failed := false
	var detectable *float64
	for i, t := range all {
		c := t.conclude(0, account.Reach(i))
		failed = failed || c.Verdict.Failed()
		s.inconclusive.add(c.Verdict == result.Inconclusive)
		s.steps += account.Jobs[i].Steps
		if c.Detectable != nil {
			s.detectable = append(s.detectable, *c.Detectable)
		}
		if i == victim {
			detectable = c.Detectable
		}
	}
	s.falseAlarms.add(failed)
	ten := all[victim].conclude(0.10, 0).Verdict
	s.caught10.add(ten.Failed())
	s.missed10.add(ten == result.Pass || ten == result.Improved)
	s.caught25.add(all[victim].conclude(0.25, 0).Verdict.Failed())

	// The victim runs again, on fresh launches, with what the build could have spared it.
	spare := time.Duration(account.Reach(victim)) * account.Jobs[victim].Cost()
	slowdowns := []float64{threshold}
	if detectable != nil {
		slowdowns = append(slowdowns, *detectable)
	}
	again := b.trials(b.subjects[victim], slowdowns...)
	b.schedule(ctx, spare, again)
	s.caught5.add(again.conclude(threshold, 0).Verdict.Failed())
	if detectable != nil {
		s.caughtDetectable.add(again.conclude(*detectable, 0).Verdict.Failed())
	}
}
