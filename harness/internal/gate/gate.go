// Package gate runs a suite. It turns tests into jobs, has the schedule launch
// them, and feeds each launch to the evidence of its cases. Check, Sample and
// Calibrate differ only in what that evidence is.
package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/pair"
	"github.com/wiregauge/wiregauge/harness/internal/progress"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/schedule"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// DefaultBudget is the time that a run may take, of which a quiet one uses little.
const DefaultBudget = 5 * time.Minute

// Options says what to run, and where.
type Options struct {
	Suite           *suite.Suite
	Filter          *suite.Filter
	Budget          time.Duration // zero for the default
	CPUs            []int
	Sysroot         string
	Candidate, Base string   // prefixes; a Base makes Check paired
	Results         []string // saved output, as FILE or TEST=FILE, in place of launches
	Format          string   // of Results, where it is not to be detected
	Source          result.Source

	// These are for Check alone.
	DB              string // "" for no store
	RequireBaseline bool
	Strict          bool
	// Threshold, if set, makes the comparison bare: it replaces the suite's
	// thresholds, and no limit, rule or excuse applies.
	Threshold float64
	// Flags repeat the run, and RefreshFlags make a baseline for it. Neither
	// holds --filter.
	Flags, RefreshFlags []string

	Log io.Writer // gets progress; may be nil
	// Interim, if set, is given the run so far every few seconds, for a report
	// that outlives a harness that is killed.
	Interim func(*result.Run)
}

// evidence is what one case's launches are for.
type evidence interface {
	Add(judge.Launch)
	State() judge.State
	// Conclude may be called at any time, and changes only c.
	Conclude(c *result.Case, reach int) (needed int)
}

// opener starts the evidence of a case that has just shown itself. It may add to c.
// A case that is not compared has only its limits.
type opener func(c *result.Case, spec judge.Spec, compared bool) (evidence, error)

// session is one run in progress.
type session struct {
	Options
	open    opener
	paired  bool
	judging bool // false where launches are only collected
	site    *measure.Runner
	build   judge.Build
	jobs    []*job
	meter   *progress.Meter
	account schedule.Account
	started time.Time
	// abort ends the run for a fault in its input that a launch brought to light.
	abort       context.CancelCauseFunc
	fault       error
	nextInterim time.Duration
	warnings    []string
}

func newSession(opt Options, open opener, paired bool) (*session, error) {
	s := &session{Options: opt, open: open, paired: paired, judging: true, started: time.Now(), nextInterim: interimEvery}
	if s.Log == nil {
		s.Log = io.Discard
	}
	if s.Budget == 0 {
		s.Budget = DefaultBudget
	}
	var err error
	s.site, err = measure.NewRunner(opt.Sysroot, opt.CPUs)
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

func (s *session) nothingChosen() error {
	if s.Filter == nil {
		return errors.New("there is no case to judge")
	}
	var ids []string
	for _, test := range s.Suite.Tests {
		ids = append(ids, test.IDs()...)
	}
	for _, j := range s.jobs {
		ids = slices.Concat(j.passedOver, ids)
	}
	return fmt.Errorf("--filter %q matches no case; ids look like %q", s.Filter, ids[:min(len(ids), 3)])
}

func (s *session) launchAll(ctx context.Context) error {
	defer s.site.Close()
	targets, err := s.plan(ctx)
	if err != nil {
		return err
	}
	release, err := s.site.Lock(ctx, targets, func(cpu string) {
		fmt.Fprintf(s.Log, "waiting for %s: another wiregauge run is measuring on it\n", cpu)
	})
	if err != nil {
		return err
	}
	defer release()
	var jobs []schedule.Job
	s.meter = progress.New(s.Log, len(s.jobs), s.Budget)
	defer s.meter.Close()
	for _, j := range s.jobs {
		jobs = append(jobs, j)
		if j.Skip != "" {
			j.end(result.Skipped, &pair.Failure{Reason: j.Skip})
			j.announce()
		}
	}
	s.account = schedule.Run(ctx, jobs, s.Budget, s.site.Clock)
	return nil
}

// plan makes a job of each target that the filter may choose a case from.
func (s *session) plan(ctx context.Context) (targets []*measure.Target, err error) {
	for _, test := range s.chosenTests() {
		switch {
		case test.Engine == nil && test.Command == nil:
			return nil, fmt.Errorf("%s: a test needs engine: or command:, unless it is only for --results", test.Where)
		case test.Uses(suite.Prefix) && s.Candidate == "":
			return nil, fmt.Errorf("%s: the test uses {prefix}; name the build with --candidate PREFIX", test.Where)
		}
		all, err := s.site.Targets(ctx, test)
		if err != nil {
			return nil, err
		}
		for _, target := range all {
			if j := s.newJob(target); j.chosen() || j.mayHaveRows() {
				s.jobs, targets = append(s.jobs, j), append(targets, target)
			}
		}
	}
	return targets, nil
}

// chosenTests leaves out the tests that the filter plainly does not mean. If
// it means none by name, it may be after a row, and every command is tried.
func (s *session) chosenTests() []*suite.Test {
	var named, commands []*suite.Test
	for _, test := range s.Suite.Tests {
		chosen := slices.ContainsFunc(test.IDs(), func(id string) bool { return s.Filter.Matches(test.Name, id) })
		if chosen || s.Filter.Reaches(test.Name) {
			named = append(named, test)
		}
		if test.Command != nil {
			commands = append(commands, test)
		}
	}
	if named == nil && !strings.HasPrefix(s.Filter.String(), "^") {
		return commands
	}
	return named
}

const interimEvery = 3 * time.Second

// interim hands out the run so far, but never spends much of the budget on that.
func (s *session) interim() {
	began := s.site.Clock()
	if s.Interim == nil || began < s.nextInterim {
		return
	}
	s.Interim(s.conclude("the harness ended without finishing the run"))
	s.nextInterim = s.site.Clock() + max(interimEvery, 100*(s.site.Clock()-began))
}

// conclude gives the run as it stands.
func (s *session) conclude(stopped string) *result.Run {
	run := &result.Run{
		Schema: result.Schema, Version: record.Version(), Started: s.started.UTC(), Seconds: time.Since(s.started).Seconds(),
		Suite: s.Suite.Path, Strict: s.Strict, Stopped: stopped, Machine: s.machine(), Source: s.Source,
		Programs: s.site.Programs(), Warnings: slices.Concat(s.warnings, s.site.Warnings()),
	}
	var more time.Duration
	for i, j := range s.jobs {
		reach := j.steps
		if s.account.Jobs != nil {
			reach = s.account.Reach(i)
		}
		cases, needed := j.conclude(reach, stopped)
		run.Cases = append(run.Cases, cases...)
		more += time.Duration(max(needed-j.steps, 0)) * s.stepCost(j)
	}
	if s.Results == nil {
		run.Budget = s.Budget.Seconds()
	}
	if more > 0 && stopped == "" && s.Results == nil {
		run.BudgetNeeded = (max(s.Budget, s.account.Spent) + more).Seconds()
	}
	return run
}

// stepCost gives a job's time for one step or, if it had none, the run's average.
func (s *session) stepCost(j *job) time.Duration {
	if j.steps > 0 {
		return j.spent / time.Duration(j.steps)
	}
	var all schedule.Use
	for _, other := range s.jobs {
		all.Steps, all.Spent = all.Steps+other.steps, all.Spent+other.spent
	}
	return all.Cost()
}

func (s *session) machine() result.Machine {
	m, home := s.site.Machine, s.site.Default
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
