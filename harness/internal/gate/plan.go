// Package gate runs a suite, and gives the verdicts. A check takes four steps here:
//
//  1. NewPlan lists what to launch, and reads what is in force in the store.
//  2. Plan.Launch launches whichever case is most in doubt, until all are clear or
//     the budget ends.
//  3. Plan.Compare gives the Facts of each case.
//  4. Plan.Decide hands those to Decide, the one function that gives a verdict.
//
// Sample and Calibrate take the same steps, and only gather other evidence.
package gate

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/store"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// Plan is one run: what it launches, and the evidence so far.
type Plan struct {
	Options
	launcher measure.Launcher
	keeper   measure.Keeper                            // the launcher, if its builds can be kept
	gather   func(*plannedTarget, judge.Spec) evidence // starts the evidence of a case
	sampling bool                                      // that is for a new baseline
	targets  []*plannedTarget
	started  time.Time

	store   *store.Baselines      // nil if none is read
	inForce []baselines.Summary   // its baselines for this class of machine, unless the run is paired
	kept    map[string]*keptBuild // by id
	survey  *survey               // nil unless the candidate's build may be kept

	build    judge.Build
	curves   map[curveKey]*judge.Curve
	account  Account
	warnings []string
	stopped  string // why the launches ended early, if they did
	// abort ends the launches for a fault in the input that one of them brought to light.
	abort context.CancelCauseFunc
}

// evidence is what one case's launches are for.
type evidence interface {
	Add(judge.Step)
	State() judge.State
	// Compare may be called at any time after the first launch. MaxLaunches is how many
	// launches the run could have given the case.
	Compare(maxLaunches int) judge.Comparison
}

// NewPlan plans a check, which never writes to the store. An error means bad input.
// The plan must be closed.
func NewPlan(ctx context.Context, opt Options) (*Plan, error) {
	return newPlan(ctx, opt, (*plannedTarget).newTrial)
}

func newPlan(ctx context.Context, opt Options, gather func(*plannedTarget, judge.Spec) evidence) (*Plan, error) {
	opt.Log, opt.Budget = cmp.Or(opt.Log, io.Discard), cmp.Or(opt.Budget, DefaultBudget)
	launcher, err := opt.launcher()
	if err != nil {
		return nil, err
	}
	p := &Plan{Options: opt, launcher: launcher, gather: gather, started: time.Now(), curves: make(map[curveKey]*judge.Curve), kept: make(map[string]*keptBuild)}
	p.keeper, _ = launcher.(measure.Keeper)
	p.startSurvey(ctx)
	err = p.readStore(ctx)
	if err == nil {
		err = p.listTargets(ctx)
	}
	if err == nil {
		err = p.installKept(ctx)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close ends whatever the launches have left behind.
func (p *Plan) Close() {
	p.launcher.Close()
	for _, k := range p.kept {
		if k.Copy != nil {
			k.Close()
		}
	}
	if p.store != nil {
		p.store.Close()
	}
}

func (p *Plan) readStore(ctx context.Context) (err error) {
	if p.DB == "" {
		return nil
	}
	p.store, err = store.OpenBaselines(ctx, p.DB, p.Source)
	if err != nil {
		return err
	}
	p.store.RefreshArgs, p.store.Named = p.RefreshFlags, p.DBNamed
	if p.comparesWithStore() {
		p.inForce, err = p.store.InForce(p.launcher.Setting().Machine.Class)
	}
	return err
}

// comparesWithStore is false in a paired run, which reads only mutes and retirements.
func (p *Plan) comparesWithStore() bool { return p.store != nil && !p.Paired() }

// listTargets keeps each target that the filter may choose a case from.
func (p *Plan) listTargets(ctx context.Context) error {
	tests, err := p.testsToLaunch()
	if err != nil {
		return err
	}
	var parts []*suite.Test
	for _, test := range tests {
		parts = append(parts, test.Parts()...)
	}
	targets, err := p.launcher.Targets(ctx, parts)
	if err != nil && ctx.Err() == nil { // after a signal, a report is still owed
		return err
	}
	for _, target := range targets {
		if t := p.newTarget(target); p.saved() || t.chosen() || t.mayHaveRows() {
			p.targets = append(p.targets, t)
		}
	}
	return nil
}

// testsToLaunch leaves out the tests that the filter plainly does not mean. If
// it means none by name, it may be after a row, and every command is tried.
func (p *Plan) testsToLaunch() ([]*suite.Test, error) {
	if p.saved() {
		return nil, nil
	}
	tests := slices.DeleteFunc(slices.Clone(p.Suite.Tests), func(test *suite.Test) bool {
		return !p.choosesSomeSize(test) && !p.Filter.Reaches(test.Name)
	})
	if len(tests) == 0 && p.Filter != nil && !strings.HasPrefix(p.Filter.String(), "^") {
		tests = slices.DeleteFunc(slices.Clone(p.Suite.Tests), func(test *suite.Test) bool { return test.Command == nil })
	}
	for _, test := range tests {
		switch {
		case test.Engine == nil && test.Command == nil:
			return nil, fmt.Errorf("%s: a test needs engine: or command:, unless it is only for --results", test.Where)
		case test.Uses(suite.Prefix) && p.Candidate == "":
			return nil, fmt.Errorf("%s: the test uses {prefix}; name the build with --candidate PREFIX", test.Where)
		}
	}
	return tests, nil
}

func (p *Plan) choosesSomeSize(test *suite.Test) bool {
	return slices.ContainsFunc(test.IDs(), func(id string) bool { return p.Filter.Matches(test.Name, id) })
}

// TargetOf gives what to launch for a case that this plan's launches gave, or nil, and
// the build that the case was paired with. Where it can be, the target is narrowed to that
// case, and is then only for Inspect.
func (p *Plan) TargetOf(c *result.Subject) (*measure.Target, measure.Build) {
	for _, t := range p.targets {
		if t.Test.Name != c.Test || t.Skip != "" {
			continue
		}
		if i := slices.IndexFunc(t.cases, func(own *trackedCase) bool { return own.Key == c.Key && own.Instance == c.Instance }); i >= 0 {
			return t.aloneFor(t.cases[i]), p.referenceOf(t.cases[i])
		}
	}
	return nil, measure.Build{}
}

// Lock takes a target's CPUs for launches that are no evidence, until release.
func (p *Plan) Lock(ctx context.Context, t *measure.Target) (release func(), err error) {
	return p.launcher.Lock(ctx, []*measure.Target{t}, func(string) {})
}
