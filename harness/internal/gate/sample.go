package gate

import (
	"context"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// A baseline is sampled for usualSpan, to meet the machine's usual states,
	// and for longer if that gives fewer than enoughLaunches.
	usualSpan      = 40 * time.Second
	enoughLaunches = 160
	// constantLaunches are enough to see that a figure never varies.
	constantLaunches = 30
	// keptLaunches bounds what is stored of one case.
	keptLaunches = 1000
	// noisyLoad is the share of a CPU, used by others, that spoils a baseline.
	noisyLoad = 0.3
)

// Sample measures for a baseline, and judges nothing. With a Budget it samples
// for all of it; a case whose figure never varies stops early.
func Sample(ctx context.Context, opt Options) (*result.Run, error) {
	span := usualSpan
	if opt.Budget != 0 {
		span = opt.Budget
	}
	p, err := newPlan(ctx, opt, func(spec judge.Spec) evidence { return &sampler{spec: spec, span: span} })
	if err != nil {
		return nil, err
	}
	defer p.Close()
	if err := p.Launch(ctx, nil); err != nil {
		return nil, err
	}
	run := p.gathered()
	var all []record.Sample
	for _, c := range run.Cases {
		all = append(all, c.Samples...)
	}
	if len(all) > 0 && judge.UsualLoad(all) > noisyLoad {
		run.Warnings = append(run.Warnings, report.Sentence(cause.Cause{Kind: cause.NoisyMachine, Value: judge.UsualLoad(all)}))
	}
	return run, nil
}

// gathered gives a run that only gathers launches, of which nothing is demanded.
func (p *Plan) gathered() *result.Run { return p.decide(p.compare(p.stopped != ""), p.stopped) }

// sampler keeps launches.
type sampler struct {
	spec     judge.Spec
	span     time.Duration
	samples  []record.Sample
	constant bool
}

func (s *sampler) Add(l judge.Step) {
	if s.State() == judge.Settled && !s.spec.Saved {
		return
	}
	s.samples = append(s.samples, l.Candidate)
	if len(s.samples) == constantLaunches {
		s.constant = judge.Survey(s.samples, s.spec.Metric).Constant
	}
}

func (s *sampler) State() judge.State {
	n := len(s.samples)
	if s.constant || n >= enoughLaunches && s.samples[n-1].At >= s.span.Seconds() {
		return judge.Settled
	}
	return judge.Open
}

func (s *sampler) Compare(int) judge.Comparison {
	c := unjudged(slices.Clone(stats.Thin(s.samples, keptLaunches)))
	c.Limits = s.spec.Limits
	switch run := judge.Survey(c.Samples, s.spec.Metric).Run; {
	case s.spec.Saved:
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
