package gate

import (
	"cmp"
	"context"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/naming"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/store"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// Check measures and judges. It never writes to the store. An error means bad
// input; whatever goes wrong in a launch is that case's verdict.
func Check(ctx context.Context, opt Options) (*result.Run, error) {
	if opt.Paired() {
		opt.Base = cmp.Or(opt.Base, opt.Candidate)
	}
	c := &checker{Options: opt}
	if opt.DB != "" {
		var err error
		if c.store, err = store.OpenBaselines(ctx, opt.DB, opt.Source); err != nil {
			return nil, err
		}
		defer c.store.Close()
		c.store.RefreshArgs, c.store.Named = opt.RefreshFlags, opt.DBNamed
	}
	s, err := newSession(opt, c.open, opt.Paired())
	if err != nil {
		return nil, err
	}
	if c.store != nil && !s.paired {
		if c.keys, err = c.store.Keys(s.runner.Machine.Class); err != nil {
			return nil, err
		}
		s.baselines = naming.NewFinder(c.store, c.keys)
	}
	run, err := s.measure(ctx)
	if err != nil {
		return nil, err
	}
	run.Differences = opt.differences()
	if opt.Suite.Waivers != suite.AnyWaiver {
		run.Waivers = string(opt.Suite.Waivers)
	}
	if c.store != nil && !s.paired {
		c.addAbsent(run, s.baselines)
		run.Warnings = append(run.Warnings, c.store.Warnings()...)
	}
	if run.Stopped != "" {
		return run, nil
	}
	s.requireBuilds(run)
	for i := range run.Cases {
		c.require(&run.Cases[i])
	}
	run.Warnings = append(run.Warnings, c.idleWaivers(run)...)
	run.Source.Waivers = c.waiversInUse(run)
	return run, nil
}

type checker struct {
	Options
	store *store.Baselines
	keys  []result.Key // of the baselines in force on this class of machine
}

func (ch *checker) open(c *result.Case, spec judge.Spec, compared bool) (evidence, error) {
	t := trial{Trial: judge.NewTrial(spec), checker: ch}
	if compared && !spec.Paired && len(spec.Stored.Samples) == 0 {
		t.missing, t.required = spec.Stored.Missing, ch.needsBaseline(c.ID, spec.Stored)
	}
	return t, nil
}

// trial is the evidence of a case that is judged.
type trial struct {
	*judge.Trial
	checker  *checker
	missing  string // if set, why there is no baseline or base build to compare with
	required bool
}

func (t trial) Conclude(c *result.Case, reach int) {
	report.Write(c, t.Trial.Conclude(c, reach))
	t.checker.excuse(c)
	switch {
	case t.missing == "":
	case t.required && !c.Verdict.Failed():
		t.checker.lackOfBaseline(c, t.missing)
	case c.Verdict == result.NoBaseline:
		c.Reason = t.missing
	default:
		c.Warnings = append(c.Warnings, "held to its limits alone: "+t.missing)
	}
}

// again gives the command that repeats one case.
func (s *session) again(id string) string {
	filter := "'" + strings.ReplaceAll(suite.Exactly(id), "'", `'\''`) + "'"
	command := strings.TrimSpace("wiregauge check --filter " + filter + " " + shellquote.Join(s.Flags...))
	if s.Source.Folder != "" {
		return "cd " + shellquote.Join(s.Source.Folder) + " && " + command
	}
	return command
}
