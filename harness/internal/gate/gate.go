// Package gate runs a suite. It turns tests into jobs, has the schedule launch
// them, and feeds each launch to the evidence of its cases. Check, Sample and
// Calibrate differ only in what that evidence is.
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/naming"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// evidence is what one case's launches are for.
type evidence interface {
	Add(judge.Launch)
	State() judge.State
	// Conclude may be called at any time after the first launch, and changes only
	// c. Reach is how many launches the run could have given the case.
	Conclude(c *result.Case, reach int)
}

// opener starts the evidence of a case that has just shown itself. It may add to c.
// A case that is not compared has only its limits.
type opener func(c *result.Case, spec judge.Spec, compared bool) (evidence, error)

// session is one run in progress.
type session struct {
	Options
	open      opener
	paired    bool
	baselines *naming.Finder // nil unless cases are compared with stored ones
	runner    *measure.Runner
	build     judge.Build
	curves    map[curveKey]*judge.Curve
	jobs      []*job
	meter     *report.Progress
	counted   caseCount
	account   Account
	forecast  forecast
	started   time.Time
	// abort ends the run for a fault in its input that a launch brought to light.
	abort       context.CancelCauseFunc
	fault       error
	nextInterim time.Duration
	nextReload  time.Duration
	warnings    []string
}

func newSession(opt Options, open opener, paired bool) (*session, error) {
	s := &session{
		Options: opt, open: open, paired: paired, curves: make(map[curveKey]*judge.Curve),
		started: time.Now(), nextInterim: interimEvery,
	}
	s.Log, s.Budget = cmp.Or(s.Log, io.Discard), cmp.Or(s.Budget, DefaultBudget)
	var err error
	s.runner, err = measure.NewRunner(opt.Sysroot, opt.CPUs)
	return s, err
}

// measure gathers the evidence. If ctx ends, the run so far is the result.
func (s *session) measure(ctx context.Context) (*result.Run, error) {
	gather := s.launchAll
	if s.Results != nil {
		gather = s.readSaved
	}
	ctx, s.abort = context.WithCancelCause(ctx)
	defer s.abort(nil)
	if err := gather(ctx); err != nil && ctx.Err() == nil || s.fault != nil {
		return nil, errors.Join(s.fault, err)
	}
	var stopped string
	if ctx.Err() != nil {
		stopped = "interrupted: " + context.Cause(ctx).Error()
	}
	run := s.conclude(stopped)
	if len(run.Cases) == 0 && stopped == "" {
		return nil, s.nothingChosen()
	}
	return run, nil
}

func (s *session) launchAll(ctx context.Context) error {
	defer s.runner.Close()
	targets, err := s.plan(ctx)
	if err != nil {
		return err
	}
	release, err := s.runner.Lock(ctx, targets, func(cpu string) {
		fmt.Fprintf(s.Log, "waiting for %s: another wiregauge run is measuring on it\n", cpu)
	})
	if err != nil {
		return err
	}
	defer release()
	s.meter = report.NewProgress(s.Log, len(s.jobs), s.Budget)
	defer s.meter.Close()
	for _, j := range s.jobs {
		j.count()
	}
	for _, j := range s.jobs {
		if j.Skip != "" {
			j.end(result.Skipped, j.Skip, "")
			j.announce()
		}
	}
	s.account = Schedule(ctx, s.batches(), s.Budget, s.runner.Clock, func(account Account) {
		s.account = account
		s.foretell()
		s.interim()
	})
	return nil
}

const interimEvery = 3 * time.Second

// interim hands out the run so far, but never spends much of the budget on that.
func (s *session) interim() {
	began := s.runner.Clock()
	if s.Interim == nil || began < s.nextInterim {
		return
	}
	s.Interim(s.conclude("the harness ended without finishing the run"))
	s.nextInterim = s.runner.Clock() + max(interimEvery, 100*(s.runner.Clock()-began))
}

// conclude gives the run as it stands.
func (s *session) conclude(stopped string) *result.Run {
	run := &result.Run{
		Schema: result.Schema, Version: record.Version(), Started: s.started.UTC(), Seconds: time.Since(s.started).Seconds(),
		Suite: s.Suite.Path, Strict: s.Strict, FirstSuite: s.FirstSuite, Stopped: stopped, Machine: s.machine(), Source: s.Source,
		Programs: s.runner.Programs(), Warnings: slices.Concat(s.warnings, s.runner.Warnings()),
	}
	for _, j := range s.jobs {
		run.Cases = append(run.Cases, j.conclude(stopped)...)
	}
	curves := make(map[curveKey][]*result.Case)
	for i := range run.Cases {
		if c := &run.Cases[i]; c.Size.Known() {
			curves[curveOf(c)] = append(curves[curveOf(c)], c)
		}
	}
	for _, sizes := range curves {
		judge.MarkBands(sizes)
	}
	if s.Results == nil {
		run.Budget = s.Budget.Seconds()
	}
	if slices.ContainsFunc(run.Cases, func(c result.Case) bool { return c.TooFew }) {
		run.BudgetNeeded = leastBudget(s.account).Seconds()
	}
	return run
}

// curveKey is what the sizes of one curve have in common.
type curveKey struct {
	test, row, variant, instance, metric string
	threshold                            float64
}

func curveOf(c *result.Case) curveKey {
	return curveKey{c.Test, c.Row, c.Variant, c.Instance, c.Metric, c.Threshold}
}

func (s *session) warn(warning string) {
	if !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}

func (s *session) machine() result.Machine {
	m, home := s.runner.Machine, s.runner.Default
	effect := s.Suite.Relax.Apply(home.Rules)
	machine := result.Machine{
		Class: m.Class, Microarch: m.Microarch, Model: m.Model, Sockets: m.Sockets,
		CPUs: home.CPUs, Placement: string(home.Placement), Relaxed: effect.Relaxed,
	}
	machine.Host, _ = os.Hostname()
	if name := new(unix.Utsname); unix.Uname(name) == nil {
		machine.Kernel = unix.ByteSliceToString(name.Release[:])
	}
	for _, j := range s.jobs {
		for _, rule := range j.effect.Rules {
			if !slices.Contains(machine.Rules, rule) {
				machine.Rules = append(machine.Rules, rule)
			}
		}
	}
	return machine
}
