package gate

import (
	"context"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// A baseline of figures alone is sampled for usualSpan, to meet the machine's usual
	// states, and for longer if that gives fewer than enoughLaunches.
	usualSpan      = 40 * time.Second
	enoughLaunches = 160
	// Beside a kept build, figures need only show a large change in the machine.
	briefLaunches = 30
	briefSpan     = 10 * time.Second
	// recordedLaunches is what a check gives a case that its run may set the baseline of.
	recordedLaunches = 60
	// constantLaunches are enough to see that a figure never varies.
	constantLaunches = 30
	// countedLaunches are the fewest from which a baseline shows that, for the engine's counts.
	countedLaunches = 5
	// keptLaunches bounds what is stored of one case.
	keptLaunches = 1000
	// noisyLoad is the share of a CPU, used by others, that spoils a baseline.
	noisyLoad = 0.3
)

// Sample measures for a baseline. With a Budget it samples for all of it, but a case
// stops early if its figure never varies or its build can be kept. It judges only the
// cases whose baselines in DB have a kept build.
func Sample(ctx context.Context, opt Options) (*result.Run, error) {
	span := usualSpan
	if opt.Budget != 0 {
		span = opt.Budget
	}
	p, err := newPlan(ctx, opt, func(t *plannedTarget, spec judge.Spec) evidence { return newSampler(t, spec, span) })
	if err != nil {
		return nil, err
	}
	defer p.Close()
	p.sampling = true
	if err := p.Launch(ctx, nil); err != nil {
		return nil, err
	}
	run := p.gathered()
	run.Sampled, run.Build = true, p.describeBuild()
	run.Warnings = append(run.Warnings, p.survey.warnings()...)
	var all []record.Sample
	for _, c := range run.Cases {
		if !run.Build.Serves(c.Test) && c.Method != catalog.CountingMethod {
			all = append(all, c.Samples...)
		}
	}
	if len(all) > 0 && judge.UsualLoad(all) > noisyLoad {
		run.Warnings = append(run.Warnings, report.Sentence(cause.Cause{Kind: cause.NoisyMachine, Value: judge.UsualLoad(all)}))
	}
	return run, nil
}

// leastLaunches gives a case of a main build enough figures for a version, where recording
// the run may make one. A large slowdown would otherwise leave only four.
func (p *Plan) leastLaunches(c *trackedCase) int {
	switch {
	case p.Source.CI == "" || p.Source.Merging():
		return 0
	case c.spec.Counted:
		return countedLaunches
	case c.kept != nil:
		return judge.PassLaunches
	case c.lack.Is(cause.NewCase, cause.NewMetric), c.spec.Waived > 0:
		return recordedLaunches
	}
	return 0
}

// gathered gives a run that only gathers launches, of which nothing is demanded.
func (p *Plan) gathered() *result.Run { return p.decide(p.compare(p.stopped != ""), p.stopped) }

// sampler keeps launches.
type sampler struct {
	target   *plannedTarget
	spec     judge.Spec
	span     time.Duration
	samples  []record.Sample
	constant bool
	pairs    *judge.Trial // with the kept build of the baseline in force, or nil
}

func newSampler(t *plannedTarget, spec judge.Spec, span time.Duration) *sampler {
	s := &sampler{target: t, spec: spec, span: span}
	if spec.Paired {
		// Only the builds are compared: a refresh is the cure for a machine that has changed.
		spec.Limits, spec.Stored.Samples = result.Limits{}, nil
		s.pairs = judge.NewTrial(spec)
	}
	return s
}

func (s *sampler) Add(l judge.Step) {
	if s.pairs != nil {
		s.pairs.Add(l)
	}
	if s.State() == judge.Settled && !s.spec.Saved {
		return
	}
	s.samples = append(s.samples, l.Candidate)
	if n := len(s.samples); n == constantLaunches || n == countedLaunches && s.spec.Counted {
		s.constant = judge.Survey(s.samples, s.spec.Metric).Constant
	}
}

func (s *sampler) keepsBuild() bool { return s.target.plan.survey.keeps(s.target) }

func (s *sampler) State() judge.State {
	n := len(s.samples)
	lasted := func(span time.Duration) bool { return n > 0 && s.samples[n-1].At >= span.Seconds() }
	switch {
	case s.pairs != nil && s.pairs.State() != judge.Settled && (s.pairs.State() != judge.Open || !lasted(min(s.span, briefSpan))):
		return s.pairs.State()
	case s.constant, n >= enoughLaunches && lasted(s.span),
		s.keepsBuild() && (n >= briefLaunches || n >= judge.UsualLaunches && lasted(briefSpan)):
		return judge.Settled
	}
	return judge.Open
}

func (s *sampler) Compare(maxLaunches int) judge.Comparison {
	c := unjudged(slices.Clone(stats.Thin(s.samples, keptLaunches)))
	if s.pairs != nil && len(s.samples) >= judge.FewestLaunches {
		sampled := c.Figures
		c = s.pairs.Compare(maxLaunches)
		c.Samples, c.Value = sampled.Samples, sampled.Value
	}
	c.Limits = s.spec.Limits
	switch run := judge.Survey(c.Samples, s.spec.Metric).Run; {
	case s.spec.Saved, s.keepsBuild(), s.constant:
	case len(c.Samples) < judge.UsualLaunches:
		c.Notes = []cause.Cause{{Kind: cause.TooFewForNoise}}
	case 2*run > s.spec.Threshold:
		c.Notes = []cause.Cause{{Kind: cause.NoisyBaseline, Value: run, Reference: s.spec.Threshold}}
	}
	return c
}

// unjudged gives launches that are compared with nothing.
func unjudged(samples []record.Sample) judge.Comparison {
	return judge.Comparison{
		Figures: result.Figures{Compared: result.ByLimits, Samples: samples, Value: stats.Median(judge.Values(samples))},
		Cause:   cause.Cause{Kind: cause.Sampled},
	}
}
