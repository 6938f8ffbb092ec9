package gate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
	"github.com/wiregauge/wiregauge/harness/internal/words"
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
	s, err := newSession(opt, func(_ *result.Case, spec judge.Spec, _ bool) (evidence, error) {
		return &sampler{spec: spec, span: span}, nil
	}, false)
	if err != nil {
		return nil, err
	}
	run, err := s.measure(ctx)
	if err != nil {
		return nil, err
	}
	var all []record.Sample
	for _, c := range run.Cases {
		all = append(all, c.Samples...)
	}
	if len(all) > 0 && judge.UsualLoad(all) > noisyLoad {
		run.Warnings = append(run.Warnings, fmt.Sprintf(
			"the machine was noisy: other processes used %.1f of the measuring CPUs; measure again when it is idle", judge.UsualLoad(all)))
	}
	return run, nil
}

// sampler keeps launches.
type sampler struct {
	spec     judge.Spec
	span     time.Duration
	samples  []record.Sample
	constant bool
}

func (s *sampler) Add(l judge.Launch) {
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

func (s *sampler) Conclude(c *result.Case, _ int) {
	c.Samples = slices.Clone(stats.Thin(s.samples, keptLaunches))
	c.Verdict, c.Value, c.Limits = result.Measured, stats.Median(judge.Values(c.Samples)), s.spec.Limits
	switch run := judge.Survey(c.Samples, s.spec.Metric).Run; {
	case s.spec.Saved:
	case len(c.Samples) < judge.UsualLaunches:
		c.Warnings = append(c.Warnings, "too few launches to show the noise; give it a larger --budget")
	case 2*run > c.Threshold:
		c.Warnings = append(c.Warnings, fmt.Sprintf(
			"noisy: unchanged runs will differ by about %s, so at a threshold of %s it will often be inconclusive; see 'wiregauge calibrate'",
			words.Percent(run), words.ExactPercent(c.Threshold)))
	}
}
