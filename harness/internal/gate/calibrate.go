package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// CalibrationBudget is Calibrate's default.
	CalibrationBudget = time.Minute
	// calibrationPairs give the noise to within about a tenth of itself.
	calibrationPairs = 200
)

// Calibration is what running a build against itself says about a machine.
type Calibration struct {
	Machine result.Machine `json:"machine"`
	Budget  float64        `json:"budget"` // seconds: the budget that Detectable assumes
	Cases   []Calibrated   `json:"cases"`
	Advice  []string       `json:"advice"`
	// Exit is the program's status: a case that failed to run is not calibrated.
	Exit int `json:"-"`
}

// Calibrated is one case's noise. Noise, Run and Detectable are fractions.
type Calibrated struct {
	ID        string  `json:"id"`
	Instance  string  `json:"instance"`
	Metric    string  `json:"metric"`
	Unit      string  `json:"unit"`
	Value     float64 `json:"value"`
	Threshold float64 `json:"threshold"`
	Pairs     int     `json:"pairs"`
	Noise     float64 `json:"noise"` // of one launch
	Run       float64 `json:"run"`   // between two runs: what stored figures cannot get below
	// Detectable is the smallest threshold at which a paired run, with an even
	// share of the budget, confirms a slowdown of that size nine times in ten.
	Detectable float64 `json:"detectable"`
	Seconds    float64 `json:"seconds"`           // to confirm a slowdown of the threshold's size
	Problem    string  `json:"problem,omitempty"` // why there are no figures
}

// Calibrate pairs the candidate with itself.
func Calibrate(ctx context.Context, opt Options) (*Calibration, error) {
	opt.Base, opt.Budget, opt.twins = opt.Candidate, cmp.Or(opt.Budget, CalibrationBudget), true
	p, err := newPlan(ctx, opt, func(_ *plannedTarget, spec judge.Spec) evidence { return &twins{spec: spec} })
	if err != nil {
		return nil, err
	}
	defer p.Close()
	if err := p.Launch(ctx, nil); err != nil {
		return nil, err
	}
	run := p.gathered()
	cal := &Calibration{Machine: run.Machine, Budget: opt.Budget.Seconds(), Exit: result.ExitUnmeasured}
	var samples []record.Sample
	for _, t := range p.targets {
		for _, tracked := range t.reported() {
			c := run.Cases[len(cal.Cases)] // the run has them in this order
			cal.Cases, samples = append(cal.Cases, t.calibrated(c, tracked.evidence)), append(samples, c.Samples...)
		}
	}
	count := run.Count()
	if count[result.Corrupt] > 0 {
		cal.Exit = result.ExitFailed
	} else if count[result.Error] == 0 && run.Stopped == "" && slices.ContainsFunc(cal.Cases, func(c Calibrated) bool { return c.Problem == "" }) {
		cal.Exit = result.ExitOK
	}
	setting := p.launcher.Setting()
	cal.Advice = append(setting.Machine.Advice(setting.Default.CPUs), adviceFrom(samples)...)
	return cal, nil
}

// calibrated describes one of the target's cases.
func (t *plannedTarget) calibrated(c result.Case, gathered evidence) Calibrated {
	cal := Calibrated{
		ID: c.ID, Instance: c.Instance, Metric: c.Metric, Unit: c.Unit, Value: c.Value,
		Threshold: c.Threshold, Pairs: len(c.ReferenceSamples), Problem: c.Reason,
	}
	if cal.Problem == "" && cal.Pairs < judge.FewestLaunches {
		cal.Problem = "too few pairs to show the noise; give it a larger --budget"
	}
	if cal.Problem != "" {
		return cal
	}
	p, pairs := t.plan, gathered.(*twins).pairs
	share, cost := p.Budget/time.Duration(len(p.targets)), max(t.spent/time.Duration(t.steps), 1)
	noise := judge.Calibrate(judge.Spec{Build: &p.build, Metric: c.Kind(), Threshold: c.Threshold}, pairs, int(share/cost))
	cal.Noise, cal.Detectable = noise.Spread, noise.Detectable
	cal.Seconds = (time.Duration(noise.Pairs) * cost).Seconds()
	cal.Run = judge.Survey(stats.Thin(c.Samples, keptLaunches), c.Kind()).Run
	return cal
}

// adviceFrom says what the launches themselves showed of the machine.
func adviceFrom(samples []record.Sample) []string {
	advice := []string{}
	var probes []float64
	var stolen float64
	for _, s := range samples {
		stolen += s.Steal
		if s.Before.PingPong > 0 {
			probes = append(probes, s.Before.PingPong)
		}
	}
	if len(probes) > 0 {
		if low, high := stats.Quantile(probes, 0.05), stats.Quantile(probes, 0.95); high > 1.5*low {
			advice = append(advice, fmt.Sprintf("a cache line took from %s to %s between the two CPUs, so the host moves them about: "+
				"pin the guest's CPUs on the host",
				record.FormatValue(low, record.Seconds), record.FormatValue(high, record.Seconds)))
		}
	}
	if stolen > 0.001*float64(len(samples)) {
		advice = append(advice, fmt.Sprintf("the hypervisor took %.2f s from the launches: use a dedicated host", stolen))
	}
	return advice
}

// twins keeps pairs of one build.
type twins struct {
	spec  judge.Spec
	pairs []judge.Step
}

func (t *twins) Add(l judge.Step) { t.pairs = append(t.pairs, l) }

func (t *twins) State() judge.State {
	if len(t.pairs) >= calibrationPairs || t.spec.Counted && len(t.pairs) >= judge.FewestLaunches || !t.spec.Paired && len(t.pairs) > 0 {
		return judge.Settled
	}
	return judge.Open
}

func (t *twins) Compare(int) judge.Comparison {
	var candidates, bases []record.Sample
	for _, pair := range t.pairs {
		candidates, bases = append(candidates, pair.Candidate), append(bases, pair.Base)
	}
	c := unjudged(candidates)
	c.ReferenceSamples = bases
	if !t.spec.Paired {
		c.Cause.Kind = cause.LimitsOnly
	}
	return c
}
